#include "io/output/verification.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/output/universe_record.hpp"
#include "io/output/utc_now.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

using Ordered = nlohmann::ordered_json;

std::string per_cent(double error) { return fmt::format("{:+.2f}%", 100 * error); }

/// Those of the bins at 1/8, 1/4 and 1/2 of the last, and of the last.
std::vector<double> landmarks(const PowerErrors& power) {
  std::vector<double> wave_numbers;
  for (const std::size_t divisor : {8, 4, 2, 1}) {
    if (const std::size_t bins = (power.bins.size() + 1) / divisor; bins > 1 || divisor == 1)
      wave_numbers.push_back(power.bins[std::min(bins, power.bins.size()) - 1].k);
  }
  return wave_numbers;
}

/// Fills the tables cell by cell. The first row of each also gives its headings.
class TableMaker {
 public:
  explicit TableMaker(const Universe& universe) : time_name_(universe.cosmology ? "a" : "t") {}

  void begin_row(const std::string& title, double time) {
    auto table = std::ranges::find(tables, title, &TextTable::title);
    if (table == tables.end())
      table = tables.insert(table, TextTable{title, {std::vector<std::string>()}});
    rows_ = &table->rows;
    rows_->emplace_back();
    add(time_name_, fmt::format("{:.4g}", time));
  }

  void add(const std::string& heading, const std::string& cell) {
    if (rows_->size() == 2) rows_->front().push_back(heading);
    rows_->back().push_back(cell);
  }

  std::vector<TextTable> tables;

 private:
  std::string time_name_;
  std::vector<std::vector<std::string>>* rows_ = nullptr;
};

void add_power(const PowerErrors& power, TableMaker& maker) {
  const auto wave_number = [](double k) { return k > 0 ? fmt::format("{:.3g}", k) : "none"; };
  for (const double k : landmarks(power))
    maker.add(fmt::format("to k = {:.3g}", k), per_cent(power.largest_to(k)));
  maker.add("1% to k", wave_number(power.good_to(0.01)));
  maker.add("stated", power.stated ? wave_number(power.stated->k_1_percent) : "-");
  maker.add("5% to k", wave_number(power.good_to(0.05)));
  maker.add("stated", power.stated ? wave_number(power.stated->k_5_percent) : "-");
}

Ordered json_of(const PowerErrors& power) {
  Ordered json{{"k_1_percent", power.good_to(0.01)}, {"k_5_percent", power.good_to(0.05)}};
  if (power.stated) {
    json["stated_k_1_percent"] = power.stated->k_1_percent;
    json["stated_k_5_percent"] = power.stated->k_5_percent;
  }
  for (const PowerErrors::Bin& bin : power.bins) {
    json["k"].push_back(bin.k);
    json["error"].push_back(bin.error);
  }
  return json;
}

Ordered json_of(const ErrorsAtTime& at) {
  Ordered json{{"time", at.time}};
  if (at.power) json["power"] = json_of(*at.power);
  for (const HaloCounts& counts : at.halos) {
    json["halos"].push_back({{"members", counts.members},
                             {"mass", counts.mass},
                             {"run", counts.run},
                             {"twin", counts.twin},
                             {"noise", counts.noise}});
  }
  for (const RadiusError& radius : at.radii)
    json["radii"].push_back(
        {{"share", radius.share}, {"error", radius.error}, {"noise", radius.noise}});
  if (at.energy) {
    json["energy"] = {{"kinetic_error", at.energy->kinetic},
                      {"run_drift", at.energy->run_drift},
                      {"twin_drift", at.energy->twin_drift}};
  }
  if (at.distances)
    json["distances"] = {{"median", at.distances->median}, {"largest", at.distances->largest}};
  return json;
}

Ordered json_of(const Verification::Run& run) {
  return {{"folder", run.folder}, {"settings", run.settings}, {"state_hash", run.state_hash}};
}

}  // namespace

double PowerErrors::largest_to(double k) const {
  double largest = 0;
  for (const Bin& bin : bins) {
    if (bin.k <= k && !(std::abs(bin.error) <= std::abs(largest))) largest = bin.error;
  }
  return largest;
}

double PowerErrors::good_to(double limit) const {
  const auto beyond =
      std::ranges::find_if_not(bins, [&](const Bin& bin) { return std::abs(bin.error) <= limit; });
  return beyond == bins.begin() ? 0 : std::prev(beyond)->k;
}

bool Verification::meets_aims() const { return std::ranges::all_of(aims, &Aim::is_met); }

std::vector<TextTable> tables_of(const Verification& found) {
  TableMaker maker(found.universe);
  for (const ErrorsAtTime& at : found.outputs) {
    if (at.power) {
      maker.begin_row("P(k): the largest error up to each k, and how far it stays under 1% and 5%",
                      at.time);
      add_power(*at.power, maker);
    }
    for (const HaloCounts& counts : at.halos) {
      if (counts.run + counts.twin == 0) continue;
      const auto twin = static_cast<double>(counts.twin);
      maker.begin_row(fmt::format("Halos above the {} mass of so many particles", found.halo_mass),
                      at.time);
      maker.add("particles", std::to_string(counts.members));
      maker.add("run", std::to_string(counts.run));
      maker.add("twin", std::to_string(counts.twin));
      maker.add("error", twin > 0 ? per_cent(static_cast<double>(counts.run) / twin - 1) : "-");
      maker.add("noise", twin > 0 ? fmt::format("{:.2f}%", 100 * counts.noise / twin) : "-");
    }
    if (!at.radii.empty())
      maker.begin_row("Lagrangian radii: the error, and the sampling noise", at.time);
    for (const RadiusError& radius : at.radii) {
      maker.add(fmt::format("{:g}% of the mass", 100 * radius.share),
                fmt::format("{} ({:.2f}%)", per_cent(radius.error), 100 * radius.noise));
    }
    if (at.distances) {
      maker.begin_row("Positions: the distance from the same particle in the twin", at.time);
      maker.add("median", fmt::format("{:.2e}", at.distances->median));
      maker.add("largest", fmt::format("{:.2e}", at.distances->largest));
    }
    if (at.energy) {
      maker.begin_row("Energy, over the larger of the kinetic and the potential one", at.time);
      maker.add("kinetic error", fmt::format("{:+.1e}", at.energy->kinetic));
      maker.add("run's drift", fmt::format("{:+.1e}", at.energy->run_drift));
      maker.add("twin's drift", fmt::format("{:+.1e}", at.energy->twin_drift));
    }
  }
  return maker.tables;
}

std::string verification_text(const Verification& found) {
  std::string text = fmt::format("run:  {}\ntwin: {}\n", found.run.settings, found.twin.settings);
  for (const TextTable& table : tables_of(found)) {
    std::vector<std::size_t> widths(table.rows.front().size());
    for (const auto& row : table.rows) {
      for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    text += '\n' + table.title + '\n';
    for (const auto& row : table.rows) {
      for (std::size_t i = 0; i < row.size(); ++i)
        text += fmt::format("  {:>{}}", row[i], widths[i]);
      text += '\n';
    }
  }
  text += '\n';
  for (const std::string& note : found.notes) text += "note: " + note + '\n';
  for (const Verification::Aim& aim : found.aims)
    text += fmt::format("accuracy {}: {}\n", aim.is_met ? "met" : "missed", aim.text);
  return text;
}

std::string verification_json(const Verification& found) {
  constexpr int kSchema = 1;
  Ordered json{{"schema", kSchema},
               {"commit", commit()},
               {"date", utc_now()},
               {"universe", record_as_json(found.universe)},
               {"run", json_of(found.run)},
               {"twin", json_of(found.twin)},
               {"same_particles", found.has_same_particles},
               {"notes", found.notes},
               {"accuracy_met", found.aims.empty() ? Ordered() : Ordered(found.meets_aims())},
               {"accuracy", Ordered::array()}};
  for (const Verification::Aim& aim : found.aims)
    json["accuracy"].push_back({{"met", aim.is_met}, {"text", aim.text}});
  if (!found.halo_mass.empty()) json["halo_mass"] = found.halo_mass;
  for (const ErrorsAtTime& at : found.outputs) json["outputs"].push_back(json_of(at));
  return json.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
}

}  // namespace gpusim
