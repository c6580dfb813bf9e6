#pragma once

#include <cstdint>

#include "kernels/particles/workspace.hpp"

// The interface of each stage of the pipeline. A variant implements one of them in a file of its
// own, and registers itself there: see registry.hpp.

namespace gpusim {

struct ShuffleSettings {
  std::uint64_t seed = 1;
  std::int64_t every = 1;  ///< Steps between permutations; 0 for one alone.
};

/// What a variant is built for. It allocates all that it needs in its constructor.
struct StageContext {
  Device& device;
  const Problem& problem;
  const Mapping& mapping;
  ShuffleSettings shuffle;
};

class Stage {
 public:
  virtual ~Stage() = default;
};

/// Moves particles from one array for each field into the layout.
class ConvertStage : public Stage {
 public:
  static constexpr const char* kKey = "convert";

  /// The first `count` of `arrays`, which is in the soa layout, go to the slots from `first`, a
  /// multiple of kCountGranule.
  virtual void run(const ParticleStore& arrays, std::int64_t count, ParticleStore& particles,
                   std::int64_t first) = 0;
};

/// What converting `count` particles must read and write.
inline std::uint64_t conversion_bytes(const ParticleStore& arrays, const ParticleStore& particles,
                                      std::int64_t count) {
  return count * (arrays.bytes_per_particle() + particles.bytes_per_particle());
}

/// What a permutation lists for each slot.
enum class Direction { source, destination };

class OrderStage : public Stage {
 public:
  static constexpr const char* kKey = "order";

  /// Whether to reorder before force evaluation `step`. It is asked before each one, in turn.
  virtual bool due(Workspace& work, std::int64_t step, std::int64_t steps_left) = 0;

  /// Writes a permutation into work.mesh_words, and the patches that will go with it. It may use
  /// work.spare. Returns the bytes that it had to move.
  virtual std::uint64_t plan(Workspace& work, Direction direction) = 0;
};

/// Moves the particles as the permutation in work.mesh_words says.
class PermuteStage : public Stage {
 public:
  static constexpr const char* kKey = "permute";

  [[nodiscard]] virtual Direction direction() const = 0;
  virtual void run(Workspace& work) = 0;
};

/// Zeroes the density field. The variant decides where that lives, and sets work.density.surface.
class ResetStage : public Stage {
 public:
  static constexpr const char* kKey = "reset";

  virtual void run(Workspace& work) = 0;
};

class DepositStage : public Stage {
 public:
  static constexpr const char* kKey = "deposit";

  virtual void run(Workspace& work, const DensityField& field) = 0;
};

/// Gathers each particle's force from the potential, kicks it and drifts it.
class GatherStage : public Stage {
 public:
  static constexpr const char* kKey = "gather";

  /// Makes any copy of the potential that the variant reads. It is timed as a stage of its own.
  [[nodiscard]] virtual bool copies_potential() const { return false; }
  virtual void copy_potential(Workspace& /*work*/) {}

  virtual void run(Workspace& work, const KickDrift& update) = 0;
};

class Bodies;

/// Direct summation. Every variant adds the same blocks of sources in the order of their rows.
class SourcesStage : public Stage {
 public:
  static constexpr const char* kKey = "sources";

  virtual void run(const Bodies& bodies, Wanted wanted) = 0;
};

class Tree;
struct BodyLayout;
struct NodeLayout;
struct WalkTally;

/// How the tree's own copy of its sources lies in memory.
class BodiesStage : public Stage {
 public:
  static constexpr const char* kKey = "bodies";

  [[nodiscard]] virtual BodyLayout layout(std::int64_t capacity) const = 0;
};

/// How its nodes do.
class NodesStage : public Stage {
 public:
  static constexpr const char* kKey = "nodes";

  [[nodiscard]] virtual NodeLayout layout(std::int64_t capacity) const = 0;
};

/// Finds the tree's forces, as walk_tree() does. Every variant takes a group's sources in one
/// order.
class WalkStage : public Stage {
 public:
  static constexpr const char* kKey = "walk";

  virtual void run(const Tree& tree, float hollow, const WalkTally& tally) = 0;
};

}  // namespace gpusim
