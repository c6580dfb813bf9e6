#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace gpusim {

/// The positions and velocities of an input file or of a generator on the host, converted to the
/// run's conventions and read in pieces. Each call fills three arrays of `count` floats, for the
/// rows from `first`, and throws InputError on a value that is not finite or does not fit.
class PhaseSpaceSource {
 public:
  using Columns = std::array<float*, 3>;

  virtual ~PhaseSpaceSource() = default;

  /// Comoving positions, wrapped into the box and then divided by `unit`, all in double. Every
  /// result lies in [0, float(box_size / unit)). Returns how many particles were wrapped.
  /// In an isolated run they are measured from the universe's origin instead of being wrapped.
  virtual std::int64_t read_positions(std::int64_t first, std::int64_t count, double unit,
                                      Columns out) = 0;

  /// Peculiar velocities divided by `unit`; zeros where the file has none.
  virtual void read_velocities(std::int64_t first, std::int64_t count, double unit,
                               Columns out) = 0;

  /// As read_positions, with what rounding takes from each coordinate: see split_coordinate(). A
  /// source that has no more than floats leaves it at this.
  virtual std::int64_t read_extended(std::int64_t first, std::int64_t count, double unit,
                                     Columns rounded, Columns remainders) {
    for (float* values : remainders) std::fill_n(values, count, 0.0F);
    return read_positions(first, count, unit, rounded);
  }

  /// Likewise for read_velocities.
  virtual void read_extended_velocities(std::int64_t first, std::int64_t count, double unit,
                                        Columns rounded, Columns remainders) {
    for (float* values : remainders) std::fill_n(values, count, 0.0F);
    read_velocities(first, count, unit, rounded);
  }
};

}  // namespace gpusim
