// Finds a zoom's halo again at the end, and how near to it the heavy particles have come.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/initial/zoom.hpp"
#include "sim/plan/failed_check.hpp"
#include "sim/plan/plan.hpp"
#include "sim/plan/survey/zoom.hpp"

namespace gpusim {

struct ZoomResult {
  static constexpr int kShellsPerRadius = 4, kShells = 40;

  std::int64_t row = -1;  ///< Of the last catalogue.
  std::array<double, 3> centre{};
  double mass = 0, radius = 0;
  double nearest_heavy = 0;            ///< In radii; 0 if there is none.
  std::vector<double> heavy_shares{};  ///< Of the mass within each shell's outer edge.
};

GPUSIM_ENTRIES(ZoomResult, row, centre, mass, radius, nearest_heavy, heavy_shares)

namespace {

class ZoomObserver final : public RunObserver {
 public:
  explicit ZoomObserver(const ObserverContext& context)
      : context_(context), plan_(context.plan), zoom_(*plan_.input->zoom) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    const bool is_last = moment.output && moment.output->time == plan_.config.time.end;
    return is_last ? Need::phase_space : Need::nothing;
  }

  void observe(const Readout& seen) override {
    context_.clock.time_on_host("zoom", [&] {
      const std::vector<double> positions = seen.read(plan_, Property::position);
      result_ = find_halo(positions, seen.moment.output->index, seen.moment.output->time);
      if (result_.row >= 0) measure_contamination(positions);
    });
    checks_.clear();
    const Check check = verdict();
    if (check.verdict == Verdict::passed || check.verdict == Verdict::note)
      context_.log.note("zoom: " + check.text);
    record(check, checks_, context_.log);
  }

  void save(Entries& entries) override { entries = {{"result", result_}, {"checks", checks_}}; }
  void load(const Entries& entries) override {
    load_entry(entries, "result", result_);
    load_entry(entries, "checks", checks_);
  }

  void report(Results& results) const override {
    results.add(checks_);
    if (result_.row >= 0) results.analyses.sections.push_back(section());
  }

 private:
  [[nodiscard]] double distance(const double* x, const std::array<double, 3>& to) const {
    const double box = plan_.universe.box_size;
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double offset = std::abs(x[axis] - to[axis]);
      squared += std::pow(std::min(offset, box - offset), 2);
    }
    return std::sqrt(squared);
  }

  /// The one that holds the most of what was the parent's halo.
  [[nodiscard]] ZoomResult find_halo(const std::vector<double>& positions, std::int64_t output,
                                     double a) const {
    constexpr std::int64_t kSample = 2000, kCandidates = 10'000;
    const int per_block = zoom_.region.levels[0].per_block;
    const std::int64_t of_halo = zoom_.region.halo_blocks * per_block * per_block * per_block;
    const Interval own = plan_.io_rows();
    std::vector<double> sample;
    for (std::int64_t row = 0; row < of_halo; row += (of_halo / kSample) | 1) {
      if (row < own.first || row >= own.end()) continue;
      std::copy_n(&positions[3 * (row - own.first)], 3, std::back_inserter(sample));
    }
    sample = plan_.ranks().join(sample);

    std::vector<HaloRow> halos;
    const std::filesystem::path file = plan_.config.output.dir / kHaloFiles.name(output);
    if (plan_.ranks().is_first()) halos = read_halo_rows(file, {0, kCandidates}).rows;
    halos = plan_.ranks().join(halos);
    ZoomResult best;
    std::int64_t most = 0;
    for (std::int64_t row = 0; row < std::ssize(halos); ++row) {
      const HaloRow& halo = halos[row];
      const double mass = halo.m200c > 0 ? halo.m200c : halo.group_mass;
      const double radius = halo.m200c > 0 ? halo.r200c : radius_at_200c(mass, plan_.universe, a);
      const double extent = std::max(radius, radius_at_200c(halo.group_mass, plan_.universe, a));
      std::int64_t held = 0;
      for (std::size_t i = 0; i < sample.size(); i += 3)
        held += distance(&sample[i], halo.centre) < extent ? 1 : 0;
      if (held <= most) continue;
      most = held;
      best = {row, halo.centre, mass, radius};
    }
    return best;
  }

  void measure_contamination(const std::vector<double>& positions) {
    const Interval own = plan_.io_rows();
    // In the finest particles' masses, so that the sums are exact.
    std::vector<std::uint64_t> all(ZoomResult::kShells), heavy(ZoomResult::kShells);
    double nearest = INFINITY;
    std::int64_t first = 0;
    for (const ZoomLevel& level : zoom_.region.levels) {
      const Interval rows = Interval{first, level.count()}.within(own);
      first += level.count();
      const std::uint64_t width = level.width;
      for (std::int64_t row = rows.first; row < rows.end(); ++row) {
        const double r =
            distance(&positions[3 * (row - own.first)], result_.centre) / result_.radius;
        if (width > 1) nearest = std::min(nearest, r);
        const auto shell = static_cast<std::size_t>(r * ZoomResult::kShellsPerRadius);
        if (shell >= all.size()) continue;
        all[shell] += width * width * width;
        if (width > 1) heavy[shell] += width * width * width;
      }
    }
    plan_.ranks().sum_all(all);
    plan_.ranks().sum_all(heavy);
    nearest = std::ranges::min(plan_.ranks().join(std::vector{nearest}));
    result_.nearest_heavy = std::isfinite(nearest) ? nearest : 0;
    double of_all = 0, of_heavy = 0;
    for (std::size_t shell = 0; shell < all.size(); ++shell) {
      of_all += static_cast<double>(all[shell]);
      of_heavy += static_cast<double>(heavy[shell]);
      result_.heavy_shares.push_back(of_heavy / std::max(of_all, 1.0));
    }
  }

  [[nodiscard]] double contamination() const {
    return result_.heavy_shares.at(ZoomResult::kShellsPerRadius - 1);
  }

  [[nodiscard]] Check verdict() const {
    if (result_.row < 0) {
      const std::string text = "no halo of the last catalogue holds the particles of the parent's";
      if (plan_.config.time.end < plan_.config.zoom->time) return {Verdict::note, text};
      return failed_check(plan_.config, {kForceKeys, kStepKeys, kStartKeys, "output.min_members"},
                          text + ", which may be a chance group: choose another zoom.halo");
    }
    const std::string halo = fmt::format("the halo is row {} of the last catalogue", result_.row);
    if (contamination() > 0) {
      return failed_check(
          plan_.config, {"zoom.padding time.end"},
          fmt::format("{}, and {:.2g}% of its mass within R200c is in heavy particles: raise "
                      "zoom.padding from {:g}",
                      halo, 100 * contamination(), plan_.config.zoom->padding));
    }
    if (result_.nearest_heavy == 0) return {Verdict::passed, halo + ", and no particle is heavy"};
    return {Verdict::passed, fmt::format("{}, and the nearest heavy particle is at {:.3g} R200c",
                                         halo, result_.nearest_heavy)};
  }

  [[nodiscard]] std::string section() const {
    const html::Notation words(plan_.universe);
    const auto mass = [&](double value) {
      return html::number(value * words.mass_factor) + ' ' + words.mass;
    };
    const bool has_spheres = plan_.config.output.halo_masses;
    const double of_parent = has_spheres ? zoom_.halo.m200c : zoom_.halo.group_mass;
    std::vector<html::Fact> facts{{"Row of the catalogue", std::to_string(result_.row)},
                                  {has_spheres ? "M200c" : "Group mass", mass(result_.mass)}};
    if (of_parent > 0) facts.push_back({"In the parent", mass(of_parent)});
    facts.push_back({"Finest particle", mass(plan_.input->lightest_mass)});
    facts.push_back({"Contamination", html::number(100 * contamination(), 2) + "%"});
    if (result_.nearest_heavy > 0)
      facts.push_back({"Nearest heavy particle", html::number(result_.nearest_heavy) + " R200c"});
    html::Series shares;
    for (const double share : result_.heavy_shares) {
      const auto edge = static_cast<double>(shares.points.size() + 1);
      shares.points.push_back({edge / ZoomResult::kShellsPerRadius, 100 * share});
    }
    return html::section(
        "The zoom",
        html::card(
            "The halo", html::facts(facts),
            "Contamination is the share of the mass within R200c that is in heavy particles.") +
            html::card("Contamination around it",
                       html::plot({"r / R200c", html::Scale::from_zero},
                                  {"heavy share of the mass within r [%]", html::Scale::from_zero},
                                  {shares})));
  }

  ObserverContext context_;
  const Plan& plan_;
  const Zoom& zoom_;
  ZoomResult result_;
  std::vector<Check> checks_;
};

std::unique_ptr<RunObserver> make_zoom_observer(const ObserverContext& context) {
  const Plan& plan = context.plan;
  if (context.files == nullptr || !plan.input->zoom || !plan.halos || plan.config.time.steps == 0)
    return nullptr;
  return std::make_unique<ZoomObserver>(context);
}

// It reads the catalogue that the halos' observer has just written.
const ObserverRegistration zoom_observer_registration({.name = "zoom",
                                                       .turn = 40,
                                                       .make = make_zoom_observer});

}  // namespace

}  // namespace gpusim
