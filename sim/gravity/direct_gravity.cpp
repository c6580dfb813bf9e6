#include "kernels/pairs/active_pairs.hpp"
#include "sim/gravity/pair_gravity.hpp"

namespace gpusim {
namespace {

struct DirectStorage {
  Bodies bodies;
  ActivePairSums active_sums;

  DirectStorage(Device& device, const Problem& problem)
      : bodies(device, problem), active_sums(device, problem, problem.count / 2) {}
};

class Direct final : public PairGravity<DirectStorage> {
 public:
  explicit Direct(const GravityContext& context)
      : PairGravity(context),
        variant_(context.pipeline[SourcesStage::kKey].name),
        sources_(context.pipeline.make<SourcesStage>(work_.device, work_.problem)) {}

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
    stage(kActiveStage, [&] { storage_.active_sums(bodies_, work_.particles, active); });
    clock_.add_multiply_adds(direct_multiply_adds(work_.problem, active.count));
  }

  void find_potentials() override {
    stage(
        "potential", [&] { sources_->run(bodies_, Wanted::potentials); }, variant_);
  }

 private:
  std::string_view variant_;
  std::unique_ptr<SourcesStage> sources_;
};

const GravityRegistration direct_gravity_registration({.serves = has_method<Method::direct>,
                                                       .bytes = Direct::bytes_for,
                                                       .make = construct_gravity<Direct>});

}  // namespace
}  // namespace gpusim
