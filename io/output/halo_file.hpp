#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/universe.hpp"

namespace gpusim {

/// GADGET-4's names of the four spheres.
inline constexpr std::array kSphereNames{"Crit200", "Crit500", "Mean200", "TopHat200"};

struct HaloSpheres {
  std::array<double, 3> centre{};  ///< The member of least potential.
  std::array<double, 4> masses{};
  std::array<double, 4> radii{};  ///< Comoving.
};

struct Subhalo {
  std::int64_t halo = 0;
  std::int64_t length = 0;
  std::uint64_t most_bound_id = 0;
  double mass = 0;
  std::array<double, 3> position{};  ///< Comoving.
  std::array<double, 3> velocity{};  ///< Peculiar.

  // Physical.
  double vmax = 0;
  double vmax_radius = 0;
  double half_mass_radius = 0;
};

/// Halos in the run's units, longest first.
struct HaloCatalogue {
  double time = 0;
  double linking_length = 0;  ///< Comoving.
  int min_members = 0;
  std::vector<std::int64_t> lengths;
  std::vector<double> masses;
  std::vector<double> positions;   ///< x, y and z of each centre of mass.
  std::vector<double> velocities;  ///< a times the peculiar velocity, as GADGET-4 has it.
  /// If it is set, it gives the members' ids, halo after halo, in pieces and then nothing.
  std::function<std::optional<std::vector<std::uint64_t>>()> next_member_ids;

  std::optional<std::vector<HaloSpheres>> spheres{};
  std::optional<std::vector<Subhalo>> subhalos{};  ///< By halo, and then longest first.
};

/// A dataset of the file, as in "Group/GroupLen".
struct HaloColumn {
  std::string name;
  std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>> values;
  int width = 1;
};

/// All but those of the members' ids.
std::vector<HaloColumn> columns_of(const HaloCatalogue& halos);

/// Writes HDF5, and returns its size.
std::uint64_t write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                          const Universe& universe);

}  // namespace gpusim
