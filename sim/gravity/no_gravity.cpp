#include <stdexcept>

#include "kernels/backend/counting_device.hpp"
#include "kernels/pairs/push_by_accelerations.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {
namespace {

/// For tracers, which only force terms move.
class NoGravity final : public Gravity {
 public:
  explicit NoGravity(const GravityContext& context)
      : work_(context.work), clock_(context.clock), zeros_(work_.device, work_.problem.count) {
    work_.device.clear(zeros_.data(), zeros_.bytes());
  }

  static std::uint64_t bytes_for(DeviceKind /*kind*/, const Problem& problem) {
    return bytes_held_by<decltype(zeros_)>(problem.count);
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

const GravityRegistration no_gravity_registration({.serves = has_method<Method::none>,
                                                   .bytes = NoGravity::bytes_for,
                                                   .make = construct_gravity<NoGravity>});

}  // namespace
}  // namespace gpusim
