#pragma once

#include <optional>

#include <dlfcn.h>

namespace gpusim {

/// Calls a function of NVIDIA's driver and gives its CUresult, if the process has loaded a driver.
template <class Argument>
std::optional<int> call_driver(const char* name, Argument argument) {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return std::nullopt;
  const auto function = reinterpret_cast<int (*)(Argument)>(dlsym(driver, name));
  const auto result = function != nullptr ? std::optional(function(argument)) : std::nullopt;
  dlclose(driver);
  return result;
}

}  // namespace gpusim
