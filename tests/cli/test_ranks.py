"""Runs under mpirun, against the same runs on one rank."""

import json

import h5py
import numpy as np
import pytest

from batch import BOX, read_rows
from particles import clustered, pieces_of, read_snapshot, relative_error, separation, write_arrays
from reference_halos import HALOS, assert_halos_of, read_halos
from systems import read_diagnostics, read_potentials, write_types

FIELDS = {"time.steps": 0, "output.fields": ["acceleration", "potential", "density"]}
TREEPM = {"gravity.method": "treepm", "gravity.softening": 0.004}


def both(gpusim, spread, config):
    """The run on one rank, and on several."""
    device, ranks = spread
    config = config | {"pipeline.device": device}
    alone, shared = gpusim.run(config), gpusim.run(config, ranks=ranks)
    assert (alone.timings["ranks"], shared.timings["ranks"]) == (1, ranks)
    return alone, shared


def last_snapshots(runs):
    one, many = (read_snapshot(run.snapshots[-1]) for run in runs)
    np.testing.assert_array_equal(many.ids, one.ids)
    np.testing.assert_array_equal(many.masses, one.masses)
    return one, many


def static_box(gpusim, *arrays):
    return {"input.file": write_arrays(gpusim.folder / "input.h5", *arrays), "box.size": 1}


def shuffled_ids(count):
    return np.random.default_rng(1).permutation(count) + 2**40


def spectrum(run):
    return np.array([float(row["power"]) for row in read_rows(run.out / "power_000.csv")])


def test_one_rank_under_mpirun_is_the_plain_run(gpusim, mpi):
    run = gpusim.run(BOX, ranks=1)
    assert run.state_hash == gpusim.run(BOX).state_hash
    assert run.snapshots[0].name == "snapshot_000.hdf5"


@pytest.mark.parametrize(("per_side", "order"), [(3, 3), (22, 2), (21, 3)])
def test_initial_conditions_are_the_same_to_rounding(gpusim, spread, per_side, order):
    keys = {"generate.per_side": per_side, "generate.order": order, "time.steps": 0}
    runs = both(gpusim, spread, BOX | keys | {"time.start": 0.2})
    one, many = last_snapshots(runs)
    assert np.abs(separation(many.positions, one.positions, one.box)).max() < 3e-7 * one.box
    assert relative_error(many.velocities, one.velocities) < 1e-6


def test_generate_writes_a_set_that_holds_the_same_particles(gpusim, spread):
    device, ranks = spread
    config = {"generate.kind": "uniform", "generate.count": 1001, "box.size": 2}
    config |= {"pipeline.device": device, "time.steps": 0}
    gpusim.command(
        "generate", "--config", gpusim.write_config(config), "--out=ic.hdf5", ranks=ranks
    )
    from_set = gpusim.run({"input.file": "ic.hdf5", "time.steps": 0})
    assert from_set.state_hash == gpusim.run(config).state_hash


@pytest.mark.parametrize(("mesh", "assignment"), [(128, "cic"), (22, "pcs"), (4, "tsc")])
def test_the_mesh_is_exact_and_its_forces_agree(gpusim, spread, mesh, assignment):
    positions, velocities, masses = clustered(20_000, box=1)
    # On the slabs' faces, and heavy enough to overflow the cells there.
    positions[:8, 0] = [0, 0.25, 0.5, 0.75, 1 / 3, 1 - 6e-8, 0.5 - 3e-8, 0.499]
    masses[[5, 7]] = 2
    config = static_box(gpusim, positions, velocities, masses, shuffled_ids(20_000)) | FIELDS
    config |= {"gravity.method": "pm", "gravity.green": "plain"}
    runs = both(gpusim, spread, config | {"gravity.mesh": mesh, "gravity.assignment": assignment})
    one, many = last_snapshots(runs)
    assert runs[0].state_hash == runs[1].state_hash
    np.testing.assert_array_equal(many.density, one.density)
    error = relative_error(many.accelerations, one.accelerations)
    print(f"forces: {error:.1e}")
    assert error < 1e-5
    assert relative_error(*(read_potentials(run.snapshots[0]) for run in runs)) < 1e-4


@pytest.mark.parametrize("mesh", [None, 18])
def test_treepm_forces_agree_within_the_tolerance(gpusim, spread, mesh):
    positions, _, masses = clustered(6000, box=1)
    source = write_types(gpusim.folder / "input.h5", positions, masses, [0, 2500, 3500, 0, 0, 0])
    config = {"input.file": source, "box.size": 1, "gravity.mesh": mesh} | TREEPM | FIELDS
    runs = both(gpusim, spread, config | {"gravity.softening": [0, 0.03, 0.002]})
    one, many = last_snapshots(runs)
    np.testing.assert_array_equal(many.density, one.density)
    error = relative_error(many.accelerations, one.accelerations)
    print(f"forces: {error:.1e}")
    assert error < 1e-3
    assert relative_error(*(read_potentials(run.snapshots[0]) for run in runs)) < 1e-3
    alone, shared = (read_diagnostics(run)["force_error"][0] for run in runs)
    assert shared == pytest.approx(alone, rel=0.7)


@pytest.mark.parametrize("integrator", ["leapfrog", "bullfrog"])
def test_a_mesh_run_ends_with_the_same_results(gpusim, spread, integrator):
    config = BOX | {"generate.per_side": 32, "box.size": 100, "gravity.mesh": 50, "time.steps": 10}
    config |= {"time.integrator": integrator, "output.power_spectrum": True}
    runs = both(gpusim, spread, config | {"output.power_mesh": 38})
    one, many = last_snapshots(runs)
    assert np.abs(separation(many.positions, one.positions, one.box)).max() < 1e-4 * one.box
    print(f"P(k): {np.abs(spectrum(runs[1]) / spectrum(runs[0]) - 1).max():.1e}")
    np.testing.assert_allclose(spectrum(runs[1]), spectrum(runs[0]), rtol=1e-4)
    for column in ("kinetic", "potential"):
        np.testing.assert_allclose(*(read_diagnostics(run)[column] for run in runs), rtol=1e-4)


@pytest.mark.parametrize(
    "method", [{"gravity.method": "pm", "gravity.mesh": 32}, TREEPM], ids=["pm", "treepm"]
)
def test_a_crowd_leaps_from_slab_to_slab_and_leaves_the_rest_empty(gpusim, spread, method):
    random = np.random.default_rng(1)
    positions = random.random((9000, 3), dtype=np.float32) * np.float32([0.05, 1, 1])
    velocities = np.tile(np.float32([2.57, 0, 0]), (9000, 1))
    masses = random.uniform(1e-9, 2e-9, 9000)
    config = static_box(gpusim, positions, velocities, masses, shuffled_ids(9000)) | method
    keys = {"time.end": 5, "time.steps": 5, "output.power_spectrum": True, "output.power_mesh": 8}
    runs = both(gpusim, spread, config | keys)
    one, many = last_snapshots(runs)
    assert np.abs(separation(many.positions, one.positions, 1)).max() < 1e-5
    np.testing.assert_allclose(spectrum(runs[1]), spectrum(runs[0]), rtol=1e-3)


@pytest.mark.parametrize("form", ["gadget", "arrays"])
def test_fewer_particles_than_ranks(gpusim, device, mpi, form):
    arrays = np.float32([[0.2, 0.5, 0.5], [0.3, 0.5, 0.5]]), None, [1.0, 3.0], [9, 4]
    keys = {"time.end": 0.01, "time.steps": 2, "output.format": form, "output.halos": True}
    runs = both(gpusim, (device, 4), static_box(gpusim, *arrays) | TREEPM | keys)
    one, many = last_snapshots(runs)
    assert relative_error(many.velocities, one.velocities) < 1e-3
    again = gpusim.run({"input.file": runs[1].snapshots[0], "time.steps": 0})
    assert list(read_snapshot(again.snapshots[0]).ids) == [9, 4]


@pytest.mark.parametrize("method", [{"gravity.mesh": 36}, TREEPM], ids=["pm", "treepm"])
def test_no_variant_changes_a_bit(gpusim, device, mpi, method):
    positions, velocities, masses = clustered(3001, box=1)
    positions[:300] = 0.5 + 1e-6 * positions[:300]  # Ties in the tree's order, on a slab's face.
    config = static_box(gpusim, positions, 5 * velocities, masses) | method
    config |= {"time.end": 0.1, "time.steps": 5, "pipeline.device": device}
    choices = {
        f"pipeline.{stage}": [each["name"] for each in variants if device in each["devices"]]
        for stage, variants in json.loads(gpusim.command("list", "--json").stdout).items()
    }
    pipelines = [
        {key: names[turn % len(names)] for key, names in choices.items()}
        for turn in range(max(map(len, choices.values())))
    ]
    pipelines.append({"pipeline.tune": True})
    assert len({gpusim.run(config | keys, ranks=4).state_hash for keys in pipelines}) == 1


@pytest.mark.parametrize(("count", "link", "least"), [(9000, 0.2, 6), (9000, 0.9, 20), (9, 1, 2)])
def test_halos_are_joined_across_slabs(gpusim, spread, count, link, least):
    device, ranks = spread
    config = static_box(gpusim, *clustered(count, box=1), shuffled_ids(count)) | HALOS
    config |= {"gravity.method": "pm", "output.linking_length": link, "output.min_members": least}
    run = gpusim.run(
        config | {"time.end": 0.02, "time.steps": 1, "pipeline.device": device}, ranks=ranks
    )
    halos = read_halos(run.out / "halos_000.hdf5")
    assert_halos_of(read_snapshot(run.snapshots[0]), halos, link, least)


def test_pictures_are_the_same(gpusim, spread):
    keys = {"time.steps": 0, "output.images": True, "output.image_size": 64}
    runs = both(gpusim, spread, static_box(gpusim, *clustered(3000, box=1)) | keys)
    assert len({(run.out / "density_000.png").read_bytes() for run in runs}) == 1


@pytest.mark.parametrize("form", ["gadget", "arrays"])
@pytest.mark.parametrize("subsample", [1, 0.3])
def test_a_set_of_files_is_the_one_ranks_snapshot(gpusim, device, mpi, form, subsample):
    positions, _, masses = clustered(1000, box=1)
    masses[:600] = 2**-10  # Type 1 has one mass; type 4 has one only within the second file.
    masses[600:700] = 2**-11
    source = write_types(gpusim.folder / "input.h5", positions, masses, [0, 600, 0, 0, 400, 0])
    config = {"input.file": source, "box.size": 1, "time.steps": 0, "output.format": form}
    runs = both(gpusim, (device, 3), config | {"output.subsample": subsample})
    assert len(pieces_of(runs[1].snapshots[0])) == 3

    copies = [gpusim.run({"input.file": run.snapshots[0], "time.steps": 0}) for run in runs]
    assert copies[0].state_hash == copies[1].state_hash
    last_snapshots(copies)
    with h5py.File(copies[0].snapshots[0]) as one, h5py.File(copies[1].snapshots[0]) as other:
        for name in ("NumPart_Total", "MassTable"):
            np.testing.assert_array_equal(other["Header"].attrs[name], one["Header"].attrs[name])


def test_each_exchange_is_a_timed_stage(gpusim, spread):
    device, ranks = spread
    config = BOX | {"gravity.mesh": 24, "gravity.green": "plain", "pipeline.device": device}
    run = gpusim.run(config, ranks=ranks)
    stages = {stage["name"]: stage for stage in run.timings["stages"] if stage["in_loop"]}
    for name in ("density", "sums", "potential", "particles"):
        stage = stages[f"exchange_{name}"]
        assert stage["min_ms"] <= stage["mean_ms"] <= stage["max_ms"]
        assert stage["name"] in run.stdout
    # CIC has one ghost plane of mass, and three of the potential.
    plane = 4 * 24**2 * run.timings["forces"]
    assert stages["exchange_density"]["mean_bytes"] == plane
    assert stages["exchange_potential"]["mean_bytes"] == 3 * plane


@pytest.mark.parametrize("method", [{}, TREEPM], ids=["pm", "treepm"])
def test_a_dry_run_predicts_a_ranks_memory(gpusim, device, mpi, method):
    config = BOX | method | {"generate.per_side": 96 if device == "gpu" or not method else 32}
    config |= {"box.size": 2000, "time.steps": 1, "time.end": 0.06, "pipeline.device": device}
    plan = gpusim.run(config, "--dry-run", ranks=2).stdout
    predicted = int(plan.split("peak device memory: ")[1].split()[0])
    peak = gpusim.run(config, ranks=2).timings["peak_device_bytes"]
    assert predicted == pytest.approx(peak, rel=0.03)


def test_a_dry_run_counts_the_gpus_of_a_run_too_large_for_one(gpusim):
    config = BOX | {"generate.per_side": 2048, "box.size": 2048}
    assert "--gpu-memory" in gpusim.run(config, "--dry-run", status=2).error

    def gpus(gigabytes):
        plan = gpusim.run(config, "--dry-run", f"--gpu-memory={gigabytes}").stdout
        return plan.split(f"GPUs of {gigabytes} GB: ")[1].split(",")[0]

    # A particle and its cell take between 44 and 54 bytes.
    for gigabytes in (16, 80):
        assert 44 < int(gpus(gigabytes)) * (gigabytes - 1) * 1e9 / 2048**3 < 60
    assert gpus(1).startswith("no number")
