#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/spool.hpp"
#include "sim/trees/branches.hpp"
#include "sim/trees/tree_units.hpp"

namespace gpusim {

inline constexpr FileSeries kNodeSpool{"trees", ".nodes", 0, false, true};
inline constexpr FileSeries kMergerSpool{"trees", ".mergers", 0, false, true};

/// In the trees' units, and otherwise as a Subhalo. It has no padding.
struct TreeEntry {
  using Vector = std::array<float, 3>;

  std::int64_t main_progenitor;
  std::uint64_t most_bound_id;
  std::int32_t catalogue, group, subhalo, length, is_central;
  float mass, group_mass;  ///< The second is M200c, and 0 for a satellite.
  Vector position, velocity, spin;
  float velocity_dispersion, vmax, vmax_radius, half_mass_radius, peak_mass, peak_vmax;
};

/// All the nodes and mergers so far, in two spools. Only the first rank has any.
class TreeRecord {
 public:
  explicit TreeRecord(const Universe& universe) : units_(universe) {}

  /// After any load(), and before the rest.
  void open(RunFiles* files);
  void add(const HaloCatalogue& halos, const LinkedCatalogue& linked);

  [[nodiscard]] const TreeUnits& units() const { return units_; }
  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  [[nodiscard]] int catalogues() const { return static_cast<int>(times_.size()); }
  [[nodiscard]] std::int64_t first_node(int catalogue) const { return starts_[catalogue]; }
  [[nodiscard]] std::int64_t node_count() const { return starts_.back(); }

  void read_nodes(int catalogue, std::vector<TreeEntry>& nodes);
  [[nodiscard]] TreeEntry read_node(std::int64_t node);
  [[nodiscard]] std::vector<Merger> read_mergers();

  void save(Entries& entries);
  void load(const Entries& entries);

  /// Throws InputError unless the folder's spools reach as far as they did when this was saved.
  void require_spools(const std::filesystem::path& folder) const;

 private:
  TreeUnits units_;
  std::vector<double> times_;
  std::vector<std::int64_t> starts_{0};  ///< Of each catalogue's nodes, and then their count.
  std::int64_t merger_count_ = 0;
  std::optional<Spool> nodes_, mergers_;
};

}  // namespace gpusim
