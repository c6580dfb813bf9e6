#pragma once

#include <limits>
#include <string>
#include <vector>

namespace gpusim::html {

struct Point {
  double x, y;
  double error = 0;  ///< Of y, drawn as a bar.
};

/// The last two have a dot on each point.
enum class Stroke { solid, dashed, dotted_line, dots };

/// A colour for guides and theory, beside the numbers from 0 of the data's.
inline constexpr int kGrey = -1;

struct Series {
  std::string label;  ///< Empty: not in the legend.
  std::vector<Point> points;
  int colour = 0;
  Stroke stroke = Stroke::solid;
  /// Beyond this x the points, which must then ascend, are no result and are drawn faintly.
  double trusted_to = std::numeric_limits<double>::infinity();
};

enum class Scale { linear, from_zero, log };

struct Axis {
  std::string label;  ///< With its unit.
  Scale scale = Scale::linear;
};

/// Inline SVG and its legend, as wide as their card. It leaves out points that the axes cannot
/// show, and returns nothing if that is all of them.
std::string plot(const Axis& x, const Axis& y, std::vector<Series> series);

/// Likewise in a square, whose linear axes have the same scale.
std::string plan_view(const Axis& x, const Axis& y, std::vector<Series> series);

/// The pictures' colours, from the value of the first to that of the last.
std::string colour_bar(const Axis& axis, double darkest, double brightest);

}  // namespace gpusim::html
