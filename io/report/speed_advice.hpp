#pragma once

#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/output/stage_totals.hpp"

namespace gpusim {

struct Advice {
  double share;  ///< Of the whole run's time that it is about.
  std::string observation;
  std::string remedy;
};

/// For the parts of a run that took a tenth of its time or more, the largest first.
std::vector<Advice> speed_advice(const Config& config, const TimingReport& timings,
                                 const std::vector<StageSummary>& stages);

}  // namespace gpusim
