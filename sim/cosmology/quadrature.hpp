#pragma once

#include <algorithm>
#include <cmath>

namespace gpusim {

/// Three-point Gauss-Legendre quadrature, on panels no wider than `widest`.
template <class Function>
double integrate(const Function& f, double from, double to, double widest) {
  const int panels = std::max(1, static_cast<int>(std::ceil(std::abs(to - from) / widest)));
  const double width = (to - from) / panels;
  const double offset = std::sqrt(0.15) * width;
  double sum = 0;
  for (int i = 0; i < panels; ++i) {
    const double middle = from + (i + 0.5) * width;
    sum += 5 * (f(middle - offset) + f(middle + offset)) + 8 * f(middle);
  }
  return sum * width / 18;
}

}  // namespace gpusim
