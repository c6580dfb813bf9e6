"""Folders and files that ed31198 and 4d7d3d9 wrote are resumed, continued and read, and new ones
keep their form."""

import json
import struct
import tomllib
from itertools import product

import h5py
import numpy as np
import pytest

from batch import ONE_STEP, checkpoints, contents, read_rows
from particles import read_snapshot
from released import (
    STORED,
    assert_has_stored_bits,
    copy_of,
    error_of_end,
    run_stored,
    stored_ends,
)

ON_CPU = ("--set", "pipeline.device=cpu")

# Limits of error_of_end(). A run that takes the steps of the unbroken one differs from it by
# rounding alone. Adaptive steps go on by today's rules, so the ends differ by the error of the old
# steps.
ROUNDING = 2e-5
OLD_STEPS = 1e-3

# Their mesh runs must also end with 4d7d3d9's bits. The tree now sums in another order.
EDITION_2 = [
    f"4d7d3d9/stopped/{name}" for name in ("lightcone", "extended", "two_ranks", "from_file")
]
STOPPED = dict.fromkeys(EDITION_2, ROUNDING) | {
    # Their stored end is itself 1.55e-3 from that of far shorter steps.
    "4d7d3d9/stopped/treepm": 2 * OLD_STEPS,
    "4d7d3d9/stopped/treepm_early": 2 * OLD_STEPS,
    "4d7d3d9/stopped/continued": OLD_STEPS / 10,
    "4d7d3d9/stopped/tracers": 3 * OLD_STEPS,
    "4d7d3d9/stopped/cluster": 30 * OLD_STEPS,  # Its orbits are chaotic.
    "stopped/pm": ROUNDING,
    "stopped/bullfrog": ROUNDING,
    "stopped/from_file": ROUNDING,
    "stopped/tree": OLD_STEPS / 3,  # A few far particles set its size.
    "stopped/treepm": OLD_STEPS,
    "4d7d3d9/stopped/edition_1_resumed": OLD_STEPS,
    "4d7d3d9/stopped/edition_1_moving": ROUNDING,
    "4d7d3d9/stopped/edition_1_radiation": ROUNDING,
    "4d7d3d9/stopped/edition_1_table": ROUNDING,
}

either_config = pytest.mark.parametrize("config", ["run.toml", "out/config.toml"])


def written(run):
    return tomllib.loads((run.out / "config.toml").read_text())


def assert_has_stored_products(run, name):
    """Every file, and what a cone or a remnant has gathered both before the stop and after it."""
    ends, arrays, name = stored_ends(name)
    assert {path.name for path in run.out.iterdir()} >= set(ends["files"][name])
    if f"{name}/Mass" in arrays:
        with (
            h5py.File(run.out / "maps.hdf5") as maps,
            h5py.File(run.out / "lightcone.hdf5") as cone,
        ):
            for data in (maps["Mass"], maps["Convergence"], *cone["PartType1"].values()):
                expected = arrays.get(f"{name}/{data.name.split('/')[-1]}")
                if expected is not None:
                    np.testing.assert_allclose(data, expected, atol=1e-5 * np.abs(expected).max())
    if f"{name}/bound_count" in arrays:
        counts = [int(row["bound_count"]) for row in read_rows(run.out / "diagnostics.csv")]
        assert counts[0] == arrays[f"{name}/bound_count"][0]
        assert counts[-1] == pytest.approx(arrays[f"{name}/bound_count"][-1], rel=0.05)


@either_config
@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_ends_as_it_would_have(gpusim, request, name, config):
    ranks = 2 if name.endswith(("bullfrog", "two_ranks")) else None
    if ranks:
        request.getfixturevalue("mpi")
    folder = copy_of(name, gpusim)
    step = int(checkpoints(folder / "out")[-1].stem.removeprefix("checkpoint_"))
    before = contents(folder / "out")
    rows = read_rows(folder / "out/diagnostics.csv")

    run = run_stored(gpusim, folder, config, "--resume", ranks=ranks)

    assert f"at step {step}" in run.stderr
    assert error_of_end(run, name) < STOPPED[name]
    if name in EDITION_2 and written(run)["gravity"]["method"] == "pm":
        assert_has_stored_bits(run.state_hash, name)
    assert_has_stored_products(run, name)
    for path, data in before.items():
        if path.suffix in (".hdf5", ".png") or path.name.startswith("power_"):
            assert path.read_bytes() == data
    for old, new in zip(rows, read_rows(run.out / "diagnostics.csv")[: len(rows)], strict=True):
        assert old.items() <= new.items()


@pytest.mark.parametrize(
    "name", ["stopped/pm", "stopped/treepm", "stopped/tree", "4d7d3d9/stopped/edition_1_moving"]
)
def test_a_stopped_run_keeps_its_physics_through_further_stops(gpusim, name):
    folder = copy_of(name, gpusim)
    for _ in range(2):
        run_stored(gpusim, folder, "run.toml", "--resume", *ONE_STEP, status=75)
    run = run_stored(gpusim, folder, "run.toml", "--resume")
    assert error_of_end(run, name) < STOPPED[name]
    assert "defaults" not in written(run)


@pytest.mark.parametrize("name", ["moving", "radiation", "table"])
def test_a_run_of_edition_1_resumes_under_a_config_that_does_not_say_so(gpusim, name):
    """As one that ed31198 began and 4d7d3d9 stopped."""
    name = f"4d7d3d9/stopped/edition_1_{name}"
    config = copy_of(name, gpusim) / "run.toml"
    config.write_text(config.read_text().partition("[defaults]")[0])
    assert error_of_end(run_stored(gpusim, config.parent, config, "--resume"), name) < ROUNDING


@pytest.mark.parametrize(
    ("name", "config"),
    [
        *product(["edition_1_moving", "edition_1_table"], ["run.toml", "out/config.toml"]),
        ("lightcone", "out/config.toml"),
    ],
)
def test_a_config_that_names_an_edition_runs_as_it_did(gpusim, name, config):
    name = f"4d7d3d9/stopped/{name}"
    run = run_stored(gpusim, STORED / name, config, out=gpusim.folder / "new")
    assert error_of_end(run, name) < ROUNDING
    assert "sigma8" not in "".join(line for line in run.stderr.splitlines() if "warning" in line)


def test_a_key_that_differs_from_an_old_default_is_refused(gpusim):
    folder = copy_of("stopped/pm", gpusim)
    before = contents(folder)
    changed = "--set=gravity.green=corrected"
    run = run_stored(gpusim, folder, "run.toml", "--resume", changed, status=2)
    assert 'gravity.green: is "corrected", and was "plain"' in run.error
    assert contents(folder) == before


def test_a_run_that_two_ranks_stopped_resumes_on_one(gpusim):
    run = run_stored(gpusim, copy_of("stopped/bullfrog", gpusim), "run.toml", "--resume")
    assert error_of_end(run, "stopped/bullfrog") < ROUNDING


@pytest.mark.parametrize("name", ["stopped/pm", "stopped/from_file"])
def test_a_run_that_was_killed_before_a_checkpoint_starts_again_as_it_began(gpusim, name):
    folder = copy_of(name, gpusim)
    for file in checkpoints(folder / "out"):
        file.unlink()
    assert error_of_end(run_stored(gpusim, folder, "run.toml", "--resume"), name) < ROUNDING


@either_config
@pytest.mark.parametrize(
    ("name", "later"),
    [
        ("box", ["time.end=1", "time.steps=10"]),
        ("halos", ["time.end=0.85", "time.steps=32"]),
        ("moving", ["time.end=2"]),
        ("edition_1", ["time.end=2"]),
    ],
)
def test_a_finished_run_is_continued(gpusim, name, later, config):
    folder = copy_of(f"4d7d3d9/finished/{name}", gpusim)
    first = (folder / "out/snapshot_000.hdf5").read_bytes()
    run = run_stored(gpusim, folder, config, "--resume", *(f"--set={key}" for key in later))
    assert "resuming from" in run.stderr
    assert run.snapshots[0].read_bytes() == first
    end = f"4d7d3d9/continued/{name}"
    assert_has_stored_products(run, end)
    limit = {"edition_1": OLD_STEPS, "moving": OLD_STEPS / 10}.get(name, ROUNDING)
    assert error_of_end(run, end) < limit
    if limit == ROUNDING and written(run)["gravity"]["method"] == "pm":
        assert_has_stored_bits(run.state_hash, end)


def test_a_finished_run_without_its_state_is_done_again_with_its_own_defaults(gpusim):
    folder = copy_of("finished/arrays", gpusim)
    later = ("--set=time.end=1", "--set=time.steps=8")
    run = run_stored(gpusim, folder, "run.toml", "--resume", *later)
    again, stored = (
        read_snapshot(out / "snapshot_000.hdf5")
        for out in (run.out, STORED / "finished/arrays/out")
    )
    np.testing.assert_allclose(again.positions, stored.positions, atol=ROUNDING)
    assert read_snapshot(run.snapshots[1]).time == 1
    assert not written(run)["particles"]["subtract_bulk_velocity"]


@either_config
@pytest.mark.parametrize(
    "name",
    [f"finished/{name}" for name in ("gadget", "arrays", "two_ranks")]
    + [f"4d7d3d9/finished/{name}" for name in ("box", "moving", "edition_1")],
)
def test_a_finished_run_is_left_as_it_is(gpusim, name, config):
    folder = copy_of(name, gpusim)
    before = contents(folder)
    run_stored(gpusim, folder, config, "--resume")
    assert contents(folder) == before


@pytest.mark.parametrize(
    "name", ["stopped/pm", "stopped/bullfrog", "finished/gadget", "4d7d3d9/finished/box"]
)
def test_overwrite_removes_every_stored_file(gpusim, name):
    folder = copy_of(name, gpusim)
    config = gpusim.write_config(
        {"generate.kind": "uniform", "generate.count": 8, "box.size": 1, "time.steps": 0}
    )
    again = run_stored(gpusim, folder, config, "--overwrite")
    fresh = run_stored(gpusim, folder, config, out=gpusim.folder / "fresh")
    assert {p.name for p in again.out.iterdir()} == {p.name for p in fresh.out.iterdir()}


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("gadget/out/snapshot_000.hdf5", {}),
        ("two_ranks/out/snapshot_000.0.hdf5", {}),
        ("arrays/out/snapshot_000.hdf5", {"gravity.method": "direct", "gravity.softening": 0.05}),
    ],
)
def test_a_stored_snapshot_is_read_whole(gpusim, file, keys):
    path = STORED / "finished" / file
    run = gpusim.run({"input.file": path, "time.steps": 0} | keys)
    stored, read = read_snapshot(path), read_snapshot(run.snapshots[0])
    assert (read.time, read.box) == (stored.time, stored.box)
    np.testing.assert_array_equal(read.ids, stored.ids)
    for name in ("positions", "velocities", "masses"):
        expected = getattr(stored, name)
        np.testing.assert_allclose(getattr(read, name), expected, atol=1e-6 * abs(expected).max())


def json_form(value, path=""):
    """Each value's path and whether it is text. The items of a list share a path."""
    if isinstance(value, dict):
        return set().union(*(json_form(item, f"{path}/{key}") for key, item in value.items()))
    if isinstance(value, list):
        return set().union(*(json_form(item, f"{path}[]") for item in value))
    return {(path, isinstance(value, str))}


def hdf5_form(path):
    with h5py.File(path) as file:
        items = {"": file}
        file.visititems(items.__setitem__)
        return {(name, key) for name, item in items.items() for key in item.attrs} | {
            (name, item.dtype, item.shape[1:])
            for name, item in items.items()
            if isinstance(item, h5py.Dataset)
        }


def png_form(path):
    data, at = path.read_bytes(), 8
    form = {data[16:26]}  # Its size and its kind of pixel.
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind in (b"tEXt", b"iTXt"):
            form.add(data[at + 8 :].split(b"\0")[0])
        at += 12 + size
    return form


def form(path):
    """What a script that reads the file relies on."""
    if path.suffix == ".json":
        return json_form(json.loads(path.read_text()))
    if path.suffix == ".csv":
        return set(enumerate(path.read_text().splitlines()[0].split(",")))
    if path.suffix == ".hdf5":
        return hdf5_form(path)
    return png_form(path) if path.suffix == ".png" else {path.exists()}


@pytest.mark.parametrize("name", ["finished/gadget", "finished/arrays", "4d7d3d9/finished/box"])
def test_a_stored_config_gives_the_same_end_and_files_of_the_same_form(gpusim, name):
    run = run_stored(gpusim, STORED / name, "out/config.toml", out=gpusim.folder / "new")
    assert error_of_end(run, name) < ROUNDING
    for stored in (STORED / name / "out").iterdir():
        assert form(stored) - form(run.out / stored.name) == set(), stored.name


def test_bench_keeps_its_form(gpusim):
    gpusim.command(
        "bench",
        "--config",
        STORED / "bench/run.toml",
        *ON_CPU,
        "--set=output.dir=new",
        "--seconds=0",
    )
    for stored in (STORED / "bench/out").iterdir():
        assert form(stored) - form(gpusim.folder / "new" / stored.name) == set(), stored.name


@pytest.mark.parametrize(("name", "green"), [("sweep", "plain"), ("4d7d3d9/sweep", "corrected")])
def test_a_stored_sweep_goes_on(gpusim, name, green):
    folder = copy_of(name, gpusim)
    table, done = folder / "out/sweep.csv", contents(folder / "out/member_000")
    old_row = read_rows(table)[0] if table.exists() else {}
    sweep = ("sweep", "--config", folder / "run.toml", *ON_CPU)
    status = gpusim.command(*sweep, "--status").stdout.splitlines()
    assert [line.split()[2] for line in status[1:4]] == ["done", "unfinished", "waiting"]

    gpusim.command(*sweep)

    rows = read_rows(table)
    assert [row["status"] for row in rows] == ["done"] * 3
    assert old_row.items() <= rows[0].items()
    assert contents(folder / "out/member_000") == done
    resumed = tomllib.loads((folder / "out/member_001/config.toml").read_text())
    assert resumed["gravity"]["green"] == green
    if name != "sweep":
        for member in range(3):
            assert_has_stored_bits(rows[member]["state_hash"], f"{name}/member_00{member}")
    status = gpusim.command(*sweep, "--status").stdout.splitlines()
    assert [line.split()[2] for line in status[1:4]] == ["done"] * 3
