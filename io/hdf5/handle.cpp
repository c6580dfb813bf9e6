#include "io/hdf5/handle.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <fmt/format.h>

namespace gpusim::hdf5 {
namespace {

herr_t keep_innermost(unsigned /*depth*/, const H5E_error2_t* error, void* cause) {
  auto& text = *static_cast<std::string*>(cause);
  if (text.empty() && error->desc != nullptr) text = error->desc;
  return 0;
}

/// HDF5 buries the operating system's message among addresses and time stamps.
std::string plain_cause(std::string cause) {
  constexpr std::string_view marker = "error message = '";
  if (const auto found = cause.find(marker); found != std::string::npos) {
    const auto begin = found + marker.size();
    cause = cause.substr(begin, cause.find('\'', begin) - begin);
  }
  std::replace(cause.begin(), cause.end(), '\n', ' ');
  if (cause.find("version number") != std::string::npos) {
    cause +=
        "; a newer HDF5 than this one may have written the file, so write it without "
        "libver=\"latest\", or convert it with that version's h5repack";
  }
  return cause.empty() ? "HDF5 gives no cause" : cause;
}

}  // namespace

void prepare_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Lustre and NFS refuse locks. Unlike the access property, the variable also reaches the
    // files behind external links and virtual datasets.
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);  // NOLINT(concurrency-mt-unsafe)
    // HDF5's exit handler crashes on a file that could not be closed, as on a full disk.
    H5dont_atexit();
  });
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void throw_last_error(std::string_view where, std::string_view action) {
  std::string cause;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  H5Eclear2(H5E_DEFAULT);
  throw Error(fmt::format("{}: cannot {}: {}", where, action, plain_cause(cause)));
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close(std::string_view where) {
  if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), where, "finish writing");
}

}  // namespace gpusim::hdf5
