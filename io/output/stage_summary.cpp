#include "io/output/stage_summary.hpp"

#include <algorithm>

namespace gpusim {
namespace {

using Calls = std::vector<const StageCall*>;

StageSummary summarise(Calls calls) {
  const StageCall& first = *calls.front();
  StageSummary summary{first.stage, first.variant, first.in_loop, std::ssize(calls)};
  std::uint64_t total_bytes = 0;
  for (const StageCall* call : calls) {
    summary.total_ms += call->ms;
    total_bytes += call->bytes;
  }
  summary.bytes = total_bytes / calls.size();
  if (summary.total_ms > 0) {
    summary.gb_per_s = static_cast<double>(total_bytes) / summary.total_ms / 1e6;
  }
  std::sort(calls.begin(), calls.end(),
            [](const StageCall* a, const StageCall* b) { return a->ms < b->ms; });
  summary.median_ms = (calls[(calls.size() - 1) / 2]->ms + calls[calls.size() / 2]->ms) / 2;
  return summary;
}

}  // namespace

std::vector<StageSummary> summarise_stages(const std::vector<StageCall>& calls) {
  std::vector<Calls> groups;
  for (const StageCall& call : calls) {
    const auto group = std::find_if(groups.begin(), groups.end(), [&](const Calls& members) {
      const StageCall& first = *members.front();
      return first.stage == call.stage && first.variant == call.variant &&
             first.in_loop == call.in_loop;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&call);
  }
  std::vector<StageSummary> summaries;
  summaries.reserve(groups.size());
  for (Calls& group : groups) summaries.push_back(summarise(std::move(group)));
  return summaries;
}

}  // namespace gpusim
