#include "sim/plan/accuracy/power_error.hpp"

#include <algorithm>
#include <cmath>

// Each term has the form that its cause suggests. The coefficients are fitted together, for the
// least sum that lies above the errors of the calibration cases of tools/error-survey. That tool
// shows whether they still hold after a change to a force or a step.

namespace gpusim {
namespace {

constexpr double kFirstBin = 1.28;  ///< Its mean wave number, in fundamentals.

constexpr double square(double x) { return x * x; }

/// Rises from 0 as x^steepness, and levels off at 1 as x passes 1.
double onset(double x, double steepness = 1) { return 1 / (1 + std::pow(x, -steepness)); }

}  // namespace

struct PowerError::Mode {
  double k;
  double by_spacing;  ///< (k spacing)^2.
  double by_halo;     ///< (k halo_size)^2.
  double variance;    ///< V(k).
  double count;       ///< Of the modes in its bin.
};

PowerError::PowerError(const LinearField& field, const Numerics& run, const StepHistory& steps)
    : field_(field),
      run_(run),
      steps_(steps),
      displacements_(field.displacements(steps.growth, run.spacing)),
      lattice_variance_(square(steps.growth) * field.variance_below(M_PI / run.spacing)),
      halo_size_(std::sqrt(displacements_.collapsed) + 1e-6 * run.spacing),
      rounding_error_(field.rounding_error(steps.first_growth, run.spacing)) {}

double PowerError::of_particles(const Mode& mode) const {
  const double x2 = mode.by_spacing;
  const double missing = displacements_.missing / square(run_.spacing);
  // Modes that the lattice lacks would damp the longer ones. The filter stands in for them, as for
  // cold dark matter, so what is left of the two is the error.
  const double undamped = 0.309 * missing * x2 / (1 + 0.0972 * mode.variance);
  const double filtered = run_.is_filtered() ? 0.00794 * x2 * onset(5.44 * lattice_variance_, 1.5) /
                                                   (1 + 0.041 * mode.variance)
                                             : 0;
  // They would also add power of their own, which differs from bin to bin.
  const double scatter = 1.2 * std::pow(x2, 1.5) * std::pow(missing, 2.89) /
                         (std::sqrt(mode.count) * std::pow(mode.variance, 0.87));
  const double nonlinear_power = square(steps_.growth) * field_.power(mode.k) +
                                 8.14 * mode.variance * x2 * onset(lattice_variance_);
  const double shot_noise =
      0.00575 * std::pow(x2, 2.91) * onset(lattice_variance_, 2.5) / nonlinear_power;
  // In a small box a few halos hold the power, and their orbits are chaotic.
  const double chaos = 0.0061 * x2 * onset(14.6 * lattice_variance_) *
                       std::pow(30 * halo_size_ / field_.box(), 1.53);
  return std::abs(undamped - filtered) + scatter + shot_noise + chaos;
}

/// A force that is off for a linear mode costs the same in each e-fold of its growth.
double PowerError::of_linear_force(const Mode& mode) const {
  const double x2 = mode.by_spacing;
  const double by_cell = square(mode.k * run_.cell);
  const double e_folds = std::log(steps_.growth / steps_.first_growth);
  if (run_.has_plain_force || (run_.has_tree && !run_.corrects_lattice)) {
    const double of_lattice = 0.0242 * x2 / (1 + mode.variance + 0.616 * lattice_variance_);
    const double of_windows = 0.0642 * run_.assignment_order * by_cell / (1 + mode.variance);
    return e_folds * (of_lattice + (run_.has_plain_force ? of_windows : 0));
  }
  const double aliases = 4.09e-4 * std::pow(by_cell, 3) / (1 + 4.16 * mode.variance) +
                         0.0237 * (4 - run_.assignment_order) * x2 / (1 + 4 * mode.variance);
  if (run_.is_filtered())
    return e_folds * (aliases + 7.66e-6 * std::pow(x2, 4) / std::pow(1 + lattice_variance_, 3));
  return e_folds * aliases +
         0.0186 * by_cell * onset(0.271 * lattice_variance_) / (1 + 0.244 * mode.variance);
}

double PowerError::of_wide_halos(const Mode& mode) const {
  const double resolution = run_.has_tree          ? 2.3 * run_.softening
                            : run_.has_plain_force ? 1.48 * run_.cell
                                                   : run_.cell;
  const double by_force = square(mode.k * resolution);
  const double width = halo_size_ / resolution;
  // Long waves gain most where the force resolves the large halos that only a large box has.
  const double smallness = std::max(48 * run_.spacing / field_.box(), 48.0 / 256) / 0.4;
  const double gain =
      0.65 * onset(0.13 * width, 6) / (1 + mode.by_halo / 100) / (1 + std::pow(smallness, 4));
  const double softened =
      0.0552 * by_force * onset(0.397 * width, 1.5) * (1 - gain) / (1 + 0.0162 * by_force);
  if (!run_.is_filtered()) return softened;
  // The filter holds back the first halos, which are no larger than a spacing.
  return softened + (run_.has_tree ? 5.0e-4 : 0.00665) * mode.by_spacing *
                        onset(1.92 * lattice_variance_, 3) /
                        (1 + square(1.7 * halo_size_ / run_.spacing)) / (1 + 0.343 * mode.variance);
}

double PowerError::of_fixed_steps(const Mode& mode) const {
  const bool is_bullfrog = run_.time.integrator == Integrator::bullfrog;
  const double of_coupling =
      is_bullfrog
          ? 0.0853 * std::pow(steps_.coarseness, 1.78) / (1 + 0.251 * mode.variance)
          : (0.473 * steps_.coarseness + 3 * steps_.linear_error) / (1 + 0.6 * mode.variance);
  // Halos are heated once a step takes particles across the cores that the force resolves.
  const double core = run_.has_tree ? 6.43 * (run_.softening + 0.0076 * run_.spacing)
                                    : run_.cell + 0.443 * run_.spacing;
  const double crossed = (is_bullfrog ? 14.2 : 16.8) * steps_.longest_path / core /
                         std::pow(std::min(halo_size_ / run_.spacing, 5.0), 0.25);
  const double of_heating = (run_.has_tree ? 3.5 : 1.09) * onset(crossed, 5) * steps_.longest_path /
                            run_.spacing * mode.by_spacing / (1 + 0.25 * mode.by_spacing);
  // Long steps follow the neutrinos' part in the growth exactly only at the end.
  const Cosmology& cosmology = field_.cosmology();
  const bool is_midway = steps_.growth < 0.999 * field_.growth(*run_.time.end);
  const double neutrinos = is_midway ? cosmology.neutrinos(1).density / cosmology.omega_m : 0;
  const double doubt = *run_.time.steps < 3 ? 2.5 : 1;  // The fit had no such runs.
  return doubt * (of_coupling * mode.variance + of_heating) +
         0.2 * neutrinos * square(steps_.coarseness);
}

double PowerError::of_adaptive_steps(const Mode& mode) const {
  const double softening = run_.has_tree ? run_.softening : 2 * run_.cell;
  return 0.244 * square(mode.k) * *run_.time.accuracy * softening * halo_size_ /
         std::sqrt(1 + 0.017 * mode.by_halo);
}

/// The orders of perturbation theory that the start leaves out fade as the modes grow.
double PowerError::of_start(const Mode& mode) const {
  if (run_.lpt_order == 0) return 0;
  const double decay = steps_.first_growth / steps_.growth;
  const double of_order = run_.lpt_order == 1   ? 7.51 * decay / (1 + mode.variance)
                          : run_.lpt_order == 2 ? 0.47 * square(decay) / (1 + 0.032 * mode.variance)
                                                : 0;
  const double first_variance = square(decay) * lattice_variance_;
  return of_order * mode.variance +
         0.152 * mode.by_spacing * std::pow(first_variance, 1.5) / (1 + 0.16 * mode.variance);
}

/// The spectrum's own mesh aliases a lattice that has moved by less than a cell, and any field
/// near its Nyquist frequency.
double PowerError::of_measurement(const Mode& mode) const {
  const double cell = run_.power_cell;
  // One that does not fit the lattice turns its harmonics into spikes.
  const double spikes =
      mode.k < run_.first_spike ? 0 : std::exp(-40 * displacements_.held / square(run_.spacing));
  return spikes +
         0.0142 * square(mode.k * cell) * std::exp(-100 * displacements_.held / square(cell)) +
         0.005 * std::pow(mode.k * cell / M_PI, 4);
}

double PowerError::at(double k) const {
  const double nyquist = M_PI / run_.spacing;
  // Until it has dissolved, the lattice shows from its Nyquist frequency on.
  if (k > (lattice_variance_ > 2 ? 1.5 : 0.9) * nyquist) return INFINITY;
  const Mode mode{.k = k,
                  .by_spacing = square(k * run_.spacing),
                  .by_halo = square(k * halo_size_),
                  .variance = square(steps_.growth) * field_.variance_below(k) + 1e-12,
                  .count = std::max(18.0, square(k * field_.box()) / M_PI)};
  const double sum = of_particles(mode) + of_linear_force(mode) + of_wide_halos(mode) +
                     (run_.time.accuracy ? of_adaptive_steps(mode) : of_fixed_steps(mode)) +
                     of_start(mode) + of_measurement(mode);
  // A bin of few modes strays further from the mean.
  return 5e-4 + 1.5 * rounding_error_ + 1.1 * steps_.linear_error +
         1.3 * (1 + 1.57 / std::pow(mode.count, 0.25)) * sum;
}

double PowerError::up_to(double k) const {
  const double first = kFirstBin * 2 * M_PI / field_.box();
  double largest = at(first);
  // The error mostly rises with k, so a few samples serve.
  for (int halving = 0; std::ldexp(k, -halving) > first; ++halving)
    largest = std::max(largest, at(std::ldexp(k, -halving)));
  return largest;
}

double PowerError::good_to(double error) const {
  double good = kFirstBin * 2 * M_PI / field_.box();
  if (!(at(good) <= error)) return 0;
  double bad = 2 * M_PI / run_.spacing;
  while (bad > 1.001 * good) {
    const double middle = std::sqrt(good * bad);
    (up_to(middle) <= error ? good : bad) = middle;
  }
  return good;
}

}  // namespace gpusim
