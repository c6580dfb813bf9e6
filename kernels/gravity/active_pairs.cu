#include <algorithm>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/gravity/active_pairs.hpp"
#include "kernels/gravity/cpu_pair_sums.hpp"
#include "kernels/physics/pair_force.hpp"

namespace gpusim {
namespace {

/// Few targets share out their sources, to make about this many threads.
constexpr std::int64_t kPairThreads = 1 << 18;
constexpr std::int64_t kLeastSources = 64;

std::int64_t most_parts(std::int64_t count) {
  return std::clamp<std::int64_t>(count / kLeastSources, 1, 1024);
}

std::int64_t partial_sum_count(const Problem& problem) {
  return std::min(kPairThreads, problem.count * most_parts(problem.count));
}

struct ListActiveRow {
  FieldView rows;
  ActiveSet active;
  Row* list;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (active.has(slot)) list[1 + take_ticket(list, 0)] = rows[slot];
  }
};

/// A thread takes one target and one part of the sources. A warp mostly reads the same source.
template <bool kExtended>
struct SumPartOfPairs {
  const Body* bodies;
  const Vec3* remainders;
  std::int64_t count;
  Softening softening;
  const Row* rows;
  std::int64_t targets;
  std::int64_t parts;
  Pull* partial_sums;
  Pull* pulls;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Row row = rows[index % targets];
    const std::int64_t part = index / targets;
    const auto end = static_cast<Row>(count * (part + 1) / parts);
    const Extended<Vec3> target{bodies[row].position, kExtended ? remainders[row] : Vec3{}};
    const float reach = softening.reach(row);
    Pull total{};
    for (auto block = static_cast<Row>(count * part / parts); block < end; block += kSourceBlock) {
      Pull sum{};
      const Row last = block + kSourceBlock < end ? block + kSourceBlock : end;
      for (Row other = block; other < last; ++other) {
        const Body source = bodies[other];
        const Vec3 d = kExtended ? Extended<Vec3>{source.position, remainders[other]} - target
                                 : source.position - target.rounded;
        add_softened_pull<Range::whole, false>(sum, d, source.mass, softening,
                                               greater(reach, softening.reach(other)));
      }
      total = total + sum;
    }
    (parts == 1 ? pulls[row] : partial_sums[index]) = total;
  }
};

struct AddPartialSums {
  const Row* rows;
  std::int64_t targets;
  std::int64_t parts;
  const Pull* partial_sums;
  Pull* pulls;

  GPUSIM_HD void operator()(std::int64_t target) const {
    Pull total{};
    for (std::int64_t part = 0; part < parts; ++part)
      total = total + partial_sums[part * targets + target];
    pulls[rows[target]] = total;
  }
};

}  // namespace

ActivePairSums::ActivePairSums(Device& device, const Problem& problem)
    : rows_(device, 1 + problem.count / 2), partial_sums_(device, partial_sum_count(problem)) {}

std::uint64_t ActivePairSums::bytes_for(const Problem& problem) {
  return (1 + problem.count / 2) * sizeof(Row) + partial_sum_count(problem) * sizeof(Pull);
}

void ActivePairSums::operator()(const Bodies& bodies, const ParticleStore& particles,
                                const ActiveSet& active) const {
  Device& device = bodies.device();
  device.clear(rows_.data(), sizeof(Row));
  for_each(device, particles.count(),
           ListActiveRow{particles.view()[Field::row], active, rows_.data()});
  const Row* rows = rows_.data() + 1;
  if (device.kind() == DeviceKind::cpu)
    return sum_pairs_on_cpu(bodies, {rows, static_cast<std::size_t>(active.count)});

  const std::int64_t parts =
      std::clamp<std::int64_t>(kPairThreads / active.count, 1, most_parts(bodies.count()));
  const auto sum = [&](auto is_extended) {
    for_each(device, parts * active.count,
             SumPartOfPairs<is_extended()>{bodies.data(), bodies.remainders(), bodies.count(),
                                           bodies.problem().softening, rows, active.count, parts,
                                           partial_sums_.data(), bodies.pulls()});
  };
  bodies.problem().is_extended ? sum(std::true_type{}) : sum(std::false_type{});
  for_each(device, parts == 1 ? 0 : active.count,
           AddPartialSums{rows, active.count, parts, partial_sums_.data(), bodies.pulls()});
}

}  // namespace gpusim
