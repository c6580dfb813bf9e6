#include "kernels/stages/probes/constant_probes.hpp"

#ifdef __CUDACC__
#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/cuda.cuh"
#endif

namespace gpusim {

#ifdef __CUDACC__
namespace {

using Measure = std::function<void(const Probe&)>;

constexpr int kSources = 2048;
constexpr int kStride = 2;  ///< A source is the first half of a 32-byte record.
constexpr int kReaders = 1 << 16;
constexpr int kThreads = 256;
constexpr std::size_t kTileBytes = kSources * sizeof(float4);
static_assert(kSources % kThreads == 0 && kReaders % kThreads == 0);

__constant__ float4 probe_tile[kSources];

/// Small whole numbers, whose sums are exact in any order.
float4 source(int index) {
  return {static_cast<float>(index), static_cast<float>(index % 53), static_cast<float>(index % 47),
          1};
}

__global__ void pack_sources(const float4* records, float4* packed) {
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  packed[index] = records[index * kStride];
}

__global__ void copy_tile_out(float4* copy) {
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  copy[index] = probe_tile[index];
}

/// Every thread sums the whole tile. With PerLane, each lane of a warp is at another source.
template <bool PerLane>
__global__ void sum_tile(float* sums) {
  const unsigned lead = PerLane ? threadIdx.x % kWarpSize : 0;
  float4 sum{};
#pragma unroll 8
  for (unsigned i = 0; i < kSources; ++i) {
    const float4 value = probe_tile[(i + lead) % kSources];
    sum = {sum.x + value.x, sum.y + value.y, sum.z + value.z, sum.w + value.w};
  }
  sums[blockIdx.x * kThreads + threadIdx.x] = sum.x + sum.y + sum.z + sum.w;
}

void copy_to_tile(const float4* from, int first, int count) {
  check(cudaMemcpyToSymbolAsync(probe_tile, from, count * sizeof(float4), first * sizeof(float4),
                                cudaMemcpyDeviceToDevice, cudaStreamPerThread),
        "fill constant memory");
}

/// As a kernel sees it, through the constant cache.
bool tile_is_right(Device& device) {
  const Buffer<float4> copy(device, kSources);
  copy_tile_out<<<kSources / kThreads, kThreads>>>(copy.data());
  check_launch();
  int index = 0;
  for (const float4& found : download(device, copy.data(), kSources)) {
    const float4 wanted = source(index++);
    if (found.x != wanted.x || found.y != wanted.y || found.z != wanted.z || found.w != wanted.w) {
      return false;
    }
  }
  return true;
}

void probe_refills(Device& device, const Measure& measure) {
  std::vector<float4> values(kSources * kStride, float4{-1, -1, -1, -1});
  for (int index = 0; index < kSources; ++index) values[index * kStride] = source(index);
  const Buffer<float4> records(device, values);
  const Buffer<float4> packed(device, kSources);
  void* tile = nullptr;
  check(cudaGetSymbolAddress(&tile, probe_tile), "find constant memory");

  const auto probe = [&](const char* name, std::function<void()> run) {
    device.clear(tile, kTileBytes);
    measure({"refilling constant memory from 32-byte records", name, 2 * kTileBytes, std::move(run),
             [&] { return tile_is_right(device); }});
  };
  probe("a copy for each source", [&] {
    for (int i = 0; i < kSources; ++i) copy_to_tile(records.data() + i * kStride, i, 1);
  });
  probe("one cudaMemcpy2D", [&] {
    check(
        cudaMemcpy2DAsync(tile, sizeof(float4), records.data(), kStride * sizeof(float4),
                          sizeof(float4), kSources, cudaMemcpyDeviceToDevice, cudaStreamPerThread),
        "fill constant memory");
  });
  probe("pack, then one copy", [&] {
    pack_sources<<<kSources / kThreads, kThreads>>>(records.data(), packed.data());
    check_launch();
    copy_to_tile(packed.data(), 0, kSources);
  });
}

void probe_reads(Device& device, const Measure& measure) {
  std::vector<float4> values;
  float total = 0;
  for (int index = 0; index < kSources; ++index) {
    const float4 value = values.emplace_back(source(index));
    total += value.x + value.y + value.z + value.w;
  }
  const Buffer<float4> sources(device, values);
  copy_to_tile(sources.data(), 0, kSources);

  const Buffer<float> sums(device, kReaders);
  const auto is_right = [&] {
    const std::vector<float> found = download(device, sums.data(), kReaders);
    return std::count(found.begin(), found.end(), total) == kReaders;
  };
  const auto probe = [&](const char* name, void (*kernel)(float*)) {
    device.clear(sums.data(), sums.bytes());
    const auto run = [&] {
      kernel<<<kReaders / kThreads, kThreads>>>(sums.data());
      check_launch();
    };
    measure({"reading constant memory", name, kReaders * kTileBytes, run, is_right, true});
  };
  probe("a warp reads one source", sum_tile<false>);
  probe("each lane reads its own", sum_tile<true>);
}

}  // namespace
#endif

void for_each_constant_probe([[maybe_unused]] Device& device,
                             [[maybe_unused]] const std::function<void(const Probe&)>& measure) {
#ifdef __CUDACC__
  if (device.kind() != DeviceKind::gpu) return;
  probe_refills(device, measure);
  probe_reads(device, measure);
#endif
}

}  // namespace gpusim
