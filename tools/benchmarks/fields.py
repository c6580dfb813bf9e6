"""Halo bias under f_nl, and zooms against a box that is fine throughout."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import ROOT, Run, Runner, table

Catalogue = dict[str, NDArray[Any]]
CAMB = ROOT / "configs" / "camb_z0.txt"
SURVEY = f"""
generate = {{per_side = 512, spectrum = "{CAMB}"}}
box.size = 1000
cosmology = {{omega_m = 0.31, omega_b = 0.049, h = 0.68, n_s = 0.965}}
output = {{snapshots = false, halos = true, min_members = 100}}
"""
PARENT = """
generate = {{per_side = {side}, seed = 3}}
box.size = {box}
cosmology.omega_m = 0.31
output = {{halo_masses = true, subhalos = true}}
"""
REFINE = 4


def generate(runner: Runner, config: Path, *arguments: object) -> None:
    command = [runner.binary, "generate", "--config", config, "--overwrite", *arguments]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def catalogue(folder: Path) -> Catalogue:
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
        return np.array([(row * y) @ z.T / x.shape[1] for row in x])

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


@dataclass
class ZoomStudy:
    """A parent in `folder`, and a box that is as fine as its zooms, with a spacing of 1 Mpc/h."""

    folder: Path
    side: int  # Of the fine box.

    def run_box(self, runner: Runner, name: str, side: int) -> Run:
        run = runner.once(runner.write_config(PARENT.format(side=side, box=self.side)))
        runner.out.rename(self.folder / name)
        return run

    def run_zoom(self, runner: Runner, row: int) -> Run:
        zoom = f'zoom = {{parent = "{self.folder}/parent", halo = {row}, refine = {REFINE}}}'
        run = runner.once(runner.write_config(zoom))
        runner.out.rename(self.folder / str(row))
        return run

    def distances(self, points: NDArray[Any], to: NDArray[Any]) -> NDArray[Any]:
        offsets = (points - to + self.side / 2) % self.side - self.side / 2
        return np.asarray(np.linalg.norm(offsets, axis=1))

    def same_halo(self, halos: Catalogue, other: Catalogue, row: int) -> int:
        distances = self.distances(halos["GroupPosMinPot"], other["GroupPosMinPot"][row])
        is_heavy = halos["GroupMass"] > other["GroupMass"][row] / 3
        return int(np.argmin(np.where(is_heavy, distances, np.inf)))

    def compare(self, row: int) -> list[object]:
        parent, box, zoom = (catalogue(self.folder / name) for name in ("parent", "box", str(row)))
        ours = self.same_halo(zoom, parent, row)
        (mass, vmax), (box_mass, box_vmax) = (
            (halos["Group_M_Crit200"][i], halos["SubhaloVmax"][halos["GroupFirstSub"][i]])
            for halos, i in ((zoom, ours), (box, self.same_halo(box, zoom, ours)))
        )
        with h5py.File(self.folder / str(row) / "snapshot_000.hdf5") as file:
            fine = len(file["PartType1/Coordinates"])
            heavy = np.vstack([file[f"PartType{kind}/Coordinates"][:] for kind in (2, 3)])
        nearest = self.distances(heavy, zoom["GroupPosMinPot"][ours]).min()
        changes = [f"{mass / box_mass - 1:+.1%}", f"{vmax / box_vmax - 1:+.1%}"]
        radius = zoom["Group_R_Crit200"][ours]
        return [row, f"{1e10 * box_mass:.2g}", fine, *changes, float(nearest / radius)]


def measure_zooms(runner: Runner, side: int, rows: tuple[int, ...]) -> None:
    study = ZoomStudy(runner.scratch / f"zooms_{side}", side)
    study.folder.mkdir()
    study.run_box(runner, "parent", side // REFINE)
    box_s = study.run_box(runner, "box", side).timings["wall_s"]
    table(
        "Halo | M200c, Msun/h | Fine particles | M200c | Vmax | Nearest heavy, R200c"
        f" | Time over the box's {box_s:.3g} s",
        (
            [*study.compare(row), seconds / box_s]
            for row in rows
            for seconds in [study.run_zoom(runner, row).timings["wall_s"]]
        ),
    )


def zooms(runner: Runner) -> None:
    """Five zooms each against boxes of 128^3 and 256^3 particles."""
    measure_zooms(runner, 128, (0, 2, 5, 10, 20))
    measure_zooms(runner, 256, (0, 3, 10, 30, 100))


def deep_zooms(runner: Runner) -> None:
    """Making the particles of a zoom, up to a lattice of 4096^3."""
    side = 256
    by_mesh = ("gravity.method=pm", "time.steps=10", "output.subhalos=false")
    runner.once(runner.write_config(PARENT.format(side=side, box=50)), *by_mesh)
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
