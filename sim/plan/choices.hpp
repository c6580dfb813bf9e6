#pragma once

#include "io/input/remarks.hpp"
#include "sim/plan/plan.hpp"

// The parts of choose(), each a function of its arguments alone. A `config` has the keys of an
// outline filled in.

namespace gpusim {

/// The method, its mesh and the mesh's force. The softening is the user's, or empty.
GravityConfig choose_gravity(const Config& request, const InputFacts& facts, Remarks& remarks);

/// Of treepm, of an isolated run, and of any default.
inline constexpr int kSmallestMesh = 16;

int default_mesh(bool is_treepm, const InputFacts& facts);

/// The frame that an isolated system is run in.
struct MovingFrame {
  Universe universe{};  ///< With any bulk velocity that is taken out.
  double speed = 0;     ///< What the system keeps in that frame.
  double farthest_from_host = 0;
};
MovingFrame choose_frame(const Config& config, const InputFacts& facts, Remarks& remarks);

/// It also warns where single precision was asked for, and would spoil the run. `bulk_speed` is
/// MovingFrame::speed.
PositionPrecision choose_precision(const Config& config, const InputFacts& facts,
                                   const LatticeCorrection& correction, double bulk_speed,
                                   Remarks& remarks);

/// What is known of the problem before the masses are.
Problem outline_problem(const Config& config, const InputFacts& facts);

/// They depend on the box, the method and the particles, never on the pipeline or the steps.
struct ScaledProblem {
  Scales scales;
  Problem problem;
};
ScaledProblem choose_scales(const Config& config, const InputFacts& facts, DeviceKind kind);

}  // namespace gpusim
