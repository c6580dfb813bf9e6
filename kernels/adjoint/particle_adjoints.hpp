#pragma once

#include <cstdint>

#include "kernels/particles/workspace.hpp"

namespace gpusim::adjoint {

/// The derivatives of the loss by one vector of each particle, by slot.
struct VectorAdjoints {
  float* x;
  std::int64_t stride;  ///< From x to y, and from y to z.

  [[nodiscard]] GPUSIM_HD float* component(int axis) const { return x + axis * stride; }
  [[nodiscard]] GPUSIM_HD Vec3 get(std::int64_t slot) const {
    return {component(0)[slot], component(1)[slot], component(2)[slot]};
  }
  GPUSIM_HD void set(std::int64_t slot, const Vec3& value) const {
    repeat<3>([&](int axis) { component(axis)[slot] = value[axis]; });
  }
};

/// A kick, v = damping v + kick force, and the drift that came before it.
struct StepBack {
  float kick = 0;
  float damping = 1;
  float earlier_drift = 0;
};

/// Sums over the particles of the velocity's adjoint, just after a kick, times:
struct KickSums {
  double velocity = 0;  ///< the velocity then,
  double gain = 0;      ///< and what the force added to it.
};

/// What a pass finds of the particles. No order of theirs changes it.
struct alignas(32) Tally {
  std::uint64_t velocity_sum = 0;  ///< KickSums, in fixed point.
  std::uint64_t gain_sum = 0;
  Word largest_adjoint = 0;  ///< The bits of the largest magnitude of a component.
  Word largest_velocity = 0;
};

/// The adjoints of the positions and velocities of a workspace's particles, and the passes that
/// take both back through a step. The particles must keep their slots meanwhile.
class ParticleAdjoints {
 public:
  explicit ParticleAdjoints(Workspace& work);

  static std::uint64_t bytes_for(std::int64_t count);

  [[nodiscard]] VectorAdjoints of_position() const { return {values_.data(), stride_}; }
  [[nodiscard]] VectorAdjoints of_velocity() const {
    return {values_.data() + 3 * stride_, stride_};
  }

  /// Sets them for a loss whose derivative by a position is `factor` times the gradient of a field,
  /// per cell, and undoes the last drift.
  void start(const LinearPotential& field, float factor, float last_drift);

  /// Sets them to zero.
  void clear();

  /// Whoever else changes them must give the largest components of the velocities' adjoints, and of
  /// the velocities. Throws if an adjoint has overflowed.
  void note_largest(float adjoint, float velocity);

  /// The deposit's adjoint: adds `factor` times the gradient of a field, per cell, to the
  /// positions'.
  void add_gradient(const LinearPotential& field, float factor);

  /// The gather's adjoint by the potential: adds the derivative of the sum of force . adjoint of
  /// the velocity to each cell's word, in whole units. Returns the unit.
  double spread_forces(const MeshGeometry& mesh, std::uint64_t* sums);

  /// Undoes a kick by that potential and then the drift before it, for particles and adjoints.
  /// Throws if an adjoint has overflowed.
  KickSums step_back(const LinearPotential& potential, const StepBack& step);

 private:
  /// Those of the last pass that moved. It clears them.
  Tally take_tallies();

  Workspace& work_;
  std::int64_t stride_;
  Buffer<float> values_;
  Buffer<Tally> tallies_;
  float largest_adjoint_ = 0;  ///< Of a velocity. These two set the scales of the fixed point.
  float largest_velocity_ = 0;
};

}  // namespace gpusim::adjoint
