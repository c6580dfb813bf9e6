"""The Python package, which must be installed, with PyTorch and JAX for CUDA."""

import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import torch

import gpusim
import gpusim.jax
import gpusim.torch
from benchmarks.runner import STANDARD, Runner

DEFAULT_FORCE = {"gravity.assignment": "pcs", "gravity.green": "corrected"}
THREE_TIMES = {"output.times": [0.51, 0.706]}  # At the ends of steps.


def sized(side: int) -> dict[str, Any]:
    return {"generate.per_side": side, "gravity.mesh": side, "box.size": side}


def milliseconds(work: Callable[[], Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


def median(work: Callable[[int], Any]) -> str:
    """Of five calls, after two. Their inputs alternate, so that no result is reused."""
    times = [milliseconds(partial(work, turn % 2)) for turn in range(7)][2:]
    return f"{statistics.median(times):.1f} ms ({min(times):.1f} to {max(times):.1f})"


def least_free_bytes(work: Callable[[], Any]) -> int:
    thread, free = threading.Thread(target=work), [int(torch.cuda.mem_get_info()[0])]
    thread.start()
    while thread.is_alive():
        free.append(torch.cuda.mem_get_info()[0])
        time.sleep(1e-4)
    return min(free)


def mean_square(outputs: Any) -> Any:
    """Of the density, or summed over the particles' two arrays."""
    arrays = outputs.values() if isinstance(outputs, dict) else [outputs]
    return sum((each**2).mean() for each in arrays)


def time_gradient(keys: dict[str, Any], outputs: Any, with_all: bool) -> None:
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0]
    model = gpusim.Model(STANDARD, outputs=outputs, overrides=keys | {"time.steps": 10})
    in_torch, count = gpusim.torch.wrap(model), keys["generate.per_side"] ** 3
    noise = torch.randn(model.noise_shape, device="cuda", requires_grad=True)

    def gradient(field: Any, **parameters: Any) -> None:
        loss = mean_square(in_torch(field, **parameters))
        torch.autograd.grad(loss, [field, *parameters.values()])

    held = free - least_free_bytes(lambda: gradient(noise))
    print(outputs, keys)
    print(f"  bytes a particle: {model.peak_bytes / count:.1f}, in all {held / count:.1f}")
    noises = [noise, -noise]
    print("  PyTorch, forward and back:", median(lambda turn: gradient(noises[turn])))
    print("  median ms:", {row["name"]: round(row["median_ms"], 2) for row in model.timings})
    print(
        "  call and vjp:", median(lambda i: model.vjp(noises[i], model(noises[i]), noise_only=True))
    )
    print("  forward alone:", median(lambda turn: model(noises[turn])))
    print(f"  reversal error: {model.reversal_error:.1e} cells")
    if not with_all:
        return
    omegas = [torch.tensor(value, requires_grad=True) for value in (0.3, 0.31)]
    print("  with the parameters:", median(lambda i: gradient(noises[i], omega_m=omegas[0])))
    print("  with new ones each call:", median(lambda i: gradient(noises[i], omega_m=omegas[i])))
    in_jax = gpusim.jax.wrap(model)
    compiled = jax.jit(jax.grad(lambda field: mean_square(in_jax(field))))
    arrays = [jax.numpy.from_dlpack(each.detach()) for each in noises]
    print("  JAX, forward and back:", median(lambda i: compiled(arrays[i]).block_until_ready()))


def time_stepping(binary: Path, keys: dict[str, Any]) -> None:
    def step_to_end(sim: gpusim.Simulation) -> None:
        while not sim.done:
            sim.step()

    ways: dict[str, Callable[..., None]] = {"step()": step_to_end, "run()": gpusim.Simulation.run}
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            traced = keys | {"output.dir": folder, "output.trace": "true"}
            command = [str(binary), f"--config={STANDARD}"]
            command += [f"--set={key}={value}" for key, value in traced.items()]
            subprocess.run(command, check=True, capture_output=True)
            report = json.loads(Path(folder, "timings.json").read_text())
            events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
        ends = {event["name"]: event["ts"] + event["dur"] for event in events if "dur" in event}
        span = (max(ends.values()) - ends["setup"]) / 1e3
        line = f"the program: {span:.1f}, loop {report['loop_ms']:.1f}"
        for name, work in ways.items():
            sim = gpusim.Simulation(STANDARD, overrides=keys)
            line += f"; {name}: {milliseconds(partial(work, sim)):.1f}, loop {sim.loop_ms:.1f}"
            assert sim.state_hash == report["state_hash"]
        print("  ms after the set-up, for", line)


def measure(runner: Runner) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    print(torch.cuda.get_device_name())
    for outputs in ("particles", "density"):
        time_gradient(sized(256), outputs, with_all=True)
        time_gradient(sized(256) | DEFAULT_FORCE, outputs, with_all=True)
        time_gradient(sized(512), outputs, with_all=True)
    time_gradient(sized(256) | THREE_TIMES, "particles", with_all=False)
    time_stepping(runner.binary, sized(512))
