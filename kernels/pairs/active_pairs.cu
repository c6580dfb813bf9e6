#include <algorithm>
#include <cmath>

#include "kernels/backend/select.cuh"
#include "kernels/pairs/active_pairs.hpp"
#include "kernels/pairs/cpu_pair_sums.hpp"
#include "kernels/physics/pair_force.hpp"

#ifdef __CUDACC__
#include "kernels/pairs/direct_sum.cuh"
#endif

namespace gpusim {
namespace {

/// Few targets share out their sources, to make up to this many partial sums.
constexpr std::int64_t kPartialSums = 1 << 19;
constexpr std::int64_t kLeastSources = 64;

std::int64_t most_parts(std::int64_t count) {
  return std::clamp<std::int64_t>(count / kLeastSources, 1, std::llround(std::sqrt(count)));
}

std::int64_t partial_sum_count(const Problem& problem, std::int64_t most_active) {
  return std::min(kPartialSums, most_active * most_parts(problem.count));
}

struct ListActiveRow {
  FieldView rows;
  ActiveSet active;
  Row* list;

  [[nodiscard]] GPUSIM_HD bool keeps(std::int64_t slot) const { return active.has(slot); }
  GPUSIM_HD void store(std::uint32_t place, std::int64_t slot) const { list[place] = rows[slot]; }
};

#ifdef __CUDACC__
/// The listed rows are the targets, and each row of the grid takes one part of the sources.
struct ListedTargets {
  const Row* rows;
  Row targets;
  std::int64_t sources;
  Acceleration* partial_sums;
  Acceleration* accelerations;

  /// A thread's targets are consecutive, so that the idle threads fill whole warps.
  __device__ static Row target(int t, int of_thread) {
    return (blockIdx.x * kDirectThreads + threadIdx.x) * of_thread + t;
  }
  __device__ bool is_idle(int of_thread) const { return target(0, of_thread) >= targets; }
  __device__ Row row(Row i) const { return rows[i]; }

  __device__ Row first_source() const { return sources * blockIdx.y / gridDim.y; }
  __device__ Row end_source() const { return sources * (blockIdx.y + 1) / gridDim.y; }
  __device__ static int block_size(Row first, Row end) {
    return min(end - first, Row{kSourceBlock});
  }

  __device__ static Acceleration total_so_far(Row /*i*/) { return {}; }
  __device__ Acceleration& total(Row i) const {
    return gridDim.y == 1 ? accelerations[rows[i]] : partial_sums[blockIdx.y * targets + i];
  }
};

struct AddPartialSums {
  ListedTargets listed;
  std::int64_t parts;

  GPUSIM_HD void operator()(std::int64_t target) const {
    Acceleration total{};
    for (std::int64_t part = 0; part < parts; ++part)
      total = total + listed.partial_sums[part * listed.targets + target];
    listed.accelerations[listed.rows[target]] = total;
  }
};

void sum_pairs_on_gpu(const Bodies& bodies, const ListedTargets& listed) {
  const std::int64_t parts =
      std::clamp<std::int64_t>(kPartialSums / listed.targets, 1, most_parts(bodies.count()));
  // Several targets a thread share each load, once there are enough to fill the device.
  const int of_thread = listed.targets >= 512 && parts * listed.targets > kPartialSums / 2 ? 4 : 1;
  const Softening& softening = bodies.problem().softening;
  const auto kernel = with_codec(bodies.problem().codec, [&](auto codec) {
    using Position = typename decltype(codec)::Position;
    return of_thread == 4 ? force_kernel<SharedTile, Position, ListedTargets, 4>(softening)
                          : force_kernel<SharedTile, Position, ListedTargets, 1>(softening);
  });
  const dim3 grid(blocks_for(listed.targets, of_thread * kDirectThreads), parts);
  kernel<<<grid, kDirectThreads>>>(DirectSum(bodies), listed);
  check_launch();
  if (parts > 1) for_each(bodies.device(), listed.targets, AddPartialSums{listed, parts});
}
#endif

}  // namespace

ActivePairSums::ActivePairSums(Device& device, const Problem& problem, std::int64_t most_active)
    : rows_(device, 1 + most_active),
      partial_sums_(device, partial_sum_count(problem, most_active)) {}

void ActivePairSums::operator()(const Bodies& bodies, const ParticleStore& particles,
                                const ActiveSet& active) const {
  Device& device = bodies.device();
  Row* rows = rows_.data() + 1;
  select_each(device, particles.count(), ListActiveRow{particles.view()[Field::row], active, rows},
              rows_.data());
  const std::int64_t targets = active.is_all() ? particles.count() : active.count;
  if (targets == 0) return;
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    return sum_pairs_on_gpu(bodies, {rows, static_cast<Row>(targets), bodies.count(),
                                     partial_sums_.data(), bodies.accelerations()});
  }
#endif
  sum_pairs_on_cpu(bodies, {rows, static_cast<std::size_t>(targets)});
}

}  // namespace gpusim
