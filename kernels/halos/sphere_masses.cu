#include <algorithm>
#include <cmath>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/sort.hpp"
#include "kernels/halos/sphere_masses.hpp"
#include "kernels/pairs/walk_rules.hpp"
#include "kernels/particles/slot_masses.hpp"

// The bodies lie in Morton order, under levels of bounding boxes. A box that is wholly inside a
// sphere adds its mass at once, so a sphere costs only as much as its surface.

namespace gpusim {
namespace {

constexpr int kSpheres = SphereMasses::kSpheres;

/// Enough to bring a radius between two neighbouring particles.
constexpr int kHalvings = 18;

using Box = SphereMasses::Box;

constexpr int kBodiesOfBox = 32;
constexpr int kBoxesOfBox = 8;
constexpr int kMostLevels = 10;  // For 2^32 bodies.

/// Level 0 holds the bodies, and the last level has one box.
struct BoxLevels {
  int count = 0;
  std::uint32_t starts[kMostLevels + 1] = {};

  explicit BoxLevels(std::int64_t bodies) {
    for (std::int64_t size = (bodies + kBodiesOfBox - 1) / kBodiesOfBox; size > 0;
         size = size > 1 ? (size + kBoxesOfBox - 1) / kBoxesOfBox : 0) {
      starts[count + 1] = starts[count] + static_cast<std::uint32_t>(size);
      ++count;
    }
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t size(int level) const {
    return starts[level + 1] - starts[level];
  }
};

struct MakeSphereKey {
  AnyView particles;
  float box;
  SortArrays arrays;

  GPUSIM_HD void operator()(std::int64_t place) const {
    arrays.keys[place] = tree_key(particles.position(arrays.values[place]), box) >> kIdleBits;
  }

  static constexpr unsigned kIdleBits = 3;  ///< Without them, a sort takes a pass less.
};

struct FetchSphereBody {
  AnyView particles;
  SlotMasses masses;
  float subunits;
  const std::uint32_t* slots;
  Body* bodies;

  GPUSIM_HD void operator()(std::int64_t place) const {
    bodies[place] = {particles.position(slots[place]), rintf(masses(slots[place]) * subunits)};
  }
};

GPUSIM_HD Box box_of(const Box& box) { return box; }
GPUSIM_HD Box box_of(const Body& body) {
  return {body.position, body.position, static_cast<std::uint64_t>(body.mass)};
}

template <class Part, int kParts>
struct Enclose {
  const Part* parts;
  std::int64_t count;
  Box* boxes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    Box all = box_of(parts[index * kParts]);
    for (std::int64_t i = index * kParts + 1; i < (index + 1) * kParts && i < count; ++i) {
      const Box part = box_of(parts[i]);
      all = {lesser(all.low, part.low), greater(all.high, part.high),
             all.fixed_mass + part.fixed_mass};
    }
    boxes[index] = all;
  }
};

GPUSIM_HD bool is_denser(std::uint64_t fixed_mass, double radius, double density) {
  return static_cast<double>(fixed_mass) > 4 * M_PI / 3 * radius * radius * radius * density;
}

enum class Trial { outer, middle, inner };

/// The search for one halo's radii. Each lies between `inner`, which is denser than its threshold,
/// and `outer`.
struct Bisection {
  Vec3 centre;
  float inner[kSpheres], outer[kSpheres];
  std::uint64_t least[kSpheres], most[kSpheres];  ///< Bounds on the fixed-point mass at either.

  [[nodiscard]] GPUSIM_HD float radius(int sphere, Trial trial) const {
    if (trial == Trial::middle) return (inner[sphere] + outer[sphere]) / 2;
    return trial == Trial::outer ? outer[sphere] : inner[sphere];
  }

  /// Whether the bounds leave it open on which side of the threshold the middle lies.
  [[nodiscard]] GPUSIM_HD bool needs_sum(int sphere, double density) const {
    const float middle = radius(sphere, Trial::middle);
    return !is_denser(least[sphere], middle, density) && is_denser(most[sphere], middle, density);
  }
};

/// A set of spheres has a bit in each byte, which is how a warp's ballot gives it.
GPUSIM_HD constexpr unsigned sphere_bit(int sphere) { return 1U << kBoxesOfBox * sphere; }

/// One sum over the loaded bodies, for every halo's spheres.
struct SumInSpheres {
  MeshGeometry mesh;
  BoxLevels levels;
  const Box* boxes;
  const Body* bodies;
  std::uint32_t body_count;
  std::uint64_t common_mass;  ///< Zero unless every body has it.
  const Bisection* searches;
  Trial trial;
  bool stops_if_denser;  ///< A sum then ends once it shows that the sphere is too dense.
  SphereMasses::ForEach densities;
  std::uint64_t* sums;

  /// Squared distances from a centre.
  struct Span {
    float nearest = 0, farthest = 0;
  };

  [[nodiscard]] GPUSIM_HD Span span(const Box& box, const Vec3& centre) const {
    Span span;
    repeat<3>([&](int axis) {
      const float half = (box.high[axis] - box.low[axis]) / 2;
      const float apart = fabsf(mesh.nearest_image(box.low[axis] + half - centre[axis]));
      // The margin exceeds all rounding, so the box is judged as each of its bodies would be.
      const float extent = half + 0x1p-20F * mesh.box;
      const float gap = greater(apart - extent, 0);
      span.nearest += gap * gap;
      span.farthest += (apart + extent) * (apart + extent);
    });
    return span;
  }

  [[nodiscard]] GPUSIM_HD float square(const Body& body, const Vec3& centre) const {
    const Vec3 d = body.position - centre;
    return squared_length(
        {mesh.nearest_image(d.x), mesh.nearest_image(d.y), mesh.nearest_image(d.z)});
  }

  /// Zero where the sum is not wanted.
  [[nodiscard]] GPUSIM_HD float radius(std::int64_t halo, int sphere) const {
    const Bisection& search = searches[halo];
    const bool is_wanted = trial != Trial::middle || search.needs_sum(sphere, densities[sphere]);
    return is_wanted ? search.radius(sphere, trial) : 0;
  }

  /// Opens the boxes that the surfaces of the `wanted` spheres may cut.
  template <class Summer>
  GPUSIM_HD void walk(Summer& summer, unsigned wanted) const {
    struct Visit {
      std::uint32_t index;
      std::uint32_t level_and_cuts;  ///< The level lies in bits 1 to 7, which no sphere has.
    } stack[kMostLevels * kBoxesOfBox];
    int top = 0;
    stack[top++] = {0, wanted | (levels.count - 1U) << 1U};
    while (top > 0) {
      const Visit visit = stack[--top];
      const unsigned cuts =
          visit.level_and_cuts & wanted & ~(stops_if_denser ? summer.too_dense() : 0);
      const auto level = static_cast<int>(visit.level_and_cuts >> 1U & 127U);
      if (cuts == 0) continue;
      if (level == 0) {
        summer.add_bodies(visit.index * kBodiesOfBox, cuts);
        continue;
      }
      const std::uint32_t first = visit.index * kBoxesOfBox;
      summer.add_boxes(boxes + levels.starts[level - 1] + first, levels.size(level - 1) - first,
                       cuts, [&](unsigned child, unsigned its_cuts) {
                         stack[top++] = {first + child, its_cuts | (level - 1U) << 1U};
                       });
    }
  }
};

/// A CPU thread has a halo to itself.
struct ThreadSummer {
  const SumInSpheres& all;
  Vec3 centre;
  float radii[kSpheres] = {};
  std::uint64_t inside[kSpheres] = {};

  [[nodiscard]] GPUSIM_HD unsigned too_dense() const {
    unsigned spheres = 0;
    for (int s = 0; s < kSpheres; ++s)
      spheres |= is_denser(inside[s], radii[s], all.densities[s]) ? sphere_bit(s) : 0;
    return spheres;
  }

  /// Each is added to those of the spheres `among` that hold all of it, and opened for those that
  /// may cut it. `left` is how many its level has from `boxes` on.
  template <class Open>
  GPUSIM_HD void add_boxes(const Box* boxes, std::uint32_t left, unsigned among, Open open) {
    for (unsigned child = 0; child < kBoxesOfBox && child < left; ++child) {
      const auto [nearest, farthest] = all.span(boxes[child], centre);
      unsigned cuts = 0;
      repeat<kSpheres>([&](int s) {
        const float square = (among & sphere_bit(s)) != 0 ? radii[s] * radii[s] : 0;
        inside[s] += farthest < square ? boxes[child].fixed_mass : 0;
        cuts |= nearest < square && farthest >= square ? sphere_bit(s) : 0;
      });
      if (cuts != 0) open(child, cuts);
    }
  }

  GPUSIM_HD void add_bodies(std::uint32_t first, unsigned among) {
    const Body* bodies = all.bodies + first;
    const int count = all.body_count - first < kBodiesOfBox
                          ? static_cast<int>(all.body_count - first)
                          : kBodiesOfBox;
    float squares[kBodiesOfBox];
    for (int i = 0; i < kBodiesOfBox; ++i) squares[i] = all.square(bodies[i], centre);
    for (int i = count; i < kBodiesOfBox; ++i) squares[i] = INFINITY;
    for (int s = 0; s < kSpheres; ++s) {
      if ((among & sphere_bit(s)) == 0) continue;
      const float square = radii[s] * radii[s];
      if (all.common_mass > 0) {
        unsigned within = 0;
        for (const float each : squares) within += each < square ? 1 : 0;
        inside[s] += within * all.common_mass;
        continue;
      }
      for (int i = 0; i < count; ++i)
        inside[s] += squares[i] < square ? static_cast<std::uint64_t>(bodies[i].mass) : 0;
    }
  }
};

void sum_on_thread(const SumInSpheres& all, std::int64_t halo) {
  ThreadSummer summer{all, all.searches[halo].centre};
  unsigned wanted = 0;
  for (int s = 0; s < kSpheres; ++s) {
    summer.radii[s] = all.radius(halo, s);
    wanted |= summer.radii[s] > 0 ? sphere_bit(s) : 0;
  }
  all.walk(summer, wanted);
  for (int s = 0; s < kSpheres; ++s) all.sums[kSpheres * halo + s] += summer.inside[s];
}

#ifdef __CUDACC__
static_assert(kBodiesOfBox == kWarpSize && kSpheres * kBoxesOfBox == kWarpSize);

/// A warp has a halo. Each lane tries one child of a box on one sphere, and one body on all.
struct WarpSummer {
  const SumInSpheres& all;
  Vec3 centre;
  unsigned lane;
  float radius;  ///< Of the lane's sphere.
  double density;
  std::uint64_t in_boxes = 0;
  float squares[kSpheres] = {};
  std::uint64_t in_bodies[kSpheres] = {};

  [[nodiscard]] __device__ unsigned too_dense() const {
    std::uint64_t sum = in_boxes;
    for (int distance = kBoxesOfBox / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(kWholeWarp, sum, distance);
    return __ballot_sync(kWholeWarp, is_denser(sum, radius, density));
  }

  template <class Open>
  __device__ void add_boxes(const Box* boxes, std::uint32_t left, unsigned among, Open open) {
    const unsigned child = lane % kBoxesOfBox;
    const Box box = boxes[child < left ? child : 0];
    const float square = child < left && (among >> (lane - child) & 1U) != 0 ? radius * radius : 0;
    const SumInSpheres::Span span = all.span(box, centre);
    if (span.farthest < square) in_boxes += box.fixed_mass;
    const unsigned cuts =
        __ballot_sync(kWholeWarp, span.nearest < square && span.farthest >= square);
    for (unsigned cut = (cuts | cuts >> 8U | cuts >> 16U | cuts >> 24U) & 0xffU; cut != 0;
         cut &= cut - 1) {
      const unsigned next = __ffs(static_cast<int>(cut)) - 1;
      open(next, cuts >> next & 0x01010101U);
    }
  }

  __device__ void add_bodies(std::uint32_t first, unsigned among) {
    const Body body = all.bodies[first + lane];
    const float square = first + lane < all.body_count ? all.square(body, centre) : INFINITY;
    const auto fixed_mass = static_cast<std::uint64_t>(body.mass);
#pragma unroll
    for (int s = 0; s < kSpheres; ++s)
      in_bodies[s] += (among & sphere_bit(s)) != 0 && square < squares[s] ? fixed_mass : 0;
  }
};

constexpr int kSumThreads = 128;

__global__ void __launch_bounds__(kSumThreads)
    sum_on_warps(const __grid_constant__ SumInSpheres all, std::int64_t halos) {
  const std::int64_t halo = (std::int64_t{blockIdx.x} * kSumThreads + threadIdx.x) / kWarpSize;
  if (halo >= halos) return;
  const unsigned lane = threadIdx.x % kWarpSize;
  const auto own = static_cast<int>(lane / kBoxesOfBox);
  WarpSummer summer{all, all.searches[halo].centre, lane, all.radius(halo, own),
                    all.densities[own]};
#pragma unroll
  for (int s = 0; s < kSpheres; ++s)
    summer.squares[s] = __shfl_sync(kWholeWarp, summer.radius * summer.radius, s * kBoxesOfBox);
  all.walk(summer, __ballot_sync(kWholeWarp, summer.radius > 0) & 0x01010101U);
#pragma unroll
  for (int s = 0; s < kSpheres; ++s)
    warp_add(&all.sums[kSpheres * halo + s],
             summer.in_bodies[s] + (s == own ? summer.in_boxes : 0));
}
#endif

void sum_in_spheres([[maybe_unused]] Device& device, std::int64_t halos, const SumInSpheres& all) {
  if (all.body_count == 0) return;
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    sum_on_warps<<<blocks_for(halos, kSumThreads / kWarpSize), kSumThreads>>>(all, halos);
    return check_launch();
  }
#endif
#pragma omp parallel for schedule(dynamic, 8) if (halos > 64)
  for (std::int64_t halo = 0; halo < halos; ++halo) sum_on_thread(all, halo);
}

struct Halve {
  Bisection* searches;
  const std::uint64_t* sums;
  SphereMasses::ForEach densities;

  GPUSIM_HD void operator()(std::int64_t i) const {
    Bisection& search = searches[i / kSpheres];
    const auto sphere = static_cast<int>(i % kSpheres);
    const float radius = search.radius(sphere, Trial::middle);
    const bool has_sum = search.needs_sum(sphere, densities[sphere]);
    const std::uint64_t mass = has_sum ? sums[i] : search.least[sphere];
    if (is_denser(mass, radius, densities[sphere])) {
      search.inner[sphere] = radius;
      search.least[sphere] = mass;
    } else {
      search.outer[sphere] = radius;
      if (has_sum) search.most[sphere] = mass;
    }
  }
};

}  // namespace

SphereMasses::SphereMasses(Device& device, const ParticleStore& particles, const Problem& whole)
    : device_(&device),
      particles_(&particles),
      ranks_(whole.ranks),
      masses_(whole.masses),
      mesh_(whole.mesh),
      most_bodies_(
          std::min(static_cast<std::int64_t>(device.free_bytes()) / kBytes, kMostSortable)),
      index_(device, particles,
             particles.count() <= most_bodies_
                 ? Bands{}
                 : Bands{Bands::kMost / double{mesh_.box}, 1, Bands::kMost}) {}

void SphereMasses::load(const Interval& slab) {
  if (slab.first == loaded_.first && slab.count == loaded_.count) return;
  Device& device = *device_;
  const AnyView view = particles_->view();
  const std::int64_t count = index_.count(slab);
  require_sortable(count);
  loaded_ = slab;
  boxes_ = {};
  bodies_ = {};
  if (count == 0) return;
  bodies_ = {device, count + kBodiesOfBox};  // A sum reads whole boxes.
  {
    const Buffer<std::uint32_t> slots(device, 2 * count);
    auto* keys = reinterpret_cast<std::uint64_t*>(bodies_.data());
    SortArrays arrays{keys, slots.data(), keys + count, slots.data() + count};
    index_.list(slab, arrays.values);
    for_each(device, count, MakeSphereKey{view, mesh_.box, arrays});
    const ArraySort sort(device, count);
    sort(arrays, count, 3 * kAxisBits - MakeSphereKey::kIdleBits);
    for_each(
        device, count,
        FetchSphereBody{view, {view, masses_}, masses_.subunits, arrays.values, bodies_.data()});
  }
  device.clear(bodies_.data() + count, kBodiesOfBox * sizeof(Body));
  const BoxLevels levels(count);
  boxes_ = Buffer<Box>(device, levels.starts[levels.count]);
  for_each(device, levels.size(0),
           Enclose<Body, kBodiesOfBox>{bodies_.data(), count, boxes_.data()});
  for (int level = 1; level < levels.count; ++level) {
    for_each(
        device, levels.size(level),
        Enclose<Box, kBoxesOfBox>{boxes_.data() + levels.starts[level - 1], levels.size(level - 1),
                                  boxes_.data() + levels.starts[level]});
  }
}

Interval SphereMasses::widened(Interval slab) const {
  while (slab.count + 2 < index_.bands().count &&
         index_.count({slab.first - 1, slab.count + 2}) <= most_bodies_)
    slab = {slab.first - 1, slab.count + 2};
  return slab;
}

std::vector<SphereMasses::ForEach> SphereMasses::find(const std::vector<Centre>& centres,
                                                      const ForEach& densities) {
  const Bands& bands = index_.bands();
  std::vector<std::optional<ForEach>> found(centres.size());
  // Searches about those centres, still without masses, for which reach_of(x) is positive.
  const auto search_about = [&](const std::vector<Interval>& slabs, const auto& reach_of) {
    std::vector<std::size_t> places;
    std::vector<Centre> chosen;
    std::vector<float> reach;
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double distance = found[i] ? 0 : reach_of(centres[i].position.x);
      if (distance <= 0) continue;
      places.push_back(i);
      chosen.push_back(centres[i]);
      reach.push_back(static_cast<float>(distance));
    }
    if (chosen.empty()) return;
    const auto masses = search(chosen, reach, densities, slabs);
    for (std::size_t i = 0; i < places.size(); ++i) found[places[i]] = masses[i];
  };

  // Nearly every sphere lies within its centre's slab and a margin.
  if (bands.count > 1 && !ranks_.are_several()) {
    for (const Interval& slab : index_.cut(most_bodies_ * 3 / 4)) {
      const Interval window = widened(slab);
      search_about({window}, [&](float x) {
        if (bands.of(x) < slab.first || bands.of(x) >= slab.end()) return 0.0;
        const double at = x * bands.cells_per_length;
        constexpr double kRounding = 0x1p-6;  // Of a band.
        return (std::min(at - window.first, window.end() - at) - kRounding) /
               bands.cells_per_length;
      });
    }
  }
  // Each sum for the others goes through all the slabs.
  search_about(index_.cut(most_bodies_), [](float) { return INFINITY; });
  std::vector<ForEach> masses;
  masses.reserve(found.size());
  for (const std::optional<ForEach>& each : found) masses.push_back(each.value());
  return masses;
}

std::vector<std::optional<SphereMasses::ForEach>> SphereMasses::search(
    const std::vector<Centre>& centres, const std::vector<float>& reach, const ForEach& densities,
    const std::vector<Interval>& slabs) {
  Device& device = *device_;
  const auto halos = static_cast<std::uint32_t>(centres.size());
  const float widest = mesh_.box / 2;
  ForEach thresholds = densities;
  for (double& threshold : thresholds) threshold *= masses_.subunits;
  std::vector<Bisection> searches(halos);
  for (std::uint32_t halo = 0; halo < halos; ++halo) {
    searches[halo].centre = centres[halo].position;
    for (int s = 0; s < kSpheres; ++s)
      searches[halo].outer[s] = densities[s] > 0 ? std::min(centres[halo].radius, widest) : 0;
  }
  load(slabs[0]);  // Its sort is then over before the searches take their memory.
  const Buffer<Bisection> on_device(device, halos);
  const Buffer<std::uint64_t> sums(device, std::int64_t{kSpheres} * halos);
  const auto sum = [&](Trial trial, bool stops_if_denser) {
    device.clear(sums.data(), sums.bytes());
    for (const Interval& slab : slabs) {
      load(slab);
      const std::int64_t count = index_.count(slab);
      sum_in_spheres(device, halos,
                     {mesh_, BoxLevels(count), boxes_.data(), bodies_.data(),
                      static_cast<std::uint32_t>(count),
                      static_cast<std::uint64_t>(rintf(masses_.common * masses_.subunits)),
                      on_device.data(), trial, stops_if_denser, thresholds, sums.data()});
    }
    if (!ranks_.are_several()) return;
    std::vector<std::uint64_t> all = download(device, sums.data(), sums.size());
    ranks_.sum_all(all);
    device.copy(sums.data(), all.data(), sums.bytes());
    device.synchronize();
  };

  // Beside a larger halo, the first guess may still be too dense.
  std::vector<std::optional<ForEach>> masses(halos, ForEach{});
  for (bool has_grown = true; has_grown;) {
    for (std::uint32_t halo = 0; halo < halos; ++halo) {
      if (std::ranges::max(searches[halo].outer) <= reach[halo]) continue;
      masses[halo].reset();
      searches[halo] = {};  // Empty spheres cost nothing.
    }
    device.copy(on_device.data(), searches.data(), on_device.bytes());
    sum(Trial::outer, true);
    has_grown = false;
    const std::vector<std::uint64_t> inside = download(device, sums.data(), sums.size());
    for (std::size_t i = 0; i < inside.size(); ++i) {
      Bisection& search = searches[i / kSpheres];
      float& outer = search.outer[i % kSpheres];
      const bool is_too_dense = is_denser(inside[i], outer, thresholds[i % kSpheres]);
      search.most[i % kSpheres] = is_too_dense ? ~std::uint64_t{0} : inside[i];
      if (outer == widest || !is_too_dense) continue;
      outer = std::min(2 * outer, widest);
      has_grown = true;
    }
  }
  device.copy(on_device.data(), searches.data(), on_device.bytes());
  for (int halving = 0; halving < kHalvings; ++halving) {
    // A whole sum gives a tighter bound, but the first may cut through a cluster's core.
    sum(Trial::middle, halving == 0);
    for_each(device, sums.size(), Halve{on_device.data(), sums.data(), thresholds});
  }
  sum(Trial::inner, false);
  const std::vector<std::uint64_t> inside = download(device, sums.data(), sums.size());
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (std::optional<ForEach>& own = masses[i / kSpheres])
      (*own)[i % kSpheres] = static_cast<double>(inside[i]) / masses_.subunits;
  }
  return masses;
}

}  // namespace gpusim
