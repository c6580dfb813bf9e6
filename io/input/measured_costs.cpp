#include "io/input/measured_costs.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/input/fault.hpp"

namespace gpusim {
namespace {

using Json = nlohmann::json;

constexpr std::uintmax_t kMostCostBytes = 1 << 20;
constexpr int kMostJsonLevels = 32;
constexpr int kFewestCalls = 3;

/// The library parses any depth, but copies and prints by recursion.
bool is_deeper_than(const Json& json, int levels) {
  const auto is_too_deep = [&](const Json& inner) { return is_deeper_than(inner, levels - 1); };
  return json.is_structured() &&
         (levels == 0 || std::any_of(json.begin(), json.end(), is_too_deep));
}

std::filesystem::path costs_file(const std::filesystem::path& path) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent)) return path;
  for (const char* name : {"timings.json", "bench.json"}) {
    if (std::filesystem::is_regular_file(path / name, absent)) return path / name;
  }
  refuse("{} is neither a file, nor a folder with a finished run's timings.json or a bench.json",
         path.string());
}

void read_run_stages(const Json& json, std::vector<StageCost>& costs) {
  if (const double forces = json.at("forces"); forces > 0) {
    costs.push_back({"whole step", "", json.at("loop_ms").get<double>() / forces, {}, false});
  }
  for (const bool in_loop : {true, false}) {
    for (const Json& stage : json.at("stages")) {
      if (stage.at("in_loop") != in_loop) continue;
      StageCost cost{stage.at("name"), stage.at("variant"), stage.at("median_ms"), std::nullopt,
                     stage.at("calls").get<double>() >= kFewestCalls};
      if (stage.contains("noise_ms")) cost.noise_ms = stage["noise_ms"].get<double>();
      if (!in_loop) cost.name += ", outside the loop";
      costs.push_back(cost);
    }
  }
}

void read_bench_rows(const Json& rows, const char* group, const char* name,
                     std::vector<StageCost>& costs) {
  for (const Json& row : rows) {
    if (row.contains("skipped")) continue;
    const double half_range = (row.at("max_ms").get<double>() - row.at("min_ms").get<double>()) / 2;
    costs.push_back(
        {fmt::format("{}: {}", row.at(group).get<std::string>(), row.at(name).get<std::string>()),
         "", row.at("median_ms"), row.value("noise_ms", half_range)});
  }
}

void read_facts(const Json& json, MeasuredCosts& costs) {
  for (const char* key : {"particles", "mesh", "ranks", "threads"}) {
    if (json.contains(key)) costs.facts.emplace_back(key, fmt::to_string(json[key].get<double>()));
  }
  if (!costs.is_benchmark)
    costs.facts.emplace_back("steps", fmt::to_string(json.at("steps").get<double>()));
  if (json.contains("state")) costs.facts.emplace_back("state", json["state"].dump());
  for (const char* key : {"device_name", "commit", "state_hash"}) {
    costs.facts.emplace_back(key, json.value(key, "unknown"));
  }
  for (const auto& [stage, name] : json.at(costs.is_benchmark ? "baseline" : "pipeline").items()) {
    costs.facts.emplace_back("pipeline." + stage, name.get<std::string>());
  }
}

}  // namespace

MeasuredCosts read_measured_costs(const std::filesystem::path& path) {
  MeasuredCosts costs;
  costs.file = costs_file(path);
  const auto fault = [&](std::string_view why) {
    return InputError(fmt::format("{} cannot be read as a timings.json or bench.json: {}",
                                  costs.file.string(), why));
  };
  if (std::filesystem::file_size(costs.file) > kMostCostBytes) throw fault("it is over 1 MiB");
  std::ifstream stream(costs.file);
  if (!stream) throw fault("it cannot be opened");
  try {
    const Json json = Json::parse(stream);
    if (is_deeper_than(json, kMostJsonLevels))
      throw fault(fmt::format("it is nested over {} levels deep", kMostJsonLevels));
    if (const double schema = json.at("schema"); schema != 1)
      throw fault(fmt::format("its schema is {}, and this build reads 1", schema));
    costs.is_benchmark = json.contains("baseline");
    read_facts(json, costs);
    if (costs.is_benchmark) {
      read_bench_rows(json.value("method_stages", Json::array()), "part", "stage", costs.stages);
      read_bench_rows(json.at("stages"), "stage", "variant", costs.stages);
      read_bench_rows(json.at("steps"), "layout", "order", costs.stages);
      read_bench_rows(json.at("probes"), "question", "name", costs.stages);
    } else {
      read_run_stages(json, costs.stages);
    }
  } catch (const Json::exception& error) {
    throw fault(error.what());
  }
  return costs;
}

}  // namespace gpusim
