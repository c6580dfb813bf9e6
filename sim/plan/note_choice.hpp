#pragma once

#include <string_view>

#include "io/input/remarks.hpp"

namespace gpusim {

/// The one form in which the log gives a choice. `value` is spelled as in a config.
template <typename Value>
void note_choice(Remarks& remarks, std::string_view key, const Value& value, std::string_view why) {
  remarks.note("chose {} = {}: {}", key, value, why);
}

}  // namespace gpusim
