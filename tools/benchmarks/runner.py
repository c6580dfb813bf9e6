"""Runs the program, and prints tables."""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def example(name: str) -> Path:
    return ROOT / "configs" / f"{name}.toml"


STANDARD = example("standard")


@dataclass
class Run:
    timings: dict[str, Any]
    process_s: float
    host_bytes: int

    @property
    def step_ms(self) -> float:
        return float(self.timings["loop_ms"] / self.timings["forces"])

    def total_ms(self, *stages: str) -> float:
        return float(sum(s["total_ms"] for s in self.timings["stages"] if s["name"] in stages))

    def stage_ms(self, *stages: str) -> float:
        return float(self.total_ms(*stages) / self.timings["forces"])

    def per_particle(self, amount: float) -> str:
        return f"{amount / self.timings['particles']:.1f}"


@dataclass
class Runner:
    binary: Path
    scratch: Path
    repeats: int
    pictures: Path | None = None  # The folder to draw into.
    zoom: Path | None = None  # Initial conditions.
    launcher: tuple[str, ...] = ()

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def rows(self, name: str) -> list[dict[str, str]]:
        with (self.out / name).open() as file:
            return list(csv.DictReader(file))

    def write_config(self, text: str) -> Path:
        path = self.scratch / "run.toml"
        path.write_text(text)
        return path

    def command(self, config: Path, settings: Iterable[str]) -> list[str]:
        keys = [f"--set={setting}" for setting in (f"output.dir={self.out}", *settings)]
        return [*self.launcher, str(self.binary), "--config", str(config), "--overwrite", *keys]

    def once(self, config: Path, *settings: str, threads: int | None = None) -> Run:
        env = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
        log = self.scratch / "log"
        start = time.perf_counter()
        with log.open("w") as stream:
            command = self.command(config, settings)
            process = subprocess.Popen(command, stdout=stream, stderr=stream, env=env)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(log.read_text())
        timings = json.loads((self.out / "timings.json").read_text())
        return Run(timings, seconds, usage.ru_maxrss * 1024)

    def median(self, config: Path, *settings: str, threads: int | None = None) -> Run:
        """The run with the median step, and the median time of all for the process."""
        runs = [self.once(config, *settings, threads=threads) for _ in range(self.repeats)]
        if len({run.timings["state_hash"] for run in runs}) != 1:
            sys.exit(f"{config}: the runs ended with different hashes")
        middle = sorted(runs, key=lambda run: run.step_ms)[len(runs) // 2]
        middle.process_s = statistics.median(run.process_s for run in runs)
        return middle

    def predicted_bytes(self, config: Path) -> int:
        command = [*self.command(config, ()), "--dry-run"]
        plan = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return int(re.findall(r"peak device memory: (\d+)", plan)[0])


def header(titles: str) -> None:
    print(f"\n| {titles} |\n" + "|---" * (titles.count("|") + 1) + "|")


def table(titles: str, rows: Iterable[Iterable[object]]) -> None:
    header(titles)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def cube(side: int) -> list[str]:
    return [f"generate.per_side={side}", f"gravity.mesh={side}", f"box.size={side}"]
