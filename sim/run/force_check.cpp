#include "sim/run/force_check.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {

ForceCheck::ForceCheck(const Bodies& bodies)
    : bodies_(&bodies),
      exact_(bodies),
      rows_(bodies.device(), std::min(bodies.count(), ExactForces::kMostRows),
            MemorySpace::staging),
      found_(bodies.device(), 3 * rows_.size(), MemorySpace::staging) {}

double ForceCheck::measure(const ReadoutSource& source, std::int64_t draw) const {
  const Shuffle shuffle(bodies_->count(), 0, draw);
  for (Row i = 0; i < sample_size(); ++i) rows_.data()[i] = shuffle(i);
  read_vectors(source, Quantity::force, rows_.data(), 0, sample_size(), found_.data());
  const std::vector<Double3> exact = exact_({rows_.data(), rows_.data() + sample_size()});

  double error = 0;
  double force = 0;
  for (int i = 0; i < found_.size(); ++i) {
    error += std::pow(found_.data()[i] - exact[i / 3][i % 3], 2);
    force += std::pow(exact[i / 3][i % 3], 2);
  }
  // Where symmetry cancels every force in a box, a small part of a neighbour's pull stands in.
  const Problem& problem = bodies_->problem();
  const double neighbour =
      1 / (std::cbrt(static_cast<double>(problem.count)) * std::pow(problem.mesh.box, 2));
  if (problem.is_periodic())
    force += static_cast<double>(sample_size()) * std::pow(0.01 * neighbour, 2);
  return error == 0 ? 0 : std::sqrt(error / force);
}

}  // namespace gpusim
