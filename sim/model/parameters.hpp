#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sim/plan/plan.hpp"

namespace gpusim::model {

/// The cosmological parameters of a model, and the universes that they give.
class Parameters {
 public:
  struct Parameter {
    std::string_view name;
    double Cosmology::*value;
  };

  /// If `is_flat`, omega_lambda follows the others.
  Parameters(const Plan& plan, bool is_flat);

  /// Those that shape this model.
  [[nodiscard]] const std::vector<Parameter>& all() const { return all_; }

  /// The config's, with `changes`. Throws InputError.
  [[nodiscard]] Cosmology with(const std::map<std::string, double>& changes) const;

  /// Unchecked.
  [[nodiscard]] Cosmology shifted(Cosmology cosmology, const Parameter& parameter,
                                  double shift) const;

 private:
  [[nodiscard]] const Parameter& find(std::string_view name) const;
  [[nodiscard]] Cosmology completed(Cosmology cosmology) const;

  Cosmology own_;
  bool is_flat_;
  std::vector<Parameter> all_;
};

}  // namespace gpusim::model
