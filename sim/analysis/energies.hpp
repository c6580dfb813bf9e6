#pragma once

#include <cstdint>

#include "io/output/diagnostics_file.hpp"
#include "kernels/particles/motion.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// The integral of T da in a comoving run, for the Layzer-Irvine balance, and the last sample of
/// the kinetic energy T.
struct KineticIntegral {
  double time = 0;
  double kinetic = 0;
  double integral = 0;

  /// It needs samples now and then, however few the rows are. Individual steps resolve encounters,
  /// in which T leaps if many fall together, and beside a base step a sample costs nothing.
  [[nodiscard]] bool is_due(const Plan& plan, double velocity_time) const {
    const double growth = plan.config.has_individual_steps() ? 1 : 1.15;
    return plan.universe.cosmology && velocity_time > growth * time;
  }

  /// `a` is the time of the source's velocities.
  void sample(const ParticleSystem& system, const FoldScratch& sums, const ReadoutSource& source,
              double a);
  void add(double a, double energy);
};

/// At the start, where there is no `last`, and as output.diagnostics_every says.
bool is_row_due(const OutputConfig& output, const DiagnosticsRow* last, std::int64_t step);

/// `source` must be synchronised, and have its potentials.
DiagnosticsRow measure_row(const Plan& plan, const FoldScratch& sums, const ReadoutSource& source,
                           std::int64_t step, double time, KineticIntegral& integral);

}  // namespace gpusim
