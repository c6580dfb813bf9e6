#pragma once

#include <cstdint>

#include "kernels/particles/perturbers.hpp"
#include "sim/engine/propagator.hpp"

namespace gpusim {

/// Chooses the perturbers of a run with adaptive steps, and holds their list.
class PerturberList {
 public:
  explicit PerturberList(const Plan& plan) : plan_(plan) {}

  /// The first call chooses and allocates.
  const Perturbers& of(const System& system);

  /// After that.
  [[nodiscard]] const PerturberChoice& choice() const { return perturbers_.choice; }

  [[nodiscard]] std::uint64_t bytes() const;

 private:
  [[nodiscard]] std::int64_t capacity() const;

  const Plan& plan_;
  Buffer<Perturber> list_;
  Buffer<std::uint32_t> count_;
  Perturbers perturbers_;
};

}  // namespace gpusim
