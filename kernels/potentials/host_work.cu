#include <algorithm>

#include "kernels/backend/fold.cuh"
#include "kernels/potentials/host_work.hpp"

namespace gpusim::potentials {
namespace {

struct WorkOnMass {
  AnyView particles;
  MassSource masses;
  ColumnView<Word> work;

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t slot) const {
    return {masses.of(particles, slot) * HostWork::load(work, slot).done};
  }
};

struct ClearWork {
  ColumnView<Word> work;

  GPUSIM_HD void operator()(std::int64_t slot) const { HostWork{}.store(work, slot); }
};

}  // namespace

ColumnView<Word> host_work_column(const ParticleStore& particles) {
  const ColumnSpecs& declared = particles.format().declared;
  const bool is_kept = std::ranges::count(declared, kHostWork.name, &ColumnSpec::name) > 0;
  return is_kept ? particles[kHostWork] : ColumnView<Word>{};
}

double sum_host_work(const FoldScratch& sums, const ReadoutSource& source) {
  const ParticleStore& particles = *source.particles;
  return sum_terms(sums, particles.count(),
                   WorkOnMass{particles.view(), source.masses, particles[kHostWork]})[0];
}

void clear_host_work(const ParticleStore& particles) {
  for_each(particles.device(), particles.count(), ClearWork{particles[kHostWork]});
}

}  // namespace gpusim::potentials
