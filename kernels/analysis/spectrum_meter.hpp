#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/analysis/tile_deposit.hpp"
#include "kernels/backend/fft3d.hpp"

namespace gpusim {

/// Sums over the modes whose wave number, in fundamentals, rounds to one whole number.
struct Shell {
  double modes = 0;  ///< k and -k count as two.
  double wave_number = 0;
  double power = 0;  ///< Of |delta|^2, where delta is a term of the contrast's Fourier series.
};

/// Measures the power of the density contrast on two meshes half a cell apart, whose mean has no
/// odd aliases, and divides the window out. Every sum is in integers or in a fixed order.
class SpectrumMeter {
 public:
  struct Spec {
    std::int64_t count = 0;
    MeshGeometry mesh;
    MassSource masses;
    std::uint64_t total_quanta = 0;
  };

  /// What one axis of a wave vector does to a mode.
  struct AxisFactor {
    float cosine, sine;  ///< Of the phase that undoes the shift.
    float inverse_window;
  };

  /// `scratch` holds scratch_bytes(), and others may use it between measurements.
  SpectrumMeter(Device& device, const Spec& spec, Scratch scratch);

  static std::uint64_t scratch_bytes(const Spec& spec);

  /// Shells 1 to side / 2, of the modes below the mesh's Nyquist frequency. Waits for the device.
  [[nodiscard]] std::vector<Shell> measure(const ParticleStore& particles) const;

 private:
  struct Arrays {
    TileDeposit::Arrays list;
    float* plain;
    float* shifted;
    CarryTable::Entry* carries;
    AxisFactor* factors;
    Shell* by_plane;
    Shell* shells;

    Arrays(Scratch& scratch, const Spec& spec);
  };

  void transform(const ParticleStore& particles, float shift, float* values) const;

  Device* device_;
  Spec spec_;
  Arrays arrays_;
  TileDeposit deposit_;
  std::unique_ptr<Fft3d> fft_;
  std::vector<AxisFactor> factors_;  ///< By index along an axis of the transform.
};

}  // namespace gpusim
