#pragma once

#include <string>
#include <utility>
#include <vector>

namespace trainer {

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;  ///< Each x is an integer. A y that is not finite is left out.
};

/// A `<figure>` with a line for each series, or nothing if there is no point.
[[nodiscard]] std::string line_chart(const std::string& title, const std::string& x_name, std::vector<Series> lines);

/// A `<figure>` with a dot for each true and predicted value, or for an even sample of them. There must be at least
/// one.
[[nodiscard]] std::string scatter_chart(std::vector<std::pair<double, double>> points);

}  // namespace trainer
