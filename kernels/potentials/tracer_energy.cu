#include <cfloat>

#include "kernels/backend/fold.cuh"
#include "kernels/potentials/host_work.hpp"
#include "kernels/potentials/tracer_energy.hpp"

namespace gpusim::potentials {
namespace {

struct TracerEnergies {
  struct Energy {
    double value;
    /// v^2 + r |a|, as in the virial theorem. Unlike the energy, it does not depend on the zero of
    /// the potential, and does not vanish on a parabola.
    double scale;
    double work;  ///< The host's, which `value` is without.
  };

  AnyView particles;
  ReadoutSource source;
  HostFrame frame;
  ColumnView<float> first;
  ColumnView<Word> host_work;

  TracerEnergies(const ReadoutSource& seen, const HostFrame& host)
      : particles(seen.particles->view()),
        source(seen),
        frame(host),
        first((*seen.particles)[kFirstEnergy]),
        host_work(host_work_column(*seen.particles)) {}

  GPUSIM_HD static double length(const Triple<double>& v) {
    return sqrt(v.x * v.x + v.y * v.y + v.z * v.z);
  }

  [[nodiscard]] GPUSIM_HD double to_nearest_centre(const Triple<double>& x) const {
    double least = length(x);  // The origin is one of them.
    for (int i = 0; i < frame.centre_count; ++i) {
      const Triple<double>& centre = frame.centres[i];
      least = fmin(least, length({x.x - centre.x, x.y - centre.y, x.z - centre.z}));
    }
    return least;
  }

  /// Tracers have no mesh, so any order of its assignment serves.
  [[nodiscard]] GPUSIM_HD Energy now(std::int64_t slot) const {
    const Triple<double> x = particles.exact_position(slot);
    const Triple<double> v = source.exact_velocity<2>(particles, slot);
    const double speed = length(v);
    const double force = length(in_doubles(source.forces.force<2>(particles, slot)));
    const double spin = (x.x - frame.x) * v.y - (x.y - frame.y) * v.x;
    const double work = host_work.first == nullptr ? 0 : HostWork::load(host_work, slot).done;
    return {speed * speed / 2 + source.forces.external_potential(particles, slot) -
                frame.pattern_speed * spin - work,
            speed * speed + to_nearest_centre(x) * force + fabs(frame.pattern_speed * spin), work};
  }

  /// By the lesser of the two scales, so that a pericentre at either time hides nothing. The last
  /// term keeps the rounding of single-precision potentials under 0.1 %.
  [[nodiscard]] GPUSIM_HD float change(std::int64_t slot) const {
    const Energy energy = now(slot);
    const double value = first(slot, 0), scale = first(slot, 1);
    const double rounded = scale + energy.scale + fabs(value);
    return static_cast<float>(fabs(energy.value - value) /
                              (fmin(scale, energy.scale) + fabs(energy.work) + 2e-4 * rounded));
  }
};

struct KeepFirstEnergy {
  TracerEnergies energies;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (energies.first(slot, 1) > 0) return;
    const TracerEnergies::Energy energy = energies.now(slot);
    energies.first(slot, 0) = static_cast<float>(energy.value);
    energies.first(slot, 1) = fmaxf(static_cast<float>(energy.scale), FLT_MIN);
  }
};

/// The bits of a change order as it does, and have the row below them.
struct ChangeAndRow {
  TracerEnergies energies;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t slot) const {
    return {std::uint64_t{as_word(energies.change(slot))} << 32U |
            energies.particles[Field::row][slot]};
  }
};

struct ChangeIsBeyond {
  TracerEnergies energies;
  double limit;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t slot) const {
    return {energies.change(slot) <= limit ? 0U : 1U};
  }
};

}  // namespace

void keep_first_energies(const ReadoutSource& source, const HostFrame& frame) {
  for_each(source.particles->device(), source.particles->count(), KeepFirstEnergy{{source, frame}});
}

EnergyChanges measure_energy_changes(const FoldScratch& sums, const ReadoutSource& source,
                                     const HostFrame& frame, double limit) {
  const std::int64_t count = source.particles->count();
  const TracerEnergies energies(source, frame);
  const std::uint64_t worst = fold_words<Fold::maximum>(sums, count, ChangeAndRow{energies})[0];
  return {as_float(static_cast<Word>(worst >> 32U)), static_cast<Row>(worst),
          fold_words<Fold::sum>(sums, count, ChangeIsBeyond{energies, limit})[0]};
}

}  // namespace gpusim::potentials
