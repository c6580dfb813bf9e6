#pragma once

#include <cmath>
#include <cstring>

#include "layouts/host_device.hpp"

namespace gpusim {

/// Four floats that are worked on alike: a vector register on the CPU.
struct Quad {
#ifdef __CUDA_ARCH__
  using Lanes = float[4];
#else
  using Lanes = float __attribute__((vector_size(16)));
#endif
  Lanes lanes;

  /// From lane(0) to lane(3).
  template <class Lane>
  GPUSIM_HD static Quad of(const Lane& lane) {
#ifdef __CUDA_ARCH__
    return {{lane(0), lane(1), lane(2), lane(3)}};
#else
    return {Lanes{lane(0), lane(1), lane(2), lane(3)}};
#endif
  }

  GPUSIM_HD static Quad load(const float* first) {
#ifdef __CUDA_ARCH__
    return of([&](int i) { return first[i]; });
#else
    Quad quad;
    std::memcpy(&quad.lanes, first, sizeof(Lanes));
    return quad;
#endif
  }

  GPUSIM_HD float operator[](int i) const { return lanes[i]; }
};

#ifdef __CUDA_ARCH__
GPUSIM_HD Quad operator+(const Quad& a, const Quad& b) {
  return Quad::of([&](int i) { return a[i] + b[i]; });
}
GPUSIM_HD Quad operator-(const Quad& a, const Quad& b) {
  return Quad::of([&](int i) { return a[i] - b[i]; });
}
GPUSIM_HD Quad operator*(float factor, const Quad& a) {
  return Quad::of([&](int i) { return factor * a[i]; });
}
#else
GPUSIM_HD Quad operator+(const Quad& a, const Quad& b) { return {a.lanes + b.lanes}; }
GPUSIM_HD Quad operator-(const Quad& a, const Quad& b) { return {a.lanes - b.lanes}; }
GPUSIM_HD Quad operator*(float factor, const Quad& a) { return {factor * a.lanes}; }
#endif

GPUSIM_HD Quad multiply_add(float factor, const Quad& a, const Quad& b) {
#if defined(__FMA__) && !defined(__CUDA_ARCH__)
  return {__builtin_ia32_vfmaddps(Quad::Lanes{factor, factor, factor, factor}, a.lanes, b.lanes)};
#else
  return Quad::of([&](int i) { return fmaf(factor, a[i], b[i]); });
#endif
}

}  // namespace gpusim
