#include "io/output/profile_file.hpp"

#include <cmath>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/output/atomic_file.hpp"
#include "io/output/universe_record.hpp"

namespace gpusim {

void write_profiles(const std::filesystem::path& file, const Profiles& profiles,
                    const Universe& universe) {
  const auto cells = [](std::initializer_list<double> values) {
    std::string line;
    for (const double value : values)
      line += std::isnan(value) ? ",nan" : fmt::format(",{:.9g}", value);
    return line;
  };
  const RecordColumns record = record_as_columns(universe);
  std::string text =
      "type,radius,inner,outer,count,enclosed_mass,density,circular_velocity,sigma_radial,"
      "sigma_tangential,ring_count,surface_density,height,rotation,sigma_R,sigma_phi,sigma_z,a2,"
      "a2_phase,bar_aperture,bar_strength,bar_phase,pattern_speed,centre_x,centre_y,centre_z,"
      "axis_x,axis_y,axis_z,time" +
      record.titles + '\n';
  const std::string of_all =
      fmt::format(",{},{:.9g},{}{}\n", fmt::join(profiles.centre, ","),
                  fmt::join(profiles.axis, ","), profiles.time, record.values);
  for (const auto& [type, bins, bar] : profiles.types) {
    for (const ProfileBin& bin : bins) {
      text += fmt::format(
          "{}{},{}{},{}{}{}{}", type, cells({bin.radius, bin.inner, bin.outer}), bin.count,
          cells({bin.enclosed_mass, bin.density, bin.circular_velocity, bin.sigma_radial,
                 bin.sigma_tangential}),
          bin.ring_count,
          cells({bin.surface_density, bin.height, bin.rotation, bin.sigma_r, bin.sigma_phi,
                 bin.sigma_z, bin.a2, bin.a2_phase}),
          cells({bar.aperture, bar.strength, bar.phase, bar.pattern_speed}), of_all);
    }
  }
  write_text_file(file, text);
}

}  // namespace gpusim
