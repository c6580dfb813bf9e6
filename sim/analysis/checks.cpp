#include "sim/analysis/checks.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

Check check_mesh(int mesh, double per_side) {
  const double cells = mesh / per_side;
  const std::string fact =
      fmt::format("gravity.mesh = {} gives {:.2g} cells to a mean spacing", mesh, cells);
  if (cells < 0.49) {
    return {Verdict::warning, fact +
                                  ": the force blurs away most of what the particles could "
                                  "show; 1 to 3 is usual"};
  }
  if (cells > 8.01) {
    return {Verdict::warning, fact +
                                  ": the mesh resolves single particles, which scatter off "
                                  "each other; 1 to 3 is usual"};
  }
  return {Verdict::passed, fact};
}

/// `unit` names the length that `softening` is a fraction of.
Check check_softening(double softening, double least, double most, std::string_view unit) {
  const std::string fact = fmt::format("gravity.softening is {:.2g} of {}", softening, unit);
  if (softening > most) {
    return {Verdict::warning, fact + ": it smooths away structure that the particles resolve"};
  }
  if (softening < least) {
    return {Verdict::warning,
            fact + ": close pairs will scatter and need very short steps; 0.02 to 0.05 is usual"};
  }
  return {Verdict::passed, fact};
}

/// The energy of an orbit in a host hides the errors of a cluster's own, so its steps are held to
/// its crossing time. That matters only where it is dense enough to withstand the tide.
std::optional<Check> check_steps_in_host(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  if (plan.config.external.empty() || !time.steps) return std::nullopt;
  const HostOrbit& orbit = plan.input->orbit;
  const double crossing = plan.universe.radius / (plan.input->typical_speed / std::sqrt(2.0));
  const double distance =
      std::hypot(orbit.start[0] - orbit.centre[0], orbit.start[1] - orbit.centre[1],
                 orbit.start[2] - orbit.centre[2]);
  if (crossing * orbit.speed > distance) return std::nullopt;
  const double share =
      std::abs(*time.end - *time.start) / static_cast<double>(*time.steps) / crossing;
  const std::string fact = fmt::format("a step is {:.2g} of the system's own crossing time", share);
  if (share <= 0.25) return Check{Verdict::passed, fact};
  return Check{Verdict::warning,
               fmt::format("{}, which heats it: raise time.steps from {} to {:.0f} or more", fact,
                           *time.steps, std::ceil(10 * share * static_cast<double>(*time.steps)))};
}

}  // namespace

std::vector<Check> check_resolution(const Plan& plan) {
  const GravityConfig& gravity = plan.config.gravity;
  const Universe& universe = plan.universe;
  const double per_side = std::cbrt(static_cast<double>(plan.labels->count));
  // A few bodies, or a run without steps, are no sample of a continuous medium.
  if (plan.config.time.steps == 0 || per_side < 8 || gravity.method == GravityMethod::none)
    return {};

  std::vector<Check> checks;
  if (const std::optional<Check> check = check_steps_in_host(plan)) checks.push_back(*check);
  if (gravity.method == GravityMethod::pm) {
    if (universe.cosmology) checks.push_back(check_mesh(*gravity.mesh, per_side));
    if (starts_as_zoom(*plan.input)) {
      checks.push_back({Verdict::warning,
                        "the masses are those of a zoom, and one mesh cannot suit its coarse and "
                        "its fine particles: even large scales will be wrong; set gravity.method = "
                        "\"treepm\""});
    }
    if (plan.config.output.halos) {
      checks.push_back({Verdict::note,
                        "a mesh alone leaves halos too wide, so the small ones are "
                        "too few; treepm resolves them"});
    }
    return checks;
  }
  // Coarse types have a right to long softenings, so the shortest one speaks for the run.
  double softening = gravity.softening_of(plan.labels->types.front().type);
  for (const TypeRange& range : plan.labels->types) {
    softening = std::min(softening, gravity.softening_of(range.type));
  }
  if (universe.isolated) {
    checks.push_back(check_softening(softening / universe.radius, 0, 0.5, "the system's radius"));
  } else {
    const double least = plan.labels->masses.empty() ? 1e-3 : 0;  // A zoom needs less.
    checks.push_back(
        check_softening(softening * per_side / universe.box_size, least, 0.5, "a mean spacing"));
  }
  return checks;
}

std::optional<Check> check_initial_spectrum(const PowerSpectrum& measured,
                                            std::span<const double> asked, bool fixed_amplitudes) {
  if (asked.empty()) return std::nullopt;
  // Octave by octave, so that the many small modes do not hide a fault in the large ones.
  double worst_excess = -1;
  std::string worst;
  double ratio = 0;
  for (std::size_t first = 0; first < asked.size(); first = 2 * first + 1) {
    const std::size_t end = std::min(2 * first + 1, asked.size());
    double modes = 0;
    ratio = 0;
    for (std::size_t bin = first; bin < end; ++bin) {
      modes += static_cast<double>(measured[bin].modes);
      ratio += static_cast<double>(measured[bin].modes) * measured[bin].power / asked[bin];
    }
    ratio /= modes;
    const double allowed = 0.05 + (fixed_amplitudes ? 0 : 4.5 * std::sqrt(2 / modes));
    if (const double excess = std::abs(std::log(ratio)) / allowed; !(excess <= worst_excess)) {
      worst_excess = excess;
      worst = fmt::format("{:.3f} of it near k = {:.3g}", ratio, measured[(first + end) / 2].k);
    }
  }
  if (worst_excess <= 1) {
    return Check{
        Verdict::passed,
        fmt::format("the initial spectrum is the one asked for{}: {:.3f} of it in the last "
                    "octave up to k = {:.3g}",
                    fixed_amplitudes ? "" : ", within its scatter", ratio,
                    measured[asked.size() - 1].k)};
  }
  return Check{Verdict::warning,
               fmt::format("the initial spectrum is not the one asked for, but {}: time.start may "
                           "be too late for these particles",
                           worst)};
}

Check check_growth(std::span<const PowerBin> initial, const PowerSpectrum& last, double growth) {
  constexpr double kLinear = 0.3;  // The most variance per log k that counts as linear.
  double bins = 0;
  double ratio = 0;
  double coupling = 0;
  for (std::size_t bin = 0; bin < initial.size(); ++bin) {
    const double expected = initial[bin].power * growth * growth;
    const double variance = std::pow(initial[bin].k, 3) * expected / (2 * M_PI * M_PI);
    if (variance > kLinear || !(variance > 1e-12)) break;
    ++bins;
    ratio += last[bin].power / expected;
    coupling += variance / static_cast<double>(initial[bin].modes);
  }
  if (bins == 0) {
    return {
        Verdict::note,
        "growth is not checked: the box has no large modes that are both excited and still linear"};
  }
  ratio /= bins;
  // Smaller modes push a few large ones this way or that, by about their own amplitude.
  const double allowed = 0.03 + 3.5 * std::sqrt(coupling) / bins;
  const std::string fact = fmt::format(
      "the power of the largest modes grew by {:.3f} of what linear theory says, where {:.2g}% "
      "either way is natural",
      ratio, 100 * allowed);
  if (std::abs(ratio - 1) <= allowed) return {Verdict::passed, fact};
  return {Verdict::warning, fact +
                                ": take more steps, or bullfrog's, or a finer mesh; or else the "
                                "initial velocities are not those of the growing mode"};
}

}  // namespace gpusim
