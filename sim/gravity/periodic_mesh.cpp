#include "kernels/solver/slab_solver.hpp"
#include "sim/gravity/mesh_stages.hpp"

namespace gpusim {
namespace {

class PeriodicMesh final : public Gravity {
 public:
  explicit PeriodicMesh(const GravityContext& context)
      : work_(context.work),
        clock_(context.clock),
        variant_(context.pipeline[GatherStage::kKey].name),
        gather_(context.pipeline.make<GatherStage>(work_.device, work_.problem)),
        mesh_(context,
              [this](const DensityField& field) {
                if (work_.problem.ranks.are_several())
                  return make_slab_solver(work_.device, field, work_.problem);
                const float mean = work_.problem.mean_quanta_per_cell();
                return work_.device.kind() == DeviceKind::gpu
                           ? make_gpu_solver(work_.device, field, mean)
                           : make_cpu_solver(field, mean);
              }),
        own_(periodic_node_potentials(work_.problem.mesh.side)) {}

  void find_forces(bool /*with_far*/) override { mesh_.find_potential(); }
  void find_potentials() override {}
  DensityField find_density() override { return mesh_.find_density(true); }

  [[nodiscard]] ForceField forces() const override {
    return {.mesh = work_.potential(), .order = work_.problem.order, .own = own_};
  }

  void push(const KickDrift& update) override {
    if (gather_->copies_potential()) {
      clock_.time("copy_potential", variant_, [&] {
        gather_->copy_potential(work_);
        return 2 * mesh_bytes(work_.problem);
      });
    }
    clock_.time(kPushStage, variant_, [&] {
      gather_->run(work_, update);
      return work_.problem.count * 4 * sizeof(Vec3) + mesh_bytes(work_.problem);
    });
  }

 private:
  Workspace& work_;
  StageClock& clock_;
  std::string_view variant_;
  std::unique_ptr<GatherStage> gather_;
  MeshStages mesh_;
  NodePotentials own_;
};

}  // namespace

std::unique_ptr<Gravity> make_periodic_mesh(const GravityContext& context) {
  return std::make_unique<PeriodicMesh>(context);
}

}  // namespace gpusim
