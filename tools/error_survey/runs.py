"""Makes many small runs, on the GPU and the cores at once, and keeps what they measured."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from .cases import Case, Settings


def toml_pairs(config: Settings) -> list[str]:
    return [f"{key} = {json.dumps(value)}" for key, value in config.items() if value is not None]


def read_output(out: Path, index: int, time: float) -> Settings:
    rows = np.genfromtxt(out / f"power_{index:03}.csv", delimiter=",", names=True)
    columns = {"k", "power", "error", "trusted"} & set(rows.dtype.names or ())
    found: Settings = {"time": time} | {name: rows[name].tolist() for name in columns}
    if (halos := out / f"halos_{index:03}.hdf5").exists():
        with h5py.File(halos) as file:
            masses = np.sort(file.get("Group/Group_M_Crit200", []))
        found["masses"] = [float(f"{mass:.4g}") for mass in masses[:-3000:-1]]
    return found


def read_run(out: Path) -> Settings:
    if not (out / "timings.json").exists():
        return {}
    timings = json.loads((out / "timings.json").read_text())
    plan = tomllib.loads((out / "config.toml").read_text())
    times = sorted({*plan["output"]["times"], plan["time"]["end"]})
    return {
        "plan": plan,
        "outputs": [read_output(out, index, time) for index, time in enumerate(times)],
    } | {
        name: timings[name] for name in ("loop_ms", "forces", "device", "warnings", "failed_checks")
    }


def suits_a_core(run: Settings) -> bool:
    side = run.get("generate.per_side") or np.inf
    if run.get("gravity.method") != "pm":
        return bool(side <= 32)
    return bool(run["time.steps"] * (4 * side**3 + run["gravity.mesh"] ** 3) < 1.3e8)


@dataclass
class Store:
    """A folder with a file for each case, and in that a line of JSON for each run."""

    folder: Path
    binary: Path

    def read(self, number: int) -> list[Settings]:
        file = self.folder / f"case_{number}.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def dry_run(self, case: Case, run: Settings) -> str | None:
        """What the program says of a run on one core; None if it refuses."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "run.toml")
            config = case.config(file.parent, run) | {"pipeline.device": "cpu"}
            file.write_text("\n".join(toml_pairs(config)))
            done = subprocess.run(
                [self.binary, "--config", file, "--dry-run"],
                capture_output=True,
                text=True,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )
        return done.stdout if done.returncode == 0 else None

    def measure(self, jobs: list[tuple[Case, list[Settings]]]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) - 2)) as cores:
            small = [
                cores.submit(self._sweep, case, [run], "cpu")
                for case, runs in jobs
                for run in filter(suits_a_core, runs)
            ]
            for case, runs in jobs:
                if large := [run for run in runs if not suits_a_core(run)]:
                    self._sweep(case, large, "auto")
            for each in small:
                each.result()

    def _sweep(self, case: Case, runs: list[Settings], device: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            members = ", ".join(f"{{{', '.join(toml_pairs(run))}}}" for run in runs)
            shared = case.config(folder, runs[0] if len(runs) == 1 else {})
            lines = toml_pairs(shared | {"pipeline.device": device})
            (folder / "run.toml").write_text("\n".join([*lines, f"sweep.members = [{members}]"]))
            done = subprocess.run(
                [self.binary, "sweep", "--config", folder / "run.toml"],
                capture_output=True,
                text=True,
                env=os.environ | ({"OMP_NUM_THREADS": "1"} if device == "cpu" else {}),
            )
            if done.returncode == 2:
                print(f"case {case.number}: {done.stderr}", file=sys.stderr)
            text = ""
            for index, run in enumerate(runs):
                found = read_run(folder / "out" / f"member_{index:03}")
                text += json.dumps({"run": run} | found) + "\n"
        with (self.folder / f"case_{case.number}.jsonl").open("ab", buffering=0) as file:
            file.write(text.encode())
