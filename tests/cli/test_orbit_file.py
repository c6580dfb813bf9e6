"""output.orbits, against the circles of a point mass and against the snapshots."""

import h5py
import numpy as np
import pytest

from batch import BOX, ONE_STEP
from hosts import external, tracers
from particles import read_snapshot

RADII = np.array([1, 1.5, 2, 3])


def circles(times):
    angle = np.multiply.outer(times, RADII**-1.5)
    turn = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)
    return turn * RADII[:, None], np.cross([0, 0, 1], turn) / np.sqrt(RADII)[:, None]


def circling(gpusim, device="cpu"):
    host = external(sun={"kind": "plummer", "mass": 1, "radius": 0})
    return tracers(gpusim, *circles(0.0), device) | host | {"time.end": 4, "output.orbits": True}


def read_orbits(run):
    with h5py.File(run.out / "orbits.hdf5") as file:
        return [file[name][:] for name in ("Time", "Position", "Velocity", "ParticleIDs")]


@pytest.mark.parametrize(
    ("keys", "times"),
    [
        ({}, np.linspace(0, 4, 257)),
        ({"time.end": -4, "time.steps": 5, "time.accuracy": 0.01}, np.linspace(0, -4, 6)),
        ({"time.steps": 1000, "output.orbits_every": 300}, [0, 1.2, 2.4, 3.6, 4]),
        ({"output.times": [0.3, 1], "output.snapshots": False}, [0, 0.3, 1, 4]),
        ({"time.steps": 0}, [0]),
    ],
)
def test_it_holds_the_orbits_at_the_times_asked_for(gpusim, device, keys, times):
    run = gpusim.run(circling(gpusim, device) | keys)
    found, x, v, ids = read_orbits(run)
    np.testing.assert_allclose(found, times, atol=1e-12)
    np.testing.assert_allclose([x, v], circles(found), atol=1e-4)
    assert ids.tolist() == [1, 2, 3, 4]
    assert [path.name for path in run.out.glob("orbits*")] == ["orbits.hdf5"]
    report = (run.out / "report.html").read_text()
    assert report.count('class="plot square"') == (2 if len(times) > 2 else 0)


def test_it_changes_no_bit_and_ends_with_the_snapshot(gpusim, device):
    config = BOX | {"pipeline.device": device}
    run = gpusim.run(config | {"output.orbit_ids": [900, 7]})
    assert run.state_hash == gpusim.run(config).state_hash
    times, x, _, ids = read_orbits(run)
    assert (len(times), ids.tolist()) == (7, [7, 900])
    snapshot = read_snapshot(run.snapshots[-1])
    np.testing.assert_allclose(x[-1], snapshot.positions[np.isin(snapshot.ids, ids)], rtol=1e-6)


def test_it_is_whole_after_stops_and_a_continuation(gpusim):
    config = circling(gpusim) | {"time.steps": 4, "time.accuracy": 0.01, "output.dir": "parts"}
    gpusim.run(config, *ONE_STEP, status=75)
    gpusim.run(config, "--resume", *ONE_STEP, status=75)
    gpusim.run(config, "--resume")
    run = gpusim.run(config | {"time.end": 6, "time.steps": 6}, "--resume")
    times, x, v, _ = read_orbits(run)
    np.testing.assert_allclose(times, range(7))
    np.testing.assert_allclose([x, v], circles(times), atol=1e-4)

    (run.out / "orbits.hdf5").unlink()
    refused = gpusim.run(config | {"time.end": 7, "time.steps": 7}, "--resume", status=2)
    assert "orbits.hdf5 was removed" in refused.error


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"output.orbit_ids": [2, 5]}, "output.orbit_ids: no particle has the id 5"),
        ({"input.file": None, "generate.kind": "plummer", "generate.count": 10_000}, "GB free"),
    ],
)
def test_what_cannot_be_written_is_refused(gpusim, keys, message):
    config = circling(gpusim) | {"time.steps": 10**9} | keys
    assert message in gpusim.run(config, "--dry-run", status=2).error
