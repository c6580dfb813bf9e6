#pragma once

#include <vector>

#include "io/config/config.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// The settings of a comoving run that decide its errors and its cost. Lengths are the run's.
struct Numerics {
  double count = 0;
  double spacing = 0;       ///< Of the coarsest particles,
  double fine_spacing = 0;  ///< and of the finest.
  int lpt_order = 0;        ///< 0 for a file, whose particles are taken to start exactly.

  bool has_tree = false;
  double cell = 0;
  double softening = 0;       ///< The largest,
  double fine_softening = 0;  ///< and the smallest.
  bool has_plain_force = false;
  bool corrects_lattice = false;  ///< Under treepm.
  int assignment_order = 4;
  int compact_bytes = 0;  ///< 0 for floats.

  TimeConfig time{};  ///< Adaptive wherever it has an accuracy.
  std::vector<double> output_times{};
  double power_cell = 0;   ///< Of the mesh on which P(k) is measured.
  double first_spike = 0;  ///< The least k to which that mesh aliases the lattice; may be infinite.

  void measure_on(int mesh, const InputFacts& facts);

  /// Whether the force comes from a mesh alone that is no finer than the lattice.
  [[nodiscard]] bool has_coarse_mesh() const { return !has_tree && cell >= 0.99 * spacing; }

  /// Whether the force is filtered to be that of a smooth field.
  [[nodiscard]] bool is_filtered() const {
    return has_tree ? corrects_lattice : !has_plain_force && !has_coarse_mesh();
  }
};

/// `config` has its method, mesh and times. Other keys that it leaves open count as their defaults.
Numerics numerics_of(const Config& config, const InputFacts& facts);

}  // namespace gpusim
