#pragma once

#include <filesystem>
#include <ostream>

#include "io/config/config.hpp"
#include "io/log.hpp"

// What each command of the program does. Results go to `out`.

namespace gpusim {

void run_command(Config config, bool overwrite, std::ostream& out, const Log& log);

void dry_run_command(Config config, bool overwrite, std::ostream& out, const Log& log);

void generate_command(Config config, const std::filesystem::path& file, bool overwrite,
                      const Log& log);

void list_command(bool as_json, std::ostream& out);

void bench_command(Config config, std::ostream& out, const Log& log);

}  // namespace gpusim
