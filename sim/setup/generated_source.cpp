#include "sim/setup/generated_source.hpp"

#include <algorithm>
#include <utility>

#include "layouts/extended.hpp"
#include "sim/setup/spheres.hpp"

namespace gpusim {
namespace {

using Vector = Spheres::Vector;

struct Cube {
  std::uint64_t seed;
  double side;

  void centre() {}
  [[nodiscard]] Vector position(std::int64_t row) const {
    RowRandom random(seed, row, RowRandom::Use::position);
    return {side * random.uniform(), side * random.uniform(), side * random.uniform()};
  }
  [[nodiscard]] static Vector velocity(std::int64_t /*row*/) { return {}; }
};

template <typename Body>
class GeneratedSource final : public PhaseSpaceSource {
 public:
  GeneratedSource(Body body, const Universe& universe)
      : body_(std::move(body)), origin_(universe.origin), bulk_velocity_(universe.bulk_velocity) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double unit,
                              Columns out) override {
    fill(count, origin_, unit, out, [&](std::int64_t i) { return body_.position(first + i); });
    return 0;
  }

  void read_velocities(std::int64_t first, std::int64_t count, double unit, Columns out) override {
    fill(count, bulk_velocity_, unit, out,
         [&](std::int64_t i) { return body_.velocity(first + i); });
  }

  std::int64_t read_extended(std::int64_t first, std::int64_t count, double unit, Columns rounded,
                             Columns remainders) override {
    fill(
        count, origin_, unit, rounded, [&](std::int64_t i) { return body_.position(first + i); },
        remainders);
    return 0;
  }

 private:
  template <typename Value>
  void fill(std::int64_t count, const Vector& zero, double unit, Columns out, Value value,
            Columns remainders = {}) {
    // Only now, so that a run too large for the memory is refused without this wait.
    if (!std::exchange(is_centred_, true)) body_.centre();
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

  Body body_;
  Vector origin_, bulk_velocity_;
  bool is_centred_ = false;
};

template <typename Action>
auto with_body(const Setup& setup, Action action) {
  const GenerateConfig& config = setup.config.generate.value();
  if (config.makes_spheres()) return action(Spheres(config, setup.universe.gravitational_constant));
  return action(Cube{config.seed, setup.universe.box_size});
}

}  // namespace

std::vector<Vector> sample_generated(const Setup& setup) {
  return with_body(setup, [count = setup.labels.count](const auto& body) {
    const std::int64_t size = std::min<std::int64_t>(count, 1 << 16);
    std::vector<Vector> sample(size);
    for (std::int64_t i = 0; i < size; ++i) sample[i] = body.position(i * count / size);
    return sample;
  });
}

std::unique_ptr<PhaseSpaceSource> open_generated_source(const Setup& setup) {
  return with_body(setup, [&](auto body) -> std::unique_ptr<PhaseSpaceSource> {
    return std::make_unique<GeneratedSource<decltype(body)>>(std::move(body), setup.universe);
  });
}

}  // namespace gpusim
