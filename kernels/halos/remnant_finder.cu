#include <algorithm>
#include <utility>

#include "kernels/backend/counting_device.hpp"
#include "kernels/backend/fold.cuh"
#include "kernels/halos/remnant_finder.hpp"
#include "kernels/pairs/tree_walk.hpp"

namespace gpusim {
namespace {

struct Weighted {
  float value;
  std::uint64_t weight;
};

/// A word that orders as the float does.
GPUSIM_HD Word ordered_word(float value) {
  const Word word = as_word(value);
  return word >> 31U != 0 ? ~word : word | 1U << 31U;
}

template <std::size_t kCount, class Items>
struct WeightBelow {
  Items items;
  std::array<Word, kCount> limits;

  GPUSIM_HD std::array<std::uint64_t, kCount + 1> operator()(std::int64_t row) const {
    const Weighted item = items(row);
    std::array<std::uint64_t, kCount + 1> weights{};
    GPUSIM_UNROLL
    for (std::size_t i = 0; i < kCount; ++i)
      weights[i] = ordered_word(item.value) < limits[i] ? item.weight : 0;
    weights[kCount] = item.weight;
    return weights;
  }
};

/// The least values up to which the items have `shares` of their weight, found a bit at a time.
template <std::size_t kCount, class Items>
std::array<float, kCount> quantiles(const FoldScratch& sums, std::int64_t count, const Items& items,
                                    const std::array<double, kCount>& shares) {
  std::array<Word, kCount> found{};
  for (Word bit = 1U << 31U; bit != 0; bit >>= 1U) {
    WeightBelow<kCount, Items> below{items, found};
    for (Word& limit : below.limits) limit |= bit;
    const auto weights = fold_words<Fold::sum>(sums, count, below);
    for (std::size_t i = 0; i < kCount; ++i) {
      if (static_cast<double>(weights[i]) < shares[i] * static_cast<double>(weights[kCount]))
        found[i] |= bit;
    }
  }
  std::array<float, kCount> values{};
  for (std::size_t i = 0; i < kCount; ++i)
    values[i] = as_float(found[i] >> 31U != 0 ? found[i] & ~(1U << 31U) : ~found[i]);
  return values;
}

/// All by row. Those that have been found unbound have no mass among the bodies.
struct Candidates {
  Body* bodies;
  const Vec3* remainders;
  const Vec3* velocities;
  const Acceleration* accelerations;
  std::uint8_t* is_bound;
  double potential_unit;
  Triple<double> frame;  ///< The velocity of the remnant.

  [[nodiscard]] GPUSIM_HD Triple<double> position(std::int64_t row) const {
    return in_doubles(
        Extended<Vec3>{bodies[row].position, remainders == nullptr ? Vec3{} : remainders[row]});
  }

  [[nodiscard]] GPUSIM_HD bool stays(std::int64_t row) const {
    const Vec3 v = velocities[row];
    const Triple<double> u{v.x - frame.x, v.y - frame.y, v.z - frame.z};
    const double kinetic = (u.x * u.x + u.y * u.y + u.z * u.z) / 2;
    return is_bound[row] != 0 && kinetic + potential_unit * accelerations[row].potential < 0;
  }
};

struct AdmitAll {
  std::uint8_t* is_bound;

  GPUSIM_HD void operator()(std::int64_t row) const { is_bound[row] = 1; }
};

struct Unbind {
  Candidates all;

  GPUSIM_HD void operator()(std::int64_t row) const {
    if (all.stays(row)) return;
    all.is_bound[row] = 0;
    all.bodies[row].mass = 0;
  }
};

struct MomentsOfStaying {
  Candidates all;

  GPUSIM_HD std::array<double, 8> operator()(std::int64_t row) const {
    if (!all.stays(row)) return {};
    const double m = all.bodies[row].mass;
    const Triple<double> x = all.position(row);
    const Vec3 v = all.velocities[row];
    return {1, m, m * x.x, m * x.y, m * x.z, m * v.x, m * v.y, m * v.z};
  }
};

struct Potentials {
  const Acceleration* accelerations;

  GPUSIM_HD Weighted operator()(std::int64_t row) const {
    return {accelerations[row].potential, 1};
  }
};

struct CoreVelocities {
  Candidates all;
  float shallowest;
  int axis;

  GPUSIM_HD Weighted operator()(std::int64_t row) const {
    return {all.velocities[row][axis], all.accelerations[row].potential <= shallowest ? 1U : 0U};
  }
};

struct Distances {
  Candidates all;
  Triple<double> centre;

  GPUSIM_HD Weighted operator()(std::int64_t row) const {
    const Triple<double> x = all.position(row);
    const Triple<double> d{x.x - centre.x, x.y - centre.y, x.z - centre.z};
    return {static_cast<float>(sqrt(d.x * d.x + d.y * d.y + d.z * d.z)),
            static_cast<std::uint64_t>(0x1p52 * all.bodies[row].mass)};  // The total is under 1.
  }
};

/// The median over those that lie deepest. Where most of the mass is in tails, or in another clump,
/// the mean of all says nothing of the remnant.
Triple<double> core_velocity(const FoldScratch& sums, std::int64_t count, const Candidates& all) {
  const double share = std::clamp(32 / static_cast<double>(count), 0.01, 0.5);
  const float shallowest = quantiles<1>(sums, count, Potentials{all.accelerations}, {share})[0];
  const auto median = [&](int axis) {
    return quantiles<1>(sums, count, CoreVelocities{all, shallowest, axis}, {0.5})[0];
  };
  return {median(0), median(1), median(2)};
}

/// Of those that would stay. The mass is in the bodies' unit.
RemnantFinder::Result measure_staying(const FoldScratch& sums, std::int64_t count,
                                      const Candidates& all) {
  const auto [staying, m, x, y, z, vx, vy, vz] = sum_terms(sums, count, MomentsOfStaying{all});
  if (m == 0) return {};
  return {std::llround(staying), m, {x / m, y / m, z / m}, {vx / m, vy / m, vz / m}};
}

Problem by_tree(Problem problem) {
  problem.method = Method::tree;
  return problem;
}

}  // namespace

RemnantFinder::RemnantFinder(Device& device, const Problem& problem, double potential_unit,
                             const std::array<double, kRadii>& shares)
    : potential_unit_(potential_unit),
      shares_(shares),
      sums_{device},
      bodies_(device, by_tree(problem)),
      tree_(bodies_),
      velocities_(device, problem.count),
      is_bound_(device, problem.count) {}

std::uint64_t RemnantFinder::bytes_for(const Problem& problem) {
  return bytes_held_by<RemnantFinder>(problem, 1.0, decltype(shares_){});
}

RemnantFinder::Result RemnantFinder::find(const ReadoutSource& source) {
  Device& device = bodies_.device();
  const std::int64_t count = bodies_.count();
  bodies_.pack(*source.particles);
  read_vectors(source, Quantity::velocity, nullptr, 0, count,
               reinterpret_cast<float*>(velocities_.data()));
  for_each(device, count, AdmitAll{is_bound_.data()});
  Candidates all{const_cast<Body*>(bodies_.data()),
                 bodies_.remainders(),
                 velocities_.data(),
                 bodies_.accelerations(),
                 is_bound_.data(),
                 potential_unit_,
                 {}};
  const auto find_potentials = [&] {
    tree_.build();
    walk_tree(tree_, Wanted::potentials);
  };
  tree_.sort();
  find_potentials();

  // None that is unbound comes back, so the frame must be about right before any is.
  all.frame = core_velocity(sums_, count, all);
  for (int round = 0; round < 8; ++round) {
    const Result would_stay = measure_staying(sums_, count, all);
    if (would_stay.count > 0) all.frame = would_stay.velocity;
  }

  Result remnant{.count = count};
  for (;;) {
    const std::int64_t before = std::exchange(remnant, measure_staying(sums_, count, all)).count;
    if (remnant.count == 0) {
      device.clear(is_bound_.data(), is_bound_.bytes());
      return {};
    }
    if (remnant.count == before) break;
    for_each(device, count, Unbind{all});
    all.frame = remnant.velocity;
    find_potentials();
  }
  remnant.mass /= bodies_.problem().pair_mass_per_unit();
  std::ranges::copy(quantiles(sums_, count, Distances{all, remnant.centre}, shares_),
                    remnant.radii.begin());
  return remnant;
}

}  // namespace gpusim
