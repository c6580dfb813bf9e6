#include "kernels/backend/for_each.cuh"
#include "kernels/physics/move.hpp"
#include "kernels/stages/extended_stages.hpp"

#ifdef __CUDACC__
#include "kernels/stages/deposit/tiled_kernel.cuh"
#include "kernels/stages/gather/tiled_kernel.cuh"
#endif

// A GPU runs the tiled kernels on these particles, and the CPU a plain loop.

namespace gpusim::extended_mesh {

struct ExtendedParticle : Particle {
  Vec3 remainder;
};

struct ExtendedView {
  AnyView words;

  [[nodiscard]] GPUSIM_HD ExtendedParticle load(std::int64_t slot) const {
    const Row row = words[Field::row][slot];
    const FieldView& masses = words[Field::mass];
    return {{words.position(slot), words.velocity(slot),
             masses.first == nullptr ? 0 : masses.get(slot), row},
            words.remainder_of_row(row)};
  }

  GPUSIM_HD void store_motion(std::int64_t slot, const ExtendedParticle& particle) const {
    repeat<3>([&](int axis) {
      words[position_field(axis)].set(slot, particle.position[axis]);
      words[velocity_field(axis)].set(slot, particle.velocity[axis]);
    });
    words.remainder_of_row(particle.row) = particle.remainder;
  }
};

template <int Order>
GPUSIM_HD Cloud<Order> cloud_of(const ExtendedParticle& particle, const MeshGeometry& mesh) {
  return {particle.position, particle.remainder, mesh};
}

template <int Order>
GPUSIM_HD_OUTLINE void deposit_stray(ExtendedParticle particle, float mass,
                                     const DensityField& field) {
  deposit_cloud(cloud_of<Order>(particle, field.mesh), mass, field);
}

GPUSIM_HD void kick_and_drift(ExtendedParticle& particle, const Vec3& force,
                              const KickDrift& update, const MeshGeometry& mesh) {
  particle.velocity = update.kicked(particle.velocity, force);
  const auto [rounded, remainder] =
      Space{mesh, true}.moved({particle.position, particle.remainder}, particle.velocity, update);
  particle.position = rounded;
  particle.remainder = remainder;
}

template <int Order>
class Deposit final : public DepositStage {
 public:
  explicit Deposit([[maybe_unused]] const Workspace& work) {
#ifdef __CUDACC__
    if (work.device.kind() == DeviceKind::gpu)
      capacity_ = tiled_deposit::prepare<ExtendedView, Order>();
#endif
  }

  void run(Workspace& work, const DensityField& field) override {
    const ExtendedView particles{work.particles.view()};
#ifdef __CUDACC__
    if (work.device.kind() == DeviceKind::gpu)
      return tiled_deposit::run<Order>(work, particles, field, capacity_);
#endif
    for_each_on_cpu(work.problem.count, [&](std::int64_t slot) {
      const ExtendedParticle particle = particles.load(slot);
      deposit_stray<Order>(particle, work.problem.masses.of(particle), field);
    });
  }

#ifdef __CUDACC__
 private:
  int capacity_ = 0;
#endif
};

template <int Order>
class Gather final : public GatherStage {
 public:
  explicit Gather([[maybe_unused]] const Workspace& work) {
#ifdef __CUDACC__
    if (work.device.kind() == DeviceKind::gpu)
      block_ = tiled_gather::prepare<ExtendedView, Order>(work.problem);
#endif
  }

  void run(Workspace& work, const KickDrift& update) override {
    const ExtendedView particles{work.particles.view()};
#ifdef __CUDACC__
    if (work.device.kind() == DeviceKind::gpu)
      return tiled_gather::run<Order>(work, particles, update, block_);
#endif
    for_each_on_cpu(work.problem.count, [&, potential = work.potential()](std::int64_t slot) {
      const MeshGeometry& mesh = potential.mesh;
      ExtendedParticle particle = particles.load(slot);
      const Vec3 force = mesh_force_on(cloud_of<Order>(particle, mesh), mesh, potential);
      kick_and_drift(particle, force, update, mesh);
      particles.store_motion(slot, particle);
    });
    work.patches.boxes_outdated();
  }

#ifdef __CUDACC__
 private:
  tiled_gather::Block block_;
#endif
};

template <class Base, template <int> class Stage>
std::unique_ptr<Base> make(const Workspace& work) {
  std::unique_ptr<Base> stage;
  with_order(work.problem.order,
             [&](auto order) { stage = std::make_unique<Stage<decltype(order)::value>>(work); });
  return stage;
}

}  // namespace gpusim::extended_mesh

namespace gpusim {

std::unique_ptr<DepositStage> make_extended_deposit(const Workspace& work) {
  return extended_mesh::make<DepositStage, extended_mesh::Deposit>(work);
}

std::unique_ptr<GatherStage> make_extended_gather(const Workspace& work) {
  return extended_mesh::make<GatherStage, extended_mesh::Gather>(work);
}

}  // namespace gpusim
