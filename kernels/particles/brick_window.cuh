#pragma once

#include "kernels/particles/window_copy.cuh"

// A warp's loads from shared memory take a turn for each lane that meets another in a bank: about
// three, for clouds in no order. So a wide gather's window is stored in bricks of 2 x 4 x 4 nodes,
// where a node's bank follows from x modulo 2, and y and z modulo 4, and each lane goes round its
// cloud from another bank. Then no two lanes meet, however the particles cluster. Only in arms of
// one node, along y and z, do two share a bank.

namespace gpusim {

/// The potential around a patch, for sum_sheets(). It lies in the block's dynamic shared memory.
template <int Arm>
class BrickWindow {
 public:
  /// The whole block must call it. The copy is only started.
  __device__ BrickWindow(const CellBox& box, const LinearPotential& potential, int capacity)
      : nodes_(box, potential.mesh, capacity, copy_words(potential.mesh)) {
    const MeshGeometry& mesh = potential.mesh;
    while (rounded_up(nodes_.size().y, 4) / 4 * y_stride() > capacity * kBytes)
      nodes_ = {box, mesh, nodes_.words() - 1, copy_words(mesh)};
    start_window_copy(*this, potential, static_cast<float*>(__cvta_shared_to_generic(address())));
  }

  [[nodiscard]] __device__ const Int3& size() const { return nodes_.size(); }
  [[nodiscard]] __device__ Int3 node(int i, int j, int k) const { return nodes_.node(i, j, k); }
  [[nodiscard]] __device__ int offset(unsigned i, unsigned j, unsigned k) const {
    return (j / 4 * y_stride() + k / 4 * z_stride()) / kBytes + 16 * i + j % 4 * 4 + k % 4;
  }

  [[nodiscard]] __device__ bool holds(const Cloud<4>& cloud) const {
    return nodes_.has_span_at(nodes_.place(cloud.first()));
  }

  /// Of a cloud that it holds.
  [[nodiscard]] __device__ CloudSheets<Arm> sheets(const Cloud<4>& cloud) const {
    const Int3 at = nodes_.place(cloud.first());
    const Turns y(at.y + Arm, threadIdx.x / 4, y_stride(), 4 * kBytes);
    const Turns z(at.z + Arm, threadIdx.x, z_stride(), kBytes);
    const bool swaps_x = (at.x + Arm + threadIdx.x / 16) % 2 == 1;

    GatherWeights<Arm> weights(cloud);
    const GatherWeights<Arm> own = weights;
    rotate(weights.y, y.start);
    rotate(weights.z, z.start);
    repeat<4>([&](int i) { weights.x[i] = swaps_x ? own.x[partner(i)] : own.x[i]; });
    repeat<Span<Arm>::kNodes>([&](int n) {
      weights.pull[n - Arm] = swaps_x ? own.pull[partner(n - Arm)] : own.pull[n - Arm];
    });

    const unsigned first = address() + (at.x + Arm) * kPlaneBytes;
    CloudSheets<Arm> sheets = sum_sheets<Loops::unrolled>(weights, [&](int i, int j, int k) {
      const int lower = i < partner(i) ? i : partner(i);  // A constant, which costs no addition.
      const int gap = (i + partner(i) - 2 * lower) * kPlaneBytes;
      const unsigned plane = whole(first + (swaps_x == (i == lower) ? gap : 0));
      const unsigned row = whole(plane + y.offsets[j]);
      return Quad::of([&](int n) {
        const void* node = __cvta_shared_to_generic(whole(row + z.offsets[k + n]));
        return static_cast<const float*>(node)[lower * kPlaneBytes / kBytes];
      });
    });
    y.put_in_order(sheets.y);
    z.put_in_order(sheets.z);
    return sheets;
  }

 private:
  static constexpr int kBytes = sizeof(float);
  static constexpr int kPlaneBytes = 16 * kBytes;  ///< Of a column of bricks, at one x.

  /// The node of the other parity with which one may change places.
  __device__ static constexpr int partner(int node) {
    return Arm == 1 && (node < 0 || node > 3) ? 3 - node : node ^ 1;
  }

  /// Moves values[n + by] to values[n], modulo 4.
  __device__ static void rotate(float* values, unsigned by) {
    float once[4];
    repeat<4>([&](int n) { once[n] = (by & 1U) != 0 ? values[(n + 1) % 4] : values[n]; });
    repeat<4>([&](int n) { values[n] = (by & 2U) != 0 ? once[(n + 2) % 4] : once[n]; });
  }

  /// The nodes along y or z, in the order in which a lane takes them.
  struct Turns {
    unsigned start;
    Span<Arm, int> offsets;

    __device__ Turns(unsigned first, unsigned bank, int brick_bytes, int node_bytes)
        : start((bank - first) % 4) {
      const auto offset = [&](unsigned place) {
        return static_cast<int>(place / 4 * brick_bytes + place % 4 * node_bytes);
      };
      repeat<4>([&](int n) {
        const unsigned in_brick = (bank + n) % 4;
        offsets[n] = whole((first + 3 - in_brick) / 4 * brick_bytes + in_brick * node_bytes);
        if constexpr (Arm == 4)
          offsets[n - 4] = offsets[n] - brick_bytes, offsets[n + 4] = offsets[n] + brick_bytes;
      });
      if constexpr (Arm == 1) {
        offsets[-1] = offset(start % 2 == 1 ? first + 4 : first - 1);
        offsets[4] = offset(start % 2 == 1 ? first - 1 : first + 4);
      }
    }

    __device__ void put_in_order(Span<Arm>& sheets) const {
      rotate(&sheets[0], -start);
      if constexpr (Arm == 4) {
        rotate(&sheets[-4], -start);
        rotate(&sheets[4], -start);
      } else {
        const float low = sheets[-1], high = sheets[4];
        sheets[-1] = start % 2 == 1 ? high : low;
        sheets[4] = start % 2 == 1 ? low : high;
      }
    }
  };

  /// In shared memory.
  __device__ static unsigned address() {
    extern __shared__ float4 window_quads[];
    return whole(__cvta_generic_to_shared(window_quads));
  }

  /// Keeps the compiler from taking a sum apart, which costs more additions.
  __device__ static unsigned whole(unsigned sum) {
    asm("" : "+r"(sum));
    return sum;
  }

  __device__ static int rounded_up(int count, int step) { return (count + step - 1) & -step; }

  /// The bytes between columns of bricks.
  [[nodiscard]] __device__ int z_stride() const {
    return rounded_up(nodes_.size().x, 2) * kPlaneBytes;
  }
  [[nodiscard]] __device__ int y_stride() const { return (nodes_.size().z + 3) / 4 * z_stride(); }

  Window<Span<Arm>::kNodes, Arm, 0> nodes_;
};

}  // namespace gpusim
