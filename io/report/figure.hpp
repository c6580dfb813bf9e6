#pragma once

#include <string>
#include <vector>

#include "io/report/plot.hpp"

namespace gpusim::html {

/// A plot as an SVG file of its own, for a paper: black on white, with its legend, and without a
/// style sheet. The axes must be able to show every point, and there must be one.
std::string figure(const Axis& x, const Axis& y, const std::vector<Series>& series);

}  // namespace gpusim::html
