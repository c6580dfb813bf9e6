#include <algorithm>
#include <numeric>

#include "kernels/backend/scan.hpp"
#include "kernels/halos/halo_members.cuh"
#include "kernels/halos/union_find.hpp"

// As in SUBFIND (Springel et al. 2001), a candidate is what lies above a saddle of the density, on
// its smaller side. Here each member climbs to its peak at once, and only the saddles are taken in
// turn.

namespace gpusim {
namespace {

constexpr int kNeighbours = 48;

/// Of the smoothing length, squared: that holds about 20 neighbours.
constexpr float kLinkArea = 0.56F;

/// The squared distances of the nearest so far, the largest first. No index depends on them, so a
/// GPU keeps them in registers, and a CPU moves several at once.
struct NearestSquares {
  float squares[kNeighbours + 1];  ///< The last stays 0.

  GPUSIM_HD NearestSquares() {
    repeat<kNeighbours>([&](int i) { squares[i] = INFINITY; });
    squares[kNeighbours] = 0;
  }

  /// It takes the place of the largest, if it is less.
  GPUSIM_HD void insert(float square) {
    repeat<kNeighbours>(
        [&](int i) { squares[i] = greater(lesser(squares[i], square), squares[i + 1]); });
  }
};

GPUSIM_HD bool lies_beyond(const RunNode& run, const Vec3& at, float square) {
  const float gap = sqrtf(squared_length(run.centre - at)) - run.radius;
  return gap > 0 ? gap * gap >= square : square == 0;
}

/// The logarithm of a density by number, in any unit, plus enough to be positive.
struct FindDensity {
  SetsView sets;
  float* densities;
  float* areas;  ///< The smoothing lengths, squared.

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto item = static_cast<std::uint32_t>(index);
    const std::uint32_t set = sets.set_of[item], start = sets.starts[set],
                        end = sets.starts[set + 1];
    const Vec3 at = sets.bodies[item].position;
    // Its neighbours along the curve give a first bound.
    const std::uint32_t size = end - start < kNeighbours ? end - start : kNeighbours;
    std::uint32_t first = item - start < kNeighbours / 2 ? start : item - kNeighbours / 2;
    first = end - first < size ? end - size : first;
    NearestSquares nearest;
    float farthest = 0;
    for (std::uint32_t other = first; other < first + size; ++other) {
      const float square = squared_length(sets.bodies[other].position - at);
      nearest.insert(square);
      farthest = greater(farthest, square);
    }
    if (end - start > kNeighbours) {
      sets.walk(
          set, [&](const RunNode& run) { return lies_beyond(run, at, nearest.squares[0]); },
          [&](std::uint32_t other) {
            const float square = squared_length(sets.bodies[other].position - at);
            if (square < nearest.squares[0] && other - first >= size) nearest.insert(square);
          });
      farthest = nearest.squares[0];
    }
    const float area = greater(farthest, kLeastSofteningRadius * kLeastSofteningRadius);
    const float per_area = 1 / area;
    float sum = 0;
    repeat<kNeighbours>([&](int i) {
      const float u = sqrtf(lesser(nearest.squares[i] * per_area, 1)), rest = 1 - u;
      sum += u < 0.5F ? 1 - 6 * u * u * rest : 2 * rest * rest * rest;
    });
    areas[item] = farthest;
    densities[item] = 32 + log2f(sum) - 1.5F * log2f(area);
  }
};

/// The two nearest of a member's close neighbours that are denser, or itself for lack of one.
struct FindDenser {
  SetsView sets;
  const float* densities;
  const float* areas;
  std::uint32_t* nearest;
  std::uint32_t* second;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto item = static_cast<std::uint32_t>(index);
    const Vec3 at = sets.bodies[item].position;
    const float own = densities[item];
    std::uint32_t best = item, next = item;
    float best2 = kLinkArea * areas[item], next2 = best2;
    sets.walk(
        sets.set_of[item], [&](const RunNode& run) { return lies_beyond(run, at, next2); },
        [&](std::uint32_t other) {
          const float square = squared_length(sets.bodies[other].position - at);
          if (square >= next2 || densities[other] < own ||
              (densities[other] == own && other >= item))
            return;
          const bool is_best = square < best2;
          next = is_best ? best : other;
          next2 = is_best ? best2 : square;
          if (is_best) best = other, best2 = square;
        });
    nearest[item] = best;
    second[item] = next == item ? best : next;
  }
};

struct MarkPeak {
  const std::uint32_t* nearest;
  std::int64_t count;
  std::uint32_t* numbers;

  GPUSIM_HD void operator()(std::int64_t item) const {
    numbers[item] = item < count && nearest[item] == item ? 1 : 0;
  }
};

struct Climb {
  const std::uint32_t* nearest;
  const std::uint32_t* numbers;
  const std::uint32_t* set_of;
  std::uint32_t* owners;
  std::uint32_t* sizes;
  std::uint32_t* halos;

  GPUSIM_HD void operator()(std::int64_t item) const {
    auto peak = static_cast<std::uint32_t>(item);
    while (nearest[peak] != peak) peak = nearest[peak];
    owners[item] = numbers[peak];
    count_one(sizes, numbers[peak]);
    if (peak == item) halos[numbers[peak]] = set_of[item];
  }
};

/// Keys that sort the densest saddle first.
struct ListSaddle {
  const std::uint32_t* second;
  const std::uint32_t* owners;
  const float* densities;
  std::uint32_t* counter;
  std::uint64_t* keys;

  GPUSIM_HD void operator()(std::int64_t item) const {
    if (owners[item] != owners[second[item]])
      keys[take_ticket(counter, 0)] =
          ranked_key(-densities[item], static_cast<std::uint32_t>(item));
  }
};

struct Saddle {
  std::uint32_t one, other;
  float density;
};

struct DescribeSaddle {
  const std::uint64_t* keys;
  const std::uint32_t* second;
  const std::uint32_t* owners;
  const float* densities;
  Saddle* saddles;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const auto item = static_cast<std::uint32_t>(keys[i]);
    saddles[i] = {owners[item], owners[second[item]], densities[item]};
  }
};

// Most saddles lie between parts that denser ones have joined already. The others are a maximum
// spanning forest, which Boruvka's rounds find on the device: so the host gets one for each peak.

constexpr std::uint64_t kNoSaddle = ~std::uint64_t{0};

struct PartOfItsOwn {
  std::uint32_t* parents;
  std::uint64_t* densest;

  GPUSIM_HD void operator()(std::int64_t peak) const {
    parents[peak] = static_cast<std::uint32_t>(peak);
    densest[peak] = kNoSaddle;
  }
};

/// Returns 1 for a saddle between two parts.
struct OfferSaddle {
  const Saddle* saddles;
  UnionFind parts;
  std::uint64_t* densest;  ///< For each part, the first saddle out of it.

  GPUSIM_HD std::uint64_t operator()(std::int64_t i) const {
    const std::uint32_t one = parts.root(saddles[i].one), other = parts.root(saddles[i].other);
    if (one == other) return 0;
    keep_least(densest[one], i);
    keep_least(densest[other], i);
    return 1;
  }
};

struct TakeSaddle {
  const Saddle* saddles;
  UnionFind parts;
  std::uint64_t* densest;
  std::uint32_t* is_taken;

  GPUSIM_HD void operator()(std::int64_t part) const {
    if (densest[part] == kNoSaddle) return;
    const std::uint64_t i = densest[part];
    densest[part] = kNoSaddle;
    atomic_hand_over(is_taken[i], 1);
    parts.join(saddles[i].one, saddles[i].other);
  }
};

struct PackSaddle {
  const Saddle* saddles;
  const std::uint32_t* places;
  Saddle* taken;

  GPUSIM_HD void operator()(std::int64_t i) const {
    if (places[i + 1] != places[i]) taken[places[i]] = saddles[i];
  }
};

std::vector<Saddle> joining_saddles(Device& device, const Buffer<Saddle>& saddles,
                                    std::int64_t peaks) {
  const Buffer<std::uint32_t> parents(device, peaks), places(device, saddles.size() + 1);
  const Buffer<std::uint64_t> densest(device, peaks), total(device, 1);
  const UnionFind parts{parents.data()};
  for_each(device, peaks, PartOfItsOwn{parents.data(), densest.data()});
  device.clear(places.data(), places.bytes());
  const OfferSaddle offer{saddles.data(), parts, densest.data()};
  while (sum_each(device, saddles.size(), offer, total.data()) > 0)
    for_each(device, peaks, TakeSaddle{saddles.data(), parts, densest.data(), places.data()});
  const Scan scan(device, places.size());
  scan(places.data(), places.size());
  const Buffer<Saddle> taken(device, download(device, places.data() + saddles.size(), 1)[0]);
  for_each(device, saddles.size(), PackSaddle{saddles.data(), places.data(), taken.data()});
  return download(device, taken.data(), taken.size());
}

struct FindKeeper {
  const Basins::Basin* basins;
  const float* densities;
  std::uint32_t* owners;

  GPUSIM_HD void operator()(std::int64_t item) const {
    owners[item] = keeper(basins, owners[item], densities[item]);
  }
};

std::vector<Saddle> list_saddles(Device& device, const Basins& found, const std::uint32_t* second,
                                 std::int64_t peaks) {
  const std::int64_t count = found.owners.size();
  KeySort sort(device, count);
  const Buffer<std::uint32_t> counter(device, std::vector<std::uint32_t>{0});
  for_each(
      device, count,
      ListSaddle{second, found.owners.data(), found.densities.data(), counter.data(), sort.keys()});
  const Buffer<Saddle> saddles(device, download(device, counter.data(), 1)[0]);
  if (saddles.size() == 0) return {};
  device.clear(sort.values(), saddles.size() * sizeof(std::uint32_t));
  sort(saddles.size());
  for_each(device, saddles.size(),
           DescribeSaddle{sort.keys(), second, found.owners.data(), found.densities.data(),
                          saddles.data()});
  return joining_saddles(device, saddles, peaks);
}

/// At each saddle between two parts, the smaller joins the larger, unless its claim prevails.
std::vector<Basins::Basin> join_basins(const std::vector<Saddle>& saddles,
                                       std::vector<std::uint32_t> sizes, std::vector<Claim> claims,
                                       const std::vector<std::uint32_t>& halos,
                                       std::uint32_t min_members) {
  std::vector<Basins::Basin> basins(sizes.size());
  std::vector<std::uint32_t> leaders(sizes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](std::uint32_t basin) {
    while (leaders[basin] != basin) basin = leaders[basin] = leaders[leaders[basin]];
    return basin;
  };
  const auto join = [&](std::uint32_t one, std::uint32_t other, float saddle) {
    std::uint32_t large = leader(one), small = leader(other);
    if (large == small) return;
    if (std::pair(sizes[small], large) > std::pair(sizes[large], small)) std::swap(large, small);
    const bool is_candidate = sizes[small] >= min_members;
    if (is_candidate && claims[small].prevails(sizes[small], claims[large], sizes[large]))
      std::swap(large, small);
    basins[small].parent = leaders[small] = large;
    basins[small].saddle = is_candidate ? saddle : INFINITY;
    if (is_candidate) basins[large].level = std::max(basins[large].level, basins[small].level + 1);
    sizes[large] += sizes[small];
    claims[large].weight += claims[small].weight;
    claims[large].standing += claims[small].standing;
  };
  for (const Saddle& saddle : saddles) join(saddle.one, saddle.other, saddle.density);
  // What no saddle joins is still one halo.
  for (std::uint32_t basin = 1; basin < basins.size(); ++basin) {
    if (halos[basin] == halos[basin - 1]) join(basin - 1, basin, 0);
  }
  return basins;
}

}  // namespace

Basins find_basins(Device& device, const HaloBatch& batch, const StructureSpec& spec) {
  const SetsView sets = batch.sets.view();
  const std::int64_t count = sets.count;
  Basins found{{device, count}, {device, count}, {}};
  const Buffer<float> areas(device, count);
  const Buffer<std::uint32_t> nearest(device, count), second(device, count),
      numbers(device, count + 1);
  for_each(device, count, FindDensity{sets, found.densities.data(), areas.data()});
  for_each(device, count,
           FindDenser{sets, found.densities.data(), areas.data(), nearest.data(), second.data()});
  for_each(device, count + 1, MarkPeak{nearest.data(), count, numbers.data()});
  const Scan scan(device, count + 1);
  scan(numbers.data(), count + 1);
  const std::int64_t peaks = download(device, numbers.data() + count, 1)[0];
  const Buffer<std::uint32_t> sizes(device, peaks), halos(device, peaks);
  device.clear(sizes.data(), sizes.bytes());
  for_each(device, count,
           Climb{nearest.data(), numbers.data(), sets.set_of, found.owners.data(), sizes.data(),
                 halos.data()});

  const CoreTracers* tracers = spec.members.tracers;
  std::vector<Basins::Basin> basins = join_basins(
      list_saddles(device, found, second.data(), peaks), download(device, sizes.data(), peaks),
      tracers == nullptr ? std::vector<Claim>(peaks)
                         : tracers->claims(device, batch.rows.data(), batch.global_indices,
                                           found.owners.data(), count, peaks),
      download(device, halos.data(), peaks), spec.min_members);
  found.levels = std::ranges::max(basins, {}, &Basins::Basin::level).level + 1;
  found.basins = {device, basins};
  for_each(device, count,
           FindKeeper{found.basins.data(), found.densities.data(), found.owners.data()});
  device.synchronize();
  return found;
}

}  // namespace gpusim
