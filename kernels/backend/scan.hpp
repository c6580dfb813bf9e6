#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"

namespace gpusim {

/// Exclusive prefix sums in place, of up to `capacity` values.
class Scan {
 public:
  Scan(Device& device, std::int64_t capacity);

  void operator()(std::uint32_t* values, std::int64_t count) const;

 private:
  Device* device_;
  Buffer<char> work_;
};

}  // namespace gpusim
