#include "sim/gravity/neutrino_force.hpp"

#include "kernels/mesh/mode_gains.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

NeutrinoForce::NeutrinoForce(const Plan& plan) : response_(plan.input->linear.neutrinos) {
  if (!response_) return;
  fundamental_ = 2 * M_PI / (plan.universe.box_size * plan.input->linear.length_unit);
  gains_.resize(ModeGains::size(MeshGeometry(plan.config.gravity.mesh.value(), 1)));
}

void NeutrinoForce::set_time(double a, const LinearTheory::Curve& step_gain,
                             const Gravity& gravity) {
  if (!response_) return;
  const LinearTheory::Curve gain = step_gain ? step_gain : response_->gain(a);
  for (std::size_t i = 0; i < gains_.size(); ++i)
    gains_[i] = static_cast<float>(
        gain(fundamental_ * static_cast<double>(i) / ModeGains::kPerFundamental));
  gravity.mode_gains()->set(gains_);
}

double NeutrinoForce::largest_share(double a) const {
  return response_ ? response_->gain(a)(fundamental_) - 1 : 0;
}

}  // namespace gpusim
