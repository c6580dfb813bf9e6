#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"
#include "kernels/halos/whole_groups.hpp"
#include "sim/analysis/earlier_output.hpp"
#include "sim/analysis/halo_fits.hpp"
#include "sim/analysis/kicks_from_mesh.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/halos/halo_interiors.hpp"
#include "sim/halos/halos.hpp"

namespace gpusim {

namespace {

/// dn / dlog10 M at 200 times the mean density, by Tinker et al. (2008), in the run's units.
std::function<double(double mass)> tinker_function(const Plan& plan, double a) {
  const double density = plan.labels->total_mass / std::pow(plan.universe.box_size, 3);
  const auto sigma = mass_sigma(plan, a);
  const double early = std::max(a, 1 / 3.5);  // The fit's evolution stops at z = 2.5.
  return [=](double mass) {
    const double s = sigma(mass), slope = std::log(s / sigma(1.1 * mass)) / std::log10(1.1);
    const double shape =
        std::pow(s / (2.57 * std::pow(early, 0.0107)), -1.47 * std::pow(early, 0.06)) + 1;
    return 0.186 * std::pow(early, 0.14) * shape * std::exp(-1.19 / (s * s)) * density / mass *
           slope;
  };
}

/// The report's section on spherical masses, beside Tinker's mass function, and on satellites.
std::string interior_section(const Plan& plan, const HaloResult& halos) {
  const html::Notation words(plan.universe);
  const auto series_of = std::bind_front(html::mass_function, plan.universe, halos.time);
  html::Series theory{"Tinker et al. (2008)", {}, html::kGrey, html::Stroke::dashed};
  if (!halos.sphere_bins.empty() && !plan.input->halo_linking) {
    const auto expected = tinker_function(plan, halos.time);
    for (const HaloResult::Bin& bin : halos.sphere_bins)
      theory.points.push_back({bin.mass * words.mass_factor, expected(bin.mass)});
  }
  const html::Axis counts = words.abundance_axis();
  return html::section(
      "Inside the halos",
      html::card(
          "Spherical masses",
          html::plot(words.mass_axis("M200m"), counts, {series_of(halos.sphere_bins), theory}),
          "At 200 times the mean density. Any theory is for the config's linear spectrum.") +
          html::card("Satellites",
                     html::plot(words.mass_axis("bound mass M"), counts,
                                {series_of(halos.satellite_bins)}),
                     fmt::format("Of {} subhalos, those that are not their halo's largest.",
                                 html::count(halos.subhalos))));
}

/// Writes the halo catalogues.
class HaloObserver final : public RunObserver {
 public:
  explicit HaloObserver(const ObserverContext& context)
      : context_(context), results_{kKeptResults} {
    warn_of_mesh();
  }

  void allocate(std::int64_t /*capacity*/, Scratch scratch) override {
    halos_.emplace(context_.plan, *context_.plan.halos, context_.device, scratch);
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output ? Need::phase_space : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const Plan& plan = context_.plan;
    context_.clock.time_on_host("halos", [&] {
      const auto [index, time] = *seen.moment.output;
      std::optional<HaloCatalogue>& of_trees = context_.shared->halos;
      const HaloCatalogue halos =
          of_trees ? std::move(*of_trees) : halos_->find(time, seen.by_row());
      of_trees.reset();
      results_.add(summarise_halos(halos));
      if (seen.moment.is_end) fit_section_ = halo_fit_section(plan, halos);
      if (plan.ranks().is_first() && !is_earlier_output(context_, kHaloFiles, index, time)) {
        write_halos(context_.files->to_write(kHaloFiles, index), halos, plan.universe);
      } else {  // Each call passes some ids to the first rank.
        while (halos.next_member_ids && halos.next_member_ids()) continue;
        while (halos.next_bound_ids && halos.next_bound_ids()) continue;
      }
      return Halos::least_bytes(seen.source.particles->count());
    });
  }

  void save(Entries& entries) override { entries["results"] = results_; }
  void load(const Entries& entries) override { load_entry(entries, "results", results_); }

  void report(Results& results) const override {
    results.analyses.halos = results_.items();
    if (!results_.empty())
      results.analyses.sections.push_back(interior_section(context_.plan, results_.latest()));
    results.analyses.sections.push_back(fit_section_);
  }

 private:
  void warn_of_mesh() const {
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

  ObserverContext context_;
  std::optional<Halos> halos_;
  EvenSample<HaloResult> results_;
  std::string fit_section_;
};

/// Among several ranks, the finder allocates for itself.
ObserverKind::Bytes bytes_of_halos(const Plan& plan, std::int64_t capacity) {
  if (!plan.halos) return {};
  if (plan.problem.ranks.are_several()) {
    return {.own = halo_interior_bytes(*plan.halos, capacity) +
                   kWholeGroupsBytes * static_cast<std::uint64_t>(capacity)};
  }
  return {.scratch = Halos::scratch_bytes(plan, *plan.halos),
          .on_host = Halos::host_bytes(plan, *plan.halos),
          .may_borrow = !kicks_from_mesh(plan)};
}

std::unique_ptr<RunObserver> make_halo_observer(const ObserverContext& context) {
  if (context.files == nullptr || !context.plan.halos) return nullptr;
  return std::make_unique<HaloObserver>(context);
}

const ObserverRegistration halo_observer_registration(
    {.name = "halos", .turn = 30, .bytes = bytes_of_halos, .make = make_halo_observer});

}  // namespace

}  // namespace gpusim
