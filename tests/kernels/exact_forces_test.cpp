#include "kernels/exact/exact_forces.hpp"

#include <algorithm>
#include <complex>
#include <cstring>

#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

class ExactSums : public KernelTest {
 protected:
  /// On the first few rows, with the particles stored in that order or backwards.
  std::vector<Double3> forces(std::vector<Particle> particles, const Problem& problem,
                              std::size_t count, bool is_reversed = false) {
    std::vector<ExactForces::Target> targets;
    for (std::size_t row = 0; row < count; ++row)
      targets.push_back(
          {in_doubles(particles[row].position), problem.softening.softening_radius(row)});
    if (is_reversed) std::ranges::reverse(particles);
    std::vector<std::uint32_t> slots(particles.size());
    for (std::uint32_t slot = 0; slot < slots.size(); ++slot) slots[particles[slot].row] = slot;
    const Buffer<std::uint32_t> slot_of_row(*device_, slots);
    return make_exact_forces(*device_, problem)
        ->from(upload(particles), slot_of_row.data(), targets);
  }

  /// The mass of Monaghan's kernel within u of its radius, by Simpson's rule.
  static double kernel_mass(double u) {
    if (u >= 1) return 1;
    double sum = 0;
    for (int i = 0; i <= 400; ++i) {
      const double x = u * i / 400;
      const double density = x < 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * std::pow(1 - x, 3);
      sum += (i % 400 == 0 ? 1 : 2 + i % 2 * 2) * 32 * x * x * density * u / 1200;
    }
    return sum;
  }

  /// In a periodic problem, Ewald's sums in the unit box. They leave out under 1e-9.
  static std::vector<Point> expected(const std::vector<Particle>& particles, const Problem& problem,
                                     std::size_t count) {
    constexpr double kAlpha = 10;
    constexpr int kWaves = 14, kSide = 2 * kWaves + 1;
    const double unit = problem.pair_mass_per_unit();
    const Softening& softening = problem.softening;
    std::vector<Point> sums(count);
    for (std::size_t row = 0; row < count; ++row) {
      for (const Particle& source : particles) {
        if (source.row == row) continue;
        Point d = separation(particles[row].position, source.position);
        if (problem.is_periodic()) d = nearest_image(d);
        const double r = length(d), x = problem.is_periodic() ? kAlpha * r : 0;
        const double h =
            std::max(softening.softening_radius(row), softening.softening_radius(source.row));
        const double share =
            (softening.is_plummer ? std::pow(r / std::hypot(r, h), 3) : kernel_mass(r / h)) -
            std::erf(x) + M_2_SQRTPI * x * std::exp(-x * x);
        for (int axis = 0; axis < 3; ++axis)
          sums[row][axis] += source.mass * unit * share * d[axis] / (r * r * r);
      }
    }
    for (int wave = 0; problem.is_periodic() && wave < kSide * kSide * kSide / 2; ++wave) {
      const std::array n{wave / kSide / kSide - kWaves, wave / kSide % kSide - kWaves,
                         wave % kSide - kWaves};
      const double n2 = n[0] * n[0] + n[1] * n[1] + n[2] * n[2];
      const auto phase = [&](const Vec3& at) {
        const Double3 x = in_doubles(at);
        return std::polar(1.0, 2 * M_PI * (n[0] * x.x + n[1] * x.y + n[2] * x.z));
      };
      if (n2 > kWaves * kWaves) continue;
      std::complex<double> mode;
      for (const Particle& p : particles) mode += p.mass * unit * phase(p.position);
      mode *= 4 / n2 * std::exp(-M_PI * M_PI * n2 / (kAlpha * kAlpha));
      for (std::size_t row = 0; row < count; ++row) {
        const double amplitude = (mode * std::conj(phase(particles[row].position))).imag();
        for (int axis = 0; axis < 3; ++axis) sums[row][axis] += amplitude * n[axis];
      }
    }
    return sums;
  }
};
GPUSIM_ON_EACH_DEVICE(ExactSums);

TEST_P(ExactSums, AreThoseOfTheTextbookInAnyOrder) {
  constexpr std::size_t kTargets = 37;
  const std::vector<Particle> particles = clustered(301);
  for (const Method method : {Method::tree, Method::treepm}) {
    for (const bool is_plummer : {false, true}) {
      Problem problem = problem_of(particles, method);
      const float radius = is_plummer ? 2e-4F : 0.01F;
      problem.softening = {is_plummer, 2, {0, 20}, {radius, 2 * radius}};
      const std::vector<Double3> found = forces(particles, problem, kTargets);
      const std::vector<Point> exact = expected(particles, problem, kTargets);
      // All the mass, a box away, gives a force of about 1.
      for (std::size_t row = 0; row < kTargets; ++row) {
        for (int axis = 0; axis < 3; ++axis)
          ASSERT_NEAR(found[row][axis], exact[row][axis], 2e-6) << row << is_plummer;
      }
      EXPECT_EQ(0, std::memcmp(found.data(), forces(particles, problem, kTargets, true).data(),
                               kTargets * sizeof(Double3)));
    }
  }
}

// A particle that leaves its site by d, with its images, is pushed on by 4 pi / 3 times d and the
// density of the others. The larger lattice beats with Ewald's mesh where that matters most.
TEST_P(ExactSums, FindTheTinyForceInALattice) {
  for (const int side : {11, 59}) {
    std::vector<Particle> particles(static_cast<std::size_t>(side) * side * side);
    for (Row row = 0; row < particles.size(); ++row) {
      const auto along = [&](Row sites) { return static_cast<float>(sites % side) + 0.125F; };
      particles[row].position = {along(row / side / side + 3), along(row / side + 7), along(row)};
      particles[row].mass = 0x1p20F;
      particles[row].row = row;
    }
    constexpr float kShift = 0x1p-10F;
    particles[0].position.y += kShift;
    Problem problem = problem_of(particles, Method::treepm);
    problem.mesh.box = static_cast<float>(side);
    const double of_neighbour = 0x1p20 * problem.pair_mass_per_unit();
    const Double3 found = forces(particles, problem, 1)[0];
    const double pushed = 4 * M_PI / 3 * kShift * (1 - std::pow(side, -3));
    for (int axis = 0; axis < 3; ++axis)
      EXPECT_NEAR(found[axis] / of_neighbour, axis == 1 ? pushed : 0, 1e-6) << side;
  }
}

}  // namespace
}  // namespace gpusim::test
