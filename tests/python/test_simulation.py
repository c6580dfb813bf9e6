"""Simulation, against the program."""

import gc
import os
import signal
import subprocess
import sys
import threading

import h5py
import numpy as np
import pytest

import gpusim
from gpusim import _progress
from problems import BOX, CLUSTER, cluster
from runner import toml_text

ENDLESS = CLUSTER | {"time.end": 1e4, "time.steps": 10**7}


def finished(*arguments, **options):
    sim = gpusim.Simulation(*arguments, **options)
    sim.run()
    return sim


@pytest.mark.parametrize("integrator", ["leapfrog", "bullfrog"])
def test_a_dict_a_path_and_single_steps_give_the_programs_state_hash(integrator, program, device):
    config = BOX | {"time.integrator": integrator, "pipeline.device": device}
    expected = program.run(config).state_hash
    tables = {}
    for key, value in config.items():
        tables.setdefault(key.split(".")[0], {})[key.split(".")[1]] = np.array(value)[()]
    assert finished(tables).state_hash == expected
    path = program.write_config(config | {"time.steps": 2, "pipeline.order": "input"})
    overrides = {"time": {"steps": 5}, "pipeline.order": "morton", "output.times": [1.0]}
    assert finished(path, overrides=overrides).state_hash == expected

    sim = gpusim.Simulation(config)
    while not sim.done:
        sim.step()
        assert sim.acceleration.shape == (16**3, 3)
        sim.density(8), sim.power_spectrum(), sim.halos()
    assert (sim.state_hash, sim.steps, sim.time, sim.device) == (expected, 5, 1.0, device)
    assert finished(sim.config).state_hash == expected


@pytest.mark.parametrize("integrator", ["leapfrog", "bullfrog"])
def test_analyses_that_borrow_the_mesh_of_compact_particles_change_no_bit(integrator, device):
    config = BOX | {"time.integrator": integrator, "pipeline.device": device}
    config |= {"particles.precision": "compact"}
    sim, floats = map(gpusim.Simulation, (config, config | {"particles.precision": "single"}))
    sim.step()
    floats.step()
    forces = np.asarray(sim.acceleration)
    for multipoles in (False, True):
        found, expected = (each.power_spectrum(8, multipoles=multipoles) for each in (sim, floats))
        assert np.array_equal(np.asarray(sim.acceleration), forces)
    assert found["monopole"] == pytest.approx(expected["monopole"], rel=1e-3)
    sim.run()
    assert sim.state_hash == finished(config).state_hash


def box_of_arrays():
    random = np.random.default_rng(2)
    arrays = {
        "position": random.uniform(-3, 35, (500, 3)),
        "velocity": random.normal(size=(500, 3)),
    }
    config = {key: value for key, value in BOX.items() if not key.startswith("generate")}
    conventions = {"input.per_h": False, "input.velocity_convention": "gadget"}
    return config | conventions | {"box.size": 20.0, "time.end": 0.2}, arrays


@pytest.mark.parametrize("precision", ["single", "extended"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_periodic", [False, True])
def test_arrays_run_as_a_file_of_them_does(is_periodic, dtype, precision, program, device):
    config, arrays = box_of_arrays() if is_periodic else (CLUSTER, cluster())
    config = config | {"particles.precision": precision, "pipeline.device": device}
    arrays = {name: values.astype(dtype) for name, values in arrays.items()}
    np.savez(program.folder / "input.npz", **arrays)
    files = {"output.format": "arrays", "output.precision": "double"}
    files |= {"input.file": "input.npz", "output.fields": ["acceleration", "potential"]}
    run = program.run(config | files)

    beside = {
        name: gpusim._arrays.moved(values, device == "gpu") for name, values in arrays.items()
    }
    sim = finished(config, **beside)
    assert ("load", "in place") in [(row["name"], row["variant"]) for row in sim.timings]
    assert sim.state_hash == run.state_hash == finished(config, **arrays).state_hash
    with h5py.File(run.snapshots[-1]) as snapshot:
        vectors = {"position": "", "velocity": "v", "acceleration": "a"}
        expected = {n: np.stack([snapshot[v + x] for x in "xyz"], 1) for n, v in vectors.items()}
        expected["potential"] = snapshot["potential"][...]
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(sim, name), values, rtol=1e-12)
        np.testing.assert_allclose(sim.read(name, np.float32), values, rtol=1e-7)


def test_the_analyses_are_those_of_the_programs_files(program, device):
    config = BOX | {"box.size": 16.0, "gravity.mesh": 32, "time.steps": 20}
    config |= {"pipeline.device": device}
    asked = {"output.power_spectrum": True, "output.halos": True, "output.fields": ["density"]}
    run = program.run(config | asked | {"output.min_members": 8, "output.power_mesh": 24})
    sim = finished(config)

    table = np.genfromtxt(run.out / "power_000.csv", delimiter=",", names=True)
    for name, column in sim.power_spectrum(24).items():
        np.testing.assert_allclose(column, table[name], rtol=1e-2 if name == "error" else 1e-8)
    halos = sim.halos(min_members=8)
    assert len(halos["GroupLen"]) > len(sim.halos(0.1)["GroupLen"])
    with h5py.File(run.out / "halos_000.hdf5") as file:
        for name, column in halos.items():
            np.testing.assert_array_equal(column, file["Group"][name])
    with h5py.File(run.snapshots[-1]) as snapshot:
        expected = snapshot["density"][...]
    np.testing.assert_allclose(sim.density(), expected, rtol=1e-4, atol=1e-4 * expected.mean())


def test_an_isolated_runs_density_is_of_the_mass_in_its_cube(device):
    position = [[10.25, 0.75, -0.25], [9.5, 0.25, 0.25], [30, 0, 0]]
    sim = gpusim.Simulation(CLUSTER | {"pipeline.device": device}, position, mass=2)
    expected = np.zeros((4, 4, 4))
    expected[2, 3, 1], expected[0:2, 2, 2] = 16, 8
    np.testing.assert_allclose(sim.density(4, size=2, centre=(10, 0, 0)), expected, atol=1e-4)
    assert sim.density().shape == (128,) * 3


def test_a_binary_follows_its_circle(device):
    config = CLUSTER | {"gravity.method": "direct", "gravity.softening": 1e-3}
    config |= {"time.end": 7, "time.steps": 1000, "pipeline.device": device}
    sim = gpusim.Simulation(config, [[1, 0, 0], [0, 0, 0]], [[0, 0.5, 0], [0, -0.5, 0]], 0.5)
    sim.advance_to(2.0)
    assert sim.time == 2.0
    outward, forward = np.array([[np.cos(2), np.sin(2), 0], [-np.sin(2), np.cos(2), 0]])
    np.testing.assert_allclose(np.asarray(sim.position)[0], outward / 2 + [0.5, 0, 0], atol=1e-4)
    np.testing.assert_allclose(np.asarray(sim.velocity)[0], forward / 2, atol=1e-4)
    np.testing.assert_allclose(np.asarray(sim.acceleration)[0], -outward / 2, atol=1e-4)


def test_an_array_outlives_later_steps_and_the_simulation(device):
    arrays = cluster()
    sim = gpusim.Simulation(CLUSTER | {"pipeline.device": device}, **arrays)
    given, arrays["position"][:] = arrays["position"].copy(), np.nan
    position = sim.position
    sim.run()
    del sim
    gc.collect()
    finished(BOX | {"pipeline.device": device})
    np.testing.assert_allclose(position, given, atol=1e-6)


def test_any_type_stride_and_byte_order_is_converted():
    x = np.random.default_rng(0).permutation(120).reshape(40, 3)
    wide = np.zeros((80, 7))
    wide[::-2, 1::2] = x
    records = np.zeros(40, [("flag", "u1"), ("x", "f8", 3)])
    records["x"] = x
    forms = [x.astype(kind) for kind in (">f8", ">f4", "f2", "i1", ">u2", np.longdouble)]
    forms += [np.asfortranarray(x), wide[::-2, 1::2], records["x"], x.tolist(), np.ma.array(x)]
    for form in forms:
        np.testing.assert_allclose(gpusim.Simulation(CLUSTER, form).position, x, atol=1e-5)


class WithUnits(np.ndarray):
    unit = "pc"


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"position": np.ones((3, 5))}, r"position: its shape is \(3, 5\)"),
        ({"position": np.ones((0, 3)), "velocity": None, "mass": None}, "arrays: .*no particles"),
        ({"position": None}, "position: missing"),
        ({"velocity": np.ones((299, 3))}, "velocity: its shape"),
        ({"velocity": np.ones((300, 3), complex)}, "velocity: its type, complex128"),
        ({"velocity": np.full((300, 3), np.inf)}, "velocity: row 0 is infinite"),
        ({"position": cluster()["position"] * np.r_[[1] * 299, np.nan][:, None]}, "row 299 is NaN"),
        ({"mass": "heavy"}, "mass: its type"),
        ({"mass": [[1, 2], [3]]}, "mass: it is not an array"),
        ({"mass": -1}, "mass in row 0 is negative"),
        ({"mass": np.ma.masked_less(np.arange(300), 3)}, "mass: some of its values are masked"),
        ({"mass": np.ones(300).view(WithUnits)}, "mass: it has units"),
    ],
)
def test_a_bad_array_is_refused_by_name(arrays, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.Simulation(CLUSTER, **cluster() | arrays)


@pytest.mark.parametrize("change", [{"gravity.mesh": 7}, {"gravity.mseh": 8}, {"time.end": 0.01}])
def test_a_bad_config_raises_the_programs_message(change, program):
    with pytest.raises(gpusim.InputError) as raised:
        gpusim.Simulation(BOX | change)
    assert program.run(BOX | change, status=2).error.endswith(
        str(raised.value).removeprefix("config: ")
    )


def test_bad_requests_are_refused_by_name():
    box, sphere = finished(BOX), gpusim.Simulation(CLUSTER, **cluster())
    faults = {
        "reached time.end": box.step,
        "cannot advance to 0.5": lambda: box.advance_to(0.5),
        "cannot advance to nan": lambda: sphere.advance_to(np.nan, progress=True),
        "mesh: 0": lambda: box.density(0),
        "mesh: 7 is not an even": lambda: box.power_spectrum(7),
        "too large for the memory": lambda: box.power_spectrum(4096),
        "linking_length: -1": lambda: box.halos(-1),
        "size, centre": lambda: box.density(size=3),
        "size: 0": lambda: sphere.density(size=0),
        "a spectrum needs a periodic": sphere.power_spectrum,
        "the halo finder needs a periodic": sphere.halos,
        "absent.toml": lambda: gpusim.Simulation("absent.toml"),
        "neither a dict nor a path": lambda: gpusim.Simulation(3),
        "time.steps: it is given twice": lambda: gpusim.Simulation(BOX | {"time": {"steps": 1}}),
        "box.size: a set": lambda: gpusim.Simulation(BOX | {"box.size": {1}}),
    }
    for message, call in faults.items():
        with pytest.raises(gpusim.InputError, match=message):
            call()


def test_warnings_are_pythons_and_name_the_callers_line():
    with pytest.warns(gpusim.GpusimWarning, match="does not fit") as caught:
        sim = finished(BOX | {"gravity.mesh": 20})
    assert [str(warning.message) for warning in caught] == sim.warnings
    assert {warning.filename for warning in caught} == {__file__}


def test_velocities_are_given_and_read_with_their_remainders():
    config = {"gravity.method": "none", "time.end": 1, "particles.precision": "extended"}
    x, v = np.random.default_rng(1).normal(size=(2, 5, 3))
    config["external.host"] = {"kind": "plummer", "mass": 1, "radius": 1}
    sim = gpusim.Simulation(config, position=x, velocity=v)
    np.testing.assert_allclose(sim.velocity, v, rtol=1e-13)


def test_a_check_that_fails_under_default_settings_is_told_apart():
    hole = {"external.hole": {"kind": "plummer", "mass": 1, "radius": 0}}
    # So far from the main host's centre, doubles cannot resolve a pericentre of 5e-9.
    host = {"external.host": {"kind": "plummer", "mass": 20, "radius": 1, "centre": [10, 0, 0]}}
    config = hole | host | {"gravity.method": "none", "time.end": 1.5}
    with pytest.warns(gpusim.GpusimWarning, match="total energy"):
        sim = finished(config, np.array([[1.0, 0, 0]]), np.array([[0, 1e-4, 0]]))
    assert sim.failed_checks == sim.warnings


@pytest.mark.parametrize("table", [{"sweep": {"generate.seed": [1]}}, {"pipeline.plugins": ["a"]}])
def test_what_only_the_command_does_is_not_dropped_in_silence(table):
    with pytest.warns(gpusim.GpusimWarning, match="leaving out"):
        gpusim.Simulation(BOX | table)


def test_a_path_must_be_utf8(tmp_path):
    with pytest.raises(gpusim.InputError, match=r"caf\\xe9.npz.*not UTF-8"):
        gpusim.Simulation(CLUSTER | {"input.file": tmp_path / os.fsdecode(b"caf\xe9.npz")})
    path = tmp_path / "café\uf7e9.npz"
    np.savez(path, **cluster())
    sim = gpusim.Simulation(CLUSTER | {"input.file": path})
    assert sim.count == gpusim.Simulation(sim.config).count == 300
    assert "caf" in sim.log


def test_timings_go_into_pandas():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame(finished(BOX).timings).set_index("name")
    assert table.loc["gather+kick+drift", "calls"] == 6
    assert table.total_ms.dtype == float


def test_it_writes_and_prints_nothing_and_needs_no_framework(tmp_path):
    asked = {"output.images": True, "output.halos": True, "checkpoint.every_steps": 1}
    (tmp_path / "run.toml").write_text(toml_text(BOX | asked))
    script = f"""import sys; sys.path[:0] = [{os.path.dirname(gpusim.__path__[0])!r}]
import gpusim; gpusim.Simulation("run.toml").run(); gpusim.Model("run.toml")
assert not {{"jax", "torch"}} & sys.modules.keys()"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert os.listdir(tmp_path) == ["run.toml"]


def interrupt(work):
    """From another thread, which can act only if the work has released the GIL."""
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("integrator", ["leapfrog", "fastpm"])
def test_ctrl_c_stops_between_steps_and_changes_no_bit(integrator, device):
    config = BOX | {"time.steps": 10**6, "time.integrator": integrator, "pipeline.device": device}
    sim, unbroken = gpusim.Simulation(config), gpusim.Simulation(config)
    while sim.steps == 0:
        interrupt(sim.run)
    assert np.isfinite(sim.velocity).all()
    sim.step()
    unbroken.advance_to(sim.time)
    assert (sim.steps, sim.state_hash) == (unbroken.steps, unbroken.state_hash)


def test_ctrl_c_abandons_a_models_call():
    model = gpusim.Model(BOX | {"time.steps": 10**5})
    interrupt(lambda: model(model.noise()))
    assert max(row["calls"] for row in model.timings) < 10**5


@pytest.mark.parametrize("is_notebook", [False, True])
def test_a_long_run_shows_its_progress_where_someone_watches(is_notebook, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "DELAY_S", 0)
    if is_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    sim, shown = gpusim.Simulation(ENDLESS, **cluster(20)), ""
    interrupt(sim.run)
    shown += capsys.readouterr().err
    while is_notebook and "step " not in shown:
        interrupt(sim.run)
        shown += capsys.readouterr().err
    assert ("%|" in shown) == is_notebook


def test_threads_may_share_and_drop_simulations(device):
    config = BOX | {"pipeline.device": device}
    shared, hashes = gpusim.Simulation(config), []

    def work():
        hashes.append(finished(config).state_hash)
        shared.run()
        hashes.append(shared.state_hash)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert hashes == [finished(config).state_hash] * 6
