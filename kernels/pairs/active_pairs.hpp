#pragma once

#include "kernels/pairs/bodies.hpp"
#include "kernels/particles/active_set.hpp"

namespace gpusim {

/// Direct summation for some of the particles.
class ActivePairSums {
 public:
  ActivePairSums(Device& device, const Problem& problem, std::int64_t most_active);

  /// Leaves their forces in the accelerations of the packed `bodies`.
  void operator()(const Bodies& bodies, const ParticleStore& particles,
                  const ActiveSet& active) const;

 private:
  Buffer<Row> rows_;  ///< Their number, and then the active rows in any order.
  Buffer<Acceleration> partial_sums_;
};

}  // namespace gpusim
