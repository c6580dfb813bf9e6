#include "sim/checkpoint/run_identity.hpp"

#include <bit>

#include "io/checkpoint/entries.hpp"
#include "io/config/earlier_defaults.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/physics/shuffle.hpp"
#include "sim/initial/lpt_spec.hpp"

namespace gpusim {

std::uint64_t labels_hash(const Plan& plan) {
  const ParticleLabels& labels = *plan.labels;
  const Interval io_rows =
      labels.ids.empty() && labels.masses.empty() ? Interval{} : plan.io_rows();
  std::uint64_t of_rows = 0;
#pragma omp parallel for reduction(+ : of_rows)
  for (std::int64_t row = io_rows.first; row < io_rows.first + io_rows.count; ++row) {
    of_rows += scramble(scramble(scramble(row + 1) + labels.id(row)) +
                        std::bit_cast<std::uint64_t>(labels.mass(row)));
  }
  std::uint64_t hash = scramble(plan.ranks().sum(of_rows) + labels.first_id);
  hash = scramble(hash + std::bit_cast<std::uint64_t>(labels.common_mass));
  for (const TypeRange& range : labels.types)
    hash = scramble(scramble(hash + range.type) + range.count);
  return hash;
}

std::uint64_t start_hash(const Job& job, const ParticleStore* initial) {
  const Config& config = job.plan.config;
  if (config.input && job.plan.problem.is_compact()) {
    // Such particles are no longer quite the input's.
    Plan in_floats = job.plan;
    in_floats.problem.codec = Codec::single;
    return hash_input(in_floats, *job.source);
  }
  if (config.input) {
    return job.plan.ranks().sum(initial != nullptr ? hash_particles(*initial)
                                                   : hash_input(job.plan, *job.source));
  }
  // Generated particles follow from the config, though their bits depend on the device.
  return config.generate ? hash_field_files(*config.generate, job.plan.ranks()) : 0;
}

Entries entries_of(const Scales& scales) {
  return {{"length", scales.length}, {"momentum", scales.momentum}, {"quantum", scales.mass_unit}};
}

Entries identity_of(const Job& job, std::uint64_t start_hash) {
  return {{"config", job.config_text()},
          {"given_cosmology", given_cosmology(job.plan.config)},
          {"start_hash", start_hash},
          {"labels_hash", labels_hash(job.plan)},
          {"scales", entries_of(job.plan.scales)},
          {"count", job.plan.problem.count}};
}

}  // namespace gpusim
