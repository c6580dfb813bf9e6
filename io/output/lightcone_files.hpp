#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "io/config/config.hpp"
#include "io/output/file_series.hpp"
#include "io/universe.hpp"

namespace gpusim {

inline constexpr FileSeries kLightconeFile{"lightcone", ".hdf5", 0};
inline constexpr FileSeries kMapsFile{"maps", ".hdf5", 0};

/// Particles on the cone, in the run's units.
struct ConeParticles {
  std::vector<float> positions;   ///< x, y, z of each: comoving, from the observer.
  std::vector<float> velocities;  ///< Peculiar.
  std::vector<float> scale_factors;
  std::vector<float> masses;
  std::vector<std::uint64_t> ids;
};

/// A lightcone that is read in pieces, since it may be far larger than the memory.
struct Lightcone {
  LightconeConfig keys;

  std::uint64_t rows = 0;
  double common_mass = 0;  ///< 0 where they differ.
  std::function<ConeParticles(std::uint64_t first, std::uint64_t count)> particles{};

  std::vector<double> shell_edges{};  ///< Comoving, from 0. Empty without maps.
  std::function<std::vector<float>(int shell)> mass{};
  std::function<std::vector<float>(int source)> convergence{};
};

void write_cone_particles(const std::filesystem::path& file, const Lightcone& cone,
                          const Universe& universe);
void write_cone_maps(const std::filesystem::path& file, const Lightcone& cone,
                     const Universe& universe);

}  // namespace gpusim
