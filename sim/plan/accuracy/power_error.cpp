#include "sim/plan/accuracy/power_error.hpp"

#include <algorithm>
#include <cmath>

// Each term has the form that its cause suggests. The coefficients are fitted together to the
// calibration cases of tools/error-survey: for the signed errors, and for the least estimate above
// them. That tool shows whether they still hold after a change to a force or a step.

namespace gpusim {
namespace {

/// Other cases than those fitted to come up to about this factor above the fit.
constexpr double kSafety = 1.18;

constexpr double square(double x) { return x * x; }

/// Rises from 0 as x^steepness, and levels off at 1 as x passes 1.
double onset(double x, double steepness = 1) { return 1 / (1 + std::pow(x, -steepness)); }

/// Compact particles are rounded at each kick, which heats them a little. The figures bound what
/// `tools/speed compact_errors` finds at the Nyquist frequency, for up to 200 steps.
double of_compact_particles(const Numerics& run, double k) {
  if (run.compact_bytes == 0) return 0;
  const double kicks = run.time.accuracy ? 1000 : static_cast<double>(*run.time.steps);
  return (run.compact_bytes == 8 ? 3e-3 : 1e-4) * std::max(1.0, kicks / 200) *
         (0.1 + k * run.spacing / M_PI);
}

}  // namespace

/// A bin of P(k), and the sum of its relative errors.
struct PowerError::Bin {
  double k, modes;
  double x2;                     ///< (k spacing)^2.
  double by_halo;                ///< (k halo_size)^2.
  double variance;               ///< V(k).
  double mean = 0;               ///< Negative where power is lost.
  double doubt = 0;              ///< The variance of that mean,
  double scatter = 1e-8;         ///< and of the errors that have no sign.
  double loss = 0, heating = 0;  ///< Upper limits of losses, which may make up for no gain.

  void add(double error, double relative_doubt) {
    mean += error;
    doubt += square(relative_doubt * error);
  }
};

PowerError::PowerError(const LinearField& field, const Numerics& run, const StepHistory& steps)
    : field_(field),
      run_(run),
      steps_(steps),
      displacements_(field.displacements(steps.growth, run.spacing)),
      lattice_variance_(square(steps.growth) * field.variance_below(M_PI / run.spacing) + 1e-30),
      slope_(square(steps.growth) * field.power(M_PI / run.spacing) / lattice_variance_),
      halo_size_(std::sqrt(displacements_.collapsed) / run.spacing + 1e-6),
      halo_share_(30 * halo_size_ / std::min(field.box() / run.spacing, 256.0)),
      rounding_error_(field.rounding_error(steps.first_growth, run.spacing)),
      is_coarse_(run.has_coarse_mesh()) {}

/// Modes that the lattice lacks would damp the longer ones, and scatter power from bin to bin.
void PowerError::add_particles(Bin& bin) const {
  const double missing = displacements_.missing / square(run_.spacing);
  const double damping = run_.has_tree ? 0.302 : is_coarse_ ? 0.365 : 0.378;
  const double fading = 1 + 0.365 * bin.variance + 0.0231 * square(halo_size_);
  bin.add(damping * missing * bin.x2 / fading, 0.1);
  const double nonlinear_power = square(steps_.growth) * field_.power(bin.k) +
                                 10 * bin.variance * bin.x2 * onset(lattice_variance_) + 1e-30;
  const double shot_noise = 0.04 * std::pow(bin.x2, 2.8) * onset(0.694 * lattice_variance_, 2.5);
  bin.add(shot_noise / nonlinear_power, 0.15);
  // In a small box a few halos hold the power, and their orbits are chaotic.
  const double chaos = (is_coarse_ ? 0.00143 : 0.0026) * onset(45 * lattice_variance_) *
                       square(halo_share_) / (1 + halo_share_ / 3) * (1 + 10 * missing);
  bin.scatter += 0.408 * std::pow(bin.x2, 3) * std::pow(missing, 4.26) /
                     (bin.modes * std::pow(bin.variance, 1.55)) +
                 square(chaos * bin.x2) + square(2.94e-4 * bin.x2);
}

/// A force that is off for a linear mode costs the same in each e-fold of its growth.
void PowerError::add_force_on_waves(Bin& bin) const {
  const double by_cell = square(bin.k * run_.cell);
  const double e_folds = std::log(steps_.growth / steps_.first_growth);
  if (run_.has_plain_force || (run_.has_tree && !run_.corrects_lattice)) {
    const double of_lattice = 0.0292 * bin.x2 / (1 + bin.variance + 0.206 * lattice_variance_);
    const double of_windows = 0.0691 * run_.assignment_order * by_cell / (1 + 2 * bin.variance);
    return bin.add(-e_folds * (of_lattice + (run_.has_plain_force ? of_windows : 0)), 0.25);
  }
  const double aliases = 3.98e-4 * std::pow(by_cell, 3) / (1 + 2 * bin.variance) +
                         0.0298 * (4 - run_.assignment_order) * bin.x2 / (1 + 4 * bin.variance);
  const double cut = 1.25e-5 * std::pow(bin.x2, 4) / std::pow(1 + lattice_variance_, 3);
  bin.add(-e_folds * (aliases + (run_.is_filtered() ? cut : 0)), 0.5);
  if (!run_.is_filtered()) return;
  // The filter stands in for the missing modes until halos form. In a warm field, it also holds
  // back the first of those.
  const double warm = 1 + 1.55 * onset(8.27 * lattice_variance_, 2) / (1 + 8 * slope_);
  const double slowing = 0.0256 * onset(1.47 * lattice_variance_) * (run_.has_tree ? 0.761 : 1);
  bin.add(-warm * slowing * bin.x2 / (1 + 0.484 * square(halo_size_)), 0.12);
}

/// Halos come out too wide, by what the force resolves.
void PowerError::add_force_in_halos(Bin& bin) const {
  const double cell = run_.cell / run_.spacing;
  const double of_mesh = run_.has_plain_force ? 1.5 * cell : cell;
  const double resolution = run_.has_tree ? 2.5 * run_.softening / run_.spacing : of_mesh;
  const double by_force = bin.x2 * square(resolution);
  const double size = std::min(halo_size_, 5.0);  // No larger halos were measured.
  const double formed =
      is_coarse_ ? 0.0855 * onset(0.583 * size / cell, 2) : 0.217 * onset(0.273 * size, 2);
  const double resolved = 0.8 * onset(0.155 * size / resolution, 4) / (1 + bin.by_halo / 100);
  bin.add(formed * (resolved - 1) * by_force / (1 + 0.019 * by_force + 0.0014 * bin.by_halo), 0.08);
  if (!is_coarse_) return;
  bin.scatter += square(0.0103 * bin.x2 * std::pow(cell, 3) * onset(1.11 * lattice_variance_, 2) /
                        (1 + 0.1 * bin.variance));
}

void PowerError::add_fixed_steps(Bin& bin) const {
  const bool is_bullfrog = run_.time.integrator == Integrator::bullfrog;
  const double of_coupling = 0.091 * std::pow(steps_.coarseness, 1.47) / (0.928 + 1 / bin.variance);
  if (is_bullfrog) {
    bin.add(-of_coupling, *run_.time.steps > 1 ? 0.3 : 1);  // One step was hardly measured.
  } else {
    bin.loss += (1.1 * steps_.coarseness + 7 * steps_.linear_error) / (0.6 + 1 / bin.variance);
  }
  const double path = steps_.longest_path / run_.spacing;
  const double softening = run_.softening / run_.spacing;
  if (run_.has_tree) {  // Close pairs scatter each other, which matters most in small halos.
    const double crossed = onset(0.343 * path / (softening + 1e-3), 2);
    bin.add(-0.455 * bin.x2 * crossed / (1 + 0.192 * square(halo_size_)), 0.35);
  }
  // A halo is heated once a step takes its particles across the core that the force resolves.
  const double core = run_.has_tree ? 2.4 * (softening + 0.042) : run_.cell / run_.spacing + 0.25;
  const double crossed = (is_bullfrog ? 1 : 1.15) * (is_coarse_ ? 10.3 : 7.61) * path / core /
                         std::pow(slope_ + 0.05, 0.6);
  bin.heating = (is_coarse_ ? 1.37 : 2.28) * path * onset(crossed, 6) *
                onset(11.8 * halo_size_, 2) * bin.x2 / (1 + 0.196 * bin.x2);
}

void PowerError::add_adaptive_steps(Bin& bin) const {
  const double softening = run_.has_tree ? run_.softening : 2 * run_.cell;
  bin.loss += 0.439 * (1 + 1.57 / std::pow(bin.modes, 0.25)) * bin.x2 * *run_.time.accuracy *
              softening / run_.spacing * halo_size_ / std::sqrt(1 + 0.017 * bin.by_halo);
}

/// The orders of perturbation theory that the start leaves out fade as the modes grow.
void PowerError::add_start(Bin& bin) const {
  if (run_.lpt_order == 0) return;
  const double decay = steps_.first_growth / steps_.growth;
  if (run_.lpt_order == 1) bin.loss += 17 * decay * onset(bin.variance);
  const double of_order = run_.lpt_order == 2 ? 0.747 / (0.1 + 1 / bin.variance) : 0;
  const double of_lattice = 0.714 * decay * bin.x2 * std::pow(lattice_variance_, 1.5);
  bin.add(-square(decay) * (of_order + of_lattice / (1 + 0.15 * bin.variance)), 0.2);
}

/// The spectrum's own mesh aliases a lattice that has moved by less than a cell, and any field
/// near its Nyquist frequency.
double PowerError::of_measurement(double k) const {
  const double cell = run_.power_cell;
  // One that does not fit the lattice turns its harmonics into spikes.
  const double spikes =
      k < run_.first_spike ? 0 : std::exp(-40 * displacements_.held / square(run_.spacing));
  return 2 * spikes + 0.008 * std::pow(k * cell / M_PI, 4) +
         0.0227 * square(k * cell) * std::exp(-100 * displacements_.held / square(cell));
}

double PowerError::at(double k) const {
  // Until it has dissolved, the lattice shows from its Nyquist frequency on.
  if (k * run_.spacing > (lattice_variance_ > 2 ? 1.5 : 0.9) * M_PI) return INFINITY;
  Bin bin{.k = k,
          .modes = std::max(18.0, square(k * field_.box()) / M_PI),
          .x2 = square(k * run_.spacing),
          .by_halo = square(k * run_.spacing * halo_size_),
          .variance = square(steps_.growth) * field_.variance_below(k) + 1e-12,
          .mean = -steps_.linear_error};
  add_particles(bin);
  add_force_on_waves(bin);
  add_force_in_halos(bin);
  run_.time.accuracy ? add_adaptive_steps(bin) : add_fixed_steps(bin);
  add_start(bin);

  // A few modes or a few halos stray further from the mean. A file's spectrum is only assumed.
  const double margin =
      (run_.lpt_order == 0 ? 3.5 : 3) *
      std::sqrt(bin.doubt * (1 + 89.6 / bin.modes + 1.88 * halo_share_) + bin.scatter);
  // Long steps follow the neutrinos' part in the growth exactly only at the end.
  const Cosmology& cosmology = field_.cosmology();
  const bool is_midway = steps_.growth < 0.999 * field_.growth(*run_.time.end);
  const double neutrinos = is_midway ? cosmology.neutrinos(1).density / cosmology.omega_m : 0;
  return kSafety *
             std::max(bin.mean + margin, std::hypot(margin, bin.heating) + bin.loss - bin.mean) +
         5e-4 + of_measurement(k) + of_compact_particles(run_, k) + 1.5 * rounding_error_ +
         0.1 * steps_.linear_error + 0.4 * neutrinos * square(steps_.coarseness);
}

double PowerError::up_to(double k) const {
  const double fundamental = 2 * M_PI / field_.box();
  // The error mostly rises with k, so a few bins serve. Each has its mean k a little above n.
  double largest = 0;
  for (auto n = std::max(1, static_cast<int>(std::min(k / fundamental + 0.05, 1e9))); n > 0; n /= 2)
    largest = std::max(largest, at(fundamental * (n + 0.32 / std::sqrt(n))));
  return largest;
}

double PowerError::good_to(double error) const {
  double good = 2 * M_PI / field_.box();
  if (!(up_to(good) <= error)) return 0;
  double bad = 4 * M_PI / run_.spacing;
  while (bad > 1.001 * good) {
    const double middle = std::sqrt(good * bad);
    (up_to(middle) <= error ? good : bad) = middle;
  }
  return good;
}

}  // namespace gpusim
