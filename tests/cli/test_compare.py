"""gpusim compare, on stored timings and on changed copies of them."""

import json
import re

import pytest

from batch import BOX
from runner import ROOT

RUN = ROOT / "tests/released/finished/gadget/out"
BENCH = ROOT / "tests/released/bench/out"
TIMINGS = json.loads((RUN / "timings.json").read_text())


def with_solve(gpusim, name, facts=None, **figures):
    """The stored timings, with other figures for the solve."""
    figures = {"variant": "", "calls": 20, "median_ms": 2} | figures
    stages = [each | figures if each["name"] == "solve" else each for each in TIMINGS["stages"]]
    (gpusim.folder / name).write_text(json.dumps(TIMINGS | {"stages": stages} | (facts or {})))
    return name


def row(run, label):
    (line,) = (line for line in run.stdout.splitlines() if line.startswith(f"{label}  "))
    return line.removeprefix(label).split()


@pytest.mark.parametrize("pair", [(RUN, RUN / "timings.json"), (BENCH, BENCH / "bench.json")])
def test_a_released_file_is_the_same_as_itself(gpusim, pair):
    out = gpusim.command("compare", *pair, "--threshold=0").stdout
    assert "are the same" in out
    assert re.search(r"^deposit.* 1\.000 ", out, re.M)
    assert out.endswith("no stage\n")


@pytest.mark.parametrize(
    ("figures", "options", "status", "cells"),
    [
        ({"median_ms": 2.4, "noise_ms": 0.04}, [], 3, ["1.200", "2.5%", "slower"]),
        ({"median_ms": 2.4, "noise_ms": 0.04}, ["--threshold", "20"], 0, ["1.200", "2.5%"]),
        ({"median_ms": 2.4, "noise_ms": 0.4}, [], 0, ["1.200", "20.1%"]),
        ({"median_ms": 2.08, "noise_ms": 0}, [], 0, ["1.040", "1.5%"]),
        ({"median_ms": 2.08, "noise_ms": 0}, ["--threshold=2"], 3, ["1.040", "1.5%", "slower"]),
        ({"median_ms": 1, "noise_ms": 0}, [], 0, ["0.500", "1.5%", "faster"]),
        ({"median_ms": 4, "calls": 1}, [], 0, ["2.000", "-"]),
    ],
)
def test_a_stage_is_slower_only_beyond_threshold_and_noise(gpusim, figures, options, status, cells):
    a, b = with_solve(gpusim, "a.json", noise_ms=0.03), with_solve(gpusim, "b,2.json", **figures)
    run = gpusim.command("compare", a, b, *options, status=status)
    assert row(run, "solve")[2:] == cells
    assert run.stdout.endswith(": solve\n" if status else "no stage\n")


def test_differences_and_unmatched_stages_are_listed(gpusim):
    facts = {"particles": 7, "device_name": "Other card", "commit": "abc", "state_hash": "00"}
    a, b = with_solve(gpusim, "a.json"), with_solve(gpusim, "b.json", facts)
    (gpusim.folder / b).write_text((gpusim.folder / b).read_text().replace('"solve"', '"other"'))
    run = gpusim.command("compare", a, b)
    for key, value in facts.items():
        assert f"  {key}: {TIMINGS.get(key, 'unknown')} | {value}\n" in run.stdout
    assert (row(run, "solve")[:2], row(run, "other")[:2]) == (["2.000", "-"], ["-", "2.000"])


def test_a_slower_row_of_a_benchmark_is_found(gpusim):
    bench = json.loads((BENCH / "bench.json").read_text())
    slow = next(each for each in bench["steps"] if "skipped" not in each)
    slow |= dict.fromkeys(["min_ms", "median_ms", "max_ms"], 3 * slow["max_ms"] + 1)
    (gpusim.folder / "slow.json").write_text(json.dumps(bench))
    run = gpusim.command("compare", BENCH, "slow.json", status=3)
    assert run.stdout.endswith(f"noise: {slow['layout']}: {slow['order']}\n")


def test_two_runs_are_paired_across_their_variants(gpusim):
    a, b = (gpusim.run(BOX | {"pipeline.deposit": name}) for name in ("tiled", "atomic"))
    run = gpusim.command("compare", a.out, b.out, "--threshold=1e5")
    assert "They differ in\n  pipeline.deposit: tiled | atomic\n\n" in run.stdout
    assert row(run, "deposit (tiled | atomic)")[3].endswith("%")
    assert a.timings["commit"] in gpusim.command("--version").stdout
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", a.timings["date"])


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        ([RUN], "", "takes two"),
        ([RUN, BENCH], "", "with a benchmark"),
        ([RUN, "."], "", "neither a file"),
        ([RUN, RUN, "--threshold=fast"], "", "expected a percentage"),
        ([RUN, "b"], "step,stage", "parse error"),
        ([RUN, "b"], "{}", "'schema' not found"),
        ([RUN, "b"], '{"schema": 2}', "its schema is 2"),
        ([RUN, "b"], json.dumps(TIMINGS | {"stages": [3]}), "cannot be read as"),
        ([RUN, "b"], "[" * 200_000 + "]" * 200_000, "cannot be read as"),
        ([RUN, "b"], " " * 2**21, "over 1 MiB"),
        (
            [RUN, "b"],
            '{"schema": 1, "steps": 1, "state": ' + "[" * 400_000 + "]" * 400_000 + "}",
            "nested over",
        ),
    ],
    ids=range(11),
)
def test_what_cannot_be_compared_is_refused_with_the_cause(gpusim, arguments, text, cause):
    (gpusim.folder / "b").write_text(text)
    assert cause in gpusim.command("compare", *arguments, status=2).error
