#include "sim/initial/particle_source.hpp"

#include <cmath>

#include "layouts/codecs/extended.hpp"
#include "sim/initial/generator.hpp"

namespace gpusim {
namespace {

Conversion position_conversion(const Universe& universe, double scale) {
  constexpr double farthest_in_radii = 1e12;
  if (!universe.isolated) return {.scale = scale, .period = universe.box_size};
  return {.origin = universe.origin, .farthest = farthest_in_radii * universe.radius};
}

class FileSource final : public PhaseSpaceSource {
 public:
  FileSource(const ParticleSource& source, const Universe& universe)
      : file_(source.file),
        positions_(*file_, &ParticleBlock::position),
        velocities_(*file_, &ParticleBlock::velocity),
        position_conversion_(position_conversion(universe, source.length_factor)),
        velocity_conversion_(velocity_conversion(universe, source.velocity_factor)) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double unit,
                              Columns out) override {
    position_conversion_.unit = unit;
    return positions_.read(first, count, position_conversion_, out);
  }

  void read_velocities(std::int64_t first, std::int64_t count, double unit, Columns out) override {
    velocity_conversion_.unit = unit;
    velocities_.read(first, count, velocity_conversion_, out);
  }

  std::int64_t read_extended(std::int64_t first, std::int64_t count, double unit, Columns rounded,
                             Columns remainders) override {
    position_conversion_.unit = unit;
    return positions_.read_extended(first, count, position_conversion_, rounded, remainders);
  }

  void read_extended_velocities(std::int64_t first, std::int64_t count, double unit,
                                Columns rounded, Columns remainders) override {
    for (float* values : remainders) std::fill_n(values, count, 0.0F);  // For blocks at rest.
    velocity_conversion_.unit = unit;
    velocities_.read_extended(first, count, velocity_conversion_, rounded, remainders);
  }

 private:
  std::shared_ptr<const ParticleFile> file_;
  VectorReader positions_;
  VectorReader velocities_;
  Conversion position_conversion_;
  Conversion velocity_conversion_;
};

class ModelSource final : public PhaseSpaceSource {
 public:
  ModelSource(std::shared_ptr<ParticleModel> model, const Universe& universe)
      : model_(std::move(model)),
        origin_(universe.origin),
        bulk_velocity_(universe.bulk_velocity) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double unit,
                              Columns out) override {
    fill(count, origin_, unit, out, [&](std::int64_t i) { return model_->position(first + i); });
    return 0;
  }

  void read_velocities(std::int64_t first, std::int64_t count, double unit, Columns out) override {
    fill(count, bulk_velocity_, unit, out,
         [&](std::int64_t i) { return model_->velocity(first + i); });
  }

  std::int64_t read_extended(std::int64_t first, std::int64_t count, double unit, Columns rounded,
                             Columns remainders) override {
    fill(
        count, origin_, unit, rounded, [&](std::int64_t i) { return model_->position(first + i); },
        remainders);
    return 0;
  }

  void read_extended_velocities(std::int64_t first, std::int64_t count, double unit,
                                Columns rounded, Columns remainders) override {
    fill(
        count, bulk_velocity_, unit, rounded,
        [&](std::int64_t i) { return model_->velocity(first + i); }, remainders);
  }

 private:
  using Vector = ParticleModel::Vector;

  template <typename Value>
  void fill(std::int64_t count, const Vector& zero, double unit, Columns out, Value value,
            Columns remainders = {}) {
    // Only now, so that a run too large for the memory is refused without this wait.
    model_->centre();
#pragma omp parallel for schedule(dynamic, 4096)
    for (std::int64_t i = 0; i < count; ++i) {
      const Vector vector = value(i);
      for (int axis = 0; axis < 3; ++axis) {
        const Extended<float> split = split_coordinate((vector[axis] - zero[axis]) / unit);
        out[axis][i] = split.rounded;
        if (remainders[axis] != nullptr) remainders[axis][i] = split.remainder;
      }
    }
  }

  std::shared_ptr<ParticleModel> model_;
  Vector origin_, bulk_velocity_;
};

}  // namespace

Conversion velocity_conversion(const Universe& universe, double scale) {
  if (!universe.moves()) return {.scale = scale};
  return {.scale = scale,
          .origin = universe.bulk_velocity,
          .farthest = std::numeric_limits<double>::max()};
}

std::unique_ptr<PhaseSpaceSource> ParticleSource::open(const Universe& universe) const {
  if (file) return std::make_unique<FileSource>(*this, universe);
  return model ? std::make_unique<ModelSource>(model, universe) : nullptr;
}

}  // namespace gpusim
