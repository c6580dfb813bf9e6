#include "io/report/run_page.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/config/value_names.hpp"
#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim {
namespace {

std::string title(const RunRecord& run) {
  const html::Notation words(run.universe);
  const std::string particles = html::count(run.timings.particles) + " particles";
  if (!run.config.external.empty()) return particles + " in an external potential";
  if (run.universe.isolated) return particles + " in open space";
  return !words.has_units()
             ? fmt::format("{} in a periodic box of side {:g}", particles, run.universe.box_size)
             : fmt::format("{} in {}", particles, words.distance(run.universe.box_size));
}

std::string subtitle(const RunRecord& run) {
  const html::Notation words(run.universe);
  const TimeConfig& time = run.config.time;
  const GravityConfig& gravity = run.config.gravity;
  std::string text = run.config.input ? run.config.input->file.filename().string() + ", "
                                      : std::string("Generated, ");
  text +=
      run.timings.steps == 0
          ? "at " + words.moment(*time.start)
          : fmt::format("from {} to {} by {}", words.moment(*time.start), words.moment(*time.end),
                        config::name_in(config::integrator_names, time.integrator));
  text +=
      gravity.method == GravityMethod::none
          ? ". Without gravity of their own"
          : fmt::format(". Gravity by {}", config::name_in(config::method_names, gravity.method));
  if (gravity.mesh) text += fmt::format(" on a {}³ mesh", *gravity.mesh);
  const int ranks = run.timings.ranks;
  return fmt::format(
      "{}. On {}{}.", text, run.timings.device_name,
      ranks > 1 ? fmt::format(", with {} ranks; the times are the first's", ranks) : "");
}

/// The run's errors and warnings, and then what else its checks found.
std::vector<Check> checks_of(const RunRecord& run) {
  std::vector<Check> checks;
  const std::vector<std::string>& errors = run.timings.failed_checks;
  for (const std::string& text : errors) checks.push_back({Verdict::error, text});
  for (const std::string& text : run.timings.warnings) {
    if (std::ranges::count(errors, text) == 0) checks.push_back({Verdict::warning, text});
  }
  for (const Check& check : run.analyses.checks) {
    if (std::ranges::count(run.timings.warnings, check.text) == 0) checks.push_back(check);
  }
  return checks;
}

std::string headline_figures(const RunRecord& run) {
  const TimingReport& timings = run.timings;
  const auto bytes = static_cast<double>(timings.peak_device_bytes);
  std::vector<html::Fact> facts{{"Steps", html::count(timings.steps)}};
  if (timings.forces > 0) {
    facts.push_back(
        {"Time of a step", html::duration(timings.loop_ms / static_cast<double>(timings.forces))});
  }
  facts.push_back({"Whole run", html::duration(1e3 * timings.wall_s)});
  facts.push_back({"Peak memory", bytes < 1e9 ? html::number(bytes / 1e6) + " MB"
                                              : html::number(bytes / 1e9) + " GB"});
  if (!run.analyses.halos.empty()) {
    facts.push_back({"Halos", html::count(run.analyses.halos.back().count)});
  }
  int warnings = 0;
  for (const Check& check : checks_of(run)) warnings += check.verdict == Verdict::warning;
  facts.push_back({"Warnings", warnings == 0 ? "none" : html::count(warnings)});
  if (!timings.failed_checks.empty())
    facts.push_back({"Failed checks", html::count(std::ssize(timings.failed_checks))});
  return html::facts(facts);
}

/// For sentences that are the log's too, whose numbers are in the config's units.
std::string units_caption(const RunRecord& run) {
  const html::Notation words(run.universe);
  if (!words.has_units()) return "Lengths and times are in code units.";
  if (words.comoving)
    return fmt::format("Lengths are comoving, in {}, and k is in {}.", words.length,
                       words.length_to(-1));
  return fmt::format("Lengths are in {}, and times in the config's unit of {} {}.", words.length,
                     html::number(words.time_factor, 4), words.time);
}

std::string checks_section(const RunRecord& run) {
  const std::vector<Check> checks = checks_of(run);
  if (checks.empty()) return {};
  constexpr std::array kVerdicts{"passed", "warning", "note", "failed"};
  std::string list;
  for (const Check& check : checks) {
    const char* const verdict = kVerdicts.at(static_cast<int>(check.verdict));
    list += fmt::format(R"(<li><b class="{}">{}</b><span>{}</span></li>)",
                        check.verdict == Verdict::error ? "warning" : verdict, verdict,
                        html::escaped(check.text));
  }
  return html::section("Checks",
                       html::card("", "<ul class=\"checks\">" + list + "</ul>", units_caption(run)),
                       false);
}

/// A choice reads "chose key = value: reason"; other remarks may have neither part.
std::string choices_section(const RunRecord& run) {
  if (run.choices.empty()) return {};
  std::string list;
  for (std::string_view choice : run.choices) {
    if (choice.starts_with("chose ")) choice.remove_prefix(6);
    const std::size_t colon = choice.find(": ");
    list += colon < 80 ? fmt::format("<li><b>{}</b><span>{}</span></li>",
                                     html::escaped(choice.substr(0, colon)),
                                     html::escaped(choice.substr(colon + 2)))
                       : "<li>" + html::escaped(choice) + "</li>";
  }
  return html::section(
      "What gpusim chose",
      html::card("", "<ul class=\"choices\">" + list + "</ul>", units_caption(run)), false);
}

}  // namespace

std::string run_page(const RunRecord& run) {
  const std::string config = html::card(
      "", html::preformatted(to_toml(run.config)),
      fmt::format("Running this repeats the run, which ended with the state_hash {:016x}.",
                  run.timings.state_hash));
  return html::page(
      title(run), subtitle(run),
      headline_figures(run) + choices_section(run) + html::pictures_section(run) +
          checks_section(run) + html::structure_section(run) + html::remnant_section(run) +
          fmt::to_string(fmt::join(run.analyses.sections, "")) + html::accuracy_section(run) +
          html::speed_section(run) + html::section("Config", config, false));
}

}  // namespace gpusim
