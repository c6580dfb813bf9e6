#pragma once

#include <span>
#include <string>

namespace gpusim {

/// A HEALPix map in Mollweide's projection, for the report.
struct SkyPicture {
  static constexpr int kWidth = 720;

  std::string title;
  std::string caption;
  double darkest = 0, brightest = 0;
  std::string png_base64;

  void draw(std::span<const float> map, int nside);

  /// The colour bar shows the map's values times `factor`, as `quantity`.
  [[nodiscard]] std::string card(const std::string& quantity, double factor) const;
};

}  // namespace gpusim
