#pragma once

#include <string>
#include <vector>

#include "io/output/profile_file.hpp"
#include "io/report/analysis_results.hpp"

namespace gpusim::html {

/// What the report draws of one moment's profiles. A value that too few particles gave is 0.
struct ProfileSummary {
  struct Bin {
    double radius = 0, density = 0, circular_velocity = 0, sigma_radial = 0;
    double rotation = 0, sigma_r = 0, sigma_z = 0, height = 0;
  };
  struct Type {
    int type = 0;
    bool is_disc = false;
    std::vector<Bin> bins{};
  };

  double time = 0;
  std::vector<Type> types{};
};

ProfileSummary summarise(const Profiles& profiles);

struct BarMoment {
  double time = 0, strength = 0, phase = 0, pattern_speed = 0;
};

/// Of the last summary, beside the first.
std::string profiles_section(const Universe& universe, const std::vector<ProfileSummary>& summaries,
                             const std::vector<BarMoment>& bars);

/// It reads the pictures' files.
std::string disc_section(const Universe& universe, const std::vector<PictureResult>& face_on,
                         const std::vector<PictureResult>& edge_on);

}  // namespace gpusim::html
