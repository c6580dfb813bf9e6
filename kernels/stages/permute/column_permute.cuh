#pragma once

#include <cstdint>
#include <utility>

#include "kernels/backend/for_each.cuh"
#include "kernels/stages/stage.hpp"

namespace gpusim {

/// Moves a column in pieces. Neighbouring threads take the pieces of one record, so
/// that a record costs one request on the permutation's random side.
template <Direction D, class Piece, int Pieces>
struct MoveRecords {
  const Piece* from;
  Piece* to;
  const std::uint32_t* permutation;

  struct Loaded {
    Piece piece;
    std::int64_t target;
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t index) const {
    const std::int64_t other = std::int64_t{permutation[index / Pieces]} * Pieces + index % Pieces;
    return D == Direction::source ? Loaded{from[other], index} : Loaded{from[index], other};
  }
  GPUSIM_HD void use(std::int64_t /*index*/, const Loaded& loaded) const {
    to[loaded.target] = loaded.piece;
  }
  GPUSIM_HD void operator()(std::int64_t index) const { use(index, load(index)); }
};

/// Moves a column of any shape, a particle a thread.
template <Direction D>
struct MoveWords {
  const Word* from;
  Word* to;
  const std::uint32_t* permutation;
  int width;
  int lanes;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const std::int64_t source = D == Direction::source ? permutation[slot] : slot;
    const std::int64_t target = D == Direction::source ? slot : permutation[slot];
    Word words[kFieldCount] = {};
    GPUSIM_UNROLL
    for (int m = 0; m < kFieldCount; ++m) {
      if (m < width) words[m] = from[word_index(source, m, width, lanes)];
    }
    GPUSIM_UNROLL
    for (int m = 0; m < kFieldCount; ++m) {
      if (m < width) to[word_index(target, m, width, lanes)] = words[m];
    }
  }
};

template <Direction D>
void permute_column(Device& device, const Word* from, Word* to, const std::uint32_t* permutation,
                    std::int64_t count, int width, int lanes) {
  const auto move = [&]<int Words, int Pieces>() {
    const MoveRecords<D, Record<Words>, Pieces> records{
        reinterpret_cast<const Record<Words>*>(from), reinterpret_cast<Record<Words>*>(to),
        permutation};
    // One load of 16 bytes for each thread already keeps the memory busy.
    if constexpr (D == Direction::source && Words == 4) {
      for_each(device, count * Pieces, records);
    } else {
      stream_each(device, count * Pieces, records);
    }
  };
  switch (lanes == 1 ? width : 0) {
    case 1:
      return move.template operator()<1, 1>();
    case 2:
      return move.template operator()<2, 1>();
    case 3:
      return move.template operator()<1, 3>();
    case 4:
      return move.template operator()<4, 1>();
    case 8:
      return move.template operator()<4, 2>();
    default:
      return for_each(device, count, MoveWords<D>{from, to, permutation, width, lanes});
  }
}

/// Permutes one column at a time through the spare array, so that the particles are never held
/// twice.
template <Direction D>
class ColumnPermute final : public PermuteStage {
 public:
  [[nodiscard]] Direction direction() const override { return D; }

  void run(Workspace& work) override {
    const Mapping& mapping = work.particles.mapping();
    for (int c = 0; c < mapping.column_count(); ++c) {
      Buffer<Word>& column = work.particles.column(c);
      if (column.size() == 0) continue;
      permute_column<D>(work.device, column.data(), work.spare.data(), work.mesh_words.data(),
                        work.problem.count, mapping.columns[c].width, mapping.lanes);
      if (column.size() == work.spare.size()) {
        std::swap(column, work.spare);
      } else {
        work.device.copy(column.data(), work.spare.data(), column.bytes());
      }
    }
    const ColumnTable declared = work.particles.declared_columns();
    for (int c = 0; c < declared.count; ++c) {
      for (int member = 0; member < declared.columns[c].width; ++member)
        permute_member(work, declared.columns[c], member);
    }
    work.patches.boxes_outdated();
  }

 private:
  static void permute_member(Workspace& work, const AnyColumn& column, int member) {
    std::uint8_t* values = column.address(0, member);
    const std::int64_t count = work.problem.count;
    if (column.member_bytes == 1) {
      stream_each(
          work.device, count,
          MoveRecords<D, std::uint8_t, 1>{
              values, reinterpret_cast<std::uint8_t*>(work.spare.data()), work.mesh_words.data()});
    } else {
      permute_column<D>(work.device, reinterpret_cast<Word*>(values), work.spare.data(),
                        work.mesh_words.data(), count, 1, 1);
    }
    work.device.copy(values, work.spare.data(), count * column.member_bytes);
  }
};

}  // namespace gpusim
