#include "sim/engine/forces.hpp"

#include <algorithm>
#include <utility>

#include "sim/external/host.hpp"
#include "sim/gravity/external_term.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {

namespace {

bool is_slow(const ForceTerm& term, const Problem& problem) {
  return problem.method == Method::treepm && term.level() == ForceTerm::Level::slow;
}

std::int64_t sum_count(const Problem& problem, const ForceTerms& terms, bool slow) {
  const auto is_of_level = [&](const auto& term) { return is_slow(*term, problem) == slow; };
  return std::ranges::any_of(terms, is_of_level) ? problem.count : 0;
}

std::int64_t rate_count(const Problem& problem, const ForceTerms& terms, const Config& config) {
  return config.time.has_fixed_steps() ? 0 : sum_count(problem, terms, false);
}

void set_tolerance(Gravity& gravity, const Plan* plan, double time) {
  if (plan == nullptr) return;
  gravity.set_tolerance(static_cast<float>(working_tolerance(plan->config, *plan->input, time)));
}

}  // namespace

Forces::Forces(Domain& domain, ForceTerms terms, const Plan& plan)
    : domain_(domain),
      terms_(std::move(terms)),
      plan_(&plan),
      correction_(plan.lattice_correction),
      neutrinos_(plan) {
  are_all_rates_stated_ = are_all_external(terms_) && are_built_in(plan.config.external);
  domain.attach(*this);
}

std::uint64_t Forces::bytes_for(const Problem& part, const ForceTerms& terms,
                                const Config& config) {
  return (sum_count(part, terms, false) + sum_count(part, terms, true)) * sizeof(Acceleration) +
         rate_count(part, terms, config) * sizeof(FieldRates);
}

void Forces::build() {
  Workspace& work = domain_.workspace();
  gravity_ = make_gravity({work, domain_.pipeline(), domain_.clock()});
  fast_sums_ = {work.device, sum_count(work.problem, terms_, false)};
  slow_sums_ = {work.device, sum_count(work.problem, terms_, true)};
  if (plan_ != nullptr) rates_ = {work.device, rate_count(work.problem, terms_, plan_->config)};
}

void Forces::release() {
  gravity_.reset();
  fast_sums_ = {};
  slow_sums_ = {};
  rates_ = {};
}

void Forces::find(double time, bool with_long_range, const LinearTheory::Curve& neutrino_gain) {
  filter_ = correction_.filter_at(time);
  set_tolerance(*gravity_, plan_, time);
  if (with_long_range) neutrinos_.set_time(time, neutrino_gain, *gravity_);
  filter_ ? gravity_->find_smooth_forces(*filter_) : gravity_->find_forces(with_long_range);
  are_displaced_ = are_made_exact_ = false;
  accumulate(false, fast_sums_, time);
  if (with_long_range) accumulate(true, slow_sums_, time);
}

void Forces::find_active(double time, const ActiveSet& active, const ActiveSet& pulled) {
  set_tolerance(*gravity_, plan_, time);
  gravity_->find_active_forces(active);
  accumulate(false, fast_sums_, time, pulled);
}

void Forces::find_potentials() {
  if (adopted_ == nullptr) gravity_->find_potentials();
}

void Forces::adopt(double time, const Acceleration* accelerations, const MotionSums& motion) {
  adopted_ = accelerations;
  adopted_motion_ = &motion;
  accumulate(false, fast_sums_, time);
}

void Forces::make_exact() {
  if (filter_ && !std::exchange(are_made_exact_, true)) gravity_->find_forces(true);
}

void Forces::prepare_for_kicks() {
  if (std::exchange(are_made_exact_, false)) gravity_->find_smooth_forces(filter_.value());
}

void Forces::accumulate(bool slow, const Buffer<Acceleration>& sums, double time,
                        const ActiveSet& active) {
  if (sums.size() == 0) return;
  const Universe& universe = plan_->universe;
  const Scales& scales = plan_->scales;
  if (scales.momentum < 0) time = -time;  // See backward.cpp.
  const double a = scale_factor(universe, time);
  const auto [x, y, z] = universe.origin_at(time);
  const ForceTargets targets{.particles = &domain_.particles(),
                             .sums = sums.data(),
                             .time = time,
                             .origin = {x, y, z},
                             .length = scales.length,
                             .acceleration = scales.force / (a * a),
                             .potential = scales.potential / a,
                             .active = active,
                             .rates = slow ? nullptr : rates_.data(),
                             .frequency2 = scales.force / (a * a * a * scales.length)};
  Device& device = domain_.workspace().device;
  device.clear(sums.data(), sums.bytes());
  if (targets.rates != nullptr) device.clear(rates_.data(), rates_.bytes());
  for (const auto& term : terms_) {
    if (is_slow(*term, domain_.whole()) != slow) continue;
    domain_.clock().time(term->name(), "", [&] { term->accumulate(targets); });
  }
}

void Forces::push(const KickDrift& update) {
  KickDrift rest = update;
  if (!terms_.empty()) {
    domain_.clock().time("kick_by_terms", "", [&] {
      rest = kick_by_terms(domain_.workspace(), fast_sums_.data(), slow_sums_.data(), update);
      return domain_.particles().count() * (2 * sizeof(Vec3) + sizeof(Row) + sizeof(Acceleration));
    });
  }
  gravity_->push(rest);
}

void Forces::push(const KickDrift& update, const DriftSpan& span) {
  if (!domain_.is_watched(span)) return push(update);
  push({.kick = update.kick, .far_kick = update.far_kick, .damping = update.damping});
  domain_.drift(update, span);
}

void Forces::give_up_mesh() {
  are_displaced_ = gravity_->forces().accelerations == nullptr;  // Then they lie on the mesh.
}

DensityField Forces::find_density() {
  give_up_mesh();
  return gravity_->find_density();
}

void Forces::restore() {
  if (std::exchange(are_displaced_, false)) gravity_->find_forces(true);
}

ReadoutSource Forces::source(const KickDrift& kicks) const {
  ForceField field = adopted_ == nullptr ? gravity_->forces() : ForceField{adopted_};
  field.fast_terms = fast_sums_.data();
  field.slow_terms = slow_sums_.data();
  field.rates = rates_.data();
  field.are_all_rates_stated = are_all_rates_stated_;
  return {&domain_.particles(), nullptr,        field,          domain_.whole().masses,
          kicks.kick,           kicks.far_kick, adopted_motion_};
}

}  // namespace gpusim
