#pragma once

#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"

namespace gpusim {

/// Throws InputError with a formatted message.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace gpusim
