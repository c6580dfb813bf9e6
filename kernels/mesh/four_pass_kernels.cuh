#pragma once

#include "kernels/mesh/along_y.cuh"
#include "kernels/mesh/plain_solver.hpp"

// The plain force's solve in four passes over the mesh. Along y it takes Hartley's transform, which
// keeps the rows real, and gives rows ky and Side - ky one eigenvalue. So those two are the parts
// of one complex row. A team of threads takes such a row through the planes: up with the FFT along
// z and poisson.hpp's `rise`, then down with `phi` and the inverse FFT.

namespace gpusim {

/// Block (i, x) has part i of plane x.
template <int Side>
__global__ void __launch_bounds__(PassShape<Side>::kThreads, PassShape<Side>::kBlocksPerSm)
    transform_along_y(float* words, const float2* __restrict__ twiddles,
                      CellConversion conversion) {
  hartley_along_y<Side>(words, blockIdx.y, blockIdx.x, twiddles, conversion);
}

/// Block ky has that row of every plane. On a small mesh, its teams each take a segment of x, so
/// that enough loads are in flight.
template <int Side>
class AlongX {
 public:
  static constexpr int kEach = 8;
  using Fft = BlockFft<Side, kEach, 1>;
  static constexpr int kThreads = Side >= 1024 ? Fft::kTeam : 256;
  static constexpr int kSegments = kThreads / Fft::kTeam, kLength = Side / kSegments;

  struct Shared {
    float2 scratches[kSegments][Fft::kScratchLength];
    float2 twiddles[Side];  ///< From global memory, they would wait behind the next plane's loads.
    float means[Side], mean_potentials[Side];  ///< Of the planes, for the mode that has no decay.
  };

  __device__ AlongX(float* words, const MeshGeometry& mesh, const float2* twiddles,
                    const float* eigenvalues, Shared& shared)
      : shared_(shared),
        segment_(threadIdx.x / Fft::kTeam),
        fft_{shared.scratches[segment_], shared.twiddles,
             static_cast<int>(threadIdx.x % Fft::kTeam)},
        row_(words + mesh.index(segment_ * kLength, blockIdx.x, fft_.thread)),
        side_(mesh.side),
        plane_words_(mesh.plane_words()),
        to_partner_((Side - 2 * blockIdx.x) % Side * mesh.pitch) {
    for (int i = threadIdx.x; i < Side; i += kThreads) shared.twiddles[i] = twiddles[i];
    __syncthreads();
    repeat<kEach>([&](int n) {
      decay_[n] =
          n == 0 && has_mean()
              ? 0
              : column_decay(eigenvalues[blockIdx.x] + eigenvalues[fft_.thread + n * Fft::kTeam]);
    });
  }

  __device__ void solve() {
    float2 rise[kEach] = {}, fall[kEach] = {};
    pass_up(rise, fall);
    if (blockIdx.x == 0) solve_means();
    float2 entering[kEach], potential[kEach];
    close_period(rise, 1, entering);
    close_period(fall, -1, potential);
    repeat<kEach>([&](int n) {
      const float2 leaving = faded(power(n, kLength), entering[n], rise[n]);
      potential[n] = {potential_from_sums(decay_[n], leaving.x, potential[n].x),
                      potential_from_sums(decay_[n], leaving.y, potential[n].y)};
    });
    pass_down(entering, potential);
  }

 private:
  /// Leaves each plane with the part of its `rise` that comes from this segment.
  __device__ void pass_up(float2* rise, float2* fall) const {
    float2 next[kEach];
    float weight[kEach];
    repeat<kEach>([&](int n) { weight[n] = 1; });
    load(0, next);
    for (int i = 0; i < kLength; ++i) {
      float2 modes[kEach];
      repeat<kEach>([&](int n) { modes[n] = next[n]; });
      if (i + 1 < kLength) load(i + 1, next);
      fft_.forward(modes);
      if (has_mean()) shared_.means[segment_ * kLength + i] = modes[0].x;
      repeat<kEach>([&](int n) {
        if (is_lone()) modes[n].x -= modes[n].y;
        rise[n] = faded(decay_[n], rise[n], modes[n]);
        fall[n] = faded(weight[n], modes[n], fall[n]);
        weight[n] *= decay_[n];
      });
      store(i, rise);
    }
  }

  /// From the `rise` that enters the segment, and the potential just past its end.
  __device__ void pass_down(const float2* entering, float2* potential) const {
    float2 next[kEach];
    float log_decay[kEach];
    repeat<kEach>([&](int n) { log_decay[n] = log2f(decay_[n]); });
    load(kLength - 1, next);
    for (int i = kLength - 1; i >= 0; --i) {
      float2 modes[kEach];
      repeat<kEach>([&](int n) {
        const float2 rise =
            faded(exp2f(log_decay[n] * static_cast<float>(i + 1)), entering[n], next[n]);
        potential[n] = {potential_before(decay_[n], potential[n].x, rise.x),
                        potential_before(decay_[n], potential[n].y, rise.y)};
        modes[n] = {potential[n].x, is_lone() ? 0 : potential[n].y};
      });
      if (i > 0) load(i - 1, next);
      if (has_mean()) modes[0].x = shared_.mean_potentials[segment_ * kLength + i];
      fft_.inverse(modes);
      repeat<kEach>([&](int n) {
        if (is_lone()) modes[n].x += modes[n].y;
        modes[n] = {modes[n].x * plane_normalisation(Side), modes[n].y * plane_normalisation(Side)};
      });
      store(i, modes);
    }
  }

  __device__ void solve_means() const {
    __syncthreads();
    for (int x = threadIdx.x; x < Side; x += kThreads)
      shared_.mean_potentials[x] = mean_column_potential(shared_.means, side_, x);
  }

  /// From each segment's own sum, the whole one that reaches this segment in `direction` along x.
  __device__ void close_period(const float2* own, int direction, float2* whole) const {
    const auto place = [&](int n) { return fft_.thread + n * Fft::kTeam; };
    __syncthreads();
    repeat<kEach>([&](int n) { shared_.scratches[segment_][place(n)] = own[n]; });
    __syncthreads();
    repeat<kEach>([&](int n) {
      const float fading = power(n, kLength);
      float2 sum{};
      for (int s = 0; s < kSegments; ++s)
        sum =
            faded(fading, sum,
                  shared_.scratches[(segment_ + kSegments + direction * s) % kSegments][place(n)]);
      whole[n] = faded(periodic_gain(decay_[n], Side), sum, {});
    });
  }

  __device__ static float2 faded(float decay, float2 sum, float2 term) {
    return {decaying_sum(decay, sum.x, term.x), decaying_sum(decay, sum.y, term.y)};
  }

  [[nodiscard]] __device__ float power(int n, int exponent) const {
    return static_cast<float>(integer_power(decay_[n], exponent));
  }

  /// Rows 0 and Side / 2 have no partner, and so no place for imaginary parts. They take Hartley's
  /// transform along z too.
  [[nodiscard]] __device__ bool is_lone() const { return to_partner_ == 0; }
  [[nodiscard]] __device__ bool has_mean() const { return blockIdx.x == 0 && fft_.thread == 0; }

  __device__ void load(int i, float2* values) const {
    const float* row = row_ + std::int64_t{i} * plane_words_;
    repeat<kEach>([&](int n) {
      values[n] = {row[n * Fft::kTeam], is_lone() ? 0 : row[to_partner_ + n * Fft::kTeam]};
    });
  }

  __device__ void store(int i, const float2* values) const {
    float* row = row_ + std::int64_t{i} * plane_words_;
    repeat<kEach>([&](int n) {
      row[n * Fft::kTeam] = values[n].x;
      if (!is_lone()) row[to_partner_ + n * Fft::kTeam] = values[n].y;
    });
  }

  Shared& shared_;
  int segment_;
  Fft fft_;
  float* row_;  ///< This thread's first word, in its segment's first plane.
  int side_;    ///< Not a constant, so that loops over it stay rolled.
  int plane_words_;
  int to_partner_;
  float decay_[kEach];
};

template <int Side>
__global__ void __launch_bounds__(AlongX<Side>::kThreads, 512 / AlongX<Side>::kThreads)
    solve_along_x(float* words, MeshGeometry mesh, const float2* twiddles,
                  const float* eigenvalues) {
  __shared__ typename AlongX<Side>::Shared shared;
  AlongX<Side>(words, mesh, twiddles, eigenvalues, shared).solve();
}

}  // namespace gpusim
