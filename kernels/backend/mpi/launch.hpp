#pragma once

#include <string>

namespace gpusim {

/// What a launcher's environment says of the processes that it started.
struct Launch {
  int processes = 1;    ///< 0 if it does not say.
  std::string setting;  ///< That says so, as "PMI_SIZE=4".
  bool has_pmi = true;  ///< Whether it offers MPI an interface by which they find each other.
};

Launch find_launch();

/// The error for processes that were started together, and that `library` cannot join.
std::string launcher_mismatch(const Launch& launch, const std::string& library);

}  // namespace gpusim
