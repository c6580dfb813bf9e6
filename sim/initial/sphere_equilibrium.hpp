#pragma once

#include <utility>
#include <vector>

#include "sim/initial/smoothing.hpp"
#include "sim/initial/spheres.hpp"

namespace gpusim {

/// Velocities that keep a sphere's density as it is under its own softened forces, in the model's
/// units.
///
/// They follow an isotropic distribution function f(E) >= 0 wherever there is one. What that cannot
/// hold is put on circular orbits, which are in equilibrium at any density: the mass for which
/// Eddington's formula would need f < 0, and the orbits that would cross a sharp edge.
class SphereEquilibrium {
 public:
  SphereEquilibrium(const SphereModel& model, const Smoothing& softening);

  /// In any spherical field, which is that of `mass_within` each radius. That includes its own.
  SphereEquilibrium(const SphereModel& model, const std::function<double(double)>& mass_within);

  [[nodiscard]] ParticleModel::Vector draw_velocity(const ParticleModel::Vector& position,
                                                    RowRandom& random) const;

 private:
  struct Node {
    double radius = 0;
    double mass = 0;    ///< Of the smoothed density, inside it.
    double height = 0;  ///< Of the potential, above the first node's.
    /// The share of the particles here whose energy is under the height of each later node. What
    /// the last leaves of 1 is on circular orbits.
    std::vector<double> shares{};
  };

  struct Grid;

  /// From the nodes' masses.
  void find_potential(const Grid& grid);
  void find_distribution(const SphereModel& model);

  /// The index of the node below, and how far it is from there to the next, from 0 to 1.
  [[nodiscard]] std::pair<std::size_t, double> locate(double radius) const;
  [[nodiscard]] double at(double radius, double Node::*value) const;

  /// The kinetic energy; infinite for a particle that f does not hold.
  [[nodiscard]] double draw_energy(double radius, RowRandom& random) const;

  double edge_;
  std::vector<Node> nodes_;
  double edge_height_ = 0;
};

}  // namespace gpusim
