#pragma once

#include <cstdint>
#include <vector>

#include "kernels/gravity/bodies.hpp"

namespace gpusim {

using Double3 = Triple<double>;

/// The forces on a few bodies, summed over all in double precision: in a periodic box, by Ewald's
/// method. It shares no arithmetic with the forces that it is there to check.
class ExactForces {
 public:
  static constexpr std::int64_t kMostRows = 256;

  /// `bodies` must outlive it.
  explicit ExactForces(const Bodies& bodies);

  static std::uint64_t bytes_for(const Problem& problem);

  [[nodiscard]] std::vector<Double3> operator()(const std::vector<Row>& rows) const;

 private:
  /// Adds up the parts' sums in order, and returns them.
  [[nodiscard]] std::vector<double> totals(std::int64_t values) const;
  void add_waves(const std::vector<Row>& rows, std::vector<Double3>& forces) const;

  const Bodies* bodies_;
  std::int64_t parts_;  ///< The sources are summed in this many runs of rows, side by side.
  Buffer<Row> rows_;
  Buffer<double> sums_;
};

}  // namespace gpusim
