#pragma once

#include "kernels/halos/remnant_candidates.cuh"

// The centre and the Lagrangian radii of the members.

namespace gpusim::remnant {

struct DensityAbove {
  Candidates all;
  float level;

  GPUSIM_HD float operator()(std::int64_t row) const {
    return all.is_member[row] != 0 ? greater(all.densities[row] - level, 0) : 0;
  }
};

/// The densest member lies anywhere in a core. So this is the mean position of those around it,
/// weighted by how far their density exceeds a sixteenth of the highest.
inline Triple<double> density_peak(const Search& search, const Means& whole) {
  const Candidates& all = search.all;
  // Neighbours cannot resolve a few bodies that have much of the mass, such as a sun.
  const Means heavy =
      weighted_means(search, HeavyMember{all, static_cast<float>(whole.weight / kNeighbours)});
  if (heavy.weight > whole.weight / 4) return heavy.position;

  const std::optional<Highest> densest = highest(search, DensityAbove{all, 0});
  if (!densest) return whole.position;
  const float level = densest->score / 16;
  Triple<double> centre =
      in_doubles(download(search.sums.device, all.bodies + densest->row, 1)[0].position);
  if (all.remainders != nullptr) {
    const Vec3 rest = download(search.sums.device, all.remainders + densest->row, 1)[0];
    centre = {centre.x + rest.x, centre.y + rest.y, centre.z + rest.z};
  }
  for (int round = 0; round < 4; ++round) {
    const float square =
        Profile(search, MassOfMember{all}, centre).squared_radius_denser_than(level);
    const Means peak = means_within(search, DensityAbove{all, level}, centre, square);
    if (peak.weight > 0) centre = peak.position;
  }
  return centre;
}

using Radii = std::array<double, RemnantFinder::kRadii>;

/// The members' mass within each of some distances, given by their bits, and then all of it.
struct MassWithin {
  Candidates all;
  Triple<double> centre;
  std::array<Word, RemnantFinder::kRadii> limits;

  GPUSIM_HD std::array<std::uint64_t, RemnantFinder::kRadii + 1> operator()(
      std::int64_t row) const {
    std::array<std::uint64_t, RemnantFinder::kRadii + 1> masses{};
    if (all.is_member[row] == 0) return masses;
    const Word distance = as_word(sqrtf(all.squared_distance(row, centre)));
    const auto mass = static_cast<std::uint64_t>(0x1p52F * all.masses[row]);
    GPUSIM_UNROLL
    for (int i = 0; i < RemnantFinder::kRadii; ++i) masses[i] = distance < limits[i] ? mass : 0;
    masses[RemnantFinder::kRadii] = mass;
    return masses;
  }
};

/// The least distances up to which the members have `shares` of their mass, found a bit at a time.
inline Radii lagrangian_radii(const Search& search, const Triple<double>& centre,
                              const Radii& shares) {
  std::array<Word, RemnantFinder::kRadii> found{};
  for (Word bit = 1U << 30U; bit != 0; bit >>= 1U) {
    MassWithin within{search.all, centre, found};
    for (Word& limit : within.limits) limit |= bit;
    const auto masses = fold_words<Fold::sum>(search.sums, search.count, within);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (static_cast<double>(masses[i]) < shares[i] * static_cast<double>(masses.back()))
        found[i] |= bit;
    }
  }
  Radii radii{};
  for (std::size_t i = 0; i < radii.size(); ++i) radii[i] = as_float(found[i]);
  return radii;
}

}  // namespace gpusim::remnant
