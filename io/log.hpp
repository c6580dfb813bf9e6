#pragma once

#include <ostream>
#include <string_view>

namespace gpusim {

/// Plain, flushed lines for the user.
class Log {
 public:
  explicit Log(std::ostream& stream) : stream_(&stream) {}

  void note(std::string_view line) const;
  void warn(std::string_view line) const;

  [[nodiscard]] std::ostream& stream() const { return *stream_; }

 private:
  std::ostream* stream_;
};

}  // namespace gpusim
