"""A step for each particle: against exact orbits, shared steps and GADGET-4, and bit for bit."""

from collections import Counter

import h5py
import numpy as np
import pytest

from batch import ONE_STEP, checkpoints, read_rows, results
from particles import read_snapshot, separation, write_arrays
from systems import directions, read_diagnostics

SPHERE = {
    "generate.kind": "hernquist",
    "generate.count": 1101,
    "gravity.softening": 0.01,
    "time.end": 1.5,
}
BOX = {
    "generate.per_side": 10,
    "box.size": 6,
    "cosmology.omega_m": 0.31,
    "gravity.method": "treepm",
    "gravity.mesh": 20,
    "gravity.softening": 0.01,
    "time.accuracy": 0.1,
    "time.end": 0.6,
}
RUNS = {
    "direct": SPHERE | {"gravity.method": "direct"},
    "tree": SPHERE | {"gravity.method": "tree"},
    "tree-extended": SPHERE | {"gravity.method": "tree", "particles.precision": "extended"},
    "treepm": BOX,
}


def saving(timings):
    return timings["forces"] * timings["particles"] / timings["particle_forces"]


def levels_in_use(timings):
    return sum(level["steps"] > 0 for level in timings["step_levels"])


@pytest.mark.parametrize("precision", ["single", "extended"])
@pytest.mark.parametrize("method", ["direct", "tree"])
def test_planets_keep_their_circles_each_in_its_own_steps(gpusim, device, method, precision):
    radii = np.geomspace(0.1, 10, 600)[:, None]
    out, other = (directions(np.random.default_rng(seed), 600) for seed in (1, 2))
    along = np.cross(out, other)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    star = np.zeros((1, 3))
    source = write_arrays(
        gpusim.folder / "planets.h5",
        np.r_[star, radii * out],
        np.r_[star, along / np.sqrt(radii)],
        np.r_[1, np.full(600, 1e-12)],
    )
    keys = {"input.file": source, "gravity.method": method, "gravity.softening": 0.002}
    keys |= {"time.end": 1, "pipeline.device": device, "particles.precision": precision}
    phase = radii**-1.5
    exact = radii * (out * np.cos(phase) + along * np.sin(phase))

    # The leapfrog lags on a circle by (omega dt)^2 omega t / 3. At an accuracy of 0.4, the
    # innermost planet with 512 steps has omega = 24, so it misses by 0.018 of its radius.
    # Below an accuracy of 0.025, the rounding of single positions spoils the ratio of the errors.
    errors = []
    for accuracy in (0.4, 0.1, 0.025):
        run = gpusim.run(keys | {"time.accuracy": accuracy})
        missed = np.linalg.norm(read_snapshot(run.snapshots[0]).positions[1:] - exact, axis=1)
        errors.append(np.mean(missed / radii[:, 0]))
        assert np.all(missed < 0.02 * radii[:, 0])
        assert saving(run.timings) > 3
        assert levels_in_use(run.timings) >= 6
    assert 3 < errors[0] / errors[1] < 5.5
    assert 3 < errors[1] / errors[2] < 5.5


@pytest.mark.parametrize("name", RUNS)
def test_no_layout_order_or_observer_changes_a_bit(gpusim, device, name):
    config = RUNS[name] | {"pipeline.device": device}
    if device == "gpu" and name != "treepm":
        config |= {"generate.count": 40_001}  # It sums fewer pairs directly.
    plain = gpusim.run(config)
    assert levels_in_use(plain.timings) >= 3
    changes = [
        {"pipeline.layout": "aos", "pipeline.order": "random"},
        {"pipeline.layout": "aosoa", "pipeline.order": "morton", "output.diagnostics_every": 1},
        {"pipeline.order": "input", "output.frames_every": 7, "output.image_size": 16},
    ]
    for threads, change in enumerate(changes, 1):
        run = gpusim.run(config | change, env={"OMP_NUM_THREADS": str(min(threads, 2))})
        for key in ("state_hash", "steps", "forces", "particle_forces", "step_levels"):
            assert run.timings[key] == plain.timings[key]
    assert len(list(run.out.glob("frame_*"))) == run.timings["steps"] // 7 + 1


def resumed_again_and_again(gpusim, config, most, **options):
    config = config | {"output.dir": "broken"}
    for _ in range(most):
        run = gpusim.run(config, "--resume", *ONE_STEP, status=None, **options)
        assert run.status == 75, run.stderr
    return gpusim.run(config, "--resume", **options)


@pytest.mark.parametrize(("name", "stops"), [("direct", 8), ("tree", 8), ("treepm", 24)])
def test_a_resume_changes_no_bit(gpusim, device, name, stops):
    config = RUNS[name] | {"pipeline.device": device, "output.times": [0.04, 0.3]}
    whole, broken = gpusim.run(config), resumed_again_and_again(gpusim, config, stops)
    assert results(broken.out) == results(whole.out)
    for key in ("particle_forces", "step_levels"):
        assert broken.timings[key] == whole.timings[key]


@pytest.mark.parametrize("precision", ["single", "extended"])
def test_refitted_trees_follow_direct_sums_and_change_no_bit(gpusim, device, precision):
    config = RUNS["tree"] | {"pipeline.device": device, "particles.precision": precision}
    config |= {"generate.count": 100_001 if device == "gpu" else 4200, "time.end": 0.4}
    whole = gpusim.run(config)
    calls = Counter(row["stage"] for row in read_rows(whole.out / "timings.csv"))
    assert calls["tree_build"] > calls["tree_sort"] + 3
    other = config | {"pipeline.layout": "aos", "pipeline.order": "random"}
    assert resumed_again_and_again(gpusim, other, 9).state_hash == whole.state_hash
    found, exact = (
        read_snapshot(run.snapshots[0]).positions
        for run in (whole, gpusim.run(config | {"gravity.method": "direct"}))
    )
    # The force is about 0.25 at the median radius, so the tolerance moves a particle by 2e-5.
    assert np.median(np.linalg.norm(found - exact, axis=1)) < 2e-5


def test_a_finished_run_goes_on_as_one_with_an_output_there(gpusim, device):
    config = RUNS["tree"] | {"pipeline.device": device}
    gpusim.run(config | {"time.end": 0.4, "output.dir": "continued"})
    continued = gpusim.run(config | {"output.dir": "continued"}, "--resume")
    assert continued.state_hash == gpusim.run(config | {"output.times": [0.4]}).state_hash


@pytest.mark.parametrize("long_steps", [{}, {"time.steps": 2, "time.accuracy": 0.025}])
def test_a_checkpoint_waits_for_no_longer_step_to_end(gpusim, long_steps):
    config = RUNS["tree"] | long_steps | {"time.end": 0.3}
    whole = gpusim.run(config | {"output.diagnostics_every": 1})
    if not long_steps:
        assert read_diagnostics(whole)["step"][1:7].tolist() != list(range(1, 7))
    config |= {"output.dir": "stopped"}
    for stop in range(1, 7):
        stopped = gpusim.run(config, "--resume", *ONE_STEP, status=75)
        assert int(checkpoints(stopped.out)[-1].stem.split("_")[1]) == (0 if long_steps else stop)
    assert gpusim.run(config, "--resume").state_hash == whole.state_hash


def test_a_continuation_can_be_cut_short_within_a_base_step(gpusim):
    config = RUNS["tree"] | {"output.dir": "out"}
    gpusim.run(config | {"time.end": 0.1})
    for _ in range(5):
        gpusim.run(config, "--resume", *ONE_STEP, status=75)
    config |= {"time.end": 0.1001}
    whole = gpusim.run(config | {"output.times": [0.1], "output.dir": "whole"})
    assert gpusim.run(config, "--resume").state_hash == whole.state_hash


def test_ranks_stop_within_a_base_step_and_resume_to_the_bit(gpusim, mpi):
    x = np.random.default_rng(1).uniform(0, 1, (2000, 3))
    v = np.random.default_rng(2).normal(0, 0.1, (2000, 3))
    x[1], v[0], v[1] = x[0] + [1e-4, 0, 0], [0, 1.1, 0], [0, -1.1, 0]
    config = {"input.file": write_arrays(gpusim.folder / "pair.h5", x, v, np.ones(2000))}
    config |= {"box.size": 1, "units.G": 2.5e-4, "gravity.method": "treepm", "time.end": 1.5e-3}
    config |= {"gravity.softening": 2e-5, "pipeline.device": "cpu", "output.dir": "out"}
    whole = gpusim.run(config | {"output.diagnostics_every": 1, "output.dir": "whole"}, ranks=2)
    ends = read_diagnostics(whole)["step"]
    within = int(ends[np.flatnonzero(np.diff(ends) > 64)[0]]) + 64
    for _ in range(np.searchsorted(ends, within)):
        out = gpusim.run(config, "--resume", *ONE_STEP, ranks=2, status=75).out
    assert int(checkpoints(out)[-1].stem.split("_")[1]) == within
    assert gpusim.run(config, "--resume", ranks=2).state_hash == whole.state_hash


def test_ranks_agree_with_one_and_resume_to_the_bit(gpusim, spread):
    device, ranks = spread
    config = BOX | {"pipeline.device": device, "time.end": 0.2, "gravity.softening": 0.003}
    alone, shared = gpusim.run(config), gpusim.run(config, ranks=ranks)
    assert levels_in_use(shared.timings) >= 3
    assert shared.timings["particle_forces"] == pytest.approx(
        alone.timings["particle_forces"], rel=0.02
    )
    one, many = (read_snapshot(run.snapshots[0]).positions for run in (alone, shared))
    assert np.quantile(np.linalg.norm(separation(one, many, 6), axis=1), 0.9) < 2e-3
    if ranks == 2:
        other = config | {"pipeline.layout": "float4"}
        assert resumed_again_and_again(gpusim, other, 1, ranks=2).state_hash == shared.state_hash


def test_treepm_follows_much_shorter_shared_steps(gpusim, device):
    config = BOX | {"pipeline.device": device, "time.accuracy": None, "time.end": 0.4}
    config |= {"gravity.lattice_correction": False}
    runs = [
        gpusim.run(config | keys)
        for keys in ({}, {"time.stepping": "shared", "time.accuracy": 0.004})
    ]
    found, converged = (read_snapshot(run.snapshots[0]).positions for run in runs)
    assert np.median(np.linalg.norm(separation(found, converged, 6), axis=1)) < 0.005 * 0.6
    assert runs[1].timings["step_levels"] == []
    assert saving(runs[1].timings) == 1


@pytest.mark.parametrize("count", [31, 255])
def test_a_few_particles_share_their_steps(gpusim, count):
    timings = gpusim.run(RUNS["direct"] | {"generate.count": count}).timings
    assert saving(timings) == 1
    assert levels_in_use(timings) == 1


def test_the_report_shows_the_levels(gpusim):
    run = gpusim.run(RUNS["tree"])
    levels = run.timings["step_levels"]
    assert sum(level["particles"] for level in levels) == 1101
    assert sum(level["steps"] for level in levels) == run.timings["particle_forces"] - 1101
    assert "Step levels" in (run.out / "report.html").read_text()


def test_where_individual_steps_cannot_apply(gpusim):
    mesh = BOX | {"gravity.method": "pm", "gravity.softening": None}
    assert "time.stepping" in gpusim.run(mesh | {"time.stepping": "individual"}, status=2).error
    fixed = gpusim.run(RUNS["tree"] | {"time.stepping": "individual", "time.steps": 2})
    assert fixed.timings["particle_forces"] == 3 * 1101


def halo_profile(path, guess):
    """M200c and the largest circular velocity within it, about the densest point near `guess`."""
    snapshot = read_snapshot(path)
    offsets = separation(snapshot.positions, guess, snapshot.box)
    for radius in np.geomspace(0.6, 0.03, 30):
        near = np.linalg.norm(offsets, axis=1) < radius
        offsets -= np.average(offsets[near], axis=0, weights=snapshot.masses[near])
    order = np.argsort(np.linalg.norm(offsets, axis=1))
    radii, masses = np.linalg.norm(offsets, axis=1)[order], np.cumsum(snapshot.masses[order])
    inside = np.flatnonzero(masses > 4 / 3 * np.pi * radii**3 * 5549.502)[-1]
    return masses[inside], np.sqrt(43.018708 * masses / radii)[6:inside].max()


@pytest.mark.slow
def test_the_zoom_matches_gadget_4(gpusim, device, shared):
    folder = shared / "reference" / "zoom"
    keys = {"input.file": folder / "ic.hdf5", "gravity.softening": [0.015, 0.04, 0.1, 0.2]}
    keys |= {"gravity.method": "treepm", "time.accuracy": 0.02, "pipeline.device": device}
    run = gpusim.run(keys)
    with h5py.File(folder / "subfind_z0.hdf5") as file:
        centre = file["Group/GroupPos"][0]
    mass, speed = halo_profile(run.snapshots[-1], centre)
    its_mass, its_speed = halo_profile(folder / "snap_z0.hdf5", centre)
    print("zoom", mass, its_mass, speed, its_speed, run.timings["particle_forces"])
    assert mass == pytest.approx(its_mass, rel=0.04)
    assert speed == pytest.approx(its_speed, rel=0.03)
    assert run.timings["particle_forces"] < 1.25 * 20.6e6
    assert run.timings["warnings"] == []
