#pragma once

#include "sim/gravity/gravity.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// Adds the gravity of massive neutrinos to the mesh's force, as their linear response to the
/// matter.
class NeutrinoForce {
 public:
  /// That of a run without any.
  NeutrinoForce() = default;
  explicit NeutrinoForce(const Plan& plan);

  /// For the solves from now on. A `step_gain`, by k in h/Mpc, takes the place of that at `a`.
  void set_time(double a, const LinearTheory::Curve& step_gain, const Gravity& gravity);

  /// The most that they add to a mode's force, as a share of it.
  [[nodiscard]] double largest_share(double a) const;

 private:
  std::shared_ptr<const NeutrinoResponse> response_;
  double fundamental_ = 0;  ///< In h/Mpc.
  std::vector<float> gains_;
};

}  // namespace gpusim
