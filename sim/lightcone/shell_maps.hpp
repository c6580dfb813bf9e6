#pragma once

#include <optional>
#include <vector>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/spool.hpp"
#include "sim/lightcone/cone_geometry.hpp"

namespace gpusim {

inline constexpr FileSeries kShellSpool{"maps", ".shells", 0, false, true};

/// The cone's mass in HEALPix shells. It counts *layers*, of which a shell has enough for lensing.
/// The device sums a few in fixed point. Those that the cone has left are *closed*: they stay there
/// as floats while there is room, and then go to a spool. Every call is collective, and the first
/// rank gets the maps.
class ShellMaps {
 public:
  ShellMaps(const Plan& plan, const ConeGeometry& geometry, Device& device);

  static std::uint64_t bytes_for(const Plan& plan);
  static std::uint64_t host_bytes_for(const Plan& plan);
  static int layer_count(const Plan& plan);

  /// The size that the spool had when `entries` were saved.
  static std::uint64_t spooled_bytes(const Plan& plan, const Entries& entries);

  void open(RunFiles* files);
  void add(const ConeCrossings& crossings, const ConeSweep& sweep);

  void save(Entries& entries);
  void load(const Entries& entries);

  /// Call it before the next two, which the first rank then calls alone.
  void gather();
  [[nodiscard]] std::vector<float> mass(int shell);

  /// In the Born approximation, for sources at that distance.
  [[nodiscard]] std::vector<float> convergence(double source);

 private:
  [[nodiscard]] double inner_edge(int layer) const;
  [[nodiscard]] std::uint64_t* on_device(int layer) const;
  [[nodiscard]] float* closed(int layer) const;
  void move_to_first_rank(int layer);
  [[nodiscard]] std::span<const float> read(int layer);
  void close_next();
  void spool_next();

  const Plan& plan_;
  const ConeGeometry& geometry_;
  Device& device_;
  std::int64_t pixels_;
  int layers_, held_, most_closed_;
  Buffer<std::uint64_t> fixed_mass_;
  Buffer<float> closed_;
  Buffer<float> masses_;  ///< One map, in staging memory.
  std::optional<Spool> spool_;

  // The cone shrinks, so all fall.
  int spooled_from_;  ///< Layers from this one on are in the spool, the farthest first.
  int closed_from_;   ///< From this one up to those, they are closed.
  int open_;          ///< The nearest that may have mass, and the farthest that may get more.
  bool has_begun_ = false;
};

}  // namespace gpusim
