#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/atomic_file.hpp"

// A checkpoint file is a header, the state's bytes, floats, and the CRC-32 of all that, in the
// machine's byte order.

namespace gpusim {

/// The one that is written. io/legacy converts the state of the others.
inline constexpr std::uint64_t kCheckpointVersion = 2;

/// The CRC-32 of `size` bytes that follow those whose CRC-32 is `so_far`.
std::uint32_t checksum(const void* bytes, std::size_t size, std::uint32_t so_far = 0);

/// The file appears on commit(), whole and on the disk. Every method throws if it cannot write.
class CheckpointWriter {
 public:
  CheckpointWriter(const std::filesystem::path& file, const Entries& state, std::uint64_t floats);

  void append(std::span<const float> values) { write(values.data(), values.size_bytes()); }

  /// Returns the file's size.
  std::uint64_t commit();

  /// Once it is committed, as a reader will find it.
  [[nodiscard]] std::uint32_t sum() const { return stated_; }

 private:
  void write(const void* bytes, std::size_t size);
  void require_written() const;

  std::filesystem::path file_;
  PartialFile partial_;
  std::ofstream stream_;
  std::uint32_t checksum_ = 0;
  std::uint32_t stated_ = 0;
  std::uint64_t size_ = 0;
};

class DamagedCheckpoint : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The entries of a file of today's version, without the time that checking all of it takes. Null
/// if there are none to be read.
Entries peek_at_entries(const std::filesystem::path& file);

class CheckpointReader {
 public:
  /// Reads the whole file, and throws DamagedCheckpoint unless it is as it was written. A sound one
  /// of a later version is an InputError.
  explicit CheckpointReader(const std::filesystem::path& file);

  [[nodiscard]] const std::filesystem::path& path() const { return file_; }
  [[nodiscard]] Entries entries();
  [[nodiscard]] std::uint32_t sum() const { return stated_; }

  /// The floats from the one numbered `first`.
  void read(std::uint64_t first, std::span<float> values);

 private:
  void read_at(std::uint64_t offset, void* bytes, std::size_t size);

  std::filesystem::path file_;
  std::ifstream stream_;
  std::uint64_t version_ = 0;
  std::uint64_t state_bytes_ = 0;
  std::uint32_t stated_ = 0;
};

}  // namespace gpusim
