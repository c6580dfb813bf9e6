#pragma once

#include <cstdint>

#include "kernels/pairs/bodies.hpp"
#include "kernels/physics/one_spline.hpp"
#include "kernels/physics/quadrupole.hpp"

namespace gpusim {

inline constexpr int kLanes = 8;

/// Apart from its loop, because a struct declared in a simd loop is kept in memory.
template <class Add>
GPUSIM_HD void add_to_lane(Add& add_source, int i, float& x, float& y, float& z, float& potential) {
  Acceleration acceleration{{x, y, z}, potential};
  add_source(i, acceleration);
  x = acceleration.force.x;
  y = acceleration.force.y;
  z = acceleration.force.z;
  potential = acceleration.potential;
}

/// Sums add_source(i, acceleration) in vector registers. `count` is a multiple of kLanes.
template <class Add>
GPUSIM_HD Acceleration sum_in_lanes(int count, Add add_source) {
  float x = 0, y = 0, z = 0, potential = 0;
  const int whole = count / kLanes * kLanes;
#pragma omp simd simdlen(kLanes) reduction(+ : x, y, z, potential)
  for (int i = 0; i < whole; ++i) add_to_lane(add_source, i, x, y, z, potential);
  return {{x, y, z}, potential};
}

/// Sources in a CPU core's cache, whose force on one target is summed in vector registers.
template <bool kExtended>
class alignas(64) BasicSourceTile {
 public:
  static constexpr int kCapacity = kSourceBlock;

  [[nodiscard]] bool is_full() const { return count_ == kCapacity; }
  [[nodiscard]] bool has_room_for(int more) const { return count_ + more < kCapacity; }
  void clear() { count_ = 0; }

  [[nodiscard]] int count() const { return count_; }

  /// `name` tells a particle from the others, so that it adds nothing to its own potential.
  void add(const Body& body, float softening_radius = 0, std::uint32_t name = 0,
           const Vec3& remainder = {}) {
    for (int axis = 0; kExtended && axis < 3; ++axis) remainder_[axis][count_] = remainder[axis];
    x_[count_] = body.position.x;
    y_[count_] = body.position.y;
    z_[count_] = body.position.z;
    mass_[count_] = body.mass;
    softening_radius_[count_] = softening_radius;
    name_[count_++] = name;
  }

  /// For point_acceleration alone, and without a branch.
  void add_point_if(int wanted, const Body& body) {
    x_[count_] = body.position.x;
    y_[count_] = body.position.y;
    z_[count_] = body.position.z;
    mass_[count_] = body.mass;
    count_ += wanted;
  }

  /// Adds massless sources, to fill the last vector.
  void pad() {
    while (count_ % kLanes != 0) add({}, kLeastSofteningRadius);
  }

  template <Range R, bool kPotential>
  [[nodiscard]] Acceleration point_acceleration(const Vec3& target, float offset,
                                                const Vec3& remainder = {}) const {
    return sum_in_lanes(count_, [&](int i, Acceleration& acceleration) {
      add_point_mass<R, kPotential>(acceleration, separation(i, target, remainder), mass_[i],
                                    offset);
    });
  }

  template <Range R>
  [[nodiscard]] Acceleration spline_acceleration(const Vec3& target, const OneSpline<R>& spline,
                                                 const Vec3& remainder) const {
    return sum_in_lanes(count_, [&](int i, Acceleration& acceleration) {
      spline.add(acceleration, separation(i, target, remainder), mass_[i]);
    });
  }

  template <Range R>
  [[nodiscard]] Acceleration spline_acceleration(const Vec3& target, float target_radius,
                                                 const Vec3& remainder) const {
    return sum_in_lanes(count_, [&](int i, Acceleration& acceleration) {
      add_spline<R>(acceleration, separation(i, target, remainder), mass_[i],
                    1 / greater(softening_radius_[i], target_radius));
    });
  }

  template <Range R, bool kPotential>
  [[nodiscard]] Acceleration softened_acceleration(const Vec3& target, float target_radius,
                                                   std::uint32_t name, const Softening& softening,
                                                   const Vec3& remainder = {}) const {
    // The few pairs within the softening radius are left out of the vectors, and added one by one.
    const float plummer = softening.is_plummer ? 1 : 0;
    const float least_offset = Softening{}.squared_offset(0);
    std::int32_t within[kCapacity];
    Acceleration total = sum_in_lanes(count_, [&](int i, Acceleration& acceleration) {
      const Vec3 d = separation(i, target, remainder);
      const float softening_radius = greater(softening_radius_[i], target_radius);
      const float r2 = squared_distance<R>(
          d, greater(plummer * softening_radius * softening_radius, least_offset));
      const float mass = name_[i] == name ? 0 : mass_[i];
      const bool is_within = r2 < (1 - plummer) * softening_radius * softening_radius;
      within[i] = is_within ? 1 : 0;
      add_acceleration<kPotential>(acceleration, d, is_within ? 0 : mass, point_terms<R>(r2));
    });
    std::uint16_t chosen[kCapacity];
    int found = 0;
    for (int first = 0; first < count_; first += kLanes) {
      std::int32_t any = 0;
      for (int i = 0; i < kLanes; ++i) any |= within[first + i];
      for (int i = first; any != 0 && i < first + kLanes; ++i) {
        chosen[found] = static_cast<std::uint16_t>(i);
        found += within[i];
      }
    }
    for (int n = 0; n < found; ++n) {
      const int i = chosen[n];
      add_softened<R, kPotential>(total, separation(i, target, remainder),
                                  name_[i] == name ? 0 : mass_[i], softening,
                                  greater(softening_radius_[i], target_radius));
    }
    return total;
  }

 private:
  /// A call would keep the loops out of the vector registers.
  [[nodiscard, gnu::always_inline]] Vec3 separation(int i, const Vec3& target,
                                                    const Vec3& remainder) const {
    const Vec3 position{x_[i], y_[i], z_[i]};
    if constexpr (!kExtended) return position - target;
    return Extended<Vec3>{position, {remainder_[0][i], remainder_[1][i], remainder_[2][i]}} -
           Extended<Vec3>{target, remainder};
  }

  float x_[kCapacity], y_[kCapacity], z_[kCapacity], mass_[kCapacity], softening_radius_[kCapacity];
  std::uint32_t name_[kCapacity];
  float remainder_[3][kExtended ? kCapacity : 1];
  int count_ = 0;
};

class SourceTile : public BasicSourceTile<false> {};

/// The same for nodes with quadrupoles.
class alignas(64) QuadrupoleTile {
 public:
  [[nodiscard]] bool is_full() const { return count_ == kCapacity; }
  void clear() { count_ = 0; }

  void add(const Body& centre, const Quadrupole& quadrupole) {
    for (int axis = 0; axis < 3; ++axis) {
      position_[axis][count_] = centre.position[axis];
      squares_[axis][count_] = quadrupole.squares[axis];
      products_[axis][count_] = quadrupole.products[axis];
    }
    mass_[count_++] = centre.mass;
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Body centre(int i) const { return {at(position_, i), mass_[i]}; }
  [[nodiscard]] Quadrupole quadrupole(int i) const { return {at(squares_, i), at(products_, i)}; }

  /// Adds massless nodes, where the last one is.
  void pad() {
    while (count_ % kLanes != 0) add({at(position_, count_ - 1), 0}, {});
  }

  template <Range R, bool kPotential>
  [[nodiscard]] Acceleration acceleration(const Vec3& target, float offset) const {
    return sum_in_lanes(count_, [&](int i, Acceleration& sum) {
      add_quadrupole<R, kPotential>(sum, at(position_, i) - target, mass_[i],
                                    {at(squares_, i), at(products_, i)}, offset);
    });
  }

 private:
  static constexpr int kCapacity = 264;  // Not a power of two, whose arrays would share cache sets.
  using Vectors = float[3][kCapacity];

  static Vec3 at(const Vectors& vectors, int i) {
    return {vectors[0][i], vectors[1][i], vectors[2][i]};
  }

  Vectors position_, squares_, products_;
  float mass_[kCapacity];
  int count_ = 0;
};

}  // namespace gpusim
