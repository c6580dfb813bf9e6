#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <type_traits>

namespace gpusim {

/// A file read by offset, from any number of threads. Failures throw InputError.
class RawFile {
 public:
  explicit RawFile(const std::filesystem::path& file);
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;
  ~RawFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const;
  void read(std::uint64_t offset, std::size_t bytes, void* destination) const;

 private:
  std::string name_;
  int descriptor_;
};

/// The number whose bytes lie at `source`, aligned or not.
template <typename T>
T decode(const std::byte* source, bool swap_bytes) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> bits = 0;
  std::memcpy(&bits, source, sizeof(T));
  if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(swap_bytes ? __builtin_bswap32(bits) : bits);
  } else {
    return std::bit_cast<T>(swap_bytes ? __builtin_bswap64(bits) : bits);
  }
}

}  // namespace gpusim
