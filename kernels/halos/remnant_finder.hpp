#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/pairs/tree.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

namespace remnant {
struct Search;
}

/// Finds the most massive clump of an isolated system that its own gravity binds. The result
/// depends on the particles alone: not on their layout, nor on an earlier call.
class RemnantFinder {
 public:
  static constexpr int kRadii = 5;

  /// In internal units and fixed-point mass. All is zero where nothing is bound.
  struct Result {
    std::int64_t count = 0;
    double mass = 0;
    Triple<double> centre{};             ///< The peak of the density.
    Triple<double> velocity{};           ///< The mean by mass.
    std::array<double, kRadii> radii{};  ///< About that centre.
  };

  /// Where the search for a clump starts.
  struct Seed {
    Triple<double> position, velocity;
    double density;
  };

  struct ProfileBuffers {
    static constexpr int kShells = 512;
    static constexpr int kCopies = 16;  ///< Of the masses, so that few threads add to the same.

    Buffer<std::uint64_t> masses;
    Buffer<float> depths;
  };

  /// `potential_unit` is a pair potential of 1, in the square of the unit of velocity. The radii
  /// hold `shares` of the bound mass. `is_candidate` has 1 for each row that takes part, and 0 for
  /// those that neither bind nor are bound.
  RemnantFinder(Device& device, const Problem& problem, double potential_unit,
                const std::array<double, kRadii>& shares,
                std::span<const std::uint8_t> is_candidate);

  static std::uint64_t bytes_for(const Problem& problem);

  /// `source` must be synchronised, and have the slot of each row.
  Result find(const ReadoutSource& source);

  /// On the device, by row: 1 for those that the last call found bound, and else 0.
  [[nodiscard]] const std::uint8_t* is_bound() const { return is_bound_.data(); }

 private:
  void load(const remnant::Search& search, const ReadoutSource& source);
  void find_bound(const remnant::Search& search, double total_mass, double mean_mass);

  double potential_unit_;
  std::array<double, kRadii> shares_;
  FoldScratch sums_;
  Bodies bodies_;
  Tree tree_;
  Buffer<Vec3> velocities_;
  Buffer<float> masses_, densities_;
  Buffer<Row> hosts_;
  Buffer<std::uint8_t> is_candidate_, is_member_, is_tried_, is_bound_;
  Buffer<Seed> seed_;
  ProfileBuffers profile_;
};

}  // namespace gpusim
