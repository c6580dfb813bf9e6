#include <fmt/format.h>

#include "kernels/halos/whole_groups.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/analysis/survey_sections.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/halos/halo_interiors.hpp"
#include "sim/halos/halos.hpp"

namespace gpusim {

namespace {

/// Writes the halo catalogues.
class HaloObserver final : public RunObserver {
 public:
  explicit HaloObserver(const ObserverContext& context)
      : context_(context), results_{kKeptResults} {}

  void allocate(std::int64_t /*capacity*/, Scratch scratch) override {
    halos_.emplace(context_.plan, *context_.plan.halos, context_.device, scratch);
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output ? Need::phase_space : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const Plan& plan = context_.plan;
    context_.clock.time_on_host("halos", [&] {
      const HaloCatalogue halos = halos_->find(seen.moment.output->time, seen.by_row());
      results_.add(summarise_halos(halos));
      if (plan.ranks().is_first()) {
        write_halos(context_.files->to_write(kHaloFiles, seen.moment.output->index), halos,
                    plan.universe);
      } else if (halos.next_member_ids) {
        while (halos.next_member_ids()) continue;  // Each call passes some to the first rank.
      }
      return Halos::least_bytes(seen.source.particles->count());
    });
  }

  void save(Entries& entries) override { entries["results"] = results_; }
  void load(const Entries& entries) override { load_entry(entries, "results", results_); }

  void begin(const ParticleStore& /*particles*/) override {
    const Config& config = context_.plan.config;
    if (!context_.plan.halos->looks_inside() || config.gravity.method != GravityMethod::pm ||
        config.time.steps == 0)
      return;
    const double cell = context_.plan.universe.box_size / *config.gravity.mesh;
    context_.log.warn(
        fmt::format("a mesh does not resolve the inside of halos: spheres of a radius under "
                    "{:.3g}, which is two cells, "
                    "are too light, and most subhalos have dissolved; treepm resolves them",
                    2 * cell));
  }

  void report(Results& results) const override {
    results.analyses.halos = results_.items();
    if (!results_.empty())
      results.analyses.sections.push_back(interior_section(context_.plan, results_.latest()));
  }

 private:
  ObserverContext context_;
  std::optional<Halos> halos_;
  EvenSample<HaloResult> results_;
};

/// Among several ranks, the finder allocates for itself.
ObserverKind::Bytes bytes_of_halos(const Plan& plan, std::int64_t capacity) {
  if (!plan.halos) return {};
  const std::uint64_t inside = halo_interior_bytes(*plan.halos, capacity);
  if (plan.problem.ranks.are_several())
    return {.own = inside + kWholeGroupsBytes * static_cast<std::uint64_t>(capacity)};
  return {.own = inside, .scratch = HaloFinder::scratch_bytes(capacity)};
}

std::unique_ptr<RunObserver> make_halo_observer(const ObserverContext& context) {
  if (context.files == nullptr || !context.plan.halos) return nullptr;
  return std::make_unique<HaloObserver>(context);
}

const ObserverRegistration halo_observer_registration({.name = "halos",
                                                       .turn = 30,

                                                       .bytes = bytes_of_halos,
                                                       .make = make_halo_observer});

}  // namespace

}  // namespace gpusim
