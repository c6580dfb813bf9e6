"""Holds what the runs of a case stated to their true errors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .cases import Case, Floats, Settings, held_out_outputs
from .runs import Store


def errors(run: Settings, reference: Settings) -> Iterator[tuple[Settings, Floats]]:
    """Each output, with the largest true error of P(k) up to each of its bins."""
    for output in run["outputs"]:
        truth = min(reference["outputs"], key=lambda each: abs(each["time"] - output["time"]))
        ratio = np.array(output["power"]) / truth["power"][: len(output["power"])]
        yield output, np.maximum.accumulate(np.abs(ratio - 1))


def error_up_to(k: float, run: Settings, reference: Settings) -> float:
    return max(
        float(error[max(int(np.searchsorted(output["k"], k, side="right")) - 1, 0)])
        for output, error in errors(run, reference)
    )


def estimated_seconds(dry_run: str | None) -> float:
    """On one core. Such small runs would hide their cost behind a GPU's latency."""
    number, unit = re.findall(r"or (\S+) (s|min|h) on 1 core", dry_run or "")[0]
    return float(number) * {"s": 1, "min": 60, "h": 3600}[unit]


@dataclass
class Verdict:
    shares: list[float]  # For each trusted row of a spectrum: the true error over the stated one.
    used: list[float]  # For each plan: its true error over accuracy.power.
    costs: list[float]  # For each: its cost over that of the cheapest run by hand that would do.


def judge(store: Store, case: Case) -> Verdict:
    runs = [run for run in store.read(case.number) if "outputs" in run]
    reference = max(runs, key=lambda run: run["plan"]["generate"]["per_side"])
    runs.remove(reference)
    verdict = Verdict([], [], [])
    for run in runs:
        for output, error in errors(run, reference):
            if "trusted" in output:
                verdict.shares += list((error / output["error"])[np.array(output["trusted"]) > 0])

    outputs = held_out_outputs(case).items()
    by_hand = [r for r in runs if "accuracy" not in r["plan"] and outputs <= r["run"].items()]
    seconds = [estimated_seconds(store.dry_run(case, run["run"])) for run in by_hand]
    for run in (run for run in runs if "accuracy" in run["plan"]):
        power, k = (run["plan"]["accuracy"][name] for name in ("power", "k"))
        verdict.used.append(error_up_to(k, run, reference) / power)
        enough = [
            cost
            for cost, other in zip(seconds, by_hand, strict=True)
            if error_up_to(k, other, reference) <= power
        ]
        if enough and run["run"]["generate.per_side"]:
            verdict.costs.append(estimated_seconds(store.dry_run(case, run["run"])) / min(enough))
    return verdict
