#include "kernels/adjoint/motion_outputs.hpp"
#include "kernels/adjoint/particle_passes.cuh"
#include "kernels/backend/fold.cuh"

namespace gpusim::adjoint {
namespace {

/// Zero for a null array.
GPUSIM_HD Vec3 triple_at(const float* triples, std::int64_t row) {
  if (triples == nullptr) return {};
  return {triples[3 * row], triples[3 * row + 1], triples[3 * row + 2]};
}

/// In double, as a factor may lie beyond a float's range.
GPUSIM_HD Vec3 add_scaled(double factor, const Vec3& a, const Vec3& b) {
  const Triple<double> sum = multiply_add(factor, a, in_doubles(b));
  return {static_cast<float>(sum.x), static_cast<float>(sum.y), static_cast<float>(sum.z)};
}

/// Particles that started on a lattice, whose rows number its sites with z fastest.
struct FromLattice {
  AnyView particles;
  Row side;
  double box, per_box, spacing;

  explicit FromLattice(const Workspace& work)
      : particles(work.particles.view()),
        side(work.problem.lattice_side),
        box(work.problem.mesh.box),
        per_box(1 / box),
        spacing(box / side) {}

  /// Its image that is nearest to `rough`.
  [[nodiscard]] GPUSIM_HD Triple<double> displacement(std::int64_t slot, Row row,
                                                      const Vec3& rough) const {
    const Triple<double> position = particles.with_position(
        slot, stored_position(particles, slot), [](const auto& x) { return in_doubles(x); });
    const auto along = [&](int axis, Row site) {
      const double apart = position[axis] - (site + 0.5) * spacing;
      return fma(box, rint((rough[axis] - apart) * per_box), apart);
    };
    return {along(0, row / side / side), along(1, row / side % side), along(2, row % side)};
  }
};

struct StartTravel : FromLattice {
  VectorAdjoints travelled;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    const auto [x, y, z] = displacement(slot, row, {});
    travelled.set(row, {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
  }
};

struct Travel {
  AnyView particles;
  VectorAdjoints travelled;
  float drift;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    travelled.set(row, multiply_add(drift, stored_velocity(particles, slot), travelled.get(row)));
  }
};

struct WriteMotion : FromLattice {
  VectorAdjoints travelled;
  MotionFactors factors;
  MotionArrays<float> arrays;
  bool adds;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    const Vec3 v = stored_velocity(particles, slot);
    const Vec3 rough = travelled.x != nullptr ? travelled.get(row) : Vec3{};
    const auto [x, y, z] = multiply_add(factors.drift, v, displacement(slot, row, rough));
    const Vec3 moved{static_cast<float>(factors.length * x), static_cast<float>(factors.length * y),
                     static_cast<float>(factors.length * z)};
    store(arrays.velocity, row,
          add_scaled(factors.speed, v, triple_at(adds ? arrays.velocity : nullptr, row)));
    store(arrays.displacement, row, moved);
    return {largest_magnitude(0, moved)};
  }

  GPUSIM_HD static void store(float* triples, std::int64_t row, const Vec3& value) {
    if (triples != nullptr) repeat<3>([&](int axis) { triples[3 * row + axis] = value[axis]; });
  }
};

struct AddCotangents {
  AnyView particles;
  VectorAdjoints of_position, of_velocity;
  MotionFactors factors;
  MotionArrays<const float> cotangents;

  GPUSIM_HD std::array<std::uint64_t, 2> operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    const Vec3 v = stored_velocity(particles, slot), x_adjoint = of_position.get(slot);
    const Vec3 by_displacement = triple_at(cotangents.displacement, row);
    const Vec3 v_adjoint = add_scaled(
        factors.length * factors.drift, by_displacement,
        add_scaled(factors.speed, triple_at(cotangents.velocity, row), of_velocity.get(slot)));
    of_position.set(slot, add_scaled(factors.length, by_displacement, x_adjoint));
    of_velocity.set(slot, v_adjoint);
    return {largest_magnitude(0, v_adjoint), largest_magnitude(0, v)};
  }
};

struct OverlapsWithVelocity {
  AnyView particles;
  MotionArrays<const float> cotangents;

  GPUSIM_HD std::array<double, 2> operator()(std::int64_t slot) const {
    const Triple<double> v = in_doubles(stored_velocity(particles, slot));
    const auto overlap_with = [&](const float* triples) {
      const Vec3 a = triple_at(triples, particles[Field::row][slot]);
      return v.x * a.x + v.y * a.y + v.z * a.z;
    };
    return {overlap_with(cotangents.displacement), overlap_with(cotangents.velocity)};
  }
};

}  // namespace

MotionOutputs::MotionOutputs(const FoldScratch& fold_scratch, const Workspace& work,
                             ParticleAdjoints& adjoints)
    : fold_scratch_(fold_scratch), work_(work), adjoints_(adjoints) {}

void MotionOutputs::start_following() {
  travelled_ = adjoints_.of_position();
  for_each(work_.device, work_.problem.count, StartTravel{FromLattice(work_), travelled_});
}

void MotionOutputs::follow(double drift) const {
  if (travelled_.x == nullptr) return;
  for_each(work_.device, work_.problem.count,
           Travel{work_.particles.view(), travelled_, static_cast<float>(drift)});
}

float MotionOutputs::write(const MotionFactors& factors, const MotionArrays<float>& arrays,
                           bool adds) const {
  const auto [largest] =
      fold_words<Fold::maximum>(fold_scratch_, work_.problem.count,
                                WriteMotion{FromLattice(work_), travelled_, factors, arrays, adds});
  return static_cast<float>(as_float(largest) / (factors.length * work_.problem.mesh.box));
}

void MotionOutputs::add_adjoints(const MotionFactors& factors,
                                 const MotionArrays<const float>& cotangents) {
  const auto [adjoint, velocity] =
      fold_words<Fold::maximum>(fold_scratch_, work_.problem.count,
                                AddCotangents{work_.particles.view(), adjoints_.of_position(),
                                              adjoints_.of_velocity(), factors, cotangents});
  adjoints_.note_largest(as_float(adjoint), as_float(velocity));
}

std::array<double, 2> MotionOutputs::overlaps(const MotionArrays<const float>& cotangents) const {
  return sum_terms(fold_scratch_, work_.problem.count,
                   OverlapsWithVelocity{work_.particles.view(), cotangents});
}

}  // namespace gpusim::adjoint
