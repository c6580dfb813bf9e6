#pragma once

#include <stdexcept>
#include <utility>

#include "kernels/pairs/bodies.hpp"
#include "kernels/pairs/push_by_accelerations.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// The methods that leave an acceleration for each row.
class PairGravity : public Gravity {
 public:
  PairGravity(const GravityContext& context, Bodies bodies)
      : work_(context.work), clock_(context.clock), bodies_(std::move(bodies)) {}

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
  Bodies bodies_;
};

/// Past this many bodies, TreePM builds its tree a slab at a time.
inline constexpr std::int64_t kMostInOneTree = std::int64_t{1} << 25U;

std::unique_ptr<Gravity> make_treepm(const GravityContext& context,
                                     std::int64_t most_in_one_tree = kMostInOneTree);
std::uint64_t treepm_bytes(const Problem& problem);

}  // namespace gpusim
