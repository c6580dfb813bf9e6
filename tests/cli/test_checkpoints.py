"""Runs that are stopped, killed or starved of disk, and resumed."""

import random
import re
import resource
import shutil
import signal
import subprocess
import time
import zlib

import h5py
import numpy as np
import pytest

from batch import BOX, ONE_STEP, checkpoints, contents, results, wait_for_line
from particles import small_run
from runner import BINARY, ROOT

ANALYSED = BOX | {
    "gravity.method": "pm",
    "output.times": [0.3],
    "output.diagnostics_every": 4,
    "output.power_spectrum": True,
    "output.halos": True,
    "output.min_members": 3,
    "output.images": True,
    "output.image_size": 32,
    "output.frames_every": 5,
}
TREEPM = {"gravity.method": "treepm", "gravity.softening": 0.2, "gravity.mesh": 24}
SPHERES = {
    "generate.kind": "plummer",
    "generate.count": 500,
    "time.start": 0,
    "time.end": 0.5,
    "output.times": [0.2],
}
LEAPFROG = {"time.integrator": "leapfrog"}
ADAPTIVE = {"time.steps": None, "time.accuracy": 0.1}
METHODS = {
    "pm": ANALYSED | LEAPFROG,
    "pm fastpm": ANALYSED | {"time.integrator": "fastpm"},
    "pm bullfrog": ANALYSED | {"time.integrator": "bullfrog"},
    "pm adaptive": BOX | ADAPTIVE | {"time.start": 0.7, "gravity.method": "pm"},
    "treepm": BOX | TREEPM | LEAPFROG,
    "treepm fastpm": BOX | TREEPM | {"time.integrator": "fastpm"},
    "treepm bullfrog": BOX | TREEPM | {"time.integrator": "bullfrog"},
    # Several steps to each of the mesh's, so that some checkpoints fall inside those.
    "treepm adaptive": BOX | TREEPM | ADAPTIVE | {"time.start": 0.9, "gravity.softening": 0.002},
    "isolated pm": SPHERES
    | {"gravity.method": "pm", "gravity.mesh": 16, "box.size": 8, "time.steps": 4},
    "treepm long steps": BOX | TREEPM | {"gravity.method": None, "time.end": 0.15, "time.steps": 3},
    "direct long steps": SPHERES | {"time.steps": 3},
    "tree adaptive": SPHERES | ADAPTIVE | {"gravity.method": "tree", "gravity.softening": 0.05},
    "direct": SPHERES | {"gravity.method": "direct", "gravity.softening": 0.05, "time.steps": 4},
}


@pytest.fixture
def config(gpusim):
    return small_run(gpusim.folder) | {"pipeline.device": "cpu", "output.dir": "out"}


@pytest.fixture
def endless(gpusim, config):
    """Starts a run that outlasts the test, and waits until it steps."""
    processes = []

    def start(env=None):
        path = gpusim.write_config(config | {"time.steps": 2_000_000})
        processes.append(gpusim.start("--config", path, "--resume", env=env))
        wait_for_line(processes[-1], "pipeline:")
        while not (gpusim.folder / "out/config.toml").exists():
            assert processes[-1].poll() is None
        return processes[-1], path

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize("name", METHODS)
def test_a_resume_is_exact(gpusim, device, name):
    config = METHODS[name] | {"pipeline.device": device}
    unbroken = gpusim.run(config)
    assert unbroken.timings["steps"] > 2

    config["output.dir"] = "broken"
    # Opening a GPU is slow, so it stops only after the first steps.
    # Individual steps stop only at the end of a long step.
    stops = 3 if device == "gpu" or unbroken.timings["step_levels"] else 8
    for _ in range(min(unbroken.timings["steps"] - 1, stops)):
        gpusim.run(config, "--resume", *ONE_STEP, status=75)
    resumed = gpusim.run(config, "--resume")
    assert "resuming from" in resumed.stderr
    assert results(resumed.out) == results(unbroken.out)


def test_fifty_kills_change_nothing(gpusim, device):
    steps = 400
    config = ANALYSED | {
        "pipeline.device": device,
        "generate.per_side": 16,
        "time.steps": steps,
        "output.times": [0.05 + 0.95 * step / steps for step in range(5, steps, 5)],
        "output.halos": False,
        "output.frames_every": 50,
    }
    unbroken = gpusim.run(config)

    out = gpusim.folder / "killed"
    path = gpusim.write_config(config | {"output.dir": out, "checkpoint.every_steps": 2})
    chance = random.Random(1)
    half_written = set()
    for kill in range(50):
        process = gpusim.start("--config", path, "--resume")
        wait_for_line(process, "device:" if kill % 10 == 0 else "pipeline:")
        aim = [None, "checkpoint", "snapshot"][kill % 3]
        if aim and kill % 10:
            wait_for_line(process, "wrote")  # The last kill's partial files are gone by now.
            last = int(checkpoints(out)[-1].stem[-10:]) if checkpoints(out) else 0
            names = {
                "checkpoint": [f"checkpoint_{last + 2 * i:010}.bin" for i in (1, 2)],
                "snapshot": [f"snapshot_{last // 5 + i:03}.hdf5" for i in (0, 1)],
            }[aim]
            partials = [out / f"{name}.partial" for name in names]
            while not (any(p.exists() for p in partials) or (out / names[1]).exists()):
                if process.poll() is not None or checkpoints(out)[-1:] > [
                    out / f"checkpoint_{last + 10:010}"
                ]:
                    break
        else:
            time.sleep(chance.uniform(0, 0.01))
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        half_written |= {file.name.split("_")[0] for file in out.glob("*.partial")}
        assert len(checkpoints(out)) <= 3
    assert half_written >= {"checkpoint", "snapshot"}

    assert "resuming from" in gpusim.command("--config", path, "--resume").stderr
    assert results(out) == results(unbroken.out)


def test_the_pipeline_may_change_and_the_folder_may_move(gpusim, config, device):
    config |= {"pipeline.device": device, "output.images": True, "output.times": [0.0]}
    unbroken = gpusim.run(config | {"output.dir": "unbroken"})
    first = {"pipeline.layout": "soa", "pipeline.order": "random"}
    gpusim.run(config | first, *ONE_STEP, status=75).out.rename(gpusim.folder / "moved")
    config["input.file"] = config["input.file"].rename(gpusim.folder / "moved.h5")
    second = {"pipeline.layout": "float3", "pipeline.order": "input", "output.dir": "moved"}
    assert gpusim.run(config | second, "--resume").state_hash == unbroken.state_hash


def test_the_device_may_change(gpusim, config, gpu):
    unbroken = gpusim.run(config | {"output.dir": "unbroken"})
    gpusim.run(config, *ONE_STEP, status=75)
    gpusim.run(config | {"pipeline.device": gpu}, "--resume", *ONE_STEP, status=75)
    resumed = gpusim.run(config, "--resume")
    with h5py.File(unbroken.snapshots[0]) as one, h5py.File(resumed.snapshots[0]) as other:
        name = "PartType1/Velocities"
        assert other[name][()] == pytest.approx(one[name][()], abs=1e-3 * one[name][()].std())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT])
def test_a_signal_gives_a_checkpoint(gpusim, endless, number):
    process, path = endless()
    process.send_signal(number)
    step = re.search(r"stopped at step (\d+), on a signal", process.communicate()[1])[1]
    assert process.returncode == 75
    assert f"from step {step}\n" in gpusim.command("--config", path, "--resume", "--dry-run").stdout


def test_the_end_of_a_slurm_job_gives_a_checkpoint(gpusim, config):
    end = {"SLURM_JOB_END_TIME": str(int(time.time()) + 1)}
    run = gpusim.run(config | {"time.steps": 2_000_000}, env=end, status=75)
    assert "before the time runs out" in run.error
    assert len(checkpoints(run.out)) == 1


def test_checkpoints_come_by_steps_or_by_time_and_go_at_the_end(gpusim, config):
    def saved_steps(changes):
        run = gpusim.run(config | {"time.steps": 7} | changes, "--overwrite")
        assert not checkpoints(run.out)
        return [int(step) for step in re.findall(r"\.bin at step (\d+)", run.stderr)]

    assert saved_steps({}) == []
    assert saved_steps({"checkpoint.every_steps": 3}) == [3, 6]
    assert saved_steps({"checkpoint.every_minutes": 1e-12})[0] == 1


@pytest.mark.parametrize("damage", ["flipped", "cut", "empty", "both"])
def test_a_damaged_checkpoint_is_passed_over(gpusim, config, damage):
    unbroken = gpusim.run(config | {"output.dir": "unbroken"})
    for _ in range(3):
        out = gpusim.run(config, "--resume", *ONE_STEP, status=75).out
    older, newest = checkpoints(out)
    for file in [older, newest] if damage == "both" else [newest]:
        data = bytearray(file.read_bytes())
        data[-100] ^= 1
        file.write_bytes(data[: {"cut": -1000, "empty": 0}.get(damage)])

    resumed = gpusim.run(config, "--resume")
    assert f"{newest.name} is damaged" in resumed.stderr
    assert (f"resuming from {older}" in resumed.stderr) == (damage != "both")
    assert results(out) == results(unbroken.out)


def test_a_stored_checkpoint_of_version_1_resumes(gpusim):
    """Never make these files again: users have such checkpoints."""
    stored = shutil.copytree(ROOT / "tests/cli/checkpoint_version_1", gpusim.folder / "stored")
    config = gpusim.folder / "run.toml"
    shutil.copy(stored / "config.toml", config)
    resumed = gpusim.command("--config", config, "--set=output.dir=stored", "--resume")
    assert "at step 3" in resumed.stderr
    gpusim.command("--config", config, "--set=output.dir=unbroken")
    for name in ("diagnostics.csv", "power_001.csv"):
        tables = (
            np.genfromtxt(out / name, delimiter=",") for out in (stored, gpusim.folder / "unbroken")
        )
        np.testing.assert_allclose(*(table[1:, :4] for table in tables), rtol=1e-4)


def test_a_checkpoint_of_another_version_is_refused(gpusim, config):
    (file,) = checkpoints(gpusim.run(config, *ONE_STEP, status=75).out)
    data = bytearray(file.read_bytes()[:-4])
    data[24] = 99
    file.write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))
    assert "version 99" in gpusim.run(config, "--resume", status=2).error


@pytest.mark.parametrize("earlier", ["stopped", "finished", "killed early"])
@pytest.mark.parametrize(
    ("key", "value"), [("gravity.mesh", 32), ("time.steps", 5), ("output.times", [0.1])]
)
def test_changed_physics_is_refused_by_name(gpusim, config, earlier, key, value):
    out = gpusim.run(config, *(() if earlier == "finished" else ONE_STEP), status=None).out
    if earlier == "killed early":
        checkpoints(out)[0].unlink()
    before = contents(out)
    assert key in gpusim.run(config | {key: value}, "--resume", status=2).error
    assert contents(out) == before


@pytest.mark.parametrize("earlier", ["stopped", "killed early"])
def test_a_resume_takes_what_the_config_leaves_to_a_default_from_the_folder(gpusim, earlier):
    """As if these had been the defaults of the build that began the run."""
    config = BOX | {"output.dir": "out"}
    own = {
        "gravity.mesh": 24,
        "gravity.assignment": "cic",
        "gravity.green": "corrected",
        "time.integrator": "fastpm",
    }
    unbroken = gpusim.run(BOX | own)
    out = gpusim.run(config | own | {"output.images": True}, *ONE_STEP, status=75).out
    if earlier == "killed early":
        checkpoints(out)[0].unlink()
    resumed = gpusim.run(config, "--resume")
    assert re.search("kept from the earlier run: .*time.integrator = .?fastpm", resumed.stderr)
    assert results(out) == results(unbroken.out)


@pytest.mark.parametrize(("key", "value"), [("generate.order", 1), ("cosmology.w0", -0.9)])
def test_a_resume_is_refused_once_a_key_of_the_problem_is_deleted(gpusim, key, value):
    config = BOX | {"output.dir": "out"}
    gpusim.run(config | {key: value}, *ONE_STEP, status=75)
    assert f"{key}: is" in gpusim.run(config, "--resume", status=2).error


def test_a_run_without_a_checkpoint_lends_no_values_to_a_changed_input(gpusim, config):
    del config["gravity.mesh"]
    checkpoints(gpusim.run(config, *ONE_STEP, status=75).out)[0].unlink()
    small_run(gpusim.folder, count=6000)
    assert "gravity.mesh: is 20, and was 16" in gpusim.run(config, "--resume", status=2).error


def test_a_member_is_not_the_run_of_an_axis_that_the_sweep_has_lost(gpusim):
    config = BOX | {"pipeline.device": "cpu", "time.steps": 1, 'sweep."generate.seed"': [1]}
    gpusim.command("sweep", "--config", gpusim.write_config(config | {'sweep."cosmology.wa"': [1]}))
    again = gpusim.command("sweep", "--config", gpusim.write_config(config), status=None)
    assert again.status != 0
    assert "holds another run: cosmology.wa: is 0, and was 1" in again.stderr


@pytest.mark.parametrize("dataset", ["x", "vz", "mass"])
def test_a_changed_input_is_refused(gpusim, config, dataset):
    out = gpusim.run(config, *ONE_STEP, status=75).out
    before = contents(out)
    with h5py.File(config["input.file"], "r+") as file:
        file[dataset][500] *= 0.5
    assert "input.h5 has changed" in gpusim.run(config, "--resume", status=2).error
    assert contents(out) == before


def test_a_finished_run_is_left_alone(gpusim, config):
    out = gpusim.run(config, "--resume").out
    before = contents(out)
    (out / "checkpoint_0000000003.bin").write_text("left over")
    assert "done already" in gpusim.run(config, "--resume").error
    assert contents(out) == before


def test_a_full_disk_leaves_the_earlier_checkpoint_whole(gpusim, config):
    unbroken = gpusim.run(config | {"output.dir": "unbroken"})
    out = gpusim.run(config, *ONE_STEP, status=75).out
    before = {file: file.read_bytes() for file in checkpoints(out)}
    starved = subprocess.run(
        [BINARY, "--config", gpusim.write_config(config), "--resume", *ONE_STEP],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert starved.returncode == 1
    assert "checkpoint_0000000002.bin: cannot write" in starved.stderr.splitlines()[-1]
    assert {file: file.read_bytes() for file in out.glob("checkpoint*")} == before
    assert results(gpusim.run(config, "--resume").out) == results(unbroken.out)


@pytest.mark.parametrize("kind", ["flock", "heartbeat"])
def test_a_folder_has_one_writer_and_a_killed_one_gives_it_up(gpusim, endless, kind):
    env = {"GPUSIM_LOCK": kind}
    first, path = endless(env)
    rival = gpusim.command("--config", path, "--overwrite", env=env, status=2)
    assert f"in use by another gpusim (process {first.pid} " in rival.error
    first.kill()
    first.wait()
    gpusim.command("--config", path, "--resume", *ONE_STEP, env=env, status=75)
    assert not list((gpusim.folder / "out").glob(".*"))


def test_a_run_that_goes_non_finite_saves_nothing_of_it(gpusim, config):
    run = gpusim.run(config | {"time.end": 1e40, "checkpoint.every_steps": 1}, status=1)
    assert re.search(r"step 1\b.*not finite", run.error), run.error
    assert not checkpoints(run.out)
