#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <sstream>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "gpusim.hpp"
#include "python/src/threads.hpp"

// The private module gpusim._core. The package has checked every array that it passes: each is
// dense, and has the right shape, type and device.

namespace gpusim::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro>;
using WithoutGil = nb::call_guard<InTurn>;

template <class T>
T* values_of(const Array& array) {
  return static_cast<T*>(const_cast<void*>(array.data()));
}

inline bool is_double(const Array& array) { return array.dtype() == nb::dtype<double>(); }

inline api::Memory memory_of(const Array& array) {
  return array.device_type() == nb::device::cpu::value ? api::Memory::host : api::Memory::device;
}

/// A path in a message may hold any bytes.
inline nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

/// Calls `get` without the GIL and in its turn.
template <class Get>
nb::list texts_from(Get get) {
  std::vector<std::string> texts;
  {
    const InTurn turn;
    texts = get();
  }
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return list;
}

/// Says when to look for Ctrl-C. Another thread may keep the GIL for milliseconds, so not each
/// step.
class Ticker {
 public:
  [[nodiscard]] bool is_due() {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_ < std::chrono::milliseconds(100)) return false;
    last_ = now;
    return true;
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// A simulation or a model, with its log.
template <class T>
struct Held {
  std::shared_ptr<std::ostringstream> log = std::make_shared<std::ostringstream>();
  std::unique_ptr<T> it;

  Held() = default;
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { drop(std::make_shared<std::pair<decltype(log), decltype(it)>>(log, std::move(it))); }

  [[nodiscard]] nb::object log_text() const {
    return texts_from([&] { return std::vector{log->str()}; })[0];
  }
};

void bind_arrays(nb::module_& module);
void bind_simulation(nb::module_& module);
void bind_model(nb::module_& module);

}  // namespace gpusim::python
