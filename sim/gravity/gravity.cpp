#include "sim/gravity/gravity.hpp"

#include <map>
#include <stdexcept>

namespace gpusim {
namespace {

std::multimap<int, GravityKind>& registered_gravities() {
  static std::multimap<int, GravityKind> kinds;
  return kinds;
}

const GravityKind& choose_gravity(DeviceKind device, const Problem& problem) {
  for (const auto& [turn, kind] : registered_gravities()) {
    if (kind.serves(device, problem)) return kind;
  }
  throw std::logic_error("no gravity serves this problem: link all of gpusim::sim");
}

}  // namespace

void Gravity::find_smooth_forces(const LatticeFilter& /*filter*/) {
  throw std::logic_error("this method has no smooth force");
}

GravityRegistration::GravityRegistration(const GravityKind& kind) {
  registered_gravities().emplace(kind.turn, kind);
}

std::unique_ptr<Gravity> make_gravity(const GravityContext& context) {
  return choose_gravity(context.work.device.kind(), context.work.problem).make(context);
}

std::uint64_t gravity_bytes(DeviceKind device, const Problem& problem) {
  return choose_gravity(device, problem).bytes(device, problem);
}

}  // namespace gpusim
