#include "kernels/physics/shuffle.hpp"
#include "kernels/stages/permute/column_permute.cuh"
#include "kernels/stages/probes/probes.hpp"

#ifdef __CUDACC__
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>
#endif

namespace gpusim {
namespace {

using Measure = std::function<void(const Probe&)>;

GPUSIM_HD Word pattern(std::int64_t word) { return static_cast<Word>(word) * 0x9e3779b1U | 1U; }

/// Writes the pattern in pieces of Words words, `stride` pieces apart.
template <int Words>
struct WritePattern {
  Word* words;
  int stride;

  GPUSIM_HD void operator()(std::int64_t index) const {
    Record<Words> piece;
    GPUSIM_UNROLL
    for (int i = 0; i < Words; ++i) piece.word[i] = pattern(index * stride * Words + i);
    reinterpret_cast<Record<Words>*>(words)[index * stride] = piece;
  }
};

/// Every stride-th word must hold the pattern, and the rest zero.
struct WrongPattern {
  const Word* words;
  int stride;

  GPUSIM_HD bool operator()(std::int64_t word) const {
    return words[word] != (word % stride == 0 ? pattern(word) : 0);
  }
};

struct WrongMove {
  const Word* moved;
  const std::uint32_t* permutation;
  Direction direction;
  int width;

  GPUSIM_HD bool operator()(std::int64_t word) const {
    const std::int64_t other = std::int64_t{permutation[word / width]} * width + word % width;
    return direction == Direction::source ? moved[word] != pattern(other)
                                          : moved[other] != pattern(word);
  }
};

void probe_record_writes(Device& device, std::int64_t count, const Measure& measure) {
  constexpr int kWidth = 8;
  const Buffer<Word> records(device, count * kWidth);
  Word* words = records.data();
  const auto probe = [&](const char* name, std::int64_t written, int stride,
                         std::function<void()> run) {
    device.clear(words, records.bytes());
    measure({"writing to 32-byte records", name, written * sizeof(Word), std::move(run), [&] {
               return sum_each(device, records.size(), WrongPattern{words, stride}) == 0;
             }});
  };
  probe("all 8 fields", records.size(), 1, [&] {
    for_each(device, records.size() / 4, WritePattern<4>{words, 1});
  });
  probe("1 field", count, kWidth, [&] { for_each(device, count, WritePattern<1>{words, kWidth}); });
}

template <int Width>
void probe_permutation(Device& device, std::int64_t count, const std::uint32_t* permutation,
                       const char* type, const Measure& measure) {
  const Buffer<Word> from(device, count * Width);
  const Buffer<Word> to(device, count * Width);
  for_each(device, from.size(), WritePattern<1>{from.data(), 1});
  const std::string question = std::string("permuting ") + type + " at random";

  device.clear(to.data(), to.bytes());
  measure({question, "both sides coalesced: a copy", 2 * to.bytes(),
           [&] { device.copy(to.data(), from.data(), to.bytes()); },
           [&] {
             return sum_each(device, to.size(), WrongPattern{to.data(), 1}) == 0;
           }});

  const auto probe = [&](const char* name, Direction direction, std::function<void()> run) {
    device.clear(to.data(), to.bytes());
    const WrongMove wrong{to.data(), permutation, direction, Width};
    measure({question, name, 2 * to.bytes() + count * sizeof(Word), std::move(run),
             [&] { return sum_each(device, to.size(), wrong) == 0; }});
  };
  probe("gather: random reads", Direction::source, [&] {
    permute_column<Direction::source>(device, from.data(), to.data(), permutation, count, Width, 1);
  });
  probe("scatter: random writes", Direction::destination, [&] {
    permute_column<Direction::destination>(device, from.data(), to.data(), permutation, count,
                                           Width, 1);
  });

#ifdef __CUDACC__
  if (device.kind() != DeviceKind::gpu) return;
  const auto* source = reinterpret_cast<const Record<Width>*>(from.data());
  auto* target = reinterpret_cast<Record<Width>*>(to.data());
  const auto policy = thrust::cuda::par_nosync.on(cudaStreamPerThread);
  probe("thrust::gather", Direction::source,
        [&] { thrust::gather(policy, permutation, permutation + count, source, target); });
  probe("thrust::scatter", Direction::destination,
        [&] { thrust::scatter(policy, source, source + count, permutation, target); });
#endif
}

}  // namespace

void for_each_probe(Device& device, std::int64_t count, const Measure& measure) {
  probe_record_writes(device, count, measure);
  const Buffer<std::uint32_t> permutation(device, count);
  for_each(device, count, ListShuffle{Shuffle(count, 1, 0), permutation.data()});
  probe_permutation<1>(device, count, permutation.data(), "float", measure);
  probe_permutation<3>(device, count, permutation.data(), "float3", measure);
  probe_permutation<4>(device, count, permutation.data(), "float4", measure);
}

}  // namespace gpusim
