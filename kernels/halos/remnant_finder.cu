#include "kernels/backend/counting_device.hpp"
#include "kernels/halos/remnant_finder.hpp"
#include "kernels/halos/remnant_neighbours.cuh"
#include "kernels/halos/remnant_shape.cuh"
#include "kernels/halos/remnant_unbinding.cuh"

namespace gpusim {
namespace remnant {
namespace {

/// Fewer bodies than this are bound by chance in any debris. They count only if they are heavy.
constexpr int kFewest = 10;

enum class SeedKind { densest, heaviest, deepest };

/// A small remnant in much debris is dense, a sun is heavy, and a wide cluster among any number of
/// dense clumps is deep.
constexpr std::array kSeeds{SeedKind::densest, SeedKind::heaviest, SeedKind::deepest,
                            SeedKind::densest, SeedKind::densest,  SeedKind::densest,
                            SeedKind::densest, SeedKind::densest};

struct SeedScore {
  Candidates all;
  const std::uint8_t* is_tried;
  SeedKind kind;

  GPUSIM_HD float operator()(std::int64_t row) const {
    if (is_tried[row] != 0 || all.masses[row] == 0) return 0;
    if (kind == SeedKind::deepest) return -all.accelerations[row].potential;
    return kind == SeedKind::densest ? all.densities[row] : all.masses[row];
  }
};

struct Enlist {
  Candidates all;
  const std::uint8_t* is_candidate;

  GPUSIM_HD void operator()(std::int64_t row) const {
    all.masses[row] = is_candidate[row] != 0 ? all.bodies[row].mass : 0;
    all.hosts[row] = is_candidate[row] != 0 ? static_cast<Row>(row) : kNoHost;
  }
};

/// Gives those in a binary the membership of their host. Counts the members.
struct FollowHost {
  Candidates all;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t row) const {
    Row host = all.hosts[row];
    if (host != row && host != kNoHost) {
      while (!all.is_own_host(host)) host = all.hosts[host];
      all.is_member[row] = all.is_member[host];
    }
    return {all.is_member[row]};
  }
};

struct MarkTried {
  Candidates all;
  Core core;
  std::uint8_t* is_tried;

  GPUSIM_HD void operator()(std::int64_t row) const {
    // Half of the core's radius, which leaves a clump beside this one its own seed.
    if (all.is_member[row] != 0 ||
        4 * all.squared_distance(row, core.centre) <= core.squared_radius)
      is_tried[row] = 1;
  }
};

Problem by_tree(Problem problem) {
  problem.method = Method::tree;
  return problem;
}

}  // namespace
}  // namespace remnant

RemnantFinder::RemnantFinder(Device& device, const Problem& problem, double potential_unit,
                             const std::array<double, kRadii>& shares,
                             std::span<const std::uint8_t> is_candidate)
    : potential_unit_(potential_unit),
      shares_(shares),
      sums_{device},
      bodies_(device, remnant::by_tree(problem)),
      tree_(bodies_),
      velocities_(device, problem.count),
      masses_(device, problem.count),
      densities_(device, problem.count),
      hosts_(device, problem.count),
      is_candidate_(device, problem.count),
      is_member_(device, problem.count),
      is_tried_(device, problem.count),
      is_bound_(device, problem.count),
      seed_(device, 1),
      profile_{{device, std::int64_t{ProfileBuffers::kCopies} * ProfileBuffers::kShells},
               {device, ProfileBuffers::kShells}} {
  device.copy(is_candidate_.data(), is_candidate.data(), is_candidate.size());
  device.synchronize();
}

std::uint64_t RemnantFinder::bytes_for(const Problem& problem) {
  return bytes_held_by<RemnantFinder>(problem, 1.0, decltype(shares_){},
                                      std::span<const std::uint8_t>());
}

RemnantFinder::Result RemnantFinder::find(const ReadoutSource& source) {
  using namespace remnant;
  const Candidates all{const_cast<Body*>(bodies_.data()),
                       const_cast<Vec3*>(bodies_.remainders()),
                       bodies_.accelerations(),
                       velocities_.data(),
                       masses_.data(),
                       densities_.data(),
                       hosts_.data(),
                       is_member_.data(),
                       potential_unit_};
  const Search search{all, bodies_.count(), tree_, sums_, profile_};
  sums_.device.clear(is_bound_.data(), is_bound_.bytes());
  load(search, source);
  const Means candidates = weighted_means(search, MassAbove{all, 0});
  if (candidates.weight == 0) return {};
  tree_.sort();
  sums_.device.copy(is_member_.data(), is_candidate_.data(), is_candidate_.bytes());
  survey_neighbours(search, candidates);
  find_bound(search, candidates.weight, candidates.weight / candidates.count);

  // The peak is that of the bound bodies alone, among which a binary still counts as one.
  sums_.device.copy(is_member_.data(), is_bound_.data(), is_bound_.bytes());
  const Means joined = weighted_means(search, MassOfMember{all});
  if (joined.weight == 0) return {};
  find_densities(search, joined);

  load(search, source);  // It parts the binaries again.
  sums_.device.copy(is_member_.data(), is_bound_.data(), is_bound_.bytes());
  const Means bound = weighted_means(search, MassOfMember{all});
  const Triple<double> centre = density_peak(search, bound);
  return {static_cast<std::int64_t>(fold_words<Fold::sum>(sums_, search.count, FollowHost{all})[0]),
          bound.weight / bodies_.problem().pair_mass_per_unit(), centre, bound.velocity,
          lagrangian_radii(search, centre, shares_)};
}

void RemnantFinder::load(const remnant::Search& search, const ReadoutSource& source) {
  bodies_.pack(*source.particles);
  read_vectors(source, Quantity::velocity, nullptr, 0, search.count,
               reinterpret_cast<float*>(velocities_.data()));
  search.each(remnant::Enlist{search.all, is_candidate_.data()});
}

void RemnantFinder::find_bound(const remnant::Search& search, double total_mass, double mean_mass) {
  using namespace remnant;
  const Candidates& all = search.all;
  Device& device = sums_.device;
  device.clear(is_tried_.data(), is_tried_.bytes());
  double best = 0;
  for (const SeedKind kind : kSeeds) {
    if (2 * best > total_mass) return;
    build_tree(search, MassAbove{all, 0});
    if (kind == SeedKind::deepest) walk_tree(tree_, Wanted::potentials);
    const std::optional<Highest> seed = highest(search, SeedScore{all, is_tried_.data(), kind});
    if (!seed) continue;
    for_each(device, 1, DescribeSeed{all, tree_.view(), seed->row, seed_.data()});
    const Guess guess = guess_members(search, download(device, seed_.data(), 1)[0]);
    if (guess.mass > best) {
      unbind(search, guess.core);
      const double mass = weighted_means(search, MassOfMember{all}).weight;
      const std::uint64_t count = fold_words<Fold::sum>(sums_, search.count, FollowHost{all})[0];
      const bool is_heavy = mass >= std::min(kFewest * mean_mass, total_mass / 4);
      if (mass > best && count >= (is_heavy ? 2 : kFewest)) {
        best = mass;
        device.copy(is_bound_.data(), is_member_.data(), is_bound_.bytes());
      }
    }
    search.each(MarkTried{all, guess.core, is_tried_.data()});
  }
}

}  // namespace gpusim
