#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/mesh_density.hpp"

namespace gpusim {
namespace {

template <int Order>
struct DepositOnNodes {
  AnyView particles;
  MassSource masses;
  DensityNodes nodes;
  std::uint64_t* fixed_mass;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Triple<double> x = particles.exact_position(slot);
    int base[3];
    float past[3];
    for (int axis = 0; axis < 3; ++axis) {
      const double u = (x[axis] - nodes.first[axis]) / nodes.spacing;
      if (!(u > -Order && u < nodes.side + Order)) return;
      base[axis] = static_cast<int>(floor(u));
      past[axis] = static_cast<float>(u - floor(u));
    }
    MeshGeometry in_cells;
    in_cells.cells_per_length = 1;
    const Cloud<Order> cloud(Vec3{past[0], past[1], past[2]}, in_cells);
    share_mass(cloud, double{masses.of(particles, slot) * masses.subunits},
               [&](int i, int j, int k, std::uint64_t share) {
                 add({base[0] + cloud.x.first + i, base[1] + cloud.y.first + j,
                      base[2] + cloud.z.first + k},
                     share);
               });
  }

  GPUSIM_HD_OUTLINE void add(Int3 node, std::uint64_t share) const {
    std::int64_t index = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int at = nodes.is_periodic ? (node[axis] + 2 * nodes.side) % nodes.side : node[axis];
      if (at < 0 || at >= nodes.side) return;
      index = index * nodes.side + at;
    }
    atomic_add(fixed_mass[index], share);
  }
};

struct ScaleFixedMass {
  const std::uint64_t* fixed_mass;
  double unit;
  float* values;

  GPUSIM_HD void operator()(std::int64_t index) const {
    values[index] = static_cast<float>(unit * static_cast<double>(fixed_mass[index]));
  }
};

}  // namespace

void scale_fixed_masses(Device& device, const std::uint64_t* fixed_mass, std::int64_t count,
                        double unit, float* values) {
  for_each(device, count, ScaleFixedMass{fixed_mass, unit, values});
}

void deposit_on_nodes(const ParticleStore& particles, MassSource masses, const DensityNodes& nodes,
                      double unit, float* values) {
  Device& device = particles.device();
  const Buffer<std::uint64_t> fixed_mass(device,
                                         std::int64_t{nodes.side} * nodes.side * nodes.side);
  device.clear(fixed_mass.data(), fixed_mass.bytes());
  with_order(nodes.order, [&](auto order) {
    for_each(device, particles.count(),
             DepositOnNodes<order()>{particles.view(), masses, nodes, fixed_mass.data()});
  });
  scale_fixed_masses(device, fixed_mass.data(), fixed_mass.size(), unit / masses.subunits, values);
}

}  // namespace gpusim
