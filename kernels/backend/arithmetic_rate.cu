#include <algorithm>
#include <cmath>

#include "kernels/backend/arithmetic_rate.hpp"
#include "kernels/backend/for_each.cuh"

namespace gpusim {
namespace {

/// Enough independent chains to fill the pipelines, and on the CPU their vectors.
template <int kChains>
struct MultiplyAddChains {
  static constexpr int kRounds = 1024;

  float factor;
  float* sink;

  GPUSIM_HD void operator()(std::int64_t index) const {
    float chains[kChains];
    for (int i = 0; i < kChains; ++i) chains[i] = static_cast<float>(index % 64 + i);
    const float own = factor;
    for (int round = 0; round < kRounds; ++round) {
      for (float& chain : chains) chain = fmaf(chain, own, own);
    }
    float sum = 0;
    for (const float chain : chains) sum += chain;
    if (sum < 0) *sink = sum;  // It never is, which the compiler cannot know.
  }
};

template <int kChains>
double best_rate(Device& device, std::int64_t items) {
  const Buffer<float> sink(device, 1);
  const std::unique_ptr<Event> begin = device.make_event(), end = device.make_event();
  double least_ms = INFINITY;
  for (int repeat = 0; repeat < 3; ++repeat) {
    begin->record();
    for_each(device, items, MultiplyAddChains<kChains>{0.5F, sink.data()});
    end->record();
    end->wait();
    least_ms = std::min(least_ms, end->ms_since(*begin));
  }
  return 1e3 * static_cast<double>(items) * kChains * MultiplyAddChains<kChains>::kRounds /
         least_ms;
}

}  // namespace

double measure_multiply_adds(Device& device) {
  return device.kind() == DeviceKind::gpu
             ? best_rate<32>(device, 1 << 21)
             : best_rate<96>(device, std::int64_t{1024} * std::max(cpu_threads(), 5));
}

}  // namespace gpusim
