#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/output/picture_file.hpp"
#include "kernels/maps/projector.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/setup/subject.hpp"

namespace gpusim {

struct Picture {
  Exposure exposure;
  PictureInfo info;
  std::vector<std::uint8_t> shades;
};

/// Frames, projects and shades the particles.
class Pictures {
 public:
  Pictures(const Subject& subject, Device& device, Scratch scratch);

  /// Without an exposure, it chooses the one that shows these particles best. A `view` takes
  /// the place of the frame of either.
  [[nodiscard]] Picture take(double time, const ReadoutSource& source,
                             const std::optional<Exposure>& exposure = std::nullopt,
                             const std::optional<PictureFrame>& view = std::nullopt) const;

  /// One exposure for all the frames of a film that starts from these particles.
  [[nodiscard]] Exposure film_exposure(
      const ReadoutSource& source, const std::optional<PictureFrame>& view = std::nullopt) const;

  /// What take() must read and write.
  static std::uint64_t least_bytes(const Subject& subject, std::int64_t count) {
    return count * sizeof(Vec3) + 2 * Projector::scratch_bytes(subject.output().image_size);
  }

 private:
  [[nodiscard]] PictureFrame choose_frame(const ReadoutSource& source) const;

  Subject subject_;
  Device* device_;
  Projector projector_;
  Buffer<Row> sample_rows_;  ///< If isolated: drawn in proportion to their masses.
  Buffer<float> sample_positions_;
};

}  // namespace gpusim
