#include <utility>

#include "kernels/maps/add_to_maps.hpp"

#ifdef __CUDACC__
#include "kernels/backend/occupancy.cuh"
#include "kernels/maps/bunch_block.cuh"
#endif

// A GPU's block, or a CPU's thread, takes one bunch through each copy of the box in which it may
// cross. It counts equal masses in a window of its own, and leaves unsure crossings to the Finder.

namespace gpusim {
namespace {

#ifdef __CUDACC__
__global__ void __launch_bounds__(BunchBlock::kThreads,
                                  resident_blocks(BunchBlock::kThreads, BunchBlock::kResident))
    add_bunches(const __grid_constant__ AddToMaps add) {
  extern __shared__ uint4 window_quads[];
  __shared__ BunchBlock::Shared shared;
  BunchBlock(add, shared, reinterpret_cast<std::uint32_t*>(window_quads)).run();
}

void add_bunches_on_gpu(AddToMaps add) {
  constexpr int kOtherBytes = sizeof(BunchBlock::Shared) + 2048;
  const int bytes =
      device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / BunchBlock::kResident -
      kOtherBytes;
  // A larger window would have few particles in a word.
  add.window_words = std::clamp(bytes / 4, int{BunchBlock::kScanned}, 6 * BunchBlock::kSize);
  add.window_words -= add.window_words % BunchBlock::kScanned;
  prepare_kernel(add_bunches, 4 * add.window_words);
  add_bunches<<<blocks_for(add.count, BunchBlock::kSize), BunchBlock::kThreads,
                4 * add.window_words>>>(add);
  check_launch();
}
#endif

class BunchOnCpu {
 public:
  static constexpr int kSize = 1024, kWindowWords = 2 * kSize;

  BunchOnCpu(const AddToMaps& add, std::int64_t first_slot)
      : add_(add),
        first_slot_(first_slot),
        size_(static_cast<int>(std::min<std::int64_t>(add.count - first_slot, kSize))) {
    bunch_.anchor = add.finder.particles.position(first_slot);
    float low[3] = {}, high[3] = {};
    for (int i = 0; i < size_; ++i) {
      const BunchDrift drift = add.drift(first_slot + i, bunch_.anchor);
      for (int axis = 0; axis < 3; ++axis) {
        from_[axis][i] = drift.from[axis];
        displacement_[axis][i] = drift.displacement[axis];
        low[axis] = lesser(low[axis], drift.from[axis]);
        high[axis] = greater(high[axis], drift.from[axis]);
      }
    }
    bunch_.centre = {(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2};
    for (int i = 0; i < size_; ++i) {
      bunch_.spread = greater(bunch_.spread, squared_length(drift(i).from - bunch_.centre));
      bunch_.longest = greater(bunch_.longest, squared_length(drift(i).displacement));
    }
    bunch_.spread = sqrtf(bunch_.spread), bunch_.longest = sqrtf(bunch_.longest);
  }

  void run() {
    const BunchCopies copies(add_.pass, bunch_);
    for (int copy = 0; copy < copies.count(); ++copy) {
      if (!copies.may_cross(add_.pass, bunch_, copy)) continue;
      for (int part = 0; part < LocalPixels::kParts; ++part) {
        const LocalPixels local(add_.pass, bunch_, copies.boxes(copy), part);
        if (local.exists()) add_part(local, copies.boxes(copy));
      }
    }
  }

 private:
  static constexpr std::uint32_t kUnsure = ~0U;

  [[nodiscard]] GPUSIM_HD BunchDrift drift(int i) const {
    return {{from_[0][i], from_[1][i], from_[2][i]},
            {displacement_[0][i], displacement_[1][i], displacement_[2][i]}};
  }

  struct FindAll {
    const BunchOnCpu& bunch;
    std::uint32_t* words;

    template <class Find>
    GPUSIM_HD void operator()(Find find) const {
      const int size = bunch.size_;
      GPUSIM_INDEPENDENT
      for (int i = 0; i < size; ++i) {
        LocalPixels::Found found = find(bunch.drift(i));  // GCC would keep a const one in memory.
        words[i] = found.is_unsure ? kUnsure : found.word;
      }
    }
  };

  void add_part(const LocalPixels& local, const Vec3& boxes) {
    std::uint32_t words[kSize];
    local.with_finder(add_.pass.maps, FindAll{*this, words});
    const PixelWindow& window = local.window();
    const bool is_counted = add_.counts_in(window);
    for (int i = 0; i < size_; ++i) {
      if (words[i] == 0) continue;
      if (words[i] != kUnsure && is_counted) {
        ++counts_[words[i]];
      } else if (words[i] == kUnsure || !add_.add_one(window, words[i], first_slot_ + i)) {
        add_.add_exactly(first_slot_ + i, bunch_.anchor, boxes);
      }
    }
    const auto mass = static_cast<std::uint64_t>(add_.masses.common);
    for (int word = 1; is_counted && word <= window.words; ++word) {
      if (counts_[word] != 0) add_.add(window, word, mass * std::exchange(counts_[word], 0));
    }
  }

  const AddToMaps& add_;
  std::int64_t first_slot_;
  int size_;
  Bunch bunch_{};
  float from_[3][kSize]{}, displacement_[3][kSize]{};
  std::uint32_t counts_[kWindowWords]{};
};

}  // namespace

void ConeCrossings::add_to(const ConeMaps& maps) const {
  const Problem& problem = work_->problem;
  if (problem.count == 0) return;
  const AddToMaps add{finder(), ConePass(sweep_, maps, problem.mesh.box), problem.masses,
                      problem.count, BunchOnCpu::kWindowWords};
#ifdef __CUDACC__
  if (device_->kind() == DeviceKind::gpu) return add_bunches_on_gpu(add);
#endif
#pragma omp parallel for schedule(dynamic) if (problem.count > BunchOnCpu::kSize)
  for (std::int64_t first = 0; first < problem.count; first += BunchOnCpu::kSize)
    BunchOnCpu(add, first).run();
}

}  // namespace gpusim
