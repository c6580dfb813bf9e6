#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace gpusim {

/// Where a run stands between two steps. Times are scale factors in a comoving run.
struct Moment {
  struct Output {
    std::int64_t index;
    double time;  ///< As the user stated it.
  };

  std::int64_t step = 0;  ///< How many are done.
  double time = 0;
  double velocity_time = 0;        ///< Of the stored velocities, which may lag the positions.
  std::optional<Output> output{};  ///< If this is an output time. The end is one.
  bool is_end = false;
};

/// What must belong to one time, for the particles to be read. The less, the less it costs.
enum class Need {
  nothing,
  velocities,   ///< At some time of their own.
  positions,    ///< At the moment's time, like all that follows.
  phase_space,  ///< Positions and velocities,
  forces,       ///< and accelerations,
  potentials    ///< and potentials.
};

/// What can be read of each particle, in the run's units. In a comoving run, positions and
/// potentials are comoving, and velocities and accelerations peculiar.
enum class Property { position, velocity, acceleration, potential };

constexpr int width_of(Property property) { return property == Property::potential ? 1 : 3; }

struct Plan;
struct Readout;

/// Stands for one simulation, and lasts as long as that does.
class Subject {
 public:
  explicit Subject(const Plan& plan) : plan_(&plan) {}
  [[nodiscard]] const Plan& plan() const { return *plan_; }

 private:
  const Plan* plan_;
};

/// The particles at a moment, as far as the observer's need asked for them. It lasts for one call.
struct Observation {
  Moment moment;
  const Readout* readout;

  /// For this rank's share of the particles, in the input's order: x, y, z for each, or one
  /// potential. It is collective.
  [[nodiscard]] std::vector<double> read(const Subject& subject, Property property) const;
};

/// Measures something between steps, and changes no particle. Among several ranks every call is
/// made on all.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Need::nothing where it is not due. It is also asked ahead, about the end of a step.
  [[nodiscard]] virtual Need need(const Moment& moment) const = 0;
  virtual void observe(const Observation& seen) = 0;
};

}  // namespace gpusim
