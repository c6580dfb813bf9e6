#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "kernels/particles/active_set.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/physics/corrected_green.hpp"
#include "sim/gravity/pipeline.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

class ModeGains;
class Tree;

/// What a method works on and with. All three must outlive it.
struct GravityContext {
  Workspace& work;
  const Pipeline& pipeline;
  StageClock& clock;
};

/// One way to find the forces, as a sequence of timed stages. Only its constructor allocates,
/// unless a rank gets more neighbours than it has room for. Every call but push() is collective.
class Gravity {
 public:
  virtual ~Gravity() = default;

  /// TreePM finds its far pulls only `with_far`; the others ignore it.
  virtual void find_forces(bool with_far) = 0;

  /// Of the particles whose forces were last found, with their far pulls.
  virtual void find_potentials() = 0;

  [[nodiscard]] virtual ForceField forces() const = 0;

  /// Kicks each particle by those forces, and drifts it.
  virtual void push(const KickDrift& update) = 0;

  /// Leaves the density on the mesh, where it may displace the forces.
  virtual DensityField find_density() = 0;

  /// As the last forces were found with it, if the method has one.
  [[nodiscard]] virtual const Tree* tree() const { return nullptr; }

  /// Calls `visit` with trees whose targets are this rank's particles, each of them once. The last
  /// forces must have been found for all.
  virtual void for_each_tree(const std::function<void(const Tree&)>& visit) { visit(*tree()); }

  /// At least for those particles, and without TreePM's long range. Among several ranks, particles
  /// may have left their slabs.
  virtual void find_active_forces(const ActiveSet& /*active*/) { find_forces(false); }

  /// TreePM's alone: all of the force from the mesh, through a filter. It has no potentials.
  virtual void find_smooth_forces(const LatticeFilter& filter);

  /// On the device, if the slabs are balanced by it: the multiply-adds of the pair forces in each
  /// bin of slab_cuts.hpp, since the forces on all particles were last begun.
  [[nodiscard]] virtual const std::uint64_t* pair_work() const { return nullptr; }

  /// Of its periodic mesh, in a problem with neutrinos.
  [[nodiscard]] virtual const ModeGains* mode_gains() const { return nullptr; }
};

/// For the workspace's method.
std::unique_ptr<Gravity> make_gravity(const GravityContext& context);

std::unique_ptr<Gravity> make_periodic_mesh(const GravityContext& context);

/// For every other method that has forces between the particles.
std::unique_ptr<Gravity> make_pair_gravity(const GravityContext& context);

/// What it allocates besides the workspace and the pipeline's variants.
std::uint64_t gravity_bytes(const Problem& problem);
std::uint64_t pair_gravity_bytes(const Problem& problem);

/// The name of the stage that the gather variant does.
inline constexpr const char* kPushStage = "gather+kick+drift";

/// The name of the stage that the sources variant does.
inline constexpr const char* kDirectStage = "direct";

/// Those of the stages that the tree's variants change.
inline constexpr const char* kBuildStage = "tree_build";
inline constexpr const char* kWalkStage = "tree_walk";

}  // namespace gpusim
