#include <algorithm>

#include <fmt/format.h>

#include "kernels/physics/shuffle.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

namespace {

constexpr std::int64_t kVelocitySample = 512;

/// The rows of the dark matter: of type 1, or else of the first type.
Interval cold_rows(const ParticleLabels& labels) {
  std::int64_t first = 0;
  for (const TypeRange& range : labels.types) {
    if (range.type == 1) return {first, range.count};
    first += range.count;
  }
  return {0, labels.types.front().count};
}

/// In the growing mode of linear theory, each particle's peculiar velocity is 2 f / (3 Omega H)
/// times its acceleration. Initial conditions in another convention or unit are far from that.
class GrowingModeObserver final : public RunObserver {
 public:
  explicit GrowingModeObserver(const ObserverContext& context)
      : context_(context),
        rows_(context.device, kVelocitySample, MemorySpace::staging),
        velocities_(context.device, kVelocitySample, MemorySpace::staging),
        forces_(context.device, kVelocitySample, MemorySpace::staging) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.step == 0 ? Need::forces : Need::nothing;
  }

  void observe(const Readout& seen) override {
    std::vector<double> times = context_.plan.ranks().join(sample_times(seen.by_row()));
    if (times.empty()) return;
    std::ranges::sort(times);
    const double share = times[times.size() / 2] / expected_time();
    if (share > 0.4 && share < 2.5) return;
    record({Verdict::warning,
            fmt::format("the initial velocities are {:.2g} times those of the growing mode, so "
                        "structure will not grow as it should: check input.velocity_convention, "
                        "the units and time.start",
                        share)},
           checks_, context_.log);
  }

  void save(Entries& entries) override { entries["checks"] = checks_; }
  void load(const Entries& entries) override { load_entry(entries, "checks", checks_); }
  void report(Results& results) const override { results.add(checks_); }

 private:
  /// The velocity along the acceleration over the acceleration, in internal units, for this rank's
  /// part of a sample.
  [[nodiscard]] std::vector<double> sample_times(const ReadoutSource& source) const {
    const Interval cold = cold_rows(*context_.plan.labels);
    const std::int64_t stride = (cold.count >> 32U) + 1;  // A shuffle has at most 2^32 items.
    const Shuffle shuffle(cold.count / stride, 0, 0);
    std::vector<std::uint64_t> global_indices(kVelocitySample);
    for (Row i = 0; i < global_indices.size(); ++i)
      global_indices[i] = cold.first + stride * shuffle(i);
    std::ranges::sort(global_indices);
    const std::vector<Row> rows = find_rows(*source.particles, global_indices);
    std::ranges::copy(rows, rows_.data());
    for (const auto& [quantity, vectors] :
         {std::pair(Quantity::velocity, &velocities_), std::pair(Quantity::force, &forces_)}) {
      read_vectors(source, quantity, rows_.data(), 0, std::ssize(rows),
                   reinterpret_cast<float*>(vectors->data()));
    }
    context_.device.synchronize();

    std::vector<double> times;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      double along = 0;
      double squared = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double force = forces_.data()[i][axis];
        along += velocities_.data()[i][axis] * force;
        squared += force * force;
      }
      if (squared > 0) times.push_back(along / squared);
    }
    return times;
  }

  [[nodiscard]] double expected_time() const {
    const Plan& plan = context_.plan;
    const Scales& scales = context_.plan.scales;
    const Cosmology& cosmology = plan.universe.cosmology.value();
    const Background background(cosmology);
    const double a = *plan.config.time.start;
    const double time = 2 * background.growth(a).first_rate * background.expansion_rate(a) * a * a *
                        a / (3 * cosmology.omega_m * plan.universe.hubble_constant);
    return time * scales.force / (a * a) / scales.peculiar_velocity(a);
  }

  ObserverContext context_;
  Buffer<Row> rows_;
  Buffer<Vec3> velocities_, forces_;
  std::vector<Check> checks_;
};

const ObserverRegistration growing_mode_observer_registration(
    {.name = "growing_mode",
     .turn = 11,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       const Plan& plan = context.plan;
       const bool starts_linear = plan.universe.cosmology && *plan.config.time.start < 0.1;
       if (!starts_linear || !plan.config.input || plan.config.time.steps == 0 ||
           cold_rows(*plan.labels).count < kVelocitySample) {
         return nullptr;
       }
       return std::make_unique<GrowingModeObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
