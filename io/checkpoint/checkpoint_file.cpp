#include "io/checkpoint/checkpoint_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include "io/error.hpp"
#include "io/legacy/old_checkpoint.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

struct Header {
  std::array<char, 24> signature{"gpusim checkpoint\n"};
  std::uint64_t version = kCheckpointVersion;
  std::uint64_t state_bytes = 0;
  std::uint64_t floats = 0;
};

/// Hands the CBOR of `state` to `take` in pieces, since it may hold a map too large to copy.
template <class Take>
void encode(const Entries& state, Take take) {
  struct Sink final : std::streambuf {
    explicit Sink(Take& taker) : to(&taker) {}
    std::streamsize xsputn(const char* bytes, std::streamsize size) override {
      (*to)(bytes, size);
      return size;
    }
    int_type overflow(int_type value) override {
      const char byte = traits_type::to_char_type(value);
      (*to)(&byte, 1);
      return value;
    }
    Take* to;
  } sink(take);
  std::ostream stream(&sink);
  stream.exceptions(std::ios::badbit);  // Or it would swallow those of `take`.
  Entries::to_cbor(state, stream);
}

}  // namespace

std::uint32_t checksum(const void* bytes, std::size_t size, std::uint32_t so_far) {
  return size == 0 ? so_far : crc32_z(so_far, static_cast<const Bytef*>(bytes), size);
}

CheckpointWriter::CheckpointWriter(const fs::path& file, const Entries& state, std::uint64_t floats)
    : file_(file), partial_(file), stream_(partial_.path(), std::ios::binary) {
  Header header{.floats = floats};
  encode(state, [&](const char* /*bytes*/, std::size_t size) { header.state_bytes += size; });
  write(&header, sizeof header);
  encode(state, [&](const char* bytes, std::size_t size) { write(bytes, size); });
}

void CheckpointWriter::write(const void* bytes, std::size_t size) {
  stream_.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  require_written();
  checksum_ = checksum(bytes, size, checksum_);
  size_ += size;
}

void CheckpointWriter::require_written() const {
  if (stream_) return;
  throw std::system_error(errno, std::generic_category(), file_.string() + ": cannot write");
}

std::uint64_t CheckpointWriter::commit() {
  stated_ = checksum_;
  write(&stated_, sizeof stated_);
  stream_.close();
  require_written();
  sync_to_disk(partial_.path());
  partial_.commit();
  sync_to_disk(fs::absolute(file_).parent_path());
  return size_;
}

Entries peek_at_entries(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  Header header;
  stream.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!stream || header.version != kCheckpointVersion) return {};
  try {
    return Entries::from_cbor(stream, false);
  } catch (const Entries::exception&) {
    return {};
  }
}

CheckpointReader::CheckpointReader(const fs::path& file)
    : file_(file), stream_(file, std::ios::binary) {
  if (!stream_) {
    throw std::system_error(errno, std::generic_category(), file.string() + ": cannot read");
  }
  const auto damaged = [&](const char* how) {
    return DamagedCheckpoint(fmt::format("{} is damaged: {}", file.string(), how));
  };
  Header header;
  const std::uint64_t size = fs::file_size(file);
  if (size < sizeof header + sizeof stated_) throw damaged("it is cut short");

  const std::uint64_t summed = size - sizeof stated_;
  std::vector<char> piece(std::min<std::uint64_t>(summed, 1 << 22));
  std::uint32_t found = 0;
  for (std::uint64_t offset = 0; offset < summed; offset += piece.size()) {
    const std::size_t bytes = std::min<std::uint64_t>(piece.size(), summed - offset);
    read_at(offset, piece.data(), bytes);
    found = checksum(piece.data(), bytes, found);
  }
  read_at(summed, &stated_, sizeof stated_);
  if (found != stated_) throw damaged("its checksum is wrong");

  read_at(0, &header, sizeof header);
  if (header.signature != Header().signature) throw damaged("it is no checkpoint");
  version_ = header.version;
  if (version_ < 1 || version_ > kCheckpointVersion) {
    throw InputError(fmt::format(
        "{}: the checkpoint has version {}, and this gpusim reads 1 to {}; resume with the "
        "one that wrote it",
        file.string(), header.version, kCheckpointVersion));
  }
  if (header.state_bytes > summed ||
      sizeof header + header.state_bytes + header.floats * sizeof(float) != summed) {
    throw damaged("its size is wrong");
  }
  state_bytes_ = header.state_bytes;
}

Entries CheckpointReader::entries() {
  if (version_ == kCheckpointVersion) {
    stream_.clear();
    stream_.seekg(sizeof(Header));
    return Entries::from_cbor(stream_, false);  // The floats follow.
  }
  std::string state(state_bytes_, '\0');
  read_at(sizeof(Header), state.data(), state.size());
  return legacy::upgrade_checkpoint(state);
}

void CheckpointReader::read(std::uint64_t first, std::span<float> values) {
  read_at(sizeof(Header) + state_bytes_ + first * sizeof(float), values.data(),
          values.size_bytes());
}

void CheckpointReader::read_at(std::uint64_t offset, void* bytes, std::size_t size) {
  stream_.seekg(static_cast<std::streamoff>(offset));
  stream_.read(static_cast<char*>(bytes), static_cast<std::streamsize>(size));
  if (!stream_)
    throw DamagedCheckpoint(file_.string() + " is damaged: it cannot be read to its end");
}

}  // namespace gpusim
