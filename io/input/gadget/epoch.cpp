#include "io/input/gadget/epoch.hpp"

#include <cmath>

namespace gpusim {
namespace {

/// Loose, because headers are often typed with three or four digits.
bool agree(std::optional<double> scale_factor, std::optional<double> redshift) {
  return scale_factor && redshift && std::abs(*scale_factor * (1 + *redshift) - 1) < 2e-3;
}

bool looks_comoving(const HeaderTimes& header, const FileFacts& facts) {
  const bool has_matter = facts.cosmology.omega_m.value_or(0) > 0;
  const bool has_box = !facts.box_sides.empty();
  if (!header.redshift) {
    return (has_matter && has_box && header.time.value_or(0) > 0) ||
           header.scale_factor.value_or(1) != 1;
  }
  const bool consistent =
      agree(header.time, header.redshift) || agree(header.scale_factor, header.redshift);
  // A static run writes redshift 0, and passes through time 1 like any other.
  if (*header.redshift == 0) return consistent && has_matter && has_box;
  return consistent || has_matter;
}

std::optional<double> scale_factor_of(const HeaderTimes& header, Remarks& remarks) {
  if (agree(header.scale_factor, header.redshift)) return header.scale_factor;
  // MUSIC stores the redshift under the name Scale-factor.
  if (agree(header.time, header.redshift) || agree(header.time, header.scale_factor)) {
    return header.time;
  }
  const std::optional<double> stated = header.scale_factor ? header.scale_factor : header.time;
  if (!header.redshift) return stated;
  if (stated.value_or(0) == 0) return 1 / (1 + *header.redshift);
  remarks.warn("the header's scale factor {} and its Redshift {} disagree, so neither is used",
               *stated, *header.redshift);
  return std::nullopt;
}

}  // namespace

void resolve_epoch(const HeaderTimes& header, FileFacts& facts, Remarks& remarks) {
  if (header.comoving) {
    facts.comoving = *header.comoving ? Comoving::yes : Comoving::no;
  } else {
    facts.comoving = looks_comoving(header, facts) ? Comoving::likely : Comoving::unknown;
  }
  CosmologyConfig& cosmology = facts.cosmology;
  if (facts.comoving == Comoving::no || facts.comoving == Comoving::unknown) {
    facts.time = header.time;
    cosmology = {};
    return;
  }
  facts.time = scale_factor_of(header, remarks);
  // Writers leave at zero what they do not know.
  if (cosmology.omega_m.value_or(0) == 0) cosmology.omega_m = cosmology.omega_lambda = std::nullopt;
  for (std::optional<double>* value : {&cosmology.h, &cosmology.omega_b, &cosmology.sigma8}) {
    if (*value == 0.0) value->reset();
  }
  if (cosmology.omega_lambda) cosmology.omega_lambda = without_token(*cosmology.omega_lambda);
}

}  // namespace gpusim
