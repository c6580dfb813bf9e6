#include "sim/gravity/treepm.hpp"

#include <algorithm>
#include <optional>

#include "kernels/pairs/far_gather.hpp"
#include "kernels/pairs/near_pairs.hpp"
#include "kernels/ranks/slab_balance.hpp"
#include "sim/gravity/mesh_stages.hpp"
#include "sim/gravity/pair_gravity.hpp"
#include "sim/gravity/tree_stages.hpp"

namespace gpusim {
namespace {

/// With capacity for the bodies of a rank's neighbours.
Problem with_neighbours(Problem problem) {
  problem.count += Neighbours::expected(problem, problem.cutoff);
  return problem;
}

/// The copies' own memory is small, so it has more to spare.
Problem with_spare_copies(const Problem& problem) {
  Problem larger = with_neighbours(problem);
  if (problem.ranks.are_several()) larger.count += problem.count / 20 + 256;
  return larger;
}

/// How many of these bodies a tree should hold. A sixteenth of them take about 4 bytes for each.
std::int64_t tree_limit(const Problem& bodies, std::int64_t most_in_one_tree) {
  return std::min(bodies.count, std::max(most_in_one_tree, bodies.count / 16));
}

struct TreePmStorage {
  Bodies bodies;
  RegionFinder regions;
  NearPairSums near_sums;
  Buffer<Acceleration> far_accelerations;
  Buffer<std::uint64_t> pair_work;
  Tree::Loans loans;
  std::optional<Tree> tree;

  /// The short range is done before the long one, so the tree can lie in the memory of that.
  TreePmStorage(Device& device, const Problem& problem, const Workspace* work = nullptr,
                std::int64_t most_in_one_tree = kMostInOneTree)
      : bodies(device, with_spare_copies(problem), problem.count),
        regions(device, problem),
        near_sums(device),
        far_accelerations(device, problem.count),
        pair_work(device, balanced_bins(problem)),
        loans{.for_nodes = {work == nullptr ? nullptr : work->mesh_words.data(),
                            problem.mesh.words() * sizeof(Word)},
              .for_bodies = {far_accelerations.data(), far_accelerations.bytes()},
              .for_rows = {nullptr, problem.count * sizeof(Row)}},
        tree(std::in_place, bodies, tree_limit(with_neighbours(problem), most_in_one_tree), loans) {
  }
};

class TreePm final : public PairGravity<TreePmStorage> {
 public:
  explicit TreePm(const GravityContext& context, std::int64_t most_in_one_tree = kMostInOneTree)
      : PairGravity(context, &context.work, most_in_one_tree),
        most_in_one_tree_(most_in_one_tree),
        stages_(context),
        mesh_(context) {
    const Problem& problem = work_.problem;
    if (problem.ranks.are_several()) neighbours_.emplace(work_.device, problem, problem.cutoff);
  }

  static std::uint64_t bytes_for(DeviceKind kind, const Problem& problem) {
    return PairGravity::bytes_for(kind, problem) + MeshStages::bytes_for(kind, problem) +
           Neighbours::bytes_for(Neighbours::expected(problem, problem.cutoff));
  }

  void find_forces(bool with_far) override {
    mesh_.solver().set_filter(std::nullopt);
    forget_work();
    build_trees({}, [&] { walk(); });
    if (with_far) find_far_forces();
  }

  void find_active_forces(const ActiveSet& active) override {
    if (NearPairSums::suit(bodies_, active)) {
      return stage(kActiveStage, [&] {
        has_far_ = false;
        bodies_.pack(work_.particles);
        storage_.near_sums(bodies_, storage_.regions.around(bodies_, active), active,
                           reinterpret_cast<std::uint32_t*>(storage_.far_accelerations.data()));
      });
    }
    build_trees(
        active, [&] { walk(); }, true);
  }

  void find_smooth_forces(const LatticeFilter& filter) override {
    mesh_.solver().set_filter(filter);
    forget_work();
    find_far_forces();
    work_.device.clear(bodies_.accelerations(), work_.problem.count * sizeof(Acceleration));
  }

  void set_tolerance(float tolerance) override { tolerance_ = tolerance; }

  void find_potentials() override {
    clock_.time_as_one("potential", [&] {
      const bool had_far = has_far_;
      build_trees({}, [&] { walk_tree(*tree_, Wanted::potentials); });
      if (had_far) find_far_forces();
    });
  }

  [[nodiscard]] ForceField forces() const override {
    return {.accelerations = bodies_.accelerations(),
            .far_accelerations = storage_.far_accelerations.data()};
  }

  [[nodiscard]] const std::uint64_t* pair_work() const override {
    return storage_.pair_work.data();
  }

  [[nodiscard]] const ModeGains* mode_gains() const override { return mesh_.mode_gains(); }

  DensityField find_density() override { return mesh_.find_density(true); }

 private:
  /// Calls use() with each of the trees that the active particles need.
  template <class Use>
  void build_trees(const ActiveSet& active, Use use, bool may_have_strayed = false) {
    has_far_ = false;
    RegionFinder::Plan plan{};
    stage("pack", [&] {
      neighbours_ ? pack_with_neighbours(may_have_strayed) : bodies_.pack(work_.particles);
      bodies_.set_tolerance(tolerance_);
      plan =
          storage_.regions.plan(bodies_, active, tree_limit(bodies_.problem(), most_in_one_tree_));
      if (plan.most_bodies <= tree_->capacity()) return;
      tree_.reset();
      tree_.emplace(bodies_, ParticleStore::capacity_for(plan.most_bodies), storage_.loans);
    });
    tree_->find_rows_at(work_.spare.data());  // A permutation trades it for a column.
    for (const Region& region : plan.regions) {
      stages_.sort(*tree_, region);
      stages_.build(*tree_, active);
      use();
    }
  }

  void pack_with_neighbours(bool may_have_strayed) {
    const std::int64_t copies = neighbours_->plan(
        work_.particles, may_have_strayed ? neighbours_->farthest_stray(work_.particles) : 0);
    if (const std::int64_t slots = bodies_.slots(); slots + copies > bodies_.capacity()) {
      Problem larger = work_.problem;
      larger.count = slots + ParticleStore::capacity_for(copies);
      require_sortable(larger.count);
      bodies_ = Bodies(work_.device, larger, slots);
    }
    bodies_.pack(work_.particles);
    bodies_.add_copies(work_.particles, *neighbours_, copies);
  }

  void walk() { stages_.walk(*tree_, 0, storage_.pair_work.data()); }

  void forget_work() {
    if (storage_.pair_work.size() > 0)
      work_.device.clear(storage_.pair_work.data(), storage_.pair_work.bytes());
  }

  void find_far_forces() {
    has_far_ = true;
    mesh_.find_potential();
    clock_.time("gather", "", [&] {
      gather_far_accelerations(work_, storage_.far_accelerations.data());
      return work_.problem.count * (sizeof(Vec3) + sizeof(Row) + sizeof(Acceleration)) +
             mesh_bytes(work_.problem);
    });
  }

  std::int64_t most_in_one_tree_;
  std::optional<Tree>& tree_ = storage_.tree;
  TreeStages stages_;
  float tolerance_ = work_.problem.tolerance;
  bool has_far_ = false;
  std::optional<Neighbours> neighbours_;
  MeshStages mesh_;
};

const GravityRegistration treepm_registration({.serves = has_method<Method::treepm>,
                                               .bytes = TreePm::bytes_for,
                                               .make = construct_gravity<TreePm>});

}  // namespace

std::unique_ptr<Gravity> make_treepm(const GravityContext& context, std::int64_t most_in_one_tree) {
  return std::make_unique<TreePm>(context, most_in_one_tree);
}

}  // namespace gpusim
