#pragma once

#include <memory>
#include <vector>

#include "io/input/remarks.hpp"
#include "sim/initial/galaxy/host_around.hpp"
#include "sim/initial/row_random.hpp"

namespace gpusim {

/// A halo, a disc or a bulge in equilibrium. It draws in the run's units, along the galaxy's axes.
class GalaxyPart {
 public:
  using Vector = std::array<double, 3>;

  static constexpr int kHaloType = 1, kDiscType = 2, kBulgeType = 3;

  virtual ~GalaxyPart() = default;

  /// At the radius that holds a share `mass` of it.
  [[nodiscard]] virtual Vector draw_position(double mass, RowRandom& random) const = 0;
  [[nodiscard]] virtual Vector draw_velocity(const Vector& position, RowRandom& random) const = 0;
};

/// The parts that `keys` has, in the order of their types, in joint equilibrium with each other and
/// with the hosts that are centred on `place`, which moves at `velocity`. Each reason why there is
/// none becomes a doubt among the `remarks`, and the parts then come as near to one as they can.
std::vector<std::unique_ptr<GalaxyPart>> make_galaxy(const GenerateConfig& keys,
                                                     const Placement& place,
                                                     const GalaxyPart::Vector& velocity,
                                                     double gravitational_constant,
                                                     const RunForces& forces, Remarks& remarks);

}  // namespace gpusim
