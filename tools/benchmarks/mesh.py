"""The mesh step."""

import os
from pathlib import Path

import h5py
import numpy as np

from benchmarks.runner import STANDARD, Run, Runner, cube, example, table

PROBLEMS = ["standard", "standard_array", "fine_mesh", "small", "billion"]
# Bytes a particle that each stage of the standard step cannot avoid.
FLOOR_BYTES = {"reset": 4, "deposit": 8, "solve": 32, "gather+kick+drift": 52}


def loop_stages(run: Run) -> list[float]:
    deposit = run.stage_ms("deposit", "carry")
    others = (deposit if stage == "deposit" else run.stage_ms(stage) for stage in FLOOR_BYTES)
    return [run.stage_ms("order", "permute"), *others]


def steps(runner: Runner) -> None:
    """The standard problem and its kin. It wants 80 GB."""
    configs = {name: example(name) for name in PROBLEMS}
    runs = {name: runner.median(config) for name, config in configs.items()}
    timings = runs["standard"].timings
    print(f"\n{timings['device_name']}, copying at {timings['copy_gb_per_s']:.0f} GB/s")
    table(
        "Config | Step, ms | Order | Reset | Deposit | Solve | Push | Stages over loop",
        (
            [name, run.step_ms, *loop_stages(run), f"{sum(loop_stages(run)) / run.step_ms:.3f}"]
            for name, run in runs.items()
        ),
    )
    table(
        "Config | Peak bytes a particle | Predicted | 2LPT, ms | Process, s",
        (
            [
                name,
                run.per_particle(run.timings["peak_device_bytes"]),
                run.per_particle(runner.predicted_bytes(configs[name])),
                run.total_ms("generate"),
                run.process_s,
            ]
            for name, run in runs.items()
        ),
    )
    if runner.pictures:
        draw(runs["standard"], runner.pictures / "stages.png")


def forces(runner: Runner) -> None:
    """The standard problem with wider clouds, other forces, extended positions and disorder."""
    default = ("gravity.assignment=pcs", "gravity.green=corrected")
    extended = "particles.precision=extended"
    settings = {
        "CIC": (),
        "CIC, traced": ("output.trace=true",),
        "TSC": ("gravity.assignment=tsc",),
        "PCS": ("gravity.assignment=pcs",),
        "The default force": default,
        "CIC, extended": (extended,),
        "The default force, extended": (*default, extended),
        "CIC on a 1024^3 mesh": ("gravity.mesh=1024",),
        "The default force on that": (*default, "gravity.mesh=1024"),
        "float3, scattered each step": (
            "pipeline.layout=float3",
            "pipeline.order=random",
            "pipeline.permute=scatter",
        ),
    }
    table(
        "With | Step, ms | Order | Reset | Deposit | Solve | Push | Bytes a particle",
        (
            [
                name,
                run.step_ms,
                *loop_stages(run),
                run.per_particle(run.timings["peak_device_bytes"]),
            ]
            for name, keys in settings.items()
            for run in [runner.median(STANDARD, *keys)]
        ),
    )


def small(runner: Runner) -> None:
    """Steps that do not fill the GPU."""
    runs = {side: runner.once(STANDARD, *cube(side), "time.steps=200") for side in (32, 64, 128)}
    table(
        "Side | Step, ms | Order | Reset | Deposit | Solve | Push",
        ([side, run.step_ms, *loop_stages(run)] for side, run in runs.items()),
    )


def clustered(runner: Runner) -> None:
    """Half of 512^3 particles in a ball 4 cells wide, from rest through two free-fall times."""
    side = 512
    count = side**3
    random = np.random.default_rng(1)
    positions = random.random((3, count), dtype=np.float32) * side
    ball = random.standard_normal((3, count // 2), dtype=np.float32)
    ball *= 2 * np.cbrt(random.random(count // 2, dtype=np.float32)) / np.linalg.norm(ball, axis=0)
    positions[:, : count // 2] = side / 2 + ball
    with h5py.File(runner.scratch / "ball.h5", "w") as file:
        file.update(zip("xyz", positions, strict=True))
    free_fall = np.pi / 2 * np.sqrt(2**3 / count)
    config = runner.scratch / "ball.toml"
    config.write_text(
        f'input.file = "ball.h5"\nbox.size = {side}\ngravity.mesh = {side}\n'
        'gravity.method = "pm"\ngravity.green = "plain"\n'
        f"time.end = {2 * free_fall}\ntime.steps = 20\noutput.snapshots = false\n"
    )
    single = "particles.precision=single"
    cases = {"nothing": (), "single": (single,), "cudaArray": (single, "pipeline.reset=surface")}
    runs = {name: runner.once(config, *keys) for name, keys in cases.items()}
    table(
        "Half in a ball, with | Step, ms | Order | Reset | Deposit | Solve | Push",
        ([name, run.step_ms, *loop_stages(run)] for name, run in runs.items()),
    )


def cpu(runner: Runner) -> None:
    """The standard problem at 128^3, by the number of threads."""
    cores = len(os.sched_getaffinity(0))
    counts = [n for n in (1, 2, 4, 8, 16, 32, 64) if n <= cores]
    runs = {
        n: runner.median(STANDARD, *cube(128), "pipeline.device=cpu", threads=n) for n in counts
    }
    print(f"\n{runs[1].timings['device_name']}, 128^3")
    table(
        "Threads | Step, ms | Order | Reset | Deposit | Solve | Push | Speed-up | Step over solve",
        (
            [n, run.step_ms, *loop_stages(run)]
            + [runs[1].step_ms / run.step_ms, run.step_ms / run.stage_ms("solve")]
            for n, run in runs.items()
        ),
    )


def draw(standard: Run, path: Path) -> None:
    from matplotlib.figure import Figure

    timings = standard.timings
    ms_per_byte = 1e-6 * timings["particles"] / timings["copy_gb_per_s"]
    floors = [0.0, *(size * ms_per_byte for size in FLOOR_BYTES.values())]
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(floors))
    for offset, label, colour, values in (
        (-0.2, f"measured: {standard.step_ms:.2f} ms", "#2b6cb0", loop_stages(standard)),
        (0.2, f"floor: {sum(floors):.2f} ms", "#a0aec0", floors),
    ):
        bars = axes.barh(places + offset, values, 0.4, label=label, color=colour)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.set_yticks(places, ["order", *FLOOR_BYTES])
    axes.invert_yaxis()
    axes.set(xlabel="ms a step", title=f"The standard step on the {timings['device_name']}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)
