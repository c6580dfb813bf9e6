"""Random mixes of keys give the same bits however they are run, or are clearly refused.

GPUSIM_MIXES=N runs N mixes, and GPUSIM_MIXES=FIRST:END those seeds.
"""

import json
import os
import random
import re
import shutil

import numpy as np
import pytest

from batch import ONE_STEP, contents, results
from mixes import FAMILIES, ZOOM_PARENT, draw_mix, time_at
from particles import read_snapshot, separation

SEEDS = range(*map(int, os.environ.get("GPUSIM_MIXES", str(len(FAMILIES))).split(":")))
ENDED = (0, 4)  # A check may well fail in so small a run.


class Mix:
    def __init__(self, gpusim, seed, device):
        self.gpusim = gpusim
        self.chance = random.Random(seed)
        self.config = draw_mix(seed, gpusim.folder) | {"pipeline.device": device}
        self.variants = json.loads(gpusim.command("list", "--json").stdout)
        print(self.config)
        if "zoom.parent" in self.config:
            gpusim.run(ZOOM_PARENT | {"generate.seed": seed})

    def run(self, name, *arguments, changes=None, ranks=None):
        config = self.config | {"output.dir": name} | (changes or {})
        return self.gpusim.run(config, *arguments, status=None, ranks=ranks)

    def finish(self, name, *arguments, **options):
        run = self.run(name, *arguments, **options)
        assert run.status in ENDED, run.stderr
        return run

    def stop(self, name, **options):
        """Returns whether there was more than a step to take."""
        run = self.run(name, "--resume", *ONE_STEP, **options)
        assert run.status in (75, *ENDED), run.stderr
        return run.status == 75

    def unbroken(self):
        """Skips the test if the mix is refused as it should be."""
        dry, run = self.run("unbroken", "--dry-run"), self.run("unbroken")
        assert (dry.status, run.status) in ((0, 0), (0, 4), (2, 2)), run.stderr
        if run.status == 2:
            assert run.errors == dry.errors == [run.error]
            assert re.search(r"\b(\w+\.[a-z_]+|lightcone)\b", run.error), "it names no key"
            assert not run.out.exists()
            pytest.skip(run.error)
        return run

    def pipeline(self):
        device = self.config["pipeline.device"]
        return {
            f"pipeline.{stage}": self.chance.choice(names)
            for stage in ("layout", "order", "permute", "bodies", "nodes", "walk")
            if (names := [v["name"] for v in self.variants[stage] if device in v["devices"]])
        }

    def up_to(self, share):
        """The keys for that much of the run, or for more than all of it, in steps of one length."""
        steps = self.config["time.steps"]
        return {"time.end": time_at(self.config, share), "time.steps": steps and int(steps * share)}


@pytest.fixture(params=SEEDS)
def mix(request, gpusim, device):
    return Mix(gpusim, request.param, device)


def assert_same(one, other):
    assert results(one.out) == results(other.out)
    assert sorted(one.timings["warnings"]) == sorted(other.timings["warnings"])


def assert_close(one, other, config):
    """For runs that agree up to rounding, or to the accuracy of their steps."""
    assert len(one.snapshots) > 0 or not other.snapshots
    for a, b in zip(one.snapshots[-1:], other.snapshots[-1:], strict=True):
        box = config.get("box.size", 1e9)
        apart = separation(read_snapshot(a).positions, read_snapshot(b).positions, box)
        most = 2e-2 if "time.accuracy" in config else 1e-3
        assert np.median(np.abs(apart)) < most * config.get("box.size", 1)


def test_a_mix_survives_other_pipelines_stops_and_a_continuation(mix):
    unbroken = mix.unbroken()
    assert_same(mix.finish("pipeline", changes=mix.pipeline()), unbroken)

    for _ in range(mix.chance.randint(1, 3)):
        mix.stop("stopped", changes=mix.pipeline())
    assert_same(mix.finish("stopped", "--resume"), unbroken)

    out = mix.finish("continued", changes=mix.up_to(0.75)).out
    numbered = {file: data for file, data in contents(out).items() if file.stem[-1].isdigit()}
    other = shutil.copytree(out, out.with_name("shortened"))
    continued = mix.finish("continued", "--resume")
    assert_close(continued, unbroken, mix.config)
    assert numbered.items() <= contents(out).items()

    finished = contents(other)
    if mix.stop("shortened", changes=mix.up_to(1.5)):
        mix.finish("shortened", "--resume", changes=mix.up_to(0.75))
        assert finished.items() <= contents(other).items()
        mix.stop("shortened", changes=mix.up_to(1.5))
        assert mix.finish("shortened", "--resume").state_hash == continued.state_hash


def test_a_mix_survives_ranks(mix, mpi):
    if "box.size" not in mix.config:
        pytest.skip("an isolated run stays on one rank")
    if "particles.bytes" in mix.config:
        pytest.skip("compact particles stay on one rank")
    unbroken = mix.unbroken()
    shared = mix.finish("ranks", ranks=2)
    assert_close(shared, unbroken, mix.config)
    mix.stop("stopped", ranks=2)
    assert_same(mix.finish("stopped", "--resume", ranks=2), shared)
