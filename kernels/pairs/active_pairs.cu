#include <algorithm>
#include <cmath>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/active_pairs.hpp"
#include "kernels/pairs/cpu_pair_sums.hpp"
#include "kernels/physics/pair_force.hpp"

namespace gpusim {
namespace {

/// Few targets share out their sources, to make up to this many partial sums.
constexpr std::int64_t kPartialSums = 1 << 19;
constexpr int kTargetsOfThread = 4;
constexpr std::int64_t kLeastSources = 64;

std::int64_t most_parts(std::int64_t count) {
  return std::clamp<std::int64_t>(count / kLeastSources, 1, std::llround(std::sqrt(count)));
}

std::int64_t partial_sum_count(const Problem& problem, std::int64_t most_active) {
  return std::min(kPartialSums, most_active * most_parts(problem.count));
}

GPUSIM_HD std::int64_t threads_for(std::int64_t targets) {
  return (targets + kTargetsOfThread - 1) / kTargetsOfThread;
}

struct ListActiveRow {
  FieldView rows;
  ActiveSet active;
  Row* list;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (active.has(slot)) list[1 + take_ticket(list, 0)] = rows[slot];
  }
};

/// A thread takes a few targets and one part of the sources. A warp mostly reads the same source.
template <bool kExtended, bool kMixed>
struct SumPartOfPairs {
  const Body* bodies;
  const Vec3* remainders;
  std::int64_t count;
  Softening softening;
  const Row* rows;
  std::int64_t targets;
  std::int64_t parts;
  Acceleration* partial_sums;
  Acceleration* accelerations;

  struct Targets {
    Extended<Vec3> at[kTargetsOfThread];
    float softening_radius[kTargetsOfThread];
  };

  /// Whether a pair is softened depends on that pair alone, and so do its bits.
  GPUSIM_HD void add_source(Row other, const Targets& own,
                            Acceleration (&sums)[kTargetsOfThread]) const {
    const Body source = bodies[other];
    const float its_radius = kMixed ? softening.softening_radius(other) : softening.radii[0];
    Vec3 d[kTargetsOfThread];
    float softening_radius[kTargetsOfThread], r2[kTargetsOfThread];
    bool is_any_near = false;
    repeat<kTargetsOfThread>([&](int t) {
      d[t] = kExtended ? Extended<Vec3>{source.position, remainders[other]} - own.at[t]
                       : source.position - own.at[t].rounded;
      softening_radius[t] = kMixed ? greater(own.softening_radius[t], its_radius) : its_radius;
      r2[t] = squared_length(d[t], softening.squared_offset(softening_radius[t]));
      is_any_near = is_any_near || r2[t] < softening_radius[t] * softening_radius[t];
    });
    if (is_any_near) {
      repeat<kTargetsOfThread>([&](int t) {
        add_softened<Range::whole, false>(sums[t], d[t], source.mass, softening,
                                          softening_radius[t]);
      });
    } else {
      repeat<kTargetsOfThread>([&](int t) {
        add_acceleration<false>(sums[t], d[t], source.mass, point_terms<Range::whole>(r2[t]));
      });
    }
  }

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t part = index / threads_for(targets);
    const std::int64_t first = index % threads_for(targets) * kTargetsOfThread;
    const auto end = static_cast<Row>(count * (part + 1) / parts);
    Targets own{};
    repeat<kTargetsOfThread>([&](int t) {
      const Row row = rows[first + t < targets ? first + t : first];
      own.at[t] = {bodies[row].position, kExtended ? remainders[row] : Vec3{}};
      own.softening_radius[t] = softening.softening_radius(row);
    });
    Acceleration totals[kTargetsOfThread] = {};
    for (auto block = static_cast<Row>(count * part / parts); block < end; block += kSourceBlock) {
      Acceleration sums[kTargetsOfThread] = {};
      const Row last = block + kSourceBlock < end ? block + kSourceBlock : end;
      for (Row other = block; other < last; ++other) add_source(other, own, sums);
      repeat<kTargetsOfThread>([&](int t) { totals[t] = totals[t] + sums[t]; });
    }
    repeat<kTargetsOfThread>([&](int t) {
      if (first + t < targets)
        (parts == 1 ? accelerations[rows[first + t]] : partial_sums[part * targets + first + t]) =
            totals[t];
    });
  }
};

struct AddPartialSums {
  const Row* rows;
  std::int64_t targets;
  std::int64_t parts;
  const Acceleration* partial_sums;
  Acceleration* accelerations;

  GPUSIM_HD void operator()(std::int64_t target) const {
    Acceleration total{};
    for (std::int64_t part = 0; part < parts; ++part)
      total = total + partial_sums[part * targets + target];
    accelerations[rows[target]] = total;
  }
};

}  // namespace

ActivePairSums::ActivePairSums(Device& device, const Problem& problem, std::int64_t most_active)
    : rows_(device, 1 + most_active),
      partial_sums_(device, partial_sum_count(problem, most_active)) {}

std::uint64_t ActivePairSums::bytes_for(const Problem& problem, std::int64_t most_active) {
  return (1 + most_active) * sizeof(Row) +
         partial_sum_count(problem, most_active) * sizeof(Acceleration);
}

void ActivePairSums::operator()(const Bodies& bodies, const ParticleStore& particles,
                                const ActiveSet& active) const {
  Device& device = bodies.device();
  device.clear(rows_.data(), sizeof(Row));
  for_each(device, particles.count(),
           ListActiveRow{particles.view()[Field::row], active, rows_.data()});
  const Row* rows = rows_.data() + 1;
  const std::int64_t targets = active.is_all() ? particles.count() : active.count;
  if (device.kind() == DeviceKind::cpu)
    return sum_pairs_on_cpu(bodies, {rows, static_cast<std::size_t>(targets)});

  const std::int64_t parts =
      std::clamp<std::int64_t>(kPartialSums / targets, 1, most_parts(bodies.count()));
  const auto sum = [&](auto is_extended, auto is_mixed) {
    for_each(device, parts * threads_for(targets),
             SumPartOfPairs<is_extended(), is_mixed()>{
                 bodies.data(), bodies.remainders(), bodies.count(), bodies.problem().softening,
                 rows, targets, parts, partial_sums_.data(), bodies.accelerations()});
  };
  if (bodies.problem().is_extended) {
    sum(std::true_type{}, std::true_type{});
  } else {
    bodies.problem().softening.is_mixed() ? sum(std::false_type{}, std::true_type{})
                                          : sum(std::false_type{}, std::false_type{});
  }
  for_each(device, parts == 1 ? 0 : targets,
           AddPartialSums{rows, targets, parts, partial_sums_.data(), bodies.accelerations()});
}

}  // namespace gpusim
