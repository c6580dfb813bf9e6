#pragma once

#include <optional>

#include "io/output/output_folder.hpp"
#include "io/output/run_files.hpp"
#include "sim/checkpoint/saved_run.hpp"

// What --resume makes of an output folder. Each function is collective, and throws InputError if
// the folder's run is not the one that the config and its input describe.

namespace gpusim {

/// The config, with what it takes over from the folder's run: the keys that it leaves to a
/// default, and the ends that it goes on from.
Config as_resumed(Config config, const Ranks& ranks, const Log& log);

/// Whether the run is done, up to the config's end. It needs no device, and leaves the folder of a
/// finished run: it calls off any continuation, and removes working files that were left over.
bool is_done_already(const Config& config, const Ranks& ranks, const Log& log);

/// Whether the folder has a finished run that the job does not continue. It changes nothing.
bool is_finished_as_asked(const Job& job);

/// The newest sound checkpoint, or else the finished run that the job continues, if that has its
/// particles. It changes nothing.
std::optional<SavedRun> find_saved_run(const Job& job, const OutputFolder& folder, const Log& log);

/// The first change to the folder, once all is checked. The first rank calls it alone, with the
/// lock.
void reopen_folder(const Job& job, const OutputFolder& folder, bool is_from_start, RunFiles& files,
                   const Log& log);

/// The saved particles, once those of the input are known to be what they were.
ParticleStore resume_particles(const SavedRun& saved, const Job& job, const Log& log);

}  // namespace gpusim
