"""Tracers, external potentials and the stream. It needs galpy."""

import importlib
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.runner import Runner, example

# In kpc, km/s and 1e10 Msun.
GRAVITY = 43018.7
GALAXY = f"""
units.G = {GRAVITY}
external.halo = {{kind = "nfw", mass = 54, radius = 15.6}}
external.disc = {{kind = "miyamoto_nagai", mass = 6.8, a = 3, b = 0.28}}
external.bulge = {{kind = "hernquist", mass = 0.5, radius = 1}}
"""
MILKY_WAY = """
units = {length = "kpc", mass = "1e10 Msun", velocity = "km/s"}
external.galaxy.kind = "milky_way"
"""
TRACERS = """
generate = {kind = "plummer", mass = 20, radius = 8, truncation = 10}
gravity.method = "none"
time.end = 1
"""
LIVE = """
generate = {kind = "hernquist", count = 1000000, mass = 20, radius = 8}
gravity = {method = "tree", softening = 0.05}
time = {end = 1e-3, steps = 100}
"""


def run(runner: Runner, config: str, *settings: str) -> dict[str, Any]:
    return runner.once(runner.write_config(config), *settings).timings


def time_tracers(runner: Runner, device: str, count: int) -> None:
    keys = [f"pipeline.device={device}", f"generate.count={count}", "output.snapshots=false"]
    for name, host, more in [
        ("halo, disc and bulge", GALAXY, "time.steps=1000"),
        ("the same, extended", GALAXY + 'particles.precision = "extended"', "time.steps=1000"),
        ("milky_way", MILKY_WAY, "time.steps=1000"),
        ("halo, disc and bulge, own steps", GALAXY, "time.end=0.1"),
    ]:
        timings = run(runner, TRACERS + host, *keys, more)
        rate = 1e3 * timings["particle_forces"] / timings["loop_ms"]
        print(f"{count} tracers on the {device}, {name}: {rate:.2e} steps a second")


def time_galpy(count: int, with_cloud: bool = False) -> None:
    # Unless this file says otherwise, galpy goes online to look for a newer version.
    Path(".galpyrc").write_text("[version-check]\ndo-check = False\n")
    potential = importlib.import_module("galpy.potential")
    host = (
        potential.NFWPotential(54 * GRAVITY, 15.6)
        + potential.MiyamotoNagaiPotential(6.8 * GRAVITY, 3, 0.28)
        + potential.HernquistPotential(2 * 0.5 * GRAVITY, 1)
    )
    orbit = importlib.import_module("galpy.orbit").Orbit
    # R, v_R, v_T, z, v_z, phi
    if with_cloud:
        path = orbit([68, -150, 150, -62, 40, 1.2])
        path.integrate(np.linspace(0, 1, 151), host, "dop853_c")
        cloud = potential.HernquistPotential(2 * 15 * GRAVITY, 17)
        host += potential.MovingObjectPotential(path, cloud)
    starts = np.random.default_rng(1).normal(
        [10, 0, 0, 0, 0, 0], [2, 130, 130, 5, 130, 1], (count, 6)
    )
    orbits = orbit(starts)
    began = time.perf_counter()
    orbits.integrate(np.linspace(0, 1, 3), host, "leapfrog_c", dt=2.0**-10, progressbar=False)
    rate = 1024 * count / (time.perf_counter() - began)
    name = "with the Cloud" if with_cloud else "halo, disc and bulge"
    print(f"{count} tracers in galpy's leapfrog_c, {name}: {rate:.2e} steps a second")


def time_tree(runner: Runner) -> None:
    for name, host in [
        ("alone", f"units.G = {GRAVITY}"),
        ("halo, disc and bulge", GALAXY),
        ("milky_way", MILKY_WAY),
    ]:
        timings = run(runner, LIVE + host, "pipeline.device=gpu", "output.snapshots=false")
        added = [
            s["total_ms"] for s in timings["stages"] if s["name"] in ("external", "kick_by_terms")
        ]
        step, part = (ms / timings["forces"] for ms in (timings["loop_ms"], sum(added)))
        print(f"tree step of 10^6, {name}: {step:.3f} ms, of which the host's stages {part:.3f}")


def draw_stream(out: Path, path: Path) -> None:
    h5py = importlib.import_module("h5py")
    pyplot = importlib.import_module("matplotlib.pyplot")
    with h5py.File(max(out.glob("snapshot_*"))) as file:
        x = file["PartType1/Coordinates"][:]
    rows = np.genfromtxt(out / "diagnostics.csv", delimiter=",", names=True)
    centre = np.array([rows[f"centre_{axis}"][-1] for axis in "xyz"])
    figure, (whole, near, mass) = pyplot.subplots(1, 3, figsize=(12, 4), layout="constrained")
    for axes, middle, half in ((whole, [0, 0, 0], 20), (near, centre, 1)):
        span = [[middle[axis] - half, middle[axis] + half] for axis in (1, 2)]
        axes.hist2d(x[:, 1], x[:, 2], 300, span, norm="log", cmap="viridis")
        axes.set(xlabel="y, kpc", ylabel="z, kpc", aspect="equal")
    whole.plot(rows["centre_y"], rows["centre_z"], color="0.8", linewidth=0.6, zorder=0)
    mass.plot(rows["time"] * 0.978, rows["bound_mass"])
    mass.set(xlabel="time, Gyr", ylabel="bound mass, Msun", ylim=0)
    figure.savefig(path, dpi=90)


def galaxies(runner: Runner) -> None:
    """Tracers, a tree in a host, and configs/stream.toml, on the GPU."""
    time_tracers(runner, "gpu", 10_000_000)
    time_tree(runner)
    timings = runner.once(example("stream"), "pipeline.device=gpu").timings
    print(f"configs/stream.toml: {timings['wall_s']:.1f} s; warnings: {timings['warnings']}")
    if runner.pictures:
        draw_stream(runner.out, runner.pictures / "stream.png")


def galpy(runner: Runner) -> None:
    """Tracers on the CPU, beside galpy."""
    time_tracers(runner, "cpu", 200_000)
    time_galpy(20_000)
