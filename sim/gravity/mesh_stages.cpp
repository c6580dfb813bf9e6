#include "sim/gravity/mesh_stages.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace gpusim {

MeshStages::MeshStages(const GravityContext& context)
    : work_(context.work),
      pipeline_(context.pipeline),
      clock_(context.clock),
      reset_(pipeline_.make<ResetStage>(work_.device, work_.problem)),
      deposit_(pipeline_.make<DepositStage>(work_.device, work_.problem)) {
  reset_->run(work_);  // It decides where the density lives, which the solver must know.
  solver_ = make_solver(work_.device, work_.density_with_carries(), work_.problem);
  const Problem& problem = work_.problem;
  if (!problem.ranks.are_several()) return;
  density_ghosts_.emplace(work_.device, Slabs(problem, deposit_margin(problem)),
                          "exchange_density");
  potential_ghosts_.emplace(work_.device, Slabs(problem, gather_margin(problem)),
                            "exchange_potential");
}

std::uint64_t MeshStages::bytes_for(DeviceKind kind, const Problem& problem) {
  if (!problem.ranks.are_several()) return solver_bytes(kind, problem);
  return solver_bytes(kind, problem) + GhostPlanes::bytes_for({problem, deposit_margin(problem)}) +
         GhostPlanes::bytes_for({problem, gather_margin(problem)});
}

void MeshStages::find_potential() {
  // The deposit is quickest when it ignores overflow. The mesh's total shows if there was any.
  const Problem& problem = work_.problem;
  const std::uint64_t expected = problem.total_fixed_mass;
  // Each light particle may be rounded up. With 2^32 of them, that could hide a lost carry.
  const std::uint64_t most_excess =
      problem.masses.has_light() ? (std::uint64_t{1} << problem.global_index_bits) - 1 : 0;
  const auto is_all = [&](std::uint64_t found) { return found - expected <= most_excess; };
  if (most_excess >> 32U != 0) work_.expects_carries = true;
  find_density(work_.expects_carries);
  MeshTotal total = solve(work_.expects_carries);
  if (!is_all(total.low_words) && !work_.expects_carries) {
    find_density(true);
    total = solve(true);
  }
  work_.expects_carries = total.carries != 0;
  if (const std::uint64_t found = total.low_words + (total.carries << 32U); !is_all(found)) {
    throw std::runtime_error(fmt::format(
        "the mesh holds a fixed-point mass of {}, and the particles {}", found, expected));
  }
}

DensityField MeshStages::find_density(bool with_carries) {
  clock_.time("reset", pipeline_[ResetStage::kKey].name, [&] {
    reset_->run(work_);
    if (with_carries) work_.device.clear(work_.carry_entries.data(), work_.carry_entries.bytes());
    return mesh_bytes(work_.problem);
  });
  const DensityField field = with_carries ? work_.density_with_carries() : work_.density;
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

void MeshStages::deposit(const char* stage, const DensityField& field) {
  clock_.time(stage, pipeline_[DepositStage::kKey].name, [&] {
    deposit_->run(work_, field);
    if (density_ghosts_) density_ghosts_->add_to_owners(field);
    const Problem& problem = work_.problem;
    return problem.count * (sizeof(Vec3) + (problem.has_mass_array() ? sizeof(float) : 0)) +
           2 * mesh_bytes(problem);
  });
}

MeshTotal MeshStages::solve(bool with_carries) {
  MeshTotal total;
  clock_.time("solve", solver_->name(work_.device.kind()), [&] {
    total = solver_->solve(with_carries);
    if (potential_ghosts_)
      potential_ghosts_->fill_from_owners(work_.mesh_floats(), work_.problem.mesh);
    return 2 * mesh_bytes(work_.problem) * solver_->passes();
  });
  return total;
}

}  // namespace gpusim
