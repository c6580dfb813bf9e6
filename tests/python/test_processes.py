"""Fork, exit and Ctrl-C while other threads run. Each takes a Python of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpusim

PRELUDE = """
import multiprocessing, os, signal, sys, threading
import gpusim
from problems import BOX

BOX = BOX | {"pipeline.device": sys.argv[1]}
ENDLESS = BOX | {"time.steps": 10**6}

def run_in_daemon():
    '''Returns once the thread holds the turn, which it then keeps.'''
    started, sim = threading.Event(), gpusim.Simulation(ENDLESS)
    work = lambda: sim._it.advance(None, lambda step, time: started.set())
    threading.Thread(target=work, daemon=True).start()
    started.wait()

def in_fork(work):
    def report():
        try:
            print(work(), flush=True)
        except Exception as fault:
            print(fault, flush=True)

    worker = multiprocessing.get_context("fork").Process(target=report, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0

def state_hash(config=BOX):
    sim = gpusim.Simulation(config)
    sim.run()
    return sim.state_hash
"""


def python(script, device="cpu", threads=1, status=0):
    folders = [Path(gpusim.__file__).parents[1], Path(__file__).parent]
    settings = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    settings["PYTHONPATH"] = os.pathsep.join([*map(str, folders), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + script, device]
    done = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (status, "")
    return done.stdout.splitlines()


def test_a_forked_worker_runs_unless_another_thread_was_in_a_call():
    script = """
print(state_hash(), flush=True)
in_fork(state_hash)
idle = [gpusim.Simulation(BOX)]
run_in_daemon()
in_fork(lambda: idle.clear() or state_hash())
"""
    parents, workers, refusal = python(script, threads=2)
    assert workers == parents
    assert "spawn" in refusal


def test_a_worker_forked_after_cuda_started_does_not_move_to_the_cpu(gpu):
    script = """
sim = gpusim.Simulation(BOX)
in_fork(lambda: gpusim.Simulation(BOX | {"pipeline.device": "auto"}).device)
"""
    assert "the GPU does not work" in python(script, gpu)[0]


@pytest.mark.parametrize("work", ["run_in_daemon()", "model_in_daemon()"])
def test_python_exits_with_its_own_status_while_daemons_work_and_wait(work, device):
    script = f"""
def model_in_daemon():
    model = gpusim.Model(BOX | {{"time.steps": 10**4}})
    noise, started = model.noise(), threading.Event()
    def work():
        started.set()
        while True:
            model.vjp(noise, noise)
    threading.Thread(target=work, daemon=True).start()
    started.wait()

idle = gpusim.Simulation(BOX)
{work}
threading.Thread(target=idle.step, daemon=True).start()
print("done")
sys.exit(7)
"""
    assert python(script, device, status=7) == ["done"]


def test_ctrl_c_reaches_a_call_that_waits_and_dropping_does_not_wait(device):
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
sim, model = gpusim.Simulation(BOX), gpusim.Model(BOX)
run_in_daemon()
for call in (lambda: sim.time, sim.halos, lambda: sim.log, model.noise, state_hash):
    try:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        call()
    except KeyboardInterrupt:
        print("stopped")
del sim, model, call
"""
    assert python(script, device) == ["stopped"] * 5
