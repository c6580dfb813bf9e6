#include <algorithm>
#include <numeric>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/bin_tally.cuh"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/slab_balance.hpp"

namespace gpusim {
namespace {

/// The multiply-adds that take as long as a particle's other stages in a step of the mesh.
constexpr std::uint64_t kParticleWork = 5000;

// A rank may always hold so much. Beyond it, the balance is held back to spare its memory.
constexpr std::uint64_t kFewParticles = 1 << 22;
constexpr std::int64_t kFewCells = 1 << 27;

struct CountInBins {
  FieldView x;
  MeshGeometry mesh;
  std::uint32_t* counts;

  [[nodiscard]] GPUSIM_HD float load(std::int64_t slot) const { return x.get(slot); }
  GPUSIM_HD void use(std::int64_t /*slot*/, float at) const {
    count_one(counts, SlabCuts::bin_of(at, mesh));
  }

  void operator()(std::int64_t first, std::int64_t end) const {
    BinTally tally(counts);
    for (std::int64_t slot = first; slot < end; ++slot)
      tally.add(SlabCuts::bin_of(load(slot), mesh));
    tally.flush();
  }
};

/// The sums of all bins before each, and then of all.
using RunningSums = std::vector<std::uint64_t>;

RunningSums sums_of(const std::vector<std::uint64_t>& of_bins) {
  RunningSums sums(of_bins.size() + 1);
  std::partial_sum(of_bins.begin(), of_bins.end(), sums.begin() + 1);
  return sums;
}

std::uint64_t most_on_a_rank(const Problem& whole, const SlabCuts& cuts, const RunningSums& sums) {
  std::uint64_t most = 0;
  for (int rank = 0; rank < whole.ranks.count; ++rank) {
    const Interval bins = cuts.bins(whole.ranks, rank, whole.mesh.side);
    most = std::max(most, sums[bins.end()] - sums[bins.first]);
  }
  return most;
}

/// The end of the longest run of bins from `first` that holds no more than `limit`.
int end_of_run(const RunningSums& sums, int first, std::uint64_t limit) {
  return static_cast<int>(std::ranges::upper_bound(sums, sums[first] + limit) - sums.begin()) - 1;
}

}  // namespace

SlabLoad measure_load(const Problem& whole, const ParticleStore& particles,
                      const std::uint64_t* pair_work) {
  Device& device = particles.device();
  const std::int64_t bins = balanced_bins(whole);
  const Buffer<std::uint32_t> counts(device, bins);
  device.clear(counts.data(), counts.bytes());
  tally_each(device, particles.count(),
             CountInBins{particles.view()[Field::x], whole.mesh, counts.data()});
  const std::vector<std::uint32_t> own = download(device, counts.data(), bins);
  SlabLoad load{{own.begin(), own.end()},
                pair_work == nullptr ? RunningSums(bins) : download(device, pair_work, bins)};
  whole.ranks.sum_all(load.particles);
  whole.ranks.sum_all(load.work);
  for (std::int64_t bin = 0; bin < bins; ++bin)
    load.work[bin] += kParticleWork * load.particles[bin];
  return load;
}

std::optional<SlabCuts> better_cuts(const Problem& whole, const SlabLoad& load, double least_gain) {
  const RunningSums particles = sums_of(load.particles), work = sums_of(load.work);
  const int ranks = whole.ranks.count;
  const auto bins = static_cast<int>(load.work.size());
  const std::uint64_t most_particles = std::max(
      {kFewParticles, particles.back() / ranks * 5 / 4, most_on_a_rank(whole, {}, particles)});
  // A rank holds the mesh from its own planes to its slab.
  const int farthest = whole.mesh.cells() <= kFewCells ? bins : bins / ranks;

  // Each rank in turn takes all that it may.
  const auto cuts_within = [&](std::uint64_t most_work) -> std::optional<SlabCuts> {
    std::vector<int> starts{0};
    for (int rank = 0; rank < ranks; ++rank) {
      const auto even = static_cast<int>(SlabCuts().bins(whole.ranks, rank, whole.mesh.side).end());
      starts.push_back(
          std::min({end_of_run(work, starts.back(), most_work),
                    end_of_run(particles, starts.back(), most_particles), even + farthest}));
      if (starts.back() < even - farthest) return std::nullopt;
    }
    if (starts.back() < bins) return std::nullopt;
    return SlabCuts(starts);
  };
  std::uint64_t too_little = 0;
  auto enough = static_cast<std::uint64_t>(
      (1 - least_gain) * static_cast<double>(most_on_a_rank(whole, whole.cuts, work)));
  if (!cuts_within(enough)) return std::nullopt;
  while (enough - too_little > 1) {
    const std::uint64_t middle = std::midpoint(too_little, enough);
    (cuts_within(middle) ? enough : too_little) = middle;
  }
  return cuts_within(enough);
}

}  // namespace gpusim
