#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim::test {

using Point = std::array<double, 3>;

/// The ranks that mpirun started, or else one alone.
Ranks world();

/// In a unit box: a third in a clump on its corner, a third in one inside it, the rest anywhere.
/// The masses span a factor of 40.
std::vector<Particle> clustered(int count);

/// For those particles, with a mesh of `side` cells over the unit box.
Problem problem_of(const std::vector<Particle>& particles, Method method, int side = 32);

/// b - a, and its shortest image in the unit box.
Point separation(const Vec3& a, const Vec3& b);
Point nearest_image(Point d);
double length(const Point& d);

/// The rms of the errors over the rms of what was expected.
class RelativeError {
 public:
  void add(double found, double expected) {
    errors_ += (found - expected) * (found - expected);
    expected_ += expected * expected;
  }
  void add(const Vec3& found, const Point& expected) {
    for (int axis = 0; axis < 3; ++axis) add(found[axis], expected[axis]);
  }
  [[nodiscard]] double value() const { return std::sqrt(errors_ / expected_); }

 private:
  double errors_ = 0;
  double expected_ = 0;
};

/// Runs each test on the CPU, and on a GPU where there is one. Suites whose names end in
/// OnRanks also run under mpirun.
class KernelTest : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override;

  /// The store has a table of global indices if `global_indices` are given.
  ParticleStore upload(const std::vector<Particle>& particles, const Mapping& mapping,
                       const std::vector<std::uint64_t>* global_indices = nullptr);
  ParticleStore upload(const std::vector<Particle>& particles);

  /// By slot.
  std::vector<Particle> read(ParticleStore& particles);

  std::unique_ptr<Device> device_;
};

#define GPUSIM_ON_EACH_DEVICE(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(DeviceKind::cpu, DeviceKind::gpu), \
                           [](const auto& device) { return kind_name(device.param); })

}  // namespace gpusim::test
