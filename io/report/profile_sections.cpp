#include "io/report/profile_sections.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {
namespace {

using SummaryBin = ProfileSummary::Bin;

/// Of one quantity: for every type, each in its own colour, or only for the disc.
struct ProfileCurve {
  double SummaryBin::*value;
  const char* of_disc = nullptr;  ///< Its label there.
  int colour = 0;
};

/// Solid at the last time, and dashed at the first.
std::vector<Series> profile_curves(const std::vector<ProfileSummary>& summaries,
                                   const std::vector<ProfileCurve>& curves, double factor) {
  std::vector<Series> all;
  for (const ProfileSummary& summary : summaries) {
    const bool is_last = &summary == &summaries.back();
    for (const ProfileCurve& curve : curves) {
      for (int i = 0; i < std::ssize(summary.types); ++i) {
        const auto& [type, is_disc, bins] = summary.types[i];
        if (curve.of_disc != nullptr && !is_disc) continue;
        Series series = curve.of_disc != nullptr ? Series{curve.of_disc, {}, curve.colour}
                                                 : Series{fmt::format("type {}", type), {}, i};
        if (!is_last) series = {"", {}, series.colour, Stroke::dashed};
        for (const SummaryBin& bin : bins) {
          if (bin.*curve.value != 0)
            series.points.push_back({bin.radius, factor * bin.*curve.value});
        }
        all.push_back(series);
      }
    }
  }
  return all;
}

constexpr std::int64_t kFewestInBin = 16;

/// The radius at which a type's own galaxy ends: where, beyond its half-mass radius, the particles
/// give out or grow denser again. A companion further out would swamp the plots.
double own_radius(const TypeProfile& profile, std::int64_t ProfileBin::*count,
                  double ProfileBin::*density) {
  const auto last = std::ranges::adjacent_find(profile.bins, [&](const auto& in, const auto& out) {
    return in.inner > profile.bar.aperture &&
           (out.*count < kFewestInBin || out.*density > in.*density);
  });
  return last == profile.bins.end() ? INFINITY : last->outer;
}

std::string bar_cards(const Notation& words, const std::string& speed_unit, double speed_factor,
                      const std::vector<BarMoment>& bars) {
  constexpr double kWeakestBar = 0.1;
  if (bars.size() < 2) return {};
  Series strength{.label = "", .points = {}, .stroke = Stroke::dotted_line}, phase = strength,
                                                                             speed = strength;
  for (const BarMoment& bar : bars) {
    const double time = bar.time * words.time_factor;
    strength.points.push_back({time, bar.strength});
    if (bar.strength < kWeakestBar) continue;
    phase.points.push_back({time, bar.phase});
    speed.points.push_back({time, bar.pattern_speed * speed_factor});
  }
  const std::string unit = words.has_units() ? speed_unit + '/' + words.length : speed_unit;
  return card("Bar strength", plot(words.time_axis(), {"A₂", Scale::from_zero}, {strength}),
              "The disc's second harmonic within its half-mass radius, over its mass there.") +
         card("Bar phase", plot(words.time_axis(), {"phase [radians]"}, {phase}),
              "From the x axis, modulo π, while the strength is over 0.1.") +
         card(
             "Pattern speed",
             plot(words.time_axis(), {with_unit("pattern speed", unit), Scale::from_zero}, {speed}),
             "The rate at which that phase turns, from the velocities at each moment.");
}

}  // namespace

ProfileSummary summarise(const Profiles& profiles) {
  ProfileSummary summary{profiles.time};
  for (const TypeProfile& profile : profiles.types) {
    const bool is_disc = profiles.disc == summary.types.size();
    std::vector<SummaryBin> bins;
    const double shells = own_radius(profile, &ProfileBin::count, &ProfileBin::density);
    const double rings = own_radius(profile, &ProfileBin::ring_count, &ProfileBin::surface_density);
    for (const ProfileBin& bin : profile.bins) {
      const auto known = [&](std::int64_t count, double edge, double value) {
        return count >= kFewestInBin && bin.radius < edge && std::isfinite(value) ? value : 0;
      };
      const auto shell = [&](double value) { return known(bin.count, shells, value); };
      const auto ring = [&](double value) { return known(bin.ring_count, rings, value); };
      bins.push_back({bin.radius, shell(bin.density), shell(bin.circular_velocity),
                      shell(bin.sigma_radial), ring(bin.rotation), ring(bin.sigma_r),
                      ring(bin.sigma_z), ring(bin.height)});
    }
    summary.types.push_back({profile.type, is_disc, bins});
  }
  return summary;
}

std::string profiles_section(const Universe& universe, const std::vector<ProfileSummary>& summaries,
                             const std::vector<BarMoment>& bars) {
  if (summaries.empty()) return {};
  const Notation words(universe);
  const std::string speed = words.has_units() ? "km/s" : Notation::kCodeUnits;
  const double to_speed = words.has_units() ? universe.units->velocity_cm_per_s / 1e5 : 1;
  const std::string density = words.has_units() ? words.mass + ' ' + words.length_to(-3) : speed;
  const auto draw = [&](Scale radius, const Axis& axis, const std::vector<ProfileCurve>& curves,
                        double factor) {
    return plot({with_unit("radius", words.length), radius}, axis,
                profile_curves(summaries, curves, factor));
  };
  const Axis speeds{with_unit("speed", speed), Scale::from_zero};
  std::string when = fmt::format("At {}", words.moment(summaries.back().time));
  if (summaries.size() > 1) when += fmt::format("; dashed, at {}", words.moment(summaries[0].time));
  return section(
      "Profiles",
      card("Density",
           draw(Scale::log, {with_unit("density", density), Scale::log}, {{&SummaryBin::density}},
                words.mass_factor),
           when + ". In shells about the centre.") +
          card("Rotation curve",
               draw(Scale::log, speeds,
                    {{&SummaryBin::circular_velocity},
                     {&SummaryBin::rotation, "the disc's mean rotation", kGrey}},
                    to_speed),
               "The circular velocity, from the whole force on each type's particles.") +
          card("Radial dispersion",
               draw(Scale::log, speeds, {{&SummaryBin::sigma_radial}}, to_speed), "In shells.") +
          card("Dispersions of the disc",
               draw(Scale::from_zero, speeds,
                    {{&SummaryBin::sigma_r, "radial", 0}, {&SummaryBin::sigma_z, "vertical", 1}},
                    to_speed),
               "In rings about its axis.") +
          card("Thickness of the disc",
               draw(Scale::from_zero, {with_unit("rms height", words.length), Scale::from_zero},
                    {{&SummaryBin::height, ""}}, 1),
               "For sech²(z / h), it is 0.907 h.") +
          bar_cards(words, speed, to_speed, bars));
}

std::string disc_section(const Universe& universe, const std::vector<PictureResult>& face_on,
                         const std::vector<PictureResult>& edge_on) {
  return section("The disc",
                 card("From above", picture_grid(universe, face_on, Framing::plain).html,
                      "Along its spin, so that it turns anticlockwise.") +
                     card("From the side", picture_grid(universe, edge_on, Framing::strip).html),
                 false);
}

}  // namespace gpusim::html
