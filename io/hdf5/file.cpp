#include "io/hdf5/file.hpp"

namespace gpusim::hdf5 {
namespace {

Handle access_properties(const std::string& where) {
  prepare_library();
  return {H5Pcreate(H5P_FILE_ACCESS), where, "make a property list"};
}

}  // namespace

File File::open(const std::filesystem::path& file) {
  const std::string name = file.string();
  const Handle access = access_properties(name);
  // Pieces that straddle a compressed chunk would otherwise inflate it again and again.
  constexpr std::size_t cache_slots = 1009;
  constexpr std::size_t cache_bytes = std::size_t{16} << 20;
  check(H5Pset_cache(access.id(), 0, cache_slots, cache_bytes, 1.0), name, "size the chunk cache");
  return {Handle(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access.id()), name, "open the file"), file};
}

File File::create(const std::filesystem::path& file) {
  const std::string name = file.string();
  const Handle access = access_properties(name);
  // The 1.8 format is the oldest that holds attributes over 64 KiB.
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), name,
        "choose the format");
  const Handle creation(H5Pcreate(H5P_FILE_CREATE), name, "make a property list");
  check(H5Pset_obj_track_times(creation.id(), false), name, "turn time stamps off");
  return {Handle(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), name,
                 "create the file"),
          file};
}

bool File::has_signature(const std::filesystem::path& file) {
  prepare_library();
  return H5Fis_hdf5(file.c_str()) > 0;
}

void File::close() {
  check(H5Fflush(id(), H5F_SCOPE_LOCAL), where(), "finish writing");
  Group::close();
}

}  // namespace gpusim::hdf5
