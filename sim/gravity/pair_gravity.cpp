#include "sim/gravity/pair_gravity.hpp"

#include "kernels/mesh/padded_mesh.hpp"
#include "kernels/pairs/active_pairs.hpp"
#include "kernels/pairs/walk_rules.hpp"
#include "kernels/stages/extended_stages.hpp"
#include "sim/gravity/tree_stages.hpp"

namespace gpusim {
namespace {

constexpr const char* kActiveStage = "pair_sums";

/// Of summing all sources for so many targets. Any other kernel than Plummer's with one length
/// compares each pair's distance with its softening.
std::uint64_t direct_multiply_adds(const Problem& problem, std::int64_t targets) {
  const bool is_plain = problem.softening.is_plummer && !problem.softening.is_mixed();
  return targets * problem.count * (WalkCost<Range::whole>::kPoint + (is_plain ? 0 : 3));
}

class Direct final : public PairGravity {
 public:
  explicit Direct(const GravityContext& context)
      : PairGravity(context, {context.work.device, context.work.problem}),
        variant_(work_.problem.is_extended ? kExtendedVariant
                                           : context.pipeline[SourcesStage::kKey].name),
        sources_(work_.problem.is_extended
                     ? make_extended_sources()
                     : context.pipeline.make<SourcesStage>(work_.device, work_.problem)),
        active_sums_(work_.device, work_.problem, work_.problem.count / 2) {}

  void find_forces(bool /*with_far*/) override {
    pack();
    stage(
        kDirectStage, [&] { sources_->run(bodies_, Wanted::forces); }, variant_);
    clock_.add_multiply_adds(direct_multiply_adds(work_.problem, work_.problem.count));
  }

  /// The variants are up to twice as quick for each pair.
  void find_active_forces(const ActiveSet& active) override {
    if (active.is_all() || 2 * active.count > work_.problem.count) return find_forces(false);
    pack();
    stage(kActiveStage, [&] { active_sums_(bodies_, work_.particles, active); });
    clock_.add_multiply_adds(direct_multiply_adds(work_.problem, active.count));
  }

  void find_potentials() override {
    stage(
        "potential", [&] { sources_->run(bodies_, Wanted::potentials); }, variant_);
  }

 private:
  std::string_view variant_;
  std::unique_ptr<SourcesStage> sources_;
  ActivePairSums active_sums_;
};

/// Up to so many targets, summing all their pairs is quicker than sorting and walking.
std::int64_t most_summed_directly(const Problem& problem, DeviceKind kind) {
  return std::min(problem.count, kind == DeviceKind::gpu ? 200 + 150'000'000 / problem.count : 32);
}

class TreeGravity final : public PairGravity {
 public:
  explicit TreeGravity(const GravityContext& context)
      : PairGravity(context,
                    {context.work.device, context.work.problem, context.work.problem.count}),
        tree_(bodies_),
        stages_(context),
        most_direct_(most_summed_directly(work_.problem, work_.device.kind())),
        active_sums_(work_.device, work_.problem,
                     most_summed_directly(work_.problem, DeviceKind::gpu)) {}

  [[nodiscard]] const Tree* tree() const override { return has_tree_ ? &tree_ : nullptr; }

  void for_each_tree(const std::function<void(const Tree&)>& visit) override {
    if (!std::exchange(has_tree_, true)) {
      tree_.sort();
      tree_.build();
    }
    visit(tree_);
  }

  void find_forces(bool /*with_far*/) override { find_active_forces({}); }

  void find_active_forces(const ActiveSet& active) override {
    const std::int64_t targets = active.is_all() ? work_.problem.count : active.count;
    has_tree_ = targets > most_direct_;
    if (!has_tree_) {
      stage(kActiveStage, [&] {
        bodies_.pack_into(work_.particles, tree_.lend_room());
        active_sums_(bodies_, work_.particles, active);
      });
      return clock_.add_multiply_adds(direct_multiply_adds(work_.problem, targets));
    }
    pack();
    stages_.sort(tree_, {}, active);
    stages_.build(tree_);
    stages_.walk(tree_);
  }

  void find_potentials() override {
    stage("potential",
          [&] { for_each_tree([](const Tree& tree) { walk_tree(tree, Wanted::potentials); }); });
  }

 private:
  Tree tree_;
  TreeStages stages_;
  bool has_tree_ = true;  ///< Or else the last forces were summed directly.
  std::int64_t most_direct_;
  ActivePairSums active_sums_;
};

/// The mesh does the pairs that are both on it, and the tree all the others.
class IsolatedMesh final : public PairGravity {
 public:
  explicit IsolatedMesh(const GravityContext& context)
      : PairGravity(context, {context.work.device, context.work.problem}),
        tree_(bodies_),
        stages_(context),
        mesh_(work_) {}

  [[nodiscard]] const Tree* tree() const override { return &tree_; }

  void find_forces(bool /*with_far*/) override { find_accelerations(false); }

  /// The mesh adds to forces and potentials at once, so this finds the same forces again.
  void find_potentials() override {
    if (outside_ > 0) find_accelerations(true);
  }

  DensityField find_density() override {
    stage("reset", [&] {
      work_.device.clear(work_.mesh_words.data(), work_.problem.mesh.words() * sizeof(Word));
      work_.device.clear(work_.carry_entries.data(), work_.carry_entries.bytes());
    });
    stage("deposit", [&] { outside_ = mesh_.deposit(work_.density_with_carries()); });
    return work_.density_with_carries();
  }

 private:
  void find_accelerations(bool with_potentials) {
    const DensityField density = find_density();
    stage("solve", [&] { mesh_.solve(density); });
    if (outside_ > 0) {
      pack();
      stages_.sort(tree_);
      walk(mesh_.inside(), 0, with_potentials);  // From those outside, on all.
      walk(0, mesh_.inside(), with_potentials);  // From all, on those outside.
    }
    stage("gather", [&] {
      if (outside_ == 0)
        work_.device.clear(bodies_.accelerations(), bodies_.count() * sizeof(Acceleration));
      mesh_.gather(bodies_.accelerations());
    });
  }

  void walk(float hollow_sources, float hollow_targets, bool with_potentials) {
    stages_.build(tree_, hollow_sources);
    stages_.walk(tree_, hollow_targets);
    if (with_potentials)
      stage("potential", [&] { walk_tree(tree_, Wanted::potentials, hollow_targets); });
  }

  Tree tree_;
  TreeStages stages_;
  PaddedMesh mesh_;
  std::uint64_t outside_ = 0;
};

}  // namespace

std::unique_ptr<Gravity> make_pair_gravity(const GravityContext& context) {
  switch (context.work.problem.method) {
    case Method::direct:
      return std::make_unique<Direct>(context);
    case Method::treepm:
      return make_treepm(context);
    case Method::isolated_mesh:
      return std::make_unique<IsolatedMesh>(context);
    case Method::tree:
      return std::make_unique<TreeGravity>(context);
    default:
      return make_gravity(context);
  }
}

std::uint64_t pair_gravity_bytes(const Problem& problem) {
  if (problem.method == Method::treepm) return treepm_bytes(problem);
  if (problem.method == Method::tree) {
    return Bodies::bytes_for(problem, problem.count) + Tree::bytes_for(problem) +
           ActivePairSums::bytes_for(problem, most_summed_directly(problem, DeviceKind::gpu));
  }
  return Bodies::bytes_for(problem) +
         (problem.method == Method::direct
              ? ActivePairSums::bytes_for(problem, problem.count / 2)
              : Tree::bytes_for(problem) + PaddedMesh::bytes_for(problem));
}

}  // namespace gpusim
