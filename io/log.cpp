#include "io/log.hpp"

namespace gpusim {

void Log::note(std::string_view line) const { *stream_ << line << '\n' << std::flush; }

void Log::warn(std::string_view line) const {
  *stream_ << "warning: " << line << '\n' << std::flush;
}

}  // namespace gpusim
