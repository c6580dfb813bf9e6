"""Halo bias under f_nl, and zooms against a box that is fine throughout."""

import subprocess
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import ROOT, Runner, table

CAMB = ROOT / "configs" / "camb_z0.txt"
SURVEY = f"""
generate = {{per_side = 256, spectrum = "{CAMB}"}}
box.size = 1000
cosmology = {{omega_m = 0.31, omega_b = 0.049, h = 0.68, n_s = 0.965}}
gravity = {{method = "treepm", tolerance = 0.01}}
time.steps = 20
output = {{snapshots = false, halos = true}}
"""
PARENT_SIDE, PARENT_BOX, REFINE = 64, 50, 4
PARENT = f"""
generate = {{per_side = {PARENT_SIDE}, seed = 3}}
box.size = {PARENT_BOX}
cosmology.omega_m = 0.31
output = {{halo_masses = true, subhalos = true}}
"""
ZOOM = f'zoom = {{parent = "parent", refine = {REFINE}}}\n'


def generate(runner: Runner, config: Path, *arguments: object) -> None:
    command = [runner.binary, "generate", "--config", config, "--overwrite", *arguments]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def catalogue(folder: Path) -> dict[str, NDArray[Any]]:
    with h5py.File(folder / "halos_000.hdf5") as file:
        return {
            name: values[:] for kind in ("Group", "Subhalo") for name, values in file[kind].items()
        }


def f_nl_bias(runner: Runner) -> None:
    """The bias of halos under f_nl = +-300, against Dalal et al.'s."""
    f_nl, box, most, growth = 300, 1000, 10, 0.785  # D today, where it is a in the matter era.
    config = runner.write_config(SURVEY)
    numbers = np.arange(-most, most + 1)
    k = 2 * np.pi / box * np.linalg.norm(np.meshgrid(*[numbers] * 3), axis=0)
    k[most, most, most] = 1
    table_k, table_power = np.loadtxt(CAMB, unpack=True)
    power = np.exp(np.interp(np.log(k), np.log(table_k), np.log(table_power)))
    transfer = np.sqrt(power / table_power[0] / (k / table_k[0]) ** 0.965)
    dalal = 3 * f_nl * 1.686 * 0.31 / ((2997.92458 * k) ** 2 * transfer * growth)  # Over b - 1.

    def waves(x: NDArray[Any]) -> NDArray[Any]:
        return np.exp(-2j * np.pi * np.outer(numbers, x))

    generate(runner, config, "--set=generate.per_side=32", "--noise", runner.scratch / "noise.npy")
    noise, at = np.load(runner.scratch / "noise.npy"), waves((np.arange(32) + 0.5) / 32)
    linear = np.einsum("xyz,ix,jy,kz->ijk", noise, at, at, at, optimize=True)
    linear *= np.sqrt(power / (32 * box) ** 3)

    def halo_modes(sign: int) -> NDArray[Any]:
        runner.once(config, f"generate.f_nl={sign * f_nl}")
        x, y, z = (waves(axis) for axis in catalogue(runner.out)["GroupPos"].T / box)
        return np.array([(row * y) @ z.T for row in x]) / x.shape[1]

    above, below = halo_modes(1), halo_modes(-1)

    def bias(modes: NDArray[Any], chosen: NDArray[Any]) -> float:
        return float(np.vdot(linear[chosen], modes[chosen]).real / np.sum(abs(linear[chosen]) ** 2))

    n = k * box / (2 * np.pi)
    gaussian = bias((above + below) / 2, n <= most)
    rows = []
    for low, high in ((0, 1.5), (1.5, 2.5), (2.5, 4), (4, 6.5), (6.5, 10)):
        chosen = (low < n) & (n <= high)
        found = bias((above - below) / 2, chosen)
        expected = (gaussian - 1) * bias(dalal * linear, chosen)
        rows.append([float(k[chosen].mean()), gaussian, found, expected, found / expected])
    table("k, h/Mpc | Bias | Change | Dalal et al. | Ratio", rows)


def starting_particles(runner: Runner, config: Path, *settings: str) -> tuple[Any, Any]:
    """The ids and positions of type 1."""
    path = runner.scratch / "start.hdf5"
    generate(runner, config, "--out", path, *(f"--set={setting}" for setting in settings))
    with h5py.File(path) as file:
        return file["PartType1/ParticleIDs"][:], file["PartType1/Coordinates"][:].astype(float)


def wrapped(offsets: NDArray[Any]) -> NDArray[Any]:
    return (offsets + PARENT_BOX / 2) % PARENT_BOX - PARENT_BOX / 2


def same_halo(halos: dict[str, NDArray[Any]], centre: NDArray[Any], mass: float) -> int:
    distances = np.linalg.norm(wrapped(halos["GroupPosMinPot"] - centre), axis=1)
    return int(np.argmin(np.where(halos["GroupMass"] > mass / 3, distances, np.inf)))


def zooms(runner: Runner, rows: tuple[int, ...] = (0, 3, 10, 30, 100)) -> None:
    """Five zooms of a parent of 64^3 particles, against a box of 256^3."""
    side = REFINE * PARENT_SIDE
    config = runner.write_config(PARENT)
    runner.once(config)
    parent = catalogue(runner.out.rename(runner.scratch / "parent"))
    box_s = runner.once(config, f"generate.per_side={side}").timings["wall_s"]
    box = catalogue(runner.out)
    _, everywhere = starting_particles(runner, config, f"generate.per_side={side}")

    config = runner.write_config(ZOOM)
    lines = []
    for row in rows:
        ids, positions = starting_particles(runner, config, f"zoom.halo={row}")
        sites = (np.array(np.unravel_index(ids - 1, [side] * 3)).T + 0.5) * PARENT_BOX / side
        miss, moved = (np.linalg.norm(wrapped(positions - x)) for x in (everywhere[ids - 1], sites))
        run = runner.once(config, f"zoom.halo={row}")
        zoom = catalogue(runner.out)
        ours = same_halo(zoom, parent["GroupPosMinPot"][row], parent["GroupMass"][row])
        theirs = same_halo(box, zoom["GroupPosMinPot"][ours], zoom["GroupMass"][ours])
        (mass, vmax), (box_mass, box_vmax) = (
            (halos["Group_M_Crit200"][i], halos["SubhaloVmax"][halos["GroupFirstSub"][i]])
            for halos, i in ((zoom, ours), (box, theirs))
        )
        with h5py.File(runner.out / "snapshot_000.hdf5") as file:
            heavy = np.vstack([file[f"PartType{kind}/Coordinates"][:] for kind in (2, 3)])
        nearest = np.linalg.norm(wrapped(heavy - zoom["GroupPosMinPot"][ours]), axis=1).min()
        lines.append(
            [row, f"{1e10 * box_mass:.2g}", run.timings["particles"], float(miss / moved)]
            + [f"{mass / box_mass - 1:+.1%}", f"{vmax / box_vmax - 1:+.1%}"]
            + [float(nearest / zoom["Group_R_Crit200"][ours]), run.timings["wall_s"] / box_s]
        )
    table(
        "Halo | M200c, Msun/h | Particles | Displacements | M200c | Vmax | Nearest heavy, R200c"
        f" | Time over the box's {box_s:.3g} s",
        lines,
    )


def deep_zooms(runner: Runner) -> None:
    """Making the particles of a zoom, up to a lattice of 4096^3."""
    side = 256
    by_mesh = ("gravity.method=pm", "time.steps=10", "output.subhalos=false")
    runner.once(runner.write_config(PARENT), f"generate.per_side={side}", *by_mesh)
    runner.out.rename(runner.scratch / "deep_parent")
    config = runner.write_config('zoom = {parent = "deep_parent", halo = 10}\n')
    at_start = ("time.steps=0", "output.snapshots=false", "output.halos=false")
    table(
        "Finest lattice | Particles | Generating, s | Whole run, s | Peak, GB",
        (
            [side * refine, run.timings["particles"], run.total_ms("generate") / 1000]
            + [run.timings["wall_s"], run.timings["peak_device_bytes"] / 1e9]
            for refine in (4, 8, 16)
            for run in [runner.once(config, f"zoom.refine={refine}", *at_start)]
        ),
    )
