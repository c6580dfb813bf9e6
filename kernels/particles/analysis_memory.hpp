#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/particles/carry_table.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// What an analysis may borrow of Workspace::mesh_words between two steps. TreePM has gathered its
/// forces from the mesh by then, whereas those of `pm` stay there. A run of compact particles gives
/// them up, and has a little more in that buffer, so that a spectrum on the same mesh fits.
inline std::uint64_t idle_mesh_bytes(const Problem& problem) {
  if (problem.is_compact()) {
    const std::uint64_t side = problem.mesh.side;
    return problem.mesh.words() * sizeof(Word) + 48 * side * side + 16384 +
           2 * CarryTable::capacity_for(problem.total_fixed_mass) * sizeof(CarryTable::Entry);
  }
  const bool is_idle = problem.method == Method::treepm && !problem.ranks.are_several();
  return is_idle ? problem.mesh.words() * sizeof(Word) : 0;
}

/// The scratch of an analysis on one rank that would take `whole` bytes in one piece. Slabs cost it
/// some time, which is little beside TreePM's steps and much beside those of `pm`.
inline std::uint64_t bounded_bytes(const Problem& problem, std::uint64_t whole) {
  constexpr std::uint64_t kUnderTreePm = std::uint64_t{256} << 20U;
  constexpr std::uint64_t kUnderPm = std::uint64_t{16} << 30U;
  const std::uint64_t idle = idle_mesh_bytes(problem);
  return std::min(whole, std::max({idle, idle > 0 ? kUnderTreePm : kUnderPm, whole / 8}));
}

}  // namespace gpusim
