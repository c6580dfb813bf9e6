#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "io/output/even_sample.hpp"
#include "io/output/orbit_file.hpp"
#include "io/output/spool.hpp"
#include "sim/analysis/orbit_cards.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {
namespace {

constexpr FileSeries kOrbitSpool{"orbits", ".rows", 0, false, true};

/// The particles of output.orbit_ids, or all, in the input's order. Finding them is collective.
struct FollowedParticles {
  std::vector<std::int64_t> own_rows;  ///< Among this rank's share.
  std::vector<std::uint64_t> ids;      ///< Of all ranks'.

  explicit FollowedParticles(const Plan& plan) {
    const std::vector<std::int64_t>& listed_ids = plan.config.output.orbit_ids;
    std::set<std::uint64_t> wanted(listed_ids.begin(), listed_ids.end());
    const Interval rows = plan.io_rows();
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::uint64_t id = plan.labels->id(rows.first + row);
      if (!wanted.empty() && !wanted.contains(id)) continue;
      own_rows.push_back(row);
      ids.push_back(id);
    }
    ids = plan.ranks().join(ids);
    for (const std::uint64_t id : ids) wanted.erase(id);
    if (!wanted.empty()) refuse("output.orbit_ids: no particle has the id {}", *wanted.begin());
  }
};

std::uint64_t orbit_record_bytes(std::uint64_t particles) {
  return (1 + 6 * particles) * sizeof(double);
}

/// Spools the phase space as the run goes, and writes orbits.hdf5 at its end.
class OrbitObserver final : public RunObserver {
 public:
  explicit OrbitObserver(const ObserverContext& context)
      : context_(context), plan_(context.plan), followed_(plan_) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    const std::int64_t every = plan_.config.output.orbits_every.value_or(1);
    const bool is_due = last_step_ < 0 || (every > 0 && moment.step / every > last_step_ / every);
    return is_due || moment.output ? Need::phase_space : Need::nothing;
  }

  void observe(const Readout& seen) override {
    std::vector<double> record{seen.moment.output ? seen.moment.output->time : seen.moment.time};
    context_.clock.time_on_host("write_orbits", [&] {
      for (const Property property : {Property::position, Property::velocity}) {
        const std::vector<double> share = seen.read(plan_, property);
        std::vector<double> own;
        for (const std::int64_t row : followed_.own_rows)
          own.insert(own.end(), &share[3 * row], &share[3 * row] + 3);
        std::ranges::copy(plan_.ranks().join(own), std::back_inserter(record));
      }
      if (plan_.ranks().is_first()) spool().append<double>(record);
      return record.size() * sizeof(double);
    });
    ++spooled_;
    last_step_ = seen.moment.step;
    record.resize(1 + 3 * std::min<std::size_t>(kDrawn, followed_.ids.size()));
    drawn_.add(record);
  }

  void end() override {
    if (plan_.ranks().is_first()) write();
    written_ += std::exchange(spooled_, 0);
    spool_.reset();
    context_.files->remove_when_finished(kOrbitSpool);
  }

  void save(Entries& entries) override {
    entries = {{"written", written_},
               {"spooled", spooled_},
               {"last_step", last_step_},
               {"particles", followed_.ids.size()},
               {"drawn", drawn_}};
    if (spool_) spool_->mark_for_sync();
  }

  void load(const Entries& entries) override {
    load_entry(entries, "written", written_);
    load_entry(entries, "spooled", spooled_);
    load_entry(entries, "last_step", last_step_);
    load_entry(entries, "drawn", drawn_);
  }

  void report(Results& results) const override {
    if (!plan_.universe.isolated) return;
    std::vector<DrawnOrbit> orbits(std::min<std::size_t>(kDrawn, followed_.ids.size()));
    for (std::size_t i = 0; i < orbits.size(); ++i) {
      orbits[i].label = fmt::format("id {}", followed_.ids[i]);
      for (const std::vector<double>& row : drawn_.items())
        orbits[i].points.push_back({row[0], {row[1 + 3 * i], row[2 + 3 * i], row[3 + 3 * i]}});
    }
    results.analyses.sections.push_back(orbit_section(plan_, "The first orbits", orbits));
  }

 private:
  static constexpr std::size_t kDrawn = 3;

  Spool& spool() {
    if (!spool_)
      spool_.emplace(context_.files, kOrbitSpool,
                     spooled_ * orbit_record_bytes(followed_.ids.size()));
    return *spool_;
  }

  void write() {
    const std::filesystem::path file = context_.files->to_write(kOrbitFile);
    const OrbitRecords records{followed_.ids, plan_.config.output.precision == Precision::single,
                               written_, spooled_,
                               [&](std::uint64_t index, std::span<double> record) {
                                 spool().read(index * record.size(), record);
                               }};
    context_.clock.time_on_host("write_orbits", [&] {
      write_orbit_file(file, records, plan_.universe);
      return std::filesystem::file_size(file);
    });
    context_.log.note(fmt::format("wrote {}: {} times", file.string(), written_ + spooled_));
  }

  ObserverContext context_;
  const Plan& plan_;
  FollowedParticles followed_;
  std::optional<Spool> spool_;  ///< On the first rank.
  std::uint64_t written_ = 0;   ///< The times in the file, of the runs that this one continues.
  std::uint64_t spooled_ = 0;
  std::int64_t last_step_ = -1;
  EvenSample<std::vector<double>> drawn_{512};  ///< The time, and the first few positions.
};

void check_saved_orbits(const Plan& plan, const Entries& entries) {
  const std::filesystem::path& folder = plan.config.output.dir;
  const auto count = [&](const char* name) { return entries.value(name, std::uint64_t{0}); };
  Spool::require(folder / kOrbitSpool.name(),
                 count("spooled") * orbit_record_bytes(count("particles")));
  require_orbit_file(folder / kOrbitFile.name(), count("written"));
}

std::uint64_t followed_count(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (!output.orbits) return 0;
  return output.orbit_ids.empty() ? plan.labels->count : output.orbit_ids.size();
}

/// Adaptive steps may add more.
std::uint64_t least_orbit_times(const Plan& plan) {
  const std::int64_t every = plan.config.output.orbits_every.value_or(1);
  const std::int64_t steps = plan.config.time.steps.value_or(0);
  return 1 +
         std::max<std::uint64_t>(plan.config.output.times.size(), every > 0 ? steps / every : 0);
}

double orbit_bytes(const Plan& plan, bool in_spool) {
  const bool is_single = !in_spool && plan.config.output.precision == Precision::single;
  return static_cast<double>(least_orbit_times(plan)) *
         static_cast<double>(orbit_record_bytes(followed_count(plan))) / (is_single ? 2 : 1);
}

std::string describe_orbits(const Plan& plan) {
  if (!plan.config.output.orbits) return {};
  return fmt::format(
      "orbits.hdf5: at least {} times, {:.3g} GB; and {:.3g} GB while the run lasts\n",
      least_orbit_times(plan), orbit_bytes(plan, false) / 1e9, orbit_bytes(plan, true) / 1e9);
}

/// The file is written last, so a full disk would cost the whole run.
void check_orbits(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (!output.orbit_ids.empty()) static_cast<void>(FollowedParticles(plan));
  if (!output.orbits || plan.config.is_resumed) return;
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(output.dir);
  while (!exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  const std::filesystem::space_info disk = space(folder, error);
  const double needed = orbit_bytes(plan, true) + orbit_bytes(plan, false);
  if (error || disk.capacity == 0 || needed <= static_cast<double>(disk.available)) return;
  refuse(
      "output.orbits: {} times of {} particles need {:.3g} GB, and the disk of output.dir has "
      "{:.3g} GB free; "
      "raise output.orbits_every, or list output.orbit_ids",
      least_orbit_times(plan), followed_count(plan), needed / 1e9,
      static_cast<double>(disk.available) / 1e9);
}

const ObserverRegistration orbit_observer_registration(
    {.name = "orbits",
     .turn = 40,
     .files = {kOrbitFile, kOrbitSpool},
     .check = check_orbits,
     .bytes =
         [](const Plan& plan, std::int64_t /*capacity*/) {
           const std::uint64_t count = followed_count(plan);
           return ObserverKind::Bytes{.on_host = count > 0 ? 4 * orbit_record_bytes(count) : 0};
         },
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       if (context.files == nullptr || !context.plan.config.output.orbits) return nullptr;
       return std::make_unique<OrbitObserver>(context);
     },
     .describe = describe_orbits,
     .check_saved = check_saved_orbits});

}  // namespace
}  // namespace gpusim
