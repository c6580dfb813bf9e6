#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "layouts/interval.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

/// All particles of an isolated system on the host: x, y, z for each row, in the run's units.
struct HostParticles {
  using Vector = std::array<double, 3>;

  const ParticleLabels& labels;
  std::vector<double> positions, velocities, accelerations;

  static Vector at(const std::vector<double>& values, std::int64_t row) {
    return {values[3 * row], values[3 * row + 1], values[3 * row + 2]};
  }
  static double dot(const Vector& a, const Vector& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }
  static Vector cross(const Vector& a, const Vector& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
  }

  [[nodiscard]] Interval rows_of(std::size_t type_index) const {
    Interval rows{0, labels.types[type_index].count};
    for (std::size_t i = 0; i < type_index; ++i) rows.first += labels.types[i].count;
    return rows;
  }
};

}  // namespace gpusim
