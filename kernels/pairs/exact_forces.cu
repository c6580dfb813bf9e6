#include <algorithm>
#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/exact_forces.hpp"
#include "kernels/physics/pair_force.hpp"

namespace gpusim {
namespace {

// Ewald's split, in units of the box. Both sums are cut where their terms have fallen to 1e-6: the
// pairs at half the box, and the waves at this many fundamentals.
constexpr double kSplit = 7.6;
constexpr int kWaves = 9;
constexpr int kLine = 2 * kWaves + 1;
constexpr int kLines = (kWaves + 1) * kLine;  ///< Of waves with one kx >= 0 and one ky.
constexpr int kWaveValues = 2 * kLines * kLine;

std::int64_t part_count(const Problem& problem) {
  return std::clamp<std::int64_t>(problem.count / problem.ranks.count / 8192, 1, 1024);
}

std::int64_t sum_count(const Problem& problem) {
  return part_count(problem) *
         (problem.is_periodic() ? kWaveValues : 3 * ExactForces::kMostTargets);
}

/// The share of a unit mass that lies within u softening radii.
GPUSIM_HD double spline_mass(double u) {
  if (u >= 1) return 1;
  const double cube = u * u * u;
  return u < 0.5 ? cube * (32.0 / 3 + u * u * (32 * u - 38.4))
                 : cube * (64.0 / 3 + u * (u * (38.4 - 32.0 / 3 * u) - 48)) - 1.0 / 15;
}

struct Sources {
  TreeView tree;
  std::int64_t count;
  std::int64_t parts;

  [[nodiscard]] GPUSIM_HD std::int64_t first(std::int64_t part) const {
    return count * part / parts;
  }

  [[nodiscard]] GPUSIM_HD Double3 position(std::int64_t place) const {
    return in_doubles(Extended<Vec3>{tree.body_array[place].position,
                                     tree.remainders == nullptr ? Vec3{} : tree.remainders[place]});
  }
};

struct SumPairs {
  Sources sources;
  const ExactForces::Target* listed;
  std::int64_t targets;
  Softening softening;
  double box;  ///< Zero for an isolated system.
  Double3* sums;

  [[nodiscard]] GPUSIM_HD double separation(double from, double to) const {
    const double d = to - from;
    return box == 0 ? d : d > box / 2 ? d - box : d < -box / 2 ? d + box : d;
  }

  /// The force over the distance.
  [[nodiscard]] GPUSIM_HD double acceleration(double r2, double softening_radius) const {
    const double r = sqrt(r2);
    double share = 1;
    if (softening.is_plummer) {
      const double ratio = r2 / (r2 + softening_radius * softening_radius);
      share = ratio * sqrt(ratio);
    } else if (r < softening_radius) {
      share = spline_mass(r / softening_radius);
    }
    if (box > 0) {
      const double x = kSplit * r / box;
      share -= 2 * r < box ? erf(x) - M_2_SQRTPI * x * exp(-x * x) : 1;
    }
    return share / (r2 * r);
  }

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto [rounded, softening_radius, remainder] = listed[index % targets];
    const Double3 at = in_doubles(Extended<Vec3>{rounded, remainder});
    const std::int64_t end = sources.first(index / targets + 1);
    Double3 sum{};
    for (std::int64_t place = sources.first(index / targets); place < end; ++place) {
      if (!sources.tree.is_target(place)) continue;
      const Body source = sources.tree.body_array[place];
      const Double3 x = sources.position(place);
      const Double3 d{separation(at.x, x.x), separation(at.y, x.y), separation(at.z, x.z)};
      const double r2 = d.x * d.x + d.y * d.y + d.z * d.z;
      if (r2 == 0) continue;
      const double weight =
          source.mass *
          acceleration(
              r2, greater(softening_radius, softening.softening_radius(sources.tree.rows[place])));
      sum = {sum.x + weight * d.x, sum.y + weight * d.y, sum.z + weight * d.z};
    }
    sums[index] = sum;
  }
};

/// Sums m exp(i k x) for one line of waves, turning each term from one kz to the next.
struct SumWaves {
  Sources sources;
  double box;
  double* sums;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto line = static_cast<int>(index % kLines);
    const int kx = line / kLine;
    const int ky = line % kLine - kWaves;
    const double fundamental = 2 * M_PI / box;
    const std::int64_t end = sources.first(index / kLines + 1);
    double sum[2 * kLine] = {};
    for (std::int64_t place = sources.first(index / kLines); place < end; ++place) {
      if (kx * kx + ky * ky > kWaves * kWaves) break;
      if (!sources.tree.is_target(place)) continue;
      const Body source = sources.tree.body_array[place];
      const Double3 x = sources.position(place);
      double re = 0, im = 0, turn_re = 0, turn_im = 0;
      sincos(fundamental * (kx * x.x + ky * x.y - kWaves * x.z), &im, &re);
      sincos(fundamental * x.z, &turn_im, &turn_re);
      GPUSIM_UNROLL
      for (int kz = 0; kz < kLine; ++kz) {
        sum[2 * kz] += source.mass * re;
        sum[2 * kz + 1] += source.mass * im;
        const double turned = re * turn_re - im * turn_im;
        im = re * turn_im + im * turn_re;
        re = turned;
      }
    }
    GPUSIM_UNROLL
    for (int i = 0; i < 2 * kLine; ++i) sums[index * 2 * kLine + i] = sum[i];
  }
};

struct AddParts {
  std::int64_t parts;
  std::int64_t values;
  double* sums;

  GPUSIM_HD void operator()(std::int64_t value) const {
    for (std::int64_t part = 1; part < parts; ++part) sums[value] += sums[part * values + value];
  }
};

/// for_each leaves a CPU's threads idle on so few items, however long each is.
template <class Functor>
void for_each_long_task(Device& device, std::int64_t count, const Functor& functor) {
  if (device.kind() == DeviceKind::gpu) return for_each(device, count, functor);
#pragma omp parallel for schedule(dynamic, 8)
  for (std::int64_t index = 0; index < count; ++index) functor(index);
}

}  // namespace

ExactForces::ExactForces(Device& device, const Problem& whole)
    : device_(&device),
      parts_(part_count(whole)),
      targets_(device, kMostTargets),
      sums_(device, sum_count(whole)) {}

std::vector<Double3> ExactForces::operator()(const Tree& tree,
                                             const std::vector<Target>& targets) const {
  const Problem& problem = tree.bodies().problem();
  const std::int64_t count = std::ssize(targets);
  device_->copy(targets_.data(), targets.data(), count * sizeof(Target));
  for_each_long_task(*device_, parts_ * count,
                     SumPairs{{tree.view(), tree.count(), parts_},
                              targets_.data(),
                              count,
                              problem.softening,
                              problem.is_periodic() ? problem.mesh.box : 0,
                              reinterpret_cast<Double3*>(sums_.data())});
  const std::vector<double> sums = totals(3 * count);
  std::vector<Double3> forces(count);
  for (std::int64_t i = 0; i < count; ++i)
    forces[i] = {sums[3 * i], sums[3 * i + 1], sums[3 * i + 2]};
  if (problem.is_periodic()) add_waves(tree, targets, forces);
  return forces;
}

std::vector<double> ExactForces::totals(std::int64_t values) const {
  for_each(*device_, values, AddParts{parts_, values, sums_.data()});
  return download(*device_, sums_.data(), values);
}

void ExactForces::add_waves(const Tree& tree, const std::vector<Target>& targets,
                            std::vector<Double3>& forces) const {
  const double box = tree.bodies().problem().mesh.box;
  for_each_long_task(*device_, parts_ * kLines,
                     SumWaves{{tree.view(), tree.count(), parts_}, box, sums_.data()});
  const std::vector<double> waves = totals(kWaveValues);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Double3 x = in_doubles(Extended<Vec3>{targets[i].position, targets[i].remainder});
    for (int wave = 0; 2 * wave < kWaveValues; ++wave) {
      const Int3 n{wave / kLine / kLine, wave / kLine % kLine - kWaves, wave % kLine - kWaves};
      const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
      if (squared == 0 || squared > kWaves * kWaves) continue;
      const double phase = 2 * M_PI / box * (n.x * x.x + n.y * x.y + n.z * x.z);
      // A wave with kx > 0 stands for its opposite as well.
      const double weight =
          (n.x > 0 ? 4 : 2) / (box * box * squared) *
          std::exp(-squared * M_PI * M_PI / (kSplit * kSplit)) *
          (waves[2 * wave + 1] * std::cos(phase) - waves[2 * wave] * std::sin(phase));
      Double3& force = forces[i];
      force = {force.x + weight * n.x, force.y + weight * n.y, force.z + weight * n.z};
    }
  }
}

}  // namespace gpusim
