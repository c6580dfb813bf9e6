#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "io/text/unit.hpp"

namespace gpusim {

enum class NumberKind { floating, signed_integer, unsigned_integer };

struct NumberType {
  NumberKind kind = NumberKind::floating;
  int bytes = 4;

  bool operator==(const NumberType&) const = default;
  /// Whether a float holds every value of this type.
  [[nodiscard]] bool fits_float() const { return bytes <= (kind == NumberKind::floating ? 4 : 2); }
};

/// Rows at even distances in a file, which any number of threads can read at once.
struct RawLocation {
  std::filesystem::path file;
  std::uint64_t offset = 0;     ///< Of the first value, in bytes.
  std::uint64_t row_bytes = 0;  ///< From one row to the next. A row's values are adjacent.
  bool swap_bytes = false;
  /// If it is set, the bytes come from it and not from the file: for rows that are held in memory.
  std::function<void(std::uint64_t offset, std::size_t bytes, void* destination)> read{};
};

/// Rows that only the HDF5 library can decode: chunked, compressed, virtual or of an odd type.
struct Hdf5Location {
  std::filesystem::path file;
  std::string dataset;
  std::vector<std::string> members;   ///< The way into a compound element, outermost first.
  bool element_is_triple = false;     ///< The element is an HDF5 array of three.
  std::vector<std::uint64_t> start;   ///< The block that holds the first row,
  std::vector<std::uint64_t> extent;  ///< and its extent.
  int row_axis = -1;                  ///< The dimension that counts rows; -1 for a single row.
  int array_length = 0;               ///< If positive, the element is an HDF5 array of so many,
  int array_index = 0;                ///< and only this one of them is wanted.
};

struct Derivation;

/// Where a file keeps one number, or three, for each of some particles.
struct NumberArray {
  std::string where;  ///< "file: /dataset", to begin a message.
  std::int64_t rows = 0;
  int width = 1;
  NumberType type;
  std::variant<RawLocation, Hdf5Location> location;
  std::optional<StatedUnit> unit{};  ///< Until convert_units has applied it.
  /// If it is set, the values are worked out from other arrays, and `location` is one of theirs.
  std::shared_ptr<const Derivation> derivation{};
  /// Further files that HDF5 opens for it, by external links and as virtual sources.
  std::set<std::filesystem::path> linked_files{};
};

/// A vector for each particle: one array of width 3, or three of width 1.
using VectorArrays = std::vector<NumberArray>;

}  // namespace gpusim
