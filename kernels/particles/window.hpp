#pragma once

#include <cstdint>

#include "kernels/physics/cloud.hpp"

namespace gpusim {

/// The first nodes of some particles' clouds lie in this box. It may run over the mesh's edge.
struct CellBox {
  Int3 origin;  ///< Wrapped.
  Int3 extent;

  [[nodiscard]] GPUSIM_HD bool holds(const Int3& first, const MeshGeometry& mesh) const {
    const auto along = [&](int axis) {
      return mesh.wrap(mesh.wrap(first[axis]) - origin[axis]) < extent[axis];
    };
    return along(0) && along(1) && along(2);
  }

  [[nodiscard]] GPUSIM_HD Vec3 centre(const MeshGeometry& mesh) const {
    const float cell = 1 / mesh.cells_per_length;
    const Int3 node{origin.x + extent.x / 2, origin.y + extent.y / 2, origin.z + extent.z / 2};
    return {cell * static_cast<float>(node.x < mesh.side ? node.x : node.x - mesh.side),
            cell * static_cast<float>(node.y < mesh.side ? node.y : node.y - mesh.side),
            cell * static_cast<float>(node.z < mesh.side ? node.z : node.z - mesh.side)};
  }
};

GPUSIM_HD CellBox box_between(const Int3& low, const Int3& high, const MeshGeometry& mesh) {
  return {{mesh.wrap(low.x), mesh.wrap(low.y), mesh.wrap(low.z)},
          {high.x - low.x + 1, high.y - low.y + 1, high.z - low.z + 1}};
}

/// Consecutive slots whose particles are near each other, if they have been ordered.
struct Patch {
  std::uint32_t begin;
  std::uint32_t end;
  CellBox box;  ///< A hint: particles outside it are slower, never wrong. It does not grow
                ///< for those that came from another rank.
};

/// A tile with more particles is split, so that a halo is shared among many blocks.
inline constexpr std::int64_t kLongestPatch = 8192;

/// Finds the box around positions, as seen from an anchor among them.
class BoxFinder {
 public:
  GPUSIM_HD explicit BoxFinder(const Vec3& anchor) : anchor_(anchor) {}

  GPUSIM_HD void add(const Vec3& position, const MeshGeometry& mesh) {
    add_offset(
        {offset(0, position.x, mesh), offset(1, position.y, mesh), offset(2, position.z, mesh)});
  }

  [[nodiscard]] GPUSIM_HD float offset(int axis, float coordinate, const MeshGeometry& mesh) const {
    return mesh.nearest_image(coordinate - anchor_[axis]);
  }

  GPUSIM_HD void add_offset(const Vec3& offset) {
    low_ = {smaller(low_.x, offset.x), smaller(low_.y, offset.y), smaller(low_.z, offset.z)};
    high_ = {larger(high_.x, offset.x), larger(high_.y, offset.y), larger(high_.z, offset.z)};
  }

  /// The lowest and the highest first node along an axis, not wrapped.
  template <int Order>
  [[nodiscard]] GPUSIM_HD int low(int axis, const MeshGeometry& mesh) const {
    return first_node<Order>((anchor_[axis] + low_[axis]) * mesh.cells_per_length - kRounding);
  }
  template <int Order>
  [[nodiscard]] GPUSIM_HD int high(int axis, const MeshGeometry& mesh) const {
    return first_node<Order>((anchor_[axis] + high_[axis]) * mesh.cells_per_length + kRounding);
  }

  template <int Order>
  [[nodiscard]] GPUSIM_HD CellBox box(const MeshGeometry& mesh) const {
    return box_between({low<Order>(0, mesh), low<Order>(1, mesh), low<Order>(2, mesh)},
                       {high<Order>(0, mesh), high<Order>(1, mesh), high<Order>(2, mesh)}, mesh);
  }

 private:
  static constexpr float kRounding = 2e-3F;  // cells

  // On the host, fminf and fmaxf are calls into a library.
#ifdef __CUDA_ARCH__
  GPUSIM_HD static float smaller(float a, float b) { return fminf(a, b); }
  GPUSIM_HD static float larger(float a, float b) { return fmaxf(a, b); }
#else
  GPUSIM_HD static float smaller(float a, float b) { return a < b ? a : b; }
  GPUSIM_HD static float larger(float a, float b) { return a > b ? a : b; }
#endif

  Vec3 anchor_;
  Vec3 low_{};
  Vec3 high_{};
};

/// A part of the mesh that a tiled stage holds in fast memory, z fastest. Each particle needs Span
/// nodes along each axis, from Before nodes ahead of its cloud's first. It is packed
/// tightly, or if Pitch is not zero, into a cube of that side with some padding at each row's end.
template <int Span, int Before, int Pitch>
class Window {
 public:
  /// As much of the box as fits in `capacity` words, about its centre, and never more than one
  /// period. Rows start and end on multiples of `row_align`, a power of two that divides the side.
  GPUSIM_HD Window(const CellBox& box, const MeshGeometry& mesh, int capacity, int row_align)
      : side_(mesh.side) {
    const Int3 wanted{box.extent.x + Span - 1, box.extent.y + Span - 1, box.extent.z + Span - 1};
    const int slack = row_align - 1;
    for (int limit = side_ < kMaxSize ? side_ : kMaxSize;;) {
      size_ = {least(wanted.x, limit), least(wanted.y, limit), least(wanted.z, limit)};
      origin_ = {centred(box.origin.x, wanted.x - size_.x, mesh),
                 centred(box.origin.y, wanted.y - size_.y, mesh),
                 centred(box.origin.z, wanted.z - size_.z, mesh)};
      const int longest = most(size_.x, most(size_.y, size_.z));
      size_.z = least((size_.z + (origin_.z & slack) + slack) & ~slack, side_);
      origin_.z &= ~slack;
      if (words() <= capacity) break;
      limit = longest - 1 - (words() > 2 * capacity ? longest / 8 : 0);
    }
    starts_ = {most(size_.x - Span + 1, 0), most(size_.y - Span + 1, 0),
               most(size_.z - Span + 1, 0)};
  }

  [[nodiscard]] GPUSIM_HD const Int3& size() const { return size_; }
  [[nodiscard]] GPUSIM_HD int words() const { return size_.x * size_.y * size_.z; }
  [[nodiscard]] GPUSIM_HD int offset(int i, int j, int k) const {
    return Pitch > 0 ? (i * Pitch + j) * Pitch + k : (i * size_.y + j) * size_.z + k;
  }

  /// The offset of the first node of a cloud, or -1 if the window lacks a node that it needs.
  [[nodiscard]] GPUSIM_HD int locate(const Int3& first) const {
    const Int3 at = place(first);
    return has_span_at(at) ? offset(at.x + Before, at.y + Before, at.z + Before) : -1;
  }

  /// Where the span of a cloud would start.
  [[nodiscard]] GPUSIM_HD Int3 place(const Int3& first) const {
    return {local(first.x, origin_.x), local(first.y, origin_.y), local(first.z, origin_.z)};
  }

  [[nodiscard]] GPUSIM_HD bool has_span_at(const Int3& at) const {
    return (below(at.x, starts_.x) & below(at.y, starts_.y) & below(at.z, starts_.z)) != 0;
  }

  /// The mesh's node at a place in the window.
  [[nodiscard]] GPUSIM_HD Int3 node(int i, int j, int k) const {
    return {lowered(origin_.x + i), lowered(origin_.y + j), lowered(origin_.z + k)};
  }

 private:
  static constexpr int kMaxSize = Pitch > 0 ? Pitch - 4 : 128;

  GPUSIM_HD static int least(int a, int b) { return a < b ? a : b; }
  GPUSIM_HD static int most(int a, int b) { return a > b ? a : b; }
  GPUSIM_HD static int below(unsigned value, unsigned limit) { return value < limit ? 1 : 0; }

  GPUSIM_HD static int centred(int origin, int cut, const MeshGeometry& mesh) {
    return mesh.wrap(origin - Before + cut / 2);
  }

  /// Of two images of a node, the one that is not negative; the smaller, if neither is.
  GPUSIM_HD static int natural(unsigned a, unsigned b) { return static_cast<int>(a < b ? a : b); }
  [[nodiscard]] GPUSIM_HD int lowered(int node) const { return natural(node, node - side_); }
  [[nodiscard]] GPUSIM_HD int local(int first, int origin) const {
    const int distance = first - (origin + Before);
    return natural(distance, distance + side_);
  }

  int side_;
  Int3 origin_{};
  Int3 size_{};
  Int3 starts_{};  ///< How many places along each axis a span can start at.
};

template <int Order, int Pitch = 0>
using DepositWindow = Window<Order, 0, Pitch>;

/// The force at a node takes the potential one node to either side.
template <int Order, int Pitch = 0>
using GatherWindow = Window<Order + 2, 1, Pitch>;

}  // namespace gpusim
