#include "io/input/numpy/zip_archive.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

#include <zip.h>

#include "io/input/fault.hpp"
#include "io/text/cells.hpp"

namespace gpusim {
namespace {

using ZipArchive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

[[noreturn]] void refuse_zip(const std::string& where, int code) {
  if (code == ZIP_ER_CRC) refuse("{}: the data are damaged: their checksum is wrong", where);
  if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP)
    refuse("{}: the ZIP archive is encrypted", where);
  if (code == ZIP_ER_COMPNOTSUPP)
    refuse("{}: its compression method is not read; use numpy.savez", where);
  refuse("{}: the ZIP archive is damaged or truncated", where);
}

ZipArchive open_zip(const std::filesystem::path& file) {
  int code = 0;
  ZipArchive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!archive) refuse_zip(file.string(), code);
  return archive;
}

/// libzip's handles serve one thread, so each reading opens its own.
struct OpenMember {
  const std::string& where;
  ZipArchive archive;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> data;

  OpenMember(const std::filesystem::path& file, std::uint64_t index, const std::string& place)
      : where(place),
        archive(open_zip(file)),
        data(zip_fopen_index(archive.get(), index, 0), zip_fclose) {
    if (!data) refuse_zip(where, zip_error_code_zip(zip_get_error(archive.get())));
  }

  /// Reads `bytes`, of which only `expected` must be left.
  void read(void* destination, std::size_t bytes, std::size_t expected) const {
    if (zip_fread(data.get(), destination, bytes) == static_cast<zip_int64_t>(expected)) return;
    refuse_zip(where, zip_error_code_zip(zip_file_get_error(data.get())));
  }
};

struct MemberData {
  std::filesystem::path file;
  std::string where;
  zip_stat_t facts{};
  std::mutex loading;
  bool is_loaded = false;
  std::string inflated;

  void peek(std::uint64_t offset, std::size_t bytes, void* destination) const {
    std::string start(offset + bytes, '\0');
    OpenMember(file, facts.index, where).read(start.data(), start.size(), start.size());
    std::memcpy(destination, start.data() + offset, bytes);
  }

  /// Memory is taken as the data come, whatever size the archive claims.
  void load() {
    const std::lock_guard lock(loading);
    if (is_loaded) return;
    const OpenMember member(file, facts.index, where);
    std::string piece(1 << 20, '\0');
    inflated.clear();
    for (std::uint64_t left = facts.size; left > 0;) {
      const std::size_t bytes = std::min<std::uint64_t>(left, piece.size());
      member.read(piece.data(), bytes, bytes);
      if (facts.comp_method != ZIP_CM_STORE) inflated.append(piece, 0, bytes);
      left -= bytes;
    }
    member.read(piece.data(), 1, 0);  // At the end, libzip compares the checksum.
    is_loaded = true;
  }

  void read(std::uint64_t offset, std::size_t bytes, void* destination) {
    load();
    if (facts.comp_method != ZIP_CM_STORE) {
      std::memcpy(destination, inflated.data() + offset, bytes);
      return;
    }
    const OpenMember member(file, facts.index, where);
    if (zip_fseek(member.data.get(), static_cast<zip_int64_t>(offset), SEEK_SET) != 0)
      refuse_zip(where, ZIP_ER_SEEK);
    member.read(destination, bytes, bytes);
  }
};

}  // namespace

std::vector<ZipMember> list_zip_members(const std::filesystem::path& file) {
  const ZipArchive archive = open_zip(file);
  const auto count = static_cast<std::uint64_t>(zip_get_num_entries(archive.get(), 0));
  if (count > max_columns) {
    refuse("{}: {} members are too many: the limit is {}", file.string(), count, max_columns);
  }
  std::vector<ZipMember> members;
  for (std::uint64_t index = 0; index < count; ++index) {
    const auto data = std::make_shared<MemberData>();
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &data->facts) != 0)
      refuse_zip(file.string(), ZIP_ER_INCONS);
    const std::string name = std::exchange(data->facts.name, nullptr);
    data->file = file;
    data->where = file.string() + ": " + name;
    members.push_back({name, data->facts.size, std::bind_front(&MemberData::peek, data),
                       std::bind_front(&MemberData::read, data)});
  }
  return members;
}

}  // namespace gpusim
