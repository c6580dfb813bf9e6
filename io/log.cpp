#include "io/log.hpp"

#include <string>

namespace gpusim {

// In one write, so that the lines of several processes do not mix.
void Log::note(std::string_view line) const { *stream_ << std::string(line) + '\n' << std::flush; }

void Log::warn(std::string_view line) const { note("warning: " + std::string(line)); }

}  // namespace gpusim
