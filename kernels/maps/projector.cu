#include <cmath>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/projector.hpp"
#include "kernels/particles/slot_masses.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {
namespace {

/// Mass spreads until about this many particles' worth lies within the radius of its blur.
constexpr float kNeighbours = 12;

/// The widest blur takes taps this fraction of the picture apart.
constexpr int kWidestStride = 64;

struct Pixels {
  int size;
  bool periodic;

  /// For indices from -size to 2 size - 1. Beyond an open edge, it gives -1.
  [[nodiscard]] GPUSIM_HD int wrap(int i) const {
    if (i >= 0 && i < size) return i;
    return !periodic ? -1 : i < 0 ? i + size : i - size;
  }

  /// Likewise, but an open edge is a mirror, which keeps the mass in.
  [[nodiscard]] GPUSIM_HD int fold(int i) const {
    const int wrapped = wrap(i);
    return wrapped >= 0 ? wrapped : i < 0 ? -1 - i : 2 * size - 1 - i;
  }
};

/// Shares each particle among the four pixels whose centres are nearest.
struct AddParticle {
  AnyView particles;
  SlotMasses masses;
  float subunits;
  Pixels pixels;
  PictureFrame frame;
  std::uint64_t* fixed_mass;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const auto size = static_cast<float>(pixels.size);
    const Vec3 at = particles.position(slot);
    const float u = (at.x - frame.left) * (size / frame.width) - 0.5F;
    const float v = (at.y - frame.bottom) * (size / frame.width) - 0.5F;
    if (!(u > -1 && u < size && v > -1 && v < size)) return;
    const AxisCloud<2> across = axis_cloud<2>(u);
    const AxisCloud<2> up = axis_cloud<2>(v);
    const double mass = masses(slot) * subunits;
    repeat<4>([&](int corner) {
      const int i = pixels.wrap(across.first + corner % 2);
      const int j = pixels.wrap(up.first + corner / 2);
      if (i < 0 || j < 0) return;
      atomic_add(fixed_mass[(pixels.size - 1 - j) * pixels.size + i],
                 whole_number(portion(mass, across.weight[corner % 2] * up.weight[corner / 2])));
    });
  }
};

/// What a pixel holds above `limit` stays there. The rest goes on to a wider blur.
struct KeepDense {
  const std::uint64_t* fixed_mass;  ///< Null after the first round.
  float subunits;
  float* kept;
  float* spreading;
  float limit;

  GPUSIM_HD void operator()(std::int64_t pixel) const {
    const float held =
        fixed_mass == nullptr ? spreading[pixel] : static_cast<float>(fixed_mass[pixel]) / subunits;
    const float passed = held < limit ? held : limit;
    kept[pixel] = (fixed_mass == nullptr ? kept[pixel] : 0) + (held - passed);
    spreading[pixel] = passed;
  }
};

/// A binomial filter along one axis, with taps `stride` pixels apart.
struct Blur {
  Pixels pixels;
  const float* from;
  float* to;
  int stride;
  bool along_rows;

  GPUSIM_HD void operator()(std::int64_t pixel) const {
    const int row = static_cast<int>(pixel) / pixels.size;
    const int column = static_cast<int>(pixel) - row * pixels.size;
    const auto tap = [&](int i) {
      return along_rows ? from[row * pixels.size + pixels.fold(column + i * stride)]
                        : from[pixels.fold(row + i * stride) * pixels.size + column];
    };
    to[pixel] = (tap(-2) + tap(2) + 4 * (tap(-1) + tap(1)) + 6 * tap(0)) * (1.0F / 16);
  }
};

struct ToLevel {
  const float* kept;
  const float* spreading;
  Projector::Level* levels;

  GPUSIM_HD void operator()(std::int64_t pixel) const {
    const float fixed_mass = kept[pixel] + spreading[pixel];
    levels[pixel] = static_cast<Projector::Level>(
        fixed_mass > 1 ? Projector::kLevelsPerOctave * log2f(fixed_mass) : 0);
  }
};

}  // namespace

Projector::Arrays::Arrays(Scratch& scratch, std::int64_t size)
    : fixed_mass(scratch.take<std::uint64_t>(size * size)),
      kept(scratch.take<float>(size * size)),
      spreading(scratch.take<float>(size * size)),
      half_blurred(reinterpret_cast<float*>(fixed_mass)),  // Both reuse the sums, once read.
      levels(reinterpret_cast<Level*>(fixed_mass)) {}

std::vector<Projector::Level> Projector::project(const ParticleStore& particles,
                                                 const PictureFrame& frame) const {
  const Pixels pixels{spec_.size, spec_.periodic};
  const std::int64_t count = std::int64_t{spec_.size} * spec_.size;
  const AnyView view = particles.view();
  const Arrays& a = arrays_;
  const float subunits = spec_.masses.subunits;
  device_->clear(a.fixed_mass, count * sizeof(std::uint64_t));
  for_each(
      *device_, particles.count(),
      AddParticle{view, SlotMasses(view, spec_.masses), subunits, pixels, frame, a.fixed_mass});
  if (spec_.ranks.are_several()) {
    time_exchange(*device_, "exchange_output", [&] {
      std::vector<std::uint64_t> fixed_mass = download(*device_, a.fixed_mass, count);
      spec_.ranks.sum_all(fixed_mass);
      device_->copy(a.fixed_mass, fixed_mass.data(), count * sizeof(std::uint64_t));
      device_->synchronize();
      return count * sizeof(std::uint64_t);
    });
  }

  // Each round doubles the blur's width, and so quarters the density that it needs.
  float limit = kNeighbours * spec_.mean_fixed_mass / 2;
  for (int stride = 1; stride == 1 || stride * kWidestStride <= spec_.size; stride *= 2) {
    for_each(*device_, count,
             KeepDense{stride == 1 ? a.fixed_mass : nullptr, subunits, a.kept, a.spreading, limit});
    for_each(*device_, count, Blur{pixels, a.spreading, a.half_blurred, stride, true});
    for_each(*device_, count, Blur{pixels, a.half_blurred, a.spreading, stride, false});
    limit /= stride == 1 ? 7 : 4;
  }
  for_each(*device_, count, ToLevel{a.kept, a.spreading, a.levels});
  return download(*device_, a.levels, count);
}

}  // namespace gpusim
