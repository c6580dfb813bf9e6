#pragma once

#include <functional>

namespace gpusim {

/// Three-point Gauss-Legendre quadrature, on panels no wider than `widest`.
double integrate(const std::function<double(double)>& f, double from, double to, double widest);

}  // namespace gpusim
