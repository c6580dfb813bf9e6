#pragma once

#include <optional>

#include "kernels/backend/fold.cuh"
#include "kernels/halos/remnant_finder.hpp"

// What the stages of the remnant finder share. Masses are in the pair force's unit, in which they
// add up to less than 1, and a density is a mass over the cube of a radius.

namespace gpusim::remnant {

/// How many neighbours give a density.
inline constexpr int kNeighbours = 16;

/// The host of a particle that is no candidate.
inline constexpr Row kNoHost = ~Row{0};

GPUSIM_HD double squared_difference(const Triple<double>& a, const Triple<double>& b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

/// The particles, by row. One member of a binary, its host, stands for both at their centre of
/// mass.
struct Candidates {
  Body* bodies;      ///< The tree's sources, whose masses each stage sets for itself.
  Vec3* remainders;  ///< Null unless the positions are extended.
  const Acceleration* accelerations;
  Vec3* velocities;
  float* masses;
  float* densities;
  Row* hosts;  ///< A candidate's own row, unless another stands for it.
  std::uint8_t* is_member;
  double potential_unit;  ///< A pair potential of 1, in the square of the unit of velocity.

  [[nodiscard]] GPUSIM_HD bool is_own_host(std::int64_t row) const { return hosts[row] == row; }

  [[nodiscard]] GPUSIM_HD Extended<Vec3> extended(std::int64_t row) const {
    return {bodies[row].position, remainders == nullptr ? Vec3{} : remainders[row]};
  }
  [[nodiscard]] GPUSIM_HD Triple<double> position(std::int64_t row) const {
    return in_doubles(extended(row));
  }
  [[nodiscard]] GPUSIM_HD float squared_distance(std::int64_t row, const Triple<double>& to) const {
    return static_cast<float>(squared_difference(position(row), to));
  }

  /// Per unit mass, and in the unit of the pair potential.
  [[nodiscard]] GPUSIM_HD double kinetic(std::int64_t row, const Triple<double>& frame) const {
    return squared_difference(in_doubles(velocities[row]), frame) / (2 * potential_unit);
  }
};

/// The candidates, with what the host works on them with.
struct Search {
  Candidates all;
  std::int64_t count;
  Tree& tree;
  const FoldScratch& sums;
  const RemnantFinder::ProfileBuffers& profile;

  template <class Functor>
  void each(const Functor& functor) const {
    for_each(sums.device, count, functor);
  }
};

template <class MassOf>
struct SetSource {
  Body* bodies;
  MassOf mass_of;

  GPUSIM_HD void operator()(std::int64_t row) const { bodies[row].mass = mass_of(row); }
};

/// Builds the tree's nodes, with mass_of(row) for each body.
template <class MassOf>
void build_tree(const Search& search, const MassOf& mass_of) {
  search.each(SetSource<MassOf>{search.all.bodies, mass_of});
  search.tree.build();
}

struct MassAbove {
  Candidates all;
  float least;

  GPUSIM_HD float operator()(std::int64_t row) const {
    return all.masses[row] > least ? all.masses[row] : 0;
  }
};

struct MassOfMember {
  Candidates all;

  GPUSIM_HD float operator()(std::int64_t row) const {
    return all.is_member[row] != 0 ? all.masses[row] : 0;
  }
};

struct HeavyMember {
  Candidates all;
  float least;

  GPUSIM_HD float operator()(std::int64_t row) const {
    return all.is_member[row] != 0 ? MassAbove{all, least}(row) : 0;
  }
};

template <class WeightOf>
struct WeightedTerms {
  Candidates all;
  WeightOf weight_of;

  GPUSIM_HD std::array<double, 8> operator()(std::int64_t row) const {
    const double w = weight_of(row);
    if (w == 0) return {};
    const Triple<double> x = all.position(row);
    const Vec3 v = all.velocities[row];
    return {1, w, w * x.x, w * x.y, w * x.z, w * v.x, w * v.y, w * v.z};
  }
};

/// Of those whose weight is not zero. All is zero if there are none.
struct Means {
  double count = 0;
  double weight = 0;
  Triple<double> position{}, velocity{};
};

template <class WeightOf>
Means weighted_means(const Search& search, const WeightOf& weight_of) {
  const auto [count, w, x, y, z, vx, vy, vz] =
      sum_terms(search.sums, search.count, WeightedTerms<WeightOf>{search.all, weight_of});
  if (w == 0) return {};
  return {count, w, {x / w, y / w, z / w}, {vx / w, vy / w, vz / w}};
}

/// The weights of those within a sphere, and else zero.
template <class WeightOf>
struct Within {
  Candidates all;
  WeightOf weight_of;
  Triple<double> centre;
  float squared_radius;

  GPUSIM_HD float operator()(std::int64_t row) const {
    return all.squared_distance(row, centre) <= squared_radius ? weight_of(row) : 0;
  }
};

template <class WeightOf>
Means means_within(const Search& search, const WeightOf& weight_of, const Triple<double>& centre,
                   float squared_radius) {
  return weighted_means(search, Within<WeightOf>{search.all, weight_of, centre, squared_radius});
}

/// Positive floats order as their bits do.
template <class ScoreOf>
struct ScoreAndRow {
  ScoreOf score_of;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t row) const {
    const float score = score_of(row);
    return {score > 0 ? std::uint64_t{as_word(score)} << 32U | static_cast<Row>(~row) : 0};
  }
};

struct Highest {
  Row row;
  float score;
};

/// The first row of the highest score, if any is positive.
template <class ScoreOf>
std::optional<Highest> highest(const Search& search, const ScoreOf& score_of) {
  const std::uint64_t word =
      fold_words<Fold::maximum>(search.sums, search.count, ScoreAndRow<ScoreOf>{score_of})[0];
  if (word == 0) return std::nullopt;
  return Highest{static_cast<Row>(~word), as_float(static_cast<Word>(word >> 32U))};
}

/// The mass in shells about a centre, four to each doubling of the radius.
class Profile {
 public:
  static constexpr int kShells = RemnantFinder::ProfileBuffers::kShells;
  static constexpr int kCopies = RemnantFinder::ProfileBuffers::kCopies;

  GPUSIM_HD static int shell_of(float squared_distance) {
    return static_cast<int>(as_word(lesser(greater(squared_distance, 0x1p-80F), 0x1p120F)) >> 22U);
  }

  template <class MassOf>
  struct AddToShell {
    Candidates all;
    MassOf mass_of;
    Triple<double> centre;
    std::uint32_t rows_of_copy;
    std::uint64_t* sums;

    GPUSIM_HD void operator()(std::int64_t row) const {
      const float mass = mass_of(row);
      if (mass == 0) return;
      const int shell = shell_of(all.squared_distance(row, centre));
      atomic_add(sums[static_cast<Row>(row) / rows_of_copy * kShells + shell],
                 static_cast<std::uint64_t>(0x1p60F * mass));
    }
  };

  template <class MassOf>
  Profile(const Search& search, const MassOf& mass_of, const Triple<double>& centre) {
    const Buffer<std::uint64_t>& sums = search.profile.masses;
    search.sums.device.clear(sums.data(), sums.bytes());
    const auto rows_of_copy = static_cast<std::uint32_t>(search.count / kCopies + 1);
    search.each(AddToShell<MassOf>{search.all, mass_of, centre, rows_of_copy, sums.data()});
    const std::vector<std::uint64_t> copies =
        download(search.sums.device, sums.data(), sums.size());
    std::uint64_t total = 0;
    for (int shell = 0; shell < kShells; ++shell) {
      for (int copy = 0; copy < kCopies; ++copy) total += copies[copy * kShells + shell];
      enclosed_[shell] = 0x1p-60 * static_cast<double>(total);
    }
  }

  [[nodiscard]] double mass() const { return enclosed_.back(); }

  /// Of the largest sphere that is denser than this; 0 if none is.
  [[nodiscard]] float squared_radius_denser_than(double density) const {
    for (int shell = shell_of(INFINITY); shell >= shell_of(0); --shell) {
      const double square = squared_inner_edge(shell + 1);
      if (enclosed_[shell] > density * square * std::sqrt(square))
        return static_cast<float>(square);
    }
    return 0;
  }

  [[nodiscard]] float squared_radius_holding(double share) const {
    const auto* shell = std::ranges::lower_bound(enclosed_, share * mass());
    return squared_inner_edge(static_cast<int>(shell - enclosed_.data()) + 1);
  }

  /// For each shell, minus the potential at its inner edge if every shell's mass lay at its own.
  /// That is on average 9 % too deep.
  [[nodiscard]] std::array<float, kShells> depths() const {
    std::array<float, kShells> depths{};
    double from_outside = 0;
    for (int shell = shell_of(INFINITY); shell >= shell_of(0); --shell) {
      const double radius = std::sqrt(squared_inner_edge(shell));
      depths[shell] = static_cast<float>(enclosed_[shell] / radius + from_outside);
      from_outside += (enclosed_[shell] - enclosed_[shell - 1]) / radius;
    }
    return depths;
  }

 private:
  static float squared_inner_edge(int shell) { return as_float(static_cast<Word>(shell) << 22U); }

  std::array<double, kShells> enclosed_{};  ///< Within each shell's outer edge.
};

}  // namespace gpusim::remnant
