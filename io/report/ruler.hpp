#pragma once

#include <string>
#include <vector>

#include "io/report/plot.hpp"

namespace gpusim::html {

/// Maps an axis's values to places along it, in per cent of its length.
class Ruler {
 public:
  struct Tick {
    double place;
    std::string html;  ///< Empty for a minor tick.
  };

  /// From `low` to `high`, and a `margin` of that range beyond each.
  Ruler(Scale scale, double low, double high, double margin);

  /// About its middle, until it spans as much as `other`.
  void widen_to(const Ruler& other);

  [[nodiscard]] double place(double value) const;
  [[nodiscard]] std::vector<Tick> ticks() const;

 private:
  [[nodiscard]] double coordinate(double value) const;
  [[nodiscard]] std::vector<Tick> even_ticks(double low, double high) const;

  bool is_log_;
  double low_, high_;  ///< Of the values, or of their decimal logarithms.
};

/// One that spans all the points and their error bars, along Point::x or Point::y.
Ruler ruler_for(const Axis& axis, const std::vector<Series>& series, double Point::*value);

}  // namespace gpusim::html
