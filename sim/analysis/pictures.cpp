#include "sim/analysis/pictures.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {
namespace {

constexpr int kOctave = Projector::kLevelsPerOctave;
constexpr int kLevels = 1 << 16;
constexpr std::int64_t kSampleSize = 8192;

/// One row from each of kSampleSize equal shares of the mass.
void draw_by_mass(const ParticleLabels& labels, Row* rows) {
  std::int64_t row = 0;
  double before = 0;
  for (std::int64_t i = 0; i < kSampleSize; ++i) {
    const double jitter = static_cast<double>(scramble(i + 1) >> 11U) * 0x1p-53;
    const double share = (static_cast<double>(i) + jitter) / kSampleSize;
    if (labels.masses.empty()) {
      row = static_cast<std::int64_t>(share * static_cast<double>(labels.count));
    } else {
      while (row + 1 < labels.count && before + labels.masses[row] <= share * labels.total_mass) {
        before += labels.masses[row++];
      }
    }
    rows[i] = static_cast<Row>(std::min(row, labels.count - 1));
  }
}

/// Leaves out a few of the darkest and brightest pixels, and keeps the range within reason.
Exposure expose(const PictureFrame& frame, const std::vector<Projector::Level>& levels) {
  std::vector<std::uint32_t> histogram(kLevels);
  for (const Projector::Level level : levels) ++histogram[level];
  const auto quantile = [&](double share) {
    int level = 0;
    for (double left = share * static_cast<double>(levels.size()); level + 1 < kLevels; ++level) {
      left -= histogram[level];
      if (left < 0) break;
    }
    return level;
  };
  const int brightest = quantile(1 - 1e-5);
  return {frame,
          std::clamp(quantile(2e-3), brightest - PictureInfo::kMostOctaves * kOctave,
                     brightest - kOctave / 8),
          brightest};
}

}  // namespace

Pictures::Pictures(const ParticleSystem& system, int size, Device& device, Scratch scratch)
    : system_(system),
      size_(size),
      device_(&device),
      projector_(device,
                 {.size = size,
                  .periodic = !system.universe.isolated,
                  .masses = system.problem.masses,
                  .mean_fixed_mass = static_cast<float>(system.problem.total_fixed_mass) /
                                     static_cast<float>(system.problem.count),
                  .ranks = system.problem.ranks},
                 scratch) {
  if (!system.universe.isolated) return;
  sample_rows_ = {device, kSampleSize, MemorySpace::staging};
  sample_positions_ = {device, 3 * kSampleSize, MemorySpace::staging};
  draw_by_mass(*system.labels, sample_rows_.data());
}

PictureFrame Pictures::frame_after(double earlier_width, const ReadoutSource& source) const {
  const PictureFrame best = choose_frame(source);
  const auto width = static_cast<float>(earlier_width / system_.scales.length);
  if (!system_.universe.isolated || width < 0.7F * best.width || width > 3 * best.width)
    return best;
  const float shift = (best.width - width) / 2;
  return {best.left + shift, best.bottom + shift, width};
}

PictureFrame Pictures::choose_frame(const ReadoutSource& source) const {
  if (sample_rows_.size() == 0) return {0, 0, static_cast<float>(system_.internal_box())};
  read_vectors(source, Quantity::position, sample_rows_.data(), 0, kSampleSize,
               sample_positions_.data());
  device_->synchronize();
  std::array<std::vector<float>, 2> sorted;
  for (int axis = 0; axis < 2; ++axis) {
    for (std::int64_t i = 0; i < kSampleSize; ++i) {
      sorted[axis].push_back(sample_positions_.data()[3 * i + axis]);
    }
    std::sort(sorted[axis].begin(), sorted[axis].end());
  }
  const auto& [x, y] = sorted;
  // The middle 84 % of the mass along each axis; or, if that is one point, all of it.
  for (const std::int64_t low : {kSampleSize * 2 / 25, std::int64_t{0}}) {
    const std::int64_t high = kSampleSize - 1 - low;
    const float width = 1.6F * std::max(x[high] - x[low], y[high] - y[low]);
    if (width > 0) return {(x[low] + x[high] - width) / 2, (y[low] + y[high] - width) / 2, width};
  }
  return {x[0] - 1, y[0] - 1, 2};
}

Exposure Pictures::film_exposure(const ReadoutSource& source,
                                 const std::optional<PictureFrame>& view) const {
  if (!system_.universe.cosmology || system_.universe.isolated) {
    Exposure exposure = take(0, source, std::nullopt, view).exposure;
    exposure.darkest = std::min(exposure.darkest, exposure.brightest - 3 * kOctave);
    exposure.brightest += kOctave;
    return exposure;
  }
  // A universe starts smooth, and so gives no hint of the range that it will need.
  const double pixels = std::pow(size_, 2);
  const auto mean = static_cast<int>(
      kOctave * std::log2(static_cast<double>(system_.problem.total_fixed_mass) / pixels));
  return {choose_frame(source), mean - 2 * kOctave, mean + 5 * kOctave};
}

Picture Pictures::take(double time, const ReadoutSource& source,
                       const std::optional<Exposure>& exposure,
                       const std::optional<PictureFrame>& view) const {
  const PictureFrame frame = view ? *view : exposure ? exposure->frame : choose_frame(source);
  const std::vector<Projector::Level> levels = projector_.project(*source.particles, frame);
  Picture picture;
  picture.exposure = exposure ? *exposure : expose(frame, levels);
  const int darkest = picture.exposure.darkest;
  const int range = picture.exposure.brightest - darkest;
  const float shades_per_level = 255.0F / static_cast<float>(range);
  picture.shades.resize(levels.size());
  std::transform(levels.begin(), levels.end(), picture.shades.begin(), [&](int level) {
    const auto above = static_cast<float>(std::clamp(level - darkest, 0, range));
    return static_cast<std::uint8_t>(std::lrint(above * shades_per_level));
  });

  const double length = system_.scales.length;
  const auto origin = system_.universe.origin_at(time);
  const auto density = [&](double level) {
    return std::exp2(level / kOctave) * system_.scales.mass_unit /
           std::pow(frame.width * length / size_, 2);
  };
  picture.info = {.time = time,
                  .size = size_,
                  .left = origin[0] + frame.left * length,
                  .bottom = origin[1] + frame.bottom * length,
                  .width = frame.width * length,
                  .darkest = density(darkest),
                  .brightest = density(darkest + range),
                  .universe = system_.universe};
  return picture;
}

}  // namespace gpusim
