#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/output/picture_file.hpp"
#include "kernels/maps/projector.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

struct Picture {
  Exposure exposure;
  PictureInfo info;
  std::vector<std::uint8_t> shades;
};

/// Frames, projects and shades the particles.
class Pictures {
 public:
  Pictures(const ParticleSystem& system, int size, Device& device, Scratch scratch);

  /// Without an exposure, it chooses the one that shows these particles best. A `view` takes
  /// the place of the frame of either.
  [[nodiscard]] Picture take(double time, const ReadoutSource& source,
                             const std::optional<Exposure>& exposure = std::nullopt,
                             const std::optional<PictureFrame>& view = std::nullopt) const;

  /// The frame that shows these particles best, but with the width of an earlier picture, in the
  /// run's units, if that still suits them.
  [[nodiscard]] PictureFrame frame_after(double earlier_width, const ReadoutSource& source) const;

  /// One exposure for all the frames of a film that starts from these particles.
  [[nodiscard]] Exposure film_exposure(const ReadoutSource& source,
                                       const std::optional<PictureFrame>& view) const;

  /// What take() must read and write.
  static std::uint64_t least_bytes(int size, std::int64_t count) {
    return count * sizeof(Vec3) + 2 * Projector::scratch_bytes(size);
  }

 private:
  [[nodiscard]] PictureFrame choose_frame(const ReadoutSource& source) const;

  const ParticleSystem& system_;
  int size_;  ///< In pixels.
  Device* device_;
  Projector projector_;
  Buffer<Row> sample_rows_;  ///< If isolated: drawn in proportion to their masses.
  Buffer<float> sample_positions_;
};

}  // namespace gpusim
