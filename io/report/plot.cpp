#include "io/report/plot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "io/report/html.hpp"

namespace gpusim::html {
namespace {

constexpr double kWidth = 460;
constexpr double kHeight = 310;
constexpr double kLeft = 72;
constexpr double kRight = kWidth - 26;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 44;
constexpr int kColours = 6;
constexpr std::size_t kMostPoints = 600;

struct Tick {
  double place;
  std::string html;
};

/// Maps an axis's values, or their decimal logarithms, to places in the drawing.
class Ruler {
 public:
  Ruler(const Axis& axis, const std::vector<Series>& series, double Point::*value, double from,
        double to)
      : log_(axis.scale == Scale::log), from_(from), to_(to) {
    for (const Series& each : series) {
      for (const Point& point : each.points) include(coordinate(point.*value));
    }
    if (axis.scale == Scale::from_zero) include(0);
    const bool flat = high_ - low_ <= 1e-9 * std::abs(high_);
    const double margin = !flat                ? 0.04 * (high_ - low_)
                          : log_ || high_ == 0 ? 0.5
                                               : std::abs(high_) / 8;
    if (axis.scale != Scale::from_zero || low_ < 0) low_ -= margin;
    high_ += margin;
  }

  [[nodiscard]] double place(double value) const {
    return from_ + (to_ - from_) * (coordinate(value) - low_) / (high_ - low_);
  }

  [[nodiscard]] std::vector<Tick> ticks() const {
    if (!log_) return even_ticks(low_, high_);
    if (high_ - low_ < 0.9) return even_ticks(std::pow(10, low_), std::pow(10, high_));
    std::vector<Tick> ticks;
    const int stride = static_cast<int>((high_ - low_) / 8) + 1;
    const bool plain = low_ > -3.5 && high_ < 4.5;
    for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const int digit : {1, 2, 5}) {
        const double value = digit * std::pow(10, power);
        const bool wanted = digit == 1 ? power % stride == 0 : high_ - low_ < 2.1;
        if (!wanted || coordinate(value) < low_ || coordinate(value) > high_) continue;
        ticks.push_back({place(value), plain ? fmt::format("{:g}", value) : raised(digit, power)});
      }
    }
    return ticks;
  }

 private:
  [[nodiscard]] double coordinate(double value) const { return log_ ? std::log10(value) : value; }

  void include(double coordinate) {
    low_ = std::min(low_, coordinate);
    high_ = std::max(high_, coordinate);
  }

  static std::string raised(int digit, int power) {
    return fmt::format(R"({}10<tspan dy="-5" font-size="75%">{}</tspan>)",
                       digit == 1 ? "" : fmt::format("{}×", digit), power);
  }

  [[nodiscard]] std::vector<Tick> even_ticks(double low, double high) const {
    const double rough = (high - low) / (high < 1e5 ? 7 : 4);  // Long labels need room.
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
    std::vector<Tick> ticks;
    for (int i = 0; i < 9; ++i) {
      const double value = (std::ceil(low / step) + i) * step + 0.0;
      if (value <= high) ticks.push_back({place(value), fmt::format("{:.5g}", value)});
    }
    return ticks;
  }

  bool log_;
  double from_;
  double to_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -low_;
};

/// Of each stretch of a long series, keeps the lowest and the highest point.
void thin(std::vector<Point>& points) {
  if (points.size() <= kMostPoints) return;
  const auto stretch = static_cast<std::ptrdiff_t>(2 * points.size() / kMostPoints + 1);
  std::vector<Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = first + std::min(stretch, points.end() - first);
    const auto [low, high] =
        std::minmax_element(first, end, [](const Point& a, const Point& b) { return a.y < b.y; });
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
    first = end;
  }
  points = kept;
}

std::string draw(const Series& series, const Ruler& across, const Ruler& up) {
  const std::string colour = fmt::format("var(--c{})", series.colour % kColours);
  const bool dots = series.points.size() == 1 ||
                    (series.stroke == Stroke::dotted_line && series.points.size() <= 64);
  std::string corners;
  std::string circles;
  for (const Point& point : series.points) {
    const double x = across.place(point.x);
    const double y = up.place(point.y);
    corners += fmt::format("{:.1f},{:.1f} ", x, y);
    if (dots) circles += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.8"/>)", x, y);
  }
  return fmt::format(
      R"(<polyline class="line" style="stroke:{0}{1}" points="{2}"/><g style="fill:{0}">{3}</g>)",
      colour, series.stroke == Stroke::dashed ? ";stroke-dasharray:5 4;stroke-width:1.2" : "",
      corners, circles);
}

std::string legend(const std::vector<Series>& series) {
  std::string html;
  for (const Series& each : series) {
    if (each.label.empty()) continue;
    html += fmt::format(R"html(<span><i style="border-top:2px {} var(--c{})"></i>{}</span>)html",
                        each.stroke == Stroke::dashed ? "dashed" : "solid", each.colour % kColours,
                        escaped(each.label));
  }
  return html.empty() ? html : "<div class=\"legend\">" + html + "</div>";
}

bool can_show(const Axis& axis, double value) {
  return std::isfinite(value) && (axis.scale != Scale::log || value > 0);
}

}  // namespace

std::string plot(const Axis& x, const Axis& y, std::vector<Series> series) {
  for (Series& each : series) {
    std::erase_if(each.points,
                  [&](const Point& p) { return !can_show(x, p.x) || !can_show(y, p.y); });
    thin(each.points);
  }
  std::erase_if(series, [](const Series& each) { return each.points.empty(); });
  if (series.empty()) return {};

  const Ruler across(x, series, &Point::x, kLeft, kRight);
  const Ruler up(y, series, &Point::y, kBottom, kTop);
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">)", kWidth,
                  kHeight, escaped(y.label), escaped(x.label));
  for (const Tick& tick : across.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                       R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
                       tick.place, kTop, kBottom, kBottom + 18, tick.html);
  }
  for (const Tick& tick : up.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                       R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
                       tick.place, kLeft, kRight, kLeft - 6, tick.html);
  }
  svg += fmt::format(R"(<path class="grid" fill="none" d="M{} {}V{}H{}"/>)", kLeft, kTop, kBottom,
                     kRight);
  svg += fmt::format(
      R"svg(<text x="{}" y="{}" text-anchor="middle">{}</text>)svg"
      R"svg(<text transform="rotate(-90)" x="{}" y="13" text-anchor="middle">{}</text>)svg",
      (kLeft + kRight) / 2, kHeight - 6, escaped(x.label), -(kTop + kBottom) / 2, escaped(y.label));
  for (const Series& each : series) svg += draw(each, across, up);
  return svg + "</svg>" + legend(series);
}

}  // namespace gpusim::html
