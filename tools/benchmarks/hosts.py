"""Tracers in hosts that change, and in an expansion. It needs h5py and galpy."""

import importlib

import numpy as np

from benchmarks.galaxies import GALAXY, TRACERS, run, time_galpy
from benchmarks.runner import ROOT, Runner, example

TABLES = ROOT / "configs" / "cloud"
CLOUD = f"""
external.cloud = {{kind = "hernquist", mass = 15, radius = 17, trajectory = "{TABLES}/path.txt"}}
external.frame = {{kind = "uniform", acceleration = "{TABLES}/reflex.txt"}}
"""
MOVING = GALAXY.replace("}", f', trajectory = "{TABLES}/path.txt"}}')
EXPANSION = """
units.G = 43018.7
external.halo = {kind = "expansion", file = "halo.h5", mass = 100}
"""
AXES = np.array([1, 0.75, 0.5])


def write_halo(runner: Runner, count: int) -> None:
    """Hernquist's density on similar ellipsoids."""
    chance = np.random.default_rng(1)
    root, x = np.sqrt(chance.random(count)), chance.normal(size=(count, 3))
    x *= (20 * root / (1 - root) / np.linalg.norm(x, axis=1))[:, None] * AXES
    with importlib.import_module("h5py").File(runner.scratch / "halo.h5", "w") as file:
        file.update(dict(zip("xyz", x.T, strict=True)))


def time_hosts(runner: Runner, device: str, count: int, steps: int) -> None:
    keys = [f"pipeline.device={device}", f"generate.count={count}", "output.snapshots=false"]
    fixed = ["time.start=-0.32", "time.end=0", f"time.steps={steps}"]
    own = ["time.start=-0.32", "time.end=0", f"generate.count={count // 4}"]
    with_cloud = ["generate.position=[16.6,43.4,-62.7]", "generate.velocity=[-45,-245,40]"]
    for name, host, more in [
        ("halo, disc and bulge", GALAXY, fixed),
        ("with the Cloud and the reflex", GALAXY + CLOUD, fixed),
        ("each on a trajectory", MOVING, [*fixed, *with_cloud, "particles.precision=single"]),
        ("the same, extended", MOVING, [*fixed, *with_cloud, "particles.precision=extended"]),
        ("halo, disc and bulge, own steps", GALAXY, own),
        ("with the Cloud and the reflex, own steps", GALAXY + CLOUD, own),
        ("a triaxial expansion", EXPANSION, ["time.end=0.064", f"time.steps={steps // 16}"]),
    ]:
        if host == EXPANSION:
            write_halo(runner, 1_000_000)
        timings = run(runner, TRACERS + host, *keys, *more)
        rate = 1e3 * timings["particle_forces"] / timings["loop_ms"]
        where = f"{timings['particles']} tracers on the {device}"
        print(f"{where}, {name}: {rate:.2e} forces a second", flush=True)


def hosts(runner: Runner) -> None:
    """Tracers in hosts that move, in an expansion, and configs/cloud.toml, on the GPU."""
    time_hosts(runner, "gpu", 4_000_000, 4096)
    timings = runner.once(example("cloud"), "pipeline.device=gpu").timings
    print(f"configs/cloud.toml: {timings['wall_s']:.1f} s; warnings: {timings['warnings']}")


def hosts_on_cpu(runner: Runner) -> None:
    """Tracers in those hosts on the CPU, beside galpy."""
    time_hosts(runner, "cpu", 100_000, 1024)
    time_galpy(5_000, with_cloud=True)
