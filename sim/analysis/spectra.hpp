#pragma once

#include <vector>

#include "io/output/power_file.hpp"
#include "kernels/maps/spectrum_meter.hpp"
#include "sim/setup/subject.hpp"

namespace gpusim {

/// Two cells to a mean spacing, up to 512 a side; and beyond that, one.
int default_power_mesh(std::int64_t particles);

/// Throws InputError if the run has no redshift space.
void check_multipoles(const Setup& setup);

/// For a rank that has room for `count` particles.
SpectrumMeter::Spec meter_spec(const Subject& subject, std::int64_t count);

/// Measures power spectra in the run's units.
class Spectra {
 public:
  Spectra(const Subject& subject, std::int64_t count, Device& device, Scratch scratch);

  PowerSpectrum measure(const ParticleStore& particles);

  /// With the multipoles, if the config asks. The velocities must then be those at `a`.
  PowerSpectrum measure(const ReadoutSource& source, double a);

  /// What that must read and write on a rank that has `count` particles.
  static std::uint64_t least_bytes(const Subject& subject, std::int64_t count);

 private:
  Subject subject_;
  double box_;
  SpectrumMeter meter_;
};

/// The linear power at `a` of the run's cosmology or table, averaged over the same modes as the
/// first `bins` of `measured`.
std::vector<double> linear_power(const Setup& setup, double a, const PowerSpectrum& measured,
                                 int bins);

}  // namespace gpusim
