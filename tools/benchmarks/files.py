"""Snapshots, tables and sweeps."""

import os
import subprocess
import time
from collections.abc import Callable

import numpy as np

from benchmarks.runner import STANDARD, Runner, example, table


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def disk(runner: Runner) -> None:
    """A snapshot against dd, both through the page cache."""
    snapshot = runner.scratch / "snapshot.hdf5"
    copy = runner.scratch / "plain"
    config = runner.scratch / "load.toml"
    config.write_text('input.file = "snapshot.hdf5"\ntime.steps = 0\noutput.snapshots = false\n')

    def dd(source: object, target: object) -> None:
        size = [f"count={snapshot.stat().st_size}", "iflag=count_bytes", "bs=16M", "status=none"]
        subprocess.run(["dd", f"if={source}", f"of={target}", *size], check=True)

    rows = []
    for name in ("gadget", "arrays"):
        os.sync()
        writing = runner.once(STANDARD, "output.snapshots=true", f"output.format={name}")
        (runner.scratch / "out" / "snapshot_000.hdf5").rename(snapshot)
        os.sync()
        plain_write = seconds_of(lambda: dd("/dev/zero", copy))
        copy.unlink()
        plain_read = min(seconds_of(lambda: dd(snapshot, "/dev/null")) for _ in range(2))
        loading = runner.once(config)
        gigabytes = snapshot.stat().st_size / 1e9
        snapshot.unlink()
        load = loading.total_ms("labels", "load", "convert") / 1e3
        speeds = [writing.total_ms("write") / 1e3, plain_write, load]
        rows.append(
            [name, *(gigabytes / seconds for seconds in (*speeds, plain_read))]
            + [run.per_particle(run.host_bytes) for run in (writing, loading)]
        )
    table(
        "Format | Write, GB/s | dd | Load, GB/s | dd | Host bytes a particle, writing | Loading",
        rows,
    )


def small_snapshots(runner: Runner) -> None:
    """The size of a small snapshot, and the time that it takes to write."""
    rows = []
    for config, *keys in (
        ("small",),
        ("treepm_box", "time.steps=20"),
        ("tree_cusp", "time.steps=0"),
    ):
        for precision in ("auto", "small"):
            run = runner.once(
                example(config), *keys, "output.snapshots=true", f"output.precision={precision}"
            )
            size = (runner.out / "snapshot_000.hdf5").stat().st_size
            rows.append([config, precision, run.per_particle(size), run.total_ms("write") / 1e3])
    table("Config | Precision | Bytes a particle | Writing, s", rows)


def text(runner: Runner) -> None:
    """Particles from a CSV file of seven columns."""
    config = runner.write_config('input.file = "rows.csv"\nbox.size = 1\ntime.steps = 0\n')
    rows = []
    for count in (10**6, 10**7):
        values = np.random.default_rng(1).random((count, 7))
        titles = "x,y,z,vx,vy,vz,mass"
        np.savetxt(runner.scratch / "rows.csv", values, "%.8e", ",", header=titles, comments="")
        run = runner.once(config, "output.snapshots=false", "gravity.mesh=32")
        rows.append([count, run.total_ms("start", "labels", "load") / 1e3])
    table("Rows | Read, s", rows)


def sweep(runner: Runner) -> None:
    """configs/sweep.toml."""
    command = runner.command(example("sweep"), [f"output.dir={runner.scratch}/sweep"])
    command.insert(1, "sweep")
    seconds = seconds_of(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"\nconfigs/sweep.toml: {seconds:.1f} s")
