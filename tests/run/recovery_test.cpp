#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/support/runs.h"
#include "trainer/data/random.h"

namespace trainer::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEveryStep = "'trainer.checkpointer.save_every_num_batches': 1,";

Strings checkpoint_names(const Path& folder) {
  Strings names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder / "checkpoints", absent)) {
    if (entry.path().stem().extension() != ".best") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool is_saving(const Path& folder) {
  return std::ranges::any_of(checkpoint_names(folder),
                             [](const std::string& name) { return name.ends_with(".incomplete"); });
}

/// Polls far more often than `wait_until`, to catch a save.
void spin_until(const std::function<bool()>& condition, const Process& job) {
  while (!condition()) {
    REQUIRE(is_running(job.pid()));
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void copy_at_batch_six(const Path& folder, const Path& copy) {
  fs::copy(folder, copy, fs::copy_options::recursive);
  fs::remove(copy / "model.tar.gz");
  for (const std::string& name : checkpoint_names(folder)) {
    if (name != "e0_b6.safetensors") fs::remove(copy / "checkpoints" / name);
  }
}

void damage(const Path& file) {
  std::string bytes = text_of(file);
  bytes.at(bytes.size() / 2) ^= 1;
  write_file(file, bytes);
}

constexpr const char* kPrunedAndAveraged =
    "'trainer.unused_parameters.pretrained': 'prune', 'trainer.moving_average': {decay: 0.9}, "
    "'trainer.validate_every_num_steps': 3,";

/// Kills and resumes a run again and again, and compares it with an uninterrupted one. Returns how many of the kills
/// came during a save.
int check_killed_run(Workspace& workspace, const std::string& config, const std::string& variant, int kill_count) {
  CAPTURE(variant);
  const std::string overrides =
      on_ranks(3) + kEveryStep + variant +
      fmt::format(
          "data_loader: {{batch_size: 4, shuffle: true}}, 'trainer.optimizer': 'adam', 'trainer.num_epochs': {}",
          kill_count + 6);
  const Run uninterrupted = workspace.train(config, overrides);

  const Strings resume = {"train", config + ".jsonnet", "-s", "killed", "--recover", "-o", "{" + overrides + "}"};
  const Path folder = workspace.path() / "killed";
  Random random{7};
  int killed_in_a_save = 0;
  for (int kills = 0; kills < kill_count; ++kills) {
    Process job(Workspace::command(resume), workspace.path());
    const bool at_start = kills % 5 == 0;
    const Path milestone = folder / fmt::format("metrics_epoch_{}.json", kills);
    if (!at_start) wait_until([&] { return !job.children().empty() && !is_saving(folder); });
    if (!at_start) spin_until([&] { return file_exists(milestone); }, job);
    std::this_thread::sleep_for(std::chrono::microseconds(random.next() % (at_start ? 500000 : 15000)));
    const std::vector<pid_t> ranks = job.children();
    if (!at_start && kills % 2 == 1) {
      spin_until([&] { return is_saving(folder); }, job);
      // A small save would end before the launcher's death reaches the ranks.
      for (const pid_t rank : ranks) kill(rank, SIGSTOP);
    }
    kill(job.pid(), SIGKILL);
    REQUIRE(job.wait().status == 128 + SIGKILL);
    wait_until([&] { return std::ranges::none_of(ranks, is_running); });
    killed_in_a_save += is_saving(folder) ? 1 : 0;
  }

  const Run recovered{workspace.run(resume), folder};
  INFO(recovered.err);
  REQUIRE(recovered.status == 0);
  CHECK_THAT(recovered.err, ContainsSubstring("Resuming after step"));
  check_identical_result(uninterrupted, recovered);
  CHECK(largest_difference(last_checkpoint(uninterrupted), last_checkpoint(recovered)) == 0);
  if (variant.find("late_thaw") != std::string::npos) {
    CHECK(std::ranges::count(codes_of(uninterrupted.diagnostics()), "thawed-parameters") == 1);
  }
  return killed_in_a_save;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "a run that is killed at 4 random moments ends as an uninterrupted one does") {
  check_killed_run(*this, "bert", kPrunedAndAveraged, 4);
}

TEST_CASE_METHOD(Workspace, "a run with LoRA that is killed ends as an uninterrupted one does") {
  check_killed_run(*this, "bert", "'model.text_field_embedder.token_embedders.tokens.lora': {lora_dropout: 0.1},", 3);
}

TEST_CASE_METHOD(Workspace, "a run that is killed at 20 random moments ends as an uninterrupted one does", "[slow]") {
  const auto [config, variant] = GENERATE(table<std::string, std::string>({
      {"bert", kPrunedAndAveraged},
      {"odd",
       "'model.oddity': 'late_thaw', 'distributed.bucket_cap_mb': 0.0002, 'trainer.learning_rate_scheduler': {type: "
       "'reduce_on_plateau', mode: 'max', patience: 1, threshold: 0.2, threshold_mode: 'abs', factor: 0.8},"},
      {"odd", "'model.oddity': 'buffer', 'distributed.broadcast_buffers': false,"},
  }));
  const int killed_in_a_save = check_killed_run(*this, config, variant, 20);
  CHECK(killed_in_a_save > 0);
}

TEST_CASE_METHOD(Workspace, "a run on three ranks resumes in one process with tripled accumulation") {
  const std::string common = std::string(kEveryStep) + "'trainer.checkpointer.keep_most_recent_by_count': null,";
  const Run uninterrupted = train("bert", common + on_ranks(3));
  copy_at_batch_six(uninterrupted.folder, path() / "resumed");
  const Run resumed = recover("bert", path() / "resumed", common + "'trainer.num_gradient_accumulation_steps': 3");
  CHECK_THAT(resumed.err, ContainsSubstring("Resuming after step 2,"));
  check_same_result(uninterrupted, resumed);
}

TEST_CASE_METHOD(Workspace, "an epoch that resumes with steps of another size still has each row once") {
  // Nothing is learned, so the epoch's loss depends only on which batches it has.
  const std::string common =
      std::string(kEveryStep) +
      "'trainer.checkpointer.keep_most_recent_by_count': null, 'trainer.num_epochs': 1,"
      "'trainer.optimizer.lr': 0, data_loader: {batch_sampler: {type: 'bucket', batch_size: 4}},";
  const Run uninterrupted = train("words", common + "'trainer.num_gradient_accumulation_steps': 3");
  copy_at_batch_six(uninterrupted.folder, path() / "resumed");
  check_same_result(uninterrupted, recover("words", path() / "resumed", common + on_ranks(2)));
}

TEST_CASE_METHOD(Workspace, "recovery allows more epochs, and skips a damaged checkpoint") {
  const Run uninterrupted = train("words", "'trainer.num_epochs': 4");
  const Run first = train("words", "'trainer.num_epochs': 3");
  REQUIRE(checkpoint_names(first.folder) == Strings{"e2_b0.safetensors", "e3_b0.safetensors"});
  const std::string harm = GENERATE("a bit", "its length", "its best weights");
  const Path newest = first.folder / "checkpoints/e3_b0.safetensors";
  if (harm == "a bit") damage(newest);
  if (harm == "its length") fs::resize_file(newest, 100);
  if (harm == "its best weights") damage(first.folder / "checkpoints/e3_b0.best.safetensors");

  const Run longer = recover("words", first.folder, "'trainer.num_epochs': 4");
  CHECK_THAT(longer.err,
             ContainsSubstring("warning[invalid-checkpoint]") && ContainsSubstring("Resuming after step 26,"));
  check_identical_result(uninterrupted, longer);

  for (const char* name : {"e3_b0.safetensors", "e4_b0.safetensors"}) damage(first.folder / "checkpoints" / name);
  CHECK_THAT(recover("words", first.folder, "'trainer.num_epochs': 5", 2).err,
             ContainsSubstring("error[invalid-checkpoint]"));
  check_identical_result(uninterrupted, longer);
}

TEST_CASE_METHOD(Workspace, "recovery refuses any other change, and shows it") {
  const Run first = train("words");
  const std::string config = text_of(first.folder / "config.json");
  CHECK_THAT(recover("words", first.folder, "'trainer.optimizer.lr': 0.5, 'model.dropout': 0.25", 2).err,
             ContainsSubstring("error[run-changed]: `trainer.optimizer.lr` was 0.1, and is now 0.5") &&
                 ContainsSubstring("`model.dropout` was absent, and is now 0.25"));
  CHECK_THAT(recover("words", first.folder, "'trainer.num_epochs': 1", 2).err,
             ContainsSubstring("was 2, and is now 1"));
  add_rare_word(3);
  CHECK_THAT(recover("words", first.folder, "'trainer.num_epochs': 3", 2).err,
             ContainsSubstring("error[run-changed]") &&
                 ContainsSubstring("the training data's `tokens/tokens/tokens` has the same size"));
  write("train.jsonl", text_of(path() / "validation.jsonl"));
  CHECK_THAT(recover("words", first.folder, "'trainer.num_epochs': 3", 2).err,
             ContainsSubstring("the training data was 49 rows, and is now 14 rows"));
  CHECK(text_of(first.folder / "config.json") == config);
  CHECK(run({"train", "words.jsonnet", "-s", first.folder, "-r", "-f"}).status == 2);
}

TEST_CASE_METHOD(Workspace, "the checkpointer's options decide which checkpoints there are") {
  const auto names = [&](const std::string& options) {
    return checkpoint_names(train("words", "'trainer.checkpointer': {" + options + "}").folder);
  };
  CHECK(names("save_every_num_batches: 5, keep_most_recent_by_count: 4") ==
        Strings{"e1_b12.safetensors", "e1_b2.safetensors", "e1_b7.safetensors", "e2_b0.safetensors"});
  CHECK(names("save_completed_epochs: false").empty());
  CHECK(names("save_every_num_seconds: 1e-9, keep_most_recent_by_count: null").size() == 26);
  CHECK(names("save_every_num_seconds: 1000, keep_most_recent_by_count: null").size() == 2);
}

TEST_CASE_METHOD(Workspace, "a full disk is a clear error, and leaves the last checkpoint intact") {
  if (geteuid() != 0) SKIP("a small file system needs root");
  const std::string overrides =
      "'trainer.num_epochs': 9, 'model.text_field_embedder.token_embedders.tokens.embedding_dim': 2000, "
      "'model.seq2vec_encoder': 'boe', validation_data_path: null, 'trainer.checkpointer.keep_most_recent_by_count': "
      "null";
  const std::string script =
      R"(mount -t tmpfs -o size=1500k none small || exit 77; "$@"; status=$?; cp -r small/run full; exit $status)";
  create_folder(path() / "small");
  Strings words = {"/usr/bin/env", "unshare", "--mount", "sh", "-c", script, "sh"};
  std::ranges::copy(command({"train", "words.jsonnet", "-s", "small/run", "-o", "{" + overrides + "}"}),
                    std::back_inserter(words));
  const Outcome full = Process(words, path()).wait();
  if (!file_exists(path() / "full")) SKIP("no file system can be mounted here");
  CHECK(full.status == 2);
  CHECK_THAT(full.err, ContainsSubstring("error[unwritable-file]") && ContainsSubstring("No space left on device"));
  const Run recovered = recover("words", path() / "full", overrides);
  CHECK_THAT(recovered.err, ContainsSubstring("Resuming after step") && !ContainsSubstring("invalid-checkpoint"));
  check_identical_result(train("words", overrides), recovered);
}

TEST_CASE_METHOD(Workspace, "validation inside an epoch can give the best weights, and changes no other metric") {
  const std::string rising = "'trainer.validation_metric': '+loss', 'trainer.num_epochs': 1,";
  const Run plain = train("words", rising);
  const Run often = train("words", rising + "'trainer.validate_every_num_steps': 4");
  CHECK(occurrences(often.err, " step ") == 3);
  for (const char* name : {"training_loss", "training_accuracy", "validation_loss"}) {
    CHECK(often.metrics()[name] == plain.metrics()[name]);
  }
  CHECK(often.metrics()["best_validation_loss"] > plain.metrics()["best_validation_loss"]);
  CHECK(parse_json(run({"evaluate", often.archive(), "validation.jsonl"}).out)["loss"] ==
        often.metrics()["best_validation_loss"]);
}

TEST_CASE_METHOD(Workspace, "recovery never trains over a finished run's archive") {
  const Run first = train("words");
  const std::string archive = text_of(first.archive());
  const std::string labels = text_of(first.folder / "vocabulary/labels.txt");
  fs::remove_all(first.folder / "checkpoints");
  const Run again = recover("words", first.folder, "");
  CHECK_THAT(again.err, ContainsSubstring("already finished"));
  CHECK(again.out == first.out);
  CHECK_THAT(recover("words", first.folder, "'trainer.num_epochs': 3", 2).err, ContainsSubstring("error[run-changed]"));
  write("train.jsonl", text_of(path() / "one_row.jsonl"));
  CHECK_THAT(recover("words", first.folder, "", 2).err, ContainsSubstring("error[run-changed]"));
  CHECK(text_of(first.archive()) == archive);
  CHECK(text_of(first.folder / "vocabulary/labels.txt") == labels);
}

TEST_CASE_METHOD(Workspace, "checkpoints and the report do not grow with the epochs, and a long run resumes exactly") {
  const auto epochs = [](int count) {
    return fmt::format(
        "train_data_path: 'validation.jsonl', 'data_loader.batch_size': 7, 'trainer.num_epochs': {},"
        "'trainer.learning_rate_scheduler': {{type: 'reduce_on_plateau', mode: 'max', threshold: 0.1, factor: 0.9}}",
        count);
  };
  // Both have nearly as many points in their curves as the report keeps.
  const Run shorter = train("words", epochs(190));
  const Run longer = train("words", epochs(790));
  CHECK(fs::file_size(longer.folder / "checkpoints/e790_b0.safetensors") <
        1.2 * fs::file_size(shorter.folder / "checkpoints/e190_b0.safetensors"));
  CHECK(fs::file_size(longer.folder / "report.html") < 1.2 * fs::file_size(shorter.folder / "report.html"));

  fs::copy(shorter.folder, path() / "damaged", fs::copy_options::recursive);
  damage(path() / "damaged/checkpoints/epochs/0.cbor");
  CHECK_THAT(recover("words", path() / "damaged", epochs(790), 2).err, ContainsSubstring("error[invalid-checkpoint]"));
  check_identical_result(longer, recover("words", shorter.folder, epochs(790)));
}

}  // namespace trainer::test
