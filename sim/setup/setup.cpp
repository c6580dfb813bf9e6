#include "sim/setup/setup.hpp"

#include "io/input/label_reader.hpp"
#include "sim/setup/file_source.hpp"
#include "sim/setup/generated_source.hpp"
#include "sim/setup/guessed_cosmology.hpp"
#include "sim/setup/host.hpp"
#include "sim/setup/mesh_resolution.hpp"
#include "sim/setup/resolve_spectrum.hpp"
#include "sim/setup/settle.hpp"
#include "sim/setup/summary.hpp"

namespace gpusim {
namespace {

void plan_generated(const GenerateConfig& generate, Setup& setup) {
  const bool is_lpt = generate.kind == GeneratorKind::lpt;
  const auto side = static_cast<double>(generate.per_side);
  const double count = is_lpt ? side * side * side : static_cast<double>(generate.count);
  check_particle_count(count, is_lpt ? "generate.per_side" : "generate.count");
  setup.labels.count = static_cast<std::int64_t>(count);
  setup.labels.types = {{1, setup.labels.count}};
  if (is_lpt && generate.spectrum_table) setup.input_files = {*generate.spectrum_table};
}

void adopt_input(ParticleFile particles, Setup& setup) {
  setup.file = std::make_shared<const ParticleFile>(std::move(particles));
  const ParticleFile& file = *setup.file;
  setup.labels.count = file.count;
  setup.labels.types = file.types;
  setup.input_files = file.pieces;
  setup.input_files.insert(setup.input_files.end(), file.linked_files.begin(),
                           file.linked_files.end());
  for (const ParticleBlock& block : file.blocks) {
    for (const NumberArray& array : block.position) {
      if (!array.type.fits_float()) setup.input_is_double = true;
    }
  }
}

void note_absent_fields(const Setup& setup, Remarks& remarks) {
  const ParticleBlock& block = setup.file->blocks.front();
  if (block.velocity.empty()) remarks.note("no velocities: the particles start at rest");
  if (!has_masses(*setup.file)) {
    remarks.note("no masses: each particle has {}",
                 setup.universe.cosmology ? "the mass that omega_m implies" : "unit mass");
  }
  if (!block.id) remarks.note("no ids: the particles are numbered 1..{}", setup.labels.count);
}

void resolve_keys(Purpose purpose, Setup& setup, Remarks& remarks) {
  settle_cosmology(setup.file ? setup.file->facts : FileFacts{}, setup, remarks);
  const FileFacts facts = convert_input(setup, remarks);
  settle_box(facts, setup, remarks);
  settle_units(facts, setup, remarks);
  check_host(setup, remarks);
  settle_times(facts, purpose, setup, remarks);
  resolve_spectrum(setup, remarks);
  settle_gravity(setup, remarks);
  if (setup.universe.isolated) settle_frame(setup, remarks);
  if (purpose == Purpose::run) check_system_is_resolved(setup, remarks);

  if (setup.file) {
    note_absent_fields(setup, remarks);
    if (!setup.file->pieces.empty()) inspect_positions(setup, remarks);
    setup.source = open_file_source(setup);
  } else if (setup.universe.isolated) {
    setup.source = open_generated_source(setup);
  }
}

}  // namespace

std::vector<std::filesystem::path> files_read(const Setup& setup) {
  std::vector<std::filesystem::path> files = setup.input_files;
  files.insert(files.end(), setup.config.source_files.begin(), setup.config.source_files.end());
  return files;
}

Setup resolve_setup(Config config, Purpose purpose, const Log& log, const Ranks& ranks) {
  Setup setup;
  setup.ranks = ranks;
  setup.config = std::move(config);
  if (purpose == Purpose::generate) setup.config.output.potential = false;
  Remarks remarks;
  if (setup.config.generate) {
    plan_generated(*setup.config.generate, setup);
  } else {
    adopt_input(open_particle_file(setup.config.input.value(), remarks), setup);
  }
  naming_guessed_cosmology(setup, [&] { resolve_keys(purpose, setup, remarks); });
  log_summary(setup, remarks, log);
  return setup;
}

Setup resolve_setup(Config config, ParticleFile particles, const Log& log, const Ranks& ranks) {
  Setup setup;
  setup.ranks = ranks;
  setup.config = std::move(config);
  Remarks remarks;
  adopt_input(std::move(particles), setup);
  resolve_keys(Purpose::run, setup, remarks);
  log_summary(setup, remarks, log);
  return setup;
}

}  // namespace gpusim
