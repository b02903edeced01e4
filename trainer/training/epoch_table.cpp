#include "trainer/training/epoch_table.h"

#include <algorithm>
#include <format>

#include "trainer/io/console.h"

namespace trainer {
namespace {

struct TableCell {
  std::string heading;
  std::string value;
};

/// The loss comes first. Metrics beyond a few stay in the files, so that a row fits a terminal.
void add_cells(const std::string& prefix, const Scores& scores, size_t most, std::vector<TableCell>& cells) {
  const size_t end = cells.size() + most;
  cells.push_back({prefix + "loss", std::format("{:.4f}", scores.at("loss"))});
  for (const auto& [name, score] : scores) {
    if (name != "loss" && cells.size() < end) cells.push_back({prefix + name, std::format("{:.4f}", score)});
  }
}

std::string line_of(const EpochResult& result, const std::string TableCell::* part) {
  std::vector<TableCell> cells = {{"epoch", std::to_string(result.epoch)}};
  add_cells("", result.training, result.validation ? 4 : 6, cells);
  if (result.validation) add_cells("val ", *result.validation, 4, cells);
  cells.push_back({"time", clock_time(result.seconds)});
  std::string line;
  for (const TableCell& cell : cells) {
    line += std::format("{:>{}}", cell.*part,
                        line.empty() ? cell.heading.size() : std::max<size_t>(cell.heading.size(), 7) + 2);
  }
  return line;
}

}  // namespace

std::string table_header(const EpochResult& result) { return line_of(result, &TableCell::heading); }

std::string table_row(const EpochResult& result, bool best) {
  return line_of(result, &TableCell::value) + (best && result.validation ? "  *" : "");
}

}  // namespace trainer
