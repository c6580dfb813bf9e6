"""With its defaults a run is right, or it says that it is not."""

import json

import numpy as np
import pytest

from batch import BOX, ONE_STEP, read_rows
from particles import lattice, read_snapshot, relative_error, write_arrays
from runner import Gpusim
from systems import read_diagnostics, read_potentials

LCDM = {
    "cosmology.omega_m": 0.3,
    "generate.fixed": True,
    "time.steps": 10,
    "time.integrator": "bullfrog",
    "output.power_spectrum": True,
    "output.snapshots": False,
}


SPACED = LCDM | {
    "generate.per_side": 24,
    "generate.seed": 11,
    "box.size": 192,
    "time.steps": 40,
    "output.times": [0.25],
    "output.power_mesh": 96,
}


@pytest.fixture(scope="module")
def finer_run(tmp_path_factory):
    """SPACED with 27 times the particles, and so a ninth of its error."""
    return Gpusim(tmp_path_factory.mktemp("finer")).run(SPACED | {"generate.per_side": 72})


def read_power(run, index=0):
    return np.genfromtxt(run.out / f"power_{index:03}.csv", delimiter=",", names=True)


def resolved(run, key):
    lines = (run.out / "config.toml").read_text().splitlines()
    return json.loads(next(line for line in lines if line.startswith(f"{key} = ")).split(" = ")[1])


def wave(side, modes, amplitude, offset=0.5):
    """A lattice in a unit box, its displacement by one plane wave, and equal masses."""
    sites = lattice([side] * 3, 1 / side, offset / side)
    modes = np.array(modes)
    phase = 2 * np.pi * sites @ modes + 0.3
    displacement = amplitude * np.sin(phase)[:, None] * modes / np.linalg.norm(modes)
    return sites, displacement, np.full(side**3, 1 / side**3)


@pytest.mark.parametrize("modes", [(1, 0, 0), (3, 0, 0), (2, 2, 1)])
@pytest.mark.parametrize(("mesh", "offset"), [(None, 0.5), (None, 0), (48, 0.5), (72, 0.3)])
def test_the_corrected_force_on_a_wave_is_the_fluids(gpusim, device, modes, mesh, offset):
    sites, displacement, masses = wave(24, modes, 1e-3, offset)
    config = {
        "pipeline.device": device,
        "input.file": write_arrays(gpusim.folder / "in.h5", sites + displacement, None, masses),
        "box.size": 1,
        "gravity.mesh": mesh,
        "time.steps": 0,
        "output.fields": ["acceleration"],
    }
    run = gpusim.run(config)
    assert (resolved(run, "green"), resolved(run, "assignment")) == ("corrected", "pcs")
    found = read_snapshot(run.snapshots[0]).accelerations
    assert np.sum(found * displacement) / np.sum(4 * np.pi * displacement**2) == pytest.approx(
        1, abs=6e-3
    )
    assert relative_error(found, 4 * np.pi * displacement) < 0.04


@pytest.mark.parametrize("mesh", [64, 128])
def test_the_corrected_force_between_two_points_is_newtons(gpusim, device, mesh):
    """A mesh's error in this direction is 1.04 (cell / r)^2: 2.3 % at the 6.7 cells of mesh 64.

    It belongs to the Green's function, and not to rounding: the same formula in double precision
    gives the same force to 1e-5. So the limit falls as the square of the cell.
    """
    positions = np.array([[0.413, 0.52, 0.337], [0.493, 0.58, 0.367]])
    config = {
        "pipeline.device": device,
        "input.file": write_arrays(gpusim.folder / "in.h5", positions),
        "box.size": 1,
        "gravity.method": "pm",
        "gravity.mesh": mesh,
        "time.steps": 0,
        "output.fields": ["acceleration", "potential"],
    }
    (file,) = gpusim.run(config).snapshots
    d = positions[1] - positions[0]
    r = np.linalg.norm(d)
    # The periodic images add a constant, and the field of a uniform background.
    force = d * (r**-3 - 4 * np.pi / 3)
    error = relative_error(read_snapshot(file).accelerations, np.array([force, -force]))
    assert error < 1.1 / (mesh * r) ** 2
    potential = -1 / r + 2 * 2.837297 - 2 * np.pi / 3 * r**2
    assert read_potentials(file) == pytest.approx([potential] * 2, abs=0.02 / r)


def test_an_assignment_does_not_change_the_force(gpusim):
    assert resolved(gpusim.run(BOX | {"gravity.assignment": "cic"}), "green") == "corrected"
    assert gpusim.run(BOX | {"gravity.assignment": "pcs"}).state_hash == gpusim.run(BOX).state_hash


@pytest.mark.parametrize(("side", "mesh"), [(22, 22), (11, 22), (17, 34), (6, 18)])
@pytest.mark.parametrize("source", ["generated", "file"])
def test_the_default_mesh_fits_the_lattice(gpusim, device, side, mesh, source):
    config = LCDM | {"pipeline.device": device, "generate.per_side": side, "box.size": 200 * side}
    if source == "file":
        start = gpusim.generate(config)
        config = {k: v for k, v in config.items() if "generate" not in k} | {"input.file": start}
    run = gpusim.run(config | {"output.times": [0.02], "output.power_mesh": 64})
    assert run.timings["mesh"] == mesh
    assert run.timings["warnings"] == []
    growth = (read_power(run, 1)["power"] / read_power(run, 0)["power"])[: max(side // 8, 1)]
    assert growth == pytest.approx(38.95**2, rel=0.03 if side > 8 else 0.06)


@pytest.mark.parametrize("kind", ["holes", "coarser species", "random"])
def test_a_lattice_is_found_whatever_the_count(gpusim, kind):
    rng = np.random.default_rng(1)
    sites = lattice([44] * 3, 1 / 44, 1 / 88)
    sites = {
        "holes": sites[rng.random(len(sites)) < 0.99],
        "coarser species": np.r_[lattice([22] * 3, 1 / 22, 0), sites],
        "random": rng.random((len(sites) - 1, 3)),
    }[kind]
    moved = (sites + rng.normal(0, 0.1 / 44, sites.shape)) % 1
    config = {"input.file": write_arrays(gpusim.folder / "in.h5", moved), "box.size": 1}
    assert gpusim.run(config | {"time.steps": 0}).timings["mesh"] == (
        48 if kind == "random" else 44
    )


@pytest.mark.parametrize("per_site", [1, 2])
def test_a_mesh_that_aliases_is_warned_of_with_one_that_would_not(gpusim, per_site):
    sites = np.vstack([lattice([14] * 3, 1 / 14, shift / 28) for shift in range(per_site)])
    config = {"box.size": 1, "time.end": 1e-4, "time.steps": 1, "gravity.mesh": 32}
    config["input.file"] = write_arrays(gpusim.folder / "in.h5", sites)
    (warning,) = gpusim.run(config).timings["warnings"]
    assert "does not fit the particles' lattice of 14" in warning
    assert warning.endswith("gravity.mesh = 28 would not")
    assert gpusim.run(config | {"gravity.mesh": 28}).timings["warnings"] == []
    write_arrays(config["input.file"], np.random.default_rng(1).random(sites.shape))
    assert gpusim.run(config).timings["warnings"] == []


def test_a_mesh_too_coarse_for_a_system_names_one_that_is_not(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 5000, "time.end": 1e-3, "time.steps": 1}
    config |= {"gravity.method": "pm"}
    (warning,) = gpusim.run(config).timings["warnings"]
    assert "blurred away" in warning
    run = gpusim.run(config | {"gravity.mesh": int(warning.split()[-1])})
    assert run.timings["warnings"] == []
    assert read_diagnostics(run)["potential"][0] == pytest.approx(-3 * np.pi / 32, rel=0.05)


@pytest.mark.parametrize(("width", "warns"), [(0.02, True), (0.2, False)])
def test_a_clump_in_a_few_cells_of_a_box_is_warned_of(gpusim, width, warns):
    clump = np.random.default_rng(1).normal(0, width, (5000, 3)) % 1
    config = {"input.file": write_arrays(gpusim.folder / "in.h5", clump), "box.size": 1}
    config |= {"time.end": 1e-5, "time.steps": 1}
    warnings = gpusim.run(config | {"gravity.method": "pm"}).timings["warnings"]
    assert ["blurred away" in text for text in warnings] == [True] * warns
    assert ("gravity: treepm" in gpusim.run(config, "--dry-run").stdout) == warns


@pytest.mark.parametrize("method", ["direct", "tree"])
@pytest.mark.parametrize(
    ("distance", "speed", "light"), [(300, 4, 1), (5000, 30, 1), (300, 4, 1e-6)]
)
def test_adaptive_steps_see_a_fast_flyby_coming(gpusim, device, method, distance, speed, light):
    positions = np.array([[-distance, 1, 0], [0.0, 0, 0]])
    velocities = np.array([[speed, 0, 0], [0.0, 0, 0]])
    config = {
        "pipeline.device": device,
        "input.file": write_arrays(gpusim.folder / "in.h5", positions, velocities, [light, 1]),
        "gravity.method": method,
        "gravity.softening": 0.2,
        "time.end": 2.3 * distance / speed,
    }
    run = gpusim.run(config)
    relative = -np.diff(read_snapshot(run.snapshots[-1]).velocities, axis=0)[0]
    angle = 2 * np.arctan((1 + light) / speed**2)
    assert np.arctan2(-relative[1], relative[0]) == pytest.approx(angle, rel=0.02)
    assert run.timings["warnings"] == []


@pytest.mark.parametrize(
    "gravity", [{"gravity.method": "pm"}, {"gravity.softening": 0.01}], ids=["pm", "treepm"]
)
def test_adaptive_steps_follow_a_wave_that_starts_without_force(gpusim, device, gravity):
    sites, velocities, masses = wave(16, (0, 1, 0), 0.003)
    config = gravity | {
        "pipeline.device": device,
        "input.file": write_arrays(gpusim.folder / "in.h5", sites, velocities, masses),
        "box.size": 1,
        "time.end": 0.7,
        "time.accuracy": 0.025,
        "output.diagnostics_every": 1,
    }
    run = gpusim.run(config)
    found = read_snapshot(run.snapshots[-1]).velocities
    assert relative_error(found, velocities * np.cosh(np.sqrt(4 * np.pi) * 0.7)) < 0.025
    if "gravity.method" in gravity:
        steps = np.diff(read_diagnostics(run)["time"])
        assert np.max(steps[1:] / steps[:-1]) < 1.4


def test_a_run_that_loses_its_energy_says_so_everywhere(gpusim, device):
    positions, velocities = (
        np.array([[-0.5, 0, 0], [0.5, 0, 0]]),
        np.array([[0, -0.1, 0], [0, 0.1, 0]]),
    )
    config = {
        "pipeline.device": device,
        "input.file": write_arrays(gpusim.folder / "in.h5", positions, velocities, [0.5, 0.5]),
        "gravity.method": "direct",
        "gravity.softening": 0.001,
        "time.end": 2,
        "time.steps": 200,
    }
    run = gpusim.run(config)
    (warning,) = run.timings["warnings"]
    assert "total energy changed" in warning
    assert "raise time.steps from 200" in warning
    assert f"warning: {warning}" in run.stderr
    assert warning in (run.out / "report.html").read_text()
    assert gpusim.run(config | {"time.steps": 50_000}).timings["warnings"] == []


def test_a_warning_of_an_earlier_process_is_kept(gpusim):
    config = BOX | {"gravity.mesh": 4, "output.dir": "out"}
    assert "cells to a mean spacing" in gpusim.run(config, *ONE_STEP, status=75).stderr
    run = gpusim.run(config, "--resume")
    assert run.stderr.count("cells to a mean spacing") == 1
    assert sum("cells to a mean spacing" in text for text in run.timings["warnings"]) == 1
    assert "cells to a mean spacing" in (run.out / "report.html").read_text()
    assert len(read_rows(run.out / "diagnostics.csv")) == 2


def true_limit(k, error, limit):
    """The first shell that is off by more."""
    return np.min(k[np.abs(error) > limit], initial=k[-1])


@pytest.mark.parametrize(
    ("changes", "least"),
    [
        ({}, 0.4),
        ({"gravity.mesh": 48}, 0.4),
        ({"gravity.green": "plain"}, 0.3),
        ({"time.integrator": "leapfrog", "time.steps": 60}, 0.3),
    ],
    ids=["default", "fine", "plain", "leapfrog"],
)
def test_the_stated_wave_numbers_are_true_and_of_use(gpusim, device, finer_run, changes, least):
    run = gpusim.run(SPACED | changes | {"pipeline.device": device})
    stated = run.timings["power_accuracy"]
    assert [each["time"] for each in stated] == [0.25, 1]
    for index, each in enumerate(stated):
        found, true = read_power(run, index)[:11], read_power(finer_run, index)[:11]
        error = found["power"] / true["power"] - 1
        assert each["k_1_percent"] < true_limit(true["k"], error, 0.01)
        limit = true_limit(true["k"], error, 0.05)
        assert each["k_5_percent"] < limit
        assert each["k_5_percent"] > least * limit or limit <= true["k"][1]
    sentence = f"to 5% up to k = {each['k_5_percent']:.3g}" if each["k_5_percent"] else "nowhere"
    assert sentence in run.stderr
    assert sentence in (run.out / "report.html").read_text()


@pytest.mark.parametrize("spacing", [1, 4])
@pytest.mark.parametrize(
    ("mesh", "limits"), [(None, {8: 0.01, 16: 0.04}), (256, {16: 0.025, 32: 0.08})], ids=str
)
@pytest.mark.slow
def test_the_defaults_match_converged_spectra(gpusim, device, shared, spacing, mesh, limits):
    config = SPACED | {"generate.per_side": 128, "box.size": 128 * spacing, "gravity.mesh": mesh}
    run = gpusim.run(config | {"pipeline.device": device, "output.power_mesh": 256})
    assert run.timings["warnings"] == []
    for index, redshift in enumerate((3, 0)):
        file = shared / "reference" / "converged" / f"spacing_{spacing}_z{redshift}.csv"
        k, power = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(0, 1), max_rows=64).T
        error = np.abs(read_power(run, index)["power"][:64] / power - 1)
        for shells, limit in limits.items():
            assert error[:shells].max() < limit
        error -= 0.03 * (k / k[31]) ** 2  # The converged run's own.
        for percent in (1, 5):
            stated = run.timings["power_accuracy"][index][f"k_{percent}_percent"]
            assert k[4] < stated < true_limit(k, error.clip(0), percent / 100)


def test_too_few_steps_for_any_scale_are_warned_of_without_a_spectrum(gpusim):
    config = {"generate.per_side": 16, "box.size": 400, "cosmology.omega_m": 0.3, "time.steps": 10}
    (warning,) = gpusim.run(config | {"time.integrator": "leapfrog"}).timings["warnings"]
    assert "to 5% nowhere: it takes shorter steps" in warning
    assert gpusim.run(config).timings["warnings"] == []
