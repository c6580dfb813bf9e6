#pragma once

#include <memory>
#include <vector>

namespace gpusim {

struct ColumnSpec;
struct ForceTargets;

/// A force besides the particles' own gravity. It counts in the kicks, the adaptive steps, the
/// energy, and the accelerations and potentials that are read out.
class ForceTerm {
 public:
  /// A slow term is evaluated only with TreePM's long-range force. The other methods have one
  /// level.
  enum class Level { fast, slow };

  virtual ~ForceTerm() = default;

  /// Of its stage in the timings.
  [[nodiscard]] virtual const char* name() const = 0;
  [[nodiscard]] virtual Level level() const { return Level::fast; }

  /// The values that it keeps for each particle: see layouts/declared_column.hpp. By default, none.
  [[nodiscard]] virtual std::vector<ColumnSpec> columns() const;

  /// Adds to the sums of the targets, as add_field() in kernels/gravity/external_field.cuh does.
  virtual void accumulate(const ForceTargets& targets) = 0;
};

using ForceTerms = std::vector<std::shared_ptr<ForceTerm>>;

}  // namespace gpusim
