#pragma once

#include <optional>
#include <vector>

#include "kernels/hermite/block_steps.hpp"
#include "kernels/particles/motion.hpp"
#include "kernels/potentials/table_set.hpp"

namespace gpusim::hermite {

/// A star between two starts: its saved vectors as doubles, then the ticks at which its step began
/// and ends. Each takes two words, the low one first.
inline constexpr DeclaredColumn<Word> kStateColumn("hermite_state", 2 * (3 * kSavedVectors + 2),
                                                   Saved::yes);

/// The stars of a run on one rank, and their way from and to the particle store.
class PointMasses {
 public:
  /// Given a GPU, it still leaves a few hundred stars to the host, which is then quicker. Any
  /// external potential that it is given later gets these `tables`.
  PointMasses(Device& device, DeviceKind kind, std::int64_t count,
              const potentials::TableSet& tables = {});

  /// G times the mass of each row, and Plummer's length, in internal units. Call it once, first.
  void set_masses(const std::vector<double>& masses, double softening);

  /// Takes the positions and velocities, which are then those of "now" too.
  void start_from(const ParticleStore& particles);

  /// Gives the particles the positions and velocities of "now".
  void write_now(ParticleStore& particles) const;

  /// To and from kStateColumn.
  void save(ParticleStore& particles) const;
  void restore(const ParticleStore& particles);

  /// Fills in the task's stars, and waits for its end.
  Progress run(Task task);

  /// The sums of "now", with `host` at that time, and with G times the masses. It also fills
  /// accelerations(), without the host and times `factor`.
  MotionSums measure(const FoldScratch& sums, potentials::Host<double> host, double time,
                     double factor);
  [[nodiscard]] const Acceleration* accelerations() const { return accelerations_.data(); }

  struct Pair {
    Row rows[2];
    double distance, mass, speed;
  };

  /// The star with the shortest step, and its neighbour with the fastest orbit or passage, "now".
  [[nodiscard]] Pair fastest_pair() const;

 private:
  Device* device_;
  Stars stars_;
  Buffer<double> values_;
  Buffer<Ticks> ticks_;
  Buffer<std::uint32_t> star_of_row_;
  Buffer<double> potentials_;
  Buffer<Acceleration> accelerations_;  ///< By row.
  std::optional<potentials::DeviceTables> tables_;
  BlockStepsOnCpu on_cpu_;
  std::optional<BlockStepsOnGpu> on_gpu_;
};

}  // namespace gpusim::hermite
