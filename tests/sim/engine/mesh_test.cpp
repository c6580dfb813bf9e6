#include <algorithm>
#include <numeric>

#include "tests/sim/engine/stepper_fixture.hpp"

namespace gpusim {
namespace {

class Mesh : public OnEachDevice {};
GPUSIM_TEST_ON_EACH_DEVICE(Mesh);

std::vector<Pipeline> each_reset_and_deposit(const Pipeline& base) {
  std::vector<Pipeline> pipelines;
  for (const Variant& deposit : list_variants("deposit", base.kind())) {
    for (const Variant& reset : list_variants("reset", base.kind())) {
      if (!reset.slow)
        pipelines.push_back(base.with("deposit", deposit.name).with("reset", reset.name));
    }
  }
  return pipelines;
}

Scene all_in_one_cell() {
  Scene scene{.equal_masses = true};
  for (int i = 0; i < 1000000; ++i) {
    const float x = (5 + static_cast<float>(i % 997) / 997) / 32;
    scene.particles.push_back({{x, 0.51F, 0.99F}, {}, 0x1p20F, 0});
  }
  return scene;
}

Scene masses_a_million_apart() {
  Scene scene = clustered_scene(20011, 32, 2);
  for (std::size_t i = 0; i < scene.particles.size(); ++i) {
    scene.particles[i].mass = i % 5000 == 0 ? 4096e6F : 4096;
  }
  return scene;
}

Scene on_the_faces() {
  Scene scene{.side = 30};
  const float places[] = {0, std::nextafter(1.0F, 0.0F), 0.5F, 0x1p-140F};
  for (int i = 0; i < 64; ++i) {
    scene.particles.push_back({{places[i % 4], places[i / 4 % 4], places[i / 16]}, {}, 1000003, 0});
  }
  return scene;
}

TEST_P(Mesh, TotalIsExactlyTheSumOfTheQuantisedMasses) {
  for (Scene scene : {all_in_one_cell(), masses_a_million_apart(), on_the_faces()}) {
    for (scene.order = 2; scene.order <= 4; ++scene.order) {
      std::vector<std::uint64_t> first;
      for (const Pipeline& pipeline : each_reset_and_deposit(defaults())) {
        SCOPED_TRACE(pipeline.summary());
        Stepper stepper = make_stepper(scene, pipeline);
        stepper.order(0, 0);
        const std::vector<std::uint64_t> cells = density(stepper);
        EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), std::uint64_t{0}),
                  scene.problem().total_fixed_mass);
        if (first.empty()) first = cells;
        EXPECT_TRUE(cells == first);
      }
    }
  }
}

TEST_P(Mesh, AParticleOnANodeFillsThatCellAlone) {
  const Scene scene{.particles = {{{3.0F / 32, 31.0F / 32, 0}, {}, 0x1p40F, 0}}};
  Stepper stepper = make_stepper(scene, defaults());
  std::vector<std::uint64_t> expected(32 * 32 * 32);
  expected[(3 * 32 + 31) * 32] = 1ULL << 40U;
  EXPECT_TRUE(density(stepper) == expected);
}

/// The rms of the discrete Poisson equation's residual, over that of the potential and its source.
double poisson_residual(const std::vector<float>& phi, const std::vector<std::uint64_t>& mass,
                        const MeshGeometry& mesh) {
  const double mean =
      std::accumulate(mass.begin(), mass.end(), 0.0) / static_cast<double>(mass.size());
  const auto at = [&](int x, int y, int z) {
    return double{phi[mesh.index(mesh.wrap(x), mesh.wrap(y), mesh.wrap(z))]};
  };
  double residual = 0;
  double scale = 0;
  double sum = 0;
  for (int cell = 0; cell < std::ssize(mass); ++cell) {
    const int x = cell / mesh.side / mesh.side, y = cell / mesh.side % mesh.side,
              z = cell % mesh.side;
    const double laplacian = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) +
                             at(x, y, z - 1) + at(x, y, z + 1) - 6 * at(x, y, z);
    const double source = static_cast<double>(mass[cell]) - mean;
    residual += std::pow(laplacian - source, 2);
    scale += std::pow(source, 2) + std::pow(6 * at(x, y, z), 2);
    sum += at(x, y, z);
  }
  return std::sqrt((residual + sum * sum / static_cast<double>(mass.size())) / scale);
}

TEST_P(Mesh, PotentialSolvesPoissonsEquationAtAnyEvenSize) {
  for (const int side : {4, 6, 32, 34, 62, 100, 134}) {
    for (const Pipeline& pipeline : each_reset_and_deposit(defaults())) {
      SCOPED_TRACE(std::to_string(side) + ": " + pipeline.summary());
      Stepper stepper = make_stepper(clustered_scene(5003, side, 2), pipeline);
      const std::vector<std::uint64_t> mass = density(stepper);
      ASSERT_GT(*std::max_element(mass.begin(), mass.end()), 1ULL << 32U);
      stepper.gravity().find_forces(true);
      const Workspace& work = stepper.workspace();
      const auto phi = download(*device_, work.mesh_floats(), work.problem.mesh.words());
      EXPECT_LT(poisson_residual(phi, mass, work.problem.mesh), 1e-6);
    }
  }
}

}  // namespace
}  // namespace gpusim
