#include "sim/plan/choose_outputs.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/input/fault.hpp"
#include "sim/plan/choose_times.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/nearly_equal.hpp"

namespace gpusim {
namespace {

/// Whether a header's time can be `exact`, rounded to single precision or to three digits or more.
bool is_rounded_from(double stated, double exact) {
  if (nearly_equal(stated, exact, header_tolerance)) return true;
  for (int digits = 3; digits <= 6; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", exact, digits).c_str(), nullptr);
    if (nearly_equal(stated, rounded, 0.1 * header_tolerance)) return true;
  }
  return false;
}

std::vector<double> times_within(const OutputConfig& output, double start, double end,
                                 Remarks& remarks) {
  std::vector<double> kept;
  for (double time : output.times) {
    if (nearly_equal(time, start, kTimeRounding)) time = start;
    if (nearly_equal(time, end, kTimeRounding)) time = end;
    if (time >= std::min(start, end) && time <= std::max(start, end)) {
      if (kept.empty() || time != kept.back()) kept.push_back(time);
    } else if (start == end) {
      remarks.note("no steps are taken, so the other output times are dropped");
    } else if (output.times_from_redshifts) {
      refuse("output.redshifts: {:.9g} lies outside the run, from redshift {:.9g} to {:.9g}",
             1 / time - 1, 1 / start - 1, 1 / end - 1);
    } else {
      refuse("output.times: {} lies outside the run, from {} to {}", time, start, end);
    }
  }
  return kept;
}

bool has_small_factors(int side) {
  for (const int factor : {2, 3, 5}) {
    while (side % factor == 0) side /= factor;
  }
  return side == 1;
}

}  // namespace

OutputConfig choose_outputs(OutputConfig output, const TimeConfig& time, const InputFacts& facts,
                            Remarks& remarks) {
  if (output.times_from_redshifts && !facts.universe.cosmology)
    refuse("output.redshifts: a static run has none; use output.times");
  output.orbits |= output.orbits_every || !output.orbit_ids.empty();
  if (output.orbits && !output.orbits_every) output.orbits_every = output.times.empty() ? 1 : 0;
  const double start = *time.start;
  const double end = *time.end;
  output.times.insert(output.times.end(), time.earlier_ends.begin(), time.earlier_ends.end());
  for (double& each : output.times) {
    const bool is_early = end < start ? each > start : each < start;
    if (is_early && facts.starts_at_files_time && is_rounded_from(start, each)) each = start;
  }
  std::ranges::sort(output.times);
  output.times = times_within(output, start, end, remarks);
  output.times_from_redshifts = false;
  if (output.power_spectrum && !output.power_mesh) output.power_mesh = default_power_mesh(facts);
  return output;
}

int default_power_mesh(const InputFacts& facts) {
  if (const int lattice = facts.lattice_side; lattice > 1 && lattice <= 2048)
    return mesh_for_lattice(lattice, lattice < 512 ? std::max(32, 2 * lattice) : lattice);
  const std::int64_t particles = facts.labels->count;
  for (int side = 32;; side += 2) {
    const std::int64_t spacings = side < 512 ? side / 2 : side;
    if (has_small_factors(side) && spacings * spacings * spacings >= particles) return side;
  }
}

}  // namespace gpusim
