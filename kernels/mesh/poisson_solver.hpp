#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/backend/device.hpp"
#include "kernels/particles/density_field.hpp"
#include "kernels/physics/mesh_potential.hpp"
#include "kernels/physics/poisson.hpp"

namespace gpusim {

class ModeGains;

/// The sums of the cells that a solve read.
struct MeshTotal {
  std::uint64_t low_words = 0;
  std::uint64_t carries = 0;
};

/// Turns the density into the potential, in quanta times cells squared: see physics/poisson.hpp.
class PoissonSolver {
 public:
  virtual ~PoissonSolver() = default;

  /// Leaves the potential in the field's linear words. On a GPU it returns as soon as the total is
  /// known, while the rest of the solve still runs.
  virtual MeshTotal solve(bool with_carries) = 0;

  /// Of a solver for a problem with neutrinos; else null.
  [[nodiscard]] virtual const ModeGains* gains() const { return nullptr; }

  /// For the timings: what makes its transforms, and how often they read and write the mesh.
  [[nodiscard]] virtual const char* name(DeviceKind kind) const {
    return kind == DeviceKind::gpu ? "cufft" : "fftw";
  }
  [[nodiscard]] virtual int passes() const { return 5; }  // z, y, x, y and z.
};

/// `field` must name its carry table. `mean` is a cell's mean mass, in quanta.
std::unique_ptr<PoissonSolver> make_cpu_solver(const DensityField& field, float mean);
std::unique_ptr<PoissonSolver> make_gpu_solver(Device& device, const DensityField& field,
                                               float mean);

/// What those solvers make of one quantum, apart from its periodic images.
NodePotentials periodic_node_potentials(int side);

inline std::vector<float> laplacian_eigenvalues(int side) {
  std::vector<float> values(side);
  for (int n = 0; n < side; ++n)
    values[n] = laplacian_eigenvalue(n <= side / 2 ? n : side - n, side);
  return values;
}

}  // namespace gpusim
