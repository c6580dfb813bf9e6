"""The pair forces. It times jzfmm too, if that is there."""

import importlib.metadata
import importlib.util
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.runner import Runner, example, header, table

TOLERANCES = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4)
SOFTENING = 1e-3
TO_TIME_1 = ("time.accuracy=0.025", "time.end=1")
WHOLE_RUN_TITLES = (
    "Run | Process, s | Loop | Walk | Sort and build | Mesh | Steps | Forces a particle"
    " | Bytes a particle | Last force error"
)

Vectors = NDArray[np.float32]
Curves = dict[str, list[tuple[str, float, float]]]  # By code: setting, error, ms.


def timings_of(runner: Runner, config: str, *settings: str) -> dict[str, Any]:
    run = runner.once(example(config), *settings)
    return run.timings | {"process_s": run.process_s, "step_ms": run.step_ms}


def force_error(runner: Runner) -> float:
    return float(runner.rows("diagnostics.csv")[-1]["force_error"])


def power_of(runner: Runner, index: int = 0) -> NDArray[np.float64]:
    return np.array([float(row["power"]) for row in runner.rows(f"power_00{index}.csv")])


def field_of(runner: Runner, name: str) -> Vectors:
    with h5py.File(runner.out / "snapshot_000.hdf5") as file:
        return np.asarray(file["PartType1"][name], dtype=np.float32)


def box(side: int, size: float, softening: float) -> tuple[str, ...]:
    return f"generate.per_side={side}", f"box.size={size}", f"gravity.softening={softening}"


def spectrum(mesh: int) -> tuple[str, ...]:
    return "output.power_spectrum=true", f"output.power_mesh={mesh}"


def direct(runner: Runner) -> None:
    """Direct summation of 2^20 particles."""
    header("Sources | Step, ms | Pairs a second")
    for name in ("shared", "soa", "constant", "readonly"):
        timings = timings_of(runner, "direct_million", f"pipeline.sources={name}", "time.steps=1")
        pairs = timings["particles"] ** 2 / timings["step_ms"] * 1e3
        print(f"| {name} | {timings['step_ms']:.0f} | {pairs:.3g} |")


def tree(runner: Runner) -> None:
    """A step of the tree, by the number of particles."""
    header("Particles | Step, ms | Sort | Build | Walk | Error | Bytes a particle")
    for count in (10**4, 3 * 10**4, 10**6, 10**7):
        steps = 300 if count < 10**6 else 10
        timings = timings_of(runner, "tree_cusp", f"generate.count={count}", f"time.steps={steps}")
        median = {stage["name"]: stage["median_ms"] for stage in timings["stages"]}
        parts = " | ".join(f"{median.get('tree_' + s, 0):.3g}" for s in ("sort", "build", "walk"))
        size = timings["peak_device_bytes"] / count
        error = force_error(runner)
        print(f"| {count} | {timings['step_ms']:.3g} | {parts} | {error:.1e} | {size:.0f} |")


def whole_run(runner: Runner, name: str, config: str, *settings: str) -> None:
    timings = timings_of(runner, config, *settings)
    total = {s["name"]: s["total_ms"] / 1e3 for s in timings["stages"] if s["in_loop"]}
    mesh = sum(total.get(stage, 0) for stage in ("reset", "deposit", "solve", "gather"))
    count = timings["particles"]
    print(
        f"| {name} | {timings['process_s']:.1f} | {timings['loop_ms'] / 1e3:.2f}"
        f" | {total['tree_walk']:.2f} | {total['tree_sort'] + total['tree_build']:.2f}"
        f" | {mesh:.2f} | {timings['steps']} | {timings['particle_forces'] / count:.0f}"
        f" | {timings['peak_device_bytes'] / count:.1f} | {force_error(runner):.1e} |",
        *timings["warnings"],
        flush=True,
    )


def whole_runs(runner: Runner) -> None:
    """Two boxes and a sphere, with the default steps."""
    header(WHOLE_RUN_TITLES)
    whole_run(runner, "treepm_box", "treepm_box")
    whole_run(runner, "128^3 in 16 Mpc/h", "treepm_box", *box(128, 16, 0.0025))
    whole_run(runner, "Hernquist", "tree_cusp", *TO_TIME_1)


def with_analyses(runner: Runner, side: int, *settings: str) -> list[object]:
    """`treepm_box` at another size, with subhalos and P(k)."""
    analyses = (f"output.{key}=true" for key in ("subhalos", "halo_masses", "power_spectrum"))
    run = runner.once(example("treepm_box"), *box(side, side, 0.04), *analyses, *settings)
    with h5py.File(runner.out / "halos_000.hdf5") as file:
        counts = [len(file["Group/GroupLen"]), len(file["Subhalo/SubhaloLen"])]
    times = run.timings["loop_ms"], run.total_ms("power_spectrum"), run.total_ms("halos")
    sizes = run.timings["peak_device_bytes"], run.host_bytes
    return [run.process_s, *(ms / 1e3 for ms in times), *counts, *map(run.per_particle, sizes)]


def billion(runner: Runner) -> None:
    """TreePM with 1024^3 particles, subhalos and P(k), in 20 shared steps. It wants 80 GB."""
    table(
        "Process, s | Loop | P(k) | Halos | Groups | Subhalos | Bytes a particle | On the host",
        [with_analyses(runner, 1024, "time.steps=20", "particles.precision=single")],
    )


def energy(runner: Runner) -> None:
    """What the steps and the tolerance cost a Hernquist sphere in energy."""
    header("Particles | Steps | Accuracy | Tolerance | Change of energy | Loop, s")
    for count, stepping, accuracy, tolerance in (
        (10**6, "shared", 0.025, 1e-3),
        (10**6, "shared", 0.006, 1e-3),
        (10**6, "shared", 0.025, 1e-4),
        (10**6, "individual", 0.025, 1e-3),
        (10**6, "individual", 0.025, 1e-4),
        (10**6, "individual", 0.0015, 1e-4),
        (10**5, "individual", 0.025, 1e-4),
    ):
        timings = timings_of(
            runner,
            "tree_cusp",
            *(*TO_TIME_1, f"generate.count={count}", f"time.stepping={stepping}"),
            *(f"time.accuracy={accuracy}", f"gravity.tolerance={tolerance}"),
        )
        first, last = (float(row["total"]) for row in runner.rows("diagnostics.csv"))
        print(
            f"| {count} | {stepping} | {accuracy} | {tolerance} | {(last - first) / -first:+.1e}"
            f" | {timings['loop_ms'] / 1e3:.2f} |"
        )


def worst(errors: NDArray[np.float64]) -> str:
    return f"{100 * errors[np.abs(errors).argmax()]:+.2f}"


def convergence(runner: Runner) -> None:
    """The defaults against much shorter steps and a finer tolerance, at z = 1 and 0.

    A second converged run of the smallest box, whose steps differ by 1 %, shows its chaos.
    """

    def measure(size: float, *keys: str) -> list[tuple[NDArray[np.float64], list[int]]]:
        softening = 0.04 if size == 128 else size / 6400
        outputs = (*spectrum(512), "output.halos=true", "output.times=[0.5, 1]")
        timings_of(runner, "treepm_box", *box(128, size, softening), *outputs, *keys)
        results = []
        for index in (0, 1):
            with h5py.File(runner.out / f"halos_00{index}.hdf5") as file:
                lengths = file["Group/GroupLen"][:]
            results.append((power_of(runner, index), [(lengths > n).sum() for n in (50, 200)]))
        return results

    header("Box | Run | z | P(k) to Nyquist, % | To twice that | Halos above 50 | Above 200")
    for size in (128, 32, 16):
        finer = (
            "gravity.tolerance=3e-4",
            f"time.stepping={'shared' if size == 128 else 'individual'}",
        )
        converged = measure(size, *finer, "time.accuracy=0.005")
        runs = {"defaults": measure(size)}
        if size == 16:
            runs["converged too"] = measure(size, *finer, "time.accuracy=0.0051")
        for name, run in runs.items():
            for z, (power, halos), (exact, expected) in zip((1, 0), run, converged, strict=True):
                errors = power / exact - 1
                print(
                    f"| {size} | {name} | {z} | {worst(errors[:64])} | {worst(errors[:128])}"
                    f" | {halos[0]} / {expected[0]} | {halos[1]} / {expected[1]} |",
                    flush=True,
                )


def seeds(runner: Runner, count: int = 20) -> None:
    """The mean error of P(k) over many small boxes, whose chaos averages out."""
    keys = (*box(32, 4, 0.0025), *spectrum(128), "output.times=[0.5, 1]")

    def powers(seed: int, *more: str) -> NDArray[np.float64]:
        timings_of(runner, "treepm_box", *keys, f"generate.seed={seed}", *more)
        return np.array([power_of(runner, index)[:32] for index in (0, 1)])

    finer = ("gravity.tolerance=3e-4", "time.accuracy=0.005")
    errors = np.array([powers(seed) / powers(seed, *finer) - 1 for seed in range(1, count + 1)])
    header("z | Mean error to Nyquist, % | To twice that")
    for index, z in enumerate((1, 0)):
        mean = 100 * errors[:, index].mean(axis=0)
        doubt = 100 * errors[:, index].std(axis=0, ddof=1) / np.sqrt(count)
        worst_shells = (np.abs(mean[:shells]).argmax() for shells in (16, 32))
        print(f"| {z} |", *(f"{mean[i]:+.2f} +- {doubt[i]:.2f} |" for i in worst_shells))


def lattice(runner: Runner) -> None:
    """128^3 particles against 256^3 of the same phases, at z = 3."""
    header("Spacing | Correction | To 1/4 of Nyquist, % | To 1/2")
    for spacing in (1, 4):
        keys = ("generate.seed=11", "time.end=0.25", *spectrum(256))
        timings_of(runner, "treepm_box", *box(256, 128 * spacing, spacing / 50), *keys)
        finer = power_of(runner)
        for correction in ("true", "false"):
            timings_of(
                runner,
                "treepm_box",
                *box(128, 128 * spacing, spacing / 25),
                *(*keys, f"gravity.lattice_correction={correction}"),
            )
            errors = power_of(runner) / finer - 1
            print(f"| {spacing} | {correction} | {worst(errors[:16])} | {worst(errors[:32])} |")


def relative_error(found: Vectors, exact: Vectors) -> float:
    return float(
        np.sqrt(np.square(found - exact).sum(dtype=float) / np.square(exact).sum(dtype=float))
    )


def jzfmm_curve(positions: Vectors, exact: Vectors) -> Iterator[tuple[str, float, float]]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax, fmm, config, data = map(
        importlib.import_module, ("jax", "jzfmm.fmm", "jzfmm.config", "jztree.data")
    )
    masses = jax.numpy.full(len(positions), 1 / len(positions), dtype="float32")
    particles = data.PosMass(pos=jax.numpy.asarray(positions), mass=masses)
    for order in (3, 4, 5):
        settings = config.FMMConfig(kernel=config.PlummerKernel(softening=SOFTENING), p=order)
        times = []
        for _ in range(6):  # The first compiles.
            start = time.perf_counter()
            field = jax.block_until_ready(fmm.fast_multipole_method.jit(particles, settings))
            times.append(1e3 * (time.perf_counter() - start))
        error = relative_error(np.asarray(field.force()), exact)
        yield f"p = {order}", error, statistics.median(times[1:])


def error_against_cost(runner: Runner) -> None:
    """The tree's error over all particles, against the tree at a tolerance of 1e-5."""

    def forces(tolerance: float, steps: int) -> tuple[Vectors, float]:
        timings = timings_of(
            runner,
            "tree_cusp",
            *("gravity.kernel=plummer", f"gravity.softening={SOFTENING}"),
            *(f"gravity.tolerance={tolerance}", f"time.steps={steps}", "output.times=[0]"),
            *("output.snapshots=true", "output.fields=['acceleration']"),
        )
        return field_of(runner, "Acceleration"), timings["step_ms"]

    exact, _ = forces(1e-5, 0)
    positions = field_of(runner, "Coordinates")
    print(f"\nThe reference itself errs by {force_error(runner):.1e}.")
    curves: Curves = {"gpusim": []}
    for tolerance in TOLERANCES:
        found, ms = forces(tolerance, 5)
        curves["gpusim"].append((f"{tolerance:g}", relative_error(found, exact), ms))
    header("Code | Setting | Error | ms")
    for setting, error, ms in curves["gpusim"]:
        print(f"| gpusim | {setting} | {error:.1e} | {ms:.3g} |", flush=True)
    if importlib.util.find_spec("jzfmm"):
        name = f"jzfmm {importlib.metadata.version('jzfmm')}"
        curves[name] = list(jzfmm_curve(positions, exact))
        for setting, error, ms in curves[name]:
            print(f"| {name} | {setting} | {error:.1e} | {ms:.3g} |")
    if runner.pictures:
        draw(curves, runner.pictures / "error_against_cost.png")


def draw(curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.semilogy([p[2] for p in points], [p[1] for p in points], "o-", label=name)
        for setting, error, ms in points:
            axes.annotate(setting, (ms, error), (5, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel="ms a force evaluation", ylabel="rms error over rms force", xlim=(0, None))
    axes.set_title("A Hernquist sphere of $10^7$ particles")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)
