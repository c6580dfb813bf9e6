#pragma once

#include <array>
#include <vector>

#include "gpusim/results.hpp"
#include "kernels/halos/sphere_moments.hpp"
#include "sim/halos/halo_spec.hpp"

// The registry of the datasets that a catalogue derives from sums over particles.

namespace gpusim {

/// Means by mass over all that lies within a group's R200c, in units of that radius and of the
/// circular speed there.
struct SphereContents {
  std::array<double, 3> offset{};  ///< Of the centre of mass.
  std::array<double, 3> angular_momentum{};
  double heavy_share = 0;  ///< Of particles heavier than those that link.
  std::array<double, SphereSums::kBins> shares{}, outer_edges{};  ///< Of concentric shells.
};

/// `Source` is SphereContents for a dataset of /Group, and Subhalo for one of /Subhalo.
template <class Source>
struct HaloProperty {
  using Values = std::array<double, 3>;  ///< The first `width` count.

  const char* name = "";
  Values (*of)(const Source&, const Universe&) = nullptr;
  int width = 1;
  Scaling scaling{};
};

/// Define one at namespace scope to add a dataset to every catalogue that has its source.
template <class Source>
struct PropertyRegistration {
  explicit PropertyRegistration(const HaloProperty<Source>& property) { all().push_back(property); }

  static std::vector<HaloProperty<Source>>& all() {
    static std::vector<HaloProperty<Source>> properties;
    return properties;
  }
};

/// Adds those of the first rank's spheres and subhalos, which are all. It is collective.
void add_halo_properties(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                         const ReadoutSource& source, HaloCatalogue& halos);

}  // namespace gpusim
