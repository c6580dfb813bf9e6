#pragma once

#include "kernels/backend/fold.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim::adjoint {

/// Measures how well a backward run finds its way back, on a fixed sample of the rows.
class ReversalCheck {
 public:
  static constexpr std::int64_t kMostRows = 1 << 16;

  ReversalCheck(const FoldScratch& fold_scratch, const Workspace& work);

  void note_start() const;

  /// The rms distance from where the particles were then, in cells.
  [[nodiscard]] double distance() const;

 private:
  const FoldScratch& fold_scratch_;
  const Workspace& work_;
  Row stride_;
  Buffer<Triple<double>> start_, now_;
};

}  // namespace gpusim::adjoint
