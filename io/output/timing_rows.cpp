#include "io/output/timing_rows.hpp"

#include <algorithm>

namespace gpusim {

void TimingRows::add(const StageCall& call) {
  if (table_.size() < kMostDetailedBytes) return append(call);
  if (!sums_.empty() && 100 * call.step > 101 * sums_.front().step) append_sums();
  const auto sum = std::ranges::find_if(sums_, [&](const StageCall& each) {
    return each.stage == call.stage && each.variant == call.variant;
  });
  if (sum == sums_.end()) return sums_.push_back(call);
  sum->ms += call.ms;
}

std::uint64_t TimingRows::flush() {
  append_sums();
  table_.flush(files_, log_);
  return table_.size();
}

void TimingRows::append(const StageCall& row) {
  table_.append(timings_line(row));
  if (table_.is_buffer_full()) table_.flush(files_, log_);
}

void TimingRows::append_sums() {
  for (const StageCall& sum : sums_) append(sum);
  sums_.clear();
}

}  // namespace gpusim
