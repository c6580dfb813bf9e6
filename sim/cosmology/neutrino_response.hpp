#pragma once

#include <vector>

#include "io/universe.hpp"

namespace gpusim {

/// How massive neutrinos follow the matter in linear theory, and what that adds to its growth.
/// Before about the time of equality they are taken to be smooth. Wave numbers are in h/Mpc.
class NeutrinoResponse {
 public:
  explicit NeutrinoResponse(const Cosmology& cosmology);

  /// A function of k at one time.
  class Curve {
   public:
    explicit Curve(std::vector<double> values) : values_(std::move(values)) {}
    double operator()(double k) const;

   private:
    std::vector<double> values_;
  };

  /// The perturbation of all the mass over that of the matter alone. It scales the mesh's force.
  [[nodiscard]] Curve gain(double a) const;

  /// The matter's growth over Background's, in which the neutrinos are smooth.
  [[nodiscard]] Curve extra_growth(double a) const { return at(growths_, a); }

  /// The derivative of its logarithm by ln a.
  [[nodiscard]] Curve extra_rate(double a) const;

 private:
  using Table = std::vector<std::vector<double>>;  ///< By wave number, then by time.

  static Curve at(const Table& table, double a);

  Table gains_, growths_, rates_;
};

}  // namespace gpusim
