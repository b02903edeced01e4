// Which columns of a file are the texts and the labels, and how a reader finds them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/data/problem_type.h"
#include "trainer/data/readers/entity_spans.h"
#include "trainer/data/readers/target_values.h"
#include "trainer/init/task.h"
#include "trainer/text/word_offsets.h"

namespace trainer {
namespace {

using Columns = std::vector<const SampleColumn*>;

bool is_mostly_distinct(const std::vector<std::string>& cells, double share) {
  return static_cast<double>(std::set(cells.begin(), cells.end()).size()) > share * static_cast<double>(cells.size());
}

/// Whether the cells average at least three words, and over 30% of them are distinct.
bool holds_texts(const SampleColumn& column) {
  static const Regex word(R"(^\p{L}+$)");
  constexpr size_t kMostCells = 1000;
  if (std::ranges::any_of(column.values, &Json::is_structured)) return false;
  std::vector<std::string> cells = column.cells();
  if (!is_mostly_distinct(cells, 0.3)) return false;
  cells.resize(std::min(cells.size(), kMostCells));
  size_t words = 0;
  for (const std::string& cell : cells) {
    words += std::ranges::count_if(split_for_entities(cell), [](const std::string& one) { return word.matches(one); });
  }
  return words >= 3 * cells.size();
}

/// Whether the column is empty or looks like row ids: nearly all values are distinct, and none is a fraction or a list.
bool cannot_be_label(const SampleColumn& column) {
  const std::vector<std::string> cells = column.cells();
  const auto is_fraction = [](const std::string& cell) {
    const double number = parse_number(cell, decimal_mark_of(cell).value_or('.')).value_or(0);
    return number != std::trunc(number);
  };
  return cells.empty() || (is_mostly_distinct(cells, 0.95) && std::ranges::none_of(cells, is_fraction) &&
                           std::ranges::none_of(column.values, &Json::is_array));
}

bool holds_indicators(const SampleColumn* column) {
  return std::ranges::all_of(column->cells(),
                             [](const std::string& cell) { return parse_indicator(cell).has_value(); });
}

Columns columns_where(const DataSample& sample, const Task& task,
                      const std::function<bool(const SampleColumn&)>& fits) {
  Columns found;
  for (const SampleColumn& column : sample.columns) {
    const bool is_taken = std::ranges::count(task.texts, &column) + std::ranges::count(task.labels, &column) > 0;
    if (!is_taken && fits(column)) found.push_back(&column);
  }
  return found;
}

Columns guess_texts(const DataSample& sample, const Task& task) {
  static const Regex usual(R"((?i)^(text|sentence|tokens)$)");
  const Columns named =
      columns_where(sample, task, [](const SampleColumn& column) { return usual.matches(column.name); });
  if (!named.empty()) {
    return {*std::ranges::max_element(named, {}, [](const auto* column) { return column->name == "text"; })};
  }
  Columns found = columns_where(sample, task, holds_texts);
  if (found.size() == 1) return found;
  throw Error(sample.ambiguity(
      found.empty() ? "no column looks like the text" : quote_all(column_names(found)) + " may each be the text",
      "name it with `--text`, and the second of a pair with another `--text`"));
}

Columns guess_labels(const DataSample& sample, const Task& task) {
  static const Regex usual(R"((?i)^(labels?|target|class|category|ner_tags)$)");
  Columns found = columns_where(sample, task,
                                [](const auto& column) { return std::ranges::any_of(column.values, lists_entities); });
  if (found.empty()) found = columns_where(sample, task, [](const auto& column) { return usual.matches(column.name); });
  if (found.empty()) {
    found = columns_where(sample, task,
                          [](const auto& column) { return !cannot_be_label(column) && !holds_texts(column); });
  }
  if (found.size() == 1 || (found.size() > 2 && std::ranges::all_of(found, holds_indicators))) return found;
  throw Error(sample.ambiguity(
      found.empty() ? "no column looks like the label" : quote_all(column_names(found)) + " may each be the label",
      "name it with `--label`, or name each of several columns of 0 and 1"));
}

/// The reader `conll` finds its columns by itself, or takes their numbers.
void add_conll_keys(const InitOptions& options, std::vector<std::pair<std::string, Json>>& keys) {
  for (const auto& [key, given] : {std::pair("token_column", options.texts), {"label_column", options.labels}}) {
    if (given.empty()) continue;
    if (given.size() > 1 || !is_column_number(given.front())) {
      throw Error(
          Diagnostic(Code::conflicting_options, "for CoNLL columns, `--text` and `--label` each take one number")
              .in(options.data));
    }
    keys.emplace_back(key, std::stoll(given.front()));
  }
}

void add_column_keys(const DataSample& sample, const Task& task, std::vector<std::pair<std::string, Json>>& keys) {
  const bool is_table = sample.format == DataSample::Format::table;
  const auto is_unnamed = [&](const SampleColumn* column) {
    return is_table && column->name == std::to_string(column->number);
  };
  if (std::ranges::any_of(task.texts, is_unnamed) || std::ranges::any_of(task.labels, is_unnamed)) {
    keys.emplace_back("header", sample.has_header);
    if (sample.skip_lines > 0) keys.emplace_back("skip_lines", sample.skip_lines);
  }
  const auto add = [&](const std::string& stem, const SampleColumn* column) {
    keys.emplace_back(stem + (is_unnamed(column) ? "_column" : "_key"),
                      is_unnamed(column) ? Json(column->number) : Json(column->name));
  };
  add("text", task.texts.front());
  if (task.texts.size() > 1) add("text_pair", task.texts.back());
  if (task.labels.size() == 1) {
    add("label", task.labels.front());
    return;
  }
  if (std::ranges::any_of(task.labels, is_unnamed)) {
    throw Error(sample.ambiguity("columns of 0 and 1 need names, which become the labels", "add a header"));
  }
  keys.emplace_back("label_keys", Json(column_names(task.labels)));
}

}  // namespace

void choose_columns(const DataSample& sample, const InitOptions& options, Task& task) {
  if (options.texts.size() > 2) {
    throw Error(Code::conflicting_options, "`--text` names one column, or the two of a pair");
  }
  for (const std::string& name : options.texts) task.texts.push_back(&sample.column(name, "--text"));
  for (const std::string& name : options.labels) task.labels.push_back(&sample.column(name, "--label"));
  std::set<const SampleColumn*> distinct(task.texts.begin(), task.texts.end());
  distinct.insert(task.labels.begin(), task.labels.end());
  if (distinct.size() < task.texts.size() + task.labels.size()) {
    throw Error(sample.ambiguity("the flags name a column twice", "give `--text` and `--label` different columns"));
  }
  if (task.texts.empty()) task.texts = guess_texts(sample, task);
  if (task.labels.empty()) task.labels = guess_labels(sample, task);
  if (options.texts.empty()) task.other_texts = columns_where(sample, task, holds_texts);
}

std::vector<std::pair<std::string, Json>> reader_keys(const DataSample& sample, const Task& task,
                                                      const InitOptions& options) {
  std::vector<std::pair<std::string, Json>> keys;
  if (sample.format == DataSample::Format::conll) {
    keys.emplace_back("type", "conll");
    add_conll_keys(options, keys);
  } else {
    const char* classifying =
        sample.format == DataSample::Format::json ? "text_classification_json" : "text_classification_csv";
    keys.emplace_back("type", task.kind == Task::Kind::tagging ? "entities_json" : classifying);
    add_column_keys(sample, task, keys);
  }
  if (options.encoding) keys.emplace_back("encoding", *options.encoding);
  if (task.kind == Task::Kind::regression) keys.emplace_back("problem_type", name_of(ProblemType::regression));
  if (task.kind == Task::Kind::multi_label) keys.emplace_back("problem_type", name_of(ProblemType::multi_label));
  if (task.decimal) keys.emplace_back("decimal", std::string(1, *task.decimal));
  if (task.label_delimiter != ',') keys.emplace_back("label_delimiter", std::string(1, task.label_delimiter));
  return keys;
}

}  // namespace trainer
