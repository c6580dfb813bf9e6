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
        mesh_(context) {}

  void find_forces(bool /*with_far*/) override { mesh_.find_potential(); }

  void find_potentials() override { own_ = mesh_.solver().node_potentials(); }

  [[nodiscard]] const ModeGains* mode_gains() const override { return mesh_.mode_gains(); }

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

const GravityRegistration periodic_mesh_registration({.serves = has_method<Method::periodic_mesh>,
                                                      .bytes = MeshStages::bytes_for,
                                                      .make = construct_gravity<PeriodicMesh>});

}  // namespace
}  // namespace gpusim
