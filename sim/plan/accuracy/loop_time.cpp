#include "sim/plan/accuracy/loop_time.hpp"

#include <cmath>

#include "kernels/mesh/five_pass_sides.hpp"

// The coefficients are fitted to `tools/speed whole_runs forces billion` on a GPU, and to runs of
// 24^3 to 48^3 particles on a core.

namespace gpusim {

LoopTime estimate_loop_time(const LinearField& field, const Numerics& run) {
  const double growth = field.growth(*run.time.end);
  const double sigma = growth * std::sqrt(field.variance_below(M_PI / run.fine_spacing));
  // A coarser mesh than two cells to a spacing leaves more to the pairs.
  const double pairs = std::pow(2 * run.cell / run.spacing, 1.3);
  if (run.time.accuracy) {
    // Steps are bound by the expansion, and in halos by sqrt(accuracy softening / acceleration).
    const double share = 1 - field.growth(*run.time.start) / growth;
    const double softening = run.has_tree ? run.fine_softening : 2 * run.cell;
    const double of_expansion = share / std::sqrt(*run.time.accuracy);
    const double of_halos = of_expansion * sigma * sigma * std::sqrt(run.fine_spacing / softening);
    if (run.has_tree) {
      return {run.count * (8e-9 * pairs * of_expansion + 1.2e-9 * of_halos), 1.5e-3 * of_halos,
              run.count * (8e-6 * pairs * of_expansion + 7e-7 * of_halos)};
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
    return {steps * (run.count * (7e-10 * pairs + 1.2e-10 * sigma) + of_cells), steps * 5e-4,
            steps * (run.count * (6e-7 * pairs + 2e-7 * sigma) + 1.8e-8 * cells)};
  }
  return {steps * (5.8e-11 * run.count + of_cells), steps * 1.2e-4,
          steps * (6e-8 * run.count + 1.8e-8 * cells)};
}

}  // namespace gpusim
