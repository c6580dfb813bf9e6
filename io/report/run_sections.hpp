#pragma once

#include <string>
#include <vector>

#include "io/report/notation.hpp"
#include "io/report/plot.hpp"
#include "io/report/run_page.hpp"

// Each section is empty where the run has nothing for it.

namespace gpusim::html {

/// At most `most` items, evenly spread from the first to the last.
template <class T>
std::vector<T> evenly_chosen(const std::vector<T>& items, std::size_t most = 6) {
  if (items.size() <= most) return items;
  std::vector<T> chosen;
  for (std::size_t i = 0; i < most; ++i)
    chosen.push_back(items[i * (items.size() - 1) / (most - 1)]);
  return chosen;
}

/// Up to which k a run vouches for its spectrum at `time`, to 5 %. Infinite if it has no estimate.
double trusted_wave_number(const std::vector<PowerAccuracy>& accuracy, double time);

/// dn / dlog10 M against M, with Poisson errors.
Series mass_function(const Universe& universe, double time,
                     const std::vector<HaloResult::Bin>& bins);

/// A picture may name its centre, or show only a strip along its middle.
enum class Framing { plain, located, strip };

struct PictureGrid {
  std::string html;   ///< Empty without pictures.
  std::string width;  ///< As a sentence.
};

/// Up to six, in order of time and on one colour scale.
PictureGrid picture_grid(const Universe& universe, const std::vector<PictureResult>& results,
                         Framing framing);

std::string pictures_section(const RunRecord& run);
std::string structure_section(const RunRecord& run);
std::string remnant_section(const RunRecord& run);
std::string accuracy_section(const RunRecord& run);
std::string speed_section(const RunRecord& run);

}  // namespace gpusim::html
