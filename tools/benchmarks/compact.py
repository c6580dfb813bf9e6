"""Compact particles."""

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import Run, Runner, example, table

CONFIG = example("compact")
PRECISIONS = {
    "Floats": ("particles.precision=single",),
    "12 bytes": ("particles.bytes=12",),
    "8 bytes": ("particles.bytes=8",),
}
NO_PICTURES = "output.images=false"


def lattice(side: int, spacing: float = 1) -> tuple[str, str]:
    return f"generate.per_side={side}", f"box.size={side * spacing}"


def read_power(runner: Runner) -> NDArray[np.float64]:
    """Its k and its power, in two rows."""
    rows = runner.rows("power_000.csv")
    return np.array([[float(row[name]) for row in rows] for name in ("k", "power")])


def costs(run: Run) -> list[object]:
    return [
        run.step_ms,
        *(run.stage_ms(stage) for stage in ("deposit", "solve", "gather+kick+drift")),
        *(run.total_ms(stage) / 1000 for stage in ("generate", "power_spectrum", "diagnostics")),
        run.process_s,
        run.per_particle(run.timings["peak_device_bytes"]),
    ]


COSTS = "Step, ms | Deposit | Solve | Push | 2LPT, s | P(k), s | Energies, s | Process, s | Bytes"


def compact(runner: Runner) -> None:
    """The default force on 512^3 compact particles, beside floats."""
    table(
        f"Particles | {COSTS}",
        (
            [name, *costs(runner.median(CONFIG, *lattice(512), NO_PICTURES, *keys))]
            for name, keys in PRECISIONS.items()
        ),
    )


def compact_errors(runner: Runner) -> None:
    """The largest change of P(k) by compact particles, up to the Nyquist frequency."""

    def errors(side: int, spacing: float, steps: int) -> list[str]:
        keys = (*lattice(side, spacing), f"time.steps={steps}", f"output.power_mesh={side}")
        spectra = []
        for precision in PRECISIONS.values():
            runner.once(CONFIG, *keys, NO_PICTURES, *precision)
            spectra.append(read_power(runner)[1])
        return [f"{np.abs(power / spectra[0] - 1).max():.1e}" for power in spectra[1:]]

    table(
        "Side | Spacing, Mpc/h | Steps | 12 bytes | 8 bytes",
        (
            [side, spacing, steps, *errors(side, spacing, steps)]
            for side, spacing in ((250, 0.5), (36, 2.0), (36, 8.0))
            for steps in (10, 50, 200)
        ),
    )


def beside_a_quarter(runner: Runner, side: int, size: int) -> list[object]:
    """A run's costs, and how far its long waves are from those of a quarter of the side."""
    runner.once(CONFIG, *lattice(side // 4, 4), "particles.precision=single", NO_PICTURES)
    coarse = read_power(runner)
    run = runner.once(CONFIG, *lattice(side), f"particles.bytes={size}", "output.image_size=512")
    fine = read_power(runner)
    if runner.pictures and side == 2048:
        shutil.copy(runner.out / "density_000.png", runner.pictures / "compact_density.png")
        draw({f"{side}^3, compact": fine, f"{side // 4}^3": coarse}, runner.pictures)
    long = np.count_nonzero(coarse[0] < 0.05)
    return [side, size, *costs(run), f"{np.abs(fine[1, :long] / coarse[1, :long] - 1).max():.1e}"]


LARGE = f"Side | Compact bytes | {COSTS} | P(k < 0.05) from a quarter's"


def compact_largest(runner: Runner) -> None:
    """The largest compact lattices for 80 GB."""
    table(LARGE, (beside_a_quarter(runner, *case) for case in ((1664, 12), (1856, 8))))


def compact_2048(runner: Runner) -> None:
    """2048^3 compact particles. It wants the 141 GB of an H200."""
    table(LARGE, [beside_a_quarter(runner, 2048, 12)])


def draw(spectra: dict[str, NDArray[np.float64]], folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for (label, (k, power)), style in zip(spectra.items(), ("-", "--"), strict=True):
        axes.loglog(k, power, style, label=label)
    axes.set(xlabel="k, h/Mpc", ylabel="P(k), (Mpc/h)^3")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(folder / "compact_power.png", dpi=120)
