#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/backend/device.hpp"

namespace gpusim {

/// An uninitialised array that a device owns. The device must outlive it.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  Buffer(Device& device, std::int64_t size, MemorySpace space = MemorySpace::device) {
    if (size == 0) return;
    const Release release{&device, space, size};
    data_ = {static_cast<T*>(device.allocate(size * sizeof(T), space)), release};
    device.account(release.accounted_bytes());
  }

  Buffer(Device& device, const std::vector<T>& values)
      : Buffer(device, static_cast<std::int64_t>(values.size())) {
    device.copy(data(), values.data(), bytes());
    device.synchronize();
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::int64_t size() const { return data_ ? data_.get_deleter().size : 0; }
  [[nodiscard]] std::size_t bytes() const { return size() * sizeof(T); }

 private:
  struct Release {
    Device* device;
    MemorySpace space;
    std::int64_t size;

    [[nodiscard]] std::int64_t accounted_bytes() const {
      return space == MemorySpace::device ? size * static_cast<std::int64_t>(sizeof(T)) : 0;
    }
    void operator()(T* data) const {
      device->release(data, space);
      device->account(-accounted_bytes());
    }
  };

  std::unique_ptr<T, Release> data_;
};

/// Waits for the device and returns `size` of its values.
template <class T>
std::vector<T> download(Device& device, const T* values, std::int64_t size) {
  std::vector<T> copy(size);
  device.copy(copy.data(), values, size * sizeof(T));
  device.synchronize();
  return copy;
}

}  // namespace gpusim
