"""Several ranks. It needs mpirun."""

from dataclasses import replace
from pathlib import Path

from benchmarks.runner import STANDARD, Run, Runner, cube, example, table

ZOOM = """
gravity = {method = "treepm", softening = [0.015, 0.04, 0.1, 0.2]}
time = {end = 1, accuracy = 0.02}
output.snapshots = false
"""


def ranks(runner: Runner) -> None:
    """The standard problem, and TreePM with the same integrator, on 256^3 particles."""
    treepm = ["generate.per_side=256", "box.size=256", "gravity.method=treepm"]
    treepm += ["gravity.assignment=pcs", "gravity.softening=0.03"]
    for name, settings, counts in (("pm", [], (0, 1, 2, 4)), ("treepm", treepm, (0, 4))):
        runs = {}
        for count in counts:
            launcher = ("mpirun", "--bind-to", "none", "-n", str(count)) if count else ()
            repeats = runner.repeats if count < 2 else 1
            own = replace(runner, launcher=launcher, repeats=repeats)
            runs[count] = own.median(STANDARD, *settings).timings
        table(
            f"{name}: ranks | Step, ms | Peak on a rank, GB | Of the plain run's",
            (
                [count or "no mpirun", run["loop_ms"] / run["forces"], peak / 1e9, f"{share:.1%}"]
                for count, run in runs.items()
                for peak in [run["peak_device_bytes"]]
                for share in [peak / runs[0]["peak_device_bytes"]]
            ),
        )
        keys = ("min_ms", "mean_ms", "max_ms")
        forces = runs[4]["forces"]
        table(
            "A step on 4 ranks | Least ms | Mean | Greatest | MB that a rank sends",
            (
                [stage["name"], *(stage[key] / forces for key in keys)]
                + [stage["mean_bytes"] / forces / 1e6 if "exchange" in stage["name"] else ""]
                for stage in runs[4]["stages"]
                if stage["in_loop"]
            ),
        )


def on_four(runner: Runner, config: Path, *settings: str) -> Run:
    launcher = ("mpirun", "--bind-to", "none", "-n", "4")
    return replace(runner, launcher=launcher).once(config, *settings, threads=1)


def migration(runner: Runner) -> None:
    """The share of ordering and migration in a mesh step, on four ranks of one core each."""
    rows = []
    for name, force in (("plain CIC", "gravity.green=plain"), ("PCS", "gravity.assignment=pcs")):
        run = on_four(runner, STANDARD, *cube(256), force, "pipeline.device=cpu")
        own = {s["name"]: s["mean_ms"] for s in run.timings["stages"] if s["in_loop"]}
        own = {stage: ms for stage, ms in own.items() if not stage.startswith("exchange")}
        ordering = sum(own.get(stage, 0) for stage in ("order", "permute", "migrate", "balance"))
        work = sum(own.values())
        rows.append([name, work / run.timings["forces"], f"{ordering / work:.1%}"])
    table("256^3 particles | A rank's own work, ms a step | Ordering and migration", rows)


def balance(runner: Runner) -> None:
    """The busiest of four ranks over the mean, on one core each. --zoom adds a zoom."""
    box: tuple[str, ...] = ("generate.per_side=32", "box.size=16", "gravity.softening=0.02")
    problems = {"32^3 in 16 Mpc/h": (example("treepm_box"), box)}
    if runner.zoom:
        problems["The zoom"] = (runner.write_config(ZOOM), (f"input.file={runner.zoom}",))
    rows = []
    for name, (config, keys) in problems.items():
        for balances in ("false", "true"):
            settings = (*keys, f"gravity.balance_slabs={balances}", "pipeline.device=cpu")
            timings = on_four(runner, config, *settings).timings
            rows.append([name, balances, timings["busiest_over_mean"], timings["loop_ms"] / 1e3])
    table("Problem | balance_slabs | Busiest over mean | Loop, s", rows)
