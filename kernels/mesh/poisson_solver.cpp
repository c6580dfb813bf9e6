#include "kernels/mesh/poisson_solver.hpp"

#include <map>
#include <stdexcept>

namespace gpusim {
namespace {

std::multimap<int, SolverKind>& registered_solvers() {
  static std::multimap<int, SolverKind> solvers;
  return solvers;
}

}  // namespace

NodePotentials PoissonSolver::node_potentials() {
  throw std::logic_error("this solver has no node potentials");
}

void PoissonSolver::set_filter(const std::optional<LatticeFilter>& /*filter*/) {
  throw std::logic_error("this solver takes no filter");
}

SolverRegistration::SolverRegistration(const SolverKind& solver) {
  registered_solvers().emplace(solver.turn, solver);
}

const SolverKind* choose_solver(DeviceKind kind, const Problem& problem) {
  for (const auto& [turn, solver] : registered_solvers()) {
    if (solver.serves(kind, problem)) return &solver;
  }
  return nullptr;
}

int mesh_row_align(DeviceKind kind, const Problem& problem) {
  const SolverKind* solver = choose_solver(kind, problem);
  return solver != nullptr && solver->row_align != nullptr ? solver->row_align(kind, problem)
                                                           : MeshGeometry::kRowAlign;
}

std::uint64_t solver_bytes(DeviceKind kind, const Problem& problem) {
  const SolverKind* solver = choose_solver(kind, problem);
  return solver != nullptr && solver->bytes != nullptr ? solver->bytes(problem) : 0;
}

std::unique_ptr<PoissonSolver> make_solver(Device& device, const DensityField& field,
                                           const Problem& problem) {
  for (const auto& [turn, solver] : registered_solvers()) {
    if (!solver.serves(device.kind(), problem)) continue;
    if (auto made = solver.make(device, field, problem)) return made;
  }
  throw std::logic_error("no Poisson solver serves this problem");
}

}  // namespace gpusim
