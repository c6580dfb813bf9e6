#pragma once

#include <optional>
#include <string_view>

#include "io/input/particle_file.hpp"
#include "io/input/remarks.hpp"
#include "sim/plan/nearly_equal.hpp"
#include "sim/plan/survey_input.hpp"

// The parts of a survey. Each returns what it finds, from what its arguments give it. `stated` is
// what the file says of itself, which is nothing under [generate].

namespace gpusim {

/// The key, or else the file's value. A key that was given wins, with a warning if they differ.
[[nodiscard]] inline std::optional<double> given_or_stated(std::optional<double> given,
                                                           std::optional<double> stated,
                                                           std::string_view key, Remarks& remarks,
                                                           double tolerance = header_tolerance) {
  if (given && stated && !nearly_equal(*given, *stated, tolerance)) {
    remarks.warn("{} = {:.9g} overrides the input's {:.9g}", key, *given, *stated);
  }
  return given ? given : stated;
}

bool is_comoving(const Config& request, const FileFacts& stated, Remarks& remarks);

/// A comoving run's `input`, with input.per_h and input.velocity_convention filled in.
InputConfig with_conventions(InputConfig input, const FileFacts& facts, Remarks& remarks);

/// In a static run, only `input` is set.
struct ResolvedCosmology {
  std::optional<InputConfig> input{};  ///< With the conventions of its values.
  std::optional<CosmologyConfig> keys{};
  std::optional<Cosmology> values{};

  [[nodiscard]] double factor_of_h() const {
    return values && input && input->per_h == false ? values->h : 1;
  }
};
ResolvedCosmology resolve_cosmology(const Config& request, const FileFacts& stated, bool comoving,
                                    Remarks& remarks);

/// `keys`, with the radiation that a file was made with.
CosmologyConfig with_radiation(CosmologyConfig keys, const FileFacts& stated, bool is_file,
                               Remarks& remarks);

/// time.start. It also refuses a generator's cosmology that never reaches the present day.
double resolve_start(const Config& request, const FileFacts& stated,
                     const std::optional<Cosmology>& cosmology, Remarks& remarks);

/// The file with its arrays in one set of units.
ParticleFile in_one_set_of_units(ParticleFile file, const Config& request,
                                 const ResolvedCosmology& cosmology, Remarks& remarks);

struct ResolvedUnits {
  UnitsConfig keys{};
  std::optional<CgsUnits> cgs{};
  double gravitational_constant = 1;
  double hubble_constant = 0;
  bool length_is_open = false;

  [[nodiscard]] Universe applied_to(Universe universe) const {
    universe.units = cgs;
    universe.gravitational_constant = gravitational_constant;
    universe.hubble_constant = hubble_constant;
    return universe;
  }
};
ResolvedUnits resolve_units(const UnitsConfig& given, const FileFacts& stated, bool comoving,
                            Remarks& remarks);

/// These units, with the G and H0 that follow from them.
ResolvedUnits units_from(const CgsUnits& units, bool comoving);

/// The boundary, and the size where it does not depend on the particles.
struct ResolvedBox {
  BoxConfig keys{};
  double size = 0;  ///< As Universe::box_size.
};
ResolvedBox resolve_box(const Config& request, const FileFacts& stated, const Generator* generator,
                        const ResolvedCosmology& cosmology, Remarks& remarks);

/// Whether the particles of a file are meant to feel an isolated host, and not each other.
bool are_tracers(const Config& request, const ParticleFile& file);

/// One of gpusim's own snapshots has the softening of its run. Empty unless it can be used again.
std::vector<double> recorded_softening(const Config& request, const ParticleFile& file);

/// With generate.spectrum read, checked and scaled to z = 0, and its sigma8.
LinearTheory resolve_linear_theory(const Config& request, const Universe& universe,
                                   Remarks& remarks);

/// Where an isolated system lies.
struct Frame {
  std::array<double, 3> origin{};
  double radius = 0;
  double mesh_size = 0;  ///< Of a cube that holds nearly all of it.
  HostOrbit orbit{};
};
Frame find_frame(const Config& request, const ParticleSource& particles, std::int64_t count,
                 const Universe& universe, double softening, double time);

/// The side of the cubic lattice that a periodic box's particles start near, or 0. A lattice may
/// have 1, 2 or 4 particles to a site, as gas and dark matter together do, or have holes.
int find_lattice(const Vectors& positions, double box, std::int64_t count);

struct VettedInput {
  std::optional<ResolvedUnits> other_units{};  ///< If the particles show that they are meant.
  bool has_other_spectrum = false;
};
struct Masses {
  ParticleLabels labels{};  ///< With the ids.
  VettedInput vetted{};
};
Masses read_labels(const Config& request, const Input& input, const Log& log);

// These two need the masses, and the typical speed.
Motion measure_motion(const Config& request, const InputFacts& facts,
                      const ParticleSource& particles);
double measure_extent(const InputFacts& facts, const ParticleSource& particles);

/// `facts`, with what the choice of a method and a softening needs. It may read every position.
InputFacts with_resolution(InputFacts facts, const Config& request,
                           const ParticleSource& particles);

}  // namespace gpusim
