#include "sim/system/vector_sample.hpp"

#include <algorithm>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {

std::vector<Row> draw_rows(const ParticleStore& particles, const Interval& among, std::int64_t size,
                           std::int64_t draw, std::vector<std::uint64_t>& global_indices) {
  const std::int64_t stride = (among.count >> 32U) + 1;  // A shuffle has at most 2^32 items.
  const Shuffle shuffle(among.count / stride, 0, draw);
  global_indices.resize(std::min(size, among.count));
  for (Row i = 0; i < global_indices.size(); ++i)
    global_indices[i] = among.first + stride * shuffle(i);
  std::ranges::sort(global_indices);
  return find_rows(particles, global_indices);
}

std::vector<Vec3> sample_vectors(const Problem& whole, const ReadoutSource& source,
                                 Quantity quantity) {
  Device& device = source.particles->device();
  std::vector<std::uint64_t> global_indices;
  const std::vector<Row> drawn =
      draw_rows(*source.particles, {0, whole.count}, 4096, 0, global_indices);
  const Buffer<std::int64_t> rows(device, std::ssize(drawn), MemorySpace::staging);
  const Buffer<Vec3> vectors(device, rows.size(), MemorySpace::staging);
  // One rank's rows are the global indices, and those of compact particles may outgrow a Row.
  for (std::int64_t i = 0; i < rows.size(); ++i)
    rows.data()[i] =
        whole.ranks.are_several() ? drawn[i] : static_cast<std::int64_t>(global_indices[i]);
  read_vectors(source, quantity, rows.data(), 0, rows.size(),
               reinterpret_cast<float*>(vectors.data()));
  device.synchronize();
  return whole.ranks.join(std::vector(vectors.data(), vectors.data() + vectors.size()));
}

}  // namespace gpusim
