#include "sim/checkpoint/snapshot_source.hpp"

#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/vector_reader.hpp"
#include "sim/initial/particle_source.hpp"
#include "sim/plan/nearly_equal.hpp"

namespace gpusim {

namespace {

ParticleFile open_checked(const std::filesystem::path& name, double time, std::int64_t count) {
  InputConfig input;
  input.file = name;
  Remarks unread;
  ParticleFile file = open_particle_file(input, unread);
  if (file.count != count || !nearly_equal(file.facts.time.value_or(NAN), time, header_tolerance)) {
    refuse("{}: it is not the snapshot that the run ended with", name.string());
  }
  return file;
}

class SnapshotSource final : public PhaseSpaceSource {
 public:
  SnapshotSource(const std::filesystem::path& name, double time, const Job& job)
      : file_(open_checked(name, time, job.plan.problem.count)) {
    const Universe& universe = job.plan.universe;
    const double a = scale_factor(universe, time);
    position_.unit = job.plan.scales.length;
    if (universe.isolated) {
      position_.origin = universe.origin_at(time);
      position_.farthest = INFINITY;
    } else {
      position_.period = universe.box_size;
    }
    if (universe.cosmology && !file_.facts.per_h) position_.scale = universe.cosmology->h;
    velocity_ = velocity_conversion(
        universe, file_.facts.velocity_convention == VelocityConvention::gadget ? std::sqrt(a) : 1);
    velocity_.unit = job.plan.scales.peculiar_velocity(a);
  }

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double /*unit*/,
                              Columns out) override {
    return positions_.read(first, count, position_, out);
  }

  void read_velocities(std::int64_t first, std::int64_t count, double /*unit*/,
                       Columns out) override {
    velocities_.read(first, count, velocity_, out);
  }

  std::int64_t read_extended(std::int64_t first, std::int64_t count, double /*unit*/,
                             Columns rounded, Columns remainders) override {
    return positions_.read_extended(first, count, position_, rounded, remainders);
  }

  void read_extended_velocities(std::int64_t first, std::int64_t count, double /*unit*/,
                                Columns rounded, Columns remainders) override {
    velocities_.read_extended(first, count, velocity_, rounded, remainders);
  }

 private:
  ParticleFile file_;
  VectorReader positions_{file_, &ParticleBlock::position};
  VectorReader velocities_{file_, &ParticleBlock::velocity};
  Conversion position_, velocity_;
};

}  // namespace

std::unique_ptr<PhaseSpaceSource> open_own_snapshot(const std::filesystem::path& file, double time,
                                                    const Job& job) {
  // The propagator of a run that goes backwards counts -t.
  return std::make_unique<SnapshotSource>(file, job.plan.scales.momentum < 0 ? -time : time, job);
}

}  // namespace gpusim
