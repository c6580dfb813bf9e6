#pragma once

#include <string>
#include <vector>

namespace gpusim::html {

struct Point {
  double x, y;
};

enum class Stroke { solid, dashed, dotted_line };  ///< The last has a dot on each point.

struct Series {
  std::string label;  ///< Empty: not in the legend.
  std::vector<Point> points;
  int colour = 0;
  Stroke stroke = Stroke::solid;
};

enum class Scale { linear, from_zero, log };

struct Axis {
  std::string label;
  Scale scale = Scale::linear;
};

/// Inline SVG and its legend. It leaves out points that the axes cannot show, and returns nothing
/// if that is all of them.
std::string plot(const Axis& x, const Axis& y, std::vector<Series> series);

}  // namespace gpusim::html
