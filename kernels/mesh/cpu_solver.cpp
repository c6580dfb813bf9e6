#include <algorithm>
#include <vector>

#include "kernels/backend/fftw_plan.hpp"
#include "kernels/mesh/plain_solver.hpp"

namespace gpusim {
namespace {

/// Columns that are solved side by side, as vector lanes.
constexpr int kStrip = 256;

class CpuSolver final : public PlainSolver {
 public:
  CpuSolver(Device& /*device*/, const DensityField& field, const Problem& problem)
      : PlainSolver(problem),
        field_(field),
        mean_(problem.mean_fixed_mass_per_cell()),
        values_(reinterpret_cast<float*>(field.words)),
        planes_(field.mesh, values_),
        decays_(field.mesh.plane_words()),
        gains_(decays_.size()),
        mean_column_(field.mesh.side) {
    const MeshGeometry& mesh = field.mesh;
    const std::vector<float> eigenvalues = laplacian_eigenvalues(mesh.side);
    // The mean column and the padding keep a decay of zero, which gives them a potential of zero.
    for (int column = 2; column < mesh.plane_words(); ++column) {
      const int kz = column % mesh.pitch / 2;
      if (kz > mesh.side / 2) continue;
      decays_[column] = column_decay(eigenvalues[column / mesh.pitch] + eigenvalues[kz]);
      gains_[column] = periodic_gain(decays_[column], mesh.side);
    }
  }

  MeshTotal solve(bool with_carries) override {
    const int side = field_.mesh.side;
    const int columns = field_.mesh.plane_words();
    std::uint64_t low_words = 0;
    std::uint64_t carries = 0;
#pragma omp parallel
    {
#pragma omp for schedule(static) reduction(+ : low_words, carries)
      for (int x = 0; x < side; ++x) {
        for (int y = 0; y < side; ++y) {
          low_words += convert_row(x, y);
          if (with_carries) carries += add_carries(x, y);
        }
        planes_.forward(plane(x));
        mean_column_[x] = plane(x)[0];
      }
#pragma omp for schedule(static)
      for (int first = 0; first < columns; first += kStrip) {
        solve_strip(first, std::min(kStrip, columns - first));
      }
#pragma omp for schedule(static)
      for (int x = 0; x < side; ++x) {
        plane(x)[0] = mean_column_potential(mean_column_.data(), side, x) * normalisation();
        planes_.inverse(plane(x));
      }
    }
    return {low_words, carries};
  }

 private:
  [[nodiscard]] float* plane(int x) const { return values_ + field_.mesh.index(x, 0, 0); }
  [[nodiscard]] float normalisation() const { return plane_normalisation(field_.mesh.side); }

  [[nodiscard]] std::uint64_t convert_row(int x, int y) const {
    Word* row = field_.words + field_.mesh.index(x, y, 0);
    const int side = field_.mesh.side;
    const float mean = mean_;
    std::uint64_t sum = 0;
    for (int z = 0; z < side; ++z) {
      sum += row[z];
      row[z] = as_word(mass_excess(row[z], mean));
    }
    return sum;
  }

  [[nodiscard]] std::uint64_t add_carries(int x, int y) const {
    Word* row = field_.words + field_.mesh.index(x, y, 0);
    std::uint64_t sum = 0;
    for (int z = 0; z < field_.mesh.side; ++z) {
      const std::uint64_t high = field_.high_word(x, y, z);
      row[z] = as_word(with_carries(as_float(row[z]), high));
      sum += high;
    }
    return sum;
  }

  void solve_strip(int first, int width) const {
    const int side = field_.mesh.side;
    const float scale = normalisation();
    const float* decay = &decays_[first];
    float rise[kStrip] = {};
    float fall[kStrip] = {};
    float potential[kStrip];
    for (int x = 0; x < side; ++x) {
      const float* upward = plane(x) + first;
      const float* downward = plane(side - 1 - x) + first;
      for (int c = 0; c < width; ++c) {
        rise[c] = decaying_sum(decay[c], rise[c], upward[c]);
        fall[c] = decaying_sum(decay[c], fall[c], downward[c]);
      }
    }
    for (int c = 0; c < width; ++c) {
      rise[c] *= gains_[first + c];
      potential[c] = potential_from_sums(decay[c], rise[c], fall[c] * gains_[first + c]);
    }
    for (int x = 0; x < side; ++x) {
      float* values = plane(x) + first;
      GPUSIM_INDEPENDENT
      for (int c = 0; c < width; ++c)
        values[c] = rise[c] = decaying_sum(decay[c], rise[c], values[c]);
    }
    for (int x = side - 1; x >= 0; --x) {
      float* values = plane(x) + first;
      GPUSIM_INDEPENDENT
      for (int c = 0; c < width; ++c) {
        potential[c] = potential_before(decay[c], potential[c], values[c]);
        values[c] = potential[c] * scale;
      }
    }
  }

  DensityField field_;
  float mean_;
  float* values_;
  FftwPlanes planes_;
  std::vector<float> decays_;
  std::vector<float> gains_;
  std::vector<float> mean_column_;
};

const SolverRegistration cpu_solver_registration({.name = "plain on the CPU",
                                                  .serves = is_plain_on_one<DeviceKind::cpu>,
                                                  .make = construct_solver<CpuSolver>});

}  // namespace
}  // namespace gpusim
