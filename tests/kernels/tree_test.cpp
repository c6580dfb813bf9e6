#include <complex>

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/pairs/far_gather.hpp"
#include "kernels/pairs/tree_walk.hpp"
#include "kernels/particles/workspace.hpp"
#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

using TreeForces = KernelTest;
GPUSIM_ON_EACH_DEVICE(TreeForces);

struct Exact {
  Point force{};
  double potential = 0;
};

/// Of a unit mass spread as the cubic spline of radius h: the mass within r, and its potential at
/// r.
std::pair<double, double> spline_field(double r, double h) {
  const double u = r / h;
  if (u >= 1) return {1, -1 / r};
  // Integrals of 4 pi u^(n - 1) W(u) from 0, with W = 8 / pi (1 - 6 u^2 + 6 u^3) or 16 / pi (1 -
  // u)^3.
  const auto moment = [](int n, double to) {
    const auto term = [n](double x, int power) { return std::pow(x, n + power) / (n + power); };
    const auto inner = [&](double x) {
      return 32 * (term(x, 0) - 6 * term(x, 2) + 6 * term(x, 3));
    };
    const auto outer = [&](double x) {
      return 64 * (term(x, 0) - 3 * term(x, 1) + 3 * term(x, 2) - term(x, 3));
    };
    return to < 0.5 ? inner(to) : inner(0.5) + outer(to) - outer(0.5);
  };
  return {moment(3, u), -moment(3, u) / r - (moment(2, 1) - moment(2, u)) / h};
}

Exact sum_over_pairs(const std::vector<Particle>& particles, const Problem& problem, Row target) {
  Exact sum;
  for (const Particle& source : particles) {
    if (source.row == target) continue;
    const Point d = separation(particles[target].position, source.position);
    const double h = std::max(problem.softening.softening_radius(target),
                              problem.softening.softening_radius(source.row));
    const double r = problem.softening.is_plummer ? std::hypot(length(d), h) : length(d);
    const auto [within, potential] =
        problem.softening.is_plummer ? std::pair(1.0, -1 / r) : spline_field(r, h);
    const double mass = double{source.mass} * problem.pair_mass_per_unit();
    for (int axis = 0; axis < 3; ++axis) sum.force[axis] += mass * within * d[axis] / (r * r * r);
    sum.potential += mass * potential;
  }
  return sum;
}

/// Ewald's sums in the unit box, without softening. What they leave out is below 1e-6.
std::vector<Point> ewald_forces(const std::vector<Particle>& particles, double fixed_mass_unit) {
  constexpr double kAlpha = 8;
  constexpr int kWaves = 10;
  std::vector<Point> forces(particles.size());
  for (const Particle& target : particles) {
    for (const Particle& source : particles) {
      if (source.row == target.row) continue;
      const Point d = nearest_image(separation(target.position, source.position));
      const double r = length(d);
      const double x = kAlpha * r;
      const double share = std::erfc(x) + M_2_SQRTPI * x * std::exp(-x * x);
      for (int axis = 0; axis < 3; ++axis) {
        forces[target.row][axis] += source.mass * fixed_mass_unit * share * d[axis] / (r * r * r);
      }
    }
  }
  constexpr int kSide = 2 * kWaves + 1;
  std::vector<std::complex<double>> phases(particles.size());
  for (int wave = 0; wave < kSide * kSide * kSide / 2; ++wave) {  // One of each opposite pair.
    const std::array n{wave / kSide / kSide, wave / kSide % kSide, wave % kSide};
    Point k;
    for (int axis = 0; axis < 3; ++axis) k[axis] = 2 * M_PI * (n[axis] - kWaves);
    std::complex<double> mode;
    for (const Particle& p : particles) {
      phases[p.row] =
          std::polar(1.0, k[0] * p.position.x + k[1] * p.position.y + k[2] * p.position.z);
      mode += p.mass * fixed_mass_unit * phases[p.row];
    }
    const double k2 = length(k) * length(k);
    const double gain = 8 * M_PI / k2 * std::exp(-k2 / (4 * kAlpha * kAlpha));
    for (const Particle& p : particles) {
      const double amplitude = gain * (mode * std::conj(phases[p.row])).imag();
      for (int axis = 0; axis < 3; ++axis) forces[p.row][axis] += amplitude * k[axis];
    }
  }
  return forces;
}

/// A tree that has been walked for forces and potentials.
struct WalkedTree {
  Bodies bodies;
  Tree tree{bodies};

  WalkedTree(const ParticleStore& particles, const Problem& problem)
      : bodies(particles.device(), problem) {
    bodies.pack(particles);
    tree.sort();
    tree.build();
    walk_tree(tree, Wanted::forces);
    walk_tree(tree, Wanted::potentials);
  }

  [[nodiscard]] std::vector<Acceleration> by_row() const {
    return download(bodies.device(), bodies.accelerations(), bodies.count());
  }
};

TEST_P(TreeForces, KeepTheirToleranceAgainstAllPairs) {
  for (const int count : {2, kLeafSize + 1, kGroupSize + 1, 5003}) {
    const std::vector<Particle> particles = clustered(count);
    for (const bool is_plummer : {false, true}) {
      Problem problem = problem_of(particles, Method::tree);
      problem.softening = {is_plummer, 2, {0, static_cast<Row>(count / 2)}, {0.02F, 0.005F}};
      const int stride = count / 200 + 1;
      std::vector<Exact> exact;
      for (int row = 0; row < count; row += stride) {
        exact.push_back(sum_over_pairs(particles, problem, row));
      }
      for (const float tolerance : {1e-2F, 1e-3F, 1e-4F, 1e-5F}) {
        SCOPED_TRACE(testing::Message() << count << ' ' << is_plummer << ' ' << tolerance);
        problem.tolerance = tolerance;
        const std::vector<Acceleration> found = WalkedTree(upload(particles), problem).by_row();
        RelativeError forces;
        RelativeError potentials;
        for (std::size_t i = 0; i < exact.size(); ++i) {
          forces.add(found[i * stride].force, exact[i].force);
          potentials.add(found[i * stride].potential, exact[i].potential);
        }
        EXPECT_LT(forces.value(), tolerance);
        EXPECT_LT(potentials.value(), tolerance);
      }
    }
  }
}

TEST_P(TreeForces, AddUpWithTheMeshToEwaldsSum) {
  const std::vector<Particle> particles = clustered(401);
  Problem problem = problem_of(particles, Method::treepm);
  problem.order = 4;
  problem.cutoff = 6.0F / 32;
  Workspace work(problem, upload(particles), false);

  std::vector<Word> cells(problem.mesh.words());
  const DensityField density{.mesh = problem.mesh, .words = cells.data(), .carries = {}};
  for (const Particle& p : particles) deposit_any_particle<4>(p.position, p.mass, density);
  device_->copy(work.mesh_words.data(), cells.data(), cells.size() * sizeof(Word));
  make_solver(*device_, work.density_with_carries(), problem)->solve(false);
  const WalkedTree walked(work.particles, problem);
  const Buffer<Acceleration> from_mesh(*device_, problem.count);
  gather_far_accelerations(work, from_mesh.data());

  const std::vector<Acceleration> short_range = walked.by_row();
  const std::vector<Acceleration> long_range = download(*device_, from_mesh.data(), problem.count);
  const std::vector<Point> exact = ewald_forces(particles, problem.pair_mass_per_unit());
  // Close pairs dominate the whole force, so the error is held to the mesh's share of it.
  RelativeError error;
  for (std::size_t row = 0; row < particles.size(); ++row) {
    for (int axis = 0; axis < 3; ++axis) {
      error.add(long_range[row].force[axis], exact[row][axis] - short_range[row].force[axis]);
    }
  }
  EXPECT_LT(error.value(), problem.tolerance);
}

}  // namespace
}  // namespace gpusim::test
