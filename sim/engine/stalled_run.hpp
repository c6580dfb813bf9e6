#pragma once

#include <stdexcept>

namespace gpusim {

/// A propagator's word that the rest of the run would take far too long. The run is whole and can
/// be saved, and goes on if it is stepped again.
class StalledRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpusim
