"""The bias of halos under f_nl, against Dalal et al.'s."""

import subprocess
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import ROOT, Runner, table

CAMB = ROOT / "configs" / "camb_z0.txt"
OMEGA_M, N_S, SIGMA8 = 0.31, 0.965, 0.8158
SURVEY = f"""
generate = {{spectrum = "{CAMB}", normalise = true, fixed = true}}
cosmology = {{omega_m = {OMEGA_M}, omega_b = 0.049, h = 0.68, n_s = {N_S}, sigma8 = {SIGMA8}}}
gravity = {{method = "treepm", softening = 0.12, tolerance = 0.005}}
time.steps = 64
output = {{snapshots = false, halo_masses = true}}
"""
SPACING = 2  # Mpc/h
TIMES = (0.5, 2 / 3)
F_NL = 200
COLLAPSE = 1.686
HUBBLE_LENGTH = 2997.92458
LARGEST_K = 0.06
# A dataset of masses, and the least of them in particles. The first are resolved halos.
SAMPLES = (("Group_M_Mean200", 100), ("GroupMass", 100), ("GroupMass", 20))

Positions = dict[tuple[float, str, int], NDArray[Any]]


def growth(a: float) -> float:
    """It is a in the matter era."""
    times = a * (np.arange(10_000) + 0.5) / 10_000
    rates = np.sqrt(OMEGA_M / np.append(times, a) ** 3 + 1 - OMEGA_M)
    return float(2.5 * OMEGA_M * rates[-1] * a * np.mean((times * rates[:-1]) ** -3))


def find_halos(runner: Runner, side: int, *settings: str) -> Positions:
    """Of each sample at each time, in units of the box."""
    box = [f"generate.per_side={side}", f"box.size={SPACING * side}"]
    times = [f"output.times={TIMES[0]}", f"time.end={TIMES[1]}"]
    runner.once(runner.write_config(SURVEY), *box, *times, *settings)
    particle = 27.7495 * OMEGA_M * SPACING**3
    found = {}
    for output, a in enumerate(TIMES):
        with h5py.File(runner.out / f"halos_{output:03}.hdf5") as file:
            centres = file["Group/GroupPos"][:] / (SPACING * side)
            for name, least in SAMPLES:
                found[a, name, least] = centres[file["Group"][name][:] > (least - 0.5) * particle]
    return found


class LongWaves:
    """The modes of a box up to LARGEST_K, with one of each conjugate pair."""

    def __init__(self, runner: Runner, box: float) -> None:
        most = int(LARGEST_K * box / (2 * np.pi))
        self.numbers = np.arange(-most, most + 1)
        k = 2 * np.pi / box * np.linalg.norm(np.meshgrid(*[self.numbers] * 3), axis=0).ravel()
        self.held = (np.arange(k.size) > k.size // 2) & (k <= LARGEST_K)
        self.k = k[self.held]
        table_k, table_power = np.loadtxt(CAMB, unpack=True)
        power = np.exp(np.interp(np.log(self.k), np.log(table_k), np.log(table_power)))
        self.transfer = np.sqrt(power / table_power[0] / (self.k / table_k[0]) ** N_S)

        side, file = 2 * most + 2, runner.scratch / "noise.npy"
        keys = [f"--set=generate.per_side={side}", f"--set=box.size={box}", "--overwrite"]
        command = [runner.binary, "generate", "--config", runner.write_config(SURVEY), *keys]
        subprocess.run([*map(str, command), "--noise", str(file)], check=True, capture_output=True)
        at = self.waves((np.arange(side) + 0.5) / side)
        noise = np.einsum("xyz,ix,jy,kz->ijk", np.load(file), at, at, at, optimize=True)
        self.linear_today = noise.ravel()[self.held] * np.sqrt(power / (side * box) ** 3)

    def waves(self, x: NDArray[Any]) -> NDArray[Any]:
        return np.exp(-2j * np.pi * np.outer(self.numbers, x))

    def contrast(self, positions: NDArray[Any]) -> NDArray[Any]:
        x, y, z = map(self.waves, positions.T)
        sums = np.ravel([(row * y) @ z.T for row in x])
        return np.asarray(sums[self.held] / len(positions))


@dataclass
class Change:
    """Half the difference of a pair's biases, mode by mode."""

    k: NDArray[Any]
    weights: NDArray[Any]
    found: NDArray[Any]
    expected: NDArray[Any]
    gaussian_bias: float

    def fit(self) -> tuple[float, float, float]:
        """The factor on Dalal et al.'s term, its error, and a term that does not depend on k."""
        (factor, constant), covariance = np.polyfit(
            self.expected, self.found, 1, w=np.sqrt(self.weights), cov=True
        )
        return factor, np.sqrt(covariance[0, 0]), constant


def measure_change(waves: LongWaves, a: float, pair: list[NDArray[Any]]) -> Change:
    linear = waves.linear_today * growth(a) / growth(1)
    above, below = ((waves.contrast(halos) / linear).real for halos in pair)
    weights = abs(linear) ** 2
    bias = float(np.average((above + below) / 2, weights=weights))
    poisson = (HUBBLE_LENGTH * waves.k) ** 2 * waves.transfer * growth(a) / (3 * OMEGA_M)
    return Change(
        waves.k, weights, (above - below) / 2, F_NL * COLLAPSE * (bias - 1) / poisson, bias
    )


def print_by_wave_number(change: Change) -> None:
    constant = change.fit()[2]
    rows = []
    for low, high in zip((0, 0.0125, 0.02, 0.03), (0.0125, 0.02, 0.03, LARGEST_K), strict=True):
        if (weights := change.weights * ((low < change.k) & (change.k <= high))).any():
            columns = (change.k, change.found, change.found - constant, change.expected)
            rows.append([float(np.average(each, weights=weights)) for each in columns])
    table("k, h/Mpc | Change of the bias | Less the constant | Dalal et al.", rows)


def f_nl_bias(runner: Runner, side: int = 384) -> None:
    """The bias of halos in a pair of runs with opposite f_nl, against Dalal et al.'s."""
    waves = LongWaves(runner, SPACING * side)
    pair = [find_halos(runner, side, f"generate.f_nl={f_nl}") for f_nl in (F_NL, -F_NL)]
    changes = {key: measure_change(waves, key[0], [each[key] for each in pair]) for key in pair[0]}
    print_by_wave_number(changes[TIMES[0], *SAMPLES[0]])

    # A long wave of the potential scales the short ones. So the exact amplitude is the response of
    # the halos' number to sigma8, which Dalal et al. take to be COLLAPSE (b - 1).
    step = 0.05
    more, fewer = (
        find_halos(runner, side // 2, f"cosmology.sigma8={SIGMA8 * np.exp(each)}")
        for each in (step, -step)
    )
    rows = []
    for key, change in changes.items():
        factor, error, constant = change.fit()
        response = np.log(len(more[key]) / len(fewer[key])) / (2 * step)
        rows.append(
            [1 / key[0] - 1, *key[1:], len(pair[0][key]), change.gaussian_bias]
            + [f"{factor:.2f} +- {error:.2f}", response / COLLAPSE / (change.gaussian_bias - 1)]
            + [constant]
        )
    table(
        "z | Mass | Least particles | Halos | Bias | Amplitude over Dalal et al.'s"
        " | The same from sigma8 | Constant",
        rows,
    )
