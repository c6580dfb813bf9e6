#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "layouts/codecs/codec.hpp"
#include "layouts/compact_view.hpp"
#include "layouts/mapping.hpp"

namespace gpusim {

/// The addresses of a mapping's columns; null for a column that is left out.
struct ColumnPointers {
  Word* column[kFieldCount] = {};
};

/// Where some particles lie.
struct ParticlePointers : ColumnPointers {
  AnyCodec positions{};
  ColumnView<float> velocity_remainders{};  ///< Null where the run keeps none.
  CompactPointers compact{};                ///< In place of all the rest.
};

/// One particle's words in a column, aligned so that the compiler uses the widest accesses.
template <int Width>
struct alignas(Width % 4 == 0   ? 16
               : Width % 2 == 0 ? 8
                                : 4) Record {
  Word word[Width];
};

/// Loads and stores particles in a layout and a codec known at compile time. Fields that the caller
/// does not use cost no load, unless they share a vector with one that it does.
template <Layout L, class PositionCodec>
class LayoutView : PositionCodec {
 public:
  using Position = typename PositionCodec::Position;

  explicit LayoutView(const ParticlePointers& pointers)
      : PositionCodec(pointers.positions.values), pointers_(pointers) {}

  [[nodiscard]] GPUSIM_HD BasicParticle<Position> load(std::int64_t slot) const {
    Words words{};
    load_columns(slot, words, Columns{});
    return {this->decode(slot, {as_float(words[0]), as_float(words[1]), as_float(words[2])}),
            {as_float(words[3]), as_float(words[4]), as_float(words[5])},
            as_float(words[6]),
            words[7]};
  }

  /// Stores the position and velocity of a particle that was loaded from this slot. Records are
  /// written whole, as that takes fewer and wider stores.
  GPUSIM_HD void store_motion(std::int64_t slot, const BasicParticle<Position>& p) const {
    const Vec3 x = this->encode(slot, p.position);
    const Words words{
        as_word(x.x),          as_word(x.y),          as_word(x.z),    as_word(p.velocity.x),
        as_word(p.velocity.y), as_word(p.velocity.z), as_word(p.mass), p.row};
    store_columns(slot, words, Columns{});
  }

 private:
  using Words = Word[kFieldCount];
  using Columns = std::make_integer_sequence<int, L::mapping.column_count()>;
  static constexpr int kLanes = L::mapping.lanes;
  template <int C>
  static constexpr int kWidth = L::mapping.columns[C].width;
  template <int C>
  static constexpr bool kOptional = L::mapping.columns[C].holds_only_mass();
  template <int C>
  using Members = std::make_integer_sequence<int, kWidth<C>>;
  template <int C, int M>
  static constexpr int kField = static_cast<int>(L::mapping.columns[C].fields[M]);
  template <int C, int M>
  static constexpr bool kMoves = kField<C, M> < static_cast<int>(Field::mass);

  template <int... C>
  GPUSIM_HD void load_columns(std::int64_t slot, Words& words,
                              std::integer_sequence<int, C...> /*columns*/) const {
    (load_column<C>(slot, words, Members<C>{}), ...);
  }

  template <int C, int... M>
  GPUSIM_HD void load_column(std::int64_t slot, Words& words,
                             std::integer_sequence<int, M...> /*members*/) const {
    const Word* column = pointers_.column[C];
    if (kOptional<C> && column == nullptr) return;
    if constexpr (kLanes == 1 && kWidth < C >> 1) {
      const auto record = reinterpret_cast<const Record<kWidth<C>>*>(column)[slot];
      ((words[kField<C, M>] = record.word[M]), ...);
    } else {
      ((words[kField<C, M>] = column[word_index(slot, M, kWidth<C>, kLanes)]), ...);
    }
  }

  template <int... C>
  GPUSIM_HD void store_columns(std::int64_t slot, const Words& words,
                               std::integer_sequence<int, C...> /*columns*/) const {
    (store_column<C>(slot, words, Members<C>{}), ...);
  }

  template <int C, int... M>
  GPUSIM_HD void store_column(std::int64_t slot, const Words& words,
                              std::integer_sequence<int, M...> /*members*/) const {
    if constexpr (kLanes == 1 && kWidth < C >> 1 && (kMoves<C, M> || ...)) {
      reinterpret_cast<Record<kWidth<C>>*>(pointers_.column[C])[slot] = {{words[kField<C, M>]...}};
    } else {
      (store_member<C, M>(slot, words), ...);
    }
  }

  template <int C, int M>
  GPUSIM_HD void store_member(std::int64_t slot, const Words& words) const {
    if constexpr (kMoves<C, M>) {
      pointers_.column[C][word_index(slot, M, kWidth<C>, kLanes)] = words[kField<C, M>];
    }
  }

  ColumnPointers pointers_;
};

/// One view serves compact particles in every layout.
template <Layout L, class PositionCodec = SingleCodec>
using View = std::conditional_t<std::is_same_v<PositionCodec, CompactCodec>, CompactView,
                                LayoutView<L, PositionCodec>>;

}  // namespace gpusim
