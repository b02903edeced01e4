// The report's sections on the validation rows.

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/report/chart.h"
#include "trainer/report/html.h"
#include "trainer/report/results.h"

namespace trainer {
namespace {

std::string table_of(std::string_view kind, const std::string& head, const std::string& rows) {
  if (rows.empty()) return "";
  return fmt::format("<div class=\"table {}\"><table><thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n",
                     kind, head, rows);
}

double share_of(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string class_table(const Results& results) {
  const auto f1 = [&](const std::string& name) {
    const auto [right, predicted, expected] = results.classes.at(name);
    return share_of(2 * right, predicted + expected);
  };
  std::vector<std::string> names = keys_of(results.classes);
  std::ranges::stable_sort(names, {}, f1);
  std::string rows;
  for (const std::string& name : names) {
    const auto [right, predicted, expected] = results.classes.at(name);
    const auto threshold = results.thresholds.find(name);
    rows += fmt::format("<tr><th>{}</th><td>{:.3f}</td><td>{:.3f}</td><td>{:.3f}</td><td>{}</td><td>{}</td>{}</tr>\n",
                        html_text(name), share_of(right, predicted), share_of(right, expected), f1(name), expected,
                        predicted,
                        threshold == results.thresholds.end() ? "" : fmt::format("<td>{:.2f}</td>", threshold->second));
  }
  return table_of(
      "classes",
      fmt::format("<th>class</th><td>precision</td><td>recall</td><td>F1</td><td>true</td><td>predicted</td>{}",
                  results.thresholds.empty() ? "" : "<td>threshold</td>"),
      rows);
}

/// By class: its false positives plus its false negatives.
std::map<std::string, int64_t> confusions_by_class(const Results& results) {
  std::map<std::string, int64_t> counts;
  for (const auto& [expected, row] : results.confusion) {
    for (const auto& [predicted, count] : row) {
      for (const std::string& name : {expected, predicted}) counts[name] += expected == predicted ? 0 : count;
    }
  }
  return counts;
}

std::string confusion_row(const std::string& expected, std::map<std::string, int64_t> row,
                          const std::vector<std::string>& names, bool has_others) {
  int64_t total = 0;
  for (const auto& [predicted, count] : row) total += count;
  int64_t others = total;
  const auto cell = [&](int64_t count, bool is_right) {
    if (count == 0) return std::string("<td></td>");
    return fmt::format(R"(<td class="c{}" style="--share:{:.0f}%">{}</td>)", is_right ? 2 : 4,
                       10 + (45 * share_of(count, total)), count);
  };
  std::string cells;
  for (const std::string& predicted : names) {
    cells += cell(row[predicted], predicted == expected);
    others -= row[predicted];
  }
  return fmt::format("<tr><th>{}</th>{}{}</tr>\n", html_text(expected), cells, has_others ? cell(others, false) : "");
}

std::string confusion_section(Results results) {
  constexpr size_t kMostClasses = 30;
  const std::map<std::string, int64_t> confusions = confusions_by_class(results);
  std::vector<std::string> names = keys_of(confusions);
  const bool has_others = names.size() > kMostClasses;
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return confusions.at(name); });
  names.resize(std::min(names.size(), kMostClasses));
  std::ranges::sort(names);
  std::string head = "<th></th>";
  std::string rows;
  for (const std::string& name : names) {
    head += fmt::format("<td><span>{}</span></td>", html_text(name));
    rows += confusion_row(name, results.confusion[name], names, has_others);
  }
  if (has_others) head += "<td><span><i>others</i></span></td>";
  return html_section("Confusion matrix", table_of("confusion", head, rows),
                      fmt::format("a row for each true class, and a column for each predicted one{}",
                                  has_others ? fmt::format("; the {} that are confused most", kMostClasses) : ""));
}

std::string mistake_table(const Results& results, std::string_view weight_name) {
  std::string rows;
  for (const auto& [weight, origin, text, expected, predicted] : results.mistakes) {
    rows += fmt::format("<tr><th><p>{}</p><small>{}</small></th><th>{}</th><th>{}</th><td>{:.4g}</td></tr>\n",
                        html_text(text), html_text(origin), html_text(expected), html_text(predicted), weight);
  }
  return table_of("mistakes", fmt::format("<th>text</th><th>true</th><th>predicted</th><td>{}</td>", weight_name),
                  rows);
}

}  // namespace

std::string results_sections(const Results& results) {
  constexpr std::string_view kSubject = "the archive's weights on the validation data";
  if (!results.scores.empty()) {
    return html_section("Predicted against true",
                        fmt::format("<div class=\"scatter\">{}</div>", scatter_chart(results.scores)), kSubject) +
           html_section("Largest errors", mistake_table(results, "error"));
  }
  return html_section("Scores by class", class_table(results), fmt::format("{}, worst first", kSubject)) +
         confusion_section(results) +
         html_section("Most confident mistakes", mistake_table(results, "confidence"),
                      "mislabelled rows often appear here");
}

}  // namespace trainer
