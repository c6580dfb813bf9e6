"""Resumes and continuations that must lose nothing."""

import shutil

import h5py
import pytest

from batch import BOX, ONE_STEP, contents, results
from particles import read_snapshot

FIRST = BOX | {
    "generate.per_side": 8,
    "box.size": 400,
    "time.start": 0.1,
    "time.end": 0.9,
    "time.steps": 8,
    "output.dir": "out",
}
CONE = FIRST | {"lightcone.redshift": 0.3, "lightcone.particles": True, "lightcone.nside": 2}
TO_TODAY = {"time.end": 1, "time.steps": 9}
FAR = {"time.end": 2, "time.steps": 19}
FILM = {
    "generate.kind": "plummer",
    "generate.count": 20,
    "gravity.method": "direct",
    "gravity.softening": 0.1,
    "time.end": 1,
    "time.steps": 8,
    "output.frames_every": 1,
    "output.image_size": 16,
    "output.dir": "out",
}


def assert_refused(gpusim, config, words):
    before = contents(gpusim.folder / "out")
    for arguments in ((), ("--dry-run",)):
        assert words in gpusim.run(config, "--resume", *arguments, status=2).error
    assert contents(gpusim.folder / "out") == before


def test_only_the_runs_own_snapshot_is_continued(gpusim):
    (snapshot,) = gpusim.run(FIRST).snapshots
    own = shutil.copy(snapshot, gpusim.folder)
    shutil.copy(gpusim.run(FIRST | {"generate.seed": 2, "output.dir": "2"}).snapshots[0], snapshot)
    assert_refused(gpusim, FIRST | TO_TODAY, "snapshot_000.hdf5 is not the snapshot")

    shutil.copy(own, snapshot)
    with h5py.File(snapshot, "r+") as file:
        file["PartType1/Velocities"][100, 2] *= 2
    assert_refused(gpusim, FIRST | TO_TODAY, "snapshot_000.hdf5 is not the snapshot")

    shutil.copy(own, snapshot)
    with h5py.File(snapshot, "r+") as file:
        file["PartType1/Notes"] = [1] * 512
    assert "snapshot_000.hdf5 at step 8" in gpusim.run(FIRST | TO_TODAY, "--resume").stderr


def test_a_continuation_replaces_no_file_of_another_run(gpusim):
    config = FIRST | {"output.power_spectrum": True, "output.frames_every": 1}
    config |= {"output.image_size": 16}
    out = gpusim.run(config).out
    for name in ("snapshot_001.hdf5", "snapshot_001.3.hdf5", "power_001.csv"):
        (out / name).write_text("another run's")
        assert_refused(gpusim, config | TO_TODAY, f"{name} is not the run's own")
        (out / name).unlink()

    kept = [out / name for name in ("snapshot_002.hdf5", "halos_001.hdf5", "frame_00009.png")]
    for file in kept:
        file.write_text("another run's")
    gpusim.run(config | TO_TODAY, "--resume")
    assert all(file.read_text() == "another run's" for file in kept)
    assert (out / "frame_00010.png").exists()


def test_a_stopped_run_must_finish_before_it_is_continued(gpusim):
    gpusim.run(FIRST, *ONE_STEP, status=75)
    assert_refused(gpusim, FIRST | TO_TODAY, "time.end: is 1, and was 0.9, which the run has not")
    gpusim.run(FIRST, "--resume")
    gpusim.run(FIRST | FAR, "--resume", *ONE_STEP, status=75)
    assert_refused(gpusim, FIRST | {"time.end": 3, "time.steps": 29}, "finish it first")


@pytest.mark.parametrize("spool", ["lightcone.rows", "maps.shells"])
def test_a_continuation_without_a_spool_changes_nothing(gpusim, spool):
    (gpusim.run(CONE).out / spool).write_text("short")
    assert_refused(gpusim, CONE | TO_TODAY, spool)
    assert "done already" in gpusim.run(CONE, "--resume").error


@pytest.mark.parametrize("snapshots", [True, False])
def test_a_continuation_is_called_off(gpusim, snapshots):
    config = CONE | {"output.snapshots": snapshots}
    finished = contents(gpusim.run(config).out)
    gpusim.run(config | FAR, "--resume", *ONE_STEP, status=75)
    assert_refused(gpusim, config | {"time.end": 0.8}, "time.end")
    assert "the run is done" in gpusim.run(config, "--resume", "--dry-run").stdout
    assert contents(gpusim.run(config, "--resume").out) == finished


def test_a_shortened_continuation_keeps_the_outputs_of_the_long_one(gpusim):
    direct = CONE | {"output.dir": "direct"}
    gpusim.run(direct)
    expected = results(gpusim.run(direct | TO_TODAY, "--resume").out)

    out = gpusim.run(CONE).out
    for _ in range(3):
        gpusim.run(CONE | FAR | {"output.times": [1.1]}, "--resume", *ONE_STEP, status=75)
    assert_refused(gpusim, CONE | TO_TODAY | {"gravity.mesh": 36}, "gravity.mesh")
    gpusim.run(CONE | TO_TODAY, "--resume")
    aside = (out / "called_off_1").rename(gpusim.folder / "aside")
    assert read_snapshot(aside / "snapshot_001.hdf5").time == pytest.approx(1.1)
    assert results(out) == expected


def test_a_run_that_is_done_again_keeps_its_outputs(gpusim):
    config = FIRST | {"output.subsample": 0.5, "output.halos": True, "gravity.method": "pm"}
    config |= {"output.images": True, "output.frames_every": 4, "output.image_size": 16}
    config |= {"output.power_spectrum": True}
    out = gpusim.run(config).out
    earlier = {file: data for file, data in contents(out).items() if file.stem[-1].isdigit()}
    config |= TO_TODAY | {"output.subsample": 1, "output.min_members": 2, "output.image_size": 32}
    assert "again from its start" in gpusim.run(config, "--resume", *ONE_STEP, status=75).stderr
    last = gpusim.run(config, "--resume").snapshots[-1]
    assert earlier.items() <= contents(out).items()
    assert len(read_snapshot(last).ids) == 512


@pytest.mark.parametrize("pause", [False, True])
def test_a_film_goes_on_at_another_rate(gpusim, pause):
    out = gpusim.run(FILM).out
    frames = {file: file.read_bytes() for file in out.glob("frame_*")}
    if pause:
        gpusim.run(
            FILM | {"time.end": 1.25, "time.steps": 10, "output.frames_every": 0}, "--resume"
        )
    gpusim.run(FILM | {"time.end": 3, "time.steps": 24, "output.frames_every": 4}, "--resume")
    assert frames.items() <= contents(out).items()
    assert sorted(int(file.stem[-5:]) for file in out.glob("frame_*")) == list(range(9 + 4))


def test_a_warning_goes_once_it_has_ceased_to_hold(gpusim):
    def warnings(config, *arguments, **options):
        return gpusim.run(config, *arguments, **options).timings["warnings"]

    first = warnings(CONE | {"lightcone.nside": 64}, env={"SLURM_CPUS_PER_TASK": "100000"})
    assert all(any(words in text for text in first) for words in ("empty", "bound to", "shot"))
    whole = CONE | TO_TODAY | {"lightcone.nside": 64}
    assert sorted(warnings(whole, "--resume")) == sorted(warnings(whole, "--overwrite"))


def test_a_resume_removes_what_a_kill_at_the_end_left_behind(gpusim):
    out = gpusim.run(CONE | TO_TODAY).out
    finished = contents(out)
    (out / "before_continuation").mkdir()
    for name in ("lightcone.rows", "maps.shells", "before_continuation/timings.json"):
        (out / name).write_text("left over")
    gpusim.run(CONE | TO_TODAY, "--resume")
    assert contents(out) == finished


def test_a_deleted_key_of_the_cosmology_means_its_default(gpusim):
    gpusim.run(FIRST | {"cosmology.omega_lambda": 0.6}, *ONE_STEP, status=75)
    assert_refused(gpusim, FIRST, "cosmology.omega_lambda: is 0.69")

    config = {"input.file": gpusim.generate(FIRST), "time.steps": 3, "output.dir": "out"}
    own = {"cosmology.w0": -0.9, "cosmology.omega_m": FIRST["cosmology.omega_m"]}
    gpusim.run(config | own, "--overwrite", *ONE_STEP, status=75)
    assert_refused(gpusim, config, "cosmology.w0: is -1, and was -0.9")
    gpusim.run(config | {"cosmology.w0": -0.9}, "--resume")  # The file has that omega_m.
