#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/input/storage/number_array.hpp"

namespace gpusim {

/// The whole of an array's element, or one member of a structured one.
struct NpyMember {
  std::string name;  ///< Empty for the whole; "pos/x" for a nested one.
  std::string dtype;
  std::optional<NumberType> type;  ///< Empty unless it is a number that can be read.
  bool swap_bytes = false;
  std::uint64_t offset = 0;  ///< In bytes, within the element.
  std::uint64_t length = 1;  ///< How many of `dtype` lie side by side.
};

struct NpyHeader {
  std::vector<NpyMember> members;
  std::uint64_t element_bytes = 0;
  std::vector<std::uint64_t> shape;
  bool fortran_order = false;
  std::uint64_t data_offset = 0;
  std::uint64_t data_bytes = 0;
};

using ReadBytes = std::function<void(std::uint64_t offset, std::size_t bytes, void* destination)>;

/// Reads the start of a .npy file of `size` bytes, and checks that its data are all there. Throws
/// InputError.
NpyHeader read_npy_header(const ReadBytes& read, std::uint64_t size, const std::string& where);

}  // namespace gpusim
