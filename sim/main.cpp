#include <csignal>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

// A value of --set may hold commas, at which cxxopts would otherwise split it.
#define CXXOPTS_VECTOR_DELIMITER '\0'
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <fmt/core.h>

#include "io/error.hpp"
#include "io/version.hpp"
#include "sim/commands/commands.hpp"
#include "sim/run/pipeline.hpp"

namespace gpusim {
namespace {

constexpr const char* kUsage = R"(gpusim evolves particles under gravity, and times every stage.

Usage:
  gpusim --config FILE [--dry-run] [--overwrite]     run a simulation
  gpusim generate --config FILE --out FILE           write its initial conditions
  gpusim bench --config FILE                         time every variant on its particles
  gpusim list [--json]                               show the variants of [pipeline]

Options:
  --config FILE     the TOML file that describes the run
  --set KEY=VALUE   override one key, as in --set gravity.mesh=256; repeatable
  --dry-run         check the config and the input, print the plan, write nothing
  --overwrite       replace earlier output
  --version         print the version
  -h, --help        print this

Exit status: 0 done; 1 failure while running; 2 bad command line, config or input.
)";

cxxopts::ParseResult parse(int argc, char** argv) {
  cxxopts::Options options("gpusim");
  auto add = options.add_options();
  for (const char* flag : {"dry-run", "overwrite", "json", "version", "h,help"}) add(flag, "");
  for (const char* text : {"command", "config", "out"})
    add(text, "", cxxopts::value<std::string>());
  add("set", "", cxxopts::value<std::vector<std::string>>());
  options.parse_positional("command");
  try {
    return options.parse(argc, argv);
  } catch (const std::exception& fault) {
    throw InputError(fmt::format("{}; see gpusim --help", fault.what()));
  }
}

/// Returns the command, once it is known to take every option given.
std::string checked_command(const cxxopts::ParseResult& arguments) {
  const std::map<std::string, std::set<std::string>> options_of{
      {"run", {"config", "set", "dry-run", "overwrite"}},
      {"generate", {"config", "set", "out", "overwrite"}},
      {"bench", {"config", "set", "overwrite"}},
      {"list", {"json"}}};
  std::string command =
      arguments.count("command") > 0 ? arguments["command"].as<std::string>() : "run";
  const auto allowed = options_of.find(command);
  if (allowed == options_of.end()) {
    throw InputError(fmt::format(
        "unknown command \"{}\": the commands are generate, bench and list, and a run takes "
        "--config FILE",
        command));
  }
  if (!arguments.unmatched().empty()) {
    throw InputError(fmt::format("unexpected argument \"{}\"", arguments.unmatched().front()));
  }
  for (const cxxopts::KeyValue& argument : arguments.arguments()) {
    const std::string& option = argument.key();
    if (option != "command" && !allowed->second.contains(option)) {
      throw InputError(fmt::format("--{} does not go with {}", option, command));
    }
    if (option != "set" && arguments.count(option) > 1) {
      throw InputError(fmt::format("--{} is given more than once", option));
    }
  }
  return command;
}

std::string required(const cxxopts::ParseResult& arguments, const std::string& option) {
  if (arguments.count(option) == 0) {
    throw InputError(fmt::format("--{} FILE is missing; see gpusim --help", option));
  }
  return arguments[option].as<std::string>();
}

void dispatch(int argc, char** argv) {
  const cxxopts::ParseResult arguments = parse(argc, argv);
  const auto flag = [&](const char* name) { return arguments[name].as<bool>(); };
  if (flag("help") || flag("version")) {
    std::cout << (flag("help") ? kUsage
                               : fmt::format("gpusim {} (commit {})\n", version(), commit()));
    return;
  }
  const std::string command = checked_command(arguments);
  if (command == "list") return list_command(flag("json"), std::cout);

  std::vector<std::string> overrides;
  if (arguments.count("set") > 0) overrides = arguments["set"].as<std::vector<std::string>>();
  const Config config = load_config(required(arguments, "config"), overrides, pipeline_choices());
  const Log log(std::cerr);
  if (command == "generate") {
    generate_command(config, required(arguments, "out"), flag("overwrite"), log);
  } else if (command == "bench") {
    bench_command(config, std::cout, log);
  } else if (flag("dry-run")) {
    dry_run_command(config, flag("overwrite"), std::cout, log);
  } else {
    run_command(config, flag("overwrite"), std::cout, log);
  }
}

}  // namespace
}  // namespace gpusim

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // Past a limit on file size, a write fails and says so.
  try {
    gpusim::dispatch(argc, argv);
    return 0;
  } catch (const gpusim::InputError& fault) {
    std::cerr << "error: " << fault.what() << '\n';
    return 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: the host is out of memory\n";
    return 1;
  } catch (const std::exception& fault) {
    std::cerr << "error: " << fault.what() << '\n';
    return 1;
  }
}
