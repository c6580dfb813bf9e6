#pragma once

#include <stdexcept>

namespace gpusim {

/// A fault in the command line, the config or an input file: exit status 2. The message is one
/// line that names the key, or the file and the dataset. Any other exception is exit status 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpusim
