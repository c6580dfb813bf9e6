"""Zooms against a box that is fine throughout."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import Runner, table

Catalogue = dict[str, NDArray[Any]]
PARENT = """
generate = {{per_side = {side}, seed = 3}}
box.size = {box}
cosmology.omega_m = 0.31
output = {{halo_masses = true, subhalos = true}}
"""
REFINE = 4
ROWS = (0, 3, 10, 30, 100)


def catalogue(folder: Path) -> Catalogue:
    with h5py.File(folder / "halos_000.hdf5") as file:
        halos = {name: values[:] for name, values in file["Group"].items()}
        return halos | {"Vmax": file["Subhalo/SubhaloVmax"][:][halos["GroupFirstSub"]]}


def zoomed_halo(runner: Runner) -> tuple[int, str]:
    """Its row, and the distance of the nearest heavy particle, by the last run's log."""
    log = (runner.scratch / "log").read_text()
    row, nearest = re.findall(r"the halo is row (\d+) .* is at (\S+) R200c", log)[0]
    return int(row), nearest


def differences(halos: Catalogue, row: int, others: Catalogue, box: float) -> list[float]:
    """Of M200c and Vmax, from those of the nearest of `others` with a like mass."""
    offsets = (others["GroupPosMinPot"] - halos["GroupPosMinPot"][row] + box / 2) % box - box / 2
    is_heavy = others["GroupMass"] > halos["GroupMass"][row] / 3
    same = np.argmin(np.where(is_heavy, np.linalg.norm(offsets, axis=1), np.inf))
    return [halos[name][row] / others[name][same] - 1 for name in ("Group_M_Crit200", "Vmax")]


def run_parent(runner: Runner, side: int, box: float) -> Path:
    """Returns the config of a zoom into it."""
    runner.once(runner.write_config(PARENT.format(side=side, box=box)))
    parent = runner.out.rename(runner.scratch / f"parent_{side}_{box}")
    return runner.write_config(f'zoom.parent = "{parent}"\n')


def zooms(runner: Runner, side: int = 256) -> None:
    """Five zooms against a box of 256^3 particles, with and without its lattice correction."""
    config = runner.write_config(PARENT.format(side=side, box=side))
    box_s = runner.once(config).timings["wall_s"]
    boxes = [catalogue(runner.out)]
    runner.once(config, "gravity.lattice_correction=false")
    boxes.append(catalogue(runner.out))

    config = run_parent(runner, side // REFINE, side)
    rows, found = [], []
    for halo in ROWS:
        seconds = runner.once(config, f"zoom.halo={halo}", f"zoom.refine={REFINE}").timings[
            "wall_s"
        ]
        halos, (row, nearest) = catalogue(runner.out), zoomed_halo(runner)
        found.append([each for box in boxes for each in differences(halos, row, box, side)])
        mass = 1e10 * float(halos["Group_M_Crit200"][row])
        rows.append([halo, mass, *map("{:+.1%}".format, found[-1]), nearest, seconds / box_s])
    medians = map("{:.1%}".format, np.median(np.abs(found), axis=0))
    table(
        "Halo | M200c, Msun/h | M200c | Vmax | Uncorrected box: M200c | Vmax"
        f" | Nearest heavy, R200c | Time over the box's {box_s:.3g} s",
        [*rows, ["Median size", "", *medians, "", ""]],
    )


def deep_zooms(runner: Runner, side: int = 256, halo: int = 3000) -> None:
    """One cluster of a box of 1000 Mpc/h, on lattices of up to 4096^3."""
    config = run_parent(runner, side, 1000 * side / 256)

    def measure(refine: int) -> list[object]:
        run = runner.once(config, f"zoom.halo={halo}", f"zoom.refine={refine}")
        halos, (row, nearest) = catalogue(runner.out), zoomed_halo(runner)
        cost = [run.total_ms("generate") / 1000, run.timings["wall_s"]]
        cost.append(run.timings["peak_device_bytes"] / 1e9)
        found = [1e10 * float(halos["Group_M_Crit200"][row]), round(halos["Vmax"][row]), nearest]
        return [side * refine, run.timings["particles"], *cost, *found]

    table(
        "Finest lattice | Particles | Generating, s | Whole run, s | Peak, GB | M200c, Msun/h"
        " | Vmax, km/s | Nearest heavy, R200c",
        map(measure, (4, 8, 16)),
    )
