"""Compact particles: against floats and exact motions, under every pipeline, and when refused."""

import re

import h5py
import numpy as np
import pytest

from batch import ONE_STEP, results
from particles import lattice, read_snapshot, relative_error, rms, separation, write_arrays

# Neither tiles nor blocks divide the side.
SIDE = 26
BOX = {
    "generate.kind": "lpt",
    "generate.per_side": SIDE,
    "box.size": 4.0 * SIDE,
    "cosmology.omega_m": 0.3,
    "gravity.method": "pm",
    "time.start": 0.05,
    "time.steps": 6,
}
SMALL = BOX | {"generate.per_side": 18, "time.steps": 3}
PRODUCTS = {
    "output.times": [0.5],
    "output.power_spectrum": True,
    "output.power_mesh": SIDE,
    "output.multipoles": True,
    "output.halos": True,
    "output.linking_length": 0.4,
    "output.images": True,
    "output.image_size": 32,
    "lightcone.redshift": 0.04,
    "lightcone.nside": 2,
    "lightcone.shells": 1,
}
SINGLE = {"particles.precision": "single"}
COMPACT = {"particles.precision": "compact"}
BYTES = pytest.mark.parametrize("size", [12, 8])


def compact(size):
    return COMPACT | {"particles.bytes": size}


def last(run):
    return read_snapshot(run.snapshots[-1])


def read_power(run, index):
    return np.genfromtxt(run.out / f"power_{index:03}.csv", delimiter=",", names=True)


def dataset(run, file, name):
    with h5py.File(run.out / file) as opened:
        return opened[name][:]


def planned_bytes(run):
    return int(re.search(r"peak device memory: (\d+)", run.stdout)[1])


@pytest.mark.parametrize("integrator", ["bullfrog", "leapfrog"])
def test_every_product_agrees_with_that_of_floats(gpusim, device, integrator):
    config = BOX | PRODUCTS | {"pipeline.device": device, "time.integrator": integrator}
    floats = gpusim.run(config | SINGLE)
    expected = last(floats)
    for size, error in ((12, 1e-4), (8, 3e-3)):
        run = gpusim.run(config | compact(size))
        found = last(run)
        assert np.array_equal(found.ids, expected.ids)
        assert rms(separation(found.positions, expected.positions, found.box)) < 4 * 5 * error
        assert relative_error(found.velocities, expected.velocities) < 5 * error
        for index in (0, 1):
            power, reference = read_power(run, index), read_power(floats, index)
            assert power["power"] == pytest.approx(reference["power"], rel=error)
            for pole in ("monopole", "quadrupole", "hexadecapole"):
                assert (
                    np.abs((power[pole] - reference[pole]) / reference["power"]).max() < 10 * error
                )
        assert read_power(run, 1)["error"][0] >= read_power(floats, 1)["error"][0]
        maps = [dataset(each, "maps.hdf5", "Mass") for each in (run, floats)]
        assert relative_error(*maps) < 5 * error + 1e-3
        lengths = [dataset(each, "halos_001.hdf5", "Group/GroupLen") for each in (run, floats)]
        assert lengths[0].sum() == pytest.approx(lengths[1].sum(), rel=0.03)
        assert (run.out / "density_001.png").exists()


@pytest.mark.parametrize(
    "keys",
    [
        {"generate.order": 1},
        {"cosmology.m_nu": [0.3], "generate.f_nl": 3000},
        {"generate.order": 3},
        {"generate.order": 3, "generate.noise": "noise.npy"},
    ],
    ids=["1lpt", "2lpt with neutrinos and f_nl", "3lpt", "3lpt of noise"],
)
def test_initial_conditions_are_within_a_few_steps_of_the_floats(gpusim, device, keys):
    config = BOX | keys | {"pipeline.device": device, "generate.per_side": 19, "time.start": 0.3}
    np.save(gpusim.folder / "noise.npy", np.random.default_rng(1).normal(size=(12, 12, 12)))
    expected = read_snapshot(gpusim.generate(config | SINGLE))
    spacing = expected.box / 19
    moved = separation(expected.positions, lattice([19] * 3, spacing, spacing / 2), expected.box)
    for size, steps in ((12, 2**16), (8, 2**10)):
        found = read_snapshot(gpusim.generate(config | compact(size)))
        error = separation(found.positions, expected.positions, found.box)
        assert np.abs(error).max() < np.ptp(moved) / steps + 3e-7 * found.box
        error = found.velocities - expected.velocities
        assert np.abs(error).max() < 1.5 * np.ptp(expected.velocities) / steps


@BYTES
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_files_lattice_drifts_freely_in_any_order_of_the_axes(gpusim, device, axes, size):
    random = np.random.default_rng(1)
    count = 11**3
    positions = lattice([11] * 3, 1, 0)[:, axes] + [0, 5.5, 3] + random.normal(0, 0.1, (count, 3))
    velocities = [30, 0, -7] + random.normal(0, 0.3, (count, 3))
    ids = random.permutation(count) + 5
    config = compact(size) | {
        "input.file": write_arrays(gpusim.folder / "in.h5", positions % 11, velocities, ids=ids),
        "input.mass": "none",
        "box.size": 11,
        "units.G": 1e-30,
        "gravity.method": "pm",
        "time.end": 1,
        "time.steps": 4,
        "pipeline.device": device,
    }
    found = last(gpusim.run(config))
    assert np.array_equal(found.ids, ids)
    error = separation(found.positions, positions + velocities, 11)
    assert np.abs(error).max() < (2e-4 if size == 12 else 8e-3)


def test_particles_that_part_by_many_boxes_keep_the_steps_of_one(gpusim, device):
    positions = lattice([8] * 3, 1, 0.5)
    velocities = np.zeros_like(positions)
    velocities[::7] = [100.25, -50.5, 0]
    config = COMPACT | {"box.size": 8, "units.G": 1e-30, "pipeline.device": device}
    config |= {"input.file": write_arrays(gpusim.folder / "in.h5", positions, velocities)}
    config |= {"gravity.method": "pm", "time.steps": 1, "time.end": 8 + 1e-6, "output.times": [8]}
    before, after = map(read_snapshot, gpusim.run(config).snapshots)
    moved = separation(after.positions, before.positions + 1e-6 * velocities, 8)
    assert np.abs(moved).max() < 8 / 2**16
    assert np.abs(separation(before.positions, positions + 8 * velocities, 8)).max() < 0.02


@BYTES
def test_pipelines_stops_and_outputs_change_no_bit(gpusim, device, size):
    config = SMALL | compact(size) | {"pipeline.device": device, "output.snapshots": False}
    expected = gpusim.run(config).state_hash
    changes = [{"pipeline.layout": name} for name in ("aos", "aosoa")] + [
        {f"pipeline.{stage}": name}
        for stage, name in [("deposit", "atomic"), ("gather", "global"), ("order", "random")]
        + [("gather", "texture"), ("reset", "surface")] * (device == "gpu")
    ]
    changes += [
        {"output.frames_every": 1, "output.image_size": 16},
        {"lightcone.redshift": 0.05, "lightcone.nside": 2},
        {"pipeline.tune": True} if device == "gpu" else {"pipeline.layout": "float4"},
    ]
    for change in changes:
        assert gpusim.run(config | change).state_hash == expected, change


@pytest.mark.parametrize(("size", "integrator"), [(12, "leapfrog"), (8, "bullfrog")])
def test_a_stopped_run_resumes_to_the_same_bits(gpusim, device, size, integrator):
    config = SMALL | {"pipeline.device": device, "time.integrator": integrator}
    config |= {"output.times": [0.5], "output.power_spectrum": True, "output.power_mesh": 18}
    config |= {"output.subsample": 0.1}
    unbroken = gpusim.run(config | compact(size))
    config |= {"output.dir": "stopped"}
    gpusim.run(config | compact(size), *ONE_STEP, status=75)
    gpusim.run(config | {"pipeline.layout": "aos"}, "--resume", *ONE_STEP, status=75)
    assert results(gpusim.run(config, "--resume").out) == results(unbroken.out)


@pytest.mark.parametrize(("size", "most"), [(12, 17), (8, 13)])
def test_billions_of_particles_are_planned_in_few_bytes(gpusim, size, most):
    config = BOX | compact(size) | {"generate.per_side": 2048, "box.size": 2048}
    config |= {"output.power_spectrum": True, "output.multipoles": True, "output.images": True}
    config |= {"output.halos": True, "generate.order": 3, "generate.f_nl": 10}
    run = gpusim.run(config, "--dry-run", "--gpu-memory", "150")
    assert planned_bytes(run) < most * 2048**3
    assert "GPUs of 150 GB: 1," in run.stdout


def test_the_halos_that_billions_cannot_have_are_named(gpusim):
    config = BOX | COMPACT | {"generate.per_side": 1664, "output.halo_masses": True}
    assert "output.halo_masses" in gpusim.run(config, "--dry-run", status=2).error


def test_compact_particles_get_the_mesh_unless_halos_need_more(gpusim):
    config = BOX | COMPACT | {"gravity.method": None}
    refused = gpusim.run(config | {"output.halos": True}, "--dry-run", status=2)
    assert 'needs gravity.method = "pm"' in refused.error
    assert "gravity: pm" in gpusim.run(config, "--dry-run").stdout
    assert "time.steps" in gpusim.run(config | {"time.steps": None}, "--dry-run", status=2).error


def test_auto_takes_twelve_bytes_only_where_nothing_wider_fits(gpusim):
    def plan(side, status, *arguments):
        config = BOX | {"generate.per_side": side, "box.size": side, "gravity.mesh": side}
        return gpusim.run(config, "--dry-run", *arguments, status=status)

    huge = gpusim.run(BOX | COMPACT | {"generate.per_side": 4096}, "--dry-run", status=None)
    if not (free := re.search(r"has ([\d.]+) GB free", huge.stderr)):
        pytest.skip("the host has too little memory, or too much")

    def side_for(size):
        return 2 * round(np.cbrt(1e9 * float(free[1]) / size) / 2)

    assert 'precision = "compact"' not in plan(SIDE, 0).stderr
    assert 'chose particles.precision = "compact"' in plan(side_for(24), 0).stderr
    assert "particles.bytes = 8" in plan(side_for(14.5), 2).error
    assert "compact particles of 12 bytes" in plan(1664, 0, "--gpu-memory", "80").stdout


def test_the_planned_peak_is_the_real_one(gpusim, device):
    config = BOX | PRODUCTS | COMPACT | {"pipeline.device": device, "time.steps": 2}
    peak = gpusim.run(config).timings["peak_device_bytes"]
    assert peak == pytest.approx(planned_bytes(gpusim.run(config, "--dry-run")), rel=0.1)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"gravity.method": "treepm"}, "gravity.method"),
        ({"lightcone.redshift": 0.05}, "lightcone.particles"),
        ({"generate.kind": "uniform", "generate.per_side": None, "generate.count": 512}, "lpt"),
        ({"particles.bytes": 10}, "particles.bytes"),
    ],
)
def test_other_runs_are_refused_by_name(gpusim, change, named):
    assert named in gpusim.run(BOX | COMPACT | change, "--dry-run", status=2).error


@pytest.mark.parametrize("fault", ["shuffled", "masses", "one row"])
def test_other_files_are_refused_by_name(gpusim, fault):
    side = 44 if fault == "one row" else 8  # The plan samples only some rows of the larger.
    positions = lattice([side] * 3, 8 / side, 0.0)
    masses = np.ones(side**3)
    if fault == "shuffled":
        np.random.default_rng(1).shuffle(positions)
    elif fault == "masses":
        masses[::2] = 2
    else:
        positions[[1100, 1101], 0] += 3, 5
    config = COMPACT | {"box.size": 8, "gravity.method": "pm", "time.end": 1, "time.steps": 1}
    file = write_arrays(gpusim.folder / "in.h5", positions, masses=masses)
    run = gpusim.run(config | {"input.file": file, "units.G": 1e-9}, status=2)
    assert "particles.precision" in run.error
    assert ("equal masses" if fault == "masses" else "input.file") in run.error
    assert not run.out.exists()
