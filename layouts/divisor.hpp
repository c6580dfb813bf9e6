#pragma once

#include <bit>
#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// Divides numbers below 2^31 by one that is known only at run time, with one multiplication.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::uint32_t value)
      : value_(value),
        shift_(std::bit_width(value - 1)),
        reciprocal_(static_cast<std::uint32_t>((std::uint64_t{1} << (31 + shift_)) / value + 1)) {}

  [[nodiscard]] GPUSIM_HD std::uint32_t value() const { return value_; }

  /// Returns the remainder, and leaves the quotient in `number`.
  GPUSIM_HD int take_digit(std::uint32_t& number) const {
    const std::uint32_t whole = number;
    number = static_cast<std::uint32_t>(std::uint64_t{whole << 1U} * reciprocal_ >> 32U) >> shift_;
    return static_cast<int>(whole - number * value_);
  }

 private:
  std::uint32_t value_ = 1, shift_ = 0, reciprocal_ = 0x80000001U;
};

}  // namespace gpusim
