#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "io/log.hpp"
#include "io/output/output_folder.hpp"

namespace gpusim {

/// What a continuation changes of a finished run, kept in a subfolder until it has finished too. So
/// it can be called off. A kill at any moment leaves the run either finished or with a valid copy.
/// The caller of a method that writes must hold the folder's lock.
class FinishedCopy {
 public:
  using Sizes = std::map<std::string, std::uintmax_t>;  ///< By file name.

  explicit FinishedCopy(const OutputFolder& run)
      : run_(run), copy_(run.path() / kFinishedCopyName, true, {}) {}

  /// Whether a continuation is under way.
  [[nodiscard]] bool is_valid() const { return !run_.is_finished() && copy_.is_finished(); }

  /// It reads as the finished run, without its outputs.
  [[nodiscard]] const OutputFolder& folder() const { return copy_; }

  /// Of all the files that the finished run had. Empty unless the copy is valid.
  [[nodiscard]] Sizes sizes() const;

  /// The run then counts as unfinished.
  void make() const;

  /// For a run that is done again from its start, and would write over them.
  void take_spools() const;

  /// The run is then finished again. Outputs that were written since move to a new subfolder.
  void restore(const Log& log) const;

 private:
  OutputFolder run_, copy_;
};

}  // namespace gpusim
