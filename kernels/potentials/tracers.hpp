#pragma once

#include <cstdint>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/workspace.hpp"
#include "kernels/potentials/table_set.hpp"

// Particles in the host's field alone. Each stays in registers over many steps. Everything is in
// internal units, and the field is summed in double precision only for extended positions.

namespace gpusim::potentials {

/// Steps that all tracers share. How a run is cut into such batches changes no bit.
struct StepBatch {
  static constexpr int kMostSteps = 64;

  struct Step {
    double time;  ///< Of the positions before it.
    float kick, drift;
  };

  int count = 0;
  Step steps[kMostSteps] = {};
};

/// A host as the tracers' kernels take it.
class TracerHost {
 public:
  /// `tables` must outlive it.
  TracerHost(Device& device, const Host<double>& fixed, const TableSet& tables);

  [[nodiscard]] const Host<double>& host() const { return host_; }

  /// On the device: for each step in turn, the placement of each wrapper.
  template <class Real>
  const Placement<Real>* place_for(const StepBatch& batch);

 private:
  Device* device_;
  const TableSet* tables_;
  DeviceTables on_device_;
  Buffer<Placement<double>> placements_;
  Host<double> host_;
};

void push_tracers(Workspace& work, TracerHost& host, const StepBatch& batch);

/// An interval that each tracer crosses in steps of its own.
struct TracerInterval {
  static constexpr int kMostSteps = 1 << 22;

  double start;
  double duration;
  double resolution;  ///< The longest step, times the rate at which the force changes.
};

struct TracerCounts {
  std::uint64_t forces;
  std::uint64_t unfinished;  ///< The tracers that kMostSteps did not take across.
};

/// The velocities are at the time of the positions, before and after.
TracerCounts advance_tracers(Workspace& work, const FoldScratch& sums, const Host<double>& host,
                             const TracerInterval& interval);

}  // namespace gpusim::potentials
