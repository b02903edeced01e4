#include "trainer/run/epoch_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/escaping.h"
#include "trainer/io/console.h"

namespace trainer {
namespace {

using Chosen = const std::vector<SignedMetric>&;

struct TableCell {
  std::string heading;
  std::string value;
};

/// The loss and the `chosen` metrics come first. Others follow while the cells are at most `room` wide, so that a row
/// fits a terminal. Other metrics that begin with an underscore are left out.
void add_cells(const std::string& prefix, const Scores& scores, Chosen chosen, size_t room,
               std::vector<TableCell>& cells) {
  std::vector<std::string> names = {"loss"};
  for (const SignedMetric& metric : chosen) names.push_back(metric.name);
  const size_t needed = names.size();
  for (const auto& [name, score] : scores) {
    if (!name.starts_with('_') && prefix + name != "val reg_loss" && name != "loss_scale") names.push_back(name);
  }
  for (size_t i = 0, used = 0; i < names.size(); ++i) {
    const std::string heading = prefix + escaped(names[i]);
    if (!scores.contains(names[i]) || std::ranges::find(cells, heading, &TableCell::heading) != cells.end()) continue;
    used += std::max<size_t>(heading.size(), 7) + 2;
    if (i >= needed && used > room) return;
    cells.push_back({heading, fmt::format("{:.4f}", scores.at(names[i]))});
  }
}

std::string line_of(const EpochResult& result, Chosen chosen, const std::string TableCell::* part) {
  constexpr size_t kRoom = 48;
  std::vector<TableCell> cells = {{"epoch", std::to_string(result.epoch)}};
  add_cells("", result.training, chosen, result.validation ? kRoom : 2 * kRoom, cells);
  if (result.validation) add_cells("val ", *result.validation, chosen, kRoom, cells);
  cells.push_back({"time", clock_time(result.seconds)});
  std::string line;
  for (const TableCell& cell : cells) {
    line += fmt::format("{:>{}}", cell.*part,
                        line.empty() ? cell.heading.size() : std::max<size_t>(cell.heading.size(), 7) + 2);
  }
  return line;
}

}  // namespace

std::string table_header(const EpochResult& result, Chosen chosen) {
  return line_of(result, chosen, &TableCell::heading);
}

std::string table_row(const EpochResult& result, Chosen chosen, bool best) {
  return line_of(result, chosen, &TableCell::value) + (best && result.validation ? "  *" : "");
}

std::string mid_epoch_row(int64_t step, const Scores& validation, Chosen chosen, bool best) {
  std::vector<TableCell> cells;
  add_cells("val ", validation, chosen, 0, cells);
  std::string line = fmt::format(" step {}:", step);
  for (const TableCell& cell : cells) line += fmt::format("  {} {}", cell.heading, cell.value);
  return line + (best ? "  *" : "");
}

}  // namespace trainer
