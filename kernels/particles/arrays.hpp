#pragma once

#include <array>
#include <cstdint>

#include "kernels/particles/readout.hpp"

// Between a caller's arrays and the particles, without leaving the device.

namespace gpusim {

/// Floats or doubles, side by side.
struct RealArray {
  void* data = nullptr;
  bool is_double = false;

  [[nodiscard]] GPUSIM_HD double get(std::int64_t index) const {
    return is_double ? static_cast<const double*>(data)[index]
                     : static_cast<const float*>(data)[index];
  }
  GPUSIM_HD void set(std::int64_t index, double value) const {
    if (is_double) {
      static_cast<double*>(data)[index] = value;
    } else {
      static_cast<float*>(data)[index] = static_cast<float>(value);
    }
  }
};

/// Of up to three dimensions; the missing ones come first, with an extent of 1.
struct StridedArray {
  enum class Kind { signed_integer, unsigned_integer, floating, bfloat };

  const void* data = nullptr;
  Kind kind = Kind::floating;
  int bytes = 4;  ///< 1, 2, 4 or 8.
  std::array<std::int64_t, 3> shape{1, 1, 1};
  std::array<std::int64_t, 3> strides{};  ///< In elements.
};

void copy_densely(Device& device, const StridedArray& from, const RealArray& to);

/// Waits for a CUDA stream of the caller's, by its handle.
void wait_for_stream(std::uintptr_t stream);

/// As Conversion in io/input/vector_reader.hpp, whose bits it gives. Null values are zeros.
struct LoadedVectors {
  RealArray values;
  double scale = 1;
  double period = 0;
  double unit = 1;
  Triple<double> origin{};
  double farthest = 0;
};

/// As Scales::fixed_mass().
struct LoadedMasses {
  RealArray values;  ///< Null where all are equal.
  double scale = 1;
  double mass_unit = 1;
  bool has_integer_masses = true;
};

struct LoadCounts {
  std::uint64_t faults = 0;  ///< Particles with a value that is not finite, or does not fit.
  std::uint64_t wrapped = 0;
};

/// Fills the particles in the arrays' order.
LoadCounts load_arrays(const LoadedVectors& position, const LoadedVectors& velocity,
                       const LoadedMasses& mass, ParticleStore& particles);

/// value = offset + unit (stored + remainder), plus `period` if that is negative.
struct OutputUnits {
  double unit = 1;
  Triple<double> offset{};
  double period = 0;
};

/// `width` values for each of `rows`. `remainders` may be null.
void convert_to_units(Device& device, const float* stored, const float* remainders, int width,
                      std::int64_t rows, const OutputUnits& units, const RealArray& values);

}  // namespace gpusim
