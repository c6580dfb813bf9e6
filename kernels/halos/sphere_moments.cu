#include <algorithm>
#include <span>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/sphere_moments.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/shuffle.hpp"

// Each particle looks for the spheres that hold it, in a tree of boxes around them. Its *priority*
// is its mass over a random number of its own up to 1, and it counts in the spheres whose least
// weight is no more than that.

namespace gpusim {
namespace {

/// A node's first child follows it. A leaf has one sphere.
struct alignas(16) SphereNode {
  Vec3 middle;
  std::uint32_t next;  ///< After all that it holds.
  Vec3 half;
  float least_weight;  ///< Among its spheres.
  std::uint32_t sphere;
};

void add_sphere_nodes(const std::vector<HaloSphere>& spheres, std::span<std::uint32_t> some,
                      float margin, std::vector<SphereNode>& nodes) {
  Vec3 low = spheres[some[0]].centre, high = low;
  float least_weight = INFINITY;
  for (const std::uint32_t i : some) {
    least_weight = std::min(least_weight, spheres[i].least_weight);
    const auto [x, y, z] = spheres[i].centre;
    const float r = spheres[i].radius + margin;
    low = {std::min(low.x, x - r), std::min(low.y, y - r), std::min(low.z, z - r)};
    high = {std::max(high.x, x + r), std::max(high.y, y + r), std::max(high.z, z + r)};
  }
  const Vec3 half = multiply_add(0.5F, high - low, Vec3{});
  nodes.push_back({multiply_add(1, half, low),
                   static_cast<std::uint32_t>(nodes.size() + 2 * some.size() - 1), half,
                   least_weight, some[0]});
  if (some.size() == 1) return;
  const int axis = half.x > std::max(half.y, half.z) ? 0 : half.y > half.z ? 1 : 2;
  std::nth_element(some.begin(), some.begin() + std::ssize(some) / 2, some.end(),
                   [&](std::uint32_t a, std::uint32_t b) {
                     return spheres[a].centre[axis] < spheres[b].centre[axis];
                   });
  add_sphere_nodes(spheres, some.first(some.size() / 2), margin, nodes);
  add_sphere_nodes(spheres, some.subspan(some.size() / 2), margin, nodes);
}

template <int Order>
struct AddToSpheres {
  ReadoutSource source;
  AnyView particles;
  SlotLinks links;
  MeshGeometry box;
  const SphereNode* nodes;
  const HaloSphere* spheres;
  SphereSums* sums;

  [[nodiscard]] GPUSIM_HD Vec3 from(const Vec3& centre, const Vec3& at) const {
    return {box.nearest_image(at.x - centre.x), box.nearest_image(at.y - centre.y),
            box.nearest_image(at.z - centre.z)};
  }

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Vec3 at = particles.position(slot);
    const std::uint64_t draw = scramble(~links.global_index(slot)) >> 40U;
    const float priority = links.masses(slot) / (0x1p-24F * static_cast<float>(draw + 1));
    for (std::uint32_t i = 0, end = nodes[0].next; i < end;) {
      const SphereNode node = nodes[i];
      const Vec3 d = from(node.middle, at);
      const bool is_inside = priority >= node.least_weight && fabsf(d.x) <= node.half.x &&
                             fabsf(d.y) <= node.half.y && fabsf(d.z) <= node.half.z;
      if (is_inside && node.next == i + 1) add(slot, at, spheres[node.sphere], sums[node.sphere]);
      i = is_inside ? i + 1 : node.next;
    }
  }

  GPUSIM_HD void add(std::int64_t slot, const Vec3& at, const HaloSphere& sphere,
                     SphereSums& sum) const {
    const Vec3 d = multiply_add(1 / sphere.radius, from(sphere.centre, at), Vec3{});
    const float square = squared_length(d);
    if (square >= 1) return;
    const Vec3 u = multiply_add(1 / sphere.speed,
                                source.velocity<Order>(particles, slot) - sphere.velocity, Vec3{});
    const float mass = links.masses(slot);
    const double weight =
        SphereSums::kUnit * greater(mass, sphere.least_weight) / sphere.fixed_mass;
    const auto add_to = [&](std::uint64_t& total, float value) {
      atomic_add(total, static_cast<std::uint64_t>(llrint(weight * value)));
    };
    constexpr int kLast = SphereSums::kBins - 1;
    const float inner = sphere.inner_edge * sphere.inner_edge;
    add_to(sum.profile[square <= inner
                           ? 0
                           : kLast - static_cast<int>(kLast * log2f(square) / log2f(inner))],
           1);
    repeat<3>([&](int axis) {
      const int next = (axis + 1) % 3, last = (axis + 2) % 3;
      add_to(sum.offset[axis], d[axis]);
      add_to(sum.velocity[axis], u[axis]);
      add_to(sum.angular_momentum[axis], d[next] * u[last] - d[last] * u[next]);
    });
    if (mass > 1.001F * sphere.member_mass && !links(slot)) add_to(sum.heavy, 1);
  }
};

}  // namespace

std::vector<SphereSums> sum_spheres(Device& device, const ReadoutSource& source,
                                    const Problem& whole, const LinkFilter& filter,
                                    const std::vector<HaloSphere>& spheres) {
  std::vector<std::uint32_t> wanted;
  for (std::uint32_t i = 0; i < spheres.size(); ++i) {
    if (spheres[i].radius > 0) wanted.push_back(i);
  }
  if (wanted.empty()) return std::vector<SphereSums>(spheres.size());
  std::vector<SphereNode> nodes;
  add_sphere_nodes(spheres, wanted, 0x1p-20F * whole.mesh.box, nodes);

  const ParticleStore& particles = *source.particles;
  const Buffer<SphereNode> tree(device, nodes);
  const Buffer<HaloSphere> leaves(device, spheres);
  const Buffer<SphereSums> sums(device, leaves.size());
  device.clear(sums.data(), sums.bytes());
  const AnyView view = particles.view();
  const SlotLinks links{filter, view[Field::row], particles.global_indices(), {view, whole.masses}};
  with_order(source.forces.order, [&](auto order) {
    for_each(device, particles.count(),
             AddToSpheres<order()>{source, view, links, whole.mesh, tree.data(), leaves.data(),
                                   sums.data()});
  });
  std::vector<SphereSums> all = download(device, sums.data(), sums.size());
  whole.ranks.sum_all({all[0].profile, sums.bytes() / sizeof(std::uint64_t)});
  return all;
}

}  // namespace gpusim
