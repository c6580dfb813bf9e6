"""What `gpusim bench` measures and says. No test here depends on how long anything takes."""

import json
import re

import numpy as np
import pytest

from batch import BOX
from particles import read_snapshot, relative_error, separation

SMALL = BOX | {"generate.per_side": 11, "box.size": 20, "gravity.mesh": None}
TREEPM = {"gravity.method": "treepm", "gravity.softening": 0.1}


def bench(gpusim, config, *options):
    config = {"pipeline.device": "cpu", "output.dir": "bench"} | config
    printed = gpusim.command("bench", "--config", gpusim.write_config(config), *options).stdout
    return printed, json.loads((gpusim.folder / "bench" / "bench.json").read_text())


def timed(rows):
    return [row for row in rows if "skipped" not in row]


def test_a_late_snapshot_has_every_stage_beside_its_ceiling(gpusim, device):
    late = gpusim.run(SMALL).snapshots[-1].rename(gpusim.folder / "<b>late.hdf5")
    keys = {"input.file": late, "pipeline.device": device} | TREEPM
    printed, report = bench(gpusim, keys, "--seconds=0", "--only=step,analyses")
    assert report["state"] == {"source": str(late), "time": 1}
    assert f"State: the particles of {late} at a = 1\n" in printed
    assert "&lt;b&gt;late.hdf5 at a = 1" in (gpusim.folder / "bench" / "bench.html").read_text()

    rows = {row["stage"]: row for row in report["method_stages"]}
    by_memory = ["reset", "deposit", "solve", "tree_sort", "tree_build", "gather", "kick+drift"]
    by_memory += ["diagnostics", "image", "power_spectrum", "halos"]
    for name in by_memory:
        row = rows[name]
        assert row["bound"] == "memory"
        assert row["share_of_ceiling"] == pytest.approx(row["gb_per_s"] / report["copy_gb_per_s"])
    walk = rows["tree_walk"]
    assert walk["bound"] == "arithmetic"
    rate = 1e3 * walk["multiply_adds"] / walk["median_ms"]
    assert walk["share_of_ceiling"] == pytest.approx(rate / report["multiply_adds_per_s"])


def test_direct_summation_counts_its_pairs(gpusim):
    keys = {"generate.kind": "plummer", "generate.count": 301, "gravity.method": "direct"}
    keys |= {"gravity.softening": 0.1, "gravity.kernel": "plummer", "time.end": 1}
    printed, report = bench(gpusim, keys, "--seconds=0", "--only=step")
    assert "State: generated particles at t = 0\n" in printed
    rows = {row["stage"]: row for row in report["method_stages"]}
    assert rows["direct"]["multiply_adds"] == 13 * 301**2


def test_it_says_where_the_time_ran_out_before_the_noise_was_low(gpusim):
    printed, cut_short = bench(gpusim, SMALL, "--noise=0", "--seconds=0", "--only=layout")
    assert all(row["is_noisy"] == (row["noise_ms"] > 0) for row in timed(cut_short["steps"]))
    assert "%?" in printed


def test_a_filter_leaves_its_rows_and_the_configs_own(gpusim):
    _, report = bench(
        gpusim, SMALL, "--seconds=0", "--only=layout=aos,order=random", "--only=deposit"
    )
    assert {(row["layout"], row["order"]) for row in report["steps"]} == {
        (layout, order) for layout in ("soa", "aos") for order in ("tiles", "random")
    }
    assert {row["stage"] for row in report["stages"]} == {"order", "deposit"}
    assert report["probes"] == report["method_stages"] == report["precisions"] == []


def test_a_range_of_sizes_keeps_the_cells_to_a_particle(gpusim):
    config = gpusim.write_config(SMALL | {"gravity.mesh": 22, "output.dir": "bench"})
    printed = gpusim.command(
        "bench", "--config", config, "--seconds=0", "--only=step", "--sizes=4..12"
    ).stdout
    for side in (4, 8, 12):
        report = json.loads((gpusim.folder / f"bench/size_{side}/bench.json").read_text())
        assert (report["particles"], report["mesh"]) == (side**3, 2 * side)
    assert re.search(r"^Particles +64 +512 +1728 *\nstep: ", printed, re.M)


def test_the_precisions_errors_are_those_between_their_snapshots(gpusim, device):
    config = SMALL | {"pipeline.device": device, "output.precision": "double"}
    _, report = bench(gpusim, config, "--seconds=0", "--only=precision")
    rows = {row["precision"]: row for row in report["precisions"]}
    single, extended = (
        read_snapshot(gpusim.run(config | {"particles.precision": name}).snapshots[-1])
        for name in ("single", "extended")
    )
    moved = separation(single.positions, extended.positions, 20)
    rms = np.sqrt(np.mean(np.sum(moved**2, axis=1)))
    assert rows["single"]["position_error"] == pytest.approx(rms / (20 / 11), rel=0.01)
    assert rows["single"]["velocity_error"] == pytest.approx(
        relative_error(single.velocities, extended.velocities), rel=0.01
    )
    assert rows["extended"]["force_error"] == 0 < rows["single"]["force_error"]
    assert rows["extended"]["bytes_per_particle"] >= rows["single"]["bytes_per_particle"] + 12


def test_precisions_are_compared_only_under_the_same_gravity(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 50, "time.end": 0.01}
    _, report = bench(gpusim, config, "--seconds=0", "--only=precision")
    rows = {row["precision"]: row for row in report["precisions"]}
    assert "gravity.softening" in rows["single"]["skipped"]


@pytest.mark.parametrize(
    "option",
    [
        "--noise=-1",
        "--seconds=soon",
        "--only=fast",
        "--only=layout=big",
        "--sizes=8..4",
        "--sizes=8,",
    ],
)
def test_a_bad_option_is_refused_by_name(gpusim, option):
    refused = gpusim.command("bench", "--config", gpusim.write_config(SMALL), option, status=2)
    assert option.replace("=", " ", 1) in refused.error
