#include "kernels/backend/for_each.cuh"
#include "kernels/stages/dispatch.hpp"
#include "kernels/stages/registry.hpp"
#include "kernels/stages/untiled.hpp"

namespace gpusim {
namespace {

template <class Particles, int Order>
struct DepositParticle {
  Particles particles;
  MassSource masses;
  DensityField field;
  const std::uint32_t* slots;

  GPUSIM_HD void operator()(std::int64_t turn) const {
    const auto particle = particles.load(slots == nullptr ? turn : slots[turn]);
    deposit_any_particle<Order>(particle.position, masses.of(particle), field);
  }
};

class AtomicDeposit final : public DepositStage {
 public:
  void run(Workspace& work, const DensityField& field) override {
    deposit_untiled(work, field, nullptr);
  }
};

const Registration atomic_registration(
    {.stage = DepositStage::kKey,
     .name = "atomic",
     .description = "an atomic on the mesh for each node of each cloud",
     .make = make_stage<AtomicDeposit>});

}  // namespace

void deposit_untiled(Workspace& work, const DensityField& field, const std::uint32_t* slots) {
  const Problem& problem = work.problem;
  with_view_and_order(work.particles.mapping(), problem, [&]<class Particles, int Order>() {
    const Particles particles(work.particles.pointers());
    for_each(work.device, problem.count,
             DepositParticle<Particles, Order>{particles, problem.masses, field, slots});
  });
}

}  // namespace gpusim
