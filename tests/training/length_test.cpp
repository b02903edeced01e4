// `max_steps` and `validation_split`, in end-to-end runs.

#include "tests/support/tables.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "max_steps ends the run inside an epoch, and the schedule with it") {
  // An epoch has 13 steps, or 7 on two ranks.
  const std::string logged =
      "'trainer.should_log_learning_rate': true, 'trainer.checkpointer.save_every_num_batches': 1,"
      "'trainer.learning_rate_scheduler': {type: 'linear_with_warmup', warmup_steps: 2},";
  const Run alone = train("words", logged + "'trainer.max_steps': 10, 'trainer.num_gradient_accumulation_steps': 2");
  CHECK_THAT(alone.err, ContainsSubstring("2 epochs of 7 steps up to step 10"));
  CHECK(alone.metrics().at("epoch") == 1);
  CHECK(alone.metrics().at("training_learning_rate_0") == 0);
  CHECK(file_exists(alone.folder / "checkpoints/e1_b4.safetensors"));
  CHECK_FALSE(file_exists(alone.folder / "checkpoints/e1_b6.safetensors"));

  const Run ranks = train("words", logged + on_ranks(2) + "'trainer.max_steps': 10");
  check_same_result(alone, ranks);
  for (const char* file : {"checkpoints/e2_b0.safetensors", "model.tar.gz"}) {
    std::filesystem::remove(ranks.folder / file);
  }
  Json meta = json_in(ranks.folder / "meta.json");
  meta["finished"] = false;
  write_json(ranks.folder / "meta.json", meta);
  const Run resumed = recover("words", ranks.folder, logged + on_ranks(2) + "'trainer.max_steps': 10");
  CHECK_THAT(resumed.err, ContainsSubstring("Resuming after step 9"));
  check_same_result(alone, resumed);
}

TEST_CASE_METHOD(Workspace, "max_steps alone sets the run's length, unless num_epochs is given too") {
  CHECK(train("words", "'trainer.max_steps': 1000").metrics().at("epoch") == 1);
  CHECK(train("words", "trainer: {max_steps: 23}, 'data_loader.batch_size': 49").metrics().at("epoch") == 22);
}

TEST_CASE_METHOD(Workspace, "a validation split is the same on any ranks, and after a recovery") {
  const std::string split = "validation_data_path: null, validation_split: 0.25, 'trainer.patience': 5,";
  const Run straight = train("words", split + on_ranks(3));
  CHECK_THAT(straight.err, ContainsSubstring("37 rows") && !ContainsSubstring("warning"));
  check_same_result(straight, train("words", split + "'trainer.num_gradient_accumulation_steps': 3"));
  const Run first = train("words", split + on_ranks(3) + "'trainer.num_epochs': 1");
  check_identical_result(straight, recover("words", first.folder, split + on_ranks(3)));
}

TEST_CASE_METHOD(TableWorkspace, "tuned thresholds survive a recovery") {
  const std::string constant_rate = "'trainer.learning_rate_scheduler': null,";
  const Run straight = train_on_column("Colours", constant_rate);
  const Run first = train("made", kTwoEpochsOfSgd + constant_rate, 0, {"-o", "trainer.num_epochs=1"});
  check_identical_result(straight, recover("made", first.folder, kTwoEpochsOfSgd + constant_rate));
  CHECK(straight.weights().at("problem.thresholds").ne(0.5).any().item<bool>());
}

}  // namespace trainer::test
