#include "sim/gravity/no_gravity.hpp"

#include <stdexcept>

#include "kernels/pairs/push_by_accelerations.hpp"

namespace gpusim {
namespace {

class NoGravity final : public Gravity {
 public:
  explicit NoGravity(const GravityContext& context)
      : work_(context.work), clock_(context.clock), zeros_(work_.device, work_.problem.count) {
    work_.device.clear(zeros_.data(), zeros_.bytes());
  }

  void find_forces(bool /*with_far*/) override {}
  void find_potentials() override {}
  [[nodiscard]] ForceField forces() const override { return {.accelerations = zeros_.data()}; }
  DensityField find_density() override { throw std::logic_error("tracers have no mesh"); }

  void push(const KickDrift& update) override {
    clock_.time("drift", "", [&] {
      push_by_accelerations(work_, forces(), update);
      return work_.problem.count * (4 * sizeof(Vec3) + sizeof(Row) + sizeof(Acceleration));
    });
  }

 private:
  Workspace& work_;
  StageClock& clock_;
  Buffer<Acceleration> zeros_;
};

}  // namespace

std::unique_ptr<Gravity> make_no_gravity(const GravityContext& context) {
  return std::make_unique<NoGravity>(context);
}

}  // namespace gpusim
