#include <cfloat>
#include <cmath>

#include "kernels/backend/fold.cuh"
#include "kernels/particles/arrays.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {
namespace {

GPUSIM_HD float from_half(Word bits) {
  const bool is_finite = (bits & 0x7c00U) != 0x7c00U;
  const Word fields = (bits & 0x7fffU) << 13U;
  const float size = is_finite ? as_float(fields) * 0x1p112F : as_float(fields | 0x7f800000U);
  return bits >> 15U == 0 ? size : -size;
}

struct CopyDensely {
  StridedArray from;
  RealArray to;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t row = index / from.shape[2];
    to.set(index,
           value(row / from.shape[1] * from.strides[0] + row % from.shape[1] * from.strides[1] +
                 index % from.shape[2] * from.strides[2]));
  }

  template <class T>
  [[nodiscard]] GPUSIM_HD T at(std::int64_t place) const {
    return static_cast<const T*>(from.data)[place];
  }

  [[nodiscard]] GPUSIM_HD double value(std::int64_t place) const {
    const std::uint64_t bits = from.bytes == 1   ? at<std::uint8_t>(place)
                               : from.bytes == 2 ? at<std::uint16_t>(place)
                               : from.bytes == 4 ? at<std::uint32_t>(place)
                                                 : at<std::uint64_t>(place);
    const int spare = 64 - 8 * from.bytes;
    const auto word = static_cast<Word>(bits);
    switch (from.kind) {
      case StridedArray::Kind::signed_integer:
        return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
      case StridedArray::Kind::unsigned_integer:
        return static_cast<double>(bits);
      case StridedArray::Kind::bfloat:
        return as_float(word << 16U);
      case StridedArray::Kind::floating:
        break;
    }
    return from.bytes == 8 ? at<double>(place) : from.bytes == 4 ? as_float(word) : from_half(word);
  }
};

struct LoadedValue {
  float value;
  bool is_fault, is_wrapped;
};

GPUSIM_HD LoadedValue load_value(const LoadedVectors& how, std::int64_t row, int axis) {
  if (how.values.data == nullptr) return {};
  const double value = how.values.get(3 * row + axis) * how.scale;
  const double per_unit = 1 / how.unit;
  if (how.period == 0) {
    const double offset = value - how.origin[axis];
    const auto result = static_cast<float>(offset * per_unit);
    return {result, !(how.farthest > 0 ? fabs(offset) <= how.farthest : fabsf(result) <= FLT_MAX),
            false};
  }
  const double boxes = value * (1 / how.period);
  double image = value - floor(boxes) * how.period;
  image += image < 0 ? how.period : 0;
  image -= image >= how.period ? how.period : 0;
  const auto result = static_cast<float>(image * per_unit);
  const float largest = as_float(as_word(static_cast<float>(how.period / how.unit)) - 1);
  return {result < largest ? result : largest, !(fabsf(static_cast<float>(boxes)) < 1e6F),
          image != value};
}

GPUSIM_HD double exact_value(const LoadedVectors& how, std::int64_t row, int axis) {
  return (how.values.get(3 * row + axis) * how.scale - how.origin[axis]) / how.unit;
}

struct LoadArrays {
  LoadedVectors position, velocity;
  LoadedMasses mass;
  AnyView particles;

  GPUSIM_HD std::array<std::uint64_t, 2> operator()(std::int64_t row) const {
    bool is_fault = false;
    bool is_wrapped = false;
    repeat<3>([&](int axis) {
      LoadedValue x = load_value(position, row, axis);
      const LoadedValue v = load_value(velocity, row, axis);
      if (particles.is_extended()) {
        const double exact = exact_value(position, row, axis);
        const auto split = position.period > 0 ? split_wrapped(exact) : split_coordinate(exact);
        x.value = split.rounded;
        particles.remainders()(row, axis) = split.remainder;
      }
      particles[position_field(axis)].set(row, x.value);
      particles[velocity_field(axis)].set(row, v.value);
      is_fault = is_fault || x.is_fault || v.is_fault;
      is_wrapped = is_wrapped || x.is_wrapped;
    });
    if (particles.has_velocity_remainders() && velocity.values.data != nullptr) {
      particles.set_velocity(row, {exact_value(velocity, row, 0), exact_value(velocity, row, 1),
                                   exact_value(velocity, row, 2)});
    }
    if (mass.values.data != nullptr) {
      const auto fixed_mass =
          static_cast<float>(mass.values.get(row) * mass.scale / mass.mass_unit);
      particles[Field::mass].set(
          row, mass.has_integer_masses ? rounded_unless_light(fixed_mass) : fixed_mass);
    }
    particles[Field::row][row] = static_cast<Row>(row);
    return {is_fault ? 1U : 0U, is_wrapped ? 1U : 0U};
  }
};

struct ConvertToUnits {
  const float *stored, *remainders;
  int width;
  OutputUnits units;
  RealArray values;

  GPUSIM_HD void operator()(std::int64_t index) const {
    double value = units.offset[static_cast<int>(index % width)] + units.unit * stored[index];
    if (remainders != nullptr) value += units.unit * remainders[index];
    values.set(index, value < 0 ? value + units.period : value);
  }
};

}  // namespace

void copy_densely(Device& device, const StridedArray& from, const RealArray& to) {
  for_each(device, from.shape[0] * from.shape[1] * from.shape[2], CopyDensely{from, to});
}

void wait_for_stream([[maybe_unused]] std::uintptr_t stream) {
#ifdef __CUDACC__
  check(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream)), "wait for a stream");
#endif
}

LoadCounts load_arrays(const LoadedVectors& position, const LoadedVectors& velocity,
                       const LoadedMasses& mass, ParticleStore& particles) {
  const auto [faults, wrapped] =
      fold_words<Fold::sum>(FoldScratch{particles.device()}, particles.count(),
                            LoadArrays{position, velocity, mass, particles.view()});
  return {faults, wrapped};
}

void convert_to_units(Device& device, const float* stored, const float* remainders, int width,
                      std::int64_t rows, const OutputUnits& units, const RealArray& values) {
  for_each(device, width * rows, ConvertToUnits{stored, remainders, width, units, values});
}

}  // namespace gpusim
