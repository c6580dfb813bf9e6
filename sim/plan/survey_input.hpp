#pragma once

#include <string>

#include "io/error.hpp"
#include "io/input/particle_file.hpp"
#include "io/log.hpp"
#include "sim/initial/particle_source.hpp"
#include "sim/plan/input_facts.hpp"

// The input is surveyed in two stages, so that a run which cannot fit is refused before its masses
// are read. Both are collective, and throw InputError.

namespace gpusim {

struct Input {
  InputFacts facts;
  ParticleSource particles;
  Remarks remarks;  ///< Of the first stage, for log_input().
};

/// Reads the headers and a sample of the positions. `arrays`, if given, stand for input.file.
Input open_input(const Config& request, const Ranks& ranks = {},
                 const ParticleFile* arrays = nullptr);

/// Says what was understood of an input that has been opened.
void log_input(const Config& request, const Input& input, const Log& log);

/// The facts in full: it reads or implies the masses and ids, checks them, and measures what
/// depends on them.
InputFacts survey_input(const Config& request, const Input& input, const Log& log);

/// Calls `work`. If the run is comoving only because the input's header looks so, that may be the
/// real cause of any InputError, which then says so.
template <typename Work>
auto naming_guessed_cosmology(bool is_guessed, Work work) {
  try {
    return work();
  } catch (const InputError& fault) {
    if (!is_guessed) throw;
    throw InputError(std::string(fault.what()) +
                     " (the run is taken as comoving from the Time, Redshift and Omega0 in the "
                     "input's header; time.start = 0 makes it static)");
  }
}

}  // namespace gpusim
