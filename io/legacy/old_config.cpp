#include "io/legacy/old_config.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/error.hpp"

// ed31198 and 4d7d3d9 wrote no format.version. 4d7d3d9 had the key defaults.edition instead: 2 for
// its own defaults, and 1 for those of ed31198.

namespace gpusim::legacy {
namespace {

std::string text_of(const KeyTexts& keys, const std::string& key, const std::string& absent) {
  const auto found = keys.find(key);
  return found == keys.end() ? absent : found->second;
}

/// Edition 1's default mesh for a lattice of `per_side`: the least even side with no prime factor
/// over 7 that has a cell for each particle, or eight under TreePM.
long first_mesh(long per_side, bool is_treepm) {
  const long least = is_treepm ? std::max(48L, 2 * per_side) : std::max(16L, per_side);
  for (long side = least + least % 2;; side += 2) {
    long rest = side;
    for (const int factor : {2, 3, 5, 7}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return std::min(side, 4096L);
  }
}

void add_first_edition(const KeyTexts& keys, ConfigUpgrade& upgrade) {
  upgrade.defaults.insert(
      upgrade.defaults.end(),
      {"input.convert_units=false", "particles.subtract_bulk_velocity=false",
       "particles.precision=single", "gravity.green=plain", "gravity.balance_slabs=false",
       "gravity.lattice_correction=false", "time.stepping=shared", "generate.normalise=false",
       "generate.spectrum_redshift=0", "generate.check_spectrum=false"});
  if (!keys.contains("cosmology.m_nu")) upgrade.defaults.emplace_back("cosmology.t_cmb=0");
  if (const long per_side =
          std::strtol(text_of(keys, "generate.per_side", "").c_str(), nullptr, 10);
      per_side > 0 && per_side <= 4096) {
    const bool is_treepm = text_of(keys, "gravity.method", "pm") == "treepm";
    upgrade.defaults.push_back("gravity.mesh=" + std::to_string(first_mesh(per_side, is_treepm)));
  }
  if (text_of(keys, "particles.precision", "") == "auto")
    upgrade.dropped.emplace_back("particles.precision");
  // It wrote the default sigma8 beside any table, and used the table as it was.
  if (text_of(keys, "generate.spectrum", "eisenstein_hu") != "eisenstein_hu" &&
      text_of(keys, "generate.normalise", "false") == "false")
    upgrade.dropped.emplace_back("cosmology.sigma8");
}

}  // namespace

ConfigUpgrade upgrade_config(const KeyTexts& keys, bool is_stored) {
  ConfigUpgrade upgrade{.dropped = {"defaults", "defaults.edition"}, .defaults = {}};
  if (is_stored || keys.contains("defaults.edition"))
    upgrade.defaults = {"lightcone.rotate=false", "generate.equilibrium=false"};
  if (is_stored) upgrade.defaults.emplace_back("input.read_types=false");
  if (is_stored && !keys.contains("format.version"))
    upgrade.defaults.emplace_back("input.old_reading=true");
  if (!keys.contains("defaults.edition") && (!is_stored || keys.contains("format.version"))) {
    // A config.toml of ed31198, run afresh, states all that it had a key for.
    if (!keys.contains("format.version") && keys.contains("pipeline.shuffle_every") &&
        keys.contains("output.subsample_seed")) {
      upgrade.defaults = {"generate.equilibrium=false"};
      if (keys.contains("gravity.assignment")) upgrade.defaults.emplace_back("gravity.green=plain");
    }
    return upgrade;
  }
  const std::string edition = text_of(keys, "defaults.edition", "1");
  if (edition == "1") {
    add_first_edition(keys, upgrade);
  } else if (edition == "2") {
    upgrade.defaults.insert(upgrade.defaults.end(),
                            {"input.convert_units=true", "particles.subtract_bulk_velocity=true",
                             "generate.check_spectrum=true"});
    if (keys.contains("gravity.assignment")) upgrade.defaults.emplace_back("gravity.green=plain");
  } else {
    throw InputError("defaults.edition: expected 1 or 2; a new config leaves it out");
  }
  upgrade.defaults.emplace_back("gravity.method=pm");
  upgrade.defaults.emplace_back("time.integrator=leapfrog");
  return upgrade;
}

}  // namespace gpusim::legacy
