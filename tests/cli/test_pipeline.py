"""Choosing variants from outside: the list, the config, the tuner and the benchmark."""

import json
import re
import tomllib

import h5py
import numpy as np
import pytest

from batch import BOX, ONE_STEP
from runner import ROOT

COUNT = 5003
NAMED_IN_THE_DOCS = {
    "layout": {"float3", "float4", "float2_float", "aos", "soa", "aosoa"},
    "convert": {"kernel", "staged", "memcpy2d"},
    "order": {"input", "random", "morton", "tiles"},
    "permute": {"gather", "scatter"},
    "reset": {"surface", "copy_linear", "copy_array", "memset"},
    "deposit": {"atomic", "tiled"},
    "gather": {"global", "texture", "tiled"},
    "sources": {"shared", "soa", "constant", "readonly"},
    "bodies": {"float4", "soa"},
    "nodes": {"split", "aos", "soa"},
    "walk": {"dynamic", "even", "queue"},
}
OF_THE_TREE = {"bodies", "nodes", "walk"}
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "", "SLURM_STEP_GPUS": ""}


@pytest.fixture
def variants(gpusim):
    return json.loads(gpusim.command("list", "--json").stdout)


def write_clustered(path, rows=slice(None)):
    random = np.random.default_rng(3)
    positions = random.uniform(0, 10, (3, COUNT))
    positions[:, ::2] = random.normal(0, 0.3, positions[:, ::2].shape)
    columns = dict(zip(["x", "y", "z"], positions, strict=True))
    columns |= {name: random.normal(0, 1, COUNT) for name in ("vx", "vy", "vz")}
    columns |= {"mass": 10 ** random.uniform(-4, -1, COUNT), "id": random.permutation(COUNT)}
    with h5py.File(path, "w") as file:
        file.update({name: values[rows] for name, values in columns.items()})


@pytest.fixture
def clustered(tmp_path):
    write_clustered(tmp_path / "in.h5")
    return {
        "input.file": "in.h5",
        "box.size": 10,
        "gravity.method": "pm",
        "gravity.mesh": 36,
        "time.end": 0.3,
        "time.steps": 10,
    }


def test_list_names_every_variant_with_its_devices(gpusim, variants):
    text = gpusim.command("list").stdout
    for stage, names in NAMED_IN_THE_DOCS.items():
        assert names <= {variant["name"] for variant in variants[stage]}
        for variant in variants[stage]:
            assert variant["description"] in text
            assert set(variant["devices"]) <= {"cpu", "gpu"}
        for kind in ("cpu", "gpu"):
            assert sum(kind in variant["default_on"] for variant in variants[stage]) == 1
    assert {v["name"]: v["devices"] for v in variants["reset"]}["surface"] == ["gpu"]


def test_each_variant_writes_the_same_snapshots(gpusim, clustered, variants, device):
    """Run n takes the nth variant of every stage; the unit tests cover the combinations."""
    usable = {
        stage: [variant["name"] for variant in listed if device in variant["devices"]]
        for stage, listed in variants.items()
    }
    config = clustered | {
        "pipeline.device": device,
        "output.times": [0.1],
        "output.fields": ["acceleration", "density"],
        "output.format": "arrays",
    }
    results = []
    for n in range(max(map(len, usable.values()))):
        chosen = {stage: names[n % len(names)] for stage, names in usable.items()}
        run = gpusim.run(config | {f"pipeline.{stage}": name for stage, name in chosen.items()})
        assert chosen.items() <= run.timings["pipeline"].items()
        with h5py.File(run.snapshots[0]) as file:
            data = [file[name][:].tobytes() for name in ("x", "vy", "az", "id", "density")]
        results.append((run.state_hash, data))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("precision", ["single", "extended"])
@pytest.mark.parametrize("method", ["tree", "treepm"])
def test_the_trees_variants_keep_the_bits_of_individual_steps(
    gpusim, variants, device, method, precision
):
    config = {
        "generate.kind": "hernquist",
        "generate.count": 14001 if device == "gpu" else 1501,
        "gravity.softening": 0.01,
        "time.end": 0.03,
    }
    if method == "treepm":
        config = BOX | {
            "generate.per_side": 13,
            "box.size": 7,
            "gravity.softening": 0.03,
            "time.end": 0.17,
            "time.steps": None,
        }
    config |= {
        "gravity.method": method,
        "particles.precision": precision,
        "pipeline.device": device,
    }
    results = set()
    for n in range(3):
        keys = {}
        for stage in (*OF_THE_TREE, "order"):
            names = [each["name"] for each in variants[stage] if device in each["devices"]]
            keys[f"pipeline.{stage}"] = names[n % len(names)]
        run = gpusim.run(config | keys)
        walk = next(stage for stage in run.timings["stages"] if stage["name"] == "tree_walk")
        assert walk["variant"] == keys["pipeline.walk"]
        results.add((run.state_hash, walk["multiply_adds"]))
    assert len(results) == 1


def test_the_tuner_tries_the_trees_variants(gpusim, device):
    config = {"generate.kind": "hernquist", "generate.count": 3001, "gravity.method": "tree"}
    config |= {"gravity.softening": 0.01, "time.end": 0.01, "pipeline.device": device}
    pinned = {
        f"pipeline.{stage}": min(names)
        for stage, names in NAMED_IN_THE_DOCS.items()
        if stage in ("layout", "order", "permute")
    }
    tuned = gpusim.run(config | pinned | {"pipeline.tune": True})
    assert "tuning on 3001 particles" in tuned.stderr
    assert tuned.state_hash == gpusim.run(config).state_hash


def test_tuning_ends_at_a_time_limit(gpusim, clustered):
    stopped = gpusim.run(clustered | {"pipeline.tune": True}, *ONE_STEP, status=75)
    assert "tuning ends early" in stopped.stderr


def test_neither_threads_nor_the_order_of_rows_change_the_hash(gpusim, clustered, tmp_path):
    expected = gpusim.run(clustered, env={"OMP_NUM_THREADS": "1"}).state_hash
    assert gpusim.run(clustered, env={"OMP_NUM_THREADS": "3"}).state_hash == expected
    write_clustered(tmp_path / "in.h5", np.random.default_rng(1).permutation(COUNT))
    assert gpusim.run(clustered).state_hash == expected


@pytest.mark.parametrize(("every", "shuffles"), [(0, 1), (1, 11), (4, 3)])
def test_shuffle_every_sets_how_often_the_order_is_drawn(gpusim, clustered, every, shuffles):
    run = gpusim.run(clustered | {"pipeline.order": "random", "pipeline.shuffle_every": every})
    assert {s["name"]: s["calls"] for s in run.timings["stages"]}["permute"] == shuffles


def test_a_gpu_variant_is_an_error_on_the_cpu_and_replaced_under_auto(gpusim, clustered):
    config = clustered | {"pipeline.reset": "surface", "pipeline.gather": "texture"}
    refused = gpusim.run(config, status=2)
    assert re.search(r"pipeline\.(reset|gather).*only on a GPU", refused.error)
    assert not refused.out.exists()

    run = gpusim.run(config | {"pipeline.device": "auto"}, env=NO_GPU)
    assert run.timings["device"] == "cpu"
    assert run.timings["pipeline"]["reset"] == "memset"
    assert run.timings["pipeline"]["gather"] == "global"
    assert "in its place" in run.stderr


def test_tuning_keeps_pinned_keys_and_the_bits_and_records_its_choice(gpusim, clustered, device):
    config = clustered | {"pipeline.device": device, "gravity.mesh": 80}
    tuned = gpusim.run(config | {"pipeline.tune": True, "pipeline.deposit": "atomic"})
    recorded = tomllib.loads((tuned.out / "config.toml").read_text())["pipeline"]
    assert recorded["deposit"] == "atomic"
    assert all(recorded[stage] == tuned.timings["pipeline"][stage] for stage in NAMED_IN_THE_DOCS)
    assert "tune" in [stage["name"] for stage in tuned.timings["stages"]]
    assert tuned.state_hash == gpusim.run(config).state_hash


@pytest.mark.parametrize(
    ("method", "idle"),
    [
        ("pm", {"sources", *OF_THE_TREE}),
        ("direct", {"reset", "deposit", "gather", *OF_THE_TREE}),
        ("tree", {"reset", "deposit", "gather", "sources"}),
    ],
)
def test_bench_covers_the_list_and_its_advice_is_a_config(
    gpusim, clustered, variants, device, method, idle
):
    config = clustered | {"pipeline.device": device, "output.dir": "bench"}
    if method != "pm":
        write_clustered(gpusim.folder / "in.h5", slice(500))
        config |= {"gravity.method": method, "gravity.softening": 0.1}
    printed = gpusim.command("bench", "--config", gpusim.write_config(config), "--seconds=0").stdout
    report = json.loads((gpusim.folder / "bench" / "bench.json").read_text())

    layouts = variants.pop("layout")
    rows = {(row["stage"], row["variant"]): row for row in report["stages"]}
    for stage, listed in variants.items():
        acts = stage not in idle
        for variant in listed:
            is_timed = "median_ms" in rows[stage, variant["name"]]
            assert is_timed == (acts and device in variant["devices"])
        assert sum(rows[stage, variant["name"]].get("winner", 0) for variant in listed) == acts
    assert len(report["steps"]) == len(layouts) * (len(variants["order"]) if method == "pm" else 1)
    for row in report["steps"] + report["probes"]:
        assert 0 < row["min_ms"] <= row["median_ms"] <= row["max_ms"]

    advice = tomllib.loads(printed[printed.index("[pipeline]") :])["pipeline"]
    assert advice == report["pipeline"]
    assert all(
        row["winner"]
        for (stage, name), row in rows.items()
        if stage not in idle and advice[stage] == name
    )
    assert [row["layout"] for row in report["steps"] if row["winner"]] == [advice["layout"]]
    assert all(row["share_of_ceiling"] <= 1.1 for row in report["probes"])
    run = gpusim.run(config | {f"pipeline.{stage}": name for stage, name in advice.items()})
    assert advice.items() <= run.timings["pipeline"].items()


@pytest.mark.parametrize(("layout", "side"), [("soa", 64), ("aos", 64), ("soa", 134)])
def test_dry_run_predicts_the_peak_memory(gpusim, device, layout, side):
    config = {
        "generate.per_side": side,
        "gravity.mesh": side,
        "output.snapshots": False,
        "box.size": 100,
        "cosmology.omega_m": 0.3,
        "time.steps": 1,
        "pipeline.device": device,
        "pipeline.layout": layout,
    }
    predicted = re.search(r"peak device memory: (\d+)", gpusim.run(config, "--dry-run").stdout)
    measured = gpusim.run(config).timings["peak_device_bytes"]
    assert int(predicted[1]) == pytest.approx(measured, rel=0.03)


def test_the_example_configs_agree(gpusim):
    configs = ROOT / "configs"
    gpusim.command(
        "generate",
        *("--config", configs / "example_input.toml", "--out", "in.h5"),
        *("--set", "generate.per_side=16"),
    )
    hashes = set()
    for name in ("run", "permute"):
        keys = ["input.file=in.h5", "gravity.mesh=32", f"output.dir={name}"]
        gpusim.command("--config", configs / f"{name}.toml", *(f"--set={key}" for key in keys))
        hashes.add(json.loads((gpusim.folder / name / "timings.json").read_text())["state_hash"])
    assert len(hashes) == 1


@pytest.mark.parametrize("name", ["standard", "standard_array", "fine_mesh", "small", "billion"])
def test_the_benchmark_configs_are_sound(gpusim, name):
    keys = ["generate.per_side=8", "gravity.mesh=8", "output.dir=out"]
    config = ROOT / "configs" / f"{name}.toml"
    plan = gpusim.command("--config", config, "--dry-run", *(f"--set={key}" for key in keys))
    assert "steps: 20, from a = 0.02 to 1" in plan.stdout


@pytest.mark.parametrize("assignment", ["tsc", "pcs"])
def test_wide_clouds_keep_their_bits_in_crowded_tiles_and_in_no_order(
    gpusim, gpu, tmp_path, assignment
):
    """A particle a cell, so that tiles take several batches; and a knot, whose cells carry."""
    random = np.random.default_rng(4)
    positions = random.uniform(0, 10, (3, 70001))
    positions[:, ::2] = random.normal(0, 0.02, positions[:, ::2].shape)
    with h5py.File(tmp_path / "knot.h5", "w") as file:
        file.update(zip("xyz", positions, strict=True))
    config = {
        "input.file": "knot.h5",
        "box.size": 10,
        "gravity.mesh": 42,
        "gravity.method": "pm",
        "gravity.green": "plain",
        "gravity.assignment": assignment,
        "time.end": 0.01,
        "time.steps": 4,
        "pipeline.device": gpu,
        "output.snapshots": False,
    }
    expected = gpusim.run(config | {"pipeline.deposit": "atomic", "pipeline.gather": "global"})
    for order in ("tiles", "random"):
        assert gpusim.run(config | {"pipeline.order": order}).state_hash == expected.state_hash
