#pragma once

#include "trainer/data/reader.h"
#include "trainer/models/model.h"

namespace trainer {

struct PredictionFormat {
  bool is_table = false;
  std::optional<std::string> id_column = std::nullopt;  ///< A name, or an index (from the end if negative).
  bool names_probabilities = false;                     ///< Adds each label's probability under its name.

  [[nodiscard]] bool needs_input() const { return is_table || id_column; }
};

/// Turns predictions into what `predict` prints: objects, or else a header and rows, each a list of strings.
class PredictionWriter {
 public:
  PredictionWriter(PredictionFormat format, const Model& model, const Vocabulary& vocabulary, Reporter& reporter,
                   std::function<void(const Json&)> sink);

  /// The columns of an input that is a table.
  void set_header(const std::vector<std::string>& names) { input_columns_ = names; }
  void write(const InputRow& input, Json prediction);
  /// Writes the header of a table that has no rows.
  void finish();

 private:
  [[nodiscard]] Json id_in(const InputRow& input);
  [[nodiscard]] const Json& probabilities_in(const Json& prediction) const;
  [[nodiscard]] InputRow answer_cells(const Json& prediction) const;
  [[nodiscard]] std::vector<std::string> input_cells(const InputRow& input);
  void write_header(const InputRow& answer);

  PredictionFormat format_;
  const Model& model_;
  std::vector<std::string> labels_;  ///< In the order of "probs".
  Reporter& reporter_;
  std::function<void(const Json&)> sink_;
  std::vector<std::string> input_columns_;
  std::optional<std::string> id_name_;  ///< The column's name, if `id_column` is an index.
  size_t id_number_ = 0;
  int64_t rows_ = 0;
  bool has_dropped_key_ = false;
};

}  // namespace trainer
