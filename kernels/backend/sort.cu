#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "kernels/backend/sort.hpp"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>

#include "kernels/backend/cuda.cuh"
#endif

namespace gpusim {
namespace {

constexpr int kDigitBits = 11;
constexpr int kDigits = 1 << kDigitBits;

void swap_with_spares(SortArrays& arrays) {
  std::swap(arrays.keys, arrays.spare_keys);
  std::swap(arrays.values, arrays.spare_values);
}

void sort_digit_on_cpu(SortArrays& arrays, std::int64_t count, int shift) {
  const std::int64_t parts = std::clamp<std::int64_t>(count / 65536, 1, cpu_threads());
  std::vector<std::array<std::uint32_t, kDigits>> places(parts);
  const std::uint64_t* from = arrays.keys;
  const auto digit = [&](std::int64_t i) { return (from[i] >> shift) % kDigits; };
#pragma omp parallel for if (parts > 1)
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t end = count * (part + 1) / parts;
    for (std::int64_t i = count * part / parts; i < end; ++i) ++places[part][digit(i)];
  }
  std::uint32_t sum = 0;
  for (int d = 0; d < kDigits; ++d) {
    for (auto& of_part : places) sum += std::exchange(of_part[d], sum);
  }
#pragma omp parallel for if (parts > 1)
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t end = count * (part + 1) / parts;
    for (std::int64_t i = count * part / parts; i < end; ++i) {
      const std::uint32_t place = places[part][digit(i)]++;
      arrays.spare_keys[place] = from[i];
      arrays.spare_values[place] = arrays.values[i];
    }
  }
  swap_with_spares(arrays);
}

#ifdef __CUDACC__
/// Up to this many keys, comparing all pairs in one launch is quicker than a radix sort's passes.
constexpr int kMostRanked = 16384;
constexpr int kKeysOfWarp = 4;
constexpr int kRankThreads = 256;

/// A key's place is the number of keys that come before it. The lanes of a warp share the count.
__global__ void __launch_bounds__(kRankThreads) place_by_rank(SortArrays arrays, int count) {
  const int first = (blockIdx.x * kRankThreads + threadIdx.x) / kWarpSize * kKeysOfWarp;
  const int lane = threadIdx.x % kWarpSize;
  if (first >= count) return;
  std::uint64_t keys[kKeysOfWarp];
  int places[kKeysOfWarp] = {};
#pragma unroll
  for (int i = 0; i < kKeysOfWarp; ++i) keys[i] = arrays.keys[min(first + i, count - 1)];
#pragma unroll 4
  for (int other = lane; other < count; other += kWarpSize) {
    const std::uint64_t key = arrays.keys[other];
#pragma unroll
    for (int i = 0; i < kKeysOfWarp; ++i)
      places[i] += (other < first + i ? key <= keys[i] : key < keys[i]) ? 1 : 0;
  }
#pragma unroll
  for (int i = 0; i < kKeysOfWarp; ++i) {
    int place = places[i];
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
      place += __shfl_xor_sync(kWholeWarp, place, distance);
    if (lane == i && first + i < count) {
      arrays.spare_keys[place] = keys[i];
      arrays.spare_values[place] = arrays.values[first + i];
    }
  }
}
#endif

}  // namespace

ArraySort::ArraySort(Device& device, [[maybe_unused]] std::int64_t capacity) : device_(&device) {
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    cub::DoubleBuffer<std::uint64_t> keys;
    cub::DoubleBuffer<std::uint32_t> values;
    std::size_t bytes = 0;
    check(cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, values, static_cast<int>(capacity)),
          "plan a sort");
    work_ = Buffer<char>(device, static_cast<std::int64_t>(bytes));
  }
#endif
}

void ArraySort::operator()(SortArrays& arrays, std::int64_t count, int first_bit, int bits) const {
  if (count == 0) return;
  if (device_->kind() == DeviceKind::cpu) {
    for (int shift = first_bit; shift < bits; shift += kDigitBits)
      sort_digit_on_cpu(arrays, count, shift);
    return;
  }
#ifdef __CUDACC__
  if (count <= kMostRanked) {
    place_by_rank<<<blocks_for(count, kRankThreads / kWarpSize * kKeysOfWarp), kRankThreads>>>(
        arrays, static_cast<int>(count));
    check_launch();
    return swap_with_spares(arrays);
  }
  cub::DoubleBuffer keys(arrays.keys, arrays.spare_keys);
  cub::DoubleBuffer values(arrays.values, arrays.spare_values);
  std::size_t bytes = work_.bytes();
  check(cub::DeviceRadixSort::SortPairs(work_.data(), bytes, keys, values, static_cast<int>(count),
                                        first_bit, bits),
        "sort");
  if (keys.selector == 1) swap_with_spares(arrays);
#endif
}

KeySort::KeySort(Device& device, std::int64_t capacity)
    : keys_{{device, capacity}, {device, capacity}},
      values_{{device, capacity}, {device, capacity}},
      arrays_{keys_[0].data(), values_[0].data(), keys_[1].data(), values_[1].data()},
      sort_(device, capacity) {}

}  // namespace gpusim
