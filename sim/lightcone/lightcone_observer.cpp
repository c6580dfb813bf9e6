#include <algorithm>

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "io/output/lightcone_files.hpp"
#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/lightcone/cone_plan.hpp"
#include "sim/lightcone/shell_maps.hpp"
#include "sim/lightcone/sky_picture.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {

GPUSIM_ENTRIES(SkyPicture, title, caption, darkest, brightest, png_base64)

namespace {

constexpr const char* kShellTitle = "The farthest shell";
constexpr FileSeries kRowSpool{"lightcone", ".rows", 0, false, true};

/// Records the particles as they cross the cone, and writes its files at the end.
class LightconeObserver final : public RunObserver {
 public:
  explicit LightconeObserver(const ObserverContext& context)
      : context_(context),
        plan_(context.plan),
        keys_(*plan_.config.lightcone),
        geometry_(context.plan),
        checks_(check_lightcone(context.plan)) {
    if (keys_.nside) maps_.emplace(context.plan, geometry_, context.device);
    context.shared->read_lightcone = [this] { return so_far(); };
  }

  void allocate(std::int64_t capacity, Scratch scratch) override {
    crossings_.emplace(context_.device, capacity, keys_.has_particles(), scratch);
  }

  void open() override {
    if (is_complete_) return;
    if (keys_.has_particles() && plan_.ranks().is_first())
      spool_.emplace(context_.files, kRowSpool, rows_ * sizeof(ConeRow));
    if (maps_) maps_->open(context_.files);
  }

  void begin(const ParticleStore& /*particles*/) override {
    for (const Check& check : checks_) {
      if (check.verdict == Verdict::warning) context_.log.warn(check.text);
    }
  }

  [[nodiscard]] bool watches(const DriftSpan& span) const override {
    return !is_complete_ && (maps_ || keys_.has_particles()) && geometry_.meets(span);
  }

  void watch(Workspace& work, const KickDrift& update, const DriftSpan& span) override {
    context_.clock.time("lightcone", "", [&] {
      const std::vector<ConeSweep> sweeps = geometry_.sweeps(span);
      for (const ConeSweep& sweep : sweeps) {
        crossings_->begin(work, update, sweep, geometry_.copies(sweep));
        if (maps_) maps_->add(*crossings_, sweep);
        if (keys_.has_particles()) record_rows();
      }
      return sweeps.size() * work.problem.count * 2 * sizeof(Vec3);
    });
  }

  void end() override {
    if (context_.files == nullptr || is_complete_) return;
    context_.clock.time_on_host("write_lightcone", [&] {
      const Lightcone cone = so_far();
      halos_ = cone.halos.rows;
      if (plan_.ranks().is_first()) write(cone);
    });
    // A run that ends before the observer's time may be continued.
    is_complete_ = *plan_.config.time.end >= 1;
    if (!is_complete_) return;
    context_.files->remove_when_finished(kRowSpool);
    context_.files->remove_when_finished(kShellSpool);
  }

  void save(Entries& entries) override {
    entries = {
        {"rows", rows_}, {"halos", halos_}, {"is_complete", is_complete_}, {"pictures", pictures_}};
    if (is_complete_) return;
    if (spool_) spool_->mark_for_sync();
    if (maps_) maps_->save(entries);
  }

  void load(const Entries& entries) override {
    load_entry(entries, "rows", rows_);
    load_entry(entries, "halos", halos_);
    load_entry(entries, "is_complete", is_complete_);
    load_entry(entries, "pictures", pictures_);
    if (maps_) maps_->load(entries);
  }

  void report(Results& results) const override {
    results.add(checks_);
    std::string cards;
    const html::Notation words(plan_.universe);
    for (const SkyPicture& picture : pictures_) {
      cards += picture.title == kShellTitle
                   ? picture.card(html::with_unit("mass in a pixel", words.mass), words.mass_factor)
                   : picture.card("convergence κ", 1);
    }
    std::vector<html::Fact> rows{{"Depth", fmt::format("z = {:g}", *keys_.redshift)},
                                 {"Comoving distance", words.distance(geometry_.depth())}};
    if (keys_.has_particles())
      rows.push_back({"Particles", html::count(static_cast<long long>(rows_))});
    if (keys_.halos) rows.push_back({"Subhalos", html::count(static_cast<long long>(halos_))});
    if (maps_)
      rows.push_back({"Maps", fmt::format("{} shells of nside {}", keys_.shells, *keys_.nside)});
    results.analyses.sections.push_back(
        html::section("Lightcone", cards + html::wide(html::facts(rows))));
  }

 private:
  void record_rows() {
    const Ranks& ranks = plan_.ranks();
    crossings_->list_rows();
    while (ranks.any(!crossings_->has_no_more_rows())) {
      std::vector<std::vector<ConeRow>> lists(ranks.count);
      std::vector<ConeRow>& own = lists[0] = crossings_->next_rows();
      std::vector<std::uint64_t> global_indices(own.size());
      std::ranges::transform(own, global_indices.begin(), &ConeRow::id);
      const std::vector<std::uint64_t> ids = ids_of(plan_, global_indices);
      for (std::size_t i = 0; i < own.size(); ++i) own[i].id = ids[i];
      for (const std::vector<ConeRow>& rows : ranks.deliver(std::move(lists))) {
        if (spool_) spool_->append<ConeRow>(rows);
        rows_ += rows.size();
      }
    }
  }

  ConeParticles read_rows(std::uint64_t first, std::uint64_t count) {
    std::vector<ConeRow> rows(count);
    spool_->read<ConeRow>(first, rows);
    ConeParticles read;
    for (const ConeRow& row : rows) {
      read.positions.insert(read.positions.end(), {row.position.x, row.position.y, row.position.z});
      read.velocities.insert(read.velocities.end(),
                             {row.velocity.x, row.velocity.y, row.velocity.z});
      read.scale_factors.push_back(row.scale_factor);
      read.masses.push_back(static_cast<float>(row.fixed_mass * context_.plan.scales.mass_unit));
      read.ids.push_back(row.id);
    }
    return read;
  }

  /// It is collective, and the first rank can read it.
  Lightcone so_far() {
    const ParticleLabels& labels = *plan_.labels;
    Lightcone cone{.observer = keys_.observer,
                   .redshift = *keys_.redshift,
                   .nside = keys_.nside.value_or(0),
                   .shells = keys_.shells,
                   .source_redshifts = keys_.source_redshifts,
                   .box_shells = geometry_.shells(),
                   .rows = rows_,
                   .common_mass = context_.plan.problem.has_mass_array() ? 0 : labels.common_mass};
    if (spool_) cone.particles = std::bind_front(&LightconeObserver::read_rows, this);
    if (keys_.halos && plan_.ranks().is_first()) cone.halos = context_.shared->read_cone_halos();
    if (!maps_) return cone;
    maps_->gather();
    for (int edge = 0; edge <= keys_.shells; ++edge)
      cone.shell_edges.push_back(geometry_.depth() * edge / keys_.shells);
    cone.mass = [this](int shell) { return maps_->mass(shell); };
    cone.convergence = [this](int source) {
      return maps_->convergence(distance_to(plan_, 1 / (1 + keys_.source_redshifts.at(source))));
    };
    return cone;
  }

  /// The farthest shell and the last source are drawn as they pass.
  void write(Lightcone cone) {
    if (keys_.has_particles() || keys_.halos)
      write_cone_particles(context_.files->to_write(kLightconeFile), cone, plan_.universe);
    if (!maps_) return;
    pictures_.clear();
    const auto draw = [&](std::span<const float> map, const std::string& title,
                          const std::string& caption) {
      pictures_.push_back({title, caption, 0, 0, {}});
      pictures_.back().draw(map, *keys_.nside);
    };
    cone.mass = [&, read = cone.mass](int shell) {
      std::vector<float> map = read(shell);
      if (shell + 1 == keys_.shells)
        draw(map, kShellTitle, "The mass in each pixel, over the whole sky. The z axis points up.");
      return map;
    };
    cone.convergence = [&, read = cone.convergence](int source) {
      std::vector<float> map = read(source);
      if (source + 1 == std::ssize(keys_.source_redshifts)) {
        draw(map, "Lensing convergence",
             fmt::format("For sources at z = {:g}, in the Born approximation.",
                         keys_.source_redshifts.back()));
      }
      return map;
    };
    write_cone_maps(context_.files->to_write(kMapsFile), cone, plan_.universe);
  }

  ObserverContext context_;
  const Plan& plan_;
  const LightconeConfig& keys_;
  ConeGeometry geometry_;
  std::vector<Check> checks_;
  std::optional<ConeCrossings> crossings_;
  std::optional<ShellMaps> maps_;
  std::optional<Spool> spool_;  ///< On the first rank,
  std::uint64_t rows_ = 0;      ///< which alone counts them.
  std::uint64_t halos_ = 0;     ///< In the file.
  bool is_complete_ = false;    ///< And written.
  std::vector<SkyPicture> pictures_;
};

ObserverKind::Bytes bytes_of_lightcone(const Plan& plan, std::int64_t capacity) {
  const std::optional<LightconeConfig>& cone = plan.config.lightcone;
  if (!cone) return {};
  return {cone->nside ? ShellMaps::bytes_for(plan) : 0,
          cone->has_particles() ? ConeCrossings::scratch_bytes(capacity) : 0,
          cone->nside ? ShellMaps::host_bytes_for(plan) : 0};
}

void check_spools(const Plan& plan, const Entries& entries) {
  if (entries.value("is_complete", false)) return;
  const std::filesystem::path& folder = plan.config.output.dir;
  Spool::require(folder / kRowSpool.name(),
                 entries.value("rows", std::uint64_t{0}) * sizeof(ConeRow));
  if (plan.config.lightcone->nside)
    Spool::require(folder / kShellSpool.name(), ShellMaps::spooled_bytes(plan, entries));
}

const ObserverRegistration lightcone_observer_registration(
    {.name = "lightcone",
     .turn = 60,
     .files = {kLightconeFile, kMapsFile, kRowSpool, kShellSpool},
     .check = check_lightcone_limits,
     .bytes = bytes_of_lightcone,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       return context.plan.config.lightcone ? std::make_unique<LightconeObserver>(context)
                                            : nullptr;
     },
     .describe = describe_lightcone,
     .check_saved = check_spools});

}  // namespace

}  // namespace gpusim
