#include <charconv>
#include <csignal>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// A value of --set may hold commas, at which cxxopts would otherwise split it.
#define CXXOPTS_VECTOR_DELIMITER '\0'
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "io/version.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "sim/checkpoint/stop_request.hpp"
#include "sim/drivers/batch/launcher.hpp"
#include "sim/drivers/batch/sweep_overwrite.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/drivers/commands/noise.hpp"
#include "sim/drivers/verify/verify_command.hpp"
#include "sim/engine/device_choice.hpp"
#include "sim/gravity/plugins.hpp"

namespace gpusim {
namespace {

constexpr const char* kUsage = R"(gpusim evolves particles under gravity, and times every stage.

Usage:
  gpusim --config FILE [--resume | --overwrite]      run a simulation
  mpirun -n R gpusim --config FILE                   run it on R GPUs, or R sets of cores
  gpusim launch mpirun -n R gpusim --config FILE     the same, and SIGTERM gives a checkpoint
  gpusim verify --config FILE                        measure its errors against a tighter twin
  gpusim sweep --config FILE                         run the unfinished members of [sweep]
  gpusim generate --config FILE --out FILE           write its initial conditions
  gpusim generate --config FILE --noise FILE         write their white noise, as .npy or .hdf5
  gpusim bench --config FILE                         time every stage and variant on its particles
  gpusim compare A B [--threshold PERCENT]           two runs or benchmarks, stage by stage
  gpusim list [--json] [--config FILE]               show the variants of [pipeline]
  gpusim keys [--json]                               show the keys of a config

Options:
  --config FILE     the TOML file that describes the run
  --set KEY=VALUE   override one key, as in --set gravity.mesh=256; repeatable
  --dry-run         check the config and the input, print the plan, write nothing
  --gpu-memory GB   with --dry-run: say how many GPUs of that size the run needs
  --overwrite       replace earlier output
  --resume          go on from the newest sound checkpoint, if there is one
  --index K         sweep: run member K alone, counting from 0
  --slurm           sweep: write a Slurm job-array script, and run nothing
  --status          sweep: show how far the members are, and run nothing
  --threshold P     compare: how many per cent slower a stage of B may be; 5 by default
  --only NAMES      bench: time only these, as in deposit,layout=aos,precision; repeatable
  --sizes LIST      bench: at several values of generate.per_side or count, as in 48,64..256
  --noise P         bench: repeat until a median is known to so many per cent; 1 by default
  --seconds S       bench: or until the rows have taken so long each; 0.5 by default
  --version         print the version, the commit and the GPUs that it was built for
  -h, --help        print this

Exit status: 0 done; 1 failure while running; 2 bad command line, config or input;
3 compare found a slower stage; 4 the outputs are written, but a check failed although gpusim
chose every setting that it depends on, or verify found [accuracy] missed; 75 stopped early
with a checkpoint, by SIGTERM, SIGUSR1, SIGINT or a time limit.
)";

cxxopts::ParseResult parse(int argc, char** argv) {
  cxxopts::Options options("gpusim");
  auto add = options.add_options();
  for (const char* flag :
       {"dry-run", "overwrite", "resume", "slurm", "status", "json", "version", "h,help"})
    add(flag, "");
  for (const char* text : {"command", "config", "out", "index", "gpu-memory", "threshold", "noise",
                           "seconds", "sizes"})
    add(text, "", cxxopts::value<std::string>());
  for (const char* list : {"set", "only"})
    add(list, "", cxxopts::value<std::vector<std::string>>());
  options.parse_positional("command");
  try {
    return options.parse(argc, argv);
  } catch (const std::exception& fault) {
    refuse("{}; see gpusim --help", fault.what());
  }
}

/// Returns the command, once it is known to take every option given.
std::string checked_command(const cxxopts::ParseResult& arguments) {
  const std::map<std::string, std::set<std::string>> options_of{
      {"run", {"config", "set", "dry-run", "gpu-memory", "overwrite", "resume"}},
      {"sweep", {"config", "set", "dry-run", "overwrite", "resume", "index", "slurm", "status"}},
      {"verify", {"config", "set", "dry-run", "overwrite", "resume"}},
      {"generate", {"config", "set", "out", "noise", "overwrite"}},
      {"bench", {"config", "set", "overwrite", "noise", "seconds", "only", "sizes"}},
      {"compare", {"threshold"}},
      {"list", {"json", "config", "set"}},
      {"keys", {"json"}}};
  std::string command =
      arguments.count("command") > 0 ? arguments["command"].as<std::string>() : "run";
  const auto allowed = options_of.find(command);
  if (allowed == options_of.end()) {
    refuse(
        "unknown command \"{}\": the commands are verify, sweep, generate, bench, compare, list "
        "and keys, "
        "and a run takes --config FILE",
        command);
  }
  if (command != "compare" && !arguments.unmatched().empty())
    refuse("unexpected argument \"{}\"", arguments.unmatched().front());
  for (const cxxopts::KeyValue& argument : arguments.arguments()) {
    const std::string& option = argument.key();
    if (option != "command" && !allowed->second.contains(option))
      refuse("--{} does not go with {}", option, command);
    if (option != "set" && option != "only" && arguments.count(option) > 1)
      refuse("--{} is given more than once", option);
  }
  return command;
}

std::string required(const cxxopts::ParseResult& arguments, const std::string& option) {
  if (arguments.count(option) == 0) refuse("--{} FILE is missing; see gpusim --help", option);
  return arguments[option].as<std::string>();
}

void at_most_one_of(const cxxopts::ParseResult& arguments,
                    const std::vector<std::string>& options) {
  std::optional<std::string> given;
  for (const std::string& option : options) {
    if (arguments.count(option) == 0) continue;
    if (given) refuse("--{} does not go with --{}", option, *given);
    given = option;
  }
}

std::int64_t member_index(const std::string& text, const Sweep& sweep) {
  std::int64_t index = -1;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, index).ptr != end || index < 0 || index >= sweep.size())
    refuse("--index {}: expected a member from 0 to {}", text, sweep.size() - 1);
  return index;
}

std::optional<double> gpu_gigabytes(const cxxopts::ParseResult& arguments) {
  if (arguments.count("gpu-memory") == 0) return std::nullopt;
  if (!arguments["dry-run"].as<bool>()) refuse("--gpu-memory goes only with --dry-run");
  const auto text = arguments["gpu-memory"].as<std::string>();
  const std::optional<double> gigabytes = parse_number(text);
  if (gigabytes > 0 && gigabytes < 1e6) return gigabytes;
  refuse("--gpu-memory {}: expected a number of GB, such as 80", text);
}

/// An option's value, which is not negative.
double amount(const cxxopts::ParseResult& arguments, const char* option, const char* what,
              double usual) {
  if (arguments.count(option) == 0) return usual;
  const auto text = arguments[option].as<std::string>();
  const double value = parse_number(text).value_or(-1);
  if (value >= 0 && value < 1e6) return value;
  refuse("--{} {}: expected {}, such as {:g}", option, text, what, usual);
}

Status dispatch_compare(const cxxopts::ParseResult& arguments, std::ostream& out) {
  const std::vector<std::string>& paths = arguments.unmatched();
  if (paths.size() != 2)
    refuse("compare takes two output folders, or two timings.json or bench.json");
  const double per_cent = amount(arguments, "threshold", "a percentage", 5);
  return compare_command(paths[0], paths[1], per_cent / 100, out) ? Status::slower : Status::done;
}

BenchOptions bench_options(const cxxopts::ParseResult& arguments) {
  BenchOptions options{
      {.noise = amount(arguments, "noise", "a percentage", 100 * Effort{}.noise) / 100,
       .seconds = amount(arguments, "seconds", "a number of seconds", Effort{}.seconds)},
      {},
      {}};
  if (arguments.count("only") > 0) options.only = arguments["only"].as<std::vector<std::string>>();
  if (arguments.count("sizes") > 0) options.sizes = arguments["sizes"].as<std::string>();
  return options;
}

void require_one_rank(const Ranks& ranks, const char* command) {
  if (!ranks.are_several()) return;
  refuse("{} stays on one rank: start it without mpirun", command);
}

Status dispatch_sweep(const cxxopts::ParseResult& arguments, const Sweep& sweep, std::ostream& out,
                      const Log& log, const Ranks& ranks) {
  const auto flag = [&](const char* name) { return arguments[name].as<bool>(); };
  at_most_one_of(arguments, {"dry-run", "index", "slurm", "status"});
  at_most_one_of(arguments, {"overwrite", "slurm", "status"});
  if (arguments.count("index") == 0) require_one_rank(ranks, "gpusim sweep without --index");
  if (flag("dry-run")) {
    if (flag("overwrite")) check_overwrite(sweep);
    sweep_dry_run_command(sweep, out, log);
  } else if (flag("slurm")) {
    sweep_slurm_command(sweep, out, log);
  } else if (flag("status")) {
    sweep_status_command(sweep, out);
  } else {
    catch_stop_signals();
    const Earlier earlier = flag("overwrite") ? Earlier::overwrite : Earlier::resume;
    if (arguments.count("index") == 0) return sweep_command(sweep, earlier, out, log);
    const std::int64_t index = member_index(arguments["index"].as<std::string>(), sweep);
    return sweep_member_command(sweep, index, earlier, out, log, ranks);
  }
  return Status::done;
}

Status dispatch(int argc, char** argv, const Ranks& ranks) {
  std::ostream silence(nullptr);  // The first rank speaks for all.
  std::ostream& out = ranks.is_first() ? std::cout : silence;
  const cxxopts::ParseResult arguments = parse(argc, argv);
  const auto flag = [&](const char* name) { return arguments[name].as<bool>(); };
  if (flag("help") || flag("version")) {
    out << (flag("help")
                ? kUsage
                : fmt::format("gpusim {} (commit {}), {}\n", version(), commit(), gpu_support()));
    return Status::done;
  }
  const std::string command = checked_command(arguments);
  if (command == "compare") return dispatch_compare(arguments, out);
  std::vector<std::string> overrides;
  if (arguments.count("set") > 0) overrides = arguments["set"].as<std::vector<std::string>>();
  if (command == "list" || command == "keys") {
    if (arguments.count("config") > 0 || !overrides.empty())
      choices_for(config::read_document(required(arguments, "config"), overrides), load_plugins);
    (command == "list" ? list_command : keys_command)(flag("json"), out);
    return Status::done;
  }
  at_most_one_of(arguments, {"overwrite", "resume"});
  const std::optional<double> gpu_gb = gpu_gigabytes(arguments);
  respect_cpu_grant();

  const std::string file = required(arguments, "config");
  const Log log(ranks.is_first() ? std::cerr : silence);
  if (command == "sweep") {
    const bool is_for_one = arguments.count("index") > 0;
    const bool is_for_slurm = flag("slurm") || flag("status") || is_for_one;
    const Sweep sweep(load_plugins, file, overrides, is_for_slurm, is_for_one);
    return dispatch_sweep(arguments, sweep, out, log, ranks);
  }

  const Config config = load_config_with_plugins(file, overrides, load_plugins);
  if (config.has_sweep) log.warn("leaving out [sweep], whose members only `gpusim sweep` runs");
  const Earlier earlier = flag("overwrite") ? Earlier::overwrite
                          : flag("resume")  ? Earlier::resume
                                            : Earlier::refuse;
  if (command == "generate" && arguments.count("noise") > 0) {
    at_most_one_of(arguments, {"out", "noise"});
    require_one_rank(ranks, "gpusim generate --noise");
    noise_command(config, required(arguments, "noise"), flag("overwrite"), log);
  } else if (command == "generate") {
    generate_command(config, required(arguments, "out"), flag("overwrite"), log, ranks);
  } else if (command == "bench") {
    require_one_rank(ranks, "gpusim bench");
    const auto load = [&](std::vector<std::string> more) {
      more.insert(more.begin(), overrides.begin(), overrides.end());
      return load_config_with_plugins(file, more, load_plugins);
    };
    bench_command(load, bench_options(arguments), out, log);
  } else if (command == "verify") {
    if (!flag("dry-run")) catch_stop_signals();
    return verify_command(config, flag("overwrite"), flag("dry-run"), out, log, ranks);
  } else if (flag("dry-run")) {
    dry_run_command(config, earlier, out, log, ranks, gpu_gb);
  } else {
    catch_stop_signals();
    return run_command(config, earlier, out, log, ranks);
  }
  return Status::done;
}

/// Or the next file to be opened would take its number, and receive what is printed.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

Ending try_to_run(int argc, char** argv, Ranks& ranks) {
  try {
    if (argc > 1 && std::string_view(argv[1]) == "launch") return {run_launcher(argv + 2)};
    if (is_launched_with_others()) {
      catch_stop_signals();  // A signal that comes while MPI starts must not end one rank.
      ranks = start_ranks();
    }
    const Status status = dispatch(argc, argv, ranks);
    if (!std::cout.flush()) return {1, "cannot write to standard output"};
    return {static_cast<int>(status)};
  } catch (const PeerFailed&) {
    return {};
  } catch (const InputError& fault) {
    return {2, fault.what()};
  } catch (const NoMpi& fault) {
    return {2, fault.what()};
  } catch (const std::bad_alloc&) {
    return {1, "the host is out of memory"};
  } catch (const std::exception& fault) {
    return {1, fault.what()};
  }
}

}  // namespace
}  // namespace gpusim

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // Past a limit on file size, a write fails and says so.
  gpusim::fill_closed_streams();
  gpusim::Ranks ranks;
  const gpusim::Ending ending = gpusim::try_to_run(argc, argv, ranks);
  std::cout.flush();
  return gpusim::end_ranks(ranks, ending,
                           [](const std::string& fault) { std::cerr << "error: " + fault + '\n'; });
}
