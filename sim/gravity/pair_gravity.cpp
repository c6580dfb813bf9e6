#include <optional>
#include <stdexcept>

#include "kernels/gravity/extended_stages.hpp"
#include "kernels/gravity/far_gather.hpp"
#include "kernels/gravity/padded_mesh.hpp"
#include "kernels/gravity/push_by_pulls.hpp"
#include "kernels/gravity/tree_walk.hpp"
#include "kernels/solver/split_solver.hpp"
#include "sim/gravity/mesh_stages.hpp"

namespace gpusim {
namespace {

/// With room for the bodies of a rank's neighbours.
Problem with_neighbours(Problem problem) {
  problem.count += Neighbours::expected(problem, problem.cutoff);
  return problem;
}

/// The methods that leave a pull for each row.
class PairGravity : public Gravity {
 public:
  explicit PairGravity(const GravityContext& context)
      : work_(context.work),
        clock_(context.clock),
        bodies_(work_.device, with_neighbours(work_.problem)) {}

  [[nodiscard]] ForceField forces() const override { return {.pulls = bodies_.pulls()}; }
  DensityField find_density() override { throw std::logic_error("this method has no mesh"); }

  void push(const KickDrift& update) override {
    clock_.time("kick+drift", "", [&] {
      push_by_pulls(work_, forces(), update);
      return work_.problem.count * (4 * sizeof(Vec3) + sizeof(Row) + sizeof(Pull));
    });
  }

 protected:
  /// For a stage that arithmetic bounds, or whose bytes depend on the particles.
  template <class Work>
  void stage(const char* name, Work work, std::string_view variant = "") {
    clock_.time(name, variant, [&] {
      work();
      return 0;
    });
  }

  virtual void pack() {
    clock_.time("pack", "", [&] {
      bodies_.pack(work_.particles);
      return work_.problem.count * (sizeof(Vec3) + sizeof(Row) + sizeof(Body));
    });
  }

  Workspace& work_;
  StageClock& clock_;
  Bodies bodies_;
};

class Direct final : public PairGravity {
 public:
  explicit Direct(const GravityContext& context)
      : PairGravity(context),
        variant_(work_.problem.is_extended ? kExtendedVariant
                                           : context.pipeline[SourcesStage::kKey].name),
        sources_(work_.problem.is_extended
                     ? make_extended_sources()
                     : context.pipeline.make<SourcesStage>(work_.device, work_.problem)) {}

  void find_forces(bool /*with_far*/) override {
    pack();
    stage(
        kDirectStage, [&] { sources_->run(bodies_, Wanted::forces); }, variant_);
  }

  void find_potentials() override {
    stage(
        "potential", [&] { sources_->run(bodies_, Wanted::potentials); }, variant_);
  }

 private:
  std::string_view variant_;
  std::unique_ptr<SourcesStage> sources_;
};

class TreeGravity : public PairGravity {
 public:
  explicit TreeGravity(const GravityContext& context) : PairGravity(context), tree_(bodies_) {}

  [[nodiscard]] const Tree* tree() const override { return &*tree_; }

  void find_forces(bool /*with_far*/) override {
    pack();
    stage("tree_sort", [&] { tree_->sort(); });
    stage("tree_build", [&] { tree_->build(); });
    stage("tree_walk", [&] { walk_tree(*tree_, Wanted::forces); });
  }

  void find_potentials() override {
    stage("potential", [&] { walk_tree(*tree_, Wanted::potentials); });
  }

 protected:
  std::optional<Tree> tree_;
};

class TreePm final : public TreeGravity {
 public:
  explicit TreePm(const GravityContext& context)
      : TreeGravity(context),
        mesh_(context,
              [this](const DensityField& field) {
                return make_split_solver(work_.device, field, work_.problem);
              }),
        far_pulls_(work_.device, work_.problem.count) {
    const Problem& problem = work_.problem;
    if (problem.ranks.are_several()) neighbours_.emplace(work_.device, problem, problem.cutoff);
  }

  void find_forces(bool with_far) override {
    TreeGravity::find_forces(with_far);
    if (!with_far) return;
    mesh_.find_potential();
    clock_.time("gather", "", [&] {
      gather_far_pulls(*tree_, work_.potential(), far_pulls_.data());
      return work_.problem.count * (sizeof(Body) + sizeof(Row) + sizeof(Pull)) +
             mesh_bytes(work_.problem);
    });
  }

  [[nodiscard]] ForceField forces() const override {
    return {.pulls = bodies_.pulls(), .far_pulls = far_pulls_.data()};
  }

  DensityField find_density() override { return mesh_.find_density(true); }

 private:
  void pack() override {
    if (!neighbours_) return TreeGravity::pack();
    stage("pack", [&] {
      const std::int64_t copies = neighbours_->plan(work_.particles);
      make_room(work_.problem.count + copies);
      bodies_.pack(work_.particles);
      bodies_.add_copies(work_.particles, *neighbours_, copies);
    });
  }

  void make_room(std::int64_t bodies) {
    if (bodies <= bodies_.capacity()) return;
    Problem roomy = work_.problem;
    roomy.count = ParticleStore::room_for(bodies);
    require_sortable(roomy.count);
    tree_.reset();
    bodies_ = Bodies(work_.device, roomy);
    tree_.emplace(bodies_);
  }

  std::optional<Neighbours> neighbours_;
  MeshStages mesh_;
  Buffer<Pull> far_pulls_;
};

/// The mesh does the pairs that are both on it, and the tree all the others.
class IsolatedMesh final : public TreeGravity {
 public:
  explicit IsolatedMesh(const GravityContext& context) : TreeGravity(context), mesh_(work_) {}

  void find_forces(bool /*with_far*/) override { find_pulls(false); }

  /// The mesh adds to forces and potentials at once, so this finds the same forces again.
  void find_potentials() override {
    if (outside_ > 0) find_pulls(true);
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
  void find_pulls(bool with_potentials) {
    const DensityField density = find_density();
    stage("solve", [&] { mesh_.solve(density); });
    if (outside_ > 0) {
      pack();
      stage("tree_sort", [&] { tree_->sort(); });
      walk(mesh_.inside(), 0, with_potentials);  // From those outside, on all.
      walk(0, mesh_.inside(), with_potentials);  // From all, on those outside.
    }
    stage("gather", [&] {
      if (outside_ == 0) work_.device.clear(bodies_.pulls(), bodies_.count() * sizeof(Pull));
      mesh_.gather(bodies_.pulls());
    });
  }

  void walk(float hollow_sources, float hollow_targets, bool with_potentials) {
    stage("tree_build", [&] { tree_->build(hollow_sources); });
    stage("tree_walk", [&] {
      walk_tree(*tree_, Wanted::forces, hollow_targets);
      if (with_potentials) walk_tree(*tree_, Wanted::potentials, hollow_targets);
    });
  }

  PaddedMesh mesh_;
  std::uint64_t outside_ = 0;
};

}  // namespace

std::unique_ptr<Gravity> make_pair_gravity(const GravityContext& context) {
  switch (context.work.problem.method) {
    case Method::direct:
      return std::make_unique<Direct>(context);
    case Method::treepm:
      return std::make_unique<TreePm>(context);
    case Method::isolated_mesh:
      return std::make_unique<IsolatedMesh>(context);
    case Method::tree:
      return std::make_unique<TreeGravity>(context);
    default:
      return make_gravity(context);
  }
}

std::uint64_t pair_gravity_bytes(const Problem& problem) {
  const Method method = problem.method;
  const Problem bodies = with_neighbours(problem);
  std::uint64_t bytes =
      Bodies::bytes_for(bodies) + Neighbours::bytes_for(bodies.count - problem.count);
  if (method != Method::direct) bytes += Tree::bytes_for(bodies);
  if (method == Method::treepm) bytes += split_solver_bytes(problem) + problem.count * sizeof(Pull);
  if (method == Method::isolated_mesh) bytes += PaddedMesh::bytes_for(problem);
  return bytes;
}

}  // namespace gpusim
