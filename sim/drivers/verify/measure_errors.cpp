#include "sim/drivers/verify/measure_errors.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "io/hdf5/file.hpp"
#include "io/output/ensemble.hpp"
#include "io/output/file_series.hpp"
#include "io/output/output_folder.hpp"
#include "io/text/cells.hpp"
#include "io/text/words.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/drivers/verify/twin.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {
namespace {

std::filesystem::path file_of(const Plan& plan, const FileSeries& series, int index = 0) {
  return plan.config.output.dir / series.name(index);
}

PowerErrors power_errors(const Plan& run, const Plan& twin, int index) {
  const PowerSpectrum own = read_power(file_of(run, kPowerFiles, index));
  const PowerSpectrum tight = read_power(file_of(twin, kPowerFiles, index));
  const auto below_nyquist = static_cast<std::size_t>((std::llround(run.per_side()) - 1) / 2);
  PowerErrors errors;
  // A mesh's last bin is cut at its Nyquist frequency, so it has other modes than the twin's.
  for (std::size_t bin = 0; bin < std::clamp<std::size_t>(below_nyquist, 1, own.size() - 1);
       ++bin) {
    const double expected = tight.at(bin).power;
    errors.bins.push_back(
        {own[bin].k, own[bin].power == expected ? 0 : own[bin].power / expected - 1});
  }
  return errors;
}

std::vector<double> halo_masses(const Plan& plan, int index) {
  const hdf5::Dataset masses =
      hdf5::File::open(file_of(plan, kHaloFiles, index))
          .open_dataset(plan.config.output.halo_masses ? "Group/Group_M_Crit200"
                                                       : "Group/GroupMass");
  return masses.shape().front() == 0 ? std::vector<double>() : masses.read_all<double>();
}

std::vector<HaloCounts> halo_counts(const Plan& run, const Plan& twin, int index) {
  const std::vector<double> own = halo_masses(run, index);
  const std::vector<double> tight = halo_masses(twin, index);
  const auto above = [](const std::vector<double>& masses, double least) {
    return std::ranges::count_if(masses, [&](double mass) { return mass >= least * (1 - 1e-6); });
  };
  std::set<std::int64_t> limits{30, 100, 300, 1000, 3000, 10'000};
  std::erase_if(limits,
                [&](std::int64_t members) { return members < run.config.output.min_members; });
  if (run.config.accuracy && run.config.accuracy->halo_members)
    limits.insert(*run.config.accuracy->halo_members);
  std::vector<HaloCounts> counts;
  for (const std::int64_t members : limits) {
    const double mass = static_cast<double>(members) * run.input->lightest_mass;
    // The runs have the same halos. Only those near the limit can fall on either side of it.
    const auto near = static_cast<double>(above(tight, mass / 1.2) - above(tight, mass * 1.2));
    counts.push_back({members, mass, above(own, mass), above(tight, mass), std::sqrt(near + 1)});
  }
  return counts;
}

/// Three for each particle, in the input's order.
std::vector<double> read_positions(const Plan& plan, int index) {
  const std::filesystem::path whole = file_of(plan, kSnapshotFiles, index);
  std::vector<std::filesystem::path> pieces;
  for (int piece = 0; std::filesystem::exists(piece_of(whole, piece)); ++piece)
    pieces.push_back(piece_of(whole, piece));
  if (pieces.empty()) pieces.push_back(whole);
  std::vector<double> positions;
  for (const std::filesystem::path& piece : pieces) {
    const hdf5::File file = hdf5::File::open(piece);
    for (const TypeRange& range : plan.labels->types) {
      if (const auto group = file.find_group(fmt::format("PartType{}", range.type)))
        std::ranges::copy(group->open_dataset("Coordinates").read_all<double>(),
                          std::back_inserter(positions));
    }
  }
  if (std::ssize(positions) == 3 * plan.labels->count) return positions;
  throw std::runtime_error(whole.string() + " does not hold all the particles");
}

/// The values, by row, in ascending order and with the share of the mass up to each.
class MassQuantiles {
 public:
  template <class Value>
  MassQuantiles(const ParticleLabels& labels, Value value) {
    // Tracers about one body, or without any mass, count alike.
    const bool are_tracers =
        std::ranges::any_of(labels.masses,
                            [&](double mass) { return mass > labels.total_mass / 10; }) ||
        labels.total_mass == 0;
    for (std::int64_t row = 0; row < labels.count; ++row)
      sorted_.emplace_back(value(row), are_tracers ? 1 : labels.mass(row));
    std::ranges::sort(sorted_);
    for (std::size_t i = 1; i < sorted_.size(); ++i) sorted_[i].second += sorted_[i - 1].second;
  }

  double operator()(double share) const {
    return std::ranges::lower_bound(sorted_, share * sorted_.back().second, {}, &Entry::second)
        ->first;
  }

 private:
  using Entry = std::pair<double, double>;
  std::vector<Entry> sorted_;
};

/// About the median position, which escapers do not move as they do the centre of mass.
MassQuantiles lagrangian_radii(const ParticleLabels& labels, const std::vector<double>& x) {
  std::array<double, 3> centre{};
  for (int axis = 0; axis < 3; ++axis)
    centre[axis] = MassQuantiles(labels, [&](std::int64_t row) { return x[3 * row + axis]; })(0.5);
  return {labels, [&](std::int64_t row) {
            return std::hypot(x[3 * row] - centre[0], x[3 * row + 1] - centre[1],
                              x[3 * row + 2] - centre[2]);
          }};
}

std::vector<RadiusError> radius_errors(const ParticleLabels& labels, const std::vector<double>& own,
                                       const std::vector<double>& tight) {
  const MassQuantiles run = lagrangian_radii(labels, own);
  const MassQuantiles twin = lagrangian_radii(labels, tight);
  std::vector<RadiusError> errors;
  for (const double share : {0.1, 0.5, 0.9}) {
    // Of the share within a radius, between two binomial draws.
    const double scatter = std::sqrt(2 * share * (1 - share) / static_cast<double>(labels.count));
    errors.push_back({share, run(share) / twin(share) - 1,
                      (twin(share + scatter) - twin(share - scatter)) / (2 * twin(share))});
  }
  return errors;
}

Distances distances_between(const Universe& universe, const std::vector<double>& own,
                            const std::vector<double>& tight) {
  const auto apart = [&](std::size_t i) {
    return universe.isolated ? own[i] - tight[i]
                             : std::remainder(own[i] - tight[i], universe.box_size);
  };
  std::vector<double> distances;
  for (std::size_t i = 0; i < own.size(); i += 3)
    distances.push_back(std::hypot(apart(i), apart(i + 1), apart(i + 2)));
  std::ranges::sort(distances);
  return {distances[distances.size() / 2], distances.back()};
}

/// The rows of diagnostics.csv, as far as the energies.
std::vector<DiagnosticsRow> read_energies(const Plan& plan) {
  const std::filesystem::path file = file_of(plan, kDiagnosticsFile);
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  std::vector<DiagnosticsRow> rows;
  while (std::getline(stream, line)) {
    const std::vector<std::string> cells = words_of(line, ',');
    const auto cell = [&](std::size_t i) {
      return i < cells.size() ? parse_number(cells[i]).value_or(NAN) : NAN;
    };
    DiagnosticsRow& row = rows.emplace_back();
    row.time = cell(1);
    row.kinetic = cell(2);
    row.potential = cell(3);
    row.balance = cell(5);
  }
  if (rows.empty()) throw std::runtime_error(file.string() + ": cannot read the energies");
  return rows;
}

EnergyErrors energy_errors(const std::vector<DiagnosticsRow>& own,
                           const std::vector<DiagnosticsRow>& tight, double time) {
  const auto lag = [&](const DiagnosticsRow& row) { return std::abs(row.time - time); };
  const DiagnosticsRow run = std::ranges::min(own, {}, lag);
  const DiagnosticsRow twin = std::ranges::min(tight, {}, lag);
  const double scale = std::max(twin.kinetic, std::abs(twin.potential));
  if (scale == 0) return {};
  return {(run.kinetic - twin.kinetic) / scale, (run.balance - own.front().balance) / scale,
          (twin.balance - tight.front().balance) / scale};
}

Verification::Aim judge_power(double limit, double k, const std::vector<ErrorsAtTime>& outputs) {
  const auto size = [&](const ErrorsAtTime& at) {
    return std::abs(at.power.value().largest_to(k));
  };
  const ErrorsAtTime& worst = *std::ranges::max_element(outputs, {}, size);
  const std::vector<PowerErrors::Bin>& bins = worst.power->bins;
  // Bins are about as far apart as the first is from zero.
  if (k > bins.back().k + bins.front().k)
    return {false, fmt::format("P(k) is measured only up to k = {:.3g}, and not to {:g}",
                               bins.back().k, k)};
  return {
      size(worst) <= limit,
      fmt::format(
          "P(k) up to k = {:g} is off by at most {:.2f}%, at a = {:.4g}, where {:g}% was asked for",
          k, 100 * size(worst), worst.time, 100 * limit)};
}

Verification::Aim judge_halos(std::int64_t members, const std::vector<ErrorsAtTime>& outputs) {
  constexpr double kCountError = 0.03;
  const auto counts_of = [&](const ErrorsAtTime& at) {
    return *std::ranges::find(at.halos, members, &HaloCounts::members);
  };
  const auto allowed = [](const HaloCounts& counts) {
    return kCountError * static_cast<double>(counts.twin) + 2 * counts.noise;
  };
  const auto excess = [&](const ErrorsAtTime& at) {
    const HaloCounts counts = counts_of(at);
    return std::pair(static_cast<double>(std::abs(counts.run - counts.twin)) / allowed(counts),
                     counts.twin);
  };
  const ErrorsAtTime& worst = *std::ranges::max_element(outputs, {}, excess);
  const HaloCounts counts = counts_of(worst);
  return {excess(worst).first <= 1,
          fmt::format("at a = {:.4g}, the run has {} halos above {} particles and the twin {}, "
                      "where 3% and the counts' noise allow a difference of {:.0f}",
                      worst.time, counts.run, members, counts.twin, std::floor(allowed(counts)))};
}

}  // namespace

std::vector<ErrorsAtTime> measure_errors(const Plan& run, const Plan& twin) {
  const Compared compared(run);
  const std::vector<PowerAccuracy> stated = power_accuracy(run);
  const auto own_energies = compared.energy ? read_energies(run) : std::vector<DiagnosticsRow>();
  const auto tight_energies = compared.energy ? read_energies(twin) : std::vector<DiagnosticsRow>();
  const Schedule schedule(run.config.time, run.config.output.times);
  std::vector<ErrorsAtTime> outputs;
  for (const Schedule::Output& output : schedule.outputs()) {
    const auto index = static_cast<int>(outputs.size());
    ErrorsAtTime at{output.time};
    if (compared.power) {
      at.power = power_errors(run, twin, index);
      if (!stated.empty()) at.power->stated = stated.at(index);
    }
    if (compared.halos) at.halos = halo_counts(run, twin, index);
    if (compared.energy) at.energy = energy_errors(own_energies, tight_energies, at.time);
    if (compared.radii || compared.positions) {
      const std::vector<double> own = read_positions(run, index);
      const std::vector<double> tight = read_positions(twin, index);
      if (compared.radii) at.radii = radius_errors(*run.labels, own, tight);
      if (compared.positions) at.distances = distances_between(run.universe, own, tight);
    }
    outputs.push_back(at);
  }
  return outputs;
}

std::vector<Verification::Aim> judge_aims(const AccuracyConfig& accuracy,
                                          const std::vector<ErrorsAtTime>& outputs) {
  std::vector<Verification::Aim> aims;
  if (accuracy.power && outputs.front().power)
    aims.push_back(judge_power(*accuracy.power, *accuracy.k, outputs));
  if (accuracy.halo_members) aims.push_back(judge_halos(*accuracy.halo_members, outputs));
  return aims;
}

}  // namespace gpusim
