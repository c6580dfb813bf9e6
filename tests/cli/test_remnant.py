"""Clusters in a host: their precision, their bound mass, and their pictures."""

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from hosts import diagnostics, directions, external
from input_files import Particles, write_snapshot
from particles import read_snapshot, rms, write_arrays
from runner import ROOT

GRAVITY = 4.30187e-3  # In pc, Msun and km/s.
HALO = {"kind": "logarithmic", "velocity": 200.0, "radius": 1000.0, "q": 0.9}


def cluster(count, mass, radius, position, velocity):
    keys = {"kind": "king", "w0": 4, "count": count, "mass": mass, "radius": radius}
    keys |= {"position": position, "velocity": velocity}
    return {f"generate.{key}": value for key, value in keys.items()} | {
        "units.G": GRAVITY,
        "gravity.kernel": "plummer",
    }


def inverse_distances(x, softening):
    inverse = 1 / np.sqrt(cdist(x, x, "sqeuclidean") + softening**2)
    np.fill_diagonal(inverse, 0)
    return inverse


def evolve(start, softening, end, steps):
    """A leapfrog over all pairs, in the halo and in double precision."""

    def acceleration(x):
        inverse = inverse_distances(x, softening)
        weights = inverse * inverse * inverse * (GRAVITY * start.masses)
        near = x - x[0]
        squeezed = x / [1, 1, HALO["q"] ** 2]
        m2 = (x * squeezed).sum(axis=1, keepdims=True) + HALO["radius"] ** 2
        own = weights @ near - weights.sum(axis=1, keepdims=True) * near
        return own - HALO["velocity"] ** 2 * squeezed / m2

    x, v, step = start.positions.copy(), start.velocities.copy(), end / steps
    a = acceleration(x)
    for _ in range(steps):
        v += a * step / 2
        x += v * step
        a = acceleration(x)
        v += a * step / 2
    return x, v


def unbind(x, v, masses, softening):
    """Which are bound. It starts in the frame of the neighbours of the densest particle."""
    inverse = inverse_distances(x, softening)
    densest = np.argmax(np.sort(inverse, axis=1)[:, -16])
    frame = v[np.argsort(inverse[densest])[-64:]].mean(axis=0)
    bound = np.ones(len(x), bool)
    for _ in range(200):
        now = ((v - frame) ** 2).sum(axis=1) / 2 < GRAVITY * inverse @ (masses * bound)
        if not now.any() or np.array_equal(now, bound):
            return now
        bound = now
        frame = np.average(v[bound], axis=0, weights=masses[bound])
    return bound


def flags(path, name="PartType1/Bound"):
    with h5py.File(path) as file:
        return file[name][:].astype(bool)


def centre_of(row):
    return np.array([row[f"centre_{axis}"] for axis in "xyz"])


@pytest.mark.parametrize("end", [0.5, 150], ids=["straight", "turning"])
def test_a_small_cluster_far_out_keeps_its_internal_precision(gpusim, device, end):
    """So light that it is not chaotic yet. The longer run takes it a quarter of the way round."""
    keys = cluster(64, 10, 2, [2e4, 0, 0], [0, 200, 20]) | external(halo=HALO)
    keys |= {"gravity.method": "direct", "gravity.softening": 1, "pipeline.device": device}
    run = gpusim.run(keys | {"time.end": end, "time.steps": 600, "output.times": [0]})
    start, last = (read_snapshot(path) for path in run.snapshots)
    x, v = evolve(start, 1, end, 600)
    assert np.abs(last.positions.mean(axis=0) - x.mean(axis=0)).max() < 0.01
    internal = [
        rms((ours - theirs) - (ours - theirs).mean(axis=0)) / rms(theirs - theirs.mean(axis=0))
        for ours, theirs in ((last.positions, x), (last.velocities, v))
    ]
    print(f"to t = {end} on the {device}: internal errors {internal[0]:.1e} and {internal[1]:.1e}")
    # Velocities of 200 km/s are rounded to 1e-5 km/s in each step, and the dispersion is 0.05 km/s.
    assert max(internal) < (2e-4 if end < 1 else 1e-2)
    assert ("bulk velocity" in run.stderr) == (end < 1)


def test_with_the_defaults_an_orbit_does_not_heat_a_cluster(gpusim, device):
    """Its Jacobi radius is twenty times its size."""
    keys = cluster(200, 1e4, 2, [2e4, 0, 0], [0, 200, 20]) | external(halo=HALO)
    keys |= {"gravity.method": "direct", "gravity.softening": 1, "pipeline.device": device}
    run = gpusim.run(keys | {"time.end": 200, "output.times": [0]})
    energies = []
    for each in map(read_snapshot, run.snapshots):
        kinetic = ((each.velocities - each.velocities.mean(axis=0)) ** 2).sum(axis=1) / 2
        potential = -GRAVITY * inverse_distances(each.positions, 1) @ each.masses
        energies.append(np.mean(np.minimum(kinetic + potential, 0) - potential / 2))
    print(f"on the {device}, the internal energy changes by {energies[1] / energies[0] - 1:.1e}")
    assert energies[1] == pytest.approx(energies[0], rel=0.01)
    assert 'precision = "extended":' in run.stderr


def test_a_dissolving_cluster_loses_the_mass_of_an_independent_run(gpusim, device):
    keys = cluster(700, 2e4, 14, [9e3, 0, 0], [0, 130, 60]) | external(halo=HALO)
    keys |= {"gravity.method": "direct", "gravity.softening": 4, "pipeline.device": device}
    times = [0, 60, 120, 180, 240]
    run = gpusim.run(keys | {"time.end": 240, "output.times": times, "output.bound": True})
    rows, state = diagnostics(run), read_snapshot(run.snapshots[0])
    expected = [state.masses @ unbind(state.positions, state.velocities, state.masses, 4)]
    for _ in times[1:]:
        state.positions, state.velocities = evolve(state, 4, 60, 120)
        expected.append(state.masses @ unbind(state.positions, state.velocities, state.masses, 4))
    print(f"bound on the {device}:", rows["bound_mass"] / 2e4, "against", np.array(expected) / 2e4)
    assert expected[-1] < 0.6 * 2e4
    assert rows["bound_mass"] == pytest.approx(expected, abs=0.05 * 2e4)
    assert not run.timings["warnings"]
    assert "Lagrangian radii" in (run.out / "report.html").read_text()


def debris(gpusim):
    """A remnant of unequal masses, with four times as many particles in a stream, and a binary."""
    random = np.random.default_rng(1)
    core = read_snapshot(
        gpusim.generate(cluster(400, 1e4, 3, [8e3, 0, 0], [0, 200, 0]) | {"gravity.mesh": 16})
    )
    angle = random.normal(0.1, 0.2, (1600, 1))
    ring = np.hstack([np.cos(angle), np.sin(angle), 0 * angle])
    x = np.vstack([8e3 * ring + random.normal(0, 20, ring.shape), core.positions])
    v = np.vstack([200 * np.cross([0, 0, 1], ring), 1.1 * core.velocities - [0, 20, 0]])
    masses = random.uniform(12, 38, len(x))
    x[1], masses[:2] = x[0] + 0.01, 100
    keys = {"input.file": write_arrays(gpusim.folder / "debris.h5", x, v, masses)}
    keys |= {"units.G": GRAVITY, "gravity.kernel": "plummer", "gravity.softening": 0.02}
    return keys | {"gravity.method": "tree", "time.steps": 0, "output.bound": True}, x, v, masses


@pytest.mark.parametrize("method", ["tree", "direct"])
def test_the_remnant_is_found_among_its_debris(gpusim, device, method):
    keys, x, v, masses = debris(gpusim)
    keys |= {"gravity.method": method, "pipeline.device": device}
    run = gpusim.run(keys)
    bound, (row,) = flags(run.snapshots[0]), diagnostics(run)
    assert 300 < bound.sum() == row["bound_count"] < 500
    assert np.sum(bound != unbind(x, v, masses, 0.02)) <= 2
    weights = masses * bound
    centre = centre_of(row)
    assert row["bound_mass"] == pytest.approx(weights.sum(), rel=1e-6)
    assert centre == pytest.approx([8e3, 0, 0], abs=0.3 * row["radius_50"])
    velocity = np.average(v, axis=0, weights=weights)
    assert [row[f"centre_v{axis}"] for axis in "xyz"] == pytest.approx(velocity, abs=1e-4)
    shares = [10, 25, 50, 75, 90]
    distances = np.linalg.norm(x - centre, axis=1)
    radii = np.percentile(distances, shares, weights=weights, method="inverted_cdf")
    assert [row[f"radius_{share}"] for share in shares] == pytest.approx(radii, rel=1e-4)
    shuffled = gpusim.run(keys | {"pipeline.layout": "aos", "pipeline.order": "random"})
    assert diagnostics(shuffled).tobytes() == diagnostics(run).tobytes()


def test_a_stripped_subhalo_is_followed_to_its_last_particles(gpusim, device):
    count, host = 1200, {"kind": "nfw", "mass": 2000, "radius": 20}
    keys = {"generate.kind": "nfw", "generate.count": count, "units.G": 1} | external(host=host)
    keys |= {"generate.position": [6, 0, 0], "generate.velocity": [0, 3.24, 0]}
    keys |= {"gravity.method": "direct", "gravity.kernel": "plummer", "gravity.softening": 0.05}
    keys |= {"time.end": 15, "time.steps": 150, "output.times": [3, 6, 9, 12]}
    run = gpusim.run(keys | {"output.bound": True, "pipeline.device": device})
    expected = [
        unbind(each.positions, each.velocities, each.masses / GRAVITY, 0.05).sum()
        for each in map(read_snapshot, run.snapshots)
    ]
    print(f"bound on the {device}:", diagnostics(run)["bound_count"][1:], "against", expected)
    assert min(expected) < 70
    assert diagnostics(run)["bound_count"][1:] == pytest.approx(expected, rel=0.1)


def plummer(count, mass=1.0, radius=1.0, at=(0, 0, 0), moving=(0, 0, 0), seed=1):
    """Positions, velocities and masses for G = 1. They are in opposite pairs, each at half of the
    escape speed."""
    half = count // 2
    r = (np.linspace(1 / count, 0.95, half) ** (-2 / 3) - 1)[:, None] ** -0.5
    speeds = np.sqrt(mass / radius / np.hypot(r, 1) / 2)
    x, v = radius * r * directions(half, seed), speeds * directions(half, seed + 1)
    return np.r_[x, -x] + at, np.r_[v, -v] + moving, np.full(count, mass / count)


def single(x, v, masses):
    return np.atleast_2d(x) * 1.0, np.atleast_2d(v) * 1.0, np.atleast_1d(masses) * 1.0


def joined(*parts):
    return tuple(np.concatenate(each) for each in zip(*parts, strict=True))


def binaries(bodies, axis, share=0.5, seed=5):
    """Each body is split into a circular binary, whose second star has `share` of its mass."""
    x, v, masses = bodies
    apart = directions(len(x), seed)
    along = np.cross(apart, directions(len(x), seed + 1))
    along *= np.sqrt(masses / axis / (along**2).sum(axis=1))[:, None]
    return joined(
        *((x + f * axis * apart, v + f * along, masses * (1 - abs(f))) for f in (-share, 1 - share))
    )


def satellites(count, mass, about=1.0):
    """On circular orbits in a ring."""
    angles, r = np.linspace(0, 6, count), np.linspace(5, 6, count)[:, None]
    out = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    return r * out, np.sqrt(about / r) * np.cross([0, 0, 1], out), np.full(count, mass)


def search(gpusim, device, bodies, **more):
    """The row of diagnostics, and which are bound."""
    keys = {"input.file": write_arrays(gpusim.folder / "bodies.h5", *bodies), "units.G": 1}
    keys |= {"gravity.method": "direct", "gravity.softening": 1e-8, "time.steps": 0}
    run = gpusim.run(keys | {"output.bound": True, "pipeline.device": device} | more)
    return diagnostics(run)[0], flags(run.snapshots[0])


def intruders():
    escaped = plummer(20, 0.08, 30, at=[300, 0, 0], moving=[1, 0, 0])
    passing = plummer(10, 0.04, 0.5, moving=[0, 2, 0], seed=3)
    hot = np.random.default_rng(1).normal(size=(2, 3000, 3))
    return {
        "escaped binaries": binaries(escaped, 1e-4),
        "passing binaries": binaries(passing, 1e-4, share=0.2),
        "passing quadruples": binaries(binaries(passing, 2e-4), 1e-5, seed=7),
        "an escaped dense clump": plummer(40, 0.1, 1e-3, at=[200, 0, 0], moving=[1, 0, 0]),
        "a heavy passer": single([0, 3, 0], [9, 0, 0], 0.5),
        "debris": (30 * hot[0] + [40, 0, 0], 9 * hot[1] + [0, 30, 0], np.full(3000, 0.01)),
    }


@pytest.mark.parametrize("kind", intruders())
def test_what_is_not_bound_changes_nothing(gpusim, device, kind):
    row, bound = search(gpusim, device, joined(plummer(400), intruders()[kind]))
    assert np.flatnonzero(bound).tolist() == list(range(400))
    assert np.linalg.norm(centre_of(row)) < 0.05
    assert row["radius_50"] == pytest.approx((0.475 ** (-2 / 3) - 1) ** -0.5, rel=0.07)


def test_hard_binaries_of_the_cluster_are_bound(gpusim, device):
    bodies = binaries(plummer(300), 1e-5, share=0.3)
    row, bound = search(gpusim, device, bodies)
    assert bound.all()
    assert np.linalg.norm(centre_of(row)) < 0.2
    shuffled = {"pipeline.layout": "aos", "pipeline.order": "random"}
    assert search(gpusim, device, bodies, **shuffled)[0].tobytes() == row.tobytes()


@pytest.mark.parametrize(("axis", "speed"), [(1e-3, 6), (0.1, 6), (1e-3, 0.3)])
def test_a_heavy_binary_does_not_capture_the_centre(gpusim, device, axis, speed):
    pair = binaries(single([1.2, 0, 0], [0, speed, 0], 0.12), axis)
    row, bound = search(gpusim, device, joined(plummer(2000), pair))
    assert bound[-2:].tolist() == [speed < 1] * 2
    assert np.linalg.norm(centre_of(row)) < 0.1


def test_the_centre_is_the_densest_place_and_not_the_centre_of_mass(gpusim, device):
    far = single([[300, 0, 0], [400, 90, 0]], np.zeros((2, 3)), [0.01, 0.01])
    row, bound = search(gpusim, device, joined(plummer(1000), far, plummer(400, 0.4, 2, [9, 0, 0])))
    assert bound.all()
    assert np.linalg.norm(centre_of(row)) < 0.1


@pytest.mark.parametrize(("count", "mass"), [(1, 1e-3), (8, 1e-4), (200, 1e-9), (200, 0)])
def test_a_sun_keeps_its_satellites_and_is_their_centre(gpusim, device, count, mass):
    sun, comet = single([0, 0, 0], [0, 0, 0], 1), single([0, 1, 0], [1.5, 0, 0], 1e-9)
    row, bound = search(gpusim, device, joined(comet, satellites(count, mass), sun))
    assert bound.tolist() == [False] + [True] * (count + 1)
    assert np.linalg.norm(centre_of(row)) < 1e-6
    assert row["radius_90"] < 1e-6


@pytest.mark.parametrize(("speed", "count"), [(0.98, 2), (1.02, 0)])
def test_two_bodies_are_bound_below_the_escape_speed(gpusim, speed, count):
    bodies = single([[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 2 * speed, 0]], [1.2, 0.8])
    assert search(gpusim, "cpu", bodies)[0]["bound_count"] == count


def two_clusters(gpusim):
    """The lighter is of type 4, and has the ids from 1000."""
    clusters = plummer(200), plummer(100, 0.5, at=[3, 0, 0], moving=[0, 0.3, 0])
    types = {
        kind: Particles(*bodies, first + np.arange(len(bodies[0])))
        for kind, first, bodies in zip((1, 4), (1, 1000), clusters, strict=True)
    }
    keys = {"input.file": write_snapshot(gpusim.folder / "two.hdf5", types, {"Time": 0.0})}
    return keys | {"units.G": 1, "box.boundary": "isolated", "time.steps": 0}


@pytest.mark.parametrize(
    "choice",
    [("types", [4]), ("ids", list(range(1000, 1100))), ("id_range", [201, 5000])],
    ids=lambda choice: choice[0],
)
def test_it_follows_the_chosen_particles(gpusim, device, choice):
    keys = {f"output.bound_{choice[0]}": choice[1], "pipeline.device": device}
    run = gpusim.run(two_clusters(gpusim) | keys)
    (row,) = diagnostics(run)
    assert row["bound_mass"] == pytest.approx(0.5)
    assert centre_of(row) == pytest.approx([3, 0, 0], abs=0.3)
    assert not flags(run.snapshots[0]).any()
    assert flags(run.snapshots[0], "PartType4/Bound").all()


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("output.bound_types", [1, 2], "no particles of type 2"),
        ("output.bound_ids", [1, 500], "no particle has the id 500"),
        ("output.bound_id_range", [300, 400], "no particle is among"),
        ("output.bound_id_range", [1, 2, 3], "[first, last]"),
    ],
)
def test_particles_that_are_not_there_cannot_be_chosen(gpusim, key, value, words):
    error = gpusim.run(two_clusters(gpusim) | {key: value}, status=2).error
    assert key in error
    assert words in error


def test_every_format_and_a_subsample_have_the_flags(gpusim):
    keys = debris(gpusim)[0]
    expected = flags(gpusim.run(keys).snapshots[0])
    for name, dataset in (("swift", "PartType1/Bound"), ("arrays", "bound")):
        by_field = {"output.bound": None, "output.fields": ["bound"], "output.subsample": 0.5}
        path = gpusim.run(keys | by_field | {"output.format": name}).snapshots[0]
        assert np.array_equal(flags(path, dataset), expected[read_snapshot(path).ids - 1])
        gpusim.run(keys | {"input.file": path})


def test_where_nothing_is_bound_the_row_has_no_centre(gpusim, device):
    x = np.random.default_rng(1).normal(size=(50, 3))
    keys = {"input.file": write_arrays(gpusim.folder / "hot.h5", x, 1e3 * x), "time.steps": 0}
    keys |= {"input.mass": "none", "units.G": 1}
    keys |= {"gravity.method": "direct", "gravity.softening": 0.1, "pipeline.device": device}
    run = gpusim.run(keys | {"output.bound": True, "output.images": True, "output.view": "remnant"})
    (row,) = diagnostics(run)
    assert row["bound_mass"] == 0
    assert np.isnan(row["centre_x"])
    assert not flags(run.snapshots[0]).any()


def brightest(path):
    """Where the picture is, in the run's units, and how wide it is."""
    with Image.open(path) as picture:
        shades = np.array(picture)
        left, bottom, width = (float(picture.info[key]) for key in ("Left", "Bottom", "Width"))
    row, column = np.argwhere(shades == shades.max()).mean(axis=0) + 0.5
    pixel = width / len(shades)
    return np.array([left + column * pixel, bottom + width - row * pixel]), width


@pytest.mark.parametrize("view", ["remnant", "orbit", "auto"])
def test_a_film_keeps_the_cluster_in_view(gpusim, device, view):
    keys = cluster(300, 1e5, 10, [9e3, 0, 0], [0, 150, 0]) | external(halo=HALO)
    keys |= {"gravity.method": "direct", "gravity.softening": 4, "pipeline.device": device}
    keys |= {"time.end": 150, "time.steps": 600, "output.bound": True, "output.view": view}
    keys |= {"output.frames_every": 150, "output.diagnostics_every": 150, "output.image_size": 128}
    run = gpusim.run(keys)
    for frame, row in zip(sorted(run.out.glob("frame_*.png")), diagnostics(run), strict=True):
        place, width = brightest(frame)
        assert place == pytest.approx([row["centre_x"], row["centre_y"]], abs=width / 40)
        assert width < 600 if view == "remnant" else 18e3 < width < 30e3


def test_a_film_of_the_remnant_has_no_gaps_under_individual_steps(gpusim):
    keys = cluster(300, 1e6, 10, [9e3, 0, 0], [0, 150, 0]) | external(halo=HALO)
    keys |= {"gravity.method": "direct", "gravity.softening": 1, "time.end": 5}
    keys |= {"output.view": "remnant", "output.frames_every": 7, "output.image_size": 16}
    frames = sorted(gpusim.run(keys).out.glob("frame_*.png"))
    assert len(frames) > 5
    assert [frame.name for frame in frames] == [f"frame_{i:05}.png" for i in range(len(frames))]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"output.bound": True}, "output.bound: only an isolated system"),
        ({"output.view": "orbit"}, "output.view: the pictures of a periodic box"),
        ({"output.view_width": 3}, "output.view_width: it needs output.view"),
    ],
)
def test_a_box_has_no_remnant(gpusim, keys, words):
    box = {"generate.kind": "uniform", "generate.count": 8, "box.size": 1, "time.steps": 0}
    assert words in gpusim.run(box | keys, status=2).error


def test_the_stream_ends_where_palomar_5_is(gpusim, device):
    sets = ["generate.count=200", "output.dir=stream", "output.image_size=64"]
    sets += [f"pipeline.device={device}", "gravity.method=direct"]
    run = gpusim.command("--config", ROOT / "configs/stream.toml", *(f"--set={s}" for s in sets))
    assert "warning" not in run.stderr
    end = read_snapshot(max((gpusim.folder / "stream").glob("snapshot_*")))
    assert np.linalg.norm(end.positions - [8.2, 0.24, 16.63], axis=1).min() < 0.5
