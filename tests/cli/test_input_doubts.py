"""Input that cannot be meant is converted or refused, and its near neighbours are not."""

import re

import h5py
import numpy as np
import pytest

from hosts import TABLES, external, orbits
from input_files import G_IN_MPC, Particles, write_binary, write_snapshot, write_tree
from particles import lattice
from table_files import convert, facts_of, write_tipsy

BOX, A, H = 200.0, 0.02, 0.7
COSMIC = {"box.size": BOX, "cosmology.omega_m": 1, "cosmology.h": H, "time.start": A}
COSMIC |= {"time.steps": 0}
G_IN_KPC = 1000 * G_IN_MPC


def cubic(side, size=BOX):
    return lattice([side] * 3, size / side, size / side / 2)


def glass():
    """A tiled cell of irregular sites, so that no lattice shows and no long wave has power."""
    cell = np.random.default_rng(1).uniform(0, BOX / 9, (7, 3))
    return (cubic(9)[:, None] + cell).reshape(-1, 3), np.ones(7 * 9**3)


def zoom():
    coarse = cubic(16)
    coarse = coarse[np.abs(coarse - BOX / 2).max(axis=1) > BOX / 8]
    fine = cubic(16, BOX / 4) + 3 * BOX / 8
    return np.vstack([fine, coarse]), np.repeat([1, 64], [len(fine), len(coarse)])


LOADS = {"lattice": (cubic(16), np.ones(16**3)), "glass": glass(), "zoom": zoom()}


def zeldovich(load="lattice"):
    """In Einstein and de Sitter's universe, where the growing mode has v = a H displacement."""
    sites, weights = LOADS[load]
    random = np.random.default_rng(2)
    waves = np.vstack([np.eye(3), 2 * np.eye(3), random.integers(1, 4, (20, 3))])
    phases = 2 * np.pi * (sites @ waves.T / BOX + random.random(len(waves)))
    displacement = 0.05 * np.sin(phases) @ (waves / (waves**2).sum(axis=1, keepdims=True))
    mass = weights / weights.sum() * 3e4 / (8 * np.pi * G_IN_MPC) * BOX**3
    ids = random.permutation(len(mass))
    return Particles(sites + displacement, 100 / A**0.5 * displacement, mass, ids)


def plummer(count=600, mass=1.0, radius=1.0, constant=1.0):
    """With the dispersion that Jeans's equation gives it."""
    random = np.random.default_rng(3)
    r = (random.uniform(0, 0.99, count) ** (-2 / 3) - 1) ** -0.5
    direction = random.normal(size=(count, 3))
    pos = direction * (r / np.linalg.norm(direction, axis=1))[:, None]
    vel = random.normal(size=(count, 3)) * (6 * np.hypot(1, r[:, None])) ** -0.5
    particles = Particles(pos, vel, np.full(count, 1 / count), np.arange(count))
    return particles.scaled(radius, (constant * mass / radius) ** 0.5, mass)


def check(gpusim, fields, keys, refusal=None, **options):
    """A dry run. It must be refused with these words, or else pass without a doubt."""
    fields = vars(fields) if isinstance(fields, Particles) else fields
    file = write_tree(gpusim.folder / "in.h5", fields) if isinstance(fields, dict) else fields
    config = {"input.file": file, "time.steps": 0} | keys
    run = gpusim.run(config, "--dry-run", status=2 if refusal else 0, **options)
    if refusal:
        assert re.search(refusal, run.errors[0])
    return run


def without(particles, *names):
    return {name: values for name, values in vars(particles).items() if name not in names}


def filled(columns, name, rows, value):
    columns = {key: values.copy() for key, values in columns.items()}
    for key in name.split():
        columns[key][rows] = value
    return columns


ISOLATED = {"gravity.method": "tree", "gravity.softening": 0.05}


@pytest.mark.parametrize("load", LOADS)
def test_velocities_are_held_to_the_growing_mode(gpusim, load):
    particles = zeldovich(load)
    assert "growing mode" not in check(gpusim, particles, COSMIC).stderr
    for factor in (H, 1 / H, A**0.5, A**-0.5, A, 1000, -1):
        run = check(gpusim, particles.scaled(speed=factor), COSMIC, "input.velocity_convention")
        found = re.search(r"velocities are (\S+) times", run.error)[1]
        assert float(found) == pytest.approx(factor, rel=0.03)


def test_random_positions_may_rest_but_no_lattice_with_their_power(gpusim):
    particles, sites = zeldovich().scaled(speed=0), LOADS["lattice"][0]
    random = np.random.default_rng(4).uniform(0, BOX, sites.shape)
    check(gpusim, vars(particles) | {"pos": random}, COSMIC)
    strong = sites + 20 * (particles.pos - sites)
    check(gpusim, vars(particles) | {"pos": strong}, COSMIC, "all zero")


def test_a_chosen_convention_converts_or_only_warns(gpusim):
    stored = zeldovich().scaled(speed=A**-0.5)
    check(gpusim, stored, COSMIC, 'input.velocity_convention = "gadget"')
    for convention, warns in (("gadget", False), ("peculiar", True)):
        run = check(gpusim, stored, COSMIC | {"input.velocity_convention": convention})
        assert ("growing mode" in run.stderr) == warns


def test_a_comoving_run_needs_its_own_velocities(gpusim):
    particles = zeldovich()
    for fields in (without(particles, "vel"), particles.scaled(speed=0)):
        check(gpusim, fields, COSMIC, 'input.velocity = "none"')
        check(gpusim, fields, COSMIC | {"input.velocity": "none"})
    measured = COSMIC | {"output.snapshots": False, "output.power_spectrum": True}
    check(gpusim, without(particles, "vel"), measured)
    check(gpusim, without(particles, "vel"), measured | {"output.multipoles": True}, "velocities")
    shuffled = vars(particles) | {"vel": particles.vel[particles.id]}
    check(gpusim, shuffled, COSMIC, "growing mode")
    check(gpusim, vars(zeldovich("zoom").scaled(speed=0)) | {"pos": LOADS["zoom"][0]}, COSMIC)


@pytest.mark.parametrize(
    ("name", "rows", "value"),
    [
        ("x y z vx vy vz", slice(3000, None), 0),
        ("x y z", slice(-3, None), 0),
        ("y", slice(1000, 1020), -999),
        ("vx vy vz", slice(500), 0),
        ("vz", slice(2000, 2500), 9.96921e36),
        ("vz", slice(None), 0),
        ("mass", slice(3000, None), 0),
        ("id", slice(3000, None), 0),
    ],
)
def test_rows_that_were_never_written_are_refused(gpusim, name, rows, value):
    check(gpusim, filled(zeldovich().columns(), name, rows, value), COSMIC, "never written")


def test_a_refusal_leaves_no_folder_and_its_key_lifts_it(gpusim):
    columns = filled(plummer().columns(), "vx vy vz", slice(400, None), 0)
    file = write_tree(gpusim.folder / "in.h5", columns)
    run = convert(gpusim, file, status=2)
    assert re.search("/vx: at least 200 rows from row 400 .*input.check_values", run.error)
    assert not run.out.exists()
    convert(gpusim, file, {"input.check_values": False})


def test_lost_masses_are_told_from_tracers(gpusim):
    lost = filled(plummer().columns(), "mass", slice(360, None), 0)
    check(gpusim, lost, ISOLATED, "240 masses are zero")
    check(gpusim, lost | {"mass": lost["mass"] / 0.6}, ISOLATED)


def test_a_piece_without_its_velocities_is_refused_on_any_rank(gpusim, mpi):
    particles = zeldovich().scaled(speed=A**-0.5)
    header = {"NumPart_Total": [0, len(particles)], "NumFilesPerSnapshot": 2, "BoxSize": BOX}
    header |= {"Time": A, "Redshift": 1 / A - 1}
    file = write_snapshot(gpusim.folder / "s.0.hdf5", {1: particles[:3500]}, header)
    for speed, refusal in ((1, None), (0, "s.1.hdf5: .*never written")):
        last = particles[3500:].scaled(speed=speed)
        write_snapshot(gpusim.folder / "s.1.hdf5", {1: last}, header)
        check(gpusim, file, COSMIC, refusal, ranks=2)


@pytest.mark.parametrize("factor", [1000, 1 / H, H, 1e-3])
def test_positions_in_another_unit_than_the_box_are_refused(gpusim, factor):
    check(gpusim, zeldovich().scaled(length=factor), COSMIC, "different units; check box.size")


def test_a_box_may_be_centred_on_zero(gpusim):
    particles = zeldovich()
    check(gpusim, vars(particles) | {"pos": particles.pos - BOX / 2}, COSMIC)


def test_the_total_mass_is_checked_without_steps(gpusim):
    check(gpusim, zeldovich().scaled(mass=H), COSMIC, "factor of h.*input.check_mass")


def test_a_galaxy_in_gadgets_units_gets_their_g(gpusim):
    galaxy = plummer(mass=100, radius=10, constant=G_IN_KPC)
    for particles, constant in ((galaxy, G_IN_KPC), (plummer(), 1)):
        file = write_snapshot(gpusim.folder / "in.hdf5", {1: particles}, {"BoxSize": 0})
        assert facts_of(convert(gpusim, file))["G"] == pytest.approx(constant, rel=1e-6)


@pytest.mark.parametrize("constant", [G_IN_KPC, G_IN_MPC, 4.3e-3, 4.3e-6])
def test_a_table_in_other_units_does_not_get_g_of_1(gpusim, constant):
    system = plummer(mass=1000, constant=constant)
    run = check(gpusim, system, ISOLATED, "units.G")
    assert float(re.search(r"about (\S+)\)", run.error)[1]) == pytest.approx(constant, rel=0.15)


def test_systems_out_of_equilibrium_keep_g_of_1(gpusim):
    flyby = plummer()
    flyby.pos[300:, 0] += 50
    flyby.vel[300:, 0] -= 30
    disc = filled(plummer().columns(), "z vz", slice(400, None), 0)
    cold = [plummer(mass=600).scaled(speed=speed) for speed in (0, 0.2)]
    for system in (flyby, disc, *cold, plummer(3).scaled(speed=200), without(plummer(), "vel")):
        assert "warning" not in check(gpusim, system, ISOLATED).stderr


MOVING = {"time.steps": None, "time.end": 1}
IN_PARSECS = MOVING | {"units.length": "pc", "units.mass": "Msun", "units.velocity": "km/s"}


@pytest.mark.parametrize("units", [IN_PARSECS, MOVING | {"units.G": 4.3e-3}], ids=["named", "G"])
def test_a_cluster_must_suit_its_stated_units(gpusim, units):
    cluster = plummer(mass=600, constant=4.3e-3)
    for speed in (0, 0.05, 1, 10):
        check(gpusim, cluster.scaled(speed=speed), units)
    for slip in ({"speed": 1000}, {"length": 1000}, {"mass": 1e-10}, {"mass": 2e30}):
        check(gpusim, cluster.scaled(**slip), units, "virial ratio.*input.check_values")
    check(gpusim, cluster.scaled(speed=1000), units | {"input.check_values": False})


def test_kilograms_are_not_taken_for_suns_even_at_rest(gpusim):
    check(gpusim, plummer(3, mass=6e30).scaled(speed=0), IN_PARSECS, "faster than light")


def test_tracers_must_suit_their_host(gpusim):
    x, v = orbits()
    host = IN_PARSECS | {"units.length": "kpc", "external.mw.kind": "milky_way"}
    for speed in (20, 220, 3000):
        check(gpusim, {"pos": 8 * x, "vel": speed * v}, host)
    for speed in (0.22, 220e3):
        check(gpusim, {"pos": 8 * x, "vel": speed * v}, host, "median speed.*input.check_values")
    check(gpusim, {"pos": 8 * x}, host, 'no velocities.*input.velocity = "none"')
    check(gpusim, {"pos": 8 * x}, host | {"input.velocity": "none"})
    core = external(core={"kind": "plummer", "mass": 1e4, "radius": 1})
    check(gpusim, {"pos": 1e-4 * x, "vel": 5 * v}, IN_PARSECS | core)


@pytest.mark.parametrize("masses", [{}, {"mass": np.full(64, 1e-3)}], ids=["tracers", "live"])
def test_a_snapshot_does_not_lose_its_host(gpusim, masses):
    host = external(halo=TABLES["nfw"])
    x, v = orbits()
    source = write_tree(gpusim.folder / "in.h5", {"pos": x, "vel": v} | masses)
    (file,) = gpusim.run(host | {"input.file": source, "time.steps": 0}).snapshots
    for keys in ({}, {"gravity.method": "auto"}):
        check(gpusim, file, MOVING | keys, r"\[external.halo\].*gravity.method")
    for keys in (host, {"gravity.method": "none"}, {"time.steps": 0}):
        check(gpusim, file, MOVING | keys)


def test_tracers_need_a_force(gpusim):
    file = gpusim.generate(
        {"generate.kind": "plummer", "generate.count": 50, "gravity.method": "none"}
    )
    check(gpusim, file, MOVING, "no force.*gravity.method")


def pair(offset, velocity, masses):
    return {"pos": [[0.0] * 3, offset], "vel": [[0.0] * 3, velocity], "mass": masses}


@pytest.mark.parametrize(
    ("distance", "speed", "mass", "constant"),
    [
        (1.496e11, 29780, 2e30, 6.674e-11),
        (1.496e13, 2.978e6, 2e33, 6.674e-8),
        (1, 6.283, 1, 39.48),
        (1, 0.0172, 1, 2.959e-4),
        (4.848e-6, 29.78, 1, 4.301e-3),
        (4.848e-9, 29.78, 1, 4.301e-6),
    ],
)
def test_the_earth_shows_its_units(gpusim, distance, speed, mass, constant):
    bodies = pair([distance, 0, 0], [0, speed, 0], [mass, 3e-6 * mass])
    keys = MOVING | {"time.end": distance / speed}
    found = float(re.search(r"units.G = (\S+)", check(gpusim, bodies, keys, "units.G").error)[1])
    assert found == pytest.approx(constant, rel=1e-3)
    check(gpusim, bodies, keys | {"units.G": found})


def test_flybys_and_binaries_keep_g_of_1(gpusim):
    for offset, speed in (([-20, 2, 0], 1.4), ([-10, 5, 0], 2), ([-5, 5, 0], 3), ([0, 1, 0], 3)):
        check(gpusim, pair(offset, [speed, 0, 0], [0.5, 0.5]), MOVING)
    for eccentricity in (0, 0.9, 0.99, 0.999):
        check(gpusim, pair([1, 0, 0], [0, (1 - eccentricity) ** 0.5, 0], [0.5, 0.5]), MOVING)


def test_missing_masses_are_refused_where_unit_masses_cannot_be_meant(gpusim):
    check(gpusim, without(plummer(), "mass"), ISOLATED, 'input.mass = "none"')
    check(gpusim, without(plummer(), "mass"), ISOLATED | {"input.mass": "none"})
    check(gpusim, without(plummer(mass=600), "mass"), ISOLATED)
    file = gpusim.folder / "binary.csv"
    file.write_text("x [au],y [au],z [au]\n-0.5,0,0\n0.5,0,0\n")
    check(gpusim, file, ISOLATED, "no masses.*units.mass")
    check(gpusim, file, ISOLATED | {"units.mass": "Msun"})


def test_unread_columns_beside_missing_ones_are_refused(gpusim):
    file = gpusim.folder / "binary.txt"
    file.write_text("x y z U V W Mstar\n-0.5 0 0 0 -0.5 0 0.5\n0.5 0 0 0 0.5 0 0.5\n")
    check(gpusim, file, ISOLATED, "U, V, W, Mstar .*input.velocity")
    keys = ISOLATED | {"input.velocity": ["U", "V", "W"]}
    check(gpusim, file, keys, "Mstar .*input.mass")
    check(gpusim, file, keys | {"input.mass": "Mstar"})
    file.write_text("name x y z phi\nA -0.5 0 0 -1\nB 0.5 0 0 -1\n")
    check(gpusim, file, ISOLATED)


def test_truncated_files_are_refused(gpusim):
    particles, file = plummer(40), gpusim.folder / "in.dat"
    np.savetxt(file, np.column_stack([particles.mass, particles.pos, particles.vel]))
    text = file.read_text()
    for whole in (text[:-1], "40 0.0\n" + text):
        file.write_text(whole)
        check(gpusim, file, ISOLATED)
    for cut in (text[:-5], "41\n" + text):
        file.write_text(cut)
        check(gpusim, file, ISOLATED, "truncated")
    galaxy = write_binary(file, {1: particles}, header=(0, 0, 0, 0, 0, 1)).read_bytes()
    file.write_bytes(galaxy[: 264 + 8 + 12 * 40])
    check(gpusim, file, ISOLATED, "truncated")
    families = [particles[:0], particles, particles[:0]]
    file.write_bytes(write_tipsy(file, families, padding=bytes(4)).read_bytes()[:-4])
    check(gpusim, file, ISOLATED, "truncated")


def test_a_cosmological_tipsy_file_is_not_run_as_a_static_one(gpusim):
    box = zeldovich().scaled(length=1 / BOX)
    box.pos -= 0.5
    file = write_tipsy(gpusim.folder / "in", [box[:0], box, box[:0]], time=A)
    check(gpusim, file, ISOLATED, "cosmology.omega_m")


def test_three_bodies_bring_no_warning(gpusim):
    assert "warning" not in check(gpusim, plummer(3), ISOLATED).stderr


def test_halos_are_not_taken_from_a_mesh_run(gpusim):
    box = {"generate.per_side": 8, "box.size": 16, "cosmology.omega_m": 0.3}
    (file,) = gpusim.run(box | {"gravity.method": "pm", "time.steps": 3}).snapshots
    for key in ("output.halos", "output.halo_masses", "output.subhalos"):
        check(gpusim, file, {key: True}, 'mesh.*gravity.method = "pm"')
    check(gpusim, file, {"output.halos": True, "gravity.method": "pm"})
    check(gpusim, file, {"output.power_spectrum": True})


def test_a_run_that_has_begun_is_not_stopped(gpusim):
    """As one that an earlier release began without these checks."""
    file = write_tree(gpusim.folder / "in.h5", without(zeldovich(), "vel"))
    config = COSMIC | {"input.file": file, "output.dir": "out", "gravity.method": "pm"}
    config |= {"time.steps": 1, "time.end": 0.03}
    gpusim.run(config | {"input.check_values": False})
    run = gpusim.run(config | {"time.steps": 2, "time.end": 0.04}, "--resume")
    with h5py.File(run.snapshots[-1]) as snapshot:
        assert snapshot["gpusim"].attrs["Time"] == 0.04


@pytest.mark.parametrize(
    "name",
    [
        "inputs/real/test_2lpt_sc_gadget.hdf5",
        "inputs/real/genetic_zoom.gadget",
        "reference/gadget4/ic.hdf5",
        "reference/gadget4/snap_z0.hdf5",
        "reference/zoom/ic.hdf5",
        "reference/zoom/snap_z0.hdf5",
    ],
)
def test_other_codes_files_raise_no_doubt(gpusim, shared, name):
    check(gpusim, shared / name, {})
