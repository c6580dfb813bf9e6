"""Hosts that move, grow and are accelerated, against SciPy's orbits and exact solutions."""

import h5py
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from batch import ONE_STEP
from hosts import TABLES, diagnostics, external, orbits, tracers
from hosts import acceleration as pull
from particles import read_snapshot, write_arrays

END = 12
CLOUD = {"kind": "plummer", "mass": 0.5, "radius": 0.5}


def path(t):
    return np.stack([3 * np.cos(0.3 * t), 2.5 * np.sin(0.3 * t), 0.1 * t - 0.5], axis=-1)


def growth(t):
    return 1 + 0.3 * np.sin(0.4 * t)


def reflex(t):
    return np.stack([0.03 * np.cos(0.5 * t), 0.002 * t, 0.02 + 0 * t], axis=-1)


def table(gpusim, name, function, times=None, **options):
    times = np.linspace(0, END, 121) if times is None else times
    np.savetxt(gpusim.folder / name, np.column_stack([times, function(times)]), **options)
    return str(gpusim.folder / name)


def changing_host(gpusim):
    return external(
        halo=TABLES["hernquist"] | {"scale": table(gpusim, "growth.txt", growth)},
        disc=TABLES["disc"] | {"mass": 0.3},
        cloud=CLOUD | {"trajectory": table(gpusim, "path.txt", path)},
        frame={"kind": "uniform", "acceleration": table(gpusim, "reflex.txt", reflex)},
    )


def changing_pull(t, x):
    halo, disc = pull(TABLES["hernquist"], x), pull(TABLES["disc"] | {"mass": 0.3}, x)
    return growth(t) * halo + disc + pull(CLOUD, x - path(t)) + reflex(t)


def exact_ends(acceleration, x, v, end=END, **options):
    def rates(t, state):
        place, speed = state.reshape(2, -1, 3)
        return np.ravel([speed, acceleration(t, place)])

    found = solve_ivp(
        rates, (0, end), np.ravel([x, v]), "DOP853", rtol=1e-10, atol=1e-11, **options
    )
    return found.y[:, -1].reshape(2, -1, 3)[0]


def last(run):
    return read_snapshot(run.snapshots[-1])


@pytest.fixture(scope="module")
def reference():
    x, v = orbits(40)
    return x, v, exact_ends(changing_pull, x, v)


SOFTENED = {"gravity.softening": 0.05}
INTEGRATORS = {
    "own steps": ({"gravity.method": "none"}, 3e-3),
    "short own steps": ({"gravity.method": "none", "time.accuracy": 0.003}, 1e-6),
    "fixed steps": ({"gravity.method": "none", "time.steps": 8000}, 1e-4),
    "shared steps": ({"gravity.method": "none", "time.stepping": "shared"}, 3e-3),
    "individual steps": ({"gravity.method": "direct"} | SOFTENED, 3e-3),
    "tree": ({"gravity.method": "tree", "time.stepping": "shared"} | SOFTENED, 3e-3),
    "hermite": ({"gravity.softening": 0}, 1e-6),
}


def light_bodies(gpusim, x, v, device):
    file = write_arrays(gpusim.folder / "bodies.h5", x, v, np.full(len(x), 1e-13))
    return {"input.file": file, "pipeline.device": device, "time.end": END}


@pytest.mark.parametrize("name", INTEGRATORS)
def test_orbits_are_scipys_and_keep_their_energy_less_the_work(gpusim, device, reference, name):
    x, v, exact = reference
    keys, limit = INTEGRATORS[name]
    run = gpusim.run(light_bodies(gpusim, x, v, device) | changing_host(gpusim) | keys)
    assert np.linalg.norm(last(run).positions - exact, axis=1).max() < limit * 2
    assert not run.timings["warnings"]
    rows = diagnostics(run)
    assert abs(np.ptp(rows["total"])) > 0.3 * rows["kinetic"][0]
    assert abs(np.ptp(rows["balance"])) < 1e-3 * rows["kinetic"][0]


@pytest.mark.parametrize("name", ["own steps", "fixed steps", "individual steps", "hermite"])
def test_back_and_then_forward_returns_to_the_start(gpusim, device, name):
    x, v = orbits(40)
    keys, limit = INTEGRATORS[name]
    config = light_bodies(gpusim, x, v, device) | changing_host(gpusim) | keys
    back = gpusim.run(config | {"time.start": 5, "time.end": 0})
    rows = diagnostics(back)
    assert abs(np.ptp(rows["balance"])) < 1e-3 * rows["kinetic"][0]
    forth = gpusim.run(config | {"input.file": back.snapshots[-1], "time.end": 5})
    assert np.abs(last(forth).positions - x).max() < limit


def test_a_bar_that_grows_and_moves_is_the_turning_bar_seen_from_a_moving_frame(gpusim, device):
    x, v = orbits(16)
    boost = np.array([0.5, -2, 1])
    grows = {"scale": table(gpusim, "growth.txt", growth)}
    moves = {
        "trajectory": table(gpusim, "line.txt", lambda t: t[:, None] * boost, np.array([0, 6]))
    }
    ends = []
    for speed, more in ((0, {}), (boost, moves)):
        host = external(bar=TABLES["bar"] | grows | more, halo=TABLES["logarithmic"] | more)
        run = gpusim.run(tracers(gpusim, x, v + speed, device) | host | {"time.end": 6})
        assert not run.timings["warnings"]
        ends.append(last(run).positions - 6 * speed)
    assert np.abs(ends[0] - ends[1]).max() < 1e-3


def test_no_step_passes_over_a_fast_body_or_a_short_pulse(gpusim, device):
    x = orbits(40)[0]
    times = np.unique(np.r_[np.linspace(0, END, 25), np.linspace(2.9, 3.1, 201)])
    pulse = lambda t: np.exp(-(((t - 3) / 0.01) ** 2))[:, None] * [0, 0, 5]  # noqa: E731
    line = lambda t: (t - 7)[:, None] * [300, 0, 0]  # noqa: E731
    body = {"kind": "plummer", "mass": 30, "radius": 0.3}
    host = external(
        frame={"kind": "uniform", "acceleration": table(gpusim, "pulse.txt", pulse, times)},
        body=body | {"trajectory": table(gpusim, "line.txt", line, np.array([0, END]))},
    )

    def acceleration(t, place):
        return pulse(np.array([t])) + pull(body, place - line(np.array([t])))

    exact = exact_ends(acceleration, x, 0 * x, max_step=0.02)
    for keys in ({"gravity.method": "none"}, {"gravity.method": "direct"} | SOFTENED):
        run = gpusim.run(light_bodies(gpusim, x, 0 * x, device) | host | keys)
        assert np.abs(last(run).positions - exact).max() < 3e-3 * np.abs(exact - x).max()
        assert not run.timings["warnings"]


@pytest.mark.parametrize("end", [3, -3])
def test_bodies_that_ride_with_a_host_take_the_steps_that_they_would_at_rest(gpusim, device, end):
    x, v = orbits(40)
    boost = np.array([30, 0, -40])
    line = table(gpusim, "line.txt", lambda t: t[:, None] * boost, np.array([-3, 3]))
    runs = []
    for speed, more in ((0, {}), (boost, {"trajectory": line})):
        host = external(halo=TABLES["hernquist"] | more, disc=TABLES["disc"] | more)
        keys = {"time.end": end, "time.stepping": "shared"} | SOFTENED
        runs.append(gpusim.run(light_bodies(gpusim, x, v + speed, device) | host | keys))
    assert runs[1].timings["forces"] < 1.6 * runs[0].timings["forces"]
    assert np.abs(last(runs[1]).positions - end * boost - last(runs[0]).positions).max() < 3e-3


def test_a_tracer_that_rests_in_a_cusp_is_worked_on_too(gpusim, device):
    host = changing_host(gpusim) | {
        "external.frame.kind": None,
        "external.frame.acceleration": None,
    }
    keys = tracers(gpusim, np.zeros((1, 3)), np.zeros((1, 3)), device) | {"time.end": END}
    run = gpusim.run(keys | host)
    assert np.abs(last(run).positions).max() < 1e-6
    assert not run.timings["warnings"]


def test_steps_that_are_too_long_fail_the_check(gpusim):
    keys = tracers(gpusim, *orbits(8)) | {"time.end": END, "time.steps": 20}
    run = gpusim.run(keys | changing_host(gpusim))
    assert "the energy less the host's work changed by" in run.timings["warnings"][0]


def accelerations_at(gpusim, host, times):
    keys = {"time.start": times[0], "time.end": times[-1], "output.times": list(times)}
    keys |= {"output.fields": ["acceleration"], "time.steps": 1}
    run = gpusim.run(tracers(gpusim, np.ones((1, 3)), np.zeros((1, 3))) | host | keys)
    found = []
    for snapshot in run.snapshots:
        with h5py.File(snapshot) as file:
            found.append(file["PartType1/Acceleration"][0])
    return np.array(found)


@pytest.mark.parametrize("rows", [2, 3, 4, 9])
def test_a_table_is_scipys_cubic_spline(gpusim, rows):
    knots = END * np.linspace(1, 0, rows) ** 2
    host = {"kind": "uniform", "acceleration": table(gpusim, "a.csv", reflex, knots, delimiter=",")}
    times = np.linspace(0, END, 8)
    exact = CubicSpline(knots[::-1], reflex(knots[::-1]))(times)
    np.testing.assert_allclose(accelerations_at(gpusim, external(a=host), times), exact, atol=1e-7)


def test_a_scale_does_not_overshoot_at_a_corner(gpusim):
    knots = np.array([0, 1, 2, 11, END])
    host = {
        "kind": "uniform",
        "acceleration": table(gpusim, "a.txt", lambda t: np.ones((len(t), 3)), knots),
        "scale": table(gpusim, "ramp.txt", lambda t: [0, 0, 1, 1, 0], knots),
    }
    found = accelerations_at(gpusim, external(a=host), [0.5, 1.5, 3, 10, 11.5])[:, 0]
    np.testing.assert_allclose(found[:4], [0, 0.5, 1, 1], atol=1e-6)
    assert 0 < found[4] < 1


def test_a_first_row_of_zero_and_one_is_no_title(gpusim):
    (gpusim.folder / "a.txt").write_text("0 1 2 3\n12 1.0 2 3\n")
    (gpusim.folder / "growth.txt").write_text("0 1\n12 1.5\n")
    host = external(a={"kind": "uniform", "acceleration": "a.txt", "scale": "growth.txt"})
    found = accelerations_at(gpusim, host, [0, 6])
    np.testing.assert_allclose(found, np.outer([1, 1.25], [1, 2, 3]), rtol=1e-6)


def test_no_spline_swings_farther_than_its_rows_span(gpusim):
    jump = lambda t: (t > 5)[:, None] * [1, 0, 0]  # noqa: E731
    rows = table(gpusim, "a.txt", jump, np.array([0, 5, 5.01, END]))
    host = external(a={"kind": "uniform", "acceleration": rows})
    np.testing.assert_allclose(accelerations_at(gpusim, host, [2, 9])[:, 0], [0, 1], atol=1e-6)


KPC = {"units.length": "kpc", "units.mass": "Msun", "units.velocity": "km/s"}
ECSV = """# %ECSV 1.0
# ---
# datatype:
# - {name: t, unit: Myr, datatype: float64}
# - {name: pull, unit: km / (Myr s), datatype: string, subtype: 'float64[3]'}
t pull
0.0 [0.0,0.0,0.0]
1000.0 [2.0,1.0,3.0]
"""


@pytest.mark.parametrize(
    "text",
    [
        "ay [km/s/Myr],ax [km/s/Myr],az [km/s/Myr],t [Myr]\n0,0,0,0\n1,2,3,1000\n",
        "t vx vy vz az_mw ay_mw ax_mw\nGyr km/s km/s km/s km/s/Gyr km/s/Gyr km/s/Gyr\n"
        "0 0 0 0 0 0 0\n1 9 9 9 3000 1000 2000\n",
        ECSV,
        "# The last 2 Gyr, in kpc and km/s.\n0 0 0 0\n2 3824.3 1912.15 5736.4\n",
    ],
)
def test_the_head_of_a_table_gives_its_columns_and_their_units(gpusim, text):
    (gpusim.folder / "a.csv").write_text(text)
    host = external(a={"kind": "uniform", "acceleration": "a.csv"})
    myr = 977.79  # In a kpc / (km/s).
    found = accelerations_at(gpusim, host | KPC, [0, 1])[1]
    np.testing.assert_allclose(found, np.array([2, 1, 3]) * myr * myr / 1000, rtol=1e-4)


ROWS = "0 0 0 0\n12 1 1 1\n"
SCALE = {"external.cloud.trajectory": None, "external.cloud.scale": "path.txt"}


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("0 0 0 0\n11 1 1 1\n", {}, "covers t = 0 to 11, and the run goes from 0 to 12"),
        ("0 0 0 0\n12 1 1 1\n", {"time.end": -1}, "covers t = 0 to 12"),
        ("0 0 0 0\n", {}, "at least two times"),
        ("0 0 0\n12 1 1\n", {}, "3 columns"),
        ("0 0 0 0\n12 1 1 1\n6 0 0 0\n", {}, "line 3: t = 6 follows 12"),
        ("0 0 0 0\n12 1 nan 1\n", {}, "line 2: 'nan' is no finite number"),
        ("t R phi z\n0 0 0 0\n12 1 1 1\n", {}, "give the Cartesian"),
        ("0 0 0 0\n12 1 1 1\n", {"external.cloud.centre": [1, 0, 0]}, "gives the centre"),
        ("t vx vy vz\n" + ROWS, {}, "'vx' is no position"),
        ("t x1 y1 z1 x2 y2 z2\n0 0 0 0 0 0 0\n12 1 1 1 2 2 2\n", {}, "both 'x1' and 'x2'"),
        ("lookback x y z\n" + ROWS, {}, "'lookback' is not the run's time"),
        ("t[Gyr] x y z\n" + ROWS, {}, "the run has no units"),
        ("t[aeons] x y z\n" + ROWS, KPC, "not understood"),
        ("# The time is in Gyr.\n" + ROWS, KPC, "line 1 speaks of 'gyr'"),
        ("t mass\n0 1e11\n12 2e11\n", SCALE, "must be a factor"),
        ("0,1\n12,1.5\n", SCALE, "line 1 may number the columns"),
        (ROWS, {"external.cloud.scale": 2}, "two equal rows"),
        (None, {}, "no such file"),
    ],
)
def test_a_bad_table_is_refused_by_its_key(gpusim, text, keys, message):
    if text:
        (gpusim.folder / "path.txt").write_text(text)
    config = tracers(gpusim, *orbits(4)) | external(cloud=CLOUD | {"trajectory": "path.txt"})
    run = gpusim.run(config | {"time.end": END} | keys, "--dry-run", status=2)
    assert "external.cloud." in run.error
    assert message in run.error


@pytest.mark.parametrize("name", ["own steps", "fixed steps", "individual steps", "hermite"])
def test_the_work_outlasts_stops_and_a_continuation(gpusim, device, name):
    config = (
        light_bodies(gpusim, *orbits(40), device) | changing_host(gpusim) | INTEGRATORS[name][0]
    )
    steps = lambda count: {"time.steps": count} if "time.steps" in config else {}  # noqa: E731
    whole = gpusim.run(config | {"time.end": 2, "output.times": [1]} | steps(400))
    config |= {"output.dir": "parts", "time.end": 1} | steps(200)
    gpusim.run(config, *ONE_STEP, status=75)
    gpusim.run(config, "--resume", *ONE_STEP, status=75)
    gpusim.run(config, "--resume")
    parts = gpusim.run(config | {"time.end": 2} | steps(400), "--resume")
    assert not parts.timings["warnings"]
    rows = diagnostics(parts)
    assert rows["balance"] == pytest.approx(diagnostics(whole)["balance"], rel=1e-5)

    table(gpusim, "growth.txt", lambda t: growth(t + 0.01))
    run = gpusim.run(config | {"time.end": 3} | steps(600), "--resume", status=2)
    assert "a file of [external.NAME] has changed" in run.error
