#pragma once

#include <stdexcept>

#include "kernels/backend/counting_device.hpp"
#include "kernels/pairs/bodies.hpp"
#include "kernels/pairs/push_by_accelerations.hpp"
#include "kernels/pairs/walk_rules.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// The name of the stage that sums all the pairs of a few targets.
inline constexpr const char* kActiveStage = "pair_sums";

/// Of summing all sources for so many targets. Any other kernel than Plummer's with one length
/// compares each pair's distance with its softening.
inline std::uint64_t direct_multiply_adds(const Problem& problem, std::int64_t targets) {
  const bool is_plain = problem.softening.is_plummer && !problem.softening.is_mixed();
  return targets * problem.count * (WalkCost<Range::whole>::kPoint + (is_plain ? 0 : 3));
}

/// The methods that leave an acceleration for each row. Storage(device, problem) allocates their
/// arrays, among them the `bodies`. A run and its estimate of memory both use that constructor.
template <class Storage>
class PairGravity : public Gravity {
 public:
  /// `more` goes to the storage's constructor.
  template <class... More>
  explicit PairGravity(const GravityContext& context, const More&... more)
      : work_(context.work),
        clock_(context.clock),
        storage_(work_.device, work_.problem, more...) {}

  static std::uint64_t bytes_for(DeviceKind /*kind*/, const Problem& problem) {
    return bytes_held_by<Storage>(problem);
  }

  [[nodiscard]] ForceField forces() const override {
    return {.accelerations = bodies_.accelerations()};
  }
  DensityField find_density() override { throw std::logic_error("this method has no mesh"); }

  void push(const KickDrift& update) override {
    clock_.time("kick+drift", "", [&] {
      push_by_accelerations(work_, forces(), update);
      return work_.problem.count * (4 * sizeof(Vec3) + sizeof(Row) + sizeof(Acceleration));
    });
  }

 protected:
  /// For a stage that arithmetic bounds, or whose bytes depend on the particles.
  template <class Work>
  void stage(const char* name, Work work, std::string_view variant = "") {
    clock_.time(name, variant, [&] {
      work();
      return 0;
    });
  }

  void pack() {
    if (bodies_.slots() > 0) return bodies_.pack(work_.particles);
    clock_.time("pack", "", [&] {
      bodies_.pack(work_.particles);
      return work_.problem.count * (sizeof(Vec3) + sizeof(Row) + sizeof(Body));
    });
  }

  Workspace& work_;
  StageClock& clock_;
  Storage storage_;
  Bodies& bodies_ = storage_.bodies;
};

}  // namespace gpusim
