#include "kernels/backend/fold.cuh"
#include "kernels/mesh/padded_mesh.hpp"
#include "kernels/physics/mesh_potential.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/poisson.hpp"

namespace gpusim {
namespace {

/// -1 / r in cells. At zero it is the mean over a cell.
GPUSIM_HD float green(int x, int y, int z) {
  const int squared = x * x + y * y + z * z;
  return squared == 0 ? -2.38F : -1 / sqrtf(static_cast<float>(squared));
}

GPUSIM_HD Int3 site_of(std::int64_t word, const MeshGeometry& mesh) {
  const auto row = static_cast<int>(word / mesh.pitch);
  return {row / mesh.side, row % mesh.side,
          static_cast<int>(word - std::int64_t{row} * mesh.pitch)};
}

struct FillGreen {
  MeshGeometry padded;
  float* values;

  GPUSIM_HD void operator()(std::int64_t word) const {
    const Int3 at = site_of(word, padded);
    const auto nearest = [&](int i) { return 2 * i > padded.side ? padded.side - i : i; };
    values[word] = green(nearest(at.x), nearest(at.y), nearest(at.z));
  }
};

struct PadDensity {
  DensityField field;
  MeshGeometry padded;
  float* values;

  GPUSIM_HD void operator()(std::int64_t word) const {
    const auto [x, y, z] = site_of(word, padded);
    const int side = field.mesh.side;
    values[word] =
        x < side && y < side && z < side
            ? with_carries(mass_excess(field.low_word(x, y, z), 0), field.high_word(x, y, z))
            : 0;
  }
};

/// Green's function is even, so its transform is real.
struct Convolve {
  const float* green;
  float scale;
  float* values;

  GPUSIM_HD void operator()(std::int64_t word) const {
    values[word] *= scale * green[word & ~std::int64_t{1}];
  }
};

/// The particles, as the mesh sees them.
struct OnMesh {
  AnyView particles;
  MassSource masses;
  float inside;
  float half_box;

  OnMesh(const Workspace& work, float limit)
      : particles(work.particles.view()),
        masses(work.problem.masses),
        inside(limit),
        half_box(work.problem.mesh.box / 2) {}

  [[nodiscard]] GPUSIM_HD bool holds(std::int64_t slot) const {
    const Vec3 x = particles.position(slot);
    return fabsf(x.x) < inside && fabsf(x.y) < inside && fabsf(x.z) < inside;
  }
  [[nodiscard]] GPUSIM_HD Vec3 position(std::int64_t slot) const {
    return particles.position(slot) - Vec3{-half_box, -half_box, -half_box};
  }
  [[nodiscard]] GPUSIM_HD float fixed_mass(std::int64_t slot) const {
    return masses.of(particles, slot);
  }
};

template <int Order>
struct DepositOrCount {
  OnMesh mesh;
  DensityField field;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t slot) const {
    if (!mesh.holds(slot)) return {{1}};
    deposit_any_particle<Order>(mesh.position(slot), mesh.fixed_mass(slot), field);
    return {{0}};
  }
};

template <int Order>
struct AddMeshAcceleration {
  OnMesh mesh;
  LinearPotential potential;
  NodePotentials own;
  Acceleration* accelerations;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!mesh.holds(slot)) return;
    const Vec3 position = mesh.position(slot);
    const Vec3 fall = mesh_force<Order, Loops::rolled>(position, potential.mesh, potential);
    Acceleration& acceleration = accelerations[mesh.particles[Field::row][slot]];
    acceleration =
        acceleration +
        Acceleration{multiply_add(potential.mesh.cells_per_length / 2, fall, Vec3{}),
                     mesh_potential<Order>(position, mesh.fixed_mass(slot), potential, own)};
  }
};

/// The potential of one unit of fixed-point mass, one cell away, in the pair force's units.
float mass_unit_depth(const Problem& problem) {
  return problem.pair_mass_per_unit() * problem.mesh.cells_per_length;
}

}  // namespace

PaddedMesh::PaddedMesh(Workspace& work)
    : work_(&work),
      fold_scratch_{work.device},
      padded_(padded(work.problem.mesh)),
      // No cloud may reach past the last node.
      inside_(work.problem.mesh.box / 2 -
              (0.5F * static_cast<float>(work.problem.order) + 0.01F) / padded_.cells_per_length),
      meshes_(work.device, padded_),
      fft_(make_fft3d(work.device, padded_, meshes_.values.data())) {
  for_each(work.device, padded_.words(), FillGreen{padded_, meshes_.green.data()});
  fft_->forward(meshes_.green.data());
}

std::uint64_t PaddedMesh::deposit(const DensityField& field) const {
  std::uint64_t outside = 0;
  with_order(work_->problem.order, [&](auto order) {
    outside = fold_words<Fold::sum>(fold_scratch_, work_->problem.count,
                                    DepositOrCount<order()>{{*work_, inside_}, field})[0];
  });
  return outside;
}

void PaddedMesh::solve(const DensityField& field) const {
  const float scale = mass_unit_depth(work_->problem) / static_cast<float>(padded_.cells());
  for_each(work_->device, padded_.words(), PadDensity{field, padded_, meshes_.values.data()});
  fft_->forward(meshes_.values.data());
  for_each(work_->device, padded_.words(),
           Convolve{meshes_.green.data(), scale, meshes_.values.data()});
  fft_->inverse(meshes_.values.data());
}

void PaddedMesh::gather(Acceleration* accelerations) const {
  constexpr int kReach = NodePotentials::kReach;
  NodePotentials own;
  for (int node = 0; node < kReach * kReach * kReach; ++node) {
    const int x = node / kReach / kReach, y = node / kReach % kReach, z = node % kReach;
    own.at[x][y][z] = mass_unit_depth(work_->problem) * green(x, y, z);
  }
  with_order(work_->problem.order, [&](auto order) {
    for_each(work_->device, work_->problem.count,
             AddMeshAcceleration<order()>{
                 {*work_, inside_}, {meshes_.values.data(), padded_}, own, accelerations});
  });
}

}  // namespace gpusim
