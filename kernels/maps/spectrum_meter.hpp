#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/maps/large_modes.hpp"
#include "kernels/maps/mode_rows.hpp"
#include "kernels/maps/tile_deposit.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/ranks/ghost_planes.hpp"
#include "kernels/ranks/slab_fft.hpp"

namespace gpusim {

/// Sums over the modes whose wave number, in fundamentals, rounds to one whole number.
struct Bin {
  double modes = 0;  ///< k and -k count as two.
  double wave_number = 0;
  double power = 0;  ///< Of |delta|^2, where delta is a term of the contrast's Fourier series.
  double power_2 = 0, power_4 = 0;  ///< Of that times Legendre's polynomials of the cosine to z.

  GPUSIM_HD void add(const Bin& more) {
    modes += more.modes;
    wave_number += more.wave_number;
    power += more.power;
    power_2 += more.power_2;
    power_4 += more.power_4;
  }
};

/// Measures the power of the density contrast on two meshes half a cell apart, whose mean has no
/// odd aliases, and divides the window out. Every sum is in integers or in a fixed order. On one
/// rank, meshes that are too large for the scratch are transformed a few rows of modes at a time.
/// For compact particles the two share one array.
class SpectrumMeter {
 public:
  struct Spec {
    Problem problem;  ///< Its count is the most that this rank may have.
    MeshGeometry mesh;
    bool in_redshift_space = false;             ///< Too.
    std::optional<std::uint64_t> most_bytes{};  ///< Of scratch; by default, bounded_bytes().

    /// A shifted cloud's extent, and a plane more for the rounding between two meshes.
    [[nodiscard]] Slabs slabs() const { return {problem, mesh, {2, 3}}; }
  };

  /// What one axis of a wave vector does to a mode.
  struct AxisFactor {
    float cosine, sine;  ///< Of the phase that undoes the shift.
    float inverse_window;
  };

  /// `scratch` holds scratch_bytes(), and others may use it between measurements.
  SpectrumMeter(Device& device, const Spec& spec, Scratch scratch);

  static std::uint64_t scratch_bytes(const Spec& spec) {
    return Scratch::bytes_for<Arrays>(spec, choose_cuts(spec));
  }

  /// What it holds besides.
  static std::uint64_t exchange_bytes(const Spec& spec);

  /// Collective. Bins 1 to side / 2, of the modes below the mesh's Nyquist frequency. Waits for
  /// the device.
  std::vector<Bin> measure(const ParticleStore& particles);

  /// Likewise, with each particle moved along z by `factor` times its velocity.
  std::vector<Bin> measure_in_redshift_space(const ReadoutSource& source, float factor);

  /// Collective. Of the last measurement, if nothing has used the scratch since.
  [[nodiscard]] LargeModes large_modes() const;

 private:
  struct Arrays {
    CarryTable carries;
    AxisFactor* factors;
    Bin* by_plane;
    Bin* bins;
    FourierMode* large;
    float* plain = nullptr;
    float* shifted = nullptr;
    float* slab = nullptr;                    ///< Only for passes.
    std::optional<TileDeposit::Arrays> list;  ///< Not for compact particles.
    Word* moved_z = nullptr;

    Arrays(Scratch& scratch, const Spec& spec, const ModeRows::Cuts& cuts);
  };

  /// Zero where both meshes are held whole.
  static ModeRows::Cuts choose_cuts(const Spec& spec);

  void sum_whole_mesh(const ReadoutSource& source, float along_z);
  void sum_in_passes(const ReadoutSource& source, float along_z);
  void transform(const AnyView& particles, std::int64_t count, float shift, float* values);
  void sum_modes(const MeshGeometry& held, bool is_swapped);

  Device* device_;
  Spec spec_;
  ModeRows::Cuts cuts_;
  MeshGeometry stored_;
  MeshGeometry own_;
  std::int64_t own_start_;  ///< The word of a stored mesh at which the own planes begin.
  Arrays arrays_;
  std::optional<ModeRows> rows_;
  std::optional<GhostPlanes> ghosts_;
  std::optional<TileDeposit> deposit_;
  std::unique_ptr<Fft3d> fft_;
  std::vector<AxisFactor> factors_;  ///< By index along an axis of the transform.
};

}  // namespace gpusim
