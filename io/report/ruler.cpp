#include "io/report/ruler.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"

namespace gpusim::html {
namespace {

/// As 2×10⁵, in HTML.
std::string times_ten_to(double factor, int power) {
  if (factor == 0) return "0";
  return fmt::format("{}10<sup>{}</sup>", factor == 1 ? "" : number(factor, 6) + "×",
                     number(power));
}

}  // namespace

Ruler::Ruler(Scale scale, double low, double high, double margin)
    : is_log_(scale == Scale::log), low_(coordinate(low)), high_(coordinate(high)) {
  if (scale == Scale::from_zero) {
    low_ = std::min(low_, 0.0);
    high_ = std::max(high_, 0.0);
  }
  const bool is_flat = high_ - low_ <= 1e-9 * std::abs(high_);
  const double room = !is_flat                ? margin * (high_ - low_)
                      : is_log_ || high_ == 0 ? 0.5
                                              : std::abs(high_) / 8;
  if (scale != Scale::from_zero || low_ < 0) low_ -= room;
  high_ += room;
}

void Ruler::widen_to(const Ruler& other) {
  const double more = std::max((other.high_ - other.low_) - (high_ - low_), 0.0) / 2;
  low_ -= more;
  high_ += more;
}

double Ruler::coordinate(double value) const { return is_log_ ? std::log10(value) : value; }

double Ruler::place(double value) const {
  return 100 * ((coordinate(value) - low_) / (high_ - low_));
}

std::vector<Ruler::Tick> Ruler::ticks() const {
  if (!is_log_) return even_ticks(low_, high_);
  const double decades = high_ - low_;
  if (decades < 0.7) return even_ticks(std::pow(10, low_), std::pow(10, high_));
  std::vector<Tick> ticks;
  const int stride = static_cast<int>(decades / 8) + 1;
  const bool is_plain = low_ > -3.5 && high_ < 4.5;
  for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    for (int digit = 1; digit < (stride == 1 ? 10 : 2); ++digit) {
      const double value = digit * std::pow(10, power);
      if (coordinate(value) < low_ || coordinate(value) > high_) continue;
      const bool is_named = digit == 1 ? power % stride == 0
                            : is_plain || decades < 1.1
                                ? (digit == 2 || digit == 5) && decades < 2.1
                                : digit == 3 && decades < 2.1;
      ticks.push_back({place(value), !is_named  ? ""
                                     : is_plain ? fmt::format("{:g}", value)
                                                : times_ten_to(digit, power)});
    }
  }
  return ticks;
}

std::vector<Ruler::Tick> Ruler::even_ticks(double low, double high) const {
  const int power = static_cast<int>(std::floor(std::log10(std::max(-low, high))));
  const bool is_plain = power > -4 && power < 5;
  const double rough = (high - low) / (is_plain ? 7 : 5);  // Long labels need room.
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
  std::vector<Tick> ticks;
  for (int i = 0; i < 9; ++i) {
    const double value = (std::ceil(low / step) + i) * step;
    if (!(value <= high)) break;
    ticks.push_back({place(value), is_plain ? number(value, 6)
                                            : times_ten_to(value / std::pow(10, power), power)});
  }
  return ticks;
}

Ruler ruler_for(const Axis& axis, const std::vector<Series>& series, double Point::*value) {
  double low = INFINITY;
  double high = -low;
  for (const Series& each : series) {
    for (const Point& point : each.points) {
      low = std::min(low, point.*value);
      high = std::max(high, point.*value + (value == &Point::y ? point.error : 0));
    }
  }
  return {axis.scale, low, high, 0.04};
}

}  // namespace gpusim::html
