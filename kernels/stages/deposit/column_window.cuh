#pragma once

#include "kernels/particles/tiled_block.cuh"
#include "kernels/physics/mass_shares.hpp"

// An atomic in shared memory takes a turn for each lane that meets another in a bank: over four,
// for clouds in no order. So a PCS window is stored in columns of 4 x 4 nodes along z, where a
// node's bank follows from x and y modulo 4, and z modulo 2. Every cloud has two nodes in each
// bank, and each lane starts at another. Then no two lanes meet.

namespace gpusim {

/// Nodes is the Window that it lays out.
template <class Nodes>
class ColumnLayout {
 public:
  static constexpr int kOrder = 4;

  __device__ ColumnLayout(const CellBox& box, const MeshGeometry& mesh, int capacity)
      : nodes_(box, mesh, capacity, 1) {
    while (words() > capacity) nodes_ = {box, mesh, nodes_.words() - 1, 1};
  }

  [[nodiscard]] __device__ const Int3& size() const { return nodes_.size(); }
  [[nodiscard]] __device__ Int3 node(int i, int j, int k) const { return nodes_.node(i, j, k); }
  [[nodiscard]] __device__ Int3 place(const Int3& first) const { return nodes_.place(first); }
  [[nodiscard]] __device__ bool has_span_at(const Int3& at) const { return nodes_.has_span_at(at); }
  [[nodiscard]] __device__ int words() const { return (size().x + 3) / 4 * stride(0); }
  [[nodiscard]] __device__ int offset(int i, int j, int k) const {
    return offset_along(0, i) + offset_along(1, j) + k * kSheet;
  }

  /// Calls add(j, masses) for each four cells from j on along y, where add = adder(x, z) for their
  /// nodes. Those past the window's end are empty. A warp reads 4 x 8 of these along x and z, in
  /// different banks. The mesh's atomics cost by the sector, so the eight start on one.
  template <class Adder>
  __device__ void for_each_quad(const Word* cells, Adder adder) const {
    constexpr int kSector = kWarpSize / kOrder;
    const int before = node(0, 0, 0).z % kSector;
    const int length = (before + size().z + kSector - 1) / kSector * kSector;
    const SmallDivisor by_length(max(length, 1));
    for (unsigned turn = threadIdx.x; turn < (size().x + 3) / 4 * 4 * length; turn += blockDim.x) {
      const int column = by_length.divide(turn / 4);
      const int i = 4 * column + turn % 4, k = turn / 4 - column * length - before;
      if (i >= size().x || k < 0 || k >= size().z) continue;
      const Int3 start = node(i, 0, k);
      const auto add = adder(start.x, start.z);
      const Word* quad = cells + offset(i, 0, k);
#pragma unroll 2
      for (int j = 0; j < size().y; j += 4, quad += stride(1))
        add(j, *reinterpret_cast<const Record<4>*>(quad));
    }
  }

 protected:
  static constexpr int kSheet = kOrder * kOrder;  ///< The words of a column at one z.

  /// Between columns, along x or y.
  [[nodiscard]] __device__ int stride(int axis) const {
    return (axis == 0 ? (size().y + 3) / 4 : 1) * ((size().z + 1) / 2) * 2 * kSheet;
  }

  [[nodiscard]] __device__ int offset_along(int axis, unsigned place) const {
    return place / kOrder * stride(axis) + place % kOrder * (axis == 0 ? kOrder : 1);
  }

  Nodes nodes_;
};

class ColumnWindow : public ColumnLayout<DepositWindow<4>> {
 public:
  __device__ ColumnWindow(const CellBox& box, const MeshGeometry& mesh, int capacity)
      : ColumnLayout(box, mesh, capacity) {}

  /// Calls add(cell, share, step) for each node of the cloud, with the shares of share_mass().
  /// step() gives the node from the cloud's first. Returns false if the window lacks one.
  template <class Add>
  __device__ bool share(const Cloud<kOrder>& cloud, float fixed_mass, Word* cells, Add add) const {
    const Int3 first = nodes_.place(cloud.first());
    if (!nodes_.has_span_at(first)) return false;
    const Turns x(cloud.x, threadIdx.x / kOrder - first.x), y(cloud.y, threadIdx.x - first.y);

    // Along z, the turns take nodes 0, 1, 2, 3 or 1, 2, 3, 0. The last gets what the others left.
    const int late = (threadIdx.x / kSheet - first.z) % 2;
    const AxisSplit<kOrder> z(cloud.z);
    float z_from[kOrder];
    int y_bytes[kOrder];
    repeat<kOrder>([&](int n) {
      z_from[n] = late == 0 ? z.weight_from(n) : n + 1 < kOrder ? z.weight_from(n + 1) : 0;
      y_bytes[n] = kBytes * (offset_along(1, first.y + y.node(n)) + (first.z + late) * kSheet);
    });
    const int last_bytes = kBytes * kSheet * (late == 0 ? kOrder - 1 : -1);
    repeat<kOrder>([&](int i) {
      const float plane = x.share(fixed_mass, i);
      const int x_bytes = kBytes * offset_along(0, first.x + x.node(i));
      repeat<kOrder>([&](int j) {
        const float row = y.share(plane, j);
        const auto from = [&](int k) { return as_word(fmaf(row, z_from[k], kWideMass)); };
        char* line = reinterpret_cast<char*>(cells) + (x_bytes + y_bytes[j]);
        repeat<kOrder>([&](int k) {
          const bool is_last = k + 1 == kOrder;
          add(*reinterpret_cast<Word*>(line + (is_last ? last_bytes : k * kSheet * kBytes)),
              is_last ? y.whole_share(plane, j) - from(0) + from(k) : from(k) - from(k + 1), [&] {
                return Int3{x.node(i), y.node(j), (k + late) % kOrder};
              });
        });
      });
    });
    return true;
  }

 private:
  static constexpr int kBytes = sizeof(Word);

  /// A cloud's nodes along one axis, in the order in which a lane takes them.
  class Turns {
   public:
    __device__ Turns(const AxisCloud<kOrder>& cloud, unsigned start) : start_(start % kOrder) {
      const AxisSplit<kOrder> split(cloud);
      float once[kOrder];
      repeat<kOrder>([&](int n) {
        once[n] = start_ % 2 == 1 ? split.weight_from((n + 1) % kOrder) : split.weight_from(n);
      });
      repeat<kOrder>(
          [&](int n) { weight_from_[n] = start_ >= 2 ? once[(n + 2) % kOrder] : once[n]; });
    }

    [[nodiscard]] __device__ int node(int turn) const { return (start_ + turn) % kOrder; }

    [[nodiscard]] __device__ float share(float fixed_mass, int turn) const {
      return from(fixed_mass, turn) - past(fixed_mass, turn);
    }

    [[nodiscard]] __device__ Word whole_share(float fixed_mass, int turn) const {
      return as_word(from(fixed_mass, turn)) - as_word(past(fixed_mass, turn));
    }

   private:
    /// In the mantissa of a float: the fixed-point mass from a turn's node on, and that past it.
    [[nodiscard]] __device__ float from(float fixed_mass, int turn) const {
      return fmaf(fixed_mass, weight_from_[turn], kWideMass);
    }
    [[nodiscard]] __device__ float past(float fixed_mass, int turn) const {
      const float weight = start_ == kOrder - 1 - turn ? 0 : weight_from_[(turn + 1) % kOrder];
      return fmaf(fixed_mass, weight, kWideMass);
    }

    unsigned start_;
    float weight_from_[kOrder];
  };
};

}  // namespace gpusim
