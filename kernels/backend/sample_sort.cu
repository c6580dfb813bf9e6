#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/sample_sort.hpp"

namespace gpusim {
namespace {

constexpr std::uint32_t kBuckets = 4096;
constexpr std::int64_t kLeastSampled = 4 * kBuckets;
constexpr std::int64_t kMostSampled = 500'000;

std::int64_t bucket_count(std::int64_t capacity) { return capacity > kLeastSampled ? kBuckets : 0; }

struct Buckets {
  const std::uint64_t* least_keys;  ///< Of each; the first has all below it too.
  std::uint32_t* ends;

  [[nodiscard]] GPUSIM_HD std::uint32_t of(std::uint64_t key) const {
    std::uint32_t bucket = 0;
    for (std::uint32_t step = kBuckets / 2; step > 0; step /= 2)
      bucket += least_keys[bucket + step] <= key ? step : 0;
    return bucket;
  }
};

struct DrawSample {
  const std::uint64_t* keys;
  std::int64_t count;
  SortArrays samples;
  std::uint32_t* ends;

  GPUSIM_HD void operator()(std::int64_t index) const {
    samples.keys[index] = keys[index * count / kBuckets];
    samples.values[index] = ends[index] = 0;
  }
};

struct CountInBucket {
  const std::uint64_t* keys;
  Buckets buckets;

  GPUSIM_HD void operator()(std::int64_t index) const {
    count_one(buckets.ends, buckets.of(keys[index]));
  }
};

/// Each bucket's start is counted up to its end.
struct MoveToBucket {
  SortArrays arrays;
  Buckets buckets;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::uint32_t place = take_ticket(buckets.ends, buckets.of(arrays.keys[index]));
    arrays.spare_keys[place] = arrays.keys[index];
    arrays.spare_values[place] = arrays.values[index];
  }
};

struct RankInBucket {
  SortArrays arrays;
  Buckets buckets;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::uint64_t key = arrays.spare_keys[index];
    const std::uint32_t own = static_cast<std::uint32_t>(index), bucket = buckets.of(key);
    const std::uint32_t first = bucket > 0 ? buckets.ends[bucket - 1] : 0;
    const std::uint32_t end = buckets.ends[bucket];
    std::uint32_t place = first;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (std::uint32_t other = first; other < end; ++other) {
      const std::uint64_t theirs = arrays.spare_keys[other];
      place += (other < own ? theirs <= key : theirs < key) ? 1 : 0;
    }
    arrays.keys[place] = key;
    arrays.values[place] = arrays.spare_values[index];
  }
};

}  // namespace

SampleSort::SampleSort(Device& device, std::int64_t capacity)
    : device_(&device),
      samples_(device, bucket_count(capacity)),
      scan_(device, bucket_count(capacity)),
      ends_(device, bucket_count(capacity)) {}

bool SampleSort::suits(std::int64_t count) const {
  return device_->kind() == DeviceKind::gpu && count > kLeastSampled && count <= kMostSampled;
}

void SampleSort::operator()(const SortArrays& arrays, std::int64_t count) {
  for_each(*device_, kBuckets, DrawSample{arrays.keys, count, samples_.arrays(), ends_.data()});
  samples_(kBuckets);
  const Buckets buckets{samples_.keys(), ends_.data()};
  for_each(*device_, count, CountInBucket{arrays.keys, buckets});
  scan_(ends_.data(), kBuckets);
  for_each(*device_, count, MoveToBucket{arrays, buckets});
  for_each(*device_, count, RankInBucket{arrays, buckets});
}

}  // namespace gpusim
