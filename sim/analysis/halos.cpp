#include "sim/analysis/halos.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "io/error.hpp"

namespace gpusim {
namespace {

/// In internal units.
double linking_length(const Subject& subject) {
  return subject.output().linking_length * subject.internal_box() / subject.per_side();
}

double wrapped(double x, double box) {
  const double image = x - box * std::floor(x / box);
  return image >= 0 && image < box ? image : 0;
}

}  // namespace

Halos::Halos(const Subject& subject, Device& device, Scratch scratch)
    : subject_(subject),
      finder_(device,
              {.count = subject.problem.count,
               .box = static_cast<float>(subject.internal_box()),
               .linking_length = static_cast<float>(linking_length(subject)),
               .min_members = subject.output().min_members,
               .masses = subject.problem.masses},
              scratch) {}

void Halos::check(const Setup& setup) {
  const std::int64_t count = setup.labels.count;
  if (constexpr int most = std::numeric_limits<int>::max(); count > most) {
    throw InputError(
        fmt::format("output.halos: {} particles are too many; the limit is {}", count, most));
  }
  const double shortest = LinkGrid::shortest_length() * std::cbrt(static_cast<double>(count));
  if (setup.config.output.linking_length < shortest) {
    throw InputError(fmt::format(
        "output.linking_length: {:g} is finer than the positions resolve; the limit is {:.2g}",
        setup.config.output.linking_length, shortest));
  }
}

HaloCatalogue Halos::find(double time, const ReadoutSource& source) {
  const Scales& scales = subject_.scales;
  const ParticleLabels& labels = subject_.setup.labels;
  const FoundHalos found = finder_.find(source, subject_.output().halo_members);

  HaloCatalogue halos;
  halos.time = time;
  halos.linking_length = linking_length(subject_) * scales.length;
  halos.min_members = subject_.output().min_members;
  for (std::size_t i = 0; i < found.moments.size(); ++i) {
    const HaloMoments& halo = found.moments[i];
    halos.lengths.push_back(found.starts[i + 1] - found.starts[i]);
    halos.masses.push_back(halo.quanta * scales.quantum);
    for (int axis = 0; axis < 3; ++axis) {
      halos.positions.push_back(
          wrapped(halo.position[axis] * scales.length, subject_.setup.universe.box_size));
      halos.velocities.push_back(halo.velocity[axis] * scales.momentum);
    }
  }
  if (subject_.output().halo_members) {
    std::vector<std::uint64_t>& ids = halos.member_ids.emplace(found.members.size());
#pragma omp parallel for if (ids.size() > 65536)
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = labels.id(found.members[i]);
  }
  return halos;
}

HaloFinding summarise_halos(const HaloCatalogue& halos) {
  HaloFinding finding;
  finding.time = halos.time;
  finding.count = std::ssize(halos.lengths);
  if (finding.count == 0) return finding;
  for (const std::int64_t length : halos.lengths) finding.members += length;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(finding.count, 5); ++i) {
    const double* at = &halos.positions[3 * i];
    finding.longest.push_back({halos.lengths[i], halos.masses[i], {at[0], at[1], at[2]}});
  }

  // Bins start at the lightest halo, so that the first is as complete as the rest.
  constexpr double kPerDecade = HaloFinding::kBinsPerDecade;
  const auto lightest = std::min_element(halos.masses.begin(), halos.masses.end());
  std::map<int, std::int64_t> counts;
  for (const double mass : halos.masses) {
    ++counts[static_cast<int>(kPerDecade * std::log10(mass / *lightest))];
  }
  for (const auto& [bin, count] : counts) {
    finding.bins.push_back({*lightest * std::pow(10, (bin + 0.5) / kPerDecade), count});
  }
  return finding;
}

}  // namespace gpusim
