// The pictures of a run, in order of time and on one colour scale. Each file has a scale of its
// own, since it is written before the later ones are known.

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {
namespace {

struct ReadPicture {
  PictureInfo info;
  std::vector<std::uint8_t> shades;
};

/// Without those that somebody has moved or changed.
std::vector<ReadPicture> read_pictures(std::vector<PictureResult> results) {
  std::ranges::sort(results, {}, [](const PictureResult& result) { return result.info.time; });
  std::vector<ReadPicture> pictures;
  for (const PictureResult& result : evenly_chosen(results)) {
    std::ostringstream png;
    png << std::ifstream(result.file, std::ios::binary).rdbuf();
    pictures.push_back({result.info, shades_of(png.str(), result.info.size)});
    if (pictures.back().shades.empty()) pictures.pop_back();
  }
  return pictures;
}

struct ColourScale {
  double darkest = INFINITY;
  double brightest = 0;
};

/// It spans them all, but starts no lower than a picture that has lost its faintest parts: that
/// one's empty sky would get a colour.
ColourScale common_scale(const std::vector<ReadPicture>& pictures) {
  ColourScale scale;
  double clipped = 0;
  for (const ReadPicture& picture : pictures) {
    const PictureInfo& info = picture.info;
    scale = {std::min(scale.darkest, info.darkest), std::max(scale.brightest, info.brightest)};
    if (std::log2(info.brightest / info.darkest) > PictureInfo::kMostOctaves - 1e-6)
      clipped = std::max(clipped, info.darkest);
  }
  scale.darkest = std::max(scale.darkest, clipped);
  return scale;
}

void shade_anew(ReadPicture& picture, const ColourScale& scale) {
  PictureInfo& info = picture.info;
  std::array<std::uint8_t, 256> shade_of{};
  for (int shade = 0; shade < 256; ++shade) {
    const double density = info.darkest * std::pow(info.brightest / info.darkest, shade / 255.0);
    const double share =
        std::log(density / scale.darkest) / std::log(scale.brightest / scale.darkest);
    shade_of[shade] = static_cast<std::uint8_t>(std::lround(255 * std::clamp(share, 0.0, 1.0)));
  }
  for (std::uint8_t& shade : picture.shades) shade = shade_of[shade];
  info.darkest = scale.darkest;
  info.brightest = scale.brightest;
}

/// A round length of up to a third of the picture.
std::string scale_bar(double width, const Notation& words) {
  const double most = width / 3;
  const double decade = std::pow(10, std::floor(std::log10(most)));
  const double length = decade * (most >= 5 * decade ? 5 : most >= 2 * decade ? 2 : 1);
  return fmt::format(R"(<span class="length" style="width:{:.2f}%">{}</span>)",
                     100 * length / width, escaped(words.distance(length)));
}

std::string figure(const ReadPicture& picture, const Notation& words, bool names_centre) {
  const PictureInfo& info = picture.info;
  const auto middle = [&](double edge) {  // To about a hundredth of the width.
    const double grain = std::pow(10, std::round(std::log10(info.width / 100)));
    return number(std::round((edge + info.width / 2) / grain) * grain, 6);
  };
  const std::string centre =
      names_centre ? fmt::format("<small>centre ({}, {}) {}</small>", middle(info.left),
                                 middle(info.bottom), escaped(words.length))
                   : "";
  return fmt::format(
      R"(<figure><img alt="Projected density at {0}" width="{1}" height="{1}" )"
      R"(src="data:image/png;base64,{2}"><figcaption>{0}{3}</figcaption>{4}</figure>)",
      words.moment(info.time), info.size, base64(as_png(info, picture.shades)), centre,
      scale_bar(info.width, words));
}

}  // namespace

PictureGrid picture_grid(const Universe& universe, const std::vector<PictureResult>& results,
                         Framing framing) {
  std::vector<ReadPicture> pictures = read_pictures(results);
  if (pictures.empty()) return {};
  const Notation words(universe);
  const ColourScale scale = common_scale(pictures);
  const double width = pictures.front().info.width;
  bool has_one_width = true;
  std::string figures;
  for (ReadPicture& picture : pictures) {
    shade_anew(picture, scale);
    figures += figure(picture, words, framing == Framing::located);
    has_one_width = has_one_width && std::abs(picture.info.width / width - 1) < 1e-3;
  }
  const std::size_t count = pictures.size();
  const std::size_t columns = count == 4 || count == 6 ? count / 2 : count;  // They fill each row.
  const Axis density{with_unit(words.comoving ? "comoving surface density" : "surface density",
                               words.surface_density()),
                     Scale::log};
  return {fmt::format(R"(<div class="pictures{}" style="--columns:{}">{}</div>{})",
                      framing == Framing::strip ? " strips" : "", columns, figures,
                      colour_bar(density, scale.darkest * words.mass_factor,
                                 scale.brightest * words.mass_factor)),
          has_one_width ? fmt::format("The view is {} wide.", words.distance(width))
                        : "The view widens or narrows with the system: see the scale bars."};
}

std::string pictures_section(const RunRecord& run) {
  const auto [html, width] =
      picture_grid(run.universe, run.analyses.pictures,
                   run.universe.isolated ? Framing::located : Framing::plain);
  return section("Projected density",
                 card("", html, "Seen along z, with x to the right and y up. " + width));
}

}  // namespace gpusim::html
