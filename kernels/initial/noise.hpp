#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/backend/device.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// How a field departs from its seed's Gaussian one. The noise's modes are then kept in a mesh.
struct NoiseSpec {
  /// Of a cube of values at (i + 1/2) of its own spacings, or 0. Its modes below its Nyquist
  /// frequency replace the seed's.
  int side = 0;
  /// Its planes of constant x, in rows `pitch` apart. Without this, those modes are zero.
  std::function<std::vector<float>(const Interval& planes, int pitch)> read{};

  float f_nl = 0;
  /// Of the primordial potential, as LptSpec::amplitudes are of the density.
  std::vector<float> potential_amplitudes{};

  [[nodiscard]] bool is_stored() const { return side > 0 || f_nl != 0; }

  /// What it adds to the memory of a lattice.
  [[nodiscard]] std::uint64_t bytes_for(int per_side, const Ranks& ranks) const;
};

/// Along a side. The modes that one rank holds are numbered in 32 bits.
inline constexpr int kLargestWholeLattice = 2000;

struct LptSpec;

/// The Gaussian noise of a whole lattice, with z fastest. It needs no amplitudes.
std::vector<float> lattice_noise(Device& device, const LptSpec& spec);

}  // namespace gpusim
