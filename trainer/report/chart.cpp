#include "trainer/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "trainer/report/html.h"

namespace trainer {
namespace {

constexpr double kPlotLeft = 50;
constexpr double kPlotRight = 326;
constexpr double kPlotTop = 8;
constexpr double kPlotBottom = 158;

/// A range of values with round ticks, mapped to the pixels from `start` to `end`. With `counts`, ticks are integers.
class Axis {
 public:
  Axis(const std::vector<double>& values, double start, double end, bool counts)
      : low_(std::ranges::min(values)), high_(std::ranges::max(values)), start_(start), end_(end) {
    if (high_ - low_ <= 1e-6 * std::abs(high_)) {
      const double margin = counts || high_ == 0 ? 1 : std::abs(high_) / 10;
      low_ -= low_ == 0 ? 0 : margin;
      high_ += margin;
    }
    const double rough = (high_ - low_) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double multiple : {10, 5, 2, 1}) step_ = multiple * power >= rough ? multiple * power : step_;
    if (counts) {
      step_ = std::max(step_, 1.0);
    } else {
      low_ = std::floor(low_ / step_) * step_;
      high_ = std::ceil(high_ / step_) * step_;
    }
  }

  [[nodiscard]] double pixel(double value) const {
    return start_ + ((end_ - start_) * (value - low_) / (high_ - low_));
  }

  [[nodiscard]] std::vector<double> ticks() const {
    constexpr double kSlack = 1e-6;
    std::vector<double> values;
    const auto last = std::llround(std::floor((high_ / step_) + kSlack));
    for (auto i = std::llround(std::ceil((low_ / step_) - kSlack)); i <= last; ++i) {
      values.push_back(static_cast<double>(i) * step_);
    }
    return values;
  }

 private:
  double low_;
  double high_;
  double start_;
  double end_;
  double step_ = 1;
};

std::string draw_axes(const Axis& x, const Axis& y, const std::string& x_name) {
  std::string svg;
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="y" x="{3}" y="{1:.1f}">{4:.5g}</text>)",
                       kPlotLeft, y.pixel(tick), kPlotRight, kPlotLeft - 6, tick);
  }
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:.10g}</text>)", x.pixel(tick), kPlotBottom + 15, tick);
  }
  return svg + fmt::format(R"(<text x="{}" y="{}">{}</text>)", (kPlotLeft + kPlotRight) / 2, kPlotBottom + 29,
                           html_text(x_name));
}

std::string draw_line(const Series& line, const Axis& x, const Axis& y) {
  constexpr size_t kMostDots = 40;
  std::string corners;
  std::string dots;
  for (const auto& [at, value] : line.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x.pixel(at), y.pixel(value));
    if (line.points.size() > kMostDots) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{:.6g}</title></circle>)", x.pixel(at),
                        y.pixel(value), value);
  }
  return fmt::format(R"(<polyline points="{}"/>{})", corners, dots);
}

}  // namespace

std::string scatter_chart(std::vector<std::pair<double, double>> points) {
  constexpr size_t kMostDots = 2000;
  std::ranges::sort(points);
  std::vector<double> values;
  for (const auto& [expected, predicted] : points) values.insert(values.end(), {expected, predicted});
  const Axis x(values, kPlotLeft, kPlotRight, /*counts=*/false);
  const Axis y(values, kPlotBottom, kPlotTop, /*counts=*/false);
  std::string dots;
  for (size_t i = 0; i < points.size(); i += ((points.size() - 1) / kMostDots) + 1) {
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="1.5"/>)", x.pixel(points[i].first),
                        y.pixel(points[i].second));
  }
  return fmt::format(
      R"(<figure><h3>predicted</h3><svg viewBox="0 0 340 192" role="img" aria-label="predicted against true">)"
      R"({}<path class="diagonal" d="M{} {}L{} {}"/><g class="c0">{}</g></svg></figure>)",
      draw_axes(x, y, "true"), kPlotLeft, kPlotBottom, kPlotRight, kPlotTop, dots);
}

std::string line_chart(const std::string& title, const std::string& x_name, std::vector<Series> lines) {
  constexpr size_t kColours = 5;
  std::vector<double> xs;
  std::vector<double> ys;
  for (Series& line : lines) {
    std::erase_if(line.points, [](const auto& point) { return !(std::abs(point.second) < 1e300); });
    for (const auto& [x, y] : line.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  if (xs.empty()) return "";
  const Axis x(xs, kPlotLeft, kPlotRight, /*counts=*/true);
  const Axis y(ys, kPlotBottom, kPlotTop, /*counts=*/false);
  std::string svg = draw_axes(x, y, x_name);
  std::string legend;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].points.empty()) continue;
    svg += fmt::format(R"(<g class="c{}">{}</g>)", i % kColours, draw_line(lines[i], x, y));
    legend += fmt::format(R"(<span class="key c{}">{} <b>{:.4g}</b></span>)", i % kColours, html_text(lines[i].name),
                          lines[i].points.back().second);
  }
  return fmt::format(R"(<figure><h3>{0}</h3><svg viewBox="0 0 340 192" role="img" aria-label="{0}">{1}</svg>)"
                     "<figcaption>{2}</figcaption></figure>\n",
                     html_text(title), svg, legend);
}

}  // namespace trainer
