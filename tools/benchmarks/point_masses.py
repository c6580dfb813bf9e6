"""Hermite's steps: against REBOUND, in core collapse, and their rate."""

import importlib
import time
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import Runner, table

Array = NDArray[np.float64]

# Rows of G m, position and velocity, and the time to run for.
PYTHAGOREAN = np.array([[3, 1, 3, 0, 0, 0, 0], [4, -2, -1, 0, 0, 0, 0], [5, 1, -1, 0, 0, 0, 0.0]])
FIGURE_EIGHT = np.array(  # Chenciner and Montgomery (2000), with Simo's numbers.
    [
        [1, 0.97000436, -0.24308753, 0, 0.466203685, 0.43236573, 0],
        [1, -0.97000436, 0.24308753, 0, 0.466203685, 0.43236573, 0],
        [1, 0, 0, 0, -0.93240737, -0.86473146, 0],
    ]
)

# In Henon's units.
PLUMMER = f"""
generate = {{kind = "plummer", mass = 1, radius = {3 * np.pi / 16}}}
gravity.softening = 0
"""


def outer_solar_system(rebound: Any) -> Array:
    """As REBOUND ships it, in au and years over 2 pi."""
    system = rebound.Simulation()
    system.add("outer solar system")
    system.move_to_com()
    return rows_of(system)


def rows_of(system: Any) -> Array:
    return np.array([[body.m, *body.xyz, *body.vxyz] for body in system.particles])


def energy(rows: Array) -> float:
    mass, x, v = np.split(rows.astype(np.longdouble), [1, 4], axis=1)
    i, j = np.triu_indices(len(rows), 1)
    distances = np.sqrt(((x[i] - x[j]) ** 2).sum(1, keepdims=True))
    return float((mass * v**2).sum() / 2 - (mass[i] * mass[j] / distances).sum())


def by_ias15(rebound: Any, rows: Array, end: float, tolerance: float) -> tuple[Array, float]:
    system = rebound.Simulation()
    system.integrator = "ias15"
    system.integrator.epsilon = tolerance
    for mass, x, y, z, vx, vy, vz in rows:
        system.add(m=mass, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    start = time.perf_counter()
    system.integrate(end)
    seconds = time.perf_counter() - start
    return rows_of(system), seconds


def by_gpusim(runner: Runner, rows: Array, end: float) -> tuple[Array, float]:
    file = runner.scratch / "bodies.npz"
    np.savez(file, mass=rows[:, 0], pos=rows[:, 1:4], vel=rows[:, 4:])
    config = f'input.file = "{file}"\nunits.G = 1\ngravity.softening = 0\ntime.end = {end}'
    run = runner.once(runner.write_config(config))
    with h5py.File(runner.out / "snapshot_000.hdf5") as snapshot:
        x, v = (snapshot["PartType1"][name][:] for name in ("Coordinates", "Velocities"))
    return np.c_[rows[:, 0], x, v], run.timings["loop_ms"] / 1000


def ias15(runner: Runner) -> None:
    """A few bodies, beside REBOUND's IAS15. It needs rebound."""
    rebound = importlib.import_module("rebound")
    problems = {
        "Pythagorean, to t = 70": (PYTHAGOREAN, 70),
        "Figure eight, 100 periods": (FIGURE_EIGHT, 632.591398),
        "Outer Solar System, 10^4 years": (outer_solar_system(rebound), 2e4 * np.pi),
    }

    def results() -> Iterator[list[object]]:
        for name, (rows, end) in problems.items():
            closest, _ = by_ias15(rebound, rows, end, 1e-11)
            runs = {"gpusim": by_gpusim(runner, rows, end)}
            runs["IAS15"] = by_ias15(rebound, rows, end, 1e-9)
            for code, (last, seconds) in runs.items():
                offset = np.linalg.norm(last[:, 1:4] - closest[:, 1:4], axis=1).max()
                yield [name, code, abs(energy(last) / energy(rows) - 1), offset, 1000 * seconds]

    table("Problem | Code | Energy error | Offset from a tighter IAS15 | Loop, ms", results())


def hermite(runner: Runner) -> None:
    """The rate of point masses, and a cluster with Salpeter's masses."""
    config = runner.write_config(PLUMMER)

    def results() -> Iterator[list[object]]:
        for count, end in ((1024, 10), (8192, 1), (65536, 0.25)):
            run = runner.once(config, f"generate.count={count}", f"time.end={end}")
            pairs = 1000 * run.timings["particle_forces"] * count / run.timings["loop_ms"]
            first, last = (float(row["total"]) for row in runner.rows("diagnostics.csv"))
            seconds = run.timings["loop_ms"] / 1000
            yield [count, end, seconds, 1000 * run.step_ms, pairs, abs(last / first - 1)]

    table("Stars | Time | Loop, s | A block, us | Pairs a second | Energy error", results())
    table(
        "Seed | Energy error with Salpeter's masses", ([s, salpeter(runner, s)] for s in (1, 2, 3))
    )


def salpeter(runner: Runner, seed: int) -> float:
    """For 1,024 stars of 0.1 to 100 solar masses, over ten time units."""
    keys = ("generate.count=1024", f"generate.seed={seed}", "time.steps=0")
    runner.once(runner.write_config(PLUMMER), *keys)
    with h5py.File(runner.out / "snapshot_000.hdf5") as snapshot:
        x, v = (snapshot["PartType1"][name][:] for name in ("Coordinates", "Velocities"))
    masses = np.random.default_rng(seed).uniform(100**-1.35, 0.1**-1.35, len(x)) ** (-1 / 1.35)
    rows = np.c_[masses / masses.sum(), x, v]
    return abs(energy(by_gpusim(runner, rows, 10)[0]) / energy(rows) - 1)
