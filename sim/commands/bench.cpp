#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/output/atomic_file.hpp"
#include "io/report/bench_page.hpp"
#include "sim/bench/benchmark.hpp"
#include "sim/commands/commands.hpp"

namespace gpusim {

void bench_command(Config config, std::ostream& out, const Log& log) {
  namespace fs = std::filesystem;
  const fs::path folder = config.output.dir;
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw InputError(fmt::format("output.dir: {} is not a folder", folder.string()));
  }
  // It makes no analysis, and so needs no memory for one.
  config.output.power_spectrum = config.output.halos = config.output.images = false;
  config.output.frames_every = 0;
  const Job job = prepare_job(std::move(config), Purpose::run, log);
  const BenchReport report = run_benchmark(job, log);
  out << bench_table(report) << std::flush;
  fs::create_directories(folder);
  write_text_file(folder / "bench.json", bench_json(report));
  write_text_file(folder / "bench.html", bench_page(report));
  log.note(fmt::format("wrote {} and bench.html", (folder / "bench.json").string()));
}

}  // namespace gpusim
