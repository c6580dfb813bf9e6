#include <algorithm>

#include "kernels/backend/counting_sort.cuh"
#include "kernels/exact/ewald_deposit.cuh"
#include "kernels/exact/ewald_pairs.cuh"

// Smooth particle-mesh Ewald (Essmann et al. 1995), for a few targets. The work for a particle does
// not grow with their number, and all that is summed over the particles is in fixed point.

namespace gpusim {
namespace {

/// The waves cost side^4, and the pairs count / side^3. The pairs must also reach as far as the
/// softening does: Plummer's has fallen to 2e-5 of the force at 300 of its lengths.
int ewald_side(const Problem& whole) {
  const Softening& softening = whole.softening;
  const double softened = (softening.is_plummer ? 300.0 : 1.0) *
                          *std::max_element(softening.radii, softening.radii + softening.ranges);
  const double side = std::min(14 * std::pow(static_cast<double>(whole.count), 1.0 / 7),
                               EwaldPairs::kCutoff * whole.mesh.box / softened);
  const double most = whole.count < 1 << 27 ? 72 : whole.count < 1 << 29 ? 96 : 120;
  return 12 * static_cast<int>(std::clamp(side, 36.0, most) / 12);
}

class EwaldSums final : public ExactForces {
 public:
  EwaldSums(Device& device, const Problem& whole)
      : whole_(whole),
        side_(ewald_side(whole)),
        waves_(device, side_),
        slots_(device, batch_size(whole.count / whole.ranks.count + 1)),
        starts_(device, std::int64_t{side_} * side_ * side_ + 1),
        scan_(device, starts_.size()),
        smooth_(device, EwaldPairs::smooth_forces()),
        targets_(device, kMostTargets),
        sums_(device, 3 * kMostTargets) {}

  [[nodiscard]] std::vector<Double3> from(const ParticleStore& particles,
                                          const std::uint32_t* /*slot_of_row*/,
                                          const std::vector<Target>& targets) const override {
    Device& device = particles.device();
    const double scale = side_ / double{whole_.mesh.box};
    EwaldCells cells{{particles, whole_}, side_, scale, 0, slots_.data(), starts_.data()};
    std::vector<Target> in_cells = targets;
    for (Target& target : in_cells)
      target = {cells.wrapped(target.position), scale * target.softening_radius};
    device.copy(targets_.data(), in_cells.data(), in_cells.size() * sizeof(Target));
    device.clear(sums_.data(), sums_.bytes());
    device.clear(waves_.mesh().data(), waves_.mesh().bytes());

    for (; cells.first_slot < particles.count(); cells.first_slot += slots_.size()) {
      const std::int64_t count = std::min(slots_.size(), particles.count() - cells.first_slot);
      counting_sort<Locality::clustered>(device, scan_, count, cells, starts_.data(),
                                         starts_.size() - 1);
      EwaldDeposit::add(device, cells, count, waves_);
      for_each_long_task(device, std::ssize(targets) * EwaldPairs::tasks_per_target(device.kind()),
                         EwaldPairs{cells, targets_.data(), smooth_.data(), sums_.data()});
    }

    std::vector<Double3> forces = waves_.forces(in_cells);
    const std::vector<WideSum> pairs = download(device, sums_.data(), sums_.size());
    for (std::size_t i = 0; i < forces.size(); ++i) {
      const auto along = [&](int axis) {
        return scale * scale * (forces[i][axis] + pairs[3 * i + axis].value());
      };
      forces[i] = {along(0), along(1), along(2)};
    }
    return forces;
  }

 private:
  static std::int64_t batch_size(std::int64_t count) {
    return std::min(count, std::clamp<std::int64_t>(count / 32, 1 << 21, 1 << 24));
  }

  Problem whole_;
  int side_;
  EwaldWaves waves_;
  Buffer<std::uint32_t> slots_, starts_;
  Scan scan_;
  Buffer<double> smooth_;
  Buffer<Target> targets_;
  Buffer<WideSum> sums_;
};

}  // namespace

std::unique_ptr<ExactForces> make_ewald_sums(Device& device, const Problem& whole) {
  return std::make_unique<EwaldSums>(device, whole);
}

}  // namespace gpusim
