#include "kernels/adjoint/reversal_check.hpp"
#include "kernels/backend/fold.cuh"

namespace gpusim::adjoint {
namespace {

struct SampleRows {
  AnyView particles;
  Row stride;
  Triple<double>* positions;

  [[nodiscard]] GPUSIM_HD Row load(std::int64_t slot) const { return particles[Field::row][slot]; }
  GPUSIM_HD void use(std::int64_t slot, Row row) const {
    if (row % stride == 0) positions[row / stride] = particles.exact_position(slot);
  }
};

struct SquaredDistance {
  const Triple<double>*from, *to;
  double box;

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t index) const {
    double sum = 0;
    repeat<3>([&](int axis) {
      const double boxes = (to[index][axis] - from[index][axis]) / box;
      sum += (boxes - rint(boxes)) * (boxes - rint(boxes));
    });
    return {sum};
  }
};

}  // namespace

ReversalCheck::ReversalCheck(const FoldScratch& fold_scratch, const Workspace& work)
    : fold_scratch_(fold_scratch),
      work_(work),
      stride_(static_cast<Row>((work.problem.count - 1) / kMostRows + 1) | 1U),
      start_(fold_scratch.device, (work.problem.count - 1) / stride_ + 1),
      now_(fold_scratch.device, start_.size()) {}

void ReversalCheck::note_start() const {
  stream_each(fold_scratch_.device, work_.problem.count,
              SampleRows{work_.particles.view(), stride_, start_.data()});
}

double ReversalCheck::distance() const {
  const MeshGeometry& mesh = work_.problem.mesh;
  stream_each(fold_scratch_.device, work_.problem.count,
              SampleRows{work_.particles.view(), stride_, now_.data()});
  const auto [sum] =
      sum_terms(fold_scratch_, now_.size(), SquaredDistance{start_.data(), now_.data(), mesh.box});
  return mesh.side * std::sqrt(sum / static_cast<double>(now_.size()));
}

}  // namespace gpusim::adjoint
