#pragma once

#include <cmath>
#include <vector>

#include "kernels/backend/cuda.cuh"
#include "kernels/physics/cloud.hpp"

// A complex FFT inside a kernel, so that a pass over the mesh can do more than transform it.

namespace gpusim {

__device__ inline float2 times(float2 a, float2 b) {
  return {fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x)};
}

/// Times exp(-2 pi i sixteenths / 16), for under half a turn.
__device__ inline float2 turned(float2 value, int sixteenths) {
  constexpr float kCosines[] = {1, 0.923879533F, 0.707106781F, 0.382683432F, 0};
  if (sixteenths >= 4) value = {value.y, -value.x};
  const int rest = sixteenths % 4;
  return rest == 0 ? value : times(value, {kCosines[rest], -kCosines[4 - rest]});
}

/// Of up to 16 values in registers, Stride apart.
template <int Count, int Stride>
__device__ void small_fft(float2* values) {
  if constexpr (Count > 1) {
    small_fft<Count / 2, 2 * Stride>(values);
    small_fft<Count / 2, 2 * Stride>(values + Stride);
    float2 joined[Count];
    repeat<Count / 2>([&](int k) {
      const float2 even = values[2 * k * Stride];
      const float2 odd = turned(values[(2 * k + 1) * Stride], 16 * k / Count);
      joined[k] = {even.x + odd.x, even.y + odd.y};
      joined[k + Count / 2] = {even.x - odd.x, even.y - odd.y};
    });
    repeat<Count>([&](int k) { values[k * Stride] = joined[k]; });
  }
}

/// Stockham's FFT of Length values by a team of threads, which each hold Each of them: thread t has
/// t, t + kTeam, t + 2 kTeam and so on, before and after. Every thread of the block must call it.
/// A team's scratch in shared memory has kScratchLength places, Stride apart.
template <int Length, int Each, int Stride>
struct BlockFft {
  static constexpr int kTeam = Length / Each;
  static constexpr int kScratchLength = Length + Length / 16;

  float2* scratch;
  const float2* twiddles;
  int thread;  ///< In its team.

  /// The stage that joins transforms of length `done` has its own from index `done` on.
  static std::vector<float2> twiddle_table() {
    std::vector<float2> table(Length);
    for (int done = Each; done < Length; done *= Each) {
      const int joined = done * radix_after(done);
      for (int index = done; index < joined; ++index) {
        const double angle = -2 * M_PI * (index / done) * (index % done) / joined;
        table[index] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
      }
    }
    return table;
  }

  template <int Done = 1>
  __device__ void forward(float2* values) const {
    constexpr int kRadix = radix_after(Done), kButterflies = Each / kRadix;
    repeat<kButterflies>([&](int b) {
      const float2* own = twiddles + (thread + b * kTeam) % unsigned{Done};
      repeat<kRadix>([&](int r) {
        float2& value = values[b + r * kButterflies];
        if (Done > 1 && r > 0) value = times(value, own[r * Done]);
      });
      small_fft<kRadix, kButterflies>(values + b);
    });
    if constexpr (Done * kRadix < Length) {
      const int within = thread % unsigned{Done};
      float2* to = scratch + place((thread - within) * Each + within);
      __syncthreads();
      repeat<Each>([&](int r) { to[place(r * Done)] = values[r]; });
      __syncthreads();
      repeat<Each>([&](int n) { values[n] = scratch[place(thread) + place(n * kTeam)]; });
      forward<Done * kRadix>(values);
    }
  }

  /// Not divided by Length.
  __device__ void inverse(float2* values) const {
    const auto swap_parts = [&] {
      repeat<Each>([&](int n) { values[n] = {values[n].y, values[n].x}; });
    };
    swap_parts();
    forward(values);
    swap_parts();
  }

  /// Hartley's transform, of the real parts and of the imaginary ones apart. It is its own inverse,
  /// but for a factor of Length.
  __device__ void hartley(float2* values) const {
    forward(values);
    __syncthreads();
    repeat<Each>([&](int n) { scratch[place(thread) + place(n * kTeam)] = values[n]; });
    __syncthreads();
    repeat<Each>([&](int n) {
      const float2 own = values[n];
      const float2 mirrored =
          scratch[n == 0 && thread == 0 ? 0
                                        : place(kTeam - thread) + place(Length - (n + 1) * kTeam)];
      values[n] = {0.5F * ((own.x + mirrored.x) - (own.y - mirrored.y)),
                   0.5F * ((own.y + mirrored.y) + (own.x - mirrored.x))};
    });
  }

 private:
  GPUSIM_HD static constexpr int radix_after(int done) {
    return Length / done < Each ? Length / done : Each;
  }

  /// A gap after every 16 keeps a stage's stores in different banks.
  __device__ static int place(unsigned index) { return (index + index / 16) * Stride; }
};

}  // namespace gpusim
