#pragma once

#include <string>
#include <utility>
#include <vector>

namespace trainer {

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;  ///< Each x is a count. A y that is not finite is left out.
};

/// A `<figure>` with a line for each series, or nothing if there is no point.
[[nodiscard]] std::string line_chart(const std::string& title, const std::string& x_name, std::vector<Series> lines);

}  // namespace trainer
