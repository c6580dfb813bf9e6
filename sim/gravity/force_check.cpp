#include "sim/gravity/force_check.hpp"

#include <cmath>

#include "kernels/backend/counting_device.hpp"
#include "sim/system/vector_sample.hpp"

namespace gpusim {

std::uint64_t ForceCheck::bytes_for(const Problem& whole) {
  return applies(whole) ? bytes_held_by<ForceCheck>(whole) : 0;
}

ForceCheck::ForceCheck(Device& device, const Problem& whole)
    : whole_(whole),
      exact_(make_exact_forces(device, whole)),
      rows_(device, sample_size(), MemorySpace::staging),
      positions_(device, sample_size(), MemorySpace::staging),
      remainders_(device, sample_size(), MemorySpace::staging),
      forces_(device, sample_size(), MemorySpace::staging) {}

std::vector<ForceCheck::Sample> ForceCheck::read_sample(const ReadoutSource& source,
                                                        std::int64_t draw,
                                                        const Interval& among) const {
  std::vector<std::uint64_t> global_indices;
  const std::vector<Row> rows =
      draw_rows(*source.particles, among, sample_size(), draw, global_indices);
  std::copy(rows.begin(), rows.end(), rows_.data());
  const auto read = [&](Quantity quantity, const Buffer<Vec3>& vectors) {
    read_vectors(source, quantity, rows_.data(), 0, std::ssize(rows),
                 reinterpret_cast<float*>(vectors.data()));
  };
  read(Quantity::position, positions_);
  read(Quantity::remainder, remainders_);
  read(Quantity::force, forces_);
  source.particles->device().synchronize();

  std::vector<Sample> sample(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sample[i] = {{in_doubles(Extended<Vec3>{positions_.data()[i], remainders_.data()[i]}),
                  whole_.softening.softening_radius(global_indices[i])},
                 forces_.data()[i]};
  }
  return sample;
}

double force_of_neighbour(const Problem& whole) {
  return 1 / (std::cbrt(static_cast<double>(whole.count)) * std::pow(whole.mesh.box, 2));
}

ForceError ForceCheck::measure(const ReadoutSource& source, std::int64_t draw,
                               const Interval& rows) const {
  const std::vector<Sample> sample = whole_.ranks.join(read_sample(source, draw, rows));
  std::vector<ExactForces::Target> targets(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) targets[i] = sample[i].target;
  const std::vector<Double3> of_ranks =
      whole_.ranks.join(exact_->from(*source.particles, source.slot_of_row, targets));

  // The means of the error's square, of its fourth power, and of the force's square.
  const auto size = static_cast<double>(sample.size());
  double error = 0;
  double fourth = 0;
  double force = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      double exact = 0;
      for (std::size_t at = i; at < of_ranks.size(); at += sample.size())
        exact += of_ranks[at][axis];
      squared += std::pow(sample[i].force[axis] - exact, 2);
      force += exact * exact / size;
    }
    error += squared / size;
    fourth += squared * squared / size;
  }
  // Where symmetry cancels every force in a box, a small part of a neighbour's force stands in.
  if (whole_.is_periodic()) force += std::pow(0.01 * force_of_neighbour(whole_), 2);
  const double unsampled = 1 - size / static_cast<double>(rows.count);
  const double scatter = std::sqrt(std::max(fourth - error * error, 0.0) * unsampled / size);
  return {std::sqrt(error), std::sqrt(force), std::sqrt(std::max(error - 3 * scatter, 0.0))};
}

}  // namespace gpusim
