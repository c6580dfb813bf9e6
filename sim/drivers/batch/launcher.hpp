#pragma once

namespace gpusim {

/// `gpusim launch`: runs `command`, a launcher such as mpirun or srun with its arguments and a null
/// pointer after them, and returns its exit status. On SIGTERM a launcher kills its ranks, so it is
/// kept from that signal, and is sent SIGUSR1 in its place. That it passes on.
int run_launcher(char** command);

}  // namespace gpusim
