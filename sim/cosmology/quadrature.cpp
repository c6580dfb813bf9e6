#include "sim/cosmology/quadrature.hpp"

#include <algorithm>
#include <cmath>

#include <boost/math/quadrature/gauss.hpp>

namespace gpusim {

double integrate(const std::function<double(double)>& f, double from, double to, double widest) {
  const int panels = std::max(1, static_cast<int>(std::ceil(std::abs(to - from) / widest)));
  const double width = (to - from) / panels;
  double sum = 0;
  for (int i = 0; i < panels; ++i) {
    const double middle = from + (i + 0.5) * width;
    sum += boost::math::quadrature::gauss<double, 3>::integrate(
        [&](double x) { return f(middle + x * width / 2); });
  }
  return sum * width / 2;
}

}  // namespace gpusim
