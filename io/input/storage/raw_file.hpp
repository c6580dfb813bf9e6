#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>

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
  std::array<std::byte, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), source, sizeof(T));
  if (swap_bytes) std::reverse(bytes.begin(), bytes.end());
  return std::bit_cast<T>(bytes);
}

}  // namespace gpusim
