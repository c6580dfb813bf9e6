#pragma once

#include <optional>

#include "io/input/particle_file.hpp"

namespace gpusim {

/// What a GADGET-family header says about when it was written.
struct HeaderTimes {
  std::optional<double> time;
  std::optional<double> redshift;
  std::optional<double> scale_factor;  ///< SWIFT's, whose `time` is then no scale factor.
  std::optional<bool> comoving;        ///< The writer's flag, if it has one.
};

/// Sets facts.comoving and facts.time, and clears the cosmology of a static file. Needs the box
/// and the cosmology as the header has them, zeros included.
void resolve_epoch(const HeaderTimes& header, FileFacts& facts, Remarks& remarks);

/// An Einstein-de Sitter snapshot stores 1e-30 for omega_lambda, since yt takes 0 to mean static.
inline double without_token(double omega_lambda) {
  return omega_lambda > 0 && omega_lambda < 1e-20 ? 0 : omega_lambda;
}

}  // namespace gpusim
