#include "sim/plan/accuracy/cheapest_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/plan/accuracy/halo_error.hpp"
#include "sim/plan/accuracy/loop_time.hpp"
#include "sim/plan/accuracy/power_error.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/choose_method.hpp"
#include "sim/plan/choose_softening.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

// The settings that are tried. They span those that the errors were measured for.
constexpr int kMostCells = 6;  ///< To a spacing.
constexpr std::int64_t kMostPlannedSteps = 1500;
constexpr std::array kSofteningFactors{3.5, 2.5,  1.75, 1.25,
                                       1.0, 0.75, 0.55, 0.4};  // Of the usual.
constexpr std::array kStepAccuracies{0.3,   0.2,   0.14,  0.1,   0.07,  0.05,
                                     0.035, 0.025, 0.018, 0.012, 0.008, 0.005};

/// With 2048^3 cells and 1024^3 particles, a run still fits in 80 GB.
constexpr int kLargestPlannedMesh = 2048;

class Search {
 public:
  Search(const Config& config, const InputFacts& facts, const LinearField& field)
      : given_(config), facts_(facts), field_(field), wanted_(*config.accuracy) {}

  std::optional<CheapestPlan> run() {
    if (may_use_mesh()) try_meshes();
    if (given_.gravity.method != GravityMethod::pm) try_trees();
    return best_;
  }

 private:
  [[nodiscard]] bool has_levels() const {
    return facts_.lattice_side == 0 && facts_.heaviest_mass > 7.5 * facts_.lightest_mass;
  }

  /// Where the same config with time.steps would be a mesh run.
  [[nodiscard]] bool may_use_mesh() const {
    Config with_steps = given_;
    with_steps.time.steps = 1;
    Remarks unsaid;
    return choose_method(with_steps, facts_, unsaid) == GravityMethod::pm && !has_levels();
  }

  void try_meshes() {
    Config trial = given_;
    trial.gravity.method = GravityMethod::pm;
    const int lattice = facts_.lattice_side;
    const int least = default_mesh(false, facts_);
    for (int cells = 1; cells <= (given_.gravity.mesh ? 1 : kMostCells); ++cells) {
      const int mesh = given_.gravity.mesh.value_or(
          lattice > 0 ? mesh_for_lattice(lattice, std::max(least, cells * lattice))
                      : cells * least);
      if (cells > 1 && mesh > (cells > 2 ? kLargestPlannedMesh : 4096)) return;
      if (lattice > 0 && !mesh_fits_lattice(mesh, lattice)) return;
      trial.gravity.mesh = mesh;
      given_.time.accuracy ? consider(trial) : try_fixed_steps(trial);
    }
  }

  void try_trees() {
    Config trial = given_;
    trial.gravity.method = GravityMethod::treepm;
    trial.gravity.mesh = given_.gravity.mesh.value_or(default_mesh(true, facts_));
    if (!facts_.keys.softening.empty()) trial.gravity.softening = facts_.keys.softening;
    const bool is_given = !trial.gravity.softening.empty();
    Remarks unsaid;
    std::vector<double> usual = choose_softening(trial, facts_, unsaid).lengths;
    if (usual.empty())
      usual = {three_digits(kShareOfMeanSpacing * numerics_of(trial, facts_).spacing)};

    // Halos and zooms that no accuracy speaks for are no worse than without one.
    const OutputConfig& output = given_.output;
    const bool keeps_defaults =
        !wanted_.halo_members && (output.halos || output.were_halos_asked_for || has_levels());
    const bool has_long_steps = given_.time.steps && given_.gravity.method != GravityMethod::treepm;
    const bool may_fix = !given_.time.accuracy && !given_.time.stepping && !has_long_steps &&
                         (given_.time.steps || !(keeps_defaults || has_levels()));
    const bool may_adapt = given_.time.accuracy || has_long_steps ||
                           (!given_.time.steps && given_.time.integrator <= Integrator::leapfrog);
    for (const double factor : kSofteningFactors) {
      if (is_given ? factor != 1 : keeps_defaults && factor > 1) continue;
      trial.gravity.softening = usual;
      for (double& length : trial.gravity.softening)
        length = is_given ? length : three_digits(factor * length);
      // The errors of long steps were not measured with the smallest softenings.
      const bool is_small = factor < 0.7;
      if (may_fix && !is_small) try_fixed_steps(trial);
      if (may_adapt) try_adaptive_steps(trial, keeps_defaults ? 0.025 : is_small ? 0.05 : 1);
    }
  }

  void try_fixed_steps(Config trial) {
    if (given_.time.steps) return consider(trial);
    // A cone is crossed between the steps, where the positions are only interpolated.
    std::int64_t too_few = given_.lightcone ? 19 : trial.gravity.has_tree() ? 9 : 1;
    std::int64_t enough = kMostPlannedSteps;
    trial.time.steps = enough;
    Numerics run = numerics_of(trial, facts_);
    if (!meets(run)) return;
    while (enough > too_few + 1) {
      const auto middle = std::max<std::int64_t>(
          too_few + 1, std::llround(std::sqrt(static_cast<double>(too_few * enough))));
      run.time.steps = middle;
      (meets(run) ? enough : too_few) = middle;
    }
    trial.time.steps = enough;
    consider(trial);
  }

  void try_adaptive_steps(Config trial, double loosest) {
    if (given_.time.accuracy) return consider(trial);
    for (const double accuracy : kStepAccuracies) {
      trial.time.accuracy = accuracy;
      if (accuracy <= loosest) consider(trial);
    }
  }

  void consider(const Config& trial) {
    const Numerics run = numerics_of(trial, facts_);
    const double seconds = estimate_loop_time(field_, run).gpu_work;
    if ((!best_ || seconds < best_->seconds) && meets(run))
      best_ = {trial.gravity, trial.time, seconds, may_loosen_tree(run)};
  }

  /// Under long steps the usual tolerance gains nothing. But near a lattice a looser one errs by
  /// per cents, so the lattice correction must cover the start, and the end lie far beyond it.
  [[nodiscard]] bool may_loosen_tree(const Numerics& run) const {
    const double variance =
        std::pow(field_.growth(*run.time.end), 2) * field_.variance_below(M_PI / run.spacing);
    return run.corrects_lattice && variance > 2 && run.count >= 4096 &&
           run.time.accuracy.value_or(1) >= 0.05 && wanted_.power.value_or(1) >= 0.005;
  }

  [[nodiscard]] bool meets(const Numerics& run) const {
    constexpr double kHaloCountError = 0.03;
    Rehearsal rehearsal(field_, run);
    const std::vector<double> times = rehearsal.output_times();
    double last = 0;
    for (const double a : times) {
      if (a < 1.02 * last && a != times.back()) continue;  // The errors change slowly.
      const StepHistory& steps = rehearsal.advance_to(last = a);
      if (wanted_.power && !(PowerError(field_, run, steps).up_to(*wanted_.k) <= *wanted_.power))
        return false;
      const auto members = static_cast<double>(wanted_.halo_members.value_or(0));
      if (members > 0 && !(halo_count_error(field_, run, steps, a, members) <= kHaloCountError))
        return false;
    }
    return true;
  }

  const Config& given_;
  const InputFacts& facts_;
  const LinearField& field_;
  AccuracyConfig wanted_;
  std::optional<CheapestPlan> best_;
};

}  // namespace

std::optional<CheapestPlan> find_cheapest_plan(const Config& config, const InputFacts& facts,
                                               const LinearField& field) {
  return Search(config, facts, field).run();
}

}  // namespace gpusim
