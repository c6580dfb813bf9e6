#pragma once

#include <array>

#include "kernels/adjoint/particle_adjoints.hpp"
#include "kernels/backend/fold.hpp"

namespace gpusim::adjoint {

/// The caller's arrays, with x, y and z for each row. Either may be null.
template <class T>
struct MotionArrays {
  T* displacement = nullptr;
  T* velocity = nullptr;
};

/// displacement = length (x + drift v - site), and velocity = speed v.
struct MotionFactors {
  double length = 1;
  double drift = 0;
  double speed = 1;
};

/// Gives out the displacements and velocities of a lattice's particles, and takes their cotangents.
class MotionOutputs {
 public:
  MotionOutputs(const FoldScratch& fold_scratch, const Workspace& work, ParticleAdjoints& adjoints);

  /// A position is wrapped, so write() takes the displacement's shortest image. Between these two,
  /// it takes the one that the drifts shown to follow() have led to. The adjoints are lost.
  void start_following();
  void stop_following() { travelled_ = {}; }
  void follow(double drift) const;

  /// Adds to the velocities if `adds`. Returns the largest component of a displacement, in boxes.
  [[nodiscard]] float write(const MotionFactors& factors, const MotionArrays<float>& arrays,
                            bool adds) const;

  /// The adjoint of write().
  void add_adjoints(const MotionFactors& factors, const MotionArrays<const float>& cotangents);

  /// The sums over the particles of v . the displacement's cotangent, and of v . the velocity's.
  [[nodiscard]] std::array<double, 2> overlaps(const MotionArrays<const float>& cotangents) const;

 private:
  const FoldScratch& fold_scratch_;
  const Workspace& work_;
  ParticleAdjoints& adjoints_;
  VectorAdjoints travelled_{};  ///< Rough displacements by row, or null.
};

}  // namespace gpusim::adjoint
