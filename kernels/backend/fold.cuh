#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/backend/fold.hpp"
#include "kernels/backend/for_each.cuh"

// Sums and maxima of several terms at once, which no order of the work changes. A functor returns
// a std::array of the terms for one index. Each call waits for the device.

namespace gpusim {

enum class Fold { sum, maximum };

template <Fold F, class Words>
GPUSIM_HD void fold_into(Words& total, const Words& terms) {
  GPUSIM_UNROLL
  for (std::size_t i = 0; i < std::tuple_size_v<Words>; ++i) {
    total[i] = F == Fold::sum ? total[i] + terms[i] : total[i] > terms[i] ? total[i] : terms[i];
  }
}

#ifdef __CUDACC__
template <Fold F, class Functor>
__global__ void __launch_bounds__(kForEachThreads)
    fold_kernel(std::int64_t count, const __grid_constant__ Functor functor,
                unsigned long long* result) {
  decltype(functor(0)) total{};
  for (std::int64_t index = std::int64_t{blockIdx.x} * kForEachThreads + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * kForEachThreads) {
    fold_into<F>(total, functor(index));
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    auto other = total;
    for (std::uint64_t& word : other) word = __shfl_xor_sync(kWholeWarp, word, distance);
    fold_into<F>(total, other);
  }
  if (threadIdx.x % kWarpSize != 0) return;
  for (const std::uint64_t word : total) {
    F == Fold::sum ? atomicAdd(result++, word) : atomicMax(result++, word);
  }
}
#endif

template <Fold F, class Functor>
auto fold_own_words([[maybe_unused]] const FoldScratch& fold_scratch, std::int64_t count,
                    const Functor& functor) {
  decltype(functor(0)) result{};
  static_assert(std::tuple_size_v<decltype(result)> <= FoldScratch::kWords);
#ifdef __CUDACC__
  if (fold_scratch.device.kind() == DeviceKind::gpu) {
    fold_scratch.device.clear(fold_scratch.words.data(), sizeof result);
    fold_kernel<F><<<std::clamp(blocks_for(count, kForEachThreads), 1U, 4096U), kForEachThreads>>>(
        count, functor, reinterpret_cast<unsigned long long*>(fold_scratch.words.data()));
    check_launch();
    fold_scratch.device.copy(result.data(), fold_scratch.words.data(), sizeof result);
    fold_scratch.device.synchronize();
    return result;
  }
#endif
#pragma omp parallel if (count > 4096)
  {
    decltype(result) total{};
#pragma omp for schedule(static) nowait
    for (std::int64_t index = 0; index < count; ++index) fold_into<F>(total, functor(index));
#pragma omp critical
    fold_into<F>(result, total);
  }
  return result;
}

/// Of 64-bit words. Sums are modulo 2^64.
template <Fold F, class Functor>
auto fold_words(const FoldScratch& fold_scratch, std::int64_t count, const Functor& functor) {
  auto words = fold_own_words<F>(fold_scratch, count, functor);
  F == Fold::sum ? fold_scratch.ranks.sum_all(words) : fold_scratch.ranks.max_all(words);
  return words;
}

template <class Functor>
using TermsOf = decltype(std::declval<Functor>()(0));

template <class Functor>
using WordsOf = std::array<std::uint64_t, std::tuple_size_v<TermsOf<Functor>>>;

/// The bits of a magnitude order as it does, with NaN above all.
template <class Functor>
struct MagnitudeBits {
  Functor functor;

  GPUSIM_HD WordsOf<Functor> operator()(std::int64_t index) const {
    TermsOf<Functor> terms = functor(index);
    for (double& term : terms) term = fabs(term);
    WordsOf<Functor> words{};
    memcpy(&words, &terms, sizeof words);
    return words;
  }
};

template <class Functor>
struct FixedPoint {
  Functor functor;
  TermsOf<Functor> scales;

  GPUSIM_HD WordsOf<Functor> operator()(std::int64_t index) const {
    const TermsOf<Functor> terms = functor(index);
    WordsOf<Functor> words{};
    GPUSIM_UNROLL
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = llrint(terms[i] * scales[i]);
    return words;
  }
};

/// Of doubles.
template <class Functor>
TermsOf<Functor> largest_magnitudes(const FoldScratch& fold_scratch, std::int64_t count,
                                    const Functor& functor) {
  return std::bit_cast<TermsOf<Functor>>(
      fold_words<Fold::maximum>(fold_scratch, count, MagnitudeBits<Functor>{functor}));
}

/// Of doubles, in two passes: each term is rounded to 2^-30 of the largest, or finer.
template <class Functor>
TermsOf<Functor> sum_terms(const FoldScratch& fold_scratch, std::int64_t count,
                           const Functor& functor) {
  TermsOf<Functor> scales = largest_magnitudes(fold_scratch, count, functor);
  const int bits = 61 - static_cast<int>(std::bit_width(fold_scratch.ranks.sum(count)));
  for (double& scale : scales) {
    scale = !std::isfinite(scale) ? NAN : scale > 0 ? std::ldexp(1, bits - std::ilogb(scale)) : 1;
  }
  const auto words =
      fold_words<Fold::sum>(fold_scratch, count, FixedPoint<Functor>{functor, scales});
  TermsOf<Functor> sums{};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = static_cast<double>(static_cast<std::int64_t>(words[i])) / scales[i];
  }
  return sums;
}

}  // namespace gpusim
