// The key table. To add a key: a member in config.hpp, a row here, and a line in docs/config.md.

#include <algorithm>

#include "io/config/key_members.hpp"
#include "io/config/key_table.hpp"
#include "io/config/special_keys.hpp"
#include "io/universe.hpp"

namespace gpusim::config {
// The short names of the table stay apart from those of the folder's other files.
namespace key_rows {
namespace {

constexpr auto number = Accepts::number;
constexpr Accepts flag{KeyType::boolean};
constexpr Accepts text{KeyType::text};
constexpr Accepts path{KeyType::path};
constexpr Accepts duration{KeyType::duration};
constexpr Accepts unit{KeyType::unit};
constexpr Accepts any_number = Accepts::number();
constexpr Accepts positive = number(Range::above(0));
constexpr Accepts fraction = number(Range::above(0, 1));
constexpr Accepts from_0 = Accepts::integer(0);
constexpr Accepts from_1 = Accepts::integer(1);
constexpr auto integer = Accepts::integer;
constexpr Accepts step_count = integer(0, 1'000'000'000);
constexpr Accepts mesh_side = integer(4, 4096).read_by(read_even);
constexpr Accepts datasets = text.list().read_by(read_dataset_names);
constexpr Accepts vector = any_number.list().read_by(read_vector);
constexpr Accepts degrees = number({-360, 360}).list();
constexpr Accepts slurm_name = text.read_by(read_slurm_name);
constexpr Accepts one_of(const Names& names) { return Accepts::one_of(names); }

bool is_lpt(const Config& config) { return config.generates_lpt(); }
bool is_galaxy(const Config& config) { return config.generate->kind == GeneratorKind::galaxy; }
bool has_count(const Config& config) { return !is_lpt(config) && !is_galaxy(config); }
bool takes_table_as_it_is(const Config& config) {
  return is_lpt(config) && config.generate->spectrum_table && !config.generate->normalise;
}
bool makes_spheres(const Config& config) { return config.generate->makes_spheres(); }
bool is_isolated(const Config& config) { return config.generate->is_isolated(); }
bool is_king(const Config& config) { return config.generate->kind == GeneratorKind::king; }
bool is_cut_off(const Config& config) { return makes_spheres(config) && !is_king(config); }
bool is_compact(const Config& config) {
  return config.particles.precision == PositionPrecision::compact;
}
// Until the plan has a method, the keys of every method apply.
bool is_open(const Config& config) { return config.gravity.method == GravityMethod::automatic; }
bool may_be(const Config& config, GravityMethod method) {
  return is_open(config) || config.gravity.method == method;
}
bool has_gravity(const Config& config) { return config.gravity.method != GravityMethod::none; }
bool has_mesh(const Config& config) { return is_open(config) || config.gravity.has_mesh(); }
bool has_tree(const Config& config) { return is_open(config) || config.gravity.has_tree(); }
bool is_pm(const Config& config) { return may_be(config, GravityMethod::pm); }
bool is_treepm(const Config& config) { return may_be(config, GravityMethod::treepm); }
bool has_pairs(const Config& config) {
  return has_tree(config) || config.gravity.method == GravityMethod::direct;
}
bool is_adaptive(const Config& config) { return is_open(config) || !config.time.has_fixed_steps(); }

double usual_pericentre(const Config& config) { return config.generate->merger->separation / 10; }
double usual_truncation(const Config& config) {
  return config.generate->kind == GeneratorKind::nfw ? 10 : GenerateConfig().truncation;
}
template <auto part>
double usual_edge(const Config& config) {
  return (*config.generate.*part)->kind == SpheroidKind::nfw ? 10 : SpheroidConfig().truncation;
}
double usual_assignment(const Config& config) {
  return config.gravity.method == GravityMethod::treepm ? 4 : 2;
}
double usual_correction(const Config& config) { return config.corrects_lattice() ? 1 : 0; }
double usual_stepping(const Config& config) { return static_cast<int>(config.stepping()); }
double usual_cone_particles(const Config& config) {
  return config.lightcone->nside || config.lightcone->halos ? 0 : 1;
}
double usual_gpus(const Config& config) {
  return config.pipeline.device == DeviceChoice::cpu ? 0 : 1;
}
double usual_warning(const Config& config) {
  return static_cast<double>(std::min(SlurmConfig().warning_seconds, 15 * config.slurm.minutes));
}

constexpr Cosmology usual{};
constexpr auto halo = &GenerateConfig::halo, bulge = &GenerateConfig::bulge;
constexpr auto disc = &GenerateConfig::disc;

// A row is: name, member, values; help; and what else key.hpp lets it say.
// clang-format off
constexpr Key rows[] = {
  // It comes first, so that a later format is refused before any of its keys.
  Key("format.version", {get_format_version, nullptr}, from_1.read_by(read_format_version),
      "The version of the config's format; gpusim fills it in").may_change(),

  Key("input.file", at<&InputConfig::file>, path,
      "The particle file, or one file of a set").by_default("required"),
  Key("input.group", at<&InputConfig::group>, text,
      "The HDF5 group that holds the particles, where there are several").by_default("found"),
  Key("input.position", at<&InputConfig::position>, datasets,
      "The name of one N x 3 dataset, or of three columns").by_default("found"),
  Key("input.velocity", at<&InputConfig::velocity>, datasets,
      "The name of one N x 3 dataset, or of three columns, or none").by_default("found"),
  Key("input.mass", at<&InputConfig::mass>, text,
      "The name of the masses' dataset, or none").by_default("found"),
  Key("input.id", at<&InputConfig::id>, text,
      "The name of the ids' dataset, or none").by_default("found"),
  Key("input.velocity_convention", at<&InputConfig::velocity_convention>,
      one_of(velocity_convention_names),
      "Comoving runs: a dx/dt, or that over sqrt(a)").by_default("the format's"),
  Key("input.per_h", at<&InputConfig::per_h>, flag,
      "Comoving runs: whether the file's lengths and masses are in units with h").by_default("the format's"),
  Key("input.check_mass", at<&InputConfig::check_mass>, flag,
      "Refuse a total mass over 1 % away from what omega_m implies").may_change(),
  Key("input.check_values", at<&InputConfig::check_values>, flag,
      "Refuse particles that cannot be meant, such as those of a half-written file").may_change(),
  Key("input.convert_units", at<&InputConfig::convert_units>, flag,
      "false takes the numbers as they are stored, whatever units or G the arrays state"),
  Key("input.read_types", at<&InputConfig::read_types>, flag,
      "false leaves a table's column type unread, and gives every particle type 1"),
  Key("input.old_reading", at<&InputConfig::old_reading>, flag,
      "Read the file with the mistakes of earlier versions, as a run that they began needs"),

  Key("generate.kind", at<&GenerateConfig::kind>, one_of(generator_names),
      "A displaced lattice, random positions at rest, isolated spheres, or disc galaxies"),
  Key("generate.seed", at<&GenerateConfig::seed>, from_0,
      "A seed is the same universe at any resolution and on either device"),
  Key("generate.count", at<&GenerateConfig::count>, from_1,
      "All but lpt and galaxy: the number of particles").only_if(has_count).by_default("required"),
  Key("generate.per_side", at<&GenerateConfig::per_side>, integer(2, 4096),
      "lpt: particles along a side").only_if(is_lpt).by_default("from accuracy.power or the noise, or required"),
  Key("generate.order", at<&GenerateConfig::order>, integer(1, 3),
      "lpt: the order of Lagrangian perturbation theory; 1 is Zel'dovich").only_if(is_lpt),
  Key("generate.fixed", at<&GenerateConfig::fixed>, flag,
      "lpt: every mode has exactly its rms amplitude").only_if(is_lpt),
  Key("generate.paired", at<&GenerateConfig::paired>, flag,
      "lpt: every phase is turned by pi").only_if(is_lpt),
  Key("generate.spectrum",
      {get_spectrum, set_spectrum, has_table<GenerateConfig>},
      path.read_by(read_spectrum),
      "lpt: eisenstein_hu, or a table of k in h/Mpc and P(k) in (Mpc/h)^3").only_if(is_lpt),
  Key("generate.normalise", at<&GenerateConfig::normalise>, flag,
      "lpt: scale the table to cosmology.sigma8").only_if(is_lpt),
  Key("generate.spectrum_redshift", at<&GenerateConfig::spectrum_redshift>, number({0, 1e4}),
      "lpt: the redshift at which the table holds").only_if(is_lpt),
  Key("generate.check_spectrum", at<&GenerateConfig::check_spectrum>, flag,
      "lpt: refuse a table whose shape or amplitude is implausible").only_if(is_lpt),
  Key("generate.noise", at<&GenerateConfig::noise>, path,
      "lpt: a cube of white noise, as .npy, .npz or HDF5; the seed fills in any smaller scales")
      .only_if(is_lpt).by_default("the seed's"),
  Key("generate.check_noise", at<&GenerateConfig::check_noise>, flag,
      "lpt: refuse noise that is not white, or whose variance is far from 1").only_if(is_lpt).may_change(),
  Key("generate.f_nl", at<&GenerateConfig::f_nl>, number({-1e4, 1e4}),
      "lpt: local non-Gaussianity, in the CMB's convention").only_if(is_lpt),
  Key("generate.mass", at<&GenerateConfig::mass>, positive,
      "Spheres: the mass of all the particles").only_if(makes_spheres),
  Key("generate.radius", at<&GenerateConfig::radius>, positive,
      "Spheres: the scale radius").only_if(makes_spheres),
  Key("generate.truncation", at<&GenerateConfig::truncation>, number({1, 1e4}),
      "Spheres but king: no particle is drawn beyond this many scale radii").only_if(is_cut_off)
      .by_default("1000, or 10 for nfw", usual_truncation),
  Key("generate.w0", at<&GenerateConfig::w0>, number({0.1, 16}),
      "king: the depth of the potential at the centre, over sigma^2").only_if(is_king),
  Key("generate.position", at<&GenerateConfig::position>, vector,
      "Spheres, galaxy: x, y, z of the centre of mass").only_if(is_isolated).by_default("the origin"),
  Key("generate.velocity", at<&GenerateConfig::velocity>, vector,
      "Spheres, galaxy: the velocity of the centre of mass").only_if(is_isolated).by_default("at rest"),
  Key("generate.equilibrium", at<&GenerateConfig::equilibrium>, flag,
      "Spheres, galaxy: velocities balance the run's softened forces and any cut; if false, they are those "
      "of the unsoftened, uncut model").only_if(is_isolated),
  Key("generate.separation", at<&MergerConfig::separation>, positive,
      "Makes two spheres or galaxies, this far apart along x").only_if(is_isolated).by_default("none"),
  Key("generate.pericentre", at<&MergerConfig::pericentre>, positive,
      "Of their Kepler orbit").only_if(is_isolated)
      .by_default("separation / 10", usual_pericentre),
  Key("generate.eccentricity", at<&MergerConfig::eccentricity>, number({0, 100}),
      "Of their Kepler orbit; 1 is a parabola").only_if(is_isolated),
  Key("generate.mass_ratio", at<&MergerConfig::mass_ratio>, fraction,
      "The second one's mass over the first's").only_if(is_isolated),
  Key("generate.halo.kind", in_part<halo, &SpheroidConfig::kind>, one_of(spheroid_names),
      "galaxy: the model of the halo").only_if(is_galaxy),
  Key("generate.halo.mass", in_part<halo, &SpheroidConfig::mass>, positive,
      "The mass of the halo's particles").only_if(is_galaxy).by_default("required"),
  Key("generate.halo.radius", in_part<halo, &SpheroidConfig::radius>, positive,
      "The halo's scale radius").only_if(is_galaxy).by_default("required"),
  Key("generate.halo.truncation", in_part<halo, &SpheroidConfig::truncation>, number({1, 1e4}),
      "The halo's edge, in scale radii").only_if(is_galaxy)
      .by_default("1000, or 10 for nfw", usual_edge<halo>),
  Key("generate.halo.count", in_part<halo, &SpheroidConfig::count>, from_1,
      "The number of the halo's particles, of type 1").only_if(is_galaxy).by_default("required"),
  Key("generate.disc.mass", in_part<disc, &DiscConfig::mass>, positive,
      "galaxy: the mass of the disc").only_if(is_galaxy).by_default("required"),
  Key("generate.disc.radius", in_part<disc, &DiscConfig::radius>, positive,
      "The disc's density goes as exp(-R / radius)").only_if(is_galaxy).by_default("required"),
  Key("generate.disc.height", in_part<disc, &DiscConfig::height>, positive,
      "The disc's density goes as sech^2(z / height)").only_if(is_galaxy).by_default("required"),
  Key("generate.disc.toomre_q", in_part<disc, &DiscConfig::toomre_q>, number(Range::above(0, 1000)),
      "Toomre's Q, at every radius").only_if(is_galaxy),
  Key("generate.disc.count", in_part<disc, &DiscConfig::count>, from_1,
      "The number of the disc's particles, of type 2").only_if(is_galaxy).by_default("required"),
  Key("generate.bulge.kind", in_part<bulge, &SpheroidConfig::kind>, one_of(spheroid_names),
      "galaxy: the model of the bulge").only_if(is_galaxy),
  Key("generate.bulge.mass", in_part<bulge, &SpheroidConfig::mass>, positive,
      "The mass of the bulge's particles").only_if(is_galaxy).by_default("required"),
  Key("generate.bulge.radius", in_part<bulge, &SpheroidConfig::radius>, positive,
      "The bulge's scale radius").only_if(is_galaxy).by_default("required"),
  Key("generate.bulge.truncation", in_part<bulge, &SpheroidConfig::truncation>, number({1, 1e4}),
      "The bulge's edge, in scale radii").only_if(is_galaxy)
      .by_default("1000, or 10 for nfw", usual_edge<bulge>),
  Key("generate.bulge.count", in_part<bulge, &SpheroidConfig::count>, from_1,
      "The number of the bulge's particles, of type 3").only_if(is_galaxy).by_default("required"),
  Key("generate.inclination", at<&GenerateConfig::inclination>, degrees,
      "galaxy: degrees from the z axis to the spin of each disc").only_if(is_galaxy).by_default("none"),
  Key("generate.node_angle", at<&GenerateConfig::node_angle>, degrees,
      "galaxy: degrees from the x axis towards y of the line about which each disc is tilted")
      .only_if(is_galaxy).by_default("none"),
  Key("generate.check_equilibrium", at<&GenerateConfig::check_equilibrium>, flag,
      "galaxy: refuse a model that has no equilibrium").only_if(is_galaxy).may_change(),

  Key("zoom.parent", at<&ZoomConfig::parent>, path,
      "The output folder of a finished, generated run with a snapshot and halos").by_default("required"),
  Key("zoom.time", at<&ZoomConfig::time>, positive,
      "The scale factor of the parent's output that has the halo").by_default("the parent's end"),
  Key("zoom.halo", at<&ZoomConfig::halo>, from_0,
      "A row of the parent's catalogue at that time, from 0"),
  Key("zoom.refine", at<&ZoomConfig::refine>, integer(1, 2048),
      "The factor by which the spacing shrinks; a power of two"),
  Key("zoom.padding", at<&ZoomConfig::padding>, number(Range::above(0, 1000)),
      "All that ends within so many R200c of the halo is refined"),
  Key("zoom.exact_side", at<&ZoomConfig::exact_side>, integer(2, 2000),
      "The finest lattice that is made for the whole box; finer levels have noise of their own"),

  Key("box.boundary", at<&BoxConfig::boundary>, one_of(boundary_names),
      "A comoving run must be periodic")
      .by_default("isolated for tree, direct, none, the spheres, a snapshot of an isolated run "
                  "and a static file without a box; else periodic"),
  Key("box.size", at<&BoxConfig::size>, positive,
      "The side of the cube; comoving in a comoving run").by_default("the input's"),

  Key("units.G", at<&UnitsConfig::gravitational_constant>, positive,
      "The gravitational constant in your units").by_default("from the base units, or 1"),
  Key("units.length", at<&UnitsConfig::length_cm>, unit,
      "cm, m, km, au, pc, kpc, Mpc, Gpc, or a number of cm").by_default("the input's"),
  Key("units.mass", at<&UnitsConfig::mass_g>, unit,
      "g, kg, Msun, or a number of g").by_default("the input's"),
  Key("units.velocity", at<&UnitsConfig::velocity_cm_per_s>, unit,
      "cm/s, m/s, km/s, or a number of cm/s").by_default("the input's"),

  // The upper bounds catch per cents, and H0 given for h.
  Key("cosmology.omega_m", at<&CosmologyConfig::omega_m>, number(Range::above(0, 10)),
      "Matter; required for an input that states none").by_default(usual.omega_m),
  Key("cosmology.omega_lambda", at<&CosmologyConfig::omega_lambda>, number({-10, 10}),
      "Dark energy; the rest is curvature").by_default("1 - omega_m - radiation - neutrinos"),
  Key("cosmology.omega_b", at<&CosmologyConfig::omega_b>, number({0, 10}),
      "Baryons, for the Eisenstein-Hu spectrum").by_default(usual.omega_b),
  Key("cosmology.h", at<&CosmologyConfig::h>, number(Range::above(0, 10)),
      "H0 in 100 km/s/Mpc").by_default(usual.h),
  Key("cosmology.n_s", at<&CosmologyConfig::n_s>, number({-3, 4}),
      "The spectral index, for the Eisenstein-Hu spectrum").by_default(usual.n_s),
  Key("cosmology.sigma8", at<&CosmologyConfig::sigma8>, number(Range::above(0, 10)),
      "The rms linear density contrast in spheres of 8 Mpc/h today").by_default(usual.sigma8)
      .derived_if(takes_table_as_it_is),
  Key("cosmology.sigma8_of", at<&CosmologyConfig::sigma8_of>, one_of(sigma8_of_names),
      "Whose sigma8 that is: the particles', or all matter's with the neutrinos").by_default(0.0),
  Key("cosmology.w0", at<&CosmologyConfig::w0>, number({-10, 10}),
      "Dark energy has w = w0 + wa (1 - a)").by_default(usual.w0),
  Key("cosmology.wa", at<&CosmologyConfig::wa>, number({-10, 10}),
      "Dark energy has w = w0 + wa (1 - a)").by_default(usual.wa),
  Key("cosmology.t_cmb", at<&CosmologyConfig::t_cmb>, number({0, 100}),
      "The temperature of the CMB today, in K; 0 for no radiation").by_default(usual.t_cmb),
  Key("cosmology.n_eff", at<&CosmologyConfig::n_eff>, number({0, 100}),
      "Species of neutrinos, with any massive ones; it counts only with t_cmb").by_default(usual.n_eff),
  Key("cosmology.m_nu", at<&CosmologyConfig::m_nu>, number({0, 2}).list(),
      "The masses of up to three neutrinos, in eV; they are no part of omega_m"),

  Key("accuracy.power", at<&AccuracyConfig::power>, number(Range::above(0, 0.5)),
      "The relative error of P(k) that is acceptable at every output time").by_default("none").may_change(),
  Key("accuracy.k", at<&AccuracyConfig::k>, positive,
      "The wave number up to which accuracy.power holds").by_default("none").may_change(),
  Key("accuracy.halo_members", at<&AccuracyConfig::halo_members>, from_1,
      "Counts of halos above the M200c of this many particles are right to 3 %").by_default("none").may_change(),

  Key("particles.precision", at<&ParticlesConfig::precision>, one_of(position_precision_names),
      "Of the positions; auto takes extended where single would spoil the run, and compact where nothing wider fits"),
  Key("particles.bytes", at<&ParticlesConfig::bytes>, integer(8, 12),
      "compact: of a particle; 12, or 8").only_if(is_compact),
  Key("particles.subtract_bulk_velocity", at<&ParticlesConfig::subtract_bulk_velocity>, flag,
      "Isolated runs: work in the frame of a system that moves nearly straight"),

  Key("gravity.method", at<&GravityConfig::method>, one_of(method_names),
      "A mesh; mesh and tree, periodic; a tree or a direct sum, isolated; none, for tracers"),
  Key("gravity.mesh", at<&GravityConfig::mesh>, mesh_side,
      "Cells along a side; even").only_if(has_mesh)
      .by_default("fits the lattice: about a cell for each particle; for treepm 8, up to 2^29 particles"),
  Key("gravity.assignment", at<&GravityConfig::assignment_order>,
      Accepts::one_of(assignment_names, lowest_assignment_order),
      "Mass assignment with clouds of 2, 3 or 4 cells a side").only_if(has_mesh)
      .by_default("pcs for treepm and the corrected force, else cic", usual_assignment),
  Key("gravity.green", at<&GravityConfig::green>, one_of(green_names),
      "Periodic pm: the Green's function").only_if(is_pm).by_default(0.0),
  Key("gravity.softening", at<&GravityConfig::softening>, number({0}).list(),
      "Plummer-equivalent and comoving: one value, or one for each particle type from 0")
      .only_if(has_gravity).by_default("from the particles; refused for pm").written(Written::one_without_brackets),
  Key("gravity.kernel", at<&GravityConfig::kernel>, one_of(kernel_names),
      "The softening kernel; the spline is Newtonian beyond 2.8 softenings").only_if(has_pairs),
  Key("gravity.tolerance", at<&GravityConfig::tolerance>, number({1e-5, 0.1}),
      "tree, treepm: the rms force error over the rms force").only_if(has_tree),
  Key("gravity.lattice_correction", at<&GravityConfig::lattice_correction>, flag,
      "treepm: a filtered mesh force while the lattice is linear").only_if(is_treepm)
      .by_default("true for lpt, else false", usual_correction),
  Key("gravity.balance_slabs", at<&GravityConfig::balance_slabs>, flag,
      "On several ranks: move the slabs' edges to even out the work").only_if(has_mesh),

  Key("time.start", at<&TimeConfig::start>, any_number,
      "A scale factor in a comoving run, as every time is")
      .by_default("the input's; else 0, or 0.02 or earlier for generated comoving particles"),
  Key("time.end", at<&TimeConfig::end>, any_number,
      "When the run ends, which may be before the start of a static one")
      .by_default("1 if comoving, else required"),
  Key("time.steps", at<&TimeConfig::steps>, step_count,
      "The number of steps; 0 writes the initial state").by_default("adaptive; required for pm"),
  Key("time.accuracy", at<&TimeConfig::accuracy>, fraction,
      "Of adaptive steps, as GADGET's ErrTolIntAccuracy; with time.steps, of those within each")
      .by_default("0.025, or less for point masses"),
  Key("time.stepping", at<&TimeConfig::stepping>, one_of(stepping_names),
      "Adaptive steps: for each particle in powers of two, or one for all").only_if(is_adaptive)
      .by_default("individual; shared for pm", usual_stepping),
  Key("time.spacing", at<&TimeConfig::spacing>, one_of(spacing_names),
      "Of fixed steps"),
  Key("time.integrator", at<&TimeConfig::integrator>, one_of(integrator_names),
      "auto is hermite for point masses, bullfrog for fixed comoving steps, and else leapfrog"),
  Key("time.earlier_ends", at<&TimeConfig::earlier_ends>, any_number.list(),
      "The ends from which the run has been continued; gpusim fills it in"),

  Key("pipeline.device", at<&PipelineConfig::device>, one_of(device_names),
      "auto is the GPU if there is one").may_change(),
  Key("pipeline.shuffle_seed", at<&PipelineConfig::shuffle_seed>, from_0,
      "For order = random").may_change(),
  Key("pipeline.shuffle_every", at<&PipelineConfig::shuffle_every>, step_count,
      "Steps between new random orders; 0 draws one only").may_change(),
  Key("pipeline.tune", at<&PipelineConfig::tune>, flag,
      "Time the variants of the stages left out, and use the fastest").may_change(),
  Key("pipeline.plugins", at<&PipelineConfig::plugins>, path.list(),
      "Shared libraries with further variants").may_change(),

  Key("output.dir", at<&OutputConfig::dir>, path,
      "The output folder").may_change(),
  // Output times split steps. They are never written as redshifts, which would lose bits.
  Key("output.times", at<&OutputConfig::times>, any_number.list().read_by(read_output_times),
      "When to write, besides the end"),
  Key("output.redshifts", {get_nothing, set_redshifts},
      number(Range::above(-1)).list().read_by(read_redshifts),
      "When to write, instead of times").written(Written::never),
  Key("output.snapshots", at<&OutputConfig::snapshots>, flag,
      "false writes only the other outputs").may_change(),
  Key("output.precision", at<&OutputConfig::precision>, one_of(precision_names),
      "Of the snapshots; auto is the input's, and small rounds and compresses them").may_change(),
  Key("output.format", at<&OutputConfig::format>, one_of(format_names),
      "Of the snapshots").may_change(),
  Key("output.fields", {get_fields, set_fields}, one_of(field_names).list(),
      "Further fields of the snapshots").may_change(),
  Key("output.subsample", at<&OutputConfig::subsample>, fraction,
      "The fraction of the particles to write, with masses scaled up to match").may_change(),
  Key("output.subsample_seed", at<&OutputConfig::subsample_seed>, from_0,
      "Chooses the particles of the subsample").may_change(),
  Key("output.diagnostics_every", at<&OutputConfig::diagnostics_every>, step_count,
      "Steps between rows of diagnostics.csv; 0: at the start and at output times").may_change(),
  // Later spectra are compared with the first.
  Key("output.power_spectrum", at<&OutputConfig::power_spectrum>, flag,
      "A power spectrum at each output time; periodic boxes only"),
  Key("output.power_mesh", at<&OutputConfig::power_mesh>, mesh_side,
      "Cells along a side of the power spectrum's mesh; even").by_default("by the particle count"),
  Key("output.multipoles", at<&OutputConfig::multipoles>, flag,
      "Add to the spectra their multipoles in redshift space, along z"),
  Key("output.halos", at<&OutputConfig::halos>, flag,
      "Friends-of-friends halos at each output time; periodic boxes only").may_change(),
  Key("output.linking_length", at<&OutputConfig::linking_length>, fraction,
      "In mean spacings of the particles that link").may_change(),
  Key("output.halo_types", at<&OutputConfig::halo_types>, integer(0, 255).list(),
      "The particle types that link into halos")
      .by_default("all, or a zoom's finest").may_change(),
  Key("output.min_members", at<&OutputConfig::min_members>, integer(2, 1'000'000'000),
      "The fewest particles of a halo").may_change(),
  Key("output.halo_members", at<&OutputConfig::halo_members>, flag,
      "Also write the ids of each halo's particles").may_change(),
  Key("output.halo_masses", at<&OutputConfig::halo_masses>, flag,
      "Add to the halos their centres and spherical masses").may_change(),
  Key("output.subhalos", at<&OutputConfig::subhalos>, flag,
      "Add to the halos their self-bound subhalos").may_change(),
  Key("output.merger_trees", at<&OutputConfig::merger_trees>, flag,
      "Follow the subhalos through the run, and write trees.hdf5"),
  Key("output.images", at<&OutputConfig::images>, flag,
      "A picture of the projected density at each output time").may_change(),
  Key("output.image_size", at<&OutputConfig::image_size>, integer(16, 8192),
      "Pixels along a side").may_change(),
  Key("output.frames_every", at<&OutputConfig::frames_every>, step_count,
      "Steps between the frames of a film; 0: none").may_change(),
  Key("output.view", at<&OutputConfig::view>, one_of(view_names),
      "Isolated runs: pictures frame the particles, follow the remnant, or show the whole orbit")
      .may_change(),
  Key("output.view_width", at<&OutputConfig::view_width>, positive,
      "The width of the pictures of a remnant or an orbit").by_default("to fit").may_change(),
  // The columns of diagnostics.csv must stay.
  Key("output.bound", at<&OutputConfig::bound>, flag,
      "Isolated runs: the bound remnant in diagnostics.csv, and its particles in the snapshots"),
  Key("output.bound_types", at<&OutputConfig::bound_types>, integer(0, 255).list(),
      "Seek the remnant among these particle types").by_default("all"),
  Key("output.bound_ids", at<&OutputConfig::bound_ids>, from_0.list(),
      "Seek the remnant among the particles with these ids").by_default("all"),
  Key("output.bound_id_range", at<&OutputConfig::bound_id_range>, from_0.list(),
      "Seek the remnant among the ids from a first to a last").by_default("all"),
  Key("output.profiles", at<&OutputConfig::profiles>, flag,
      "Isolated runs: each type's density, rotation, dispersions and bar at each output time").may_change(),
  Key("output.orbits", at<&OutputConfig::orbits>, flag,
      "Write the positions and velocities at many times into orbits.hdf5"),
  Key("output.orbits_every", at<&OutputConfig::orbits_every>, step_count,
      "Steps between them; 0: at the start and at output times")
      .by_default("1, or 0 with output.times"),
  Key("output.orbit_ids", at<&OutputConfig::orbit_ids>, from_0.list(),
      "The particles of orbits.hdf5").by_default("all"),
  Key("output.trace", at<&OutputConfig::trace>, flag,
      "Write trace.json, a timeline of every call of a stage").may_change(),

  Key("lightcone.observer", at<&LightconeConfig::observer>, vector,
      "Where the observer is, at a = 1"),
  Key("lightcone.redshift", at<&LightconeConfig::redshift>, positive,
      "How deep the cone is").by_default("required"),
  Key("lightcone.particles", at<&LightconeConfig::particles>, flag,
      "Write each particle as it crosses the cone").by_default("true without nside or halos", usual_cone_particles),
  Key("lightcone.halos", at<&LightconeConfig::halos>, flag,
      "Write each subhalo as it crosses the cone; it turns output.merger_trees on"),
  Key("lightcone.nside", at<&LightconeConfig::nside>, integer(1, 8192),
      "Of HEALPix maps of the mass; a power of two").by_default("no maps"),
  Key("lightcone.shells", at<&LightconeConfig::shells>, integer(1, 4096),
      "How many maps, of equal comoving depth"),
  Key("lightcone.source_redshifts", at<&LightconeConfig::source_redshifts>, positive.list(),
      "A map of the lensing convergence for each"),
  Key("lightcone.rotate", at<&LightconeConfig::rotate>, flag,
      "Turn and shift each shell of repeated boxes").by_default("where structures would line up"),

  Key("checkpoint.every_minutes", at<&CheckpointConfig::every_minutes>, number({0, 1e7}),
      "Between checkpoints; 0: none by the clock").may_change(),
  Key("checkpoint.every_steps", at<&CheckpointConfig::every_steps>, from_0,
      "Between checkpoints; 0: none by the count").may_change(),
  Key("checkpoint.wall_limit", at<&CheckpointConfig::wall_limit_minutes>, duration,
      "Save and exit with 75 before this length of time is over; 0: no limit").may_change(),
};

// These describe a job and not a run: they are not written, and a resume may change them.
constexpr Key slurm_rows[] = {
  Key("slurm.account", at<&SlurmConfig::account>, slurm_name,
      "As Slurm's --account").by_default("the cluster's"),
  Key("slurm.partition", at<&SlurmConfig::partition>, slurm_name,
      "As Slurm's --partition").by_default("the cluster's"),
  Key("slurm.memory", at<&SlurmConfig::memory>, slurm_name,
      "As Slurm's --mem").by_default("the cluster's"),
  Key("slurm.gpu_type", at<&SlurmConfig::gpu_type>, slurm_name,
      "As in Slurm's --gres").by_default("any"),
  Key("slurm.time", at<&SlurmConfig::minutes>, duration.read_by(read_slurm_time),
      "The time limit of each task"),
  Key("slurm.gpus", at<&SlurmConfig::gpus>, integer(0, 64),
      "GPUs on each node").by_default("1, or 0 on the CPU", usual_gpus),
  Key("slurm.nodes", at<&SlurmConfig::nodes>, integer(1, 65536),
      "Nodes for each task"),
  Key("slurm.ranks_per_node", at<&SlurmConfig::ranks_per_node>, integer(1, 1024),
      "MPI ranks on each node").by_default("one for each GPU, or 1"),
  Key("slurm.launcher", at<&SlurmConfig::launcher>, text.list(),
      "The words that start several ranks; -n and their number follow"),
  Key("slurm.cpus", at<&SlurmConfig::cpus>, integer(1, 4096),
      "Cores for each rank"),
  // Slurm keeps the warning in 16 bits.
  Key("slurm.warning_seconds", at<&SlurmConfig::warning_seconds>,
      integer(1, 65535).read_by(read_warning_seconds),
      "How long before the limit Slurm warns; it must cover a step and a checkpoint")
      .by_default("120, or a quarter of time if less", usual_warning),
  Key("slurm.at_once", at<&SlurmConfig::at_once>, from_1,
      "The most tasks that run together").by_default("no limit"),
  Key("slurm.max_array_size", at<&SlurmConfig::max_array_size>, from_1,
      "The most tasks of the array").by_default("what scontrol says, or 1001"),
};
// clang-format on

}  // namespace
}  // namespace key_rows

const std::vector<Key>& fixed_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all(std::begin(key_rows::rows), std::end(key_rows::rows));
    for (const Key& key : key_rows::slurm_rows)
      all.push_back(key.may_change().written(Written::never));
    return all;
  }();
  return keys;
}

}  // namespace gpusim::config
