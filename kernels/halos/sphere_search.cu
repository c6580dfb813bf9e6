#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/sphere_search.hpp"
#include "kernels/pairs/walk_rules.hpp"

// A box that is wholly inside a sphere adds its mass at once, so a sphere costs only as much as its
// surface.

namespace gpusim {
namespace {

/// A set of spheres has a bit in each byte, which is how a warp's ballot gives it.
GPUSIM_HD constexpr unsigned sphere_bit(int sphere) { return 1U << kBoxesOfBox * sphere; }

/// One sum over the loaded bodies, for every halo's spheres.
struct SumInSpheres : SphereQuery {
  BoxLevels levels;
  const BodyBox* boxes;
  const Body* bodies;
  std::uint32_t body_count;

  /// Squared distances from a centre.
  struct Span {
    float nearest = 0, farthest = 0;
  };

  [[nodiscard]] GPUSIM_HD Span span(const BodyBox& box, const Vec3& centre) const {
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
    const bool is_wanted =
        trial != SphereTrial::middle || search.needs_sum(sphere, densities[sphere]);
    return is_wanted ? search.radius(sphere, trial) : 0;
  }

  /// Opens the boxes that the surfaces of the `wanted` spheres may cut.
  template <class Summer>
  GPUSIM_HD void walk(Summer& summer, unsigned wanted) const {
    struct Visit {
      std::uint32_t index;
      std::uint32_t level_and_cuts;  ///< The level lies in bits 1 to 7, which no sphere has.
    } stack[BoxLevels::kMost * kBoxesOfBox];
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
  GPUSIM_HD void add_boxes(const BodyBox* boxes, std::uint32_t left, unsigned among, Open open) {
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
  __device__ void add_boxes(const BodyBox* boxes, std::uint32_t left, unsigned among, Open open) {
    const unsigned child = lane % kBoxesOfBox;
    const BodyBox box = boxes[child < left ? child : 0];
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
    sum_on_warps(const __grid_constant__ SumInSpheres all) {
  const std::int64_t halo = (std::int64_t{blockIdx.x} * kSumThreads + threadIdx.x) / kWarpSize;
  if (halo >= all.halos) return;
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

}  // namespace

void sum_in_spheres([[maybe_unused]] Device& device, const BodyBoxes& slab,
                    const SphereQuery& query) {
  if (slab.count == 0) return;
  const SumInSpheres all{query, BoxLevels(slab.count), slab.boxes.data(), slab.bodies.data(),
                         slab.count};
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    sum_on_warps<<<blocks_for(all.halos, kSumThreads / kWarpSize), kSumThreads>>>(all);
    return check_launch();
  }
#endif
#pragma omp parallel for schedule(dynamic, 8) if (all.halos > 64)
  for (std::int64_t halo = 0; halo < all.halos; ++halo) sum_on_thread(all, halo);
}

}  // namespace gpusim
