#include "sim/gravity/force_check.hpp"

#include <cmath>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {

ForceCheck::ForceCheck(Device& device, const Problem& whole)
    : whole_(whole),
      exact_(device, whole),
      rows_(device, sample_size(), MemorySpace::staging),
      positions_(device, sample_size(), MemorySpace::staging),
      remainders_(device, sample_size(), MemorySpace::staging),
      forces_(device, sample_size(), MemorySpace::staging) {}

std::vector<ForceCheck::Sample> ForceCheck::read_sample(const ReadoutSource& source,
                                                        std::int64_t draw,
                                                        const Interval& among) const {
  const std::int64_t stride = (among.count >> 32U) + 1;  // A shuffle has at most 2^32 items.
  const Shuffle shuffle(among.count / stride, 0, draw);
  std::vector<std::uint64_t> global_indices(std::min(sample_size(), among.count));
  for (Row i = 0; i < global_indices.size(); ++i)
    global_indices[i] = among.first + stride * shuffle(i);
  std::sort(global_indices.begin(), global_indices.end());

  const std::vector<Row> rows = find_rows(*source.particles, global_indices);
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
    sample[i] = {{positions_.data()[i], whole_.softening.softening_radius(global_indices[i]),
                  remainders_.data()[i]},
                 forces_.data()[i]};
  }
  return sample;
}

double ForceCheck::measure(Gravity& gravity, const ReadoutSource& source, std::int64_t draw,
                           const Interval& rows) const {
  return compare([&](const TreeVisitor& visit) { gravity.for_each_tree(visit); },
                 read_sample(source, draw, rows));
}

double ForceCheck::compare(const std::function<void(const TreeVisitor&)>& for_each_tree,
                           const std::vector<Sample>& own) const {
  const std::vector<Sample> sample = whole_.ranks.join(own);
  std::vector<ExactForces::Target> targets(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) targets[i] = sample[i].target;
  std::vector<Double3> parts;
  for_each_tree([&](const Tree& tree) {
    std::ranges::copy(exact_(tree, targets), std::back_inserter(parts));
  });
  const std::vector<Double3> of_ranks = whole_.ranks.join(parts);

  double error = 0;
  double force = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      double exact = 0;
      for (std::size_t at = i; at < of_ranks.size(); at += sample.size())
        exact += of_ranks[at][axis];
      error += std::pow(sample[i].force[axis] - exact, 2);
      force += exact * exact;
    }
  }
  // Where symmetry cancels every force in a box, a small part of a neighbour's force stands in.
  const double neighbour =
      1 / (std::cbrt(static_cast<double>(whole_.count)) * std::pow(whole_.mesh.box, 2));
  if (whole_.is_periodic())
    force += static_cast<double>(sample.size()) * std::pow(0.01 * neighbour, 2);
  return error == 0 ? 0 : std::sqrt(error / force);
}

}  // namespace gpusim
