#include "trainer/inference/prediction_format.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/models/problem.h"

namespace trainer {
namespace {

std::string cell_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

/// Prints a floating-point number with float32's precision.
std::string number_text(const Json& value) {
  return value.is_number_float() ? fmt::format("{}", value.get<float>()) : cell_text(value);
}

std::vector<std::string> names_in(const InputRow& row) {
  std::vector<std::string> names;
  for (const auto& [name, value] : row) names.push_back(name);
  return names;
}

/// The cells of a prediction that has neither labels nor a score.
InputRow other_cells(const Json& prediction) {
  if (prediction.contains("entities")) return {{"entities", prediction.at("entities")}};
  if (prediction.contains("tags")) return {{"predicted_tags", prediction.at("tags")}};
  InputRow cells;
  for (const auto& [name, value] : prediction.items()) cells.emplace_back(name, number_text(value));
  return cells;
}

/// A placeholder with the keys of a classifier's prediction, for the header. Empty for any other model.
Json blank_prediction(const Model& model) {
  const Problem* problem = problem_of(model);
  if (problem == nullptr) return Json::object();
  const std::vector<double> zeros(problem->labels().size());
  Json prediction = {{"logits", zeros}};
  if (problem->type() != ProblemType::regression) prediction["probs"] = zeros;
  problem->add_answer(prediction);
  return prediction;
}

}  // namespace

PredictionWriter::PredictionWriter(PredictionFormat format, const Model& model, const Vocabulary& vocabulary,
                                   Reporter& reporter, std::function<void(const Json&)> sink)
    : format_(std::move(format)),
      model_(model),
      labels_(problem_of(model) != nullptr ? problem_of(model)->labels() : vocabulary.words("labels")),
      reporter_(reporter),
      sink_(std::move(sink)) {}

void PredictionWriter::write(const InputRow& input, Json prediction) {
  ++rows_;
  if (!format_.is_table) {
    if (format_.id_column) prediction["id"] = id_in(input);
    for (size_t id = 0; format_.names_probabilities && id < probabilities_in(prediction).size(); ++id) {
      prediction["probabilities"][labels_[id]] = Json(prediction["probs"][id]);
    }
    sink_(prediction);
    return;
  }
  InputRow answer = answer_cells(prediction);
  if (input.empty() && prediction.contains("words")) {
    answer.emplace(answer.begin(), "text", join(prediction.at("words"), " "));
  }
  if (rows_ == 1) {
    input_columns_ = names_in(input);
    write_header(answer);
  }
  std::vector<std::string> cells = input_cells(input);
  for (const auto& [name, value] : answer) cells.push_back(cell_text(value));
  sink_(cells);
}

void PredictionWriter::finish() {
  if (format_.is_table && rows_ == 0 && !input_columns_.empty()) write_header(answer_cells(blank_prediction(model_)));
}

Json PredictionWriter::id_in(const InputRow& input) {
  const std::string& wanted = format_.id_column.value();
  for (const auto& [name, value] : input) {
    if (trimmed(name) == wanted) return value;
  }
  // A column number is resolved against the first row, since the keys of later JSON rows may have another order.
  for (int64_t column = 0; rows_ == 1 && column < std::ssize(input); ++column) {
    if (wanted != std::to_string(column) && wanted != std::to_string(column - std::ssize(input))) continue;
    id_number_ = static_cast<size_t>(column);
    id_name_ = input[id_number_].first;
  }
  if (id_number_ < input.size() && input[id_number_].first == id_name_) return input[id_number_].second;
  for (const auto& [name, value] : input) {
    if (name == id_name_) return value;
  }
  throw Error(
      Diagnostic(Code::invalid_data, fmt::format("row {} of the input has no column `{}` for `--id`", rows_, wanted))
          .with_note(input.empty() ? "the reader gives no columns" : "found: " + quote_all(names_in(input))));
}

const Json& PredictionWriter::probabilities_in(const Json& prediction) const {
  if (prediction.value("probs", Json()).is_array() && prediction.at("probs").size() == labels_.size()) {
    return prediction.at("probs");
  }
  throw Error(Diagnostic(Code::conflicting_options, "the model's prediction has no `probs` for its labels")
                  .with_help("leave out `--probabilities`"));
}

InputRow PredictionWriter::answer_cells(const Json& prediction) const {
  const auto probability_of = [&](const Json& label) {
    const auto id = static_cast<size_t>(std::ranges::find(labels_, cell_text(label)) - labels_.begin());
    const Json probabilities = prediction.value("probs", Json());
    const bool is_known = probabilities.is_array() && probabilities.size() == labels_.size() && id < labels_.size();
    return is_known ? number_text(probabilities[id]) : "";
  };
  InputRow cells;
  if (prediction.contains("label")) {
    cells = {{"predicted_label", prediction.at("label")}, {"probability", probability_of(prediction.at("label"))}};
  } else if (prediction.value("labels", Json()).is_array()) {
    std::vector<std::string> names;
    std::vector<std::string> probabilities;
    for (const Json& label : prediction.at("labels")) {
      names.push_back(cell_text(label));
      probabilities.push_back(probability_of(label));
    }
    cells = {{"predicted_labels", join(names, "; ")}, {"probabilities", join(probabilities, "; ")}};
  } else if (prediction.contains("score")) {
    cells = {{"predicted_score", number_text(prediction.at("score"))}};
  } else {
    cells = other_cells(prediction);
  }
  for (size_t id = 0; format_.names_probabilities && id < probabilities_in(prediction).size(); ++id) {
    cells.emplace_back("probability_" + labels_[id], number_text(prediction.at("probs")[id]));
  }
  return cells;
}

/// The rows of a JSON file need not have the same keys, but the header has been written for those of the first.
std::vector<std::string> PredictionWriter::input_cells(const InputRow& input) {
  std::vector<std::string> cells(input_columns_.size());
  for (size_t i = 0; i < input.size(); ++i) {
    const auto& [name, value] = input[i];
    const bool is_in_place = i < cells.size() && input_columns_[i] == name;
    const size_t column =
        is_in_place ? i : static_cast<size_t>(std::ranges::find(input_columns_, name) - input_columns_.begin());
    if (column < cells.size()) {
      cells[column] = cell_text(value);
    } else if (!std::exchange(has_dropped_key_, true)) {
      reporter_.diagnose(Diagnostic(Code::invalid_data,
                                    fmt::format("the table has no column for the key `{}` of row {}", name, rows_),
                                    Severity::warning)
                             .with_help("include every key in the first row"));
    }
  }
  return cells;
}

void PredictionWriter::write_header(const InputRow& answer) {
  std::vector<std::string> names = input_columns_;
  for (const auto& [name, value] : answer) {
    std::string distinct = name;
    for (int copy = 2; std::ranges::count(names, distinct) > 0; ++copy) distinct = fmt::format("{}_{}", name, copy);
    names.push_back(distinct);
  }
  sink_(names);
}

}  // namespace trainer
