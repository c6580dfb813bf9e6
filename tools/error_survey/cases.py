"""The seeded universes of the survey, and the runs that are made of each."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Settings = dict[str, Any]
Floats = NDArray[np.float64]
KINDS = ("lcdm", "power_law", "varied", "warm", "lcdm", "neutrinos", "varied")
FIRST_LARGE = 200  # From this case on, boxes hold rare halos, and the reference is a fine mesh.


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(f"{low * (high / low) ** rng.random():.3g}")


def one_of(rng: np.random.Generator, *values: Any) -> Any:
    return values[rng.integers(len(values))]


@dataclass
class Case:
    number: int
    kind: str
    keys: Settings
    times: list[float]
    table: Floats | None = None  # Rows of k and P(k), before they are normalised.

    @property
    def side(self) -> int:
        """Of the runs that are planned. The reference has four times as many."""
        return 128 if self.number >= FIRST_LARGE else 48

    @property
    def is_held_out(self) -> bool:
        """No coefficient is fitted to such a case."""
        return self.number % 3 == 2

    def config(self, folder: Path, changes: Settings) -> Settings:
        keys = self.keys | {"output.snapshots": False, "output.power_spectrum": True} | changes
        if self.table is None:
            return keys
        file = folder / f"spectrum_{self.number}.txt"
        if not file.exists():
            np.savetxt(file, self.table)
        return keys | {"generate.spectrum": str(file), "generate.normalise": True}

    def until(self, last: int, with_earlier: bool) -> Settings:
        earlier = self.times[:last] if with_earlier else []
        return {"time.end": self.times[last], "output.times": earlier}


def make_case(number: int) -> Case:
    rng = np.random.default_rng([1, number])
    kind = KINDS[number % len(KINDS)]
    spacing = log_uniform(rng, 0.4, 16)
    cosmology: Settings = {"omega_m": 0.3, "sigma8": 0.8}
    if kind in ("varied", "neutrinos"):
        cosmology = {
            "omega_m": log_uniform(rng, 0.15, 0.5),
            "sigma8": log_uniform(rng, 0.6, 1.1),
            "n_s": log_uniform(rng, 0.8, 1.2),
            "h": log_uniform(rng, 0.55, 0.85),
        }
        neutrinos = {"t_cmb": 2.7255, "m_nu": [log_uniform(rng, 0.05, 0.33)] * 3}
        other = one_of(rng, {"w0": -0.7}, {"w0": -1.3}, {"omega_lambda": 0}, {"t_cmb": 2.7255})
        cosmology |= neutrinos if kind == "neutrinos" else other
    k = np.geomspace(1e-5, 1e4, 1000)
    power = None
    if kind == "power_law":
        index = (0, -2, -1, -1.5, -0.5, -2.3)[number // len(KINDS) % 6]
        cosmology, power = {"omega_m": 1, "sigma8": 1}, k**index
        spacing = round(6 * log_uniform(rng, 1, 3) ** (-2 / (index + 3)), 3)
    if kind == "warm":  # A cold shape, whose amplitude is halved near the Nyquist frequency.
        spacing = log_uniform(rng, 0.4, 3)
        q, half = k / 0.17, log_uniform(rng, 0.4, 2) * np.pi / spacing
        cold = np.log(1 + 2.34 * q) / (2.34 * q)
        cold /= (1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4) ** 0.25
        power = k**0.96 * (cold * (1 + 0.168 * (k / half) ** 2.24) ** -4.46) ** 2
    keys = {f"cosmology.{name}": value for name, value in cosmology.items()}
    keys |= {"generate.seed": 100 + number}
    keys["generate.fixed"] = one_of(rng, True, False)
    times = one_of(rng, [0.25, 0.5, 1.0], [0.125, 0.333, 1.0])
    if kind != "power_law" and spacing < 0.7:
        times = [0.1, 0.25, 0.5]
    case = Case(number, kind, keys, [0.06, *times], None if power is None else np.c_[k, power])
    keys["box.size"] = case.side * spacing
    return case


def reference(case: Case) -> Settings:
    side = 4 * case.side
    is_large = case.number >= FIRST_LARGE
    run = mesh_run(side, 2, 140) if is_large else tree_run(case, side, 1 / 16, 0.025, 1e-3)
    start = 0.004 if case.kind == "power_law" else 0.0125
    return run | case.until(3, True) | {"generate.order": 3, "time.start": start}


def mesh_run(side: int, cells: float, steps: int) -> Settings:
    return {
        "generate.per_side": side,
        "gravity.method": "pm",
        "gravity.mesh": round(cells * side),
        "time.steps": steps,
        "time.integrator": "bullfrog",
    }


def tree_run(
    case: Case, side: int, softening: float, accuracy: float | None, force: float
) -> Settings:
    """`softening` is in spacings."""
    return {
        "generate.per_side": side,
        "gravity.method": "treepm",
        "gravity.softening": softening * case.keys["box.size"] / side,
        "gravity.tolerance": force,
        "time.accuracy": accuracy,
        "output.halo_masses": True,
    }


def random_mesh_run(rng: np.random.Generator, case: Case) -> Settings:
    is_large = case.number >= FIRST_LARGE
    side = one_of(rng, *((96, 128, 128) if is_large else (16, 24, 32, 48, 48, 64, 64)))
    run = mesh_run(side, one_of(rng, 1, 1, 2, 2, 3, 4, 6), round(log_uniform(rng, 3, 160)))
    if rng.random() < 0.7:
        return run
    changes: Settings = one_of(
        rng,
        {"gravity.green": "plain", "gravity.assignment": one_of(rng, "cic", "tsc", "pcs")},
        {"gravity.green": "corrected", "gravity.assignment": one_of(rng, "cic", "tsc")},
        {"gravity.mesh": side // 2},
        {"time.integrator": one_of(rng, "leapfrog", "fastpm")},
        {"time.integrator": one_of(rng, "leapfrog", "bullfrog"), "time.spacing": "log"},
        {"time.start": one_of(rng, 0.005, 0.01, 0.05)},
        {"time.start": one_of(rng, 0.005, 0.01, 0.05)},
        {"generate.order": one_of(rng, 1, 3)},
    )
    return run | changes


def random_tree_run(rng: np.random.Generator, case: Case, side: int) -> Settings:
    accuracy = log_uniform(rng, 0.012, 0.5)
    force = 1e-3 if accuracy < 0.05 else 3e-3
    run = tree_run(case, side, log_uniform(rng, 0.025, 0.2), accuracy, force)
    steps = round(log_uniform(rng, 10, 200))
    fixed = {"time.accuracy": None, "time.steps": steps, "time.integrator": "bullfrog"}
    as_file = {"gravity.lattice_correction": False}
    changes: Settings = one_of(rng, {}, {}, {}, {}, fixed, as_file, as_file)
    return run | changes


def calibration_runs(case: Case) -> list[Settings]:
    rng = np.random.default_rng([2, case.number])
    runs = [
        random_mesh_run(rng, case)
        | case.until(one_of(rng, 0, 1, 1, 2, 2, 3, 3, 3), rng.random() < 0.4)
        for _ in range(80)
    ]
    if case.number >= FIRST_LARGE:
        runs = runs[:50]
    else:
        sides = (16, 24, 24, 32, 32, 32, 48, 48, 64, 96)
        runs += [random_tree_run(rng, case, side) | case.until(3, True) for side in sides]
    return runs + fixed_tree_runs(case)


def fixed_tree_runs(case: Case) -> list[Settings]:
    rng = np.random.default_rng([3, case.number])
    return [
        tree_run(case, side, log_uniform(rng, 0.03, 0.15), None, 3e-3)
        | {"time.steps": round(log_uniform(rng, 25, 300)), "time.integrator": "bullfrog"}
        | case.until(one_of(rng, 2, 3, 3), True)
        for side in ((96, 128) if case.number >= FIRST_LARGE else (24, 32, 32, 48, 64, 96))
    ]


def held_out_outputs(case: Case) -> Settings:
    return case.until(*((3, False), (1, False), (3, True), (2, False))[case.number // 3 % 4])


def runs_by_hand(case: Case) -> list[Settings]:
    """What a plan's cost is compared with."""
    counts = (2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135)
    runs = [mesh_run(case.side, cells, steps) for cells, steps in product((1, 2, 3, 4, 5), counts)]
    trees = ((0.1, 0.3, 3e-3), (0.06, 0.1, 3e-3), (0.04, 0.025, 1e-3), (0.025, 0.012, 1e-3))
    runs += [tree_run(case, case.side, *tree) for tree in trees]
    return [run | held_out_outputs(case) for run in runs]


def stated_accuracies(case: Case) -> list[Settings]:
    """Some leave the number of particles open."""
    rng = np.random.default_rng([4, case.number])
    nyquist = np.pi * case.side / case.keys["box.size"]
    return [
        held_out_outputs(case)
        | {
            "generate.per_side": None if index % 4 == 3 else case.side,
            "accuracy.power": one_of(rng, 0.005, 0.01, 0.01, 0.02, 0.05),
            "accuracy.k": float(f"{nyquist * log_uniform(rng, 0.08, 0.6):.3g}"),
        }
        for index in range(16)
    ]
