#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <vector>

#include "gpusim/observer.hpp"
#include "io/checkpoint/entries_fwd.hpp"
#include "sim/engine/forces.hpp"

namespace gpusim {

/// What a propagator moves, and by what.
struct System {
  Domain& domain;
  Forces& forces;
  const FoldScratch& sums;  ///< For sums and extremes over all particles.
};

/// Whether the positions will be read at a moment that is still to come.
using StopsAt = std::function<bool(const Moment&)>;

struct StepCounts {
  std::int64_t particle_forces = 0;  ///< The sum of the active particles over the evaluations.
  std::vector<StepLevel> levels{};
};

/// A way to step through time. It owns the run's time state. Its work is collective.
class Propagator {
 public:
  /// The kicks that the stored velocities still lack, and the time that those bring them to.
  struct Velocities {
    KickDrift kicks;
    double time;
  };

  virtual ~Propagator() = default;

  [[nodiscard]] virtual Moment now() const = 0;

  /// It may merge the end of this step with the start of the next, unless the run stops between
  /// them. Either way the bits are the same.
  virtual void step(const System& system, const StopsAt& stops_at) = 0;

  // The rest is for a run that is observed or saved. As it stands here, neither can be done.

  /// Whether synchronise() can meet that need at this moment.
  [[nodiscard]] virtual bool offers(Need /*need*/) const { return false; }

  /// Gets the particles ready to be read, but for their potentials. It changes no bit of the run.
  virtual Velocities synchronise(const System& system, Need need);

  /// Makes a later step end at that time. Returns the time at which it will: the same but for
  /// rounding, or the run's end.
  virtual double stop_at(double time);

  /// How many force evaluations the steps so far have made.
  [[nodiscard]] virtual std::int64_t evaluations() const { return now().step; }

  /// For a run of so many particles.
  [[nodiscard]] virtual StepCounts counts(std::int64_t particles) const {
    return {evaluations() * particles};
  }

  /// The values that it keeps for each particle: see layouts/declared_column.hpp.
  [[nodiscard]] virtual ColumnSpecs columns() const { return {}; }

  /// What else it allocates on the device.
  [[nodiscard]] virtual std::uint64_t device_bytes() const { return 0; }

  /// Whether save(), with the positions, velocities and saved columns, holds all of the run at this
  /// moment.
  [[nodiscard]] virtual bool can_be_saved() const { return true; }

  /// The entries to load may be those at the end of a run that this one continues.
  [[nodiscard]] virtual Entries save() const;
  virtual void load(const Entries& entries);
};

/// Define one at namespace scope to add a propagator. `make` returns null unless the config asks
/// for that one. Those of a lower `turn` are asked first.
struct PropagatorRegistration {
  using Factory = std::unique_ptr<Propagator> (*)(const Plan&);
  explicit PropagatorRegistration(Factory make, int turn = 50);
};

/// One that wraps another asks for those from a later turn than its own.
std::unique_ptr<Propagator> make_propagator(const Plan& plan,
                                            int first_turn = std::numeric_limits<int>::min());

/// All that a propagator and some force terms declare.
inline ColumnSpecs declared_columns(const Propagator& propagator, const ForceTerms& terms) {
  ColumnSpecs columns = propagator.columns();
  for (const auto& term : terms) std::ranges::copy(term->columns(), std::back_inserter(columns));
  return columns;
}

}  // namespace gpusim
