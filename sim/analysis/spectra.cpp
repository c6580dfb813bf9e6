#include "sim/analysis/spectra.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"

namespace gpusim {

void require_redshift_space(const Universe& universe) {
  if (!universe.cosmology)
    refuse("output.multipoles: redshift space needs a comoving run, with [cosmology]");
}

SpectrumMeter::Spec meter_spec(const ParticleSystem& system, SpectrumSpec spec,
                               std::int64_t capacity) {
  return {own_part(system.problem, capacity), MeshGeometry(spec.mesh, system.internal_box()),
          spec.with_multipoles};
}

Spectra::Spectra(const ParticleSystem& system, SpectrumSpec spec, std::int64_t capacity,
                 Device& device, Scratch scratch)
    : system_(system),
      spec_(spec),
      box_(system.universe.box_size),
      meter_(device, meter_spec(system, spec, capacity), scratch) {}

PowerSpectrum Spectra::measure(const ParticleStore& particles) {
  PowerSpectrum spectrum;
  for (const Bin& bin : meter_.measure(particles)) {
    spectrum.push_back({2 * M_PI / box_ * bin.wave_number / bin.modes,
                        std::pow(box_, 3) * bin.power / bin.modes, std::llround(bin.modes)});
  }
  return spectrum;
}

PowerSpectrum Spectra::measure(const ReadoutSource& source, double a) {
  if (!spec_.with_multipoles) return measure(*source.particles);
  const Universe& universe = system_.universe;
  const double hubble =
      universe.hubble_constant * Background(*universe.cosmology).expansion_rate(a);
  const double factor = system_.scales.peculiar_velocity(a) / (a * hubble * system_.scales.length);
  const std::vector<Bin> bins =
      meter_.measure_in_redshift_space(source, static_cast<float>(factor));
  PowerSpectrum spectrum = measure(*source.particles);  // Last, for large_modes().
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const double unit = std::pow(box_, 3) / bins[i].modes;
    spectrum[i].multipoles = {unit * bins[i].power, 5 * unit * bins[i].power_2,
                              9 * unit * bins[i].power_4};
  }
  return spectrum;
}

/// The particles are listed, and deposited twice. Each mesh is cleared, filled, converted,
/// transformed in three passes, and summed.
std::uint64_t Spectra::least_bytes(std::int64_t count) const {
  const MeshGeometry own = own_planes(meter_spec(system_, spec_, count).mesh, system_.ranks());
  return 3 * count * (sizeof(Vec3) + sizeof(Row)) + own.words() * sizeof(float) * 2 * 12;
}

std::vector<double> linear_power(const LinearTheory& linear, double box, double a,
                                 const PowerSpectrum& measured, int bins) {
  if (bins == 0) return {};
  const std::vector<double> variances = linear.variances(box, a, bins * (bins + 1));

  // Mode by mode where a bin is wide for its radius; beyond, its mean wave number serves.
  const int near = std::min(bins, 24);
  std::vector<double> power(bins);
  std::vector<double> modes(bins);
  for (int x = -near; x <= near; ++x) {
    for (int y = -near; y <= near; ++y) {
      for (int z = -near; z <= near; ++z) {
        const int squared = x * x + y * y + z * z;
        if (squared == 0 || squared > near * (near + 1)) continue;
        const auto bin = std::lround(std::sqrt(squared)) - 1;
        power[bin] += variances[squared];
        ++modes[bin];
      }
    }
  }
  for (int bin = 0; bin < bins; ++bin) {
    const double wave_number = measured[bin].k * box / (2 * M_PI);
    const double mean =
        bin < near ? power[bin] / modes[bin] : variances.at(std::lround(wave_number * wave_number));
    power[bin] = std::pow(box, 3) * mean;
  }
  return power;
}

}  // namespace gpusim
