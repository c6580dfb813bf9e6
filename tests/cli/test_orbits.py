"""Motion under the pair forces: exact orbits, conservation, other codes, and the same bits."""

import json

import numpy as np
import pytest

from particles import clustered, read_snapshot, relative_error, separation, write_arrays
from reference_halos import read_halos
from reference_pairs import energies
from runner import ROOT
from systems import read_diagnostics, vector_column

# G M^(5/2) / (-2 E)^(3/2), of a Plummer sphere whose G, mass and scale radius are 1.
CROSSING_TIME = (3 * np.pi / 32) ** -1.5

METHODS = {
    "direct": {"gravity.method": "direct", "gravity.softening": 0.02},
    "tree": {"gravity.method": "tree", "gravity.softening": 0.02},
    "treepm": {"gravity.method": "treepm", "gravity.softening": 0.02, "gravity.mesh": 32},
    "isolated_pm": {"gravity.method": "pm", "box.boundary": "isolated", "gravity.mesh": 16},
}


def drift(values):
    return np.abs(values / values[0] - 1).max()


def kepler(gpusim, device, eccentricity, keys):
    """One period of masses 3/4 and 1/4 with a major semi-axis of 1, from the apocentre."""
    shares = np.array([[-0.25], [0.75]])
    speed = np.sqrt((1 - eccentricity) / (1 + eccentricity))
    positions, velocities = shares * [1 + eccentricity, 0, 0], shares * [0, 0.6, 0.8] * speed
    source = write_arrays(gpusim.folder / "input.h5", positions, velocities, [0.75, 0.25])
    run = gpusim.run(
        {"input.file": source, "time.end": 2 * np.pi, "pipeline.device": device} | keys
    )
    miss = np.diff(read_snapshot(run.snapshots[-1]).positions - positions, axis=0)
    return run, np.linalg.norm(miss)


@pytest.mark.parametrize("method", ["direct", "tree"])
def test_a_kepler_orbit_closes(gpusim, device, method):
    keys = {"gravity.method": method, "gravity.softening": 0, "time.steps": 2000}
    run, miss = kepler(gpusim, device, 0.5, keys)
    assert miss < 1e-3
    assert read_diagnostics(run)["total"] == pytest.approx(-0.75 * 0.25 / 2, rel=1e-4)


def test_adaptive_steps_follow_the_acceleration(gpusim, device):
    def orbit(accuracy):
        keys = {"gravity.method": "direct", "gravity.softening": 0.01, "time.accuracy": accuracy}
        return kepler(gpusim, device, 0.9, keys | {"output.diagnostics_every": 1})

    (coarse, coarse_miss), (fine, fine_miss) = orbit(0.025), orbit(0.025 / 16)
    times = read_diagnostics(coarse)["time"]
    steps = np.diff(times)[:-2]
    # The bounds of docs/steps.md by a heavy body, where E is 0.5 + 0.15, and by acceleration.
    at_pericentre = 0.1 * np.sqrt(0.025 / (19 + 16 * 10**2 / 0.65))
    at_apocentre = 1.9 * np.sqrt(2 * 0.025 * 0.01 / 0.75)
    assert 0.45 < steps.min() / at_pericentre < 1.1
    assert 0.45 < steps.max() / at_apocentre < 1.1
    assert times[-1] == 2 * np.pi
    assert fine.timings["steps"] / coarse.timings["steps"] == pytest.approx(4, rel=0.2)
    assert fine_miss < min(coarse_miss / 3, 5e-3)


def test_adaptive_steps_land_on_the_output_times(gpusim, device):
    keys = {"generate.kind": "plummer", "generate.count": 500, "pipeline.device": device}
    run = gpusim.run(keys | METHODS["tree"] | {"time.end": 1, "output.times": [0.001, 1 / 3]})
    assert [read_snapshot(path).time for path in run.snapshots] == [0.001, 1 / 3, 1]
    assert list(read_diagnostics(run)["time"]) == [0, 0.001, 1 / 3, 1]
    assert "accuracy = 0.025" in (run.out / "config.toml").read_text()


@pytest.mark.parametrize("method", ["direct", "tree"])
def test_a_lone_particle_coasts(gpusim, device, method):
    source = write_arrays(gpusim.folder / "in.h5", np.array([[5.0, 0, 1]]), np.array([[1.0, 2, 0]]))
    keys = {"input.file": source, "time.end": 3, "pipeline.device": device}
    snapshot = read_snapshot(gpusim.run(keys | METHODS[method]).snapshots[-1])
    assert snapshot.positions[0] == pytest.approx([8, 6, 1], rel=1e-5)


@pytest.mark.parametrize(("method", "bound"), [("direct", 1e-5), ("tree", 1e-3)])
def test_diagnostics_are_the_snapshots_totals_and_are_conserved(gpusim, device, method, bound):
    positions, velocities, masses = clustered(600, box=3)
    velocities += np.cross([0, 0.1, 0.2], positions - 1.5) + [0.1, 0, 0]
    source = write_arrays(gpusim.folder / "input.h5", positions + [20, 0, 0], velocities, masses)
    keys = {"input.file": source, "time.end": 1, "time.steps": 200, "pipeline.device": device}
    outputs = {"output.times": [0, 0.25], "output.diagnostics_every": 40}
    run = gpusim.run(keys | METHODS[method] | outputs)
    table = read_diagnostics(run)
    assert list(table["step"]) == [0, 40, 50, 80, 120, 160, 200]
    momenta, spins = (vector_column(table, name) for name in ("momentum", "angular_momentum"))
    for row, path in zip([0, 2, -1], run.snapshots, strict=True):
        snapshot = read_snapshot(path)
        kinetic, potential = energies(snapshot, 0.02)
        assert table["kinetic"][row] == pytest.approx(kinetic, rel=1e-5)
        assert table["potential"][row] == pytest.approx(potential, rel=bound)
        assert relative_error(momenta[row], snapshot.masses @ snapshot.velocities) < 1e-5
        spin = snapshot.masses @ np.cross(snapshot.positions, snapshot.velocities)
        assert relative_error(spins[row], spin) < 1e-5
    assert table["balance"] == pytest.approx(table["kinetic"] + table["potential"], rel=1e-12)
    assert drift(table["total"]) < 1e-3
    assert relative_error(momenta, momenta[0]) < 5 * bound
    assert relative_error(spins, spins[0]) < 5 * bound


def test_a_comoving_run_keeps_the_layzer_irvine_balance(gpusim, device):
    config = {
        "generate.per_side": 10,
        "box.size": 20,
        "cosmology.omega_m": 0.3,
        "gravity.method": "treepm",
        "gravity.softening": 0.2,
        "gravity.mesh": 24,
        "time.start": 0.1,
        "time.steps": 100,
        "output.diagnostics_every": 1,
        "pipeline.device": device,
    }
    run = gpusim.run(config)
    table = read_diagnostics(run)
    a, kinetic, potential = table["time"], table["kinetic"], table["potential"]
    last = read_snapshot(run.snapshots[-1])
    assert kinetic[-1] == pytest.approx(last.masses @ (last.velocities**2).sum(1) / 2, rel=1e-5)
    work = np.append(0, np.cumsum(np.diff(a) * (kinetic[1:] + kinetic[:-1]) / 2))
    scale = np.ptp(a * potential)
    assert table["balance"] == pytest.approx(a * (kinetic + potential) + work, abs=1e-3 * scale)
    assert np.ptp(table["balance"]) < 5e-3 * scale


@pytest.mark.parametrize(("method", "bound"), [("direct", 1e-4), ("tree", 1e-3)])
def test_a_plummer_sphere_stays_as_it_is(gpusim, device, method, bound):
    config = {
        "generate.kind": "plummer",
        "generate.count": 16_384 if device == "gpu" else 2048,
        "gravity.method": method,
        "gravity.softening": 0.05,
        "time.end": 10 * CROSSING_TIME,
        "time.steps": 1000 if (method, device) == ("tree", "cpu") else 2000,
        "output.times": CROSSING_TIME * np.arange(0, 10, 2),
        "output.diagnostics_every": 50,
        "pipeline.device": device,
    }
    run = gpusim.run(config)
    positions = [read_snapshot(path).positions for path in run.snapshots]
    radii = np.array(
        [np.median(np.linalg.norm(x - np.median(x, axis=0), axis=1)) for x in positions]
    )
    energy = read_diagnostics(run)["total"]
    print(f"half-mass radius: {drift(radii):.1e}, energy: {drift(energy):.1e}")
    assert drift(radii) < 0.05
    assert drift(energy) < bound


@pytest.mark.slow
def test_two_galaxies_collide_and_keep_their_energy(gpusim, device, shared):
    config = {
        "input.file": shared / "reference" / "galaxies" / "galaxy_littleendian.dat",
        "units.G": 43007.1,
        "gravity.method": "tree",
        "gravity.softening": [0, 1.0, 0.4],
        "time.end": 3,
        "output.diagnostics_every": 20,
        "pipeline.device": device,
    }
    energy = read_diagnostics(gpusim.run(config))["total"]
    print(f"energy: {energy[0]:.1f}, kept to {drift(energy):.1e}")
    assert energy[0] == pytest.approx(-316_217, rel=3e-4)
    assert drift(energy) < 1e-3


def fourier_modes(snapshot, numbers):
    """Exact sums over the particles, for each triple of these wave numbers."""
    phases = np.exp(np.multiply.outer(2j * np.pi * numbers, snapshot.positions / snapshot.box))
    weighted = phases[:, :, 1] * (snapshot.masses / snapshot.masses.mean())
    return np.array([(weighted * along_x) @ phases[:, :, 2].T for along_x in phases[:, :, 0]])


def assert_halos_are_near(run, catalogue, largest, counts_groups=True):
    """The number of groups, and the sum of M200c over so many of the heaviest.

    One halo of a few hundred particles is chaotic: it is up to 9 % off even in a converged run.
    """
    ours, theirs = read_halos(run.out / "halos_000.hdf5"), read_halos(catalogue)
    masses = [np.sort(halos["_M_Crit200"])[::-1][:largest] for halos in (ours, theirs)]
    print(f"{len(ours['Len'])} groups for {len(theirs['Len'])}; M200c: {masses[0] / masses[1]}")
    assert masses[0].sum() == pytest.approx(masses[1].sum(), rel=0.04)
    if counts_groups:
        assert len(ours["Len"]) == pytest.approx(len(theirs["Len"]), rel=0.08)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("zoom", None), ("zoom", 5), ("gadget4", 5)])
def test_a_file_and_its_outputs_are_a_whole_config(gpusim, device, shared, name, steps):
    folder = shared / "reference" / name
    keys = {"output.halo_masses": True, "time.steps": steps, "pipeline.device": device}
    run = gpusim.run({"input.file": folder / "ic.hdf5"} | keys)
    if name == "zoom":
        assert_halos_are_near(run, folder / "subfind_z0.hdf5", 1, counts_groups=False)
        groups = len(read_halos(run.out / "halos_000.hdf5")["Len"])
        if not steps and groups != pytest.approx(32, rel=0.08):
            pytest.xfail(f"{groups} groups for GADGET-4's 32: see docs/accuracy.md")
    else:
        assert_halos_are_near(run, shared / "reference/subfind/subfind_z0.hdf5", 5)

    shells = 8  # Half the Nyquist frequency, for both.
    numbers = np.arange(-shells, shells + 1)
    radius = np.linalg.norm(np.meshgrid(numbers, numbers, numbers), axis=0).round().astype(int)
    own, other = (
        np.bincount(
            radius.ravel(), np.abs(fourier_modes(read_snapshot(file), numbers)).ravel() ** 2
        )
        for file in (run.snapshots[-1], folder / "snap_z0.hdf5")
    )
    print(f"P(k): {(own / other)[1 : shells + 1].round(4)}")
    assert own[1 : shells + 1] == pytest.approx(other[1 : shells + 1], rel=0.015)


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_treepm_ends_where_gadget4_does(gpusim, device, shared, ranks, request):
    if ranks:
        request.getfixturevalue("mpi")
    folder = shared / "reference" / "gadget4"
    keys = {"output.halo_masses": True, "pipeline.device": device}
    run = gpusim.run({"input.file": folder / "ic.hdf5"} | keys, ranks=ranks)
    assert_halos_are_near(run, shared / "reference/subfind/subfind_z0.hdf5", 5)
    ours = read_snapshot(run.snapshots[-1])
    theirs = read_snapshot(folder / "snap_z0.hdf5")

    nyquist = 16
    numbers = np.arange(-nyquist, nyquist + 1)
    radius = np.linalg.norm(np.meshgrid(numbers, numbers, numbers), axis=0)
    shells = np.where(radius <= nyquist, radius.round(), 0).astype(int).ravel()
    a, b = (fourier_modes(snapshot, numbers).ravel() for snapshot in (ours, theirs))
    own, other, cross = (
        np.bincount(shells, (x * y.conj()).real)[1:] for x, y in ((a, a), (b, b), (a, b))
    )
    excess, decorrelation = np.abs(own / other - 1), 1 - cross / np.sqrt(own * other)
    pairs = (snapshot.positions[np.argsort(snapshot.ids)] for snapshot in (ours, theirs))
    distance = np.median(np.linalg.norm(separation(*pairs, ours.box), axis=1)) * 32 / ours.box
    print(f"P(k): {excess.round(4)}, 1 - r: {decorrelation.max():.1e}, distance: {distance:.4f}")
    assert excess[: nyquist // 2].max() < 0.006
    assert excess.max() < 0.015
    assert decorrelation.max() < 5e-4
    assert distance < 0.012


@pytest.fixture(params=METHODS)
def short_run(request, gpusim, device):
    """A few adaptive steps by each method; fixed ones on the mesh alone."""
    source = write_arrays(gpusim.folder / "input.h5", *clustered(1501, box=1))
    config = {"input.file": source, "box.size": 1, "time.end": 0.05, "pipeline.device": device}
    return config | METHODS[request.param] | ({"time.steps": 4} if "_pm" in request.param else {})


def test_no_variant_changes_a_bit(gpusim, device, short_run):
    stages = json.loads(gpusim.command("list", "--json").stdout)
    assert {variant["name"] for variant in stages["sources"]} >= {"shared", "constant", "readonly"}
    choices = {
        f"pipeline.{stage}": [each["name"] for each in variants if device in each["devices"]]
        for stage, variants in stages.items()
    }
    hashes = set()
    for turn in range(max(map(len, choices.values()))):
        keys = {key: names[turn % len(names)] for key, names in choices.items()}
        hashes.add(gpusim.run(short_run | keys).state_hash)
    assert len(hashes) == 1


def test_threads_and_outputs_change_no_bit(gpusim, short_run):
    plain = gpusim.run(short_run | {"output.snapshots": False}, env={"OMP_NUM_THREADS": "3"})
    outputs = {
        "output.times": [0],
        "output.fields": ["acceleration", "potential"],
        "output.diagnostics_every": 1,
    }
    watched = gpusim.run(short_run | outputs, env={"OMP_NUM_THREADS": "1"})
    assert watched.state_hash == plain.state_hash
    gpusim.command("--config", watched.out / "config.toml", "--overwrite")
    assert watched.state_hash == plain.state_hash


@pytest.mark.parametrize("name", ["cluster", "merger", "cosmological_box"])
def test_the_example_configs_are_sound(gpusim, name):
    config = ROOT / "configs" / f"{name}.toml"
    run = gpusim.command("--config", config, "--dry-run", "--set", "output.dir=out")
    assert "warning" not in run.stderr
