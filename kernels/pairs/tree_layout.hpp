#pragma once

#include <bit>
#include <cstdint>

#include "kernels/physics/quadrupole.hpp"

// A tree's records, and where their parts lie. As for the particles, a layout is address
// arithmetic.

namespace gpusim {

struct alignas(16) TreeNode {
  Body centre;          ///< Of mass. A massless node is never visited.
  float radius;         ///< Within it, the node must be opened.
  float error;          ///< Taken as a point, it errs by up to about this over distance^4.
  std::uint32_t first;  ///< Of its bodies if it is a leaf; else of its two children.
  std::uint32_t count;  ///< Of its bodies if it is a leaf; else 0.
};

/// The rest of a node, which only some visits need.
struct alignas(16) NodeDetail {
  Quadrupole quadrupole;
  /// How far its bodies lie below and above the centre along each axis, in 255ths of its radius.
  std::uint8_t below[3], above[3];
  std::uint8_t least_softened, most_softened;  ///< Among its bodies, as ranges of the Softening.
};

/// A body is four words: x, y, z and mass. Word w of body i is word i + w * `apart` of the array,
/// or for an `apart` of 0, word 4 i + w.
struct BodyLayout {
  std::int64_t apart = 0;
};

/// A node is four parts of 16 bytes: the halves of its TreeNode, then those of its NodeDetail. Part
/// p of node i is part i * `stride` + starts[p] of the array.
struct NodeLayout {
  std::uint32_t stride = 4;
  std::int64_t starts[4] = {0, 1, 2, 3};

  /// All the TreeNodes, and then all the details.
  static NodeLayout split(std::int64_t nodes) { return {2, {0, 1, 2 * nodes, 2 * nodes + 1}}; }
};

class BodyArray {
 public:
  BodyArray() = default;
  BodyArray(Body* scratch, const BodyLayout& layout) : scratch_(scratch), apart_(layout.apart) {}

  GPUSIM_HD Body operator[](std::int64_t place) const {
    if (apart_ == 0) return scratch_[place];
    const float* x = words() + place;
    return {{x[0], x[apart_], x[2 * apart_]}, x[3 * apart_]};
  }

  GPUSIM_HD void store(std::int64_t place, const Body& body) const {
    if (apart_ == 0) return static_cast<void>(scratch_[place] = body);
    for (int axis = 0; axis < 3; ++axis) words()[place + axis * apart_] = body.position[axis];
    words()[place + 3 * apart_] = body.mass;
  }

 private:
  [[nodiscard]] GPUSIM_HD float* words() const { return reinterpret_cast<float*>(scratch_); }

  Body* scratch_ = nullptr;
  std::int64_t apart_ = 0;
};

class NodeArray {
 public:
  NodeArray() = default;
  NodeArray(void* scratch, const NodeLayout& layout) : stride_(layout.stride * sizeof(Part)) {
    for (int part = 0; part < 4; ++part)
      parts_[part] = static_cast<char*>(scratch) + layout.starts[part] * sizeof(Part);
  }

  GPUSIM_HD TreeNode operator[](std::uint32_t index) const { return load<TreeNode, 0>(index); }
  [[nodiscard]] GPUSIM_HD NodeDetail detail(std::uint32_t index) const {
    return load<NodeDetail, 2>(index);
  }

  GPUSIM_HD void store(std::uint32_t index, const TreeNode& node, const NodeDetail& detail) const {
    const auto first = std::bit_cast<Halves>(node), second = std::bit_cast<Halves>(detail);
    part(0, index) = first.low;
    part(1, index) = first.high;
    part(2, index) = second.low;
    part(3, index) = second.high;
  }

 private:
  struct alignas(16) Part {
    Word a, b, c, d;
  };
  struct Halves {
    Part low, high;
  };

  [[nodiscard]] GPUSIM_HD Part& part(int which, std::uint32_t index) const {
    return *reinterpret_cast<Part*>(parts_[which] + std::uint64_t{index} * stride_);
  }

  template <class Record, int kFirst>
  [[nodiscard]] GPUSIM_HD Record load(std::uint32_t index) const {
    return std::bit_cast<Record>(Halves{part(kFirst, index), part(kFirst + 1, index)});
  }

  char* parts_[4] = {};
  std::uint32_t stride_ = 0;  ///< In bytes.
};

}  // namespace gpusim
