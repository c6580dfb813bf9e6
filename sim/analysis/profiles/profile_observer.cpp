#include <cmath>

#include "io/input/fault.hpp"
#include "io/report/profile_sections.hpp"
#include "sim/analysis/earlier_output.hpp"
#include "sim/analysis/profiles/disc_picture.hpp"
#include "sim/analysis/profiles/measure_profiles.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/external/host_model.hpp"

namespace gpusim {

namespace html {
GPUSIM_ENTRIES(ProfileSummary::Bin, radius, density, circular_velocity, sigma_radial, rotation,
               sigma_r, sigma_z, height)
GPUSIM_ENTRIES(ProfileSummary::Type, type, is_disc, bins)
GPUSIM_ENTRIES(ProfileSummary, time, types)
GPUSIM_ENTRIES(BarMoment, time, strength, phase, pattern_speed)
}  // namespace html

namespace {

constexpr FileSeries kProfileFiles{"profiles_", ".csv"};
constexpr FileSeries kFaceOnFiles{"face_on_", ".png"};
constexpr FileSeries kEdgeOnFiles{"edge_on_", ".png"};

std::optional<HostCentre> host_centre(const Plan& plan, double time) {
  const HostOrbit& orbit = plan.input->orbit;
  if (!(orbit.speed > 0)) return std::nullopt;
  const bool are_tracers = plan.config.gravity.method == GravityMethod::none;
  const double gravity = are_tracers ? 0 : plan.universe.gravitational_constant;
  const auto placed = orbit.host->placement(orbit.table, time);
  if (!placed) return HostCentre{orbit.centre, {}, gravity};
  return HostCentre{std::to_array(placed->centre), std::to_array(placed->velocity), gravity};
}

class ProfileObserver final : public RunObserver {
 public:
  explicit ProfileObserver(const ObserverContext& context) : context_(context) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output ? Need::forces : Need::nothing;
  }

  void observe(const Readout& seen) override {
    context_.clock.time_on_host("profiles", [&] {
      const Plan& plan = context_.plan;
      const Moment::Output& output = *seen.moment.output;
      HostParticles particles{*plan.labels, seen.read(plan, Property::position),
                              seen.read(plan, Property::velocity),
                              seen.read(plan, Property::acceleration)};
      const Profiles profiles =
          measure_profiles(particles, output.time, host_centre(plan, output.time));
      if (!is_earlier_output(context_, kProfileFiles, output.index, output.time))
        write_profiles(context_.files->to_write(kProfileFiles, output.index), profiles,
                       plan.universe);
      summaries_.resize(std::min<std::size_t>(summaries_.size(), 1));
      summaries_.push_back(html::summarise(profiles));
      if (profiles.disc) observe_disc(particles, profiles, output);
    });
  }

  void save(Entries& entries) override {
    entries = {{"summaries", summaries_},
               {"bars", bars_},
               {"face_on", face_on_},
               {"edge_on", edge_on_},
               {"width", width_}};
  }
  void load(const Entries& entries) override {
    load_entry(entries, "summaries", summaries_);
    load_entry(entries, "bars", bars_);
    load_entry(entries, "face_on", face_on_);
    load_entry(entries, "edge_on", edge_on_);
    load_entry(entries, "width", width_);
  }

  void report(Results& results) const override {
    const Plan& plan = context_.plan;
    const auto in_folder = [&](std::vector<PictureResult> pictures) {  // It may have moved.
      for (PictureResult& picture : pictures) picture.file = plan.config.output.dir / picture.file;
      return pictures;
    };
    results.analyses.sections.push_back(
        html::disc_section(plan.universe, in_folder(face_on_.items()),
                           in_folder(edge_on_.items())) +
        html::profiles_section(plan.universe, summaries_, bars_.items()));
  }

 private:
  void observe_disc(const HostParticles& particles, const Profiles& profiles,
                    const Moment::Output& output) {
    const Bar& bar = profiles.types[*profiles.disc].bar;
    if (std::isfinite(bar.strength + bar.pattern_speed))
      bars_.add({output.time, bar.strength, bar.phase, bar.pattern_speed});
    if (width_ == 0) width_ = 6 * bar.aperture;
    const auto photograph = [&](int up, const FileSeries& files, EvenSample<PictureResult>& kept) {
      auto [info, shades] = draw_disc(particles, particles.rows_of(*profiles.disc), up, width_);
      if (!(info.brightest > 0)) return;
      info.time = output.time;
      info.universe = context_.plan.universe;
      if (!is_earlier_output(context_, files, output.index, output.time))
        write_picture(context_.files->to_write(files, output.index), info, shades);
      kept.add({files.name(output.index), info});
    };
    photograph(1, kFaceOnFiles, face_on_);
    photograph(2, kEdgeOnFiles, edge_on_);
  }

  ObserverContext context_;
  std::vector<html::ProfileSummary> summaries_;  ///< The first and the latest.
  EvenSample<html::BarMoment> bars_{512};
  EvenSample<PictureResult> face_on_{kKeptResults}, edge_on_{kKeptResults};
  double width_ = 0;  ///< Of all the pictures.
};

const ObserverRegistration profile_registration(
    {.name = "profiles",
     .turn = 45,
     .files = {kProfileFiles, kFaceOnFiles, kEdgeOnFiles},
     .check =
         [](const Plan& plan) {
           if (plan.config.output.profiles && !plan.universe.isolated)
             refuse(
                 "output.profiles: they are about the centre of an isolated system, and this "
                 "box is periodic; box.boundary = \"isolated\" opens a static one");
         },
     .bytes =
         [](const Plan& plan, std::int64_t /*capacity*/) {
           constexpr std::uint64_t kEach = 9 * sizeof(double) + 80;  // And five lists of distances.
           return ObserverKind::Bytes{
               .on_host = plan.config.output.profiles ? kEach * plan.labels->count : 0};
         },
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       if (context.files == nullptr || !context.plan.config.output.profiles) return nullptr;
       return std::make_unique<ProfileObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
