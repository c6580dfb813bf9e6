#include "sim/engine/run_warnings.hpp"

#include <algorithm>
#include <sstream>

namespace gpusim {

const std::vector<std::string>& RunWarnings::collect() {
  std::string own;
  for (const std::string& text : log_.take_warnings()) own += text + '\0';
  const std::vector<std::string> of_ranks = ranks_.gather(own);
  for (int rank = 0; rank < ranks_.count; ++rank) {
    std::istringstream texts(of_ranks[rank]);
    for (std::string text; std::getline(texts, text, '\0');) {
      if (add_warning(all_, text) && rank != ranks_.rank) log_.warn(text);
    }
  }
  return all_;
}

void RunWarnings::keep_to_this_process() {
  const std::ptrdiff_t known = std::ssize(all_);
  collect();
  of_this_process_.insert(of_this_process_.end(), all_.begin() + known, all_.end());
}

std::vector<std::string> RunWarnings::events(const std::vector<std::string>& of_checks) {
  std::vector<std::string> texts = collect();
  std::erase_if(texts, [&](const std::string& text) {
    return std::ranges::count(of_this_process_, text) + std::ranges::count(of_checks, text) > 0;
  });
  return texts;
}

void RunWarnings::repeat(const std::vector<std::string>& earlier) {
  collect();
  for (const std::string& text : earlier) {
    if (add_warning(all_, text)) log_.warn(text);
  }
}

}  // namespace gpusim
