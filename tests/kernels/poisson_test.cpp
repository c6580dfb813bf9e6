#include <complex>
#include <functional>
#include <map>
#include <random>

#include "kernels/mesh/padded_mesh.hpp"
#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/particles/slabs.hpp"
#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

using Poisson = KernelTest;
GPUSIM_ON_EACH_DEVICE(Poisson);
using PoissonOnRanks = KernelTest;
GPUSIM_ON_EACH_DEVICE(PoissonOnRanks);

using Node = std::array<int, 3>;
using Cube = std::vector<std::complex<double>>;
using Influence = std::function<double(const Node& wave)>;

Node node_at(int index, int side) {
  return {index / side / side, index / side % side, index % side};
}

/// The discrete Fourier transform as plain sums, one axis after another.
Cube transform(Cube cube, int side, int sign) {
  Cube roots(side);
  for (int n = 0; n < side; ++n) roots[n] = std::polar(1.0, sign * 2 * M_PI * n / side);
  for (const int stride : {1, side, side * side}) {
    Cube sums(cube.size());
    for (int index = 0; index < std::ssize(cube); ++index) {
      const int k = index / stride % side;
      for (int n = 0; n < side; ++n) {
        sums[index] += cube[index + (n - k) * stride] * roots[n * k % side];
      }
    }
    cube = sums;
  }
  return cube;
}

Cube exact_potential(const std::vector<std::uint64_t>& fixed_mass, int side,
                     const Influence& influence) {
  Cube modes = transform(Cube(fixed_mass.begin(), fixed_mass.end()), side, -1);
  modes[0] = 0;
  for (int index = 1; index < std::ssize(modes); ++index) {
    Node wave = node_at(index, side);
    for (int& n : wave) n = std::min(n, side - n);
    modes[index] *= influence(wave) / static_cast<double>(modes.size());
  }
  return transform(modes, side, 1);
}

/// Solves for a random density, in which one cell may pass 32 bits, and compares this rank's
/// planes.
void expect_solution(Device& device, Problem whole, bool with_carries,
                     const std::function<Influence(const Problem&)>& influence_of) {
  const int side = whole.mesh.side;
  SCOPED_TRACE(testing::Message() << "side " << side << ", carries " << with_carries);
  std::mt19937 random(side);
  std::vector<std::uint64_t> fixed_mass(whole.mesh.cells());
  for (std::uint64_t& cell : fixed_mass) cell = random() >> 4U;
  if (with_carries) fixed_mass[fixed_mass.size() / 3] += std::uint64_t{3} << 32U;
  for (const std::uint64_t cell : fixed_mass) whole.total_fixed_mass += cell;

  const Problem problem = own_part(whole, 0);
  const Interval own = whole.ranks.share(side);
  const auto for_own_cells = [&](auto visit) {
    for (int index = 0; index < std::ssize(fixed_mass); ++index) {
      const auto [x, y, z] = node_at(index, side);
      if (x >= own.first && x < own.end()) visit(index, x, y, z);
    }
  };
  std::vector<Word> words(problem.mesh.words());
  std::vector<CarryTable::Entry> entries(CarryTable::capacity_for(whole.total_fixed_mass));
  DensityField field{problem.mesh, words.data(), 0, {entries.data(), Word(entries.size() - 1)}};
  for_own_cells([&](int index, int x, int y, int z) { field.add(x, y, z, fixed_mass[index]); });
  const Buffer<Word> device_words(device, words);
  const Buffer<CarryTable::Entry> device_entries(device, entries);
  field.words = device_words.data();
  field.carries.entries = device_entries.data();

  const MeshTotal total = make_solver(device, field, problem)->solve(with_carries);

  EXPECT_EQ(total.low_words + (total.carries << 32U), whole.total_fixed_mass);
  words = download(device, field.words, device_words.size());
  const Cube exact = exact_potential(fixed_mass, side, influence_of(whole));
  RelativeError error;
  for_own_cells([&](int index, int x, int y, int z) {
    error.add(as_float(words[problem.mesh.index(x, y, z)]), exact[index].real());
  });
  EXPECT_TRUE(own.count == 0 || error.value() < 3e-6) << error.value();
}

/// The inverse of the seven-point Laplacian, in cells.
Influence inverse_laplacian(const Problem& problem) {
  return [side = problem.mesh.side](const Node& wave) {
    double eigenvalue = 0;
    for (const int n : wave) eigenvalue += 2 * std::cos(2 * M_PI * n / side) - 2;
    return 1 / eigenvalue;
  };
}

/// Newton's -4 pi / k^2, times the transform of a unit mass spread as (1 - r^2 / cutoff^2)^4, times
/// Hockney and Eastwood's W^2 / (sum of W^2 over the aliases)^2.
Influence long_range_influence(const Problem& problem) {
  return [problem](const Node& wave) {
    const double k = 2 * M_PI * length({1.0 * wave[0], 1.0 * wave[1], 1.0 * wave[2]});
    double mass = 0;
    double mode = 0;
    for (int shell = 0; shell < 200; ++shell) {
      const double r = (shell + 0.5) / 200;
      const double weight = r * r * std::pow(1 - r * r, 4);
      mass += weight;
      mode += weight * std::sin(k * problem.cutoff * r) / (k * problem.cutoff * r);
    }
    double influence = -4 * M_PI / (k * k) * mode / mass * problem.pair_mass_per_unit() *
                       static_cast<double>(problem.mesh.cells());
    for (const int n : wave) {  // For TSC, the sum over the aliases has a closed form.
      const double angle = M_PI * n / problem.mesh.side;
      const double s2 = std::pow(std::sin(angle), 2);
      const double aliases = 1 - s2 + 2 * s2 * s2 / 15;
      if (n > 0) influence *= std::pow(s2 / (angle * angle), 3) / (aliases * aliases);
    }
    return influence;
  };
}

Problem mesh_problem(Method method, int side, const Ranks& ranks) {
  Problem problem = problem_of({}, method, side);
  problem.order = 3;
  problem.cutoff = 5.0F / static_cast<float>(side);
  problem.ranks = ranks;
  return problem;
}

/// The name of the chosen solver, and the alignment of its rows.
std::string choice(DeviceKind kind, const Problem& problem) {
  const SolverKind* solver = choose_solver(kind, problem);
  return std::string(solver == nullptr ? "none" : solver->name) + ", " +
         std::to_string(mesh_row_align(kind, problem));
}

TEST(Solvers, AreChosenByTheProblemAndTheDevice) {
  constexpr DeviceKind kCpu = DeviceKind::cpu, kGpu = DeviceKind::gpu;
  Problem problem = mesh_problem(Method::periodic_mesh, 384, {});
  problem.is_corrected = false;
  EXPECT_EQ(choice(kGpu, problem), "plain by cuFFT, 8");
  problem.mesh = MeshGeometry(512, 1);
  EXPECT_EQ(choice(kGpu, problem), "four-pass, 32");
  EXPECT_EQ(choice(kCpu, problem), "plain on the CPU, 8");
  problem.ranks.count = 2;
  EXPECT_EQ(choice(kGpu, problem), "plain on slabs, 8");

  problem.has_neutrinos = true;
  EXPECT_EQ(choice(kGpu, problem), "corrected, 2");
  problem.ranks.count = 1;
  EXPECT_EQ(choice(kGpu, problem), "corrected in five passes, 32");
  problem.is_corrected = true;
  problem.lattice_side = 256;
  problem.mesh = MeshGeometry(768, 1);
  EXPECT_EQ(choice(kGpu, problem), "corrected in five passes, 32");
  EXPECT_EQ(choice(kCpu, problem), "corrected, 8");

  EXPECT_EQ(choice(kGpu, mesh_problem(Method::treepm, 512, {})), "split in five passes, 32");
  EXPECT_EQ(choice(kGpu, mesh_problem(Method::treepm, 500, {})), "split, 2");
  EXPECT_EQ(choice(kGpu, mesh_problem(Method::isolated_mesh, 512, {})), "none, 8");
}

TEST_P(Poisson, ThePeriodicSolverInvertsTheLaplacian) {
  for (const int side : {4, 6, 22, 32}) {
    for (const bool with_carries : {false, true}) {
      expect_solution(*device_, mesh_problem(Method::periodic_mesh, side, {}), with_carries,
                      inverse_laplacian);
    }
  }
}

TEST_P(PoissonOnRanks, TheSlabSolverInvertsTheLaplacian) {
  if (!world().are_several()) GTEST_SKIP() << "it runs under mpirun";
  for (const int side : {4, 6, 22, 32}) {
    for (const bool with_carries : {false, true}) {
      expect_solution(*device_, mesh_problem(Method::periodic_mesh, side, world()), with_carries,
                      inverse_laplacian);
    }
  }
}

TEST_P(PoissonOnRanks, TheSplitSolverLeavesTheLongRangePotential) {
  for (const int side : {16, 22}) {
    expect_solution(*device_, mesh_problem(Method::treepm, side, world()), side == 22,
                    long_range_influence);
  }
}

/// Cloud-in-cell weights on a mesh that is centred on zero.
std::map<Node, double> cloud_of(const Vec3& position, int side) {
  std::map<Node, double> cloud;
  for (int corner = 0; corner < 8; ++corner) {
    Node node = node_at(corner, 2);
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double x = (position[axis] + 0.5) * side;
      node[axis] += static_cast<int>(x);
      weight *= 1 - std::abs(x - node[axis]);
    }
    cloud[node] = weight;
  }
  return cloud;
}

TEST_P(Poisson, ThePaddedMeshSumsOverAllNodesAndNoImages) {
  constexpr int kSide = 18;
  std::vector<Particle> particles = clustered(90);
  for (Particle& p : particles) {
    const auto centred = [](float x) { return 0.85F * (x - 0.5F); };
    p.position = {centred(p.position.x), centred(p.position.y), centred(p.position.z)};
  }
  particles.back().position.y = 0.7F;  // Off the mesh, so it neither attracts nor is attracted.
  const Problem problem = problem_of(particles, Method::isolated_mesh, kSide);
  Workspace work(problem, upload(particles), false);
  device_->clear(work.carry_entries.data(), work.carry_entries.bytes());
  const PaddedMesh mesh(work);
  const Buffer<Acceleration> accelerations(*device_, std::vector<Acceleration>(particles.size()));

  EXPECT_EQ(mesh.deposit(work.density_with_carries()), 1);
  mesh.solve(work.density_with_carries());
  mesh.gather(accelerations.data());

  const std::vector<Acceleration> found =
      download(*device_, accelerations.data(), accelerations.size());
  EXPECT_EQ(found.back().potential, 0);
  particles.pop_back();
  // -1 / r, and at r = 0 its mean over a cell.
  const auto green = [](const Node& a, const Node& b, int axis = 0, int shift = 0) {
    Point d{1.0 * (a[0] - b[0]), 1.0 * (a[1] - b[1]), 1.0 * (a[2] - b[2])};
    d[axis] += shift;
    return kSide * (length(d) == 0 ? -2.38 : -1 / length(d));
  };
  RelativeError forces;
  RelativeError potentials;
  for (const Particle& target : particles) {
    Point force{};
    double potential = 0;
    const auto own_cloud = cloud_of(target.position, kSide);
    for (const Particle& source : particles) {
      if (source.row == target.row) continue;
      for (const auto& [from, share] : cloud_of(source.position, kSide)) {
        for (const auto& [at, weight] : own_cloud) {
          const double mass = weight * share * source.mass * problem.pair_mass_per_unit();
          potential += mass * green(at, from);
          for (int axis = 0; axis < 3; ++axis) {
            force[axis] +=
                mass * (green(at, from, axis, -1) - green(at, from, axis, 1)) * kSide / 2;
          }
        }
      }
    }
    forces.add(found[target.row].force, force);
    potentials.add(found[target.row].potential, potential);
  }
  EXPECT_LT(forces.value(), 1e-5);
  EXPECT_LT(potentials.value(), 1e-5);
}

}  // namespace
}  // namespace gpusim::test
