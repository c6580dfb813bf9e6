#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "io/input/particle_file.hpp"
#include "io/input/storage/array_reader.hpp"

namespace gpusim {

/// Takes a file's value to the one delivered, in double: times `scale`, wrapped into
/// [0, period) or measured from `origin`, and divided by `unit`.
struct Conversion {
  double scale = 1;
  double period = 0;  ///< 0: no wrapping.
  double unit = 1;
  std::array<double, 3> origin{};
  double farthest = 0;  ///< How far from `origin` a value may lie, along an axis. 0: no origin.
};

/// Reads the positions or the velocities of a ParticleFile, which must outlive it.
class VectorReader {
 public:
  using Columns = std::array<float*, 3>;

  VectorReader(const ParticleFile& file, VectorArrays ParticleBlock::*field)
      : file_(&file), field_(field) {}

  /// Fills `count` floats of each column, and returns how many rows were wrapped. Throws
  /// InputError for the first value that is not finite or does not fit.
  std::int64_t read(std::int64_t first, std::int64_t count, const Conversion& conversion,
                    Columns out);

  /// Likewise, with what rounding to a float takes from each value. With a period, the unit must be
  /// that: see layouts/codecs/extended.hpp.
  std::int64_t read_extended(std::int64_t first, std::int64_t count, const Conversion& conversion,
                             Columns rounded, Columns remainders);

 private:
  /// Calls visit(block, its first wanted row, how many, how many wanted rows come before them).
  template <class Visit>
  void for_each_block(std::int64_t first, std::int64_t count, Visit visit) const;
  [[nodiscard]] bool open(const ParticleBlock& block);
  std::int64_t read_block(const ParticleBlock& block, std::int64_t first, std::int64_t count,
                          const Conversion& conversion, Columns out);

  const ParticleFile* file_;
  VectorArrays ParticleBlock::*field_;
  // One block is open at a time, so a set of thousands of files needs few descriptors.
  const ParticleBlock* open_block_ = nullptr;
  std::vector<std::unique_ptr<ArrayReader>> readers_;
};

}  // namespace gpusim
