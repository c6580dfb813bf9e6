"""The variants, as `gpusim bench` times them, and how far `gpusim compare` can be trusted."""

import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.runner import STANDARD, Runner, cube, example


def bench(runner: Runner, config: Path, *settings: str) -> None:
    command = runner.command(config, settings)
    command.insert(1, "bench")
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lines = (line for line in printed.splitlines() if "not part of this" not in line)
    print(f"\n{config.name}", *settings, "\n```", "\n".join(lines), "```", sep="\n", flush=True)


def mesh_variants(runner: Runner) -> None:
    """bench for the standard problem."""
    bench(runner, STANDARD, "pipeline.layout=float3")


def pair_variants(runner: Runner) -> None:
    """bench for the tree, for direct summation, and for TreePM on a snapshot at z = 0."""
    bench(runner, example("tree_cusp"))
    bench(runner, example("direct_million"), "generate.count=262144")
    box = ("box.size=256", "generate.per_side=256")
    runner.once(STANDARD, *box, "output.snapshots=true")
    late = 'input.file = "late.hdf5"\ngravity = {method = "treepm", softening = 0.04}\n'
    shutil.move(runner.out / "snapshot_000.hdf5", runner.scratch / "late.hdf5")
    bench(runner, runner.write_config(late))


def is_flagged(runner: Runner, a: Path, b: Path) -> bool:
    command = [str(runner.binary), "compare", str(a), str(b)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode not in (0, 3):
        raise RuntimeError(process.stderr)
    return process.returncode == 3


def compare(runner: Runner, tries: int = 20) -> None:
    """Each of 20 standard runs against the one before; then with each stage's times 20 % longer."""
    before, after, slowed = (runner.scratch / f"{name}.json" for name in ("a", "b", "slowed"))
    before.write_text(json.dumps(runner.once(STANDARD).timings))
    false_alarms = found = slowdowns = 0
    for _ in range(tries):
        timings = runner.once(STANDARD).timings
        after.write_text(json.dumps(timings))
        false_alarms += is_flagged(runner, before, after)
        for stage in timings["stages"]:
            if not stage["in_loop"] or stage["calls"] < 3:
                continue
            slower = stage | {key: 1.2 * stage[key] for key in ("median_ms", "noise_ms")}
            slowed.write_text(json.dumps(timings | {"stages": [slower]}))
            found += is_flagged(runner, before, slowed)
            slowdowns += 1
        after.replace(before)
    print(f"\ncompare flagged {false_alarms} of {tries} equal pairs,", end=" ")
    print(f"and {found} of {slowdowns} slower stages")


def analyses(runner: Runner) -> None:
    """The spectrum, the halos and a picture of the standard problem at z = 0, with their files."""
    keys = ("output.power_spectrum=true", "output.halos=true", "output.images=true")
    for side in (256, 512):
        run = runner.once(STANDARD, *cube(side), *keys, "output.times=[0.99, 1]")
        medians = {stage["name"]: stage["median_ms"] for stage in run.timings["stages"]}
        times = (f"{name} {medians[name]:.1f} ms" for name in ("power_spectrum", "halos", "image"))
        print(f"{side}^3:", ", ".join(times))
