"""Extended positions, bulk velocities, and what must not depend on a system's place or units."""

import numpy as np
import pytest

from batch import BOX, ONE_STEP, results
from particles import lattice, read_snapshot, relative_error, separation, write_arrays
from systems import cusp, read_diagnostics, vector_column

EXTENDED = {"particles.precision": "extended"}
METHODS = {
    "pm": {"box.size": 7.3, "gravity.method": "pm"},
    "treepm": {"box.size": 7.3, "gravity.method": "treepm", "gravity.softening": 0.1},
    "isolated pm": {"gravity.method": "pm", "box.boundary": "isolated", "gravity.mesh": 32},
    "tree": {"gravity.method": "tree", "gravity.softening": 0.1, "gravity.tolerance": 1e-4},
    "direct": {"gravity.method": "direct", "gravity.softening": 0.1},
}


def run_on(gpusim, config, *arrays, **options):
    file = write_arrays(gpusim.folder / f"in_{gpusim.configs_written}.h5", *arrays)
    return gpusim.run(config | {"input.file": file}, **options)


def last(run):
    return read_snapshot(run.snapshots[-1])


def offset(config, positions, reference):
    box = config.get("box.size")
    return separation(positions, reference, box) if box else positions - reference


def plummer_forces(positions, masses, softening):
    d = positions[None] - positions[:, None]
    return np.einsum("ijk,ij,j->ik", d, ((d**2).sum(2) + softening**2) ** -1.5, masses)


@pytest.mark.parametrize("method", METHODS)
def test_double_input_comes_back_and_slow_drifts_add_up(gpusim, device, method):
    random = np.random.default_rng(1)
    positions = random.uniform(0, 7.3, (37, 3))
    positions[:2] = [[1e-11, 7.3 - 1e-11, 0], [7.3 - 1e-9, 3, 1e-9]]
    velocities = random.normal(0, 1e-8, (37, 3))
    config = METHODS[method] | {"pipeline.device": device, "units.G": 1e-30, "time.end": 1}
    config |= {"input.mass": "none"}
    run = run_on(gpusim, config | {"time.steps": 50, "output.times": [0]}, positions, velocities)
    assert 'precision = "extended": a step' in run.stderr
    assert (
        np.abs(offset(config, read_snapshot(run.snapshots[0]).positions, positions)).max() < 1e-13
    )
    assert np.abs(offset(config, last(run).positions, positions + velocities)).max() < 1e-12


@pytest.mark.parametrize(("bulk", "is_extended"), [(0, False), (100, True)])
def test_a_box_that_streams_past_its_own_motions_gets_extended_positions(gpusim, bulk, is_extended):
    random = np.random.default_rng(1)
    arrays = random.uniform(0, 1, (400, 3)), random.normal(bulk, 0.5, (400, 3))
    config = {"box.size": 1, "gravity.softening": 0.005, "time.end": 1e-4, "input.mass": "none"}
    assert ('precision = "extended"' in run_on(gpusim, config, *arrays).stderr) == is_extended


@pytest.mark.parametrize("method", ["treepm", "tree", "direct"])
@pytest.mark.parametrize("centre", [(5.1, 2.2, 6.3), (0, 7.3, 3)])
def test_forces_resolve_a_clump_of_a_few_last_bits(gpusim, device, method, centre):
    random = np.random.default_rng(2)
    clump = 1e-6 * cusp(300).astype(float)
    positions = np.vstack([centre + clump, random.uniform(0, 7.3, (501, 3))])
    config = METHODS[method] | {
        "pipeline.device": device,
        "gravity.softening": 1e-7,
        "gravity.kernel": "plummer",
        "time.steps": 0,
        "output.fields": ["acceleration"],
    }
    run = run_on(gpusim, config, positions)
    assert 'precision = "extended": the softening' in run.stderr
    assert not any("force error" in text for text in run.timings["warnings"])
    assert (
        relative_error(last(run).accelerations[:300], plummer_forces(clump, np.ones(300), 1e-7))
        < 1e-3
    )


def test_the_mesh_force_sees_displacements_under_the_last_bit(gpusim, device):
    sites = lattice([64] * 3, 1 / 64, 0.5 / 64)
    displacement = 4e-8 * np.sin(2 * np.pi * 4 * sites) * [1, 0, 0]
    config = EXTENDED | {
        "pipeline.device": device,
        "box.size": 1,
        "units.G": 64.0**-3,
        "time.steps": 0,
    }
    # That moves ten quanta of a particle's mass to the next cell.
    config |= {"gravity.mesh": 256, "output.fields": ["acceleration"]}
    run = run_on(gpusim, config, sites + displacement)
    response = np.sum(last(run).accelerations * displacement) / np.sum(4 * np.pi * displacement**2)
    assert response == pytest.approx(1, abs=0.1)


def test_a_large_box_gains_nothing_and_loses_nothing_by_many_steps(gpusim, device):
    config = BOX | {"pipeline.device": device, "generate.per_side": 8, "box.size": 3e4}
    config |= {"time.integrator": "bullfrog", "output.precision": "double"}
    few, many = (gpusim.run(config | {"time.steps": steps}) for steps in (10, 600))
    sites = lattice([8] * 3, 3e4 / 8, 3e4 / 16)
    assert relative_error(last(many).positions - sites, last(few).positions - sites) < 0.03
    assert "the mesh's rounding" in many.stderr  # No precision of the positions mends that.
    assert "rounding will spoil" not in many.stderr
    forced = gpusim.run(config | {"time.steps": 2, "particles.precision": "single"})
    assert 'rounding will spoil the run: set particles.precision = "extended"' in forced.stderr


@pytest.mark.parametrize(("stepping", "is_extended"), [("individual", False), ("shared", True)])
def test_treepms_long_early_steps_need_no_extended_positions(gpusim, stepping, is_extended):
    config = {"generate.per_side": 256, "box.size": 1024, "cosmology.omega_m": 0.3}
    config |= {"gravity.method": "treepm", "gravity.softening": 0.04, "time.stepping": stepping}
    plan = gpusim.command("--config", gpusim.write_config(config), "--dry-run")
    assert ('precision = "extended":' in plan.stdout + plan.stderr) == is_extended


@pytest.mark.parametrize(
    "changes",
    [{"time.integrator": "bullfrog"}, {"gravity.method": "treepm", "gravity.softening": 0.2}],
    ids=["pm", "treepm"],
)
def test_the_bits_hold_across_layouts_resumes_and_ranks(gpusim, device, mpi, changes):
    config = BOX | EXTENDED | changes | {"pipeline.device": device, "gravity.mesh": 24}
    unbroken = gpusim.run(config)
    other = {"pipeline.layout": "aosoa", "pipeline.order": "random", "output.frames_every": 1}
    assert gpusim.run(config | other | {"output.image_size": 16}).state_hash == unbroken.state_hash
    gpusim.run(config | {"output.dir": "out"}, *ONE_STEP, status=75)
    assert results(gpusim.run(config | {"output.dir": "out"}, "--resume").out) == results(
        unbroken.out
    )

    shared = gpusim.run(config, ranks=3)
    assert np.abs(offset(config, last(shared).positions, last(unbroken).positions)).max() < 1e-2
    gpusim.run(config | {"output.dir": "three"}, *ONE_STEP, status=75, ranks=3)
    assert (
        gpusim.run(config | {"output.dir": "three"}, "--resume", ranks=3).state_hash
        == shared.state_hash
    )


def test_remainders_travel_with_their_particles(gpusim, device, mpi):
    random = np.random.default_rng(3)
    positions = random.uniform(0, 8, (700, 3))
    velocities = random.integers(-4, 5, (700, 3)) * [1.0, 0, 0]
    config = EXTENDED | {
        "pipeline.device": device,
        "box.size": 8,
        "units.G": 1e-20,
        "time.end": 1,
        "time.steps": 4,
    }
    run = run_on(gpusim, config, positions, velocities, ranks=3)
    assert np.abs(offset(config, last(run).positions, positions + velocities)[:, 1:]).max() < 1e-12


def small_system(seed, count):
    random = np.random.default_rng(seed)
    masses = random.uniform(0.5, 1.5, count) / count
    positions, velocities = random.normal(0, 0.6, (count, 3)), random.normal(0, 0.35, (count, 3))
    return positions + 3.65, velocities - np.average(velocities, 0, masses), masses


@pytest.mark.parametrize(
    ("method", "count"), list(zip(METHODS, (1001, 333, 777, 259, 97), strict=True))
)
def test_steps_place_speed_and_units_change_nothing(gpusim, device, method, count):
    positions, velocities, masses = small_system(count, count)
    config = METHODS[method] | {"pipeline.device": device, "time.end": 0.5, "time.steps": 10}
    if method == "pm":
        config["gravity.mesh"] = 32
    plain = last(run_on(gpusim, config, positions, velocities, masses))
    moved = np.linalg.norm(offset(config, plain.positions, positions), axis=1).mean()

    def error(found, reference=plain.positions):
        return np.linalg.norm(offset(config, found, reference), axis=1).mean() / moved

    finer, finest = (
        last(run_on(gpusim, config | {"time.steps": steps}, positions, velocities, masses))
        for steps in (200, 400)
    )
    assert error(finer.positions, finest.positions) < error(plain.positions, finest.positions) / 10

    own_error = 0.01 if "pm" in method else 2e-4
    is_periodic = "box.size" in config
    shift = np.full(3, 3.6) if is_periodic else np.array([3e6, -1e7, 2e5])
    assert (
        error(last(run_on(gpusim, config, positions + shift, velocities, masses)).positions - shift)
        < own_error
    )

    bulk = np.array([3.0, -1, 2]) * (1 if is_periodic else 1e4)
    run = run_on(gpusim, config, positions, velocities + bulk, masses)
    assert error(last(run).positions - bulk * 0.5) < own_error
    assert relative_error(last(run).velocities - bulk, plain.velocities) < 2 * own_error

    length, mass, time = 3.1e18, 7.7e-9, 1.3e5
    units = {"units.G": length**3 / mass / time**2, "time.end": 0.5 * time}
    units |= {
        key: config[key] * length for key in ("box.size", "gravity.softening") if key in config
    }
    scaled = run_on(
        gpusim, config | units, positions * length, velocities * length / time, masses * mass
    )
    assert error(last(scaled).positions / length) < own_error


def test_a_moving_systems_outputs_are_in_the_inputs_frame(gpusim, device):
    positions, velocities, masses = small_system(4, 50)
    velocities += [200, 0, -50]
    config = METHODS["direct"] | {"pipeline.device": device, "time.end": 1, "output.dir": "out"}
    run = run_on(gpusim, config, positions, velocities, masses)
    assert "bulk velocity: (200" in run.stderr
    config |= {"time.end": 2, "input.file": gpusim.folder / "in_0.h5"}
    run = gpusim.run(config, "--resume")
    assert run.timings["warnings"] == []
    end, table = last(run), read_diagnostics(run)
    centre = np.average(positions + 2 * velocities, 0, masses)
    assert np.average(end.positions, 0, masses) == pytest.approx(centre, abs=1e-4)
    assert table["kinetic"][-1] == pytest.approx(masses @ (end.velocities**2).sum(1) / 2, rel=1e-9)
    assert vector_column(table, "momentum")[-1] == pytest.approx(masses @ end.velocities, abs=1e-6)
    spin = masses @ np.cross(end.positions, end.velocities)
    assert vector_column(table, "angular_momentum")[-1] == pytest.approx(spin, abs=1e-3)
