#include "sim/run/stepper.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace gpusim {
namespace {

std::uint64_t mesh_bytes(const Problem& problem) { return problem.mesh.cells() * sizeof(Word); }

}  // namespace

Stepper::Stepper(const Problem& problem, ParticleStore particles, const Pipeline& pipeline,
                 StageClock& clock)
    : pipeline_(pipeline),
      clock_(&clock),
      work_(problem, std::move(particles), pipeline.reorders()),
      order_(pipeline.make<OrderStage>(work_.device, problem)),
      permute_(pipeline.make<PermuteStage>(work_.device, problem)),
      reset_(pipeline.make<ResetStage>(work_.device, problem)),
      deposit_(pipeline.make<DepositStage>(work_.device, problem)),
      gather_(pipeline.make<GatherStage>(work_.device, problem)) {
  reset_->run(work_);  // It settles where the density lives, which the solver must know.
  const auto mean = static_cast<float>(static_cast<double>(problem.total_quanta) /
                                       static_cast<double>(problem.mesh.cells()));
  solver_ = work_.device.kind() == DeviceKind::gpu
                ? make_gpu_solver(work_.device, field_with_carries(), mean)
                : make_cpu_solver(field_with_carries(), mean);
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

void Stepper::find_potential() {
  // The deposit is quickest when it ignores overflow. The mesh's total shows if there was any.
  const std::uint64_t expected = work_.problem.total_quanta;
  find_density(expects_carries_);
  MeshTotal total = solve(expects_carries_);
  if (total.low_words != expected && !expects_carries_) {
    find_density(true);
    total = solve(true);
  }
  expects_carries_ = total.carries != 0;
  if (const std::uint64_t found = total.low_words + (total.carries << 32U); found != expected) {
    throw std::runtime_error(
        fmt::format("the mesh holds {} quanta of mass, and the particles {}", found, expected));
  }
}

DensityField Stepper::find_density(bool with_carries) {
  clock_->time("reset", pipeline_[ResetStage::kKey].name, [&] {
    reset_->run(work_);
    if (with_carries) work_.device.clear(work_.carry_entries.data(), work_.carry_entries.bytes());
    return mesh_bytes(work_.problem);
  });
  const DensityField field = with_carries ? field_with_carries() : work_.density;
  deposit("deposit", field);

  if (with_carries && !field.records_carries()) {
    // The cudaArray has the right low words. Find their carries in linear memory.
    DensityField linear = field;
    linear.surface = 0;
    work_.device.clear(linear.words, linear.mesh.words() * sizeof(Word));
    deposit("carry", linear);
  }
  return field;
}

void Stepper::deposit(const char* stage, const DensityField& field) {
  clock_->time(stage, pipeline_[DepositStage::kKey].name, [&] {
    deposit_->run(work_, field);
    const Problem& problem = work_.problem;
    return problem.count * (sizeof(Vec3) + (problem.has_mass_array() ? sizeof(float) : 0)) +
           2 * mesh_bytes(problem);
  });
}

MeshTotal Stepper::solve(bool with_carries) {
  MeshTotal total;
  clock_->time("solve", work_.device.kind() == DeviceKind::gpu ? "cufft" : "fftw", [&] {
    total = solver_->solve(with_carries);
    return 10 * mesh_bytes(work_.problem);  // Five passes: z, y, x, y and z.
  });
  return total;
}

void Stepper::push(const KickDrift& update) {
  const std::string_view variant = pipeline_[GatherStage::kKey].name;
  if (gather_->copies_potential()) {
    clock_->time("copy_potential", variant, [&] {
      gather_->copy_potential(work_);
      return 2 * mesh_bytes(work_.problem);
    });
  }
  clock_->time(kPushStage, variant, [&] {
    gather_->run(work_, update);
    return work_.problem.count * 4 * sizeof(Vec3) + mesh_bytes(work_.problem);
  });
}

DensityField Stepper::field_with_carries() const {
  DensityField field = work_.density;
  field.carries = {work_.carry_entries.data(),
                   static_cast<std::uint32_t>(work_.carry_entries.size() - 1)};
  return field;
}

}  // namespace gpusim
