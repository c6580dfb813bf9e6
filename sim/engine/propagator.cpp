#include "sim/engine/propagator.hpp"

#include <map>
#include <stdexcept>

#include "io/checkpoint/entries.hpp"

namespace gpusim {

namespace {

std::multimap<int, PropagatorRegistration::Factory>& registered_propagators() {
  static std::multimap<int, PropagatorRegistration::Factory> factories;
  return factories;
}

[[noreturn]] void only_steps() { throw std::logic_error("this propagator can only take steps"); }

}  // namespace

Propagator::Velocities Propagator::synchronise(const System& /*system*/, Need /*need*/) {
  only_steps();
}
double Propagator::stop_at(double /*time*/) { only_steps(); }
Entries Propagator::save() const { only_steps(); }
void Propagator::load(const Entries& /*entries*/) { only_steps(); }

PropagatorRegistration::PropagatorRegistration(Factory make, int turn) {
  registered_propagators().emplace(turn, make);
}

std::unique_ptr<Propagator> make_propagator(const Plan& plan, int first_turn) {
  for (const auto& [turn, make] : registered_propagators()) {
    if (turn < first_turn) continue;
    if (auto propagator = make(plan)) return propagator;
  }
  throw std::logic_error("no propagator takes this [time] table: link all of gpusim::sim");
}

}  // namespace gpusim
