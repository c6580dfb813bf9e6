#include "kernels/mesh/corrected_solver.hpp"
#include "kernels/mesh/four_pass_solver.hpp"
#include "kernels/mesh/slab_solver.hpp"
#include "kernels/stages/extended_stages.hpp"
#include "sim/gravity/mesh_stages.hpp"

namespace gpusim {
namespace {

class PeriodicMesh final : public Gravity {
 public:
  explicit PeriodicMesh(const GravityContext& context)
      : work_(context.work),
        clock_(context.clock),
        variant_(work_.problem.is_extended ? kExtendedVariant
                                           : context.pipeline[GatherStage::kKey].name),
        gather_(work_.problem.is_extended
                    ? make_extended_gather(work_)
                    : context.pipeline.make<GatherStage>(work_.device, work_.problem)),
        mesh_(context, [this](const DensityField& field) { return make_solver(field); }) {
    if (corrected_ == nullptr) own_ = periodic_node_potentials(work_.problem.mesh.side);
  }

  void find_forces(bool /*with_far*/) override { mesh_.find_potential(); }

  void find_potentials() override {
    if (corrected_ != nullptr) own_ = corrected_->node_potentials();
  }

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
  std::unique_ptr<PoissonSolver> make_solver(const DensityField& field) {
    const Problem& problem = work_.problem;
    if (problem.is_spectral()) {
      std::unique_ptr<CorrectedSolver> solver = make_corrected_solver(work_.device, field, problem);
      corrected_ = solver.get();
      return solver;
    }
    if (problem.ranks.are_several()) return make_slab_solver(work_.device, field, problem);
    const float mean = problem.mean_fixed_mass_per_cell();
    if (four_pass_solver_serves(work_.device.kind(), problem)) {
      if (auto solver = make_four_pass_solver(work_.device, field, mean)) return solver;
    }
    return work_.device.kind() == DeviceKind::gpu ? make_gpu_solver(work_.device, field, mean)
                                                  : make_cpu_solver(field, mean);
  }

  Workspace& work_;
  StageClock& clock_;
  std::string_view variant_;
  std::unique_ptr<GatherStage> gather_;
  CorrectedSolver* corrected_ = nullptr;  ///< The mesh's solver, if it is one.
  MeshStages mesh_;
  NodePotentials own_;
};

}  // namespace

std::unique_ptr<Gravity> make_periodic_mesh(const GravityContext& context) {
  return std::make_unique<PeriodicMesh>(context);
}

}  // namespace gpusim
