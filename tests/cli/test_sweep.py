"""Sweeps, their workers, and the script for Slurm."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
import tomllib

import pytest

from batch import BOX, ONE_STEP, checkpoints, contents, read_rows, results, wait_for_line
from runner import MPI_SETTINGS, ROOT

BASE = BOX | {"pipeline.device": "cpu", "output.power_spectrum": True}
SEEDS = BASE | {'sweep."generate.seed"': [1, 2, 3]}
# Its second member outlasts a test.
LONG = BASE | {'sweep."time.steps"': [2, 1_000_000, 3]}


def sweep(gpusim, config, *arguments, **options):
    return gpusim.command("sweep", "--config", gpusim.write_config(config), *arguments, **options)


def column(gpusim, title):
    return [row[title] for row in read_rows(gpusim.folder / "out/sweep.csv")]


def test_members_are_the_runs_that_they_stand_for(gpusim, device):
    base = BASE | {"pipeline.device": device}
    table = {'sweep."output.times"': [[], [0.3, 0.6]], "sweep.generate.seed": [5, 6]}
    run = sweep(gpusim, base | table)
    rows = read_rows(gpusim.folder / "out/sweep.csv")
    assert [(row["output.times"], row["generate.seed"]) for row in rows] == [
        (times, seed) for times in ("[]", "[0.3, 0.6]") for seed in "56"
    ]
    assert len(run.stdout.splitlines()) == 5
    for index, row in enumerate(rows):
        keys = {key: json.loads(row[key]) for key in ("output.times", "generate.seed")}
        alone = gpusim.run(base | keys)
        member = gpusim.folder / f"out/member_{index:03}"
        assert results(member) == results(alone.out)
        assert (row["status"], row["state_hash"]) == ("done", alone.state_hash)
        assert alone.state_hash in run.stdout
        timings = json.loads((member / "timings.json").read_text())
        assert timings["peak_device_bytes"] == alone.timings["peak_device_bytes"]
        solves = sum(stage["total_ms"] for stage in timings["stages"] if stage["name"] == "solve")
        assert float(row["solve_ms"]) == pytest.approx(solves, abs=1e-3)


def test_finished_members_are_skipped_and_stopped_ones_resumed(gpusim):
    sweep(gpusim, SEEDS | {"output.dir": "unbroken"})
    sweep(gpusim, SEEDS, "--index", 2)
    sweep(gpusim, SEEDS, *ONE_STEP, status=75)
    assert column(gpusim, "status") == ["unfinished", "waiting", "done"]
    assert "unfinished" in sweep(gpusim, SEEDS, "--status").stdout
    before = contents(gpusim.folder / "out/member_002")

    assert "member 0: resuming from" in sweep(gpusim, SEEDS).stderr
    assert contents(gpusim.folder / "out/member_002") == before
    for name in ("member_000", "member_001", "member_002"):
        assert results(gpusim.folder / "out" / name) == results(gpusim.folder / "unbroken" / name)


def test_a_finished_member_is_not_taken_for_another(gpusim):
    sweep(gpusim, SEEDS)
    other = ("--set", "sweep.generate.seed=[1,7,3]")
    sweep(gpusim, SEEDS, *other, status=1)
    assert column(gpusim, "status") == ["done", "failed", "done"]
    assert "generate.seed: is 7, and was 2" in column(gpusim, "error")[1]
    sweep(gpusim, SEEDS, *other, "--overwrite")
    written = tomllib.loads((gpusim.folder / "out/member_001/config.toml").read_text())
    assert written["generate"]["seed"] == 7


def test_a_sweep_goes_on_past_failures(gpusim):
    names = ['=absent,"1".txt', "eisenstein_hu"]
    table = {'sweep."generate.kind"': ["uniform", "lpt"], 'sweep."generate.spectrum"': names}
    run = sweep(gpusim, BASE | table, status=1)
    assert column(gpusim, "status") == ["failed", "failed", "failed", "done"]
    assert "generate.per_side" in column(gpusim, "error")[0]
    assert re.search("member 2 failed: .*absent", run.stdout)
    assert column(gpusim, "generate.spectrum")[0] == "'" + names[0]


@pytest.mark.parametrize(
    ("changes", "arguments", "words"),
    [
        ({'sweep."gravity.mseh"': [8]}, [], "did you mean gravity.mesh"),
        ({'sweep."pipeline.layout"': ["soa", "flaot3"]}, [], "flaot3"),
        ({'sweep."gravity.mesh"': []}, [], "expected a list"),
        ({'sweep."output.dir"': ["a"]}, [], "output.dir"),
        ({'sweep."generate.seed"': None}, [], "sweep: missing"),
        ({"gravity.method": "pm", "gravity.softening": 1}, [], "gravity.softening"),
        ({}, ["--set", "generate.seed=4"], "is swept"),
        ({}, ["--index", "3"], "from 0 to 2"),
        ({}, ["--index", "1", "--slurm"], "does not go with"),
        ({"slurm.account": "a\ntouch b"}, ["--slurm"], "slurm.account"),
    ],
)
def test_a_bad_sweep_is_refused(gpusim, changes, arguments, words):
    assert words in sweep(gpusim, SEEDS | changes, *arguments, status=2).error
    assert not (gpusim.folder / "out").exists()


def test_each_visible_gpu_gets_a_worker_and_a_share_of_the_threads(gpusim):
    sweep(gpusim, SEEDS)
    hashes = column(gpusim, "state_hash")
    env = {"CUDA_VISIBLE_DEVICES": "3,GPU-abc", "OMP_NUM_THREADS": "2"}
    log = sweep(gpusim, SEEDS, "--overwrite", env=env).stderr
    assert sorted(re.findall("CUDA_VISIBLE_DEVICES=(.*)", log)) == ["3", "GPU-abc"]
    assert sorted(re.findall(r"member (\d): device: CPU.* 1 threads", log)) == ["0", "1", "2"]
    assert column(gpusim, "state_hash") == hashes


@pytest.fixture
def in_long_member(gpusim):
    process = gpusim.start("sweep", "--config", gpusim.write_config(LONG))
    wait_for_line(process, "member 1: pipeline:")
    yield process
    process.kill()
    process.communicate()


def test_a_signal_stops_the_whole_sweep(gpusim, in_long_member):
    in_long_member.terminate()
    assert in_long_member.wait() == 75
    assert column(gpusim, "status") == ["done", "unfinished", "waiting"]


def test_a_worker_that_dies_is_replaced(gpusim, in_long_member):
    while not (gpusim.folder / "out/member_001/config.toml").exists():
        time.sleep(0.01)
    worker = int((gpusim.folder / "out/member_001/.lock").read_text().split()[1])
    os.kill(worker, signal.SIGKILL)
    assert in_long_member.wait() == 1
    assert column(gpusim, "status") == ["done", "failed", "done"]


def test_workers_do_not_outlive_a_killed_sweep(gpusim, in_long_member):
    in_long_member.kill()
    in_long_member.communicate(timeout=60)  # It ends when no process has the log open.
    sweep(gpusim, LONG, *ONE_STEP, status=75)


def test_the_example_sweep_is_sound(gpusim):
    keys = ["generate.per_side=8", "gravity.mesh=8", "output.dir=out"]
    arguments = ["--config", ROOT / "configs/sweep.toml", *(f"--set={key}" for key in keys)]
    plan = gpusim.command("sweep", *arguments, "--dry-run", "--set=pipeline.device=cpu").stdout
    assert plan.count("steps: 10,") == 100
    assert not (gpusim.folder / "out").exists()


@pytest.fixture
def scontrol(gpusim):
    """A stand-in that allows arrays of two, and logs all else. Returns its environment."""
    script = gpusim.folder / "bin/scontrol"
    script.parent.mkdir()
    log = shlex.quote(str(gpusim.folder / "scontrol.log"))
    script.write_text(f'#!/bin/sh\n[ $1 = show ] && echo "MaxArraySize    = 2" || echo $* >>{log}')
    script.chmod(0o755)
    return {"PATH": f"{script.parent}:{os.environ['PATH']}", "SLURM_ARRAY_JOB_ID": "9"}


def test_the_array_covers_all_members_and_keeps_text_as_text(gpusim, scontrol):
    odd = "it's $(touch x) 5%"
    keys = {"slurm.account": 'a "b"', "slurm.time": "1-2", "slurm.gpus": 1, "slurm.at_once": 5}
    run = sweep(gpusim, SEEDS | keys, "--slurm", "--set", f"output.dir={odd}", env=scontrol)
    script = gpusim.folder / odd / "sweep.sbatch"
    assert script.read_text() == run.stdout
    options = shlex.split(" ".join(re.findall("^#SBATCH (.*)", run.stdout, re.MULTILINE)))
    wanted = ["--array=0-1%5", '--account=a "b"', "--time=26:00:00", "--gres=gpu:1", "--requeue"]
    assert set(options) >= {*wanted, "--signal=B:USR1@120"}

    for task in "01":
        env = os.environ | scontrol | {"SLURM_ARRAY_TASK_ID": task}
        subprocess.run(["bash", script], env=env, check=True, capture_output=True)
    assert [row["status"] for row in read_rows(script.parent / "sweep.csv")] == ["done"] * 3
    assert not (gpusim.folder / "x").exists()


@pytest.mark.parametrize(("number", "requeues"), [(signal.SIGUSR1, True), (signal.SIGTERM, False)])
def test_the_script_passes_signals_on(gpusim, scontrol, number, requeues):
    sweep(gpusim, LONG, "--slurm", env=scontrol)
    env = os.environ | scontrol | {"SLURM_ARRAY_TASK_ID": "1"}
    script = gpusim.folder / "out/sweep.sbatch"
    with subprocess.Popen(["bash", script], env=env, stderr=subprocess.PIPE, text=True) as task:
        wait_for_line(task, "pipeline:")
        task.send_signal(number)
        assert task.wait() == 75
    assert checkpoints(gpusim.folder / "out/member_001")
    log = gpusim.folder / "scontrol.log"
    assert (log.read_text() if log.exists() else "") == ("requeue 9_1\n" if requeues else "")


def test_the_script_takes_one_run_on_several_ranks(gpusim, scontrol, mpi):
    sweep(gpusim, BASE | {"slurm.ranks_per_node": 2}, "--slurm", env=scontrol)
    env = os.environ | scontrol | MPI_SETTINGS | {"SLURM_ARRAY_TASK_ID": "0"}
    subprocess.run(["bash", gpusim.folder / "out/sweep.sbatch"], env=env, check=True)
    assert json.loads((gpusim.folder / "out/member_000/timings.json").read_text())["ranks"] == 2


def test_the_script_covers_several_nodes(gpusim, scontrol):
    keys = {"slurm.nodes": 3, "slurm.gpus": 4, "slurm.launcher": ["srun", "--mpi=pmix"]}
    script = sweep(gpusim, SEEDS | keys, "--slurm", env=scontrol).stdout
    for line in ("--nodes=3", "--ntasks-per-node=4", '--gres="gpu:4"'):
        assert f"#SBATCH {line}\n" in script
    assert "sweep=('srun' '--mpi=pmix' -n 12 " in script


@pytest.mark.skipif("GPUSIM_LOCAL_SLURM" not in os.environ, reason="run it under tools/local-slurm")
@pytest.mark.parametrize("ranks", [1, 2])
def test_slurm_requeues_an_interrupted_member(gpusim, ranks):
    def slurm(*command):
        return subprocess.check_output(command, text=True, env=os.environ | MPI_SETTINGS).strip()

    def wait_until(condition):
        for _ in range(6000):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("Slurm did not get there: " + slurm("squeue"))

    config = BASE | {'sweep."time.steps"': [3, 20_000 // ranks**2, 4, 5, 6], "slurm.cpus": 1}
    config |= {"slurm.partition": "local", "slurm.account": 'a "b" #c'}
    config |= {"slurm.ranks_per_node": ranks}
    path = gpusim.write_config(config | {"output.dir": "unbroken"})
    for member in range(5):
        gpusim.command("sweep", "--config", path, "--index", member, ranks=ranks)
    out = gpusim.folder / "it's 5% odd"
    assert "--array=0-3" in sweep(gpusim, config | {"output.dir": out}, "--slurm").stdout
    job = slurm("sbatch", "--parsable", out / "sweep.sbatch")

    wait_until((out / "member_001/config.toml").exists)
    slurm("scancel", "--batch", "--signal=USR1", f"{job}_1")
    wait_until(lambda: checkpoints(out / "member_001"))
    wait_until(lambda: not slurm("squeue", "--noheader"))

    log = (out / f"slurm_{job}_1.log").read_text()
    assert re.search("on a signal.*resuming from", log, re.DOTALL)
    assert len(read_rows(out / "sweep.csv")) == 5
    for member in (gpusim.folder / "unbroken").glob("member_*"):
        assert results(out / member.name) == results(member)
