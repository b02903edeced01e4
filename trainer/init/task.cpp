#include "trainer/init/task.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/data/readers/entity_spans.h"
#include "trainer/data/readers/records.h"
#include "trainer/data/readers/target_values.h"

namespace trainer {
namespace {

using TaskKind = Task::Kind;

/// Infers the task from the cells of a label column.
class LabelCells {
 public:
  LabelCells(const DataSample& sample, const SampleColumn& column)
      : sample_(sample), name_(column.name), cells_(column.cells()), distinct_(cells_.begin(), cells_.end()) {}

  [[nodiscard]] TaskKind kind() const {
    if (cells_.empty()) {
      throw Error(sample_.ambiguity(fmt::format("`{}` is empty in every row", name_), "check `--label`"));
    }
    if (std::ranges::all_of(cells_, is_written_as_list)) return TaskKind::multi_label;
    if (const std::optional<TaskKind> numeric = kind_of_numbers()) return *numeric;
    check_no_units();
    if (const std::optional<char> found = delimiter(); found && is_delimited_by(*found)) return TaskKind::multi_label;
    if (cells_.size() >= 20 && 10 * distinct_.size() > 8 * cells_.size()) {
      refuse(fmt::format("`{}` has {} in {}", name_, counted(std::ssize(distinct_), "value"),
                         counted(std::ssize(cells_), "row")),
             "if they are classes, add `--task classification`; otherwise check `--label`");
    }
    return TaskKind::classification;
  }

  /// The label delimiter that occurs in the most cells, if any does.
  [[nodiscard]] std::optional<char> delimiter() const {
    const auto cells_with = [&](char sign) {
      return std::ranges::count_if(cells_,
                                   [&](const std::string& cell) { return cell.find(sign) != std::string::npos; });
    };
    const char commonest = std::ranges::max({';', '|', ','}, {}, cells_with);
    return cells_with(commonest) > 0 ? std::optional(commonest) : std::nullopt;
  }

  /// If any cell has a comma: the decimal mark that more of the distinct cells require.
  [[nodiscard]] std::optional<char> decimal() const {
    const auto points = std::ranges::count(distinct_, std::optional('.'), decimal_mark_of);
    const auto commas = std::ranges::count(distinct_, std::optional(','), decimal_mark_of);
    const auto has_comma = [](const std::string& cell) { return cell.find(',') != std::string::npos; };
    if (points == commas || (points > commas && std::ranges::none_of(distinct_, has_comma))) return std::nullopt;
    return commas > points ? ',' : '.';
  }

 private:
  [[noreturn]] void refuse(const std::string& message, const std::string& help) const {
    throw Error(Diagnostic(Code::invalid_data, message).in(sample_.file).with_help(help));
  }

  void check_no_units() const {
    static const Regex amount(R"(^-?\p{Sc}\s?-?\d[\d.,]*$|^-?\d[\d.,]*\s?[%\p{Sc}]$)");
    if (2 * std::ranges::count_if(cells_, [](const std::string& cell) { return amount.matches(cell); }) <
        std::ssize(cells_)) {
      return;
    }
    refuse(fmt::format("`{}` has amounts with a unit, such as `{}`", name_, cells_.front()),
           "to predict the amount, remove the unit; if they are classes, add `--task classification`");
  }

  /// A column with some non-numeric cells still counts as numeric, so that the reader can report those rows.
  [[nodiscard]] std::optional<TaskKind> kind_of_numbers() const {
    static const Regex list_of_numbers(R"(^\d+(\s*,\s*\d+){2,}$|^\d+(\s*[;|]\s*\d+)+$)");
    if (std::ranges::any_of(
            distinct_, [](const std::string& cell) { return list_of_numbers.matches(cell) && !parse_number(cell); })) {
      return std::nullopt;
    }
    const char mark = decimal().value_or('.');
    std::set<double> numbers;
    size_t count = 0;
    for (const std::string& cell : cells_) {
      const std::optional<double> number = parse_number(cell, mark);
      if (number) numbers.insert(*number);
      count += number ? 1 : 0;
    }
    const bool are_integers = std::ranges::all_of(numbers, [](double number) { return number == std::trunc(number); });
    if (10 * count < (are_integers ? 9 : 5) * cells_.size()) return std::nullopt;
    if (are_integers) return kind_of_integers(numbers);
    static const Regex may_be_list(R"(^\d+(,\d+)?$)");
    const auto is_like_list = [](const std::string& cell) { return may_be_list.matches(cell); };
    if (!std::ranges::all_of(distinct_, is_like_list)) return TaskKind::regression;
    refuse(fmt::format("the commas in `{}` may mark decimals, or separate the numbers of labels", name_),
           "add `--task regression` or `--task multi-label`");
  }

  [[nodiscard]] TaskKind kind_of_integers(const std::set<double>& numbers) const {
    constexpr size_t kMostRatings = 11;
    const bool has_gaps = *numbers.rbegin() - *numbers.begin() >= 1.2 * static_cast<double>(numbers.size());
    const bool are_class_ids =
        *numbers.begin() == 0 && !has_gaps && numbers.size() != kMostRatings && cells_.size() >= 4 * numbers.size();
    if (numbers.size() <= 2 || are_class_ids) return TaskKind::classification;
    refuse(fmt::format("`{}` has {} from {} to {}, which may be classes or amounts", name_,
                       counted(std::ssize(numbers), "whole number"), *numbers.begin(), *numbers.rbegin()),
           "add `--task classification` or `--task regression`");
  }

  /// Whether `sign` separates labels. Labels also occur alone or in other lists, while the parts of a name such as
  /// "Food, drink" do not.
  [[nodiscard]] bool is_delimited_by(char sign) const {
    std::map<std::string, int> values_with;
    std::set<std::string> listed;
    for (const std::string& cell : distinct_) {
      for (const std::string& part : split(cell, sign)) {
        ++values_with[trimmed_label(part)];
        if (part != cell) listed.insert(trimmed_label(part));
      }
    }
    const auto shared = std::ranges::count_if(listed, [&](const std::string& part) { return values_with[part] > 1; });
    if (shared == 0 || 2 * shared > std::ssize(listed)) return shared > 0;
    refuse(fmt::format("the `{}` in `{}` may separate labels, or be part of their names", sign, name_),
           "add `--task multi-label` or `--task classification`");
  }

  const DataSample& sample_;
  std::string name_;
  std::vector<std::string> cells_;
  std::set<std::string> distinct_;
};

TaskKind kind_of(const DataSample& sample, const Task& task) {
  if (task.labels.size() > 1) return TaskKind::multi_label;
  if (std::ranges::any_of(task.texts.front()->values, &Json::is_array) ||
      std::ranges::any_of(task.labels.front()->values, lists_entities)) {
    return TaskKind::tagging;
  }
  return LabelCells(sample, *task.labels.front()).kind();
}

/// A table's cell may hold words or entities as a list, which no reader takes.
void refuse_tags_in_table(const DataSample& sample, const Task& task, const InitOptions& options) {
  static const Regex nested(R"(^\[\s*[\[({])");
  const std::vector<std::string> texts = task.texts.front()->cells();
  const bool has_word_lists = !texts.empty() && std::ranges::all_of(texts, is_written_as_list);
  const bool has_spans =
      std::ranges::any_of(task.labels.front()->cells(), [](const std::string& cell) { return nested.matches(cell); });
  if (options.task ? options.task != "tagging" : !has_word_lists && !has_spans) return;
  throw Error(
      Diagnostic(Code::invalid_data,
                 "tagging needs JSON lines, Parquet or CoNLL columns, but this is a table with lists in its cells")
          .in(sample.file)
          .with_help("save it as JSON lines, as pandas does with `to_json(orient='records', lines=True)`"));
}

}  // namespace

std::vector<std::string> task_names() { return {"classification", "multi-label", "regression", "tagging"}; }

Task find_task(const DataSample& sample, const InitOptions& options) {
  Task task{.kind = TaskKind::tagging};
  if (sample.format == DataSample::Format::conll) return task;
  choose_columns(sample, options, task);
  if (sample.format == DataSample::Format::table) refuse_tags_in_table(sample, task, options);
  const std::vector<std::string> names = task_names();
  task.kind = options.task ? static_cast<TaskKind>(std::ranges::find(names, *options.task) - names.begin())
                           : kind_of(sample, task);
  if (task.labels.size() > 1 && task.kind != TaskKind::multi_label) {
    throw Error(Code::conflicting_options, "several `--label` columns are for `--task multi-label`");
  }
  if (task.texts.size() > 1 && task.kind == TaskKind::tagging) {
    throw Error(Code::conflicting_options, "tagging takes one `--text` column");
  }
  if (task.kind == TaskKind::multi_label && task.labels.size() == 1) {
    task.label_delimiter = LabelCells(sample, *task.labels.front()).delimiter().value_or(',');
  }
  if (task.kind == TaskKind::regression) task.decimal = LabelCells(sample, *task.labels.front()).decimal();
  return task;
}

}  // namespace trainer
