#pragma once

#include "io/universe.hpp"

namespace gpusim {

/// The linear matter spectrum at z = 0 from the fit of Eisenstein and Hu (1998), with baryon
/// oscillations, normalised to sigma8.
class EisensteinHu {
 public:
  explicit EisensteinHu(const Cosmology& cosmology);

  /// k in h/Mpc; the power in (Mpc/h)^3.
  [[nodiscard]] double power(double k) const;
  [[nodiscard]] double transfer(double k) const;

 private:
  /// Here and below, wave numbers are in 1/Mpc and lengths in Mpc.
  [[nodiscard]] double pressureless(double k, double alpha, double beta) const;

  double h_;
  double tilt_;
  double baryon_fraction_;
  double k_equality_ = 0;
  double k_silk_ = 0;
  double sound_horizon_ = 0;
  double alpha_cold_ = 0;
  double beta_cold_ = 0;
  double alpha_baryon_ = 0;
  double beta_baryon_ = 0;
  double beta_node_ = 0;
  double normalisation_ = 1;
};

}  // namespace gpusim
