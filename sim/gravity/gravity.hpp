#pragma once

#include <cstdint>
#include <memory>

#include "kernels/particles/active_set.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/physics/corrected_green.hpp"
#include "sim/gravity/pipeline.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

class ModeGains;

/// What a method works on and with. All three must outlive it.
struct GravityContext {
  Workspace& work;
  const Pipeline& pipeline;
  StageClock& clock;
};

/// One way to find the forces, as a sequence of timed stages. Only its constructor allocates,
/// unless a rank's neighbours outgrow its capacity. Every call but push() is collective.
class Gravity {
 public:
  virtual ~Gravity() = default;

  /// TreePM has long-range accelerations only after a call `with_far`; the others ignore it.
  virtual void find_forces(bool with_far) = 0;

  /// Of the particles whose forces were last found, with the long range.
  virtual void find_potentials() = 0;

  [[nodiscard]] virtual ForceField forces() const = 0;

  /// Kicks each particle by those forces, and drifts it.
  virtual void push(const KickDrift& update) = 0;

  /// Leaves the density on the mesh, where it may displace the forces.
  virtual DensityField find_density() = 0;

  /// At least for those particles, and without TreePM's long range. Among several ranks, particles
  /// may have left their slabs.
  virtual void find_active_forces(const ActiveSet& /*active*/) { find_forces(false); }

  /// TreePM's alone: all of the force from the mesh, through a filter. It has no potentials.
  virtual void find_smooth_forces(const LatticeFilter& filter);

  /// TreePM's alone: of its tree from now on, in the place of the problem's.
  virtual void set_tolerance(float /*tolerance*/) {}

  /// On the device, if the slabs are balanced by it: the multiply-adds of the pair forces in each
  /// bin of slab_cuts.hpp, since the forces on all particles were last begun.
  [[nodiscard]] virtual const std::uint64_t* pair_work() const { return nullptr; }

  /// Of its periodic mesh, in a problem with neutrinos.
  [[nodiscard]] virtual const ModeGains* mode_gains() const { return nullptr; }
};

/// All that the program knows of one way to find the forces.
struct GravityKind {
  int turn = 50;  ///< Of those that serve a problem, the lowest is chosen.
  bool (*serves)(DeviceKind, const Problem&) = nullptr;
  /// On the device, besides the workspace and the pipeline's variants.
  std::uint64_t (*bytes)(DeviceKind, const Problem&) = nullptr;
  std::unique_ptr<Gravity> (*make)(const GravityContext&) = nullptr;
};

/// Define one at namespace scope to add a kind.
struct GravityRegistration {
  explicit GravityRegistration(const GravityKind& kind);
};

/// A GravityKind::serves for every problem of one method.
template <Method Served>
bool has_method(DeviceKind /*kind*/, const Problem& problem) {
  return problem.method == Served;
}

/// A GravityKind::make.
template <class Kind>
std::unique_ptr<Gravity> construct_gravity(const GravityContext& context) {
  return std::make_unique<Kind>(context);
}

/// Both are of the kind that is chosen for the problem.
std::unique_ptr<Gravity> make_gravity(const GravityContext& context);
std::uint64_t gravity_bytes(DeviceKind device, const Problem& problem);

/// The name of the stage that the gather variant does.
inline constexpr const char* kPushStage = "gather+kick+drift";

/// The name of the stage that the sources variant does.
inline constexpr const char* kDirectStage = "direct";

/// Those of the stages that the tree's variants change.
inline constexpr const char* kBuildStage = "tree_build";
inline constexpr const char* kWalkStage = "tree_walk";

}  // namespace gpusim
