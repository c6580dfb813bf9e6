#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/far_gather.hpp"

namespace gpusim {
namespace {

constexpr int kArm = kFarGatherArm;

template <int Order>
struct GatherFarAcceleration {
  static constexpr int kSpan = Order + 2 * kArm;

  TreeView tree;
  LinearPotential potential;
  float own_depth;   ///< Of a unit mass in its own ball.
  float mean_depth;  ///< The mean of the pairs' share over the box, which the whole must lack.
  Acceleration* accelerations;

  /// The nodes about a cloud along one axis.
  struct Axis {
    std::int64_t offsets[kSpan];
    const float* weights;

    GPUSIM_HD Axis(const AxisCloud<Order>& cloud, const MeshGeometry& mesh, int stride)
        : weights(cloud.weight) {
      repeat<kSpan>([&](int i) {
        const int node = mesh.wrap(cloud.first - kArm + i);
        offsets[i] = std::int64_t{stride == mesh.plane_words() ? mesh.plane(node) : node} * stride;
      });
    }
  };

  /// The force along `axis`, in units of cells. It also finds the potential.
  GPUSIM_HD float force_along(const Axis& axis, const Axis& a, const Axis& b, float& value) const {
    float sheets[kSpan] = {};
    repeat<Order * Order>([&](int node) {
      const int i = node / Order;
      const int j = node % Order;
      const float* line = potential.words + a.offsets[kArm + i] + b.offsets[kArm + j];
      const float weight = a.weights[i] * b.weights[j];
      repeat<kSpan>([&](int k) { sheets[k] = fmaf(weight, line[axis.offsets[k]], sheets[k]); });
    });
    float force = 0;
    value = 0;
    repeat<Order>([&](int i) {
      const auto fall = [&](int arm) { return sheets[kArm + i - arm] - sheets[kArm + i + arm]; };
      const float at_node =
          fmaf(4.0F / 5, fall(1),
               fmaf(-1.0F / 5, fall(2), fmaf(4.0F / 105, fall(3), fall(4) * (-1.0F / 280))));
      force = fmaf(axis.weights[i], at_node, force);
      value = fmaf(axis.weights[i], sheets[kArm + i], value);
    });
    return force;
  }

  GPUSIM_HD void operator()(std::int64_t place) const {
    if (!tree.is_target(place)) return;
    const Body body = tree.body_array[place];
    const MeshGeometry& mesh = potential.mesh;
    const Cloud<Order> cloud(body.position, mesh);
    const Axis x(cloud.x, mesh, mesh.plane_words());
    const Axis y(cloud.y, mesh, mesh.pitch);
    const Axis z(cloud.z, mesh, 1);
    float value = 0;
    const Vec3 force{force_along(x, y, z, value), force_along(y, x, z, value),
                     force_along(z, x, y, value)};
    accelerations[tree.rows[place]] = {multiply_add(mesh.cells_per_length, force, Vec3{}),
                                       fmaf(body.mass, own_depth, value) + mean_depth};
  }
};

}  // namespace

void gather_far_accelerations(const Tree& tree, const LinearPotential& potential,
                              Acceleration* accelerations) {
  const Problem& problem = tree.bodies().problem();
  const double box = problem.mesh.box;
  const double density = static_cast<double>(problem.total_fixed_mass) *
                         problem.pair_mass_per_unit() / (box * box * box);
  const auto mean_depth =
      static_cast<float>(4 * M_PI / 26 * density * problem.cutoff * problem.cutoff);
  with_order(problem.order, [&](auto order) {
    for_each(
        tree.bodies().device(), tree.count(),
        GatherFarAcceleration<order()>{tree.view(), potential, mesh_share(0).depth / problem.cutoff,
                                       mean_depth, accelerations});
  });
}

}  // namespace gpusim
