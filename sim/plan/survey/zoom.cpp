#include "sim/plan/survey/zoom.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "io/checkpoint/checkpoint_file.hpp"
#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "io/input/label_reader.hpp"
#include "io/output/file_series.hpp"
#include "io/output/output_folder.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/initial/lpt_spec.hpp"
#include "sim/initial/zoom.hpp"
#include "sim/plan/accuracy/linear_field.hpp"
#include "sim/plan/nearly_equal.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {
namespace {

constexpr std::int64_t kFinestZoomSide = 4096;

/// The outputs of zoom.parent at zoom.time.
class ZoomParent {
 public:
  ZoomParent(const ZoomConfig& keys, const Ranks& ranks)
      : config_(*keys.of_parent), folder_(keys.parent, true, {}), ranks_(ranks) {
    if (!folder_.is_finished() || !config_.time.end) fail("has not finished; resume it first");
    const int output = find_output(keys.time.value());
    catalogue_ = folder_.path() / kHaloFiles.name(output);
    if (!exists(catalogue_))
      fail(fmt::format("has no {}; it needs output.halos = true", kHaloFiles.name(output)));
    InputConfig input;
    input.file = folder_.snapshot(output);
    if (!exists(input.file)) input.file = piece_of(input.file, 0);
    if (!exists(input.file))
      fail(fmt::format("has no {}; it needs output.snapshots = true", kSnapshotFiles.name(output)));
    Remarks unsaid;
    snapshot_ = open_particle_file(input, unsaid);
    if (snapshot_.count != side() * side() * side())
      fail("has a snapshot without all its particles; it needs output.subsample = 1");
    require_time(snapshot_.facts.time.value_or(0), input.file);
    require_same_field();
  }

  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> all = snapshot_.pieces;
    all.push_back(catalogue_);
    return all;
  }

  [[nodiscard]] HaloRow halo(std::int64_t row) const {
    const HaloRows halos = read_halo_rows(catalogue_, {row, 1});
    require_time(halos.time, catalogue_);
    if (halos.rows.empty()) {
      refuse("zoom.halo: {} is not in the catalogue {}, which has {} halos, numbered from 0", row,
             catalogue_.string(), halos.total);
    }
    return halos.rows.front();
  }

  /// The cells of the halo's particles, and of all within `padding` times its R200c, `radius`.
  [[nodiscard]] TracedCells trace(const std::array<double, 3>& centre, double radius,
                                  double padding, double box) const {
    constexpr std::int64_t kPiece = 1 << 18;
    constexpr double kVirialRadius = 1.5;
    const Interval rows = ranks_.share(snapshot_.count);
    ParticleLabels labels;
    labels.count = snapshot_.count;
    read_ids(snapshot_, labels, {rows, [&](bool is_so) { return !ranks_.any(!is_so); }});
    const Conversion conversion{.scale = box / snapshot_.facts.box_sides.at(0), .period = box};
    VectorReader reader(snapshot_, &ParticleBlock::position);
    std::vector<float> x(kPiece), y(kPiece), z(kPiece);
    TracedCells traced{static_cast<int>(side())};
    for (std::int64_t first = rows.first; first < rows.end(); first += kPiece) {
      const std::int64_t count = std::min(kPiece, rows.end() - first);
      reader.read(first, count, conversion, {x.data(), y.data(), z.data()});
      for (std::int64_t i = 0; i < count; ++i) {
        const auto squared = [&](double offset) {
          const double nearest = std::min(std::abs(offset), box - std::abs(offset)) / radius;
          return nearest * nearest;
        };
        const double distance = std::sqrt(squared(x[i] - centre[0]) + squared(y[i] - centre[1]) +
                                          squared(z[i] - centre[2]));
        if (distance > padding) continue;
        const auto cell = static_cast<std::int64_t>(labels.id(first + i) - 1);
        if (cell < 0 || cell >= snapshot_.count) fail("has ids that are not its lattice's");
        (distance <= kVirialRadius ? traced.in_halo : traced.around).push_back(cell);
      }
    }
    return {traced.side, ranks_.join(traced.in_halo), ranks_.join(traced.around)};
  }

 private:
  [[nodiscard]] std::int64_t side() const { return config_.generate->per_side; }

  [[noreturn]] void fail(std::string_view fault) const {
    refuse("zoom.parent: {} {}", folder_.path().string(), fault);
  }

  /// Sets time_. Three digits will do for a time that the parent gave as a redshift.
  int find_output(double wanted) {
    const Schedule schedule(config_.time, config_.output.times);
    std::vector<double> times;
    for (const Schedule::Output& output : schedule.outputs()) times.push_back(output.time);
    const auto nearest =
        std::ranges::min_element(times, {}, [&](double time) { return std::abs(time - wanted); });
    time_ = *nearest;
    if (!nearly_equal(time_, wanted, 2e-3)) {
      refuse("zoom.time: the parent has no output at {}, but at {:.6g}", wanted,
             fmt::join(times, ", "));
    }
    return static_cast<int>(nearest - times.begin());
  }

  void require_time(double time, const std::filesystem::path& file) const {
    if (!nearly_equal(time, time_, header_tolerance))
      fail(fmt::format("has a {} that is not of a = {:.6g}", file.filename().string(), time_));
  }

  /// Its table or its noise may have been replaced since.
  void require_same_field() const {
    const std::uint64_t now = hash_field_files(*config_.generate, ranks_);
    const Entries state = peek_at_entries(folder_.path() / kEndStateFile.name());
    if (state.contains("start_hash") && state["start_hash"] != now)
      fail("was made from a generate.spectrum or generate.noise that has changed since");
  }

  const Config& config_;
  OutputFolder folder_;
  Ranks ranks_;
  double time_ = 0;
  std::filesystem::path catalogue_;
  ParticleFile snapshot_;
};

/// The rms peculiar velocity at the start, in linear theory.
double starting_speed(const InputFacts& facts) {
  const Universe& universe = facts.universe;
  const double a = facts.keys.start;
  const LinearField field(facts.linear, universe.box_size, a, a);
  const Background background(*universe.cosmology);
  const double squared =
      field.displacements(field.growth(a), field.box() / facts.lattice_side).held;
  return a * universe.hubble_constant * background.expansion_rate(a) *
         background.growth(a).first_rate * std::sqrt(3 * squared);
}

/// Beyond that rms density contrast, perturbation theory no longer gives the finest particles.
void check_start(const Config& request, const InputFacts& facts, Remarks& remarks) {
  constexpr double kMostSigma = 0.5;
  if (!request.is_users_choice("time.start")) return;
  const double a = facts.keys.start;
  const LinearField field(facts.linear, facts.universe.box_size, a, a);
  const double sigma =
      field.growth(a) * std::sqrt(field.variance_below(M_PI * facts.lattice_side / field.box()));
  if (sigma <= kMostSigma) return;
  remarks.warn(
      "time.start = {:g} is too late for the finest particles, whose linear rms density contrast "
      "is then {:.2g}, so halos will be too light and too diffuse; leave it out",
      a, sigma);
}

void describe_zoom(const Zoom& zoom, const ZoomConfig& keys, Remarks& remarks) {
  const ZoomRegion& region = zoom.region;
  const auto [x, y, z] = zoom.halo.centre;
  remarks.note("zoom: the parent's halo has a group mass of {:.4g}, at ({:.6g}, {:.6g}, {:.6g})",
               zoom.halo.group_mass, x, y, z);
  remarks.note(
      "zoom: a lattice of {}^3 fills the {:.3g}% of the box around what ends within {:g} R200c",
      region.side, 100 * static_cast<double>(region.levels[0].count()) / std::pow(region.side, 3),
      keys.padding);
  if (region.patch_side > 0) {
    remarks.note("zoom: waves beyond a lattice of {}^3 have noise of their own, in a cube of {}^3",
                 region.box_side, region.patch_side);
  }
  if (zoom.field.order > 2) remarks.note("zoom: its displacements are of second order");
}

}  // namespace

double radius_at_200c(double mass, const Universe& universe, double a) {
  const double hubble =
      universe.hubble_constant * Background(*universe.cosmology).expansion_rate(a);
  return std::cbrt(universe.gravitational_constant * mass / (100 * hubble * hubble)) / a;
}

Config as_fine_box(const Config& request) {
  const Config& parent = *request.zoom->of_parent;
  Config box = request;
  box.zoom.reset();
  box.gravity.softening.clear();
  box.generate = parent.generate;
  const std::int64_t side = box.generate->per_side *= request.zoom->refine;
  if (side > kFinestZoomSide) {
    refuse("zoom.refine: {} times the parent's {} particles a side is {}, and the limit is {}",
           request.zoom->refine, parent.generate->per_side, side, kFinestZoomSide);
  }
  if (parent.generate->per_side > kLargestWholeLattice) {
    refuse("zoom.parent: it has {} particles a side, and the limit is {}",
           parent.generate->per_side, kLargestWholeLattice);
  }
  for (const std::string& key : parent.given_keys) {
    if (key.starts_with("generate.") || key.starts_with("cosmology."))
      box.given_keys.push_back(key);
  }
  return box;
}

Input with_zoom(Input input, const Config& request) {
  const ZoomConfig& keys = *request.zoom;
  InputFacts& facts = input.facts;
  const ZoomParent parent(keys, facts.ranks);
  const HaloRow halo = parent.halo(keys.halo);
  // A group of two halos is wider than the sphere about one of them.
  const double radius =
      std::max(halo.r200c, radius_at_200c(halo.group_mass, facts.universe, *keys.time));
  const TracedCells traced =
      parent.trace(halo.centre, radius, keys.padding, facts.universe.box_size);
  if (traced.in_halo.empty() && traced.around.empty())
    refuse("zoom.padding: no particle of the parent ends within {:g} R200c", keys.padding);

  const auto zoom = std::make_shared<const Zoom>(
      Zoom{*keys.of_parent->generate, halo, grade_region(traced, keys.refine, keys.exact_side),
           starting_speed(facts)});
  if (zoom->region.patch_side > kLargestWholeLattice) {
    refuse("zoom.refine: the region spans {} of the finest cells, and the limit is {}",
           zoom->region.patch_side, kLargestWholeLattice);
  }
  check_start(request, facts, input.remarks);
  describe_zoom(*zoom, keys, input.remarks);
  ParticleLabels labels;
  labels.count = zoom->region.count();
  labels.types = zoom->region.types();
  facts.labels = std::make_shared<const ParticleLabels>(std::move(labels));
  facts.zoom = zoom;
  facts.generator = make_zoom_generator(zoom);
  facts.lattice_side = 0;
  std::ranges::copy(parent.files(), std::inserter(facts.files, facts.files.begin()));
  return input;
}

}  // namespace gpusim
