#include "kernels/mesh/padded_mesh.hpp"
#include "sim/gravity/pair_gravity.hpp"
#include "sim/gravity/tree_stages.hpp"

namespace gpusim {
namespace {

struct IsolatedStorage {
  Bodies bodies;
  Tree tree{bodies};

  IsolatedStorage(Device& device, const Problem& problem) : bodies(device, problem) {}
};

/// The mesh does the pairs that are both on it, and the tree all the others.
class IsolatedMesh final : public PairGravity<IsolatedStorage> {
 public:
  explicit IsolatedMesh(const GravityContext& context)
      : PairGravity(context), stages_(context), mesh_(work_) {}

  static std::uint64_t bytes_for(DeviceKind kind, const Problem& problem) {
    return PairGravity::bytes_for(kind, problem) + PaddedMesh::bytes_for(problem);
  }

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
    stages_.build(tree_, {}, hollow_sources);
    stages_.walk(tree_, hollow_targets);
    if (with_potentials)
      stage("potential", [&] { walk_tree(tree_, Wanted::potentials, hollow_targets); });
  }

  Tree& tree_ = storage_.tree;
  TreeStages stages_;
  PaddedMesh mesh_;
  std::uint64_t outside_ = 0;
};

const GravityRegistration isolated_mesh_registration({.serves = has_method<Method::isolated_mesh>,
                                                      .bytes = IsolatedMesh::bytes_for,
                                                      .make = construct_gravity<IsolatedMesh>});

}  // namespace
}  // namespace gpusim
