#include "sim/plan/survey/neutrinos.hpp"

#include <algorithm>
#include <cmath>

#include "io/checkpoint/checkpoint_file.hpp"
#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "io/output/file_series.hpp"
#include "io/output/output_folder.hpp"
#include "sim/plan/nearly_equal.hpp"
#include "sim/plan/survey/six_digits.hpp"

namespace gpusim {
namespace {

/// An empty list counts: it asks for no massive neutrinos.
bool gives_neutrino_masses(const Config& request) {
  return request.cosmology && (request.gives("cosmology.m_nu") || !request.cosmology->m_nu.empty());
}

/// Enough of a cosmology for the neutrinos' density.
Cosmology neutrinos_of(const std::vector<double>& masses, const CosmologyConfig& given,
                       const CosmologyConfig& stated) {
  Cosmology cosmology;
  cosmology.h = given.h.value_or(stated.h.value_or(cosmology.h));
  cosmology.t_cmb = given.t_cmb.value_or(stated.t_cmb.value_or(0));
  std::ranges::copy(masses, cosmology.m_nu.begin());
  std::ranges::sort(cosmology.m_nu);
  return cosmology;
}

/// The number of particles in the saved state of a run, or 0.
std::int64_t saved_count(const std::filesystem::path& dir) {
  std::vector<std::filesystem::path> states = OutputFolder(dir, true, {}).checkpoints();
  if (const auto end = dir / kEndStateFile.name(); exists(end)) states.push_back(end);
  for (const std::filesystem::path& state : states) {
    try {
      return CheckpointReader(state).entries().value("count", std::int64_t{0});
    } catch (const DamagedCheckpoint&) {
      continue;  // The resume reports it.
    }
  }
  return 0;
}

}  // namespace

CosmologyConfig stated_with_neutrinos(const Config& request, const FileFacts& stated,
                                      Remarks& remarks) {
  const CosmologyConfig given = request.cosmology.value_or(CosmologyConfig{});
  CosmologyConfig keys = stated.cosmology;
  if (gives_neutrino_masses(request)) keys.m_nu = given.m_nu;
  const Cosmology of_file = neutrinos_of(stated.cosmology.m_nu, given, keys);
  const Cosmology of_run = neutrinos_of(keys.m_nu, given, keys);
  const double omega = of_run.neutrinos(1).density;
  if (of_file.has_massive_neutrinos() && of_file.m_nu != of_run.m_nu) {
    remarks.warn("cosmology.m_nu overrides the input's");
  } else if (stated.omega_neutrinos > 0) {
    // Codes differ by 1 % in the neutrinos' number. The curvature must stay the file's.
    if (nearly_equal(omega, stated.omega_neutrinos, 0.05)) {
      if (keys.omega_lambda) *keys.omega_lambda += to_six_digits(stated.omega_neutrinos - omega);
    } else if (gives_neutrino_masses(request)) {
      remarks.warn("cosmology.m_nu gives neutrinos of density {:.4g}, and the input has {:.4g}",
                   omega, stated.omega_neutrinos);
    } else {
      refuse(
          "cosmology.m_nu: missing; the input has Omega_nu_0 = {:.4g}, and no three masses that "
          "give it; state masses that add up to {:.4g} eV",
          stated.omega_neutrinos, stated.omega_neutrinos / of_run.omega_per_electronvolt());
    }
  } else if (const auto lambda = given.omega_lambda ? given.omega_lambda : keys.omega_lambda;
             !of_file.has_massive_neutrinos() && !given.omega_m && keys.omega_m && lambda &&
             std::abs(1 - *keys.omega_m - *lambda) < omega / 2) {
    // The header is flat without them. check_neutrino_share() sees whether the particles agree.
    *keys.omega_m -= to_six_digits(omega);
    remarks.note("the input's Omega0 includes the neutrinos, so omega_m = {:.6g}", *keys.omega_m);
  }
  return keys;
}

ParticleFile without_neutrino_particles(ParticleFile file, const Config& request,
                                        const Ranks& ranks, Remarks& remarks) {
  const FileFacts& facts = file.facts;
  const bool may_be_comoving =
      request.cosmology || facts.comoving == Comoving::yes || facts.comoving == Comoving::likely;
  const auto range = std::ranges::find(file.types, facts.neutrino_type, &TypeRange::type);
  if (!may_be_comoving || range == file.types.end() || file.types.size() == 1) return file;
  const int type = range->type;
  const bool is_given = gives_neutrino_masses(request);
  if (!neutrinos_of(is_given ? request.cosmology->m_nu : facts.cosmology.m_nu, {}, {})
           .has_massive_neutrinos()) {
    if (!is_given) {
      refuse(
          "cosmology.m_nu: missing; type {} of the input is neutrinos, whose gravity gpusim finds "
          "from their masses; an empty list runs them as ordinary particles",
          type);
    }
    remarks.warn("type {} is neutrinos, and without cosmology.m_nu runs as ordinary matter", type);
    return file;
  }
  if (request.is_resumed &&
      ranks.any(ranks.is_first() && saved_count(request.output.dir) == file.count)) {
    remarks.warn("type {} is neutrinos, and stays in this run, which began with them", type);
    return file;
  }
  remarks.note("type {} is neutrinos, and is left out: their linear response takes its place",
               type);
  file.count -= range->count;
  file.types.erase(range);
  std::erase_if(file.blocks, [&](const ParticleBlock& block) { return block.type == type; });
  return file;
}

void check_neutrino_share(const Config& request, const Universe& universe, double total_mass) {
  if (!request.input || !request.input->check_mass || !universe.cosmology || request.is_resumed)
    return;
  const Cosmology& cosmology = *universe.cosmology;
  const double weighed =
      total_mass * 8 * M_PI * universe.gravitational_constant /
      (3 * std::pow(universe.hubble_constant, 2) * std::pow(universe.box_size, 3));
  const double omega = cosmology.neutrinos(1).density, lack = cosmology.omega_m - weighed;
  const std::string fault = fmt::format("{}: the particles' mass means omega_m = {:.6g}",
                                        request.input->file.string(), weighed);
  constexpr std::string_view kAnyway = "input.check_mass = false runs it anyway";
  // The lightest neutrinos, of 0.06 eV in all, are 0.45 % of the matter. Beyond 1 %, the total mass
  // has its own check; and constants differ by up to 0.1 % between codes.
  if (const double share = lack / cosmology.omega_m; omega == 0 && request.time.steps != 0 &&
                                                     !gives_neutrino_masses(request) &&
                                                     share > 0.0035 && share <= 0.01) {
    refuse(
        "{}, not {:.6g}; if neutrinos make up the rest, set cosmology.m_nu to {:.2g} eV in all; {}",
        fault, cosmology.omega_m, lack / cosmology.omega_per_electronvolt(), kAnyway);
  }
  if (omega < 0.002 * cosmology.omega_m) return;
  if (std::abs(lack - omega) < omega / 3) {
    refuse("{}, so {:.6g} includes the neutrinos; give the first as cosmology.omega_m; {}", fault,
           cosmology.omega_m, kAnyway);
  }
  if (std::abs(lack + omega) < omega / 3) {
    refuse(
        "{}, which includes the neutrinos, so cosmology.m_nu would count them twice; leave it out, "
        "or state cosmology.omega_m and cosmology.omega_lambda without them; {}",
        fault, kAnyway);
  }
}

}  // namespace gpusim
