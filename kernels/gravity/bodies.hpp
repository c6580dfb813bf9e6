#pragma once

#include <cstdint>

#include "kernels/state/particle_store.hpp"
#include "kernels/state/problem.hpp"

namespace gpusim {

/// Direct summation adds up this many sources before it adds them to a total.
inline constexpr int kSourceBlock = 512;

/// The particles as the pair force sees them, and what it finds, both by row. Since rows do not
/// depend on the layout or the order, neither does anything that is computed from these.
class Bodies {
 public:
  Bodies(Device& device, const Problem& problem);

  static std::uint64_t bytes_for(const Problem& problem) {
    return padded(problem.count) * sizeof(Body) + problem.count * sizeof(Pull);
  }

  void pack(const ParticleStore& particles);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::int64_t count() const { return problem_.count; }

  /// Followed, to a whole number of blocks, by massless ones too far away to pull with any mass.
  [[nodiscard]] const Body* data() const { return bodies_.data(); }
  [[nodiscard]] std::int64_t padded_size() const { return bodies_.size(); }
  [[nodiscard]] Pull* pulls() const { return pulls_.data(); }

 private:
  static std::int64_t padded(std::int64_t count) {
    return (count + kSourceBlock - 1) / kSourceBlock * kSourceBlock;
  }

  Device* device_;
  Problem problem_;
  Buffer<Body> bodies_;
  Buffer<Pull> pulls_;
};

}  // namespace gpusim
