#include "trainer/report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "trainer/base/render.h"
#include "trainer/base/wording.h"
#include "trainer/report/chart.h"
#include "trainer/report/html.h"
#include "trainer/report/style.h"

namespace trainer {
namespace {

/// JSON stores a NaN as null.
std::map<std::string, double> numbers_in(const Json& object) {
  std::map<std::string, double> numbers;
  for (const auto& [name, value] : object.items()) numbers[name] = value.is_number() ? value.get<double>() : NAN;
  return numbers;
}

std::string step_charts(const std::vector<RunRecord::Point>& points) {
  Series losses{"training", {}};
  std::map<std::string, Series> by_group;
  for (const auto& [step, loss, rates] : points) {
    losses.points.emplace_back(step, loss);
    for (const auto& [group, rate] : rates) by_group[group].points.emplace_back(step, rate);
  }
  // Parameter groups' learning rates can differ by orders of magnitude, so each gets its own chart if there are few.
  constexpr size_t kMostRateCharts = 3;
  std::string charts = line_chart("loss by step", "step", {losses});
  std::vector<Series> shared;
  for (const auto& [group, line] : by_group) {
    shared.push_back({group, line.points});
    if (by_group.size() <= kMostRateCharts) charts += line_chart("learning rate", "step", std::exchange(shared, {}));
  }
  return charts + line_chart("learning rate", "step", shared);
}

std::string curves(const RunRecord& record) {
  std::map<std::string, std::vector<Series>> metrics;
  const auto add = [&](const std::map<std::string, double>& scores, size_t line, size_t epoch) {
    for (const auto& [name, score] : scores) {
      if (name.find("learning_rate_") != std::string::npos) continue;
      metrics.try_emplace(name, std::vector<Series>{{"training", {}}, {"validation", {}}})
          .first->second[line]
          .points.emplace_back(epoch, score);
    }
  };
  for (const auto& [training, validation, epoch] : record.epochs) {
    add(training, 0, epoch);
    add(validation, 1, epoch);
  }
  std::string charts = step_charts(record.points);
  if (const auto loss = metrics.extract("loss")) charts += line_chart("loss", "epoch", loss.mapped());
  for (const auto& [name, lines] : metrics) charts += line_chart(name, "epoch", lines);
  return charts.empty() ? "" : fmt::format("<div class=\"charts\">{}</div>", charts);
}

std::string module_rows(const ModuleTree& node, int level) {
  std::string states;
  for (const std::string& state : node.states) {
    states += fmt::format(R"(<span class="tag {0}">{0}</span>)", html_text(state));
  }
  const std::string cells =
      fmt::format(R"(<code style="margin-left:{}em">{}</code><span>{}</span><span>{}</span><span>{}</span>)", level,
                  html_text(node.name), abbreviated(static_cast<double>(node.size)), node.norm_text(), states);
  if (node.children.empty()) return fmt::format("<div class=\"row\">{}</div>\n", cells);
  std::string inside;
  for (const ModuleTree& child : node.children) inside += module_rows(child, level + 1);
  return fmt::format("<details{}><summary class=\"row\">{}</summary>\n{}</details>\n",
                     node.unfolds(kDefaultDepth - 1 - level) ? " open" : "", cells, inside);
}

std::string module_table(const Outline& outline) {
  if (outline.empty()) return "";
  return fmt::format(R"(<div class="tree"><div class="row head"><span>module</span><span>parameters</span>)"
                     "<span>gradient</span><span>state</span></div>\n{}</div>",
                     module_rows(ModuleTree::of(outline), 0));
}

std::string time_bars(const std::vector<std::array<double, 3>>& seconds) {
  constexpr std::array kUses = {"data", "compute", "waiting"};
  std::string rows;
  for (size_t rank = 0; rank < seconds.size(); ++rank) {
    std::string bar;
    std::string legend;
    for (size_t use = 0; use < kUses.size(); ++use) {
      const size_t colour = (use + 2) % kUses.size();
      bar += fmt::format(R"(<i class="c{}" style="flex:{:.0f}"></i>)", colour, seconds[rank][use] * 1e6);
      legend +=
          fmt::format(R"(<span class="key c{}">{} <b>{:.1f} s</b></span>)", colour, kUses[use], seconds[rank][use]);
    }
    rows += fmt::format("<div class=\"rank\"><span>rank {}</span><div class=\"bar\">{}</div><span>{}</span></div>\n",
                        rank, bar, legend);
  }
  return rows;
}

std::string diagnostic_blocks(const std::vector<Diagnostic>& diagnostics, bool errors) {
  std::string blocks;
  for (const Diagnostic& diagnostic : diagnostics) {
    if ((diagnostic.severity == Severity::error) != errors) continue;
    blocks += fmt::format("<pre class=\"{}\">{}</pre>\n", name_of(diagnostic.severity), html_text(render(diagnostic)));
  }
  return blocks;
}

}  // namespace

void to_json(Json& json, const RunRecord& record) {
  json = {{"outline", record.outline},
          {"points", Json::array()},
          {"epochs", Json::array()},
          {"seconds", record.seconds},
          {"summary", record.summary}};
  if (record.results) json["results"] = *record.results;
  for (const auto& [step, loss, rates] : record.points) json["points"].push_back(Json::array({step, loss, rates}));
  for (const auto& [training, validation, number] : record.epochs) {
    json["epochs"].push_back(Json::array({training, validation, number}));
  }
}

void from_json(const Json& json, RunRecord& record) {
  record = {json.at("outline"), {}, {}, json.at("seconds"), json.at("summary")};
  if (json.contains("results")) record.results = json.at("results").get<Results>();
  for (const Json& point : json.at("points")) {
    record.points.push_back({point.at(0), point.at(1), numbers_in(point.at(2))});
  }
  for (const Json& epoch : json.at("epochs")) {
    const size_t number = epoch.size() > 2 ? epoch.at(2).get<size_t>() : record.epochs.size();  // Not in version 1.
    record.epochs.push_back({numbers_in(epoch.at(0)), numbers_in(epoch.at(1)), number});
  }
}

std::string report_page(const std::string& title, const std::string& status, RunRecord record,
                        const std::vector<Diagnostic>& diagnostics) {
  mark_states(record.outline, diagnostics);
  const std::string body =
      html_section("Errors", diagnostic_blocks(diagnostics, true)) + html_section("Curves", curves(record)) +
      results_sections(record.results.value_or(Results())) +
      html_section("Model", module_table(record.outline),
                   "gradient norms are the RMS over the last epoch's steps, or else from a probe batch") +
      html_section("Time", time_bars(record.seconds), "spent in the training steps of the finished epochs") +
      html_section("Notes and warnings", diagnostic_blocks(diagnostics, false));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><header><h1>{0} <span class="tag {2}">{2}</span></h1><p>{3}</p></header>
{4}</body></html>
)",
                     html_text(title), kReportStyle.front().second, html_text(status), html_text(record.summary), body);
}

}  // namespace trainer
