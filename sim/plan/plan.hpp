#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "io/config/config.hpp"
#include "io/input/remarks.hpp"
#include "kernels/backend/device.hpp"
#include "sim/halos/halo_spec.hpp"
#include "sim/plan/input_facts.hpp"
#include "sim/plan/lattice_correction.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

/// Every choice that bears on a run's result. Nothing changes a plan once choose() has made it.
/// The pipeline's variants are no part of it, since they change only the speed.
struct Plan : ParticleSystem {
  /// With every key that applies filled in: time.start, time.end (the start, without steps), one or
  /// both of time.steps and time.accuracy, and under pm and treepm gravity.mesh and box.size. No
  /// method, integrator or precision of positions is "auto".
  Config config{};
  std::shared_ptr<const InputFacts> input{};

  LatticeCorrection lattice_correction{};
  std::optional<HaloSpec> halos{};
  double farthest_from_host = 0;  ///< That an isolated system will get, as seen along z.

  Remarks remarks{};  ///< What was chosen for the user, and why.

  /// The same run on other ranks.
  [[nodiscard]] Plan shared_among(const Ranks& ranks) const;

  /// Every file that the run reads, its config too: no output may take the place of one.
  [[nodiscard]] std::vector<std::filesystem::path> files_read() const;
};

/// A pure function: it reads no file, touches no device, and talks to no other rank. Throws
/// InputError where the request cannot be met.
Plan choose(const Config& request, const InputFacts& facts, DeviceKind device);

/// The part of that which needs only an input that has been opened: the keys but for the
/// positions' precision and a softening that is left out, and the problem with equal masses, under
/// which a zoom is taken for a plain box. That gives a lower bound on the memory.
Plan outline_plan(const Config& request, const InputFacts& facts);

}  // namespace gpusim
