#include <algorithm>

#include "kernels/maps/cone_crossings.hpp"
#include "kernels/physics/healpix.hpp"
#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

class ConeMapsOfRows : public KernelTest {};
GPUSIM_ON_EACH_DEVICE(ConeMapsOfRows);

// The maps find most pixels by a shorter way than the rows' positions, and by yet another for slots
// that lie together, as here all but the last few do: in two clumps, one about the box's corner.
TEST_P(ConeMapsOfRows, CountEveryRowInItsOwnPixel) {
  constexpr float kMass = 0x1p20F;
  constexpr int kNside = 150, kShells = 3;
  constexpr std::int64_t kPixels = std::int64_t{12} * kNside * kNside;
  std::vector<Particle> particles = clustered(5003);
  for (Particle& p : particles) {
    const auto speed = [&](int rate) { return 3e-3F * std::sin(static_cast<float>(p.row * rate)); };
    p.velocity = {speed(1), speed(2), speed(3)};
    p.mass = kMass;
    if (p.row >= 4096) continue;
    const auto gathered = [&](float x) {
      const float moved = p.row < 2048 ? 0.05F * (x - 0.5F) : 0.2F * x + 0.3F;
      return moved < 0 ? std::min(moved + 1, 0.9999F) : moved;
    };
    p.position = {gathered(p.position.x), gathered(p.position.y), gathered(p.position.z)};
  }
  std::vector<Vec3> copies;
  for (int i = 0; i < 9 * 9 * 9; ++i) {
    const auto along = [](int boxes) { return static_cast<float>(boxes % 9 - 4); };
    copies.push_back({along(i / 81), along(i / 9), along(i)});
  }
  const ConeSweep sweep{.observer = {0.3F, 0.9F, 0.5F},
                        .axes = {{0.6F, 0.8F, 0}, {0, 0, 1}, {0.8F, -0.6F, 0}},
                        .outer = 3.2F,
                        .inner = 0.4F,
                        .depth = 3,
                        .near_edge = -1,
                        .far_edge = 3,
                        .rounding = 5e-6F,
                        .middle = 1.8F,
                        .per_half_width = 1 / 1.4F,
                        .share = {{0.45F, -0.5F, 0.05F}},
                        .length_unit = 300};
  for (const auto& [common, halvings] : {std::pair{kMass, 0}, {kMass, 2}, {0.0F, 0}}) {
    Problem problem = problem_of(particles, Method::periodic_mesh);
    problem.masses.common = common;
    const Workspace work(problem, upload(particles), false);
    const Buffer<char> scratch(*device_, ConeCrossings::scratch_bytes(problem.count));
    ConeCrossings crossings(*device_, problem.count, true, Scratch(scratch.data()));
    crossings.begin(work, {.drift = 1}, sweep, copies);

    const int layers = kShells + halvings;
    const Buffer<std::uint64_t> pixels(*device_, std::vector<std::uint64_t>(layers * kPixels));
    ConeMaps maps{pixels.data(), kNside, layers, kShells / sweep.depth, halvings, 0, layers - 1};
    for (const auto& [first, last] : {std::pair{layers - 1, layers - 1}, {0, layers - 2}}) {
      maps.first = maps.first_map = first, maps.last = last;
      crossings.add_to(maps);
    }

    std::vector<std::uint64_t> left = download(*device_, pixels.data(), pixels.size());
    std::int64_t rows = 0;
    std::vector<std::array<std::int64_t, 2>> on_edges;  // Rounding decides their shells.
    for (crossings.list_rows(); !crossings.has_no_more_rows();) {
      for (const ConeRow& row : crossings.next_rows()) {
        const double distance = length(separation({}, row.position)) / sweep.length_unit;
        const auto index = [&](double factor) {
          const int shell =
              std::min(maps.shell_at(static_cast<float>(factor * distance)), layers - 1);
          return shell * kPixels + healpix::pixel_of(kNside, row.position);
        };
        const std::array either{index(1 - 3e-7), index(1 + 3e-7)};
        if (either[0] == either[1]) {
          left[either[0]] -= 1 << 20;
        } else {
          on_edges.push_back(either);
        }
        ++rows;
      }
    }
    for (const auto& [near, far] : on_edges) left[left[near] > 0 ? near : far] -= 1 << 20;
    EXPECT_NEAR(static_cast<double>(rows), 5003 * 4 * M_PI / 3 * 27, 1e5);
    EXPECT_EQ(std::ranges::count(left, 0), std::ssize(left)) << common << halvings;
  }
}

}  // namespace
}  // namespace gpusim::test
