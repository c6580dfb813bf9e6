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

/// Times exp(-2 pi i steps / 48), for under half a turn.
__device__ inline float2 turned(float2 value, int steps) {
  constexpr float kCosines[] = {1,
                                0.991444861F,
                                0.965925826F,
                                0.923879533F,
                                0.866025404F,
                                0.79335334F,
                                0.707106781F,
                                0.608761429F,
                                0.5F,
                                0.382683432F,
                                0.258819045F,
                                0.130526192F,
                                0};
  if (steps >= 12) value = {value.y, -value.x};
  const int rest = steps % 12;
  return rest == 0 ? value : times(value, {kCosines[rest], -kCosines[12 - rest]});
}

/// Of values in registers, Stride apart. Count divides 48.
template <int Count, int Stride>
__device__ void small_fft(float2* values) {
  if constexpr (Count == 3) {
    constexpr float kSine = 0.866025404F;
    const float2 a = values[0], b = values[Stride], c = values[2 * Stride];
    const float2 sum{b.x + c.x, b.y + c.y}, difference{b.x - c.x, b.y - c.y};
    const float2 middle{fmaf(-0.5F, sum.x, a.x), fmaf(-0.5F, sum.y, a.y)};
    values[0] = {a.x + sum.x, a.y + sum.y};
    values[Stride] = {fmaf(kSine, difference.y, middle.x), fmaf(-kSine, difference.x, middle.y)};
    values[2 * Stride] = {fmaf(-kSine, difference.y, middle.x),
                          fmaf(kSine, difference.x, middle.y)};
  } else if constexpr (Count > 1) {
    small_fft<Count / 2, 2 * Stride>(values);
    small_fft<Count / 2, 2 * Stride>(values + Stride);
    float2 joined[Count];
    repeat<Count / 2>([&](int k) {
      const float2 even = values[2 * k * Stride];
      const float2 odd = turned(values[(2 * k + 1) * Stride], 48 * k / Count);
      joined[k] = {even.x + odd.x, even.y + odd.y};
      joined[k + Count / 2] = {even.x - odd.x, even.y - odd.y};
    });
    repeat<Count>([&](int k) { values[k * Stride] = joined[k]; });
  }
}

/// Stockham's FFT of Length values by a team of threads, which each hold Each of them: thread t has
/// t, t + kTeam, t + 2 kTeam and so on, before and after. Every thread of the block must call it.
/// A team's scratch in shared memory has kScratchLength places, Stride apart. kTeam is a multiple
/// of 16, and a factor of 3 in Length must be in Each too.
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
    for (int done = radix_after(1); done < Length; done *= radix_after(done)) {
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
      float2* to = scratch + place((thread - within) * kRadix + within);
      __syncthreads();
      repeat<Each>([&](int n) {
        to[place(n % kButterflies * kTeam * kRadix) + place(n / kButterflies * Done)] = values[n];
      });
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

  /// Calls use(n, mirrored) for each of the thread's modes, with the mode of opposite wave number.
  template <class Use>
  __device__ void with_mirrored(const float2* values, Use use) const {
    __syncthreads();
    repeat<Each>([&](int n) { scratch[place(thread) + place(n * kTeam)] = values[n]; });
    __syncthreads();
    repeat<Each>([&](int n) {
      use(n,
          scratch[n == 0 && thread == 0 ? 0
                                        : place(kTeam - thread) + place(Length - (n + 1) * kTeam)]);
    });
  }

  /// Hartley's transform, of the real parts and of the imaginary ones apart. It is its own inverse,
  /// but for a factor of Length.
  __device__ void hartley(float2* values) const {
    forward(values);
    with_mirrored(values, [&](int n, float2 mirrored) {
      const float2 own = values[n];
      values[n] = {0.5F * ((own.x + mirrored.x) - (own.y - mirrored.y)),
                   0.5F * ((own.y + mirrored.y) + (own.x - mirrored.x))};
    });
  }

 private:
  /// A factor of 3 waits for the last stage, so that the others' places are sums of powers of two.
  GPUSIM_HD static constexpr int radix_after(int done) {
    return Each % (Length / done) == 0 ? Length / done : Each & -Each;
  }

  /// A gap after every 16 keeps a stage's stores in different banks.
  __device__ static int place(unsigned index) { return (index + index / 16) * Stride; }
};

}  // namespace gpusim
