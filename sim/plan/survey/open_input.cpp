#include <utility>

#include "io/input/fault.hpp"
#include "io/input/label_reader.hpp"
#include "io/input/noise_cube.hpp"
#include "io/text/words.hpp"
#include "sim/initial/generator.hpp"
#include "sim/plan/accuracy/choose_start.hpp"
#include "sim/plan/accuracy/meet_accuracy.hpp"
#include "sim/plan/choose_method.hpp"
#include "sim/plan/note_choice.hpp"
#include "sim/plan/survey/neutrinos.hpp"
#include "sim/plan/survey/stages.hpp"
#include "sim/plan/survey/zoom.hpp"

namespace gpusim {
namespace {

/// A list that type numbers can index.
std::vector<double> softening_by_type(const std::vector<double>& given,
                                      const std::vector<TypeRange>& types, Remarks& remarks) {
  const int last_type = types.back().type;
  if (given.size() <= 1 || std::ssize(given) > last_type) return given;
  if (given.size() != types.size()) {
    refuse("gravity.softening: {} values do not reach type {}; list one for each type from 0",
           given.size(), last_type);
  }
  std::vector<double> by_number(last_type + 1);
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < types.size(); ++i) {
    by_number[types[i].type] = given[i];
    pairs.push_back(fmt::format("{} for type {}", given[i], types[i].type));
  }
  remarks.note("gravity.softening is taken as {}", listed(pairs));
  return by_number;
}

void note_absent_fields(const ParticleFile& file, bool comoving, Remarks& remarks) {
  const ParticleBlock& block = file.blocks.front();
  if (block.velocity.empty()) remarks.note("no velocities: the particles start at rest");
  if (!has_masses(file)) {
    remarks.note("no masses: each particle has {}",
                 comoving ? "the mass that omega_m implies" : "unit mass");
  }
  if (!block.id) remarks.note("no ids: the particles are numbered 1..{}", file.count);
}

/// What needs no key to be resolved: how many particles there are, and in which files.
InputFacts count_particles(const Config& request, const std::optional<ParticleFile>& file) {
  InputFacts facts;
  ParticleLabels labels;
  if (file) {
    labels.count = file->count;
    labels.types = file->types;
    facts.files = file->pieces;
    facts.files.insert(facts.files.end(), file->linked_files.begin(), file->linked_files.end());
    for (const ParticleBlock& block : file->blocks) {
      for (const NumberArray& array : block.position) facts.is_double |= !array.type.fits_float();
    }
  } else {
    facts.generator = make_generator(*request.generate);
    labels.count = facts.generator->count();
    for (const auto& [rows, mass] : facts.generator->species()) labels.types.push_back(rows);
    if (labels.types.empty()) labels.types = {{1, labels.count}};
    if (request.generate->noise) facts.files = NoiseCube(*request.generate).files();
    if (const auto& table = request.generate->spectrum_table) facts.files.push_back(*table);
  }
  facts.labels = std::make_shared<const ParticleLabels>(std::move(labels));
  return facts;
}

/// Adds the keys, and the universe that they describe.
Input with_keys(Input input, const Config& request, std::optional<ParticleFile> file,
                bool comoving) {
  auto& [facts, particles, remarks] = input;
  const ResolvedCosmology cosmology =
      resolve_cosmology(request, file ? file->facts : FileFacts{}, comoving, remarks);
  if (file) {
    particles.file = std::make_shared<const ParticleFile>(
        in_one_set_of_units(std::move(*file), request, cosmology, remarks));
  }
  const FileFacts stated = particles.file ? particles.file->facts : FileFacts{};
  const ResolvedBox box = resolve_box(request, stated, facts.generator.get(), cosmology, remarks);
  const ResolvedUnits units = resolve_units(request.units, stated, comoving, remarks);
  facts.universe = units.applied_to({.box_size = box.size,
                                     .units = {},
                                     .cosmology = cosmology.values,
                                     .isolated = box.keys.boundary == Boundary::isolated});
  check_host(request, facts.universe, remarks);
  if (particles.file) {
    facts.are_tracers = facts.universe.isolated && are_tracers(request, *particles.file);
    facts.recorded_softening = recorded_softening(request, *particles.file);
    const GravityConfig& recorded = particles.file->facts.gravity;
    facts.were_point_masses =
        recorded.method == GravityMethod::direct && recorded.softening == std::vector{0.0};
  }
  facts.keys = {
      .input = cosmology.input,
      .box = box.keys,
      .units = units.keys,
      .cosmology = cosmology.keys,
      .softening = softening_by_type(request.gravity.softening, facts.labels->types, remarks),
      .start = resolve_start(request, stated, cosmology.values, remarks)};
  facts.starts_at_files_time = facts.keys.start == stated.time;
  facts.length_unit_is_open = units.length_is_open;
  facts.factor_of_h = particles.length_factor = cosmology.factor_of_h();
  if (!comoving) return input;

  facts.linear = resolve_linear_theory(request, facts.universe, remarks);
  facts.universe.cosmology = facts.linear.cosmology;
  if (request.generates_lpt() && !request.time.start) {
    facts.keys.start = choose_start(request, facts, facts.generator->lattice_side());
    note_choice(remarks, "time.start", facts.keys.start, "the lattice is still linear then");
  }
  facts.keys.cosmology->sigma8 = facts.linear.cosmology.sigma8;
  if (facts.linear.cosmology.sigma8_is_of_matter)
    facts.keys.cosmology->sigma8_of = Sigma8Of::matter;
  if (cosmology.input && cosmology.input->velocity_convention == VelocityConvention::gadget)
    particles.velocity_factor = std::sqrt(facts.keys.start);
  return input;
}

/// Adds where an isolated system lies.
Input with_frame(Input input, const Config& request) {
  auto& [facts, particles, remarks] = input;
  Universe& universe = facts.universe;
  if (facts.generator) particles.model = facts.generator->model(universe);
  const Frame frame =
      find_frame(request, particles, facts.labels->count, universe,
                 largest_softening(facts.keys.softening, facts.labels->types), facts.keys.start);
  universe.origin = frame.origin;
  universe.radius = frame.radius;
  facts.orbit = frame.orbit;
  if (request.gravity.has_mesh() && !facts.keys.box.size) {
    facts.keys.box.size = universe.box_size = frame.mesh_size;
    remarks.note("assumed: box.size = {:.6g}, a mesh about 99.5 % of the particles, with a margin",
                 universe.box_size);
  }
  return input;
}

/// Adds the lattice of a periodic box.
Input with_lattice(Input input) {
  InputFacts& facts = input.facts;
  if (facts.generator) {
    facts.lattice_side = facts.generator->lattice_side();
    return input;
  }
  const double box = facts.universe.box_size;
  facts.position_sample = sample_positions(*input.particles.open(facts.universe),
                                           facts.labels->count, facts.ranks, box);
  facts.lattice_side = find_lattice(facts.position_sample, box, facts.labels->count);
  return input;
}

}  // namespace

Input open_input(const Config& request, const Ranks& ranks, const ParticleFile* arrays) {
  if (request.generates_lpt() && request.generate->per_side == 0) {
    Config sized = request;
    sized.generate->per_side = 16;  // For the universe and its spectrum, any will do.
    const bool is_planned = request.accuracy && request.accuracy->power;
    sized.generate->per_side =
        std::max<std::int64_t>(is_planned ? choose_per_side(request, open_input(sized).facts) : 0,
                               request.generate->noise ? NoiseCube(*request.generate).side() : 0);
    return open_input(sized, ranks);
  }
  if (request.zoom) {
    Input zoom = with_zoom(open_input(as_fine_box(request), ranks), request);
    zoom.facts.keys.softening =
        softening_by_type(request.gravity.softening, zoom.facts.labels->types, zoom.remarks);
    return zoom;
  }
  Input input;
  std::optional<ParticleFile> file;
  if (request.input)
    file = arrays != nullptr ? *arrays : open_particle_file(*request.input, input.remarks);
  if (file) file = without_neutrino_particles(std::move(*file), request, ranks, input.remarks);
  input.facts = count_particles(request, file);
  input.facts.ranks = ranks;
  const bool comoving = is_comoving(request, file ? file->facts : FileFacts{}, input.remarks);
  input.facts.comoving_is_guessed =
      comoving && !request.cosmology && file->facts.comoving == Comoving::likely;
  return naming_guessed_cosmology(input.facts.comoving_is_guessed, [&] {
    Input keyed = with_keys(std::move(input), request, std::move(file), comoving);
    const Config framed = with_isolated_method(request, keyed.facts);
    Input placed = keyed.facts.universe.isolated ? with_frame(std::move(keyed), framed)
                                                 : with_lattice(std::move(keyed));
    if (placed.particles.file) note_absent_fields(*placed.particles.file, comoving, placed.remarks);
    return placed;
  });
}

double largest_softening(const std::vector<double>& softening,
                         const std::vector<TypeRange>& types) {
  if (softening.size() <= 1) return softening.empty() ? 0 : softening.front();
  double largest = 0;
  for (const TypeRange& range : types) largest = std::max(largest, softening.at(range.type));
  return largest;
}

}  // namespace gpusim
