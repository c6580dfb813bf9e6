#pragma once

#include <cmath>
#include <cstdint>

#include "layouts/divisor.hpp"
#include "layouts/mapping.hpp"

// A compact particle is six integers: its displacement from its site in a lattice, and its
// velocity. Each block of 8^3 sites has its own offset and step for each of the six, which span the
// block's values and are renewed with every kick. The particles lie in the order of their sites,
// with the last index fastest, so a slot is also a row.
//
// A drift rounds nothing. It adds to a factor that all the particles share, and a position is
// site + displacement + factor * velocity. The next kick takes that into the displacement.

namespace gpusim {

struct CompactFormat {
  int bytes = 0;       ///< 12 or 8.
  int side = 0;        ///< Of the lattice; at least 2.
  Int3 axes{0, 1, 2};  ///< The index of a site that each of x, y and z grows with.
  float box = 1;

  [[nodiscard]] std::int64_t count() const { return std::int64_t{side} * side * side; }
};

/// Something for each of the displacement's three components, and then the velocity's.
template <class T>
struct Six {
  T of[6];
};

inline constexpr int kBlockSide = 8;

/// Of the items of a block, the last index is fastest.
GPUSIM_HD Int3 site_in_block(unsigned item) {
  return {static_cast<int>(item / (kBlockSide * kBlockSide)),
          static_cast<int>(item / kBlockSide % kBlockSide), static_cast<int>(item % kBlockSide)};
}

/// 16 bits each in three words. In two, the displacement has 11 and the velocity 10.
GPUSIM_HD Word largest_code(int width, int component) {
  return width == 3 ? 0xffffU : component < 3 ? 0x7ffU : 0x3ffU;
}

/// A value is low + step * code.
struct alignas(16) BlockScales {
  Six<float> low, step;
};

/// Where compact particles lie, and how to read them.
class CompactParticles {
 public:
  CompactParticles() = default;

  /// A layout of one array for each field has one for each word, and one of blocks keeps its
  /// blocks. All others have whole records.
  CompactParticles(const CompactFormat& format, const Mapping& mapping, Word* words,
                   BlockScales* blocks, float drift)
      : words_(words),
        blocks_(blocks),
        width_(format.bytes / static_cast<int>(sizeof(Word))),
        side_(format.side),
        blocks_along_(blocks_along(format)),
        axes_(format.axes),
        drift_(drift),
        box_(format.box),
        per_box_(1 / format.box),
        spacing_(format.box / static_cast<float>(format.side)),
        per_side_(1.0 / format.side) {
    const bool is_by_word = mapping.column_count() == kFieldCount;
    lane_mask_ = is_by_word ? -1 : mapping.lanes - 1;
    member_stride_ = is_by_word ? padded_count(format.count()) : mapping.lanes;
  }

  static int blocks_along(const CompactFormat& format) {
    return (format.side + kBlockSide - 1) / kBlockSide;
  }

  [[nodiscard]] GPUSIM_HD bool exist() const { return words_ != nullptr; }
  [[nodiscard]] GPUSIM_HD int width() const { return width_; }
  [[nodiscard]] GPUSIM_HD const Int3& axes() const { return axes_; }
  [[nodiscard]] GPUSIM_HD float box() const { return box_; }
  [[nodiscard]] GPUSIM_HD int side() const { return static_cast<int>(side_.value()); }

  [[nodiscard]] GPUSIM_HD std::int64_t row_of(const Int3& site) const {
    return std::int64_t{site.x * side() + site.y} * side() + site.z;
  }

  [[nodiscard]] GPUSIM_HD Int3 site_of(std::int64_t row) const {
    auto line = static_cast<std::uint32_t>((static_cast<double>(row) + 0.5) * per_side_);
    const auto z = static_cast<int>(static_cast<std::uint32_t>(row) - line * side_.value());
    const int y = side_.take_digit(line);
    return {static_cast<int>(line), y, z};
  }

  [[nodiscard]] GPUSIM_HD unsigned block_of(const Int3& site) const {
    const auto along = [&](int index) { return static_cast<unsigned>(site[index]) / kBlockSide; };
    return (along(0) * blocks_along_ + along(1)) * blocks_along_ + along(2);
  }
  [[nodiscard]] GPUSIM_HD BlockScales& scales(const Int3& site) const {
    return blocks_[block_of(site)];
  }

  /// Of a row's first word. Rows may be counted from any whose lane_of() is zero.
  template <class Index>
  [[nodiscard]] GPUSIM_HD Index words_before(Index row) const {
    return row + (row & ~static_cast<Index>(lane_mask_)) * (width_ - 1);
  }
  [[nodiscard]] GPUSIM_HD unsigned lane_of(std::int64_t row) const {
    return lane_mask_ < 0 ? 0 : static_cast<unsigned>(row & lane_mask_);
  }

  /// The last word holds nothing of the velocity.
  [[nodiscard]] GPUSIM_HD Word& word(std::int64_t row, int member) const {
    return word(words_ + words_before(row), member);
  }
  [[nodiscard]] GPUSIM_HD Word& word(Word* first, int member) const {
    return first[member * member_stride_];
  }

  /// Of the particle whose first word that is. A caller may know the width at compile time.
  [[nodiscard]] GPUSIM_HD Six<Word> codes(Word* first, int width = 0) const {
    const Word a = word(first, 0), b = word(first, 1);
    if ((width > 0 ? width : width_) == 2) {
      return {{(b << 1U | a >> 31U) & 0x7ffU, b >> 10U & 0x7ffU, b >> 21U, a & 0x3ffU,
               a >> 10U & 0x3ffU, a >> 20U & 0x3ffU}};
    }
    const Word c = word(first, 2);
    return {{b >> 16U, c & 0xffffU, c >> 16U, a & 0xffffU, a >> 16U, b & 0xffffU}};
  }

  GPUSIM_HD void set_codes(Word* first, const Six<Word>& codes, int width = 0) const {
    const Word* c = codes.of;
    if ((width > 0 ? width : width_) == 2) {
      word(first, 0) = c[3] | c[4] << 10U | c[5] << 20U | c[0] << 31U;
      word(first, 1) = c[0] >> 1U | c[1] << 10U | c[2] << 21U;
    } else {
      word(first, 0) = c[3] | c[4] << 16U;
      word(first, 1) = c[5] | c[0] << 16U;
      word(first, 2) = c[1] | c[2] << 16U;
    }
  }

  /// The displacement with the drifts since the last kick, and the velocity.
  [[nodiscard]] GPUSIM_HD Six<float> values(const BlockScales block, const Six<Word>& code) const {
    Six<float> values{};
    GPUSIM_UNROLL
    for (int i = 0; i < 6; ++i)
      values.of[i] = fmaf(static_cast<float>(code.of[i]), block.step.of[i], block.low.of[i]);
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      values.of[axis] = fmaf(drift_, values.of[3 + axis], values.of[axis]);
    return values;
  }

  [[nodiscard]] GPUSIM_HD Six<float> values(const Int3& site, std::int64_t row) const {
    return values(scales(site), codes(&word(row, 0)));
  }

  [[nodiscard]] GPUSIM_HD Particle load(const Int3& site, std::int64_t row) const {
    const Six<float> v = values(site, row);
    const auto along = [&](int axis) { return coordinate(spacings(site, axis), v.of[axis]); };
    return {{along(0), along(1), along(2)}, {v.of[3], v.of[4], v.of[5]}, 0, 0};
  }

  /// From the origin to a site.
  [[nodiscard]] GPUSIM_HD float spacings(const Int3& site, int axis) const {
    return static_cast<float>(site[axes_[axis]]) + 0.5F;
  }

  /// In [0, box), even if the displacement is not finite.
  [[nodiscard]] GPUSIM_HD float coordinate(float spacings, float displacement) const {
    const float x = fmaf(spacings, spacing_, displacement);
    const float image = fmaf(-floorf(x * per_box_), box_, x);
    return as_word(image) < as_word(box_) ? image : 0;
  }

  /// Of the image of a coordinate whose displacement is nearest to `near`.
  [[nodiscard]] GPUSIM_HD float displacement(const Int3& site, int axis, float coordinate,
                                             float near) const {
    const float direct = fmaf(-spacings(site, axis), spacing_, coordinate);
    return fmaf(-rintf((direct - near) * per_box_), box_, direct);
  }

  [[nodiscard]] GPUSIM_HD_OUTLINE_ON_HOST Vec3 position(std::int64_t row) const {
    return load(site_of(row), row).position;
  }
  [[nodiscard]] GPUSIM_HD_OUTLINE_ON_HOST Vec3 velocity(std::int64_t row) const {
    return load(site_of(row), row).velocity;
  }

 private:
  Word* words_ = nullptr;
  BlockScales* blocks_ = nullptr;
  std::int64_t lane_mask_ = 0, member_stride_ = 0;
  int width_ = 0;
  Divisor side_;
  unsigned blocks_along_ = 0;
  Int3 axes_{};
  float drift_ = 0;  ///< Since the last kick.
  float box_ = 0, per_box_ = 0, spacing_ = 0;
  double per_side_ = 0;
};

/// Names the codec to the stages, which see its particles through a CompactView.
struct CompactCodec {
  using Position = Vec3;
};

}  // namespace gpusim
