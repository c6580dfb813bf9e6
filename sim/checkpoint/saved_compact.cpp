#include "sim/checkpoint/saved_compact.hpp"

#include "io/checkpoint/entries.hpp"
#include "kernels/particles/compact_passes.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

std::int64_t scale_count(const ParticleStore& particles) {
  return static_cast<std::int64_t>(particles.compact().blocks.bytes() / sizeof(float));
}

/// In the file's order, calls words(member, rows, piece) and then scales(on the device, piece).
/// `piece` is staging memory of the right size.
template <class Words, class Scales>
void for_each_saved_piece(const ParticleStore& particles, Words words, Scales scales) {
  const Buffer<float> staging(particles.device(), kPieceRows, MemorySpace::staging);
  const auto piece = [&](std::int64_t size) { return std::span(staging.data(), size); };
  for (int member = 0; member < particles.pointers().compact.particles.width(); ++member) {
    for_each_piece({}, particles.count(), [&](std::int64_t first, std::int64_t rows) {
      words(member, Interval{first, rows}, piece(rows));
    });
  }
  for_each_piece({}, scale_count(particles), [&](std::int64_t first, std::int64_t count) {
    scales(reinterpret_cast<float*>(particles.compact().blocks.data()) + first, piece(count));
  });
}

}  // namespace

std::uint64_t write_compact(const std::filesystem::path& file, Entries entries,
                            const ParticleStore& particles) {
  Device& device = particles.device();
  entries["compact_drift"] = particles.compact().drift;
  CheckpointWriter writer(
      file, entries,
      particles.pointers().compact.particles.width() * particles.count() + scale_count(particles));
  const auto append = [&](std::span<float> piece) {
    device.synchronize();
    writer.append(piece);
  };
  for_each_saved_piece(
      particles,
      [&](int member, const Interval& rows, std::span<float> piece) {
        read_words(particles, member, rows, piece.data());
        append(piece);
      },
      [&](const float* scales, std::span<float> piece) {
        device.copy(piece.data(), scales, piece.size_bytes());
        append(piece);
      });
  return writer.commit();
}

ParticleStore read_compact(CheckpointReader& file, const Entries& entries, const Job& job) {
  const Problem& problem = job.plan.problem;
  Device& device = *job.device;
  ParticleStore particles(device, job.pipeline.mapping(), problem.count, problem.format());
  particles.compact().drift = entries.at("compact_drift");
  std::uint64_t done = 0;
  const auto take = [&](std::span<float> piece) {
    file.read(done, piece);
    done += piece.size();
    return piece.data();
  };
  for_each_saved_piece(
      particles,
      [&](int member, const Interval& rows, std::span<float> piece) {
        write_words(particles, member, rows, take(piece));
        device.synchronize();
      },
      [&](float* scales, std::span<float> piece) {
        device.copy(scales, take(piece), piece.size_bytes());
        device.synchronize();
      });
  return particles;
}

}  // namespace gpusim
