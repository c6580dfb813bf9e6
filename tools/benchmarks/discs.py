"""Disc galaxies: how well they keep their shape, how a bar grows, and what they cost."""

import importlib
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import Runner, example, table

GYR = 1.0227  # In kpc / (km/s).
SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


def milky_way(count: int) -> str:
    return f"""
units = {{length = "kpc", mass = "1e10 Msun", velocity = "km/s"}}
[generate]
kind = "galaxy"
halo = {{mass = 91, radius = 26, truncation = 10, count = {count * 75 // 100}}}
disc = {{mass = 3.1, radius = 3.3, height = 0.6, toomre_q = 2, count = {count * 22 // 100}}}
bulge = {{mass = 1, radius = 0.7, count = {count * 3 // 100}}}
"""


def shape_of_disc(snapshot: Path, profiles: Path) -> NDArray[np.float64]:
    """Its Lagrangian radii; and its thickness and three dispersions in the rings between them."""
    row = np.genfromtxt(profiles, delimiter=",", names=True, max_rows=1)
    centre, axis = (np.array([row[f"{name}_{x}"] for x in "xyz"]) for name in ("centre", "axis"))
    with importlib.import_module("h5py").File(snapshot) as file:
        x, v = file["PartType2/Coordinates"][:] - centre, file["PartType2/Velocities"][:]
    v = v - v.mean(axis=0, dtype=float)
    z = x @ axis
    outward = x - np.outer(z, axis)
    radius = np.linalg.norm(outward, axis=1)
    outward /= radius[:, None]
    values = z, (v * outward).sum(axis=1), (v * np.cross(axis, outward)).sum(axis=1), v @ axis
    radii = np.quantile(radius, SHARES)
    ring = np.searchsorted(radii, radius)
    return np.array([radii, *([each[ring == i].std() for i in range(5)] for each in values)])


def hold_disc(runner: Runner, count: int, gyr: float, *settings: str) -> None:
    times = [each * GYR for each in (0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.25, 0.5, 0.75) if each < gyr]
    keys = f"time.end={gyr * GYR}", f"output.times={times}", "output.profiles=true", *settings
    run = runner.once(runner.write_config(milky_way(count)), *keys)
    files = (sorted(runner.out.glob(f"{name}_*")) for name in ("snapshot", "profiles"))
    shapes = np.array([shape_of_disc(*pair) for pair in zip(*files, strict=True)])
    change = 100 * (shapes / shapes[0] - 1)
    worst = np.take_along_axis(change, np.abs(change).argmax(axis=0)[None], axis=0)[0]
    names = "Radius", "Thickness", "sigma_R", "sigma_phi", "sigma_z"
    print(
        f"\n{count} particles for {gyr} Gyr: {run.process_s:.1f} s, of which "
        f"{run.timings['loop_ms'] / 1e3:.1f} s in {run.timings['steps']} steps and "
        f"{run.total_ms('profiles') / 1e3:.1f} s in profiles"
    )
    table(
        "Largest change, % | " + " | ".join(f"{share:.0%}" for share in SHARES),
        ([name, *(f"{x:+.1f}" for x in row)] for name, row in zip(names, worst, strict=True)),
    )


def grow_bar(runner: Runner, *settings: str) -> None:
    run = runner.once(example("bar"), *settings)
    rows: list[Any] = []
    for file in sorted(runner.out.glob("profiles_*")):
        bins = np.genfromtxt(file, delimiter=",", names=True)
        rows.append(bins[bins["type"] == 2][["time", "bar_strength", "pattern_speed"]][0].tolist())
    print(f"\nconfigs/bar.toml: {run.timings['wall_s']:.1f} s; warnings: {run.timings['warnings']}")
    table("Time | Bar strength | Pattern speed, km/s/kpc", rows)
    if runner.pictures:
        shutil.copy(max(runner.out.glob("face_on_*")), runner.pictures / "bar.png")


def time_generator(runner: Runner, count: int, *settings: str) -> None:
    config = runner.write_config(milky_way(count))
    run = runner.once(config, "time.steps=0", "output.snapshots=false", *settings)
    print(f"\n{count} particles, generated and with their first forces: {run.process_s:.1f} s")


def discs(runner: Runner) -> None:
    """A galaxy like the Milky Way for 1 Gyr, configs/bar.toml and the generator, on the GPU."""
    time_generator(runner, 10_000_000, "pipeline.device=gpu")
    hold_disc(runner, 1_000_000, 1, "pipeline.device=gpu")
    grow_bar(runner, "pipeline.device=gpu")
