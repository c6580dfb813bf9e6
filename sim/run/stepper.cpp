#include "sim/run/stepper.hpp"

#include <utility>

namespace gpusim {

Stepper::Stepper(const Problem& problem, ParticleStore particles, const Pipeline& pipeline,
                 StageClock& clock)
    : pipeline_(pipeline),
      clock_(&clock),
      work_(problem, std::move(particles), pipeline.reorders()),
      order_(pipeline.make<OrderStage>(work_.device, problem)),
      permute_(pipeline.make<PermuteStage>(work_.device, problem)) {
  const GravityContext context{work_, pipeline_, clock};
  gravity_ = problem.method == Method::periodic_mesh ? make_periodic_mesh(context)
                                                     : make_pair_gravity(context);
}

void Stepper::order(std::int64_t step, std::int64_t steps_left) {
  if (order_->due(work_, step, steps_left)) reorder();
}

void Stepper::reorder() {
  clock_->time("order", pipeline_[OrderStage::kKey].name,
               [&] { return order_->plan(work_, permute_->direction()); });
  clock_->time("permute", pipeline_[PermuteStage::kKey].name, [&] {
    permute_->run(work_);
    return 2 * work_.particles.bytes() + work_.problem.count * sizeof(Word);
  });
}

}  // namespace gpusim
