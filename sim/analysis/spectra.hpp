#pragma once

#include <vector>

#include "gpusim/results.hpp"
#include "kernels/maps/spectrum_meter.hpp"
#include "sim/cosmology/linear_theory.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

struct SpectrumSpec {
  int mesh = 0;
  bool with_multipoles = false;
};

/// Throws InputError if the run has no redshift space.
void require_redshift_space(const Universe& universe);

/// For a rank that may have `capacity` particles.
SpectrumMeter::Spec meter_spec(const ParticleSystem& system, SpectrumSpec spec,
                               std::int64_t capacity);

/// Measures power spectra in the run's units.
class Spectra {
 public:
  /// `system` must outlive it.
  Spectra(const ParticleSystem& system, SpectrumSpec spec, std::int64_t capacity, Device& device,
          Scratch scratch);

  PowerSpectrum measure(const ParticleStore& particles);

  /// With the multipoles, if they are asked for. The velocities must then be those at `a`.
  PowerSpectrum measure(const ReadoutSource& source, double a);

  /// In real space, straight after either.
  [[nodiscard]] LargeModes large_modes() const { return meter_.large_modes(); }

  /// What a measurement must read and write on a rank that has `count` particles.
  [[nodiscard]] std::uint64_t least_bytes(std::int64_t count) const;

 private:
  const ParticleSystem& system_;
  SpectrumSpec spec_;
  double box_;
  SpectrumMeter meter_;
};

/// The linear power at `a`, averaged over the same modes of a box as the first `bins` of
/// `measured`.
std::vector<double> linear_power(const LinearTheory& linear, double box, double a,
                                 const PowerSpectrum& measured, int bins);

}  // namespace gpusim
