#include <cstdint>
#include <sstream>

#include <fmt/format.h>

#include "io/input/formats.hpp"
#include "io/input/storage/raw_file.hpp"
#include "io/text/cells.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view usual_advice =
    "save the particles as HDF5, NumPy arrays or a text table";
constexpr std::string_view unpack = "unpack it first";

struct Signature {
  std::string_view bytes;
  std::string_view name;
  std::string_view advice = usual_advice;
  std::size_t offset = 0;
};

constexpr Signature signatures[] = {
    {"\x1F\x8B", "a file compressed by gzip", unpack},
    {"BZh", "a file compressed by bzip2", unpack},
    {"\xFD\x37zXZ", "a file compressed by xz", unpack},
    {"\x28\xB5\x2F\xFD", "a file compressed by zstd", unpack},
    {"7z\xBC\xAF", "a 7-Zip archive", unpack},
    {"ustar", "a tar archive", unpack, 257},
    {"SIMPLE  =", "a FITS file", "astropy's Table.write can save it as HDF5 or ECSV"},
    {"#ASDF", "an ASDF file"},
    {"PAR1", "a Parquet file", "pandas can save it as HDF5 or CSV"},
    {"ARROW1", "an Arrow or Feather file", "pandas can save it as HDF5 or CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook", "save the sheet as CSV"},
    {"\x0E\x03\x13\x01", "an HDF4 file"},
    {"CDF\x01", "a classic NetCDF file"},
    {"CDF\x02", "a classic NetCDF file"},
    {"CDF\x05", "a classic NetCDF file"},
    {"MATLAB 5.0", "a MATLAB file of version 5 to 7", "save it with -v7.3, which is HDF5"},
    {"\x80\x02", "a Python pickle"},
    {"\x80\x03", "a Python pickle"},
    {"\x80\x04\x95", "a Python pickle"},
    {"\x80\x05\x95", "a Python pickle"},
    {"\x92\x09", "a NEMO snapshot", "snapprint or snaptipsy can convert it"},
    {"\x92\x0B", "a NEMO snapshot", "snapprint or snaptipsy can convert it"},
    {"\x09\x92", "a NEMO snapshot", "snapprint or snaptipsy can convert it"},
    {"\x0B\x92", "a NEMO snapshot", "snapprint or snaptipsy can convert it"},
    {"char Headline[", "a NEMO snapshot as tsf lists it", "snapprint can convert the snapshot"},
    {"char History[", "a NEMO snapshot as tsf lists it", "snapprint can convert the snapshot"},
    {"(Particle", "a Starlab snapshot"},
    {"HACC01", "a GenericIO file of HACC"},
    {"# SDF", "an SDF file"},
    {"REBOUND Binary", "a REBOUND archive"},
    {"# vtk", "a VTK file"},
    {"SQLite format", "an SQLite database"},
    {"\x00\x10\x34\xA5"sv, "an NChilada field"},
    {"<?xml", "an XML file, such as a VOTable or a VTK file,"},
    {"{", "a JSON file"},
    {"[{", "a JSON file"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"},
};

/// The length of a first Fortran record, if its two markers agree.
std::optional<std::uint32_t> first_record_bytes(std::string_view start) {
  const auto* bytes = reinterpret_cast<const std::byte*>(start.data());
  for (const bool swap : {false, true}) {
    if (start.size() < 8) break;
    const auto length = decode<std::uint32_t>(bytes, swap);
    if (length > 0 && length <= start.size() - 8 &&
        decode<std::uint32_t>(bytes + 4 + length, swap) == length) {
      return length;
    }
  }
  return std::nullopt;
}

/// Its lines are the counts of all, gas and star particles, then 3 dimensions, then single values.
bool is_tipsy_ascii(std::string_view start) {
  std::istringstream text{std::string(start)};
  std::uint64_t all = 0;
  std::uint64_t gas = 0;
  std::uint64_t stars = 0;
  std::string dimensions;
  return text >> all >> gas >> stars >> std::ws && std::getline(text, dimensions) &&
         (dimensions == "3" || dimensions == "3\r") && gas + stars <= all;
}

/// The count, the dimensions and the time, and then a block of masses or one of positions.
bool is_nemo_text(std::string_view start) {
  std::istringstream text{std::string(start)};
  std::vector<std::string> header;
  std::size_t header_lines = 0;
  for (std::string line; std::getline(text, line);) {
    const std::vector<std::string> words = words_of(trimmed(line), kBlanks);
    if (words.empty() || words.front().starts_with('#')) continue;
    if (count_numbers(words) != words.size()) return false;
    if (header.size() >= 3) {
      return header.size() == 3 && is_whole_number(header[0]) && is_one_of(header[1], {"2", "3"}) &&
             words.size() <= (header_lines > 1 ? 3 : 1);
    }
    header.insert(header.end(), words.begin(), words.end());
    ++header_lines;
  }
  return false;
}

std::string refusal(std::string_view name, std::string_view advice = usual_advice) {
  return fmt::format("{} is not read; {}", name, advice);
}

}  // namespace

std::optional<std::string> name_foreign_format(std::string_view start) {
  for (const Signature& signature : signatures) {
    if (start.size() > signature.offset &&
        start.substr(signature.offset).starts_with(signature.bytes)) {
      return refusal(signature.name, signature.advice);
    }
  }
  if (is_tipsy_ascii(start)) return refusal("Tipsy's ASCII format", "use its binary format");
  const std::optional<std::uint32_t> record = first_record_bytes(start);
  if (!record) return std::nullopt;
  if (*record == 4) return refusal("a Fortran unformatted file, as RAMSES and NBODY6 write,");
  if (*record == 44) return refusal("a Fortran unformatted file, as GRAFIC writes,");
  return refusal(
      fmt::format("a Fortran unformatted file with a header of {} bytes, not GADGET-2's 256,",
                  *record),
      "GADGET-4 writes HDF5 with SnapFormat 3");
}

std::optional<std::string> name_foreign_text(std::string_view start) {
  if (start.find("$$SOE") != start.npos) {
    return refusal("an ephemeris of JPL Horizons",
                   "its rows are one body at many times, so copy a row for each body into a table "
                   "with titles such as x [km] and vx [km/s]");
  }
  if (!is_nemo_text(start)) return std::nullopt;
  return refusal("the text of NEMO and Barnes's treecode, with a block for each field,",
                 "write a row for each particle, as snapprint does, below titles such as m x y z");
}

std::optional<std::string> name_foreign_folder(const std::filesystem::path& folder) {
  constexpr std::pair<const char*, std::string_view> marks[] = {
      {"Header/attr-v2", "a bigfile snapshot of MP-Gadget or FastPM"},
      {"md.idx", "an ADIOS2 folder"},
      {"description.xml", "an NChilada snapshot"},
      {".zgroup", "a Zarr store"},
      {"zarr.json", "a Zarr store"},
      {"namelist.txt", "a RAMSES output"}};
  for (const auto& [file, name] : marks) {
    if (std::error_code error; std::filesystem::exists(folder / file, error)) return refusal(name);
  }
  return std::nullopt;
}

}  // namespace gpusim
