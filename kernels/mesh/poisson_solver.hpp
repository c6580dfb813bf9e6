#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/backend/device.hpp"
#include "kernels/particles/density_field.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/corrected_green.hpp"
#include "kernels/physics/mesh_potential.hpp"

namespace gpusim {

class ModeGains;

/// The sums of the cells that a solve read.
struct MeshTotal {
  std::uint64_t low_words = 0;
  std::uint64_t carries = 0;
};

/// Turns the density of a periodic mesh into the potential. Under Method::periodic_mesh that is in
/// fixed-point mass times cells squared: see physics/poisson.hpp.
class PoissonSolver {
 public:
  virtual ~PoissonSolver() = default;

  /// Leaves the potential in the field's linear words. On a GPU it returns as soon as the total is
  /// known, while the rest of the solve still runs.
  virtual MeshTotal solve(bool with_carries) = 0;

  /// Under Method::periodic_mesh: the potential that the last solve gave one unit of fixed-point
  /// mass, apart from its periodic images.
  [[nodiscard]] virtual NodePotentials node_potentials();

  /// Under TreePM: while there is a filter, solves give the whole force through it.
  virtual void set_filter(const std::optional<LatticeFilter>& filter);

  /// Of a solver for a problem with neutrinos; else null.
  [[nodiscard]] virtual const ModeGains* gains() const { return nullptr; }

  /// For the timings: what makes its transforms, and how often they read and write the mesh.
  [[nodiscard]] virtual const char* name(DeviceKind kind) const {
    return kind == DeviceKind::gpu ? "cufft" : "fftw";
  }
  [[nodiscard]] virtual int passes() const { return 5; }  // z, y, x, y and z.
};

/// All that the program knows of one Poisson solver.
struct SolverKind {
  const char* name = "";
  int turn = 50;  ///< Of those that serve a problem, the lowest is chosen.
  bool (*serves)(DeviceKind, const Problem&) = nullptr;

  /// The words on whose multiples the mesh's rows should start. Null takes the mesh's default.
  int (*row_align)(DeviceKind, const Problem&) = nullptr;
  /// On the device, besides the mesh and the FFT library's work areas. Null if that is negligible.
  std::uint64_t (*bytes)(const Problem&) = nullptr;
  /// Returns null if this card or this pitch rules it out. The next in turn is then made, so that
  /// one must need no more bytes.
  std::unique_ptr<PoissonSolver> (*make)(Device&, const DensityField&, const Problem&) = nullptr;
};

/// Define one at namespace scope to add a solver. Those of a GPU register without CUDA too.
struct SolverRegistration {
  explicit SolverRegistration(const SolverKind& solver);
};

/// A SolverKind::make for a solver that every card can run.
template <class Solver>
std::unique_ptr<PoissonSolver> construct_solver(Device& device, const DensityField& field,
                                                const Problem& problem) {
  return std::make_unique<Solver>(device, field, problem);
}

/// A SolverKind::make that only nvcc can compile. Without CUDA no GPU opens, so none asks for it.
#ifdef __CUDACC__
#define GPUSIM_GPU_SOLVER(make) make
#else
#define GPUSIM_GPU_SOLVER(make) nullptr
#endif

/// The words of a GPU's cache line, and a SolverKind::row_align that starts each row on one.
inline constexpr int kCacheLineWords = 32;
inline int on_cache_lines(DeviceKind /*kind*/, const Problem& /*problem*/) {
  return kCacheLineWords;
}

/// Null unless the problem has a periodic mesh.
const SolverKind* choose_solver(DeviceKind kind, const Problem& problem);

int mesh_row_align(DeviceKind kind, const Problem& problem);
std::uint64_t solver_bytes(DeviceKind kind, const Problem& problem);

/// `field` must name its carry table.
std::unique_ptr<PoissonSolver> make_solver(Device& device, const DensityField& field,
                                           const Problem& problem);

}  // namespace gpusim
