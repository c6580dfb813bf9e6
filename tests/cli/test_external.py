"""External potentials and tracers, against galpy."""

import h5py
import numpy as np
import pytest

import reference_galpy
from hosts import TABLES, diagnostics, directions, external, orbits, tracers
from particles import read_snapshot, write_arrays
from reference_pairs import pair_sums

TWO_PERIODS = 4 * np.pi
GALAXY = {name: TABLES[name] for name in ("bar", "disc", "nfw")}


def last(run):
    return read_snapshot(run.snapshots[-1])


def errors(values, expected):
    return np.linalg.norm(values - expected, axis=1) / np.linalg.norm(expected, axis=1)


def potentials(run):
    with h5py.File(run.snapshots[-1]) as file:
        return file["PartType1/Potential"][:].astype(float)


@pytest.mark.parametrize("name", TABLES)
def test_a_force_is_galpys_over_six_decades(gpusim, device, name):
    x = (directions(300) * np.geomspace(1e-3, 1e3, 300)[:, None]).astype(np.float32).astype(float)
    start, step = 2.0, 2.0**-26
    keys = tracers(gpusim, x, device=device) | external(host=TABLES[name])
    keys |= {"time.start": start, "time.end": start + step, "time.steps": 1}
    keys |= {"particles.precision": "single", "output.fields": ["acceleration", "potential"]}
    run = gpusim.run(keys)
    acceleration, potential = reference_galpy.field(TABLES[name], x, start)
    end = last(run)
    # The first half kick is the tracers' kernel's, in single precision.
    in_single = 2 * end.velocities / step - end.accelerations
    worst = errors(end.accelerations, acceleration).max(), errors(in_single, acceleration).max()
    print(f"{name} on the {device}: worst force errors {worst[0]:.1e} and {worst[1]:.1e}")
    assert max(worst) < 1e-5
    zero = np.median(potentials(run) - potential) if name == "milky_way" else 0
    assert potentials(run) - zero == pytest.approx(potential, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("name", TABLES)
def test_orbits_converge_on_galpys_as_the_square_of_the_step(gpusim, device, name):
    x, v = orbits()
    expected = reference_galpy.orbit_ends([TABLES[name]], x, v, TWO_PERIODS)
    keys = tracers(gpusim, x, v, device) | external(host=TABLES[name]) | {"time.end": TWO_PERIODS}
    runs = [gpusim.run(keys | {"time.steps": steps}) for steps in (500, 1000, 16000, None)]
    long, half, short, adaptive = (np.median(errors(last(r).positions, expected)) for r in runs)
    print(f"{name} on the {device}: {short:.1e}, ratio {long / half:.2f}, adaptive {adaptive:.1e}")
    assert short < 1e-4
    assert long / half == pytest.approx(4, abs=0.4)
    assert adaptive < 2e-3
    assert not any(run.timings["warnings"] for run in runs)


def test_a_sum_about_another_centre_moves_tracers_alike(gpusim, device):
    x, v = orbits()
    centre = np.array([300.0, -20, 7])
    tables = {name: table | {"centre": centre} for name, table in GALAXY.items()}
    keys = tracers(gpusim, x + centre, v, device) | external(**tables) | {"time.end": 3}
    expected = reference_galpy.orbit_ends(list(GALAXY.values()), x, v, 3)
    for steps in ({"time.steps": 4000}, {"time.accuracy": 0.001}, {"time.stepping": "shared"}):
        error = np.median(errors(last(gpusim.run(keys | steps)).positions - centre, expected))
        assert error < (1e-2 if "time.stepping" in steps else 1e-4)


def test_any_number_of_potentials_add_up(gpusim, device):
    x, v = orbits()
    parts = {f"part_{i}": TABLES["nfw"] | {"mass": TABLES["nfw"]["mass"] / 70} for i in range(70)}
    keys = tracers(gpusim, x, v, device) | {"time.end": 1, "time.steps": 200}
    whole = last(gpusim.run(keys | external(halo=TABLES["nfw"])))
    assert (
        errors(last(gpusim.run(keys | external(**parts))).positions, whole.positions).max() < 1e-5
    )


@pytest.mark.parametrize("steps", [10, None])
def test_centres_and_axes_have_finite_forces(gpusim, device, steps):
    x = np.array([[0, 0, 0], [0, 0, 1], [0.5, 0, 0], [0, 1, 0], [0.7, 0, 0]], float)
    sharp = {"radius": 0.0, "b": 0.0, "c": 0.0, "angle": 0.0, "pattern_speed": 0.0}
    tables = TABLES | {
        f"sharp_{name}": table | {key: 0.0 for key in sharp if key in table}
        for name, table in TABLES.items()
        if name != "nfw"
    }
    keys = tracers(gpusim, x, device=device) | external(**tables) | {"output.times": [0]}
    keys |= {"time.end": 1e-3, "time.steps": steps, "output.fields": ["acceleration", "potential"]}
    run = gpusim.run(keys)
    start = read_snapshot(run.snapshots[0])
    assert np.isfinite([start.accelerations, last(run).velocities]).all()
    assert not start.accelerations[0].any()
    assert not start.accelerations[1, :2].any()


def test_a_tracer_that_is_caught_in_a_cusp_does_not_stall_the_run(gpusim):
    x = np.vstack([orbits(15)[0], [1e-18, 0, 0]])
    end = last(
        gpusim.run(tracers(gpusim, x) | external(host=TABLES["hernquist"]) | {"time.end": 0.5})
    )
    assert np.abs(end.positions[-1]).max() < 1e-6


def test_tracers_with_their_own_steps_survive_a_close_pericentre(gpusim, device):
    """Kepler's ellipses of one period, with eccentricities up to 0.999."""
    eccentricity = 1 - np.geomspace(1, 1e-3, 20)
    x = np.outer(1 + eccentricity, [1, 0, 0])
    v = np.outer(np.sqrt((1 - eccentricity) / (1 + eccentricity)), [0, 0.6, 0.8])
    keys = tracers(gpusim, x, v, device) | external(sun=TABLES["point"] | {"mass": 1})
    end = last(gpusim.run(keys | {"time.end": 2 * np.pi}))
    assert errors(end.positions, x).max() < 0.01


def test_massless_tracers_are_taken(gpusim):
    x, v = orbits()
    keys = tracers(gpusim, x, v) | external(**GALAXY) | {"time.end": 1, "time.steps": 50}
    massless = write_arrays(gpusim.folder / "massless.h5", x, v, np.zeros(len(x)))
    assert gpusim.run(keys | {"input.file": massless}).state_hash == gpusim.run(keys).state_hash


LIVE = {
    "tree": {"gravity.method": "tree", "gravity.softening": 0.02},
    "direct": {"gravity.method": "direct", "gravity.softening": 0.02},
    "pm": {"gravity.method": "pm", "gravity.mesh": 32, "time.steps": 200},
}
CLUSTER = {
    "generate.kind": "plummer",
    "generate.count": 300,
    "generate.mass": 0.05,
    "generate.radius": 0.1,
    "generate.truncation": 5,
    "generate.position": [1.2, 0, 0.2],
    "generate.velocity": [0, 1.3, 0.1],
}


@pytest.mark.parametrize("method", LIVE)
def test_the_host_adds_to_the_particles_own_gravity(gpusim, device, method):
    keys = CLUSTER | LIVE[method] | {"pipeline.device": device, "time.steps": 0}
    keys |= {"output.fields": ["acceleration", "potential"]}
    alone, both = gpusim.run(keys), gpusim.run(keys | external(host=TABLES["disc"]))
    acceleration, potential = reference_galpy.field(TABLES["disc"], last(both).positions)
    assert errors(last(both).accelerations - last(alone).accelerations, acceleration).max() < 1e-5
    assert potentials(both) - potentials(alone) == pytest.approx(potential, rel=1e-5)
    added = diagnostics(both)["potential"] - diagnostics(alone)["potential"]
    assert added == pytest.approx(last(both).masses @ potential, rel=1e-5)


@pytest.mark.parametrize("stepping", ["individual", "shared"])
def test_a_cluster_under_a_bar_keeps_its_jacobi_integral(gpusim, device, stepping):
    centre = np.array([2.0, 1, 0])
    tables = {name: table | {"centre": centre} for name, table in GALAXY.items()}
    keys = CLUSTER | LIVE["direct"] | external(**tables) | {"pipeline.device": device}
    keys |= {"generate.position": centre + CLUSTER["generate.position"], "time.stepping": stepping}
    run = gpusim.run(keys | {"time.end": 3, "output.times": [1, 2]})
    rows, end = diagnostics(run), last(run)
    x = end.positions - centre
    host = sum(reference_galpy.field(table, x, 3)[1] for table in GALAXY.values())
    own = pair_sums(x, end.masses, 0.02)[1]
    spin = 0.3 * np.cross(x, end.velocities)[:, 2]
    jacobi = end.masses @ ((end.velocities**2).sum(axis=1) / 2 + host + own / 2 - spin)
    assert rows["balance"][-1] == pytest.approx(jacobi, rel=1e-5)
    assert np.ptp(rows["balance"]) < np.ptp(rows["total"]) / 10
    assert not run.timings["warnings"]
    assert "the Jacobi integral changed by" in (run.out / "report.html").read_text()


@pytest.mark.parametrize("stepping", ["individual", "shared"])
def test_steps_resolve_a_cusp_that_is_narrower_than_the_softening(gpusim, device, stepping):
    x, v = orbits(96)
    v *= 0.3  # Pericentres of 0.03 or so.
    file = write_arrays(gpusim.folder / "light.h5", x, v, np.full(len(x), 1e-10))
    keys = {"input.file": file, "gravity.method": "tree", "gravity.softening": 0.5}
    keys |= {"time.end": 5, "time.stepping": stepping, "pipeline.device": device}
    end = last(gpusim.run(keys | external(hole=TABLES["point"])))

    def energies(x, v):
        return np.square(v).sum(axis=1) / 2 - TABLES["point"]["mass"] / np.linalg.norm(x, axis=1)

    change = np.abs(energies(end.positions, end.velocities) / energies(x, v) - 1)
    assert np.median(change) < 0.01


def test_the_run_says_when_its_steps_are_too_long(gpusim):
    keys = tracers(gpusim, *orbits()) | {"time.end": 12, "time.steps": 10}
    for host, integral in (("nfw", "total energy"), ("bar", "Jacobi integral")):
        (warning,) = gpusim.run(keys | external(host=TABLES[host])).timings["warnings"]
        assert f"the {integral} changed" in warning
        assert "raise time.steps" in warning
    two_bars = external(one=TABLES["bar"], other=TABLES["bar"] | {"pattern_speed": 1})
    assert "energy is not checked" in (gpusim.run(keys | two_bars).out / "report.html").read_text()
    dense = CLUSTER | LIVE["direct"] | {"generate.count": 600, "generate.radius": 0.01}
    run = gpusim.run(dense | external(host=TABLES["nfw"]) | {"time.end": 0.1, "time.steps": 10})
    assert any("own crossing time" in warning for warning in run.timings["warnings"])


@pytest.mark.parametrize("steps", [{"time.steps": 300}, {}], ids=["fixed", "adaptive"])
@pytest.mark.parametrize("precision", ["single", "extended"])
def test_nothing_but_the_physics_changes_a_tracers_bits(gpusim, device, steps, precision):
    keys = tracers(gpusim, *orbits(1001), device) | external(**GALAXY) | steps
    keys |= {"time.end": 2, "particles.precision": precision}
    others = [
        {"pipeline.layout": "aos", "pipeline.order": "random"},
        {"pipeline.layout": "aosoa", "output.diagnostics_every": 7},
        {"checkpoint.every_steps": 110},
    ]
    expected = gpusim.run(keys).state_hash
    assert [gpusim.run(keys | other).state_hash for other in others] == [expected] * 3


def test_the_written_config_repeats_the_run_and_a_resume_keeps_the_host(gpusim):
    tables = {'"dark halo 1.5"': TABLES["nfw"], "bar": TABLES["bar"] | {"centre": [0, 0, 0.1]}}
    keys = tracers(gpusim, *orbits()) | external(**tables) | {"time.end": 1, "time.steps": 20}
    run = gpusim.run(keys)
    expected = run.state_hash
    gpusim.command("--config", run.out / "config.toml", "--set", "output.dir=again")
    assert expected in (gpusim.folder / "again/timings.json").read_text()
    keys |= {"output.dir": run.out.name}
    refused = gpusim.run(keys, "--resume", "--set", "external.bar.mass=2", status=2)
    assert "external.bar.mass: is 2, and was 1.3" in refused.error


def test_a_sweep_takes_the_keys_of_a_host(gpusim):
    keys = tracers(gpusim, *orbits()) | external(halo=TABLES["nfw"])
    keys |= {"time.end": 1, "time.steps": 20}
    (gpusim.folder / "members.csv").write_text("external.halo.radius\n1.2\n2\n")
    swept = {"sweep.external.halo.mass": [5, 7], "sweep.members": "members.csv"}
    gpusim.command("sweep", "--config", gpusim.write_config(keys | swept | {"output.dir": "all"}))
    expected = gpusim.run(keys | {"external.halo.mass": 7, "external.halo.radius": 2}).state_hash
    assert expected in (gpusim.folder / "all/member_003/timings.json").read_text()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"external.host.mass": -1}, "external.host.mass: expected a number of at least 0"),
        ({"external.host.radius": -1}, "external.host.radius: expected a number above 0"),
        ({"external.host.radius": None}, "external.host.radius: missing"),
        ({"external.host.kind": "nwf"}, 'external.host.kind: unknown value "nwf"; did you mean'),
        ({"external.host.kind": None}, "external.host.kind: missing"),
        ({"external.host.q": 1}, 'external.host.q: unknown key; kind = "nfw" takes mass, radius'),
        ({"external.host.centre": [1, 2]}, "external.host.centre: expected three numbers"),
        ({"external.kind": "nfw"}, "external.kind: expected a table with a name"),
        ({"externals.a.kind": "nfw"}, "did you mean [external.NAME]?"),
        ({"external.a.kind": "milky_way"}, 'external.a.kind: "milky_way" needs physical units'),
        ({"gravity.method": "pm", "box.boundary": "periodic"}, "an external potential needs box"),
        ({"gravity.method": "pm", "output.halos": True}, "but the input is isolated"),
        ({"box.boundary": "periodic"}, 'box.boundary: gravity.method = "none" needs "isolated"'),
        ({"output.bound": True}, "output.bound: nothing is bound under"),
    ],
)
def test_a_bad_host_is_refused_by_name(gpusim, change, words):
    keys = tracers(gpusim, *orbits()) | external(host=TABLES["nfw"])
    run = gpusim.run(keys | {"time.end": 1, "time.steps": 1} | change, status=2)
    assert words in run.error
    assert not run.out.exists()
