#pragma once

#include "tests/support/runs.h"

namespace trainer::test {

/// A workspace with `table.csv` and `table_dev.csv`. A row's `Body` names its colours, which are also in `Colours` and
/// in the columns `red`, `green` and `blue`. `Team` is the first of them, and `Price` follows from them.
/// `entities.jsonl` has those texts with the colours' spans.
class TableWorkspace : public Workspace {
 public:
  TableWorkspace();

  /// Runs `init` with the tiny BERT, unless `arguments` name a model, and requires the exit `status`. The config goes
  /// to `made.jsonnet`.
  Outcome init(Strings arguments, int status = 0) const;  // NOLINT(modernize-use-nodiscard)
  /// Trains `init`'s config for a label column of `table.csv`, for two epochs under SGD. It validates on
  /// `table_dev.csv`.
  Run train_on_column(const std::string& label, const std::string& overrides = "", const Strings& flags = {});
  /// Requires success, and returns standard output.
  [[nodiscard]] std::string output_of(const Strings& arguments) const;
};

inline constexpr const char* kTwoEpochsOfSgd =
    "'trainer.num_epochs': 2, 'trainer.optimizer.type': 'sgd', 'trainer.optimizer.lr': 0.05, "
    "'data_loader.batch_size': 8, 'trainer.optimizer.parameter_groups': [], 'trainer.use_amp': false, "
    "'trainer.cuda_device': -1,";

}  // namespace trainer::test
