#include "kernels/pairs/cpu_pair_sums.hpp"

#include <algorithm>

#include "kernels/pairs/source_tile.hpp"

namespace gpusim {

namespace {

constexpr int kTargetsAtOnce = 128;

/// On the `count` rows that are listed, or without a list on the first.
template <bool kPotential, bool kExtended>
void sum_pairs(const Bodies& bodies, std::int64_t count, const Row* listed = nullptr) {
  const auto row_of = [&](std::int64_t i) {
    return listed == nullptr ? static_cast<Row>(i) : listed[i];
  };
  const Softening& softening = bodies.problem().softening;
  const bool is_plain = softening.is_plummer && !softening.is_mixed() && !kPotential;
  const Body* rows = bodies.data();
  const auto remainder = [&](Row row) { return kExtended ? bodies.remainders()[row] : Vec3{}; };
#pragma omp parallel for schedule(dynamic) if (count > kTargetsAtOnce)
  for (std::int64_t first = 0; first < count; first += kTargetsAtOnce) {
    const auto targets = std::min<std::int64_t>(kTargetsAtOnce, count - first);
    Acceleration totals[kTargetsAtOnce] = {};
    BasicSourceTile<kExtended> tile;
    for (Row block = 0; block < bodies.count(); block += kSourceBlock) {
      tile.clear();
      for (Row row = block; row < bodies.count() && !tile.is_full(); ++row) {
        tile.add(rows[row], softening.softening_radius(row), row, remainder(row));
      }
      tile.pad();
      for (int i = 0; i < targets; ++i) {
        const Row row = row_of(first + i);
        const Vec3& target = rows[row].position;
        const float softening_radius = softening.softening_radius(row);
        totals[i] =
            totals[i] + (is_plain ? tile.template point_acceleration<Range::whole, false>(
                                        target, softening_radius * softening_radius, remainder(row))
                                  : tile.template softened_acceleration<Range::whole, kPotential>(
                                        target, softening_radius, row, softening, remainder(row)));
      }
    }
    for (int i = 0; i < targets; ++i)
      store_acceleration<kPotential>(bodies.accelerations()[row_of(first + i)], totals[i]);
  }
}

}  // namespace

void sum_pairs_on_cpu(const Bodies& bodies, Wanted wanted) {
  const bool potentials = wanted == Wanted::potentials;
  if (bodies.remainders() != nullptr)
    return potentials ? sum_pairs<true, true>(bodies, bodies.count())
                      : sum_pairs<false, true>(bodies, bodies.count());
  potentials ? sum_pairs<true, false>(bodies, bodies.count())
             : sum_pairs<false, false>(bodies, bodies.count());
}

void sum_pairs_on_cpu(const Bodies& bodies, std::span<const Row> targets) {
  bodies.remainders() != nullptr
      ? sum_pairs<false, true>(bodies, std::ssize(targets), targets.data())
      : sum_pairs<false, false>(bodies, std::ssize(targets), targets.data());
}

}  // namespace gpusim
