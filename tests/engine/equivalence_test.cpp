#include <fmt/format.h>

#include "tests/support/runs.h"

namespace trainer::test {

// 49 rows make 13 batches, the last of one row: in an epoch's last step, all ranks but one are idle.
TEST_CASE_METHOD(Workspace, "N ranks equal one process that accumulates N batches") {
  const int ranks = GENERATE(2, 3);
  const std::string common = GENERATE("validation_data_path: 'one_row.jsonl',",
                                      "data_loader: {batch_sampler: {type: 'bucket', batch_size: 4}}, test_data_path: "
                                      "'train.jsonl', evaluate_on_test: true,");
  CAPTURE(ranks, common);
  const Run alone = train("bert", common + fmt::format("'trainer.num_gradient_accumulation_steps': {}", ranks));
  check_same_result(alone, train("bert", common + on_ranks(ranks)));
}

TEST_CASE_METHOD(Workspace, "ranks and accumulation combine") {
  const Run alone = train("bert", "'trainer.num_gradient_accumulation_steps': 4");
  check_same_result(alone, train("bert", on_ranks(2) + "'trainer.num_gradient_accumulation_steps': 2"));
  CHECK(largest_difference(alone.weights(), train("bert", on_ranks(2)).weights()) > 1e-2);
}

TEST_CASE_METHOD(Workspace, "a step's gradient is that of one batch with all its rows") {
  // Steps of 20, 20 and 9 rows: the last has batches of 5 and 4, which must not count the same.
  const Run split = train(
      "words",
      on_ranks(2) +
          "'trainer.num_gradient_accumulation_steps': 2, 'data_loader.batch_size': 5, validation_data_path: null");
  const Run whole = train("words", "'data_loader.batch_size': 20, validation_data_path: null");
  CHECK(largest_difference(split.weights(), whole.weights()) < 1e-5);
}

TEST_CASE_METHOD(Workspace, "the loss of a batch without weight is dropped, on any number of ranks") {
  add_rare_word(11);
  add_rare_word(49);  // Alone in its step.
  const std::string odd = "'model.oddity': 'weightless',";
  check_same_result(train("odd", odd + "'trainer.num_gradient_accumulation_steps': 2"),
                    train("odd", odd + on_ranks(2)));
}

TEST_CASE_METHOD(Workspace, "reducing only an embedding table's touched rows gives the result of dense Adam") {
  // With an `eps` this large, Adam does not magnify rounding. The decay moves the rows that no step touches.
  const std::string table =
      "'model.text_field_embedder.token_embedders.tokens.num_embeddings': 5000,"
      "'trainer.optimizer': {type: 'adamw', lr: 0.1, eps: 0.1, weight_decay: 0.1},";
  check_same_result(train("words", table + "'trainer.num_gradient_accumulation_steps': 3"),
                    train("words", table + on_ranks(3)));
}

}  // namespace trainer::test
