#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backend/buffer.hpp"
#include "kernels/potentials/placements.hpp"

namespace gpusim::potentials {

/// The arrays that Tables points into, in the CPU's memory.
struct TableSet {
  std::vector<Wrapper> wrappers;
  std::vector<Shape> shapes;
  std::vector<CubicPiece> pieces;
  std::vector<HarmonicTerm> terms;
  std::vector<double> coefficients;
  bool does_work = false;

  [[nodiscard]] Tables view() const {
    return {static_cast<int>(wrappers.size()),
            does_work,
            !terms.empty(),
            wrappers.data(),
            shapes.data(),
            pieces.data(),
            terms.data(),
            coefficients.data()};
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return wrappers.size() * sizeof(Wrapper) + shapes.size() * sizeof(Shape) +
           pieces.size() * sizeof(CubicPiece) + terms.size() * sizeof(HarmonicTerm) +
           coefficients.size() * sizeof(double);
  }
};

/// A copy of them that a device's kernels can read.
class DeviceTables {
 public:
  DeviceTables(Device& device, const TableSet& set, MemorySpace space = MemorySpace::device)
      : view_(set.view()) {
    const auto upload = [&]<class T>(const std::vector<T>& values, Buffer<T>& buffer) {
      buffer = {device, std::ssize(values), space};
      if (!values.empty()) device.copy(buffer.data(), values.data(), buffer.bytes());
      return buffer.data();
    };
    view_.wrappers = upload(set.wrappers, wrappers_);
    view_.shapes = upload(set.shapes, shapes_);
    view_.pieces = upload(set.pieces, pieces_);
    view_.terms = upload(set.terms, terms_);
    view_.coefficients = upload(set.coefficients, coefficients_);
    device.synchronize();
  }

  [[nodiscard]] const Tables& view() const { return view_; }

 private:
  Tables view_;
  Buffer<Wrapper> wrappers_;
  Buffer<Shape> shapes_;
  Buffer<CubicPiece> pieces_;
  Buffer<HarmonicTerm> terms_;
  Buffer<double> coefficients_;
};

}  // namespace gpusim::potentials
