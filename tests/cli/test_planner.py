"""An input and the outputs wanted are a whole config."""

import re
import tomllib

import numpy as np
import pytest

from batch import ONE_STEP, read_rows
from hosts import TABLES, external
from particles import lattice, read_snapshot, write_arrays
from systems import ball, cusp, write_types

SMALL_BOX = {"generate.per_side": 8, "box.size": 10, "cosmology.omega_m": 0.3, "gravity.mesh": 16}


def written(run):
    return tomllib.loads((run.out / "config.toml").read_text())


def softening_of(gpusim, file, keys=None, **options):
    config = {"input.file": file, "units.G": 1, "time.steps": 0, "output.snapshots": False}
    return written(gpusim.run(config | (keys or {}), **options))["gravity"]["softening"]


def bodies(gpusim, positions, velocities, masses, end):
    arrays = map(np.array, (positions, velocities, masses))
    return {"input.file": write_arrays(gpusim.folder / "in.h5", *arrays), "time.end": end}


def test_the_written_config_has_no_choice_left_and_gives_the_same_bits(gpusim):
    run = gpusim.run({"generate.kind": "plummer", "generate.count": 400, "time.end": 0.3})
    assert '  chose gravity.method = "direct": the system is isolated' in run.stderr
    tables = written(run)
    assert "auto" not in [*tables["gravity"].values(), *tables["time"].values()]
    state_hash = run.state_hash
    again = gpusim.command("--config", run.out / "config.toml", "--overwrite")
    assert "chose" not in again.stderr
    assert run.state_hash == state_hash


def test_a_cusp_with_too_few_steps_keeps_its_size(gpusim, device):
    config = {"generate.kind": "hernquist", "generate.count": 1000, "pipeline.device": device}
    run = gpusim.run(config | {"time.end": 8, "time.steps": 2, "output.times": [0]})
    first, last = (read_snapshot(file).positions for file in run.snapshots)
    radii = [np.quantile(np.linalg.norm(x, axis=1), [0.25, 0.5]) for x in (first, last)]
    assert radii[1] == pytest.approx(radii[0], rel=0.15)
    assert run.timings["steps"] == 2


def test_each_type_and_each_clump_is_softened_by_its_own_spacing(gpusim):
    """Two balls far apart, a thin disc, and a black hole."""
    disc = ball(4000, seed=3) * [1, 1, 0.1]
    positions = np.vstack([ball(1000), ball(1000, seed=2) + [500, 0, 0], disc, [[0, 0, 3]]])
    file = write_types(gpusim.folder / "in.hdf5", positions, np.ones(6001), [0, 2000, 4000, 1])
    _, of_balls, of_disc, of_hole = softening_of(gpusim, file)
    # Chance makes the densest 2 % about a sixth closer than the mean.
    spacings = np.cbrt(4 * np.pi / 3 * np.array([1 / 1000, 0.1 / 4000]))
    assert [of_balls, of_disc] == pytest.approx(0.5 * spacings, rel=0.12)
    assert of_hole == of_disc


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("types", [1, 2])
def test_a_late_zoom_gets_treepm_and_the_softening_of_its_levels(gpusim, request, types, ranks):
    if ranks:
        request.getfixturevalue("mpi")
    coarse = lattice([8] * 3, 1, 0.5)
    coarse = coarse[coarse.max(axis=1) > 2]
    positions = np.vstack([lattice([8] * 3, 0.25, 0.125), coarse])
    masses = 27.7537 * 0.3 * np.r_[np.full(512, 1 / 64), np.ones(len(coarse))]
    counts = [0, 512, len(coarse)] if types == 2 else [0, len(masses)]
    file = write_types(gpusim.folder / "in.hdf5", positions, masses, counts)
    config = {"input.file": file, "box.size": 8, "cosmology.omega_m": 0.3, "time.start": 0.5}
    log = gpusim.run(config | {"time.steps": 5}, "--dry-run", ranks=ranks).stderr
    assert 'chose gravity.method = "treepm"' in log
    assert f"softening = {'[0, 0.01, 0.04]' if types == 2 else 0.01}:" in log


def test_a_snapshot_hands_on_its_softening(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 400, "gravity.softening": 0.0123}
    assert softening_of(gpusim, gpusim.generate(config)) == 0.0123


@pytest.mark.parametrize("masses", [None, np.zeros(300)], ids=["no_masses", "zeros"])
def test_tracers_get_no_gravity_of_their_own(gpusim, masses):
    file = write_arrays(gpusim.folder / "in.h5", cusp(300), cusp(300, seed=2), masses)
    host = external(halo=TABLES["nfw"]) | {"units.G": 1, "time.steps": 3}
    first = gpusim.run(host | {"input.file": file, "time.end": 0.01})
    second = gpusim.run(host | {"input.file": first.snapshots[0], "time.end": 0.02})
    for run in (first, second):
        assert written(run)["gravity"]["method"] == "none"


def test_the_figure_eight_closes(gpusim):
    x, v = np.array([0.97000436, -0.24308753, 0]), np.array([-0.93240737, -0.86473146, 0])
    positions = np.array([x, -x, 0 * x])
    run = gpusim.run(bodies(gpusim, positions, [-v / 2, -v / 2, v], [1.0] * 3, 6.32591398))
    np.testing.assert_allclose(read_snapshot(run.snapshots[-1]).positions, positions, atol=1e-7)


@pytest.mark.parametrize(
    ("speed", "end", "method"), [(0, 10, "auto"), (0.5, 1e7, "tree")], ids=["collide", "too_long"]
)
def test_point_masses_that_cannot_be_followed_are_refused(gpusim, speed, end, method):
    velocities = [[0, speed, 0], [0.0, -speed, 0]]
    config = bodies(gpusim, [[0.5, 0, 0], [-0.5, 0, 0]], velocities, [0.5, 0.5], end)
    config |= {"gravity.method": method}
    run = gpusim.run(config, status=2)
    assert "gravity.softening" in run.error
    assert not run.out.exists()
    gpusim.run(config | {"gravity.softening": 0.1}, "--dry-run")


def test_a_chance_binary_does_not_make_a_cluster_unaffordable(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 100, "generate.seed": 7}
    assert "point masses" in gpusim.run(config | {"time.end": 30}, "--dry-run").stderr


def ring(radii):
    """Circular orbits around a unit mass."""
    phase = np.random.default_rng(1).uniform(0, 2 * np.pi, len(radii))
    outward = np.c_[np.cos(phase), np.sin(phase), 0 * phase]
    return radii[:, None] * outward, np.cross([0, 0, 1], outward) / np.sqrt(radii)[:, None]


def warm_ball(count, seed=1):
    """Of unit mass and radius, and near virial equilibrium."""
    return ball(count, seed), ball(count, seed + 100)


def chosen_softening(gpusim, config):
    log = gpusim.run(config, "--dry-run").stderr
    return float(re.search(r"chose gravity.softening = (\S+):", log)[1])


@pytest.mark.parametrize(("count", "planet"), [(400, 1e-3), (1000, 1e-3), (1000, 2e-6)])
def test_a_planet_keeps_its_orbit_inside_a_belt(gpusim, count, planet):
    x, v = ring(np.linspace(20, 40, count))
    x, v = np.r_[[[0, 0, 0], [1, 0, 0]], x], np.r_[[[0, 0, 0], [0, np.sqrt(1 + planet), 0]], v]
    config = bodies(gpusim, x, v, np.r_[1, planet, np.full(count, 2e-3 / count)], 2)
    sun, body = read_snapshot(gpusim.run(config).snapshots[-1]).positions[:2]
    phase = 2 * np.sqrt(1 + planet)
    assert body - sun == pytest.approx([np.cos(phase), np.sin(phase), 0], abs=3e-3)


def test_a_small_dense_satellite_lowers_the_softening(gpusim):
    positions = np.vstack([ball(4000), 0.01 * ball(60, seed=2) + [3, 0, 0]])
    file = write_types(gpusim.folder / "in.hdf5", positions, np.ones(4060), [0, 4060])
    spacing = 0.01 * np.cbrt(4 * np.pi / 3 / 60)
    assert softening_of(gpusim, file) == pytest.approx(0.5 * spacing, rel=0.3)


@pytest.mark.parametrize(
    ("pairs", "size", "mass"), [(150, 3e-3, 1 / 450), (1, 1e-3, 1 / 450), (1, 0.05, 0.05)]
)
def test_binaries_that_the_softening_would_undo_are_refused(gpusim, pairs, size, mass):
    x, v = warm_ball(300)
    x = np.r_[x, x[:pairs] + [size, 0, 0]]
    v = np.r_[v, v[:pairs] + [0, np.sqrt(2 * mass / size), 0]]
    masses = np.r_[np.full(pairs, mass), np.full(300 - pairs, 1 / 450), np.full(pairs, mass)]
    config = bodies(gpusim, x, v, masses, 1)
    error = gpusim.run(config, status=2).error
    assert "gravity.softening" in error
    softening = float(re.search(r"or (\S+) under a tree", error)[1])
    assert size / 50 < softening < size / 10
    gpusim.run(config | {"gravity.softening": softening}, "--dry-run")


@pytest.mark.parametrize(
    ("host", "mass", "size"), [(0.3, 1 / 500, 0.02), (0.05, 0, 0.004), (1 / 500, 0, 1e-3)]
)
def test_satellites_that_the_softening_would_set_free_are_refused(gpusim, host, mass, size):
    x, v = warm_ball(500)
    x, v = np.r_[x, [x[0] + [size, 0, 0]]], np.r_[v, [v[0] + [0, np.sqrt(host / size), 0]]]
    masses = np.r_[host, np.full(499, 1 / 500), mass]
    assert "give 0 to follow" in gpusim.run(bodies(gpusim, x, v, masses, 1), status=2).error
    gpusim.run(bodies(gpusim, x[:-1], v[:-1], masses[:-1], 1), "--dry-run")


@pytest.mark.parametrize(
    ("speed", "meeting"),
    [(0, np.pi / 4), (np.sqrt(2), (1.5 * np.pi + 1) / np.sqrt(2)), (-2, 1 / 3)],
)
def test_bodies_on_a_line_are_refused_only_if_they_meet(gpusim, speed, meeting):
    x, v = [[0.5, 0, 0], [-0.5, 0, 0]], [[speed / 2, 0, 0], [-speed / 2, 0.0, 0]]
    config = bodies(gpusim, x, v, [1.0, 1.0], 0.99 * meeting)
    gpusim.run(config)
    assert "fall straight" in gpusim.run(config | {"time.end": 1.01 * meeting}, status=2).error


@pytest.mark.parametrize("thickness", [0, 1], ids=["disc", "ball"])
def test_chance_pairs_are_no_binaries(gpusim, thickness):
    x, v = (values * [1, 1, thickness] for values in warm_ball(5000))
    assert chosen_softening(gpusim, bodies(gpusim, x, v, np.full(5000, 1 / 5000), 1)) > 0.01


@pytest.mark.parametrize("count", [33, 256])
def test_dozens_of_bodies_at_rest_are_a_cloud(gpusim, count):
    config = bodies(gpusim, ball(count), np.zeros((count, 3)), np.full(count, 1 / count), 3)
    spacing = np.cbrt(4 * np.pi / 3 / count)
    assert chosen_softening(gpusim, config) == pytest.approx(0.5 * spacing, rel=0.3)


def test_bodies_may_fall_at_each_other_until_they_meet(gpusim):
    """On a cycloid, they are half as far apart after (pi / 2 + 1) / sqrt(8)."""
    end = (np.pi / 2 + 1) / np.sqrt(8)
    config = bodies(gpusim, [[0.5, 0, 0], [-0.5, 0, 0]], np.zeros((2, 3)), [0.5, 0.5], end)
    positions = read_snapshot(gpusim.run(config).snapshots[-1]).positions
    assert positions[:, 0] == pytest.approx([0.25, -0.25], abs=1e-4)


def test_tracers_keep_their_orbits_in_too_few_steps(gpusim):
    x, v = np.array([[1.9, 0, 0]]), np.array([[0, 19**-0.5, 0]])
    config = external(sun={"kind": "plummer", "mass": 1, "radius": 0})
    config |= {"input.file": write_arrays(gpusim.folder / "in.h5", x, v), "units.G": 1}
    run = gpusim.run(config | {"time.end": 4 * np.pi, "time.steps": 20})
    np.testing.assert_allclose(read_snapshot(run.snapshots[-1]).positions, x, atol=0.01)


def test_a_jeans_mode_grows_in_too_few_steps(gpusim):
    sites = lattice([12] * 3, 1, 0.5)
    wave = 0.01 * np.sin(2 * np.pi * sites / 12) * [1, 0, 0]
    config = bodies(gpusim, sites + wave, 0 * sites, np.ones(12**3), 3 / np.sqrt(4 * np.pi))
    end = read_snapshot(gpusim.run(config | {"box.size": 12, "time.steps": 2}).snapshots[-1])
    assert (end.positions - sites).std() / wave.std() == pytest.approx(np.cosh(3), rel=0.01)


def test_a_static_box_keeps_its_energy(gpusim):
    config = {"generate.kind": "uniform", "generate.count": 1000, "box.size": 1}
    first, *_, last = read_rows(gpusim.run(config | {"time.end": 0.005}).out / "diagnostics.csv")
    assert abs(float(last["total"]) - float(first["total"])) < 0.01 * float(last["kinetic"])


def test_a_box_at_rest_grows_as_linear_theory_says(gpusim):
    """In an Einstein-de Sitter universe, by 3/5 a + 2/5 a^(-3/2)."""
    sites = lattice([16] * 3, 1, 0.5)
    wave = 1e-3 * np.sin(2 * np.pi * sites / 16) * [1, 0, 0]
    config = {"input.file": write_arrays(gpusim.folder / "in.h5", sites + wave), "box.size": 16}
    config |= {"input.velocity": "none", "cosmology.omega_m": 1, "time.start": 0.02}
    end = read_snapshot(gpusim.run(config | {"time.steps": 20}).snapshots[-1])
    assert (end.positions - sites).std() / wave.std() == pytest.approx(30, rel=0.01)


def test_halos_are_not_added_to_a_mesh_run_that_gpusim_chose(gpusim):
    config = SMALL_BOX | {"time.steps": 2, "output.dir": "out"}
    gpusim.run(config, *ONE_STEP, status=75)
    config |= {"output.halos": True}
    assert 'gravity.method = "pm"' in gpusim.run(config, "--resume", status=2).error
    gpusim.run(config | {"gravity.method": "pm"}, "--resume")


def test_an_isolated_density_field_needs_the_user_to_choose_a_mesh(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 400, "output.fields": ["density"]}
    assert 'gravity.method = "pm"' in gpusim.run(config | {"time.end": 1}, status=2).error
    assert written(gpusim.run(config | {"time.steps": 0}))["gravity"]["method"] == "pm"


@pytest.mark.parametrize("ranks", [None, 2])
def test_long_steps_are_adaptive_steps_that_stop_at_their_ends(gpusim, request, device, ranks):
    if ranks:
        request.getfixturevalue("mpi")
    config = SMALL_BOX | {"output.halos": True, "pipeline.device": device}
    config |= {"time.start": 0.0625, "time.end": 0.4375}
    adaptive = gpusim.run(config | {"output.times": [0.1875, 0.3125]}, ranks=ranks)
    config |= {"time.steps": 3, "time.integrator": "bullfrog", "output.diagnostics_every": 1}
    config |= {"output.dir": "long"}
    gpusim.run(config, *ONE_STEP, status=75, ranks=ranks)
    run = gpusim.run(config, "--resume", ranks=ranks)
    assert "at step 0" in run.stderr
    assert run.state_hash == adaptive.state_hash
    rows = read_rows(run.out / "diagnostics.csv")
    assert [(int(row["step"]), float(row["time"])) for row in rows] == [
        (step, 0.0625 + step / 8) for step in range(4)
    ]
    longer = gpusim.run(config | {"time.end": 0.5625, "time.steps": 4}, "--resume", ranks=ranks)
    assert longer.timings["steps"] == 4


def test_a_run_that_had_no_steps_goes_on_with_bullfrog(gpusim):
    config = SMALL_BOX | {"output.dir": "out"}
    gpusim.run(config | {"time.steps": 0})
    run = gpusim.run(config | {"time.steps": 3}, "--resume")
    assert written(run)["time"]["integrator"] == "bullfrog"


def test_a_nearly_radial_binary_in_n_body_units_is_not_taken_for_one_in_days(gpusim):
    file = gpusim.folder / "pair.txt"
    file.write_text("x y z vx vy vz mass\n-0.5 0 0 0 -0.01 0 0.5\n0.5 0 0 0 0.01 0 0.5\n")
    gpusim.run({"input.file": file, "gravity.softening": 1e-3, "time.end": 2}, "--dry-run")


def test_a_mesh_that_is_too_small_for_treepm_stays_a_mesh(gpusim):
    file = gpusim.folder / "pair.txt"
    file.write_text("x y z\n0.1 0.1 0.1\n90 90 90\n")
    config = {"input.file": file, "box.size": 100, "gravity.mesh": 4, "time.steps": 2}
    assert "gravity: pm" in gpusim.run(config | {"time.end": 1}, "--dry-run").stdout
