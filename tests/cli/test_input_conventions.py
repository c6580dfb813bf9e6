"""Each code's units and factors of h and sqrt(a) lead to the same physics."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from input_files import (
    BOX,
    COMOVING,
    KPC,
    MPC,
    OMEGA_M,
    SOLAR_MASS,
    STATIC,
    A,
    H,
    cosmological_particles,
    make_particles,
    read_arrays,
    write_binary,
    write_snapshot,
    write_tree,
)
from runner import Gpusim

P = cosmological_particles()
AS_GADGET = {1: P.scaled(speed=A**-0.5)}
AS_SWIFT = {1: P.scaled(length=1 / H, mass=1 / H)}
ARRAYS = {"output.format": "arrays"}

EPOCH = {"Time": A, "Redshift": 1 / A - 1}
OMEGAS = {"Omega0": OMEGA_M, "OmegaLambda": 1 - OMEGA_M, "HubbleParam": H}
COSMOLOGY_KEYS = {"cosmology.omega_m": OMEGA_M, "cosmology.h": H}
GADGET_UNITS = {
    "UnitLength_in_cm": MPC,
    "UnitMass_in_g": 1e10 * SOLAR_MASS,
    "UnitVelocity_in_cm_per_s": 1e5,
}
PARAMETERS = OMEGAS | GADGET_UNITS | {"ComovingIntegrationOn": 1}
SWIFT_UNITS = {
    "Unit length in cgs (U_L)": [MPC],
    "Unit mass in cgs (U_M)": [1e10 * SOLAR_MASS],
    "Unit time in cgs (U_t)": [MPC / 1e5],
}
GIZMO_HEADER = {
    "ComovingIntegrationOn": 1,
    "Omega_Matter": OMEGA_M,
    "Omega_Lambda": 1 - OMEGA_M,
    "HubbleParam": H,
    "UnitLength_In_CGS": MPC / H,
    "UnitMass_In_CGS": 1e10 * SOLAR_MASS / H,
    "UnitVelocity_In_CGS": 1e5,
}
SWIFT_HEADER = {
    "Code": "SWIFT",
    "BoxSize": [BOX / H] * 3,
    "Time": [3e-4],
    "Scale-factor": [A],
    "Redshift": [1 / A - 1],
}
SWIFT_COSMOLOGY = {
    "Cosmological run": [1],
    "h": [H],
    "Omega_m": [OMEGA_M],
    "Omega_lambda": [1 - OMEGA_M],
}
SWIFT_BOX = {"BoxSize": BOX / H}
LEAST_HEADER = dict.fromkeys(["Time", "Redshift", "MassTable", "NumPart_ThisFile"]) | {
    "Flag_Entropy_ICs": 0
}

# The particles, the header, the other groups, and the keys that the file cannot do without.
CODES = {
    "gadget2": (AS_GADGET, EPOCH | OMEGAS, {}, {}),
    "gadget4": (AS_GADGET, EPOCH, {"Parameters": PARAMETERS}, {}),
    "gadget4_without_h": (
        {1: AS_SWIFT[1].scaled(speed=A**-0.5)},
        EPOCH | SWIFT_BOX,
        {"Parameters": PARAMETERS | {"HubbleParam": 1, "Hubble": 100 * H}},
        {},
    ),
    "arepo": (AS_GADGET, EPOCH | OMEGAS | GADGET_UNITS, {"Config": {"VORONOI": ""}}, {}),
    "gizmo": (AS_GADGET, EPOCH | GIZMO_HEADER, {}, {}),
    "music_in_kpc": (
        {1: AS_GADGET[1].scaled(length=1000)},
        EPOCH | OMEGAS | {"BoxSize": 1000 * BOX},
        {},
        {},
    ),
    "stated_exponents": (
        AS_SWIFT,
        EPOCH | SWIFT_BOX | OMEGAS,
        {
            "PartType1/Coordinates": {"a_scaling": 1, "h_scaling": 0},
            "PartType1/Velocities": {"a_scaling": 0, "h_scaling": 0},
        },
        {},
    ),
    "swift": (AS_SWIFT, SWIFT_HEADER, {"Units": SWIFT_UNITS, "Cosmology": SWIFT_COSMOLOGY}, {}),
    "monofonic_for_swift": (AS_SWIFT, EPOCH | SWIFT_BOX, {"Units": SWIFT_UNITS}, COSMOLOGY_KEYS),
    "music_for_swift": (AS_SWIFT, EPOCH | SWIFT_BOX | OMEGAS | {"Scale-factor": 1 / A - 1}, {}, {}),
    "least_for_swift": (AS_SWIFT, LEAST_HEADER | SWIFT_BOX, {}, COSMOLOGY_KEYS | {"time.start": A}),
    "gadget_factors_for_swift": (
        AS_GADGET,
        EPOCH,
        {"Units": SWIFT_UNITS},
        COSMOLOGY_KEYS | {"input.per_h": True, "input.velocity_convention": "gadget"},
    ),
}


def assert_same_state(run, expected, box, speed=1.0):
    """Positions are compared as fractions of the box, and velocities in units of `speed`."""
    found = read_arrays(run.snapshots[-1])
    assert_array_equal(found.id, expected.id)
    assert_allclose((found.pos / box - expected.pos / BOX + 0.5) % 1, 0.5, atol=1e-5, rtol=0)
    assert_allclose(found.vel / speed, expected.vel, atol=1e-4 * expected.vel.std(), rtol=0)


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    """From plain arrays, where no factor applies."""
    gpusim = Gpusim(tmp_path_factory.mktemp("evolved"))
    file = write_tree(gpusim.folder / "plain.h5", P.columns())
    keys = COSMOLOGY_KEYS | {"input.file": file, "box.size": BOX, "time.start": A}
    return read_arrays(gpusim.run(COMOVING | ARRAYS | keys).snapshots[-1])


@pytest.mark.parametrize("code", CODES)
def test_every_code_evolves_to_the_same_state(gpusim, evolved, code):
    by_type, header, groups, keys = CODES[code]
    file = write_snapshot(gpusim.folder / "in.hdf5", by_type, header, groups)
    run = gpusim.run(COMOVING | ARRAYS | keys | {"input.file": file})
    assert "warning" not in run.stderr
    box = {"music_in_kpc": 1000 * BOX, "gadget4_without_h": BOX / H}.get(code, BOX)
    assert_same_state(run, evolved, box)

    again = gpusim.command("--config", run.out / "config.toml", "--set", "output.dir=again")
    again.out = gpusim.folder / "again"
    assert again.state_hash == run.state_hash
    assert "warning" not in again.stderr


def test_a_cosmological_binary_file_evolves_to_the_same_state(gpusim, evolved):
    file = write_binary(
        gpusim.folder / "in", AS_GADGET, header=(*EPOCH.values(), BOX, *OMEGAS.values())
    )
    assert_same_state(gpusim.run(COMOVING | ARRAYS | {"input.file": file}), evolved, BOX)


@pytest.mark.parametrize(
    ("code", "keys", "cause"),
    [
        ("monofonic_for_swift", {}, "cosmology.omega_m: missing"),
        ("monofonic_for_swift", {"cosmology.omega_m": OMEGA_M}, "cosmology.h: missing"),
        ("least_for_swift", COSMOLOGY_KEYS, "time.start: missing"),
        ("gadget_factors_for_swift", COSMOLOGY_KEYS, "input.per_h = true"),
        ("music_in_kpc", {"units.length": "Mpc"}, "factor of 1000"),
        ("gadget4", {"cosmology.omega_m": 0.3}, "but omega_m = 0.3 needs"),
        ("gadget4", {"time.start": 0}, "cosmological input"),
    ],
)
def test_a_dry_run_refuses_what_would_be_misread(gpusim, code, keys, cause):
    file = write_snapshot(gpusim.folder / "in.hdf5", *CODES[code][:3])
    assert cause in gpusim.run(COMOVING | keys | {"input.file": file}, "--dry-run", status=2).error


def test_a_box_that_is_no_cube_is_refused(gpusim):
    file = write_snapshot(gpusim.folder / "in.hdf5", {1: P}, {"BoxSize": [BOX, BOX, 2 * BOX]})
    assert "16 x 16 x 32" in gpusim.run(COMOVING | {"input.file": file}, status=2).error


@pytest.mark.parametrize(
    ("length", "mass", "speed"), [(1, 1, 1), (100, 1000, 100)], ids=["cgs", "SI"]
)
def test_cgs_and_si_give_the_physics_of_galactic_units(gpusim, length, mass, speed):
    def run_in(length_cm, mass_g, speed_cm_per_s):
        factors = (KPC / length_cm, 1e5 / speed_cm_per_s, 1e10 * SOLAR_MASS / mass_g)
        columns = make_particles().scaled(speed=100).scaled(*factors).columns()
        keys = {
            "input.file": write_tree(gpusim.folder / "in.h5", columns),
            "box.size": BOX * factors[0],
            "time.end": 0.005 * factors[0] / factors[1],
            "units.G": None,
            "units.length": length_cm,
            "units.mass": mass_g,
            "units.velocity": speed_cm_per_s,
        }
        return gpusim.run(STATIC | ARRAYS | keys)

    galactic = read_arrays(run_in(KPC, 1e10 * SOLAR_MASS, 1e5).snapshots[-1])
    assert np.std(galactic.vel - 100 * make_particles().vel) > 10  # Gravity has acted.
    assert_same_state(run_in(length, mass, speed), galactic, BOX * KPC / length, 1e5 / speed)


@pytest.mark.parametrize("form", ["gadget", "swift", "arrays"])
@pytest.mark.parametrize(
    "keys",
    [
        {"units.G": 2.5, "time.start": -1},
        {"units.length": "pc", "units.mass": "Msun", "units.velocity": "km/s"},
        {"time.start": A, "cosmology.omega_m": 1, "cosmology.h": H, "units.G": 7},
        {"time.start": A, "cosmology.w0": -0.9, "cosmology.wa": 0.1} | COSMOLOGY_KEYS,
    ],
    ids=["G", "units", "einstein_de_sitter", "dark_energy"],
)
def test_a_snapshot_is_an_input_with_nothing_lost(gpusim, keys, form):
    def contents(path):
        with h5py.File(path) as file:
            facts = {k: v for k, v in file["gpusim"].attrs.items() if k != "Config"}
            return facts, {name: file[name][:] for name in file if name != "gpusim"}

    file = write_snapshot(gpusim.folder / "in.hdf5", {0: P[:20], 4: P[20:]}, {"Time": None})
    convert = {"time.steps": 0, "gravity.mesh": 8, "input.check_mass": False}
    direct = gpusim.run(convert | keys | ARRAYS | {"input.file": file})
    middle = gpusim.run(convert | keys | {"input.file": file, "output.format": form})
    last = gpusim.run(convert | ARRAYS | {"input.file": middle.snapshots[0]})
    np.testing.assert_equal(contents(last.snapshots[0]), contents(direct.snapshots[0]))
    assert "assumed" not in last.stderr


def test_the_galaxies_of_gadget_2(gpusim, shared):
    file = shared / "reference" / "galaxies" / "galaxy_littleendian.dat"
    keys = {"input.file": file, "box.size": 1024, "units.length": "kpc", "time.steps": 0}
    run = gpusim.run(keys)
    stored = np.fromfile(file, "<f4", 3 * 60_000, offset=268).reshape(-1, 3)
    with h5py.File(run.snapshots[0]) as snapshot:
        assert list(snapshot["Header"].attrs["NumPart_Total"]) == [0, 40_000, 20_000, 0, 0, 0]
        assert_allclose(snapshot["PartType2/Coordinates"], stored[40_000:] % 1024, atol=2e-4)
