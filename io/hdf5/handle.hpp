#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <hdf5.h>

namespace gpusim::hdf5 {

/// A failed HDF5 call, as one line: the file and object, what was tried, and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Stops HDF5 from printing errors on this thread and from locking files. Opening or creating a
/// file calls it, as do reads and writes.
void prepare_library();

/// Throws "`where`: cannot `action`: cause", with the cause taken from HDF5's error stack.
[[noreturn]] void throw_last_error(std::string_view where, std::string_view action);

/// Passes on the result of an HDF5 call, unless it is negative.
template <typename Result>
Result check(Result result, std::string_view where, std::string_view action) {
  if (result < 0) throw_last_error(where, action);
  return result;
}

/// Owns one HDF5 identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// Takes the result of an HDF5 call, and throws if that failed.
  Handle(hid_t id, std::string_view where, std::string_view action)
      : id_(check(id, where, action)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] hid_t id() const { return id_; }

  /// Closes now and reports a failure, which the destructor cannot.
  void close(std::string_view where);

 private:
  hid_t id_ = H5I_INVALID_HID;
};

template <typename T>
hid_t native_type() {
  if constexpr (std::is_same_v<T, float>) {
    return H5T_NATIVE_FLOAT;
  } else if constexpr (std::is_same_v<T, double>) {
    return H5T_NATIVE_DOUBLE;
  } else {
    static_assert(std::is_integral_v<T> && (sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8));
    if (sizeof(T) == 1) return std::is_signed_v<T> ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    return std::is_signed_v<T> ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

}  // namespace gpusim::hdf5
