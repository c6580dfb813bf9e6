#pragma once

#include <cstdint>
#include <memory>

#include "kernels/particles/readout.hpp"
#include "sim/engine/domain.hpp"
#include "sim/gravity/force_term.hpp"
#include "sim/gravity/gravity.hpp"
#include "sim/gravity/neutrino_force.hpp"

namespace gpusim {

/// All that accelerates a domain's particles: their own gravity, and any force terms.
class Forces final : Domain::Dependent {
 public:
  explicit Forces(Domain& domain) : domain_(domain) { domain.attach(*this); }
  Forces(Domain& domain, ForceTerms terms, const Plan& plan);
  Forces(const Forces&) = delete;
  Forces& operator=(const Forces&) = delete;
  ~Forces() = default;

  /// What the sums of those terms take.
  static std::uint64_t bytes_for(const Problem& part, const ForceTerms& terms,
                                 const Config& config);

  /// At the present positions. TreePM's long-range force, and the slow terms, stay as they were
  /// unless `with_long_range`. A `neutrino_gain` takes the place of theirs at that time.
  void find(double time, bool with_long_range, const LinearTheory::Curve& neutrino_gain = {});

  /// Likewise without the long range, and perhaps for no other particles than those. The
  /// terms are found for all of `pulled`.
  void find_active(double time, const ActiveSet& active, const ActiveSet& pulled);

  /// For the particles whose forces were last found.
  void find_potentials();

  /// In place of both, for a propagator that sums gravity itself, and more exactly. Its
  /// accelerations are by row and have their potentials. It keeps both arguments for observers.
  void adopt(double time, const Acceleration* accelerations, const MotionSums& motion);

  /// Before this time, find() gives the smooth force of the lattice correction.
  [[nodiscard]] double smooth_until() const { return correction_.end(); }
  [[nodiscard]] bool are_smooth() const { return filter_.has_value(); }

  /// Observers are shown the particles' own force in place of a smooth one. Before any kick, the
  /// second call brings that back.
  void make_exact();
  void prepare_for_kicks();

  /// Kicks each particle by those forces, and drifts it.
  void push(const KickDrift& update);

  /// Likewise, where the domain's watcher may want to see that drift.
  void push(const KickDrift& update, const DriftSpan& span);

  /// It may take the place of the forces, until restore() finds them again.
  DensityField find_density();
  void give_up_mesh();  ///< Likewise, to something else that has written there.
  void restore();

  [[nodiscard]] Gravity& gravity() { return *gravity_; }
  [[nodiscard]] const ForceTerms& terms() const { return terms_; }

  /// The particles by slot, with their velocities after the kicks of `kicks`.
  [[nodiscard]] ReadoutSource source(const KickDrift& kicks = {}) const;

 private:
  void release() override;
  void build() override;
  [[nodiscard]] const std::uint64_t* pair_work() const override { return gravity_->pair_work(); }
  void accumulate(bool slow, const Buffer<Acceleration>& sums, double time,
                  const ActiveSet& active = {});

  Domain& domain_;
  ForceTerms terms_;
  const Plan* plan_ = nullptr;
  std::unique_ptr<Gravity> gravity_;
  Buffer<Acceleration> fast_sums_, slow_sums_;  ///< Empty for a level that has no term.
  Buffer<FieldRates> rates_;
  bool are_all_rates_stated_ = false;
  LatticeCorrection correction_;
  NeutrinoForce neutrinos_;
  std::optional<LatticeFilter> filter_;  ///< Of the last forces.
  const Acceleration* adopted_ = nullptr;
  const MotionSums* adopted_motion_ = nullptr;
  bool are_made_exact_ = false;
  bool are_displaced_ = false;
};

}  // namespace gpusim
