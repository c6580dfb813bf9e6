#include "sim/gravity/gravity.hpp"

#include <stdexcept>

#include "kernels/mesh/corrected_solver.hpp"
#include "kernels/mesh/slab_solver.hpp"
#include "sim/gravity/mesh_stages.hpp"
#include "sim/gravity/no_gravity.hpp"

namespace gpusim {

void Gravity::find_smooth_forces(const LatticeFilter& /*filter*/) {
  throw std::logic_error("this method has no smooth force");
}

std::unique_ptr<Gravity> make_gravity(const GravityContext& context) {
  switch (context.work.problem.method) {
    case Method::periodic_mesh:
      return make_periodic_mesh(context);
    case Method::treepm:
    case Method::isolated_mesh:
    case Method::tree:
    case Method::direct:
      return make_pair_gravity(context);
    case Method::none:
      return make_no_gravity(context);
  }
  throw std::logic_error("no such method");
}

std::uint64_t gravity_bytes(const Problem& problem) {
  if (problem.method == Method::none) return no_gravity_bytes(problem);
  const bool is_shared = problem.ranks.are_several();
  const std::uint64_t ghosts = is_shared ? MeshStages::ghost_bytes(problem) : 0;
  if (problem.is_spectral()) return ghosts + corrected_solver_bytes(problem);
  if (problem.method != Method::periodic_mesh) return ghosts + pair_gravity_bytes(problem);
  return is_shared ? ghosts + slab_solver_bytes(problem) : 0;
}

}  // namespace gpusim
