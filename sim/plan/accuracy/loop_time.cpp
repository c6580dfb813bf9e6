#include "sim/plan/accuracy/loop_time.hpp"

#include <cmath>

#include "kernels/mesh/five_pass_sides.hpp"

// The coefficients are fitted to the times of tools/error-survey, and those of the mesh on a
// GPU to `tools/speed forces`.

namespace gpusim {

LoopTime estimate_loop_time(const LinearField& field, const Numerics& run) {
  const double growth = field.growth(*run.time.end);
  const double sigma = growth * std::sqrt(field.variance_below(M_PI / run.fine_spacing));
  if (run.time.accuracy) {
    // Steps are bound by the expansion, and in halos by sqrt(accuracy softening / acceleration).
    const double share = 1 - field.growth(*run.time.start) / growth;
    const double softening = run.has_tree ? run.fine_softening : 2 * run.cell;
    const double of_expansion = share / std::sqrt(*run.time.accuracy);
    const double of_halos = of_expansion * sigma * std::sqrt(run.fine_spacing / softening);
    if (run.has_tree) {
      return {run.count * (3.5e-8 * of_expansion + 4.0e-9 * of_halos), 2.7e-3 * of_halos,
              run.count * (3.3e-6 * of_expansion + (3.9e-6 + 1.5e-6 * sigma) * of_halos)};
    }
    Numerics fixed = run;
    fixed.time.steps = std::llround(40 * of_expansion);
    fixed.time.accuracy.reset();
    return estimate_loop_time(field, fixed);
  }
  const auto steps = static_cast<double>(*run.time.steps);
  const double side = field.box() / run.cell;
  const double cells = std::pow(side, 3);
  const double of_cells =
      cells * (is_five_pass_side(static_cast<int>(std::lround(side))) ? 2.6e-11 : 3.9e-11);
  if (run.has_tree) {
    return {steps * (run.count * (1.33e-9 + 1.2e-10 * sigma) + of_cells), steps * 5e-4,
            steps * (run.count * (2e-7 + 1.1e-6 * sigma) + 3.5e-8 * cells)};
  }
  return {steps * (5.8e-11 * run.count + of_cells), steps * 1.2e-4,
          steps * (9.4e-8 * run.count + 3.5e-8 * cells)};
}

}  // namespace gpusim
