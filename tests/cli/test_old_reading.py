"""A run that began from a misread file resumes with the particles that it had."""

import re

import numpy as np
import pytest

from batch import ONE_STEP
from input_files import make_particles, read_arrays
from table_files import convert, write_tipsy

P = make_particles()
ROWS = "a,1,0,0,1\nb,0,2,0,1\n"
IN_MPC = {"units.length": "Mpc", "units.mass": "Msun", "units.velocity": "km/s"}


def text(contents):
    return lambda path: path.write_text(contents)


def archive(path):
    with path.open("wb") as file:
        np.savez(file, w=[[1, 0, 0, 0, 0, 0], [0, 2, 0, 0, 0, 0]], mass=[3, 4])


# The file, further keys, and the x and the masses that 4d7d3d9 found.
MISREAD = {
    "masses_beside": (archive, {"input.group": "w"}, [1, 0], [1, 1]),
    "milliparsec": (
        text("# datatype:\n# - {name: x, unit: mpc}\nname,x,y,z,m\n" + ROWS),
        IN_MPC,
        [1, 0],
        [1, 1],
    ),
    "line_break": (text('name,x,y,z,m\n"c\nd",5,5,5,1\n' + ROWS), {}, [1, 0], [1, 1]),
    "totals": (text("name,x,y,z,m\n" + ROWS + "Total,1,2,0,2\n"), {}, [1, 0, 1], [1, 1, 2]),
    "list": (text("# 1 z\n# 2 y\n# 3 x\n1 0 0\n0 2 7\n"), {}, [1, 0], [1, 1]),
}


def as_stored_by_4d7d3d9(config):
    newer = r"^(\[format\]|(version|old_reading|read_types) = .*)\n"
    config.write_text(re.sub(newer, "", config.read_text(), flags=re.M) + "[defaults]\nedition=2\n")


@pytest.mark.parametrize("case", MISREAD)
def test_a_stored_run_resumes_from_what_it_misread(gpusim, case):
    write, keys, x, masses = MISREAD[case]
    write(path := gpusim.folder / "in.dat")
    keys = keys | {"input.file": path, "output.dir": "out", "output.format": "arrays"}
    keys |= {"gravity.method": "direct", "gravity.softening": 0.1}
    keys |= {"time.steps": 3, "time.end": 1e-6}
    old = {"input.old_reading": True, "input.check_values": False, "input.read_types": False}
    gpusim.run(keys | old, *ONE_STEP, status=75)
    as_stored_by_4d7d3d9(gpusim.folder / "out/config.toml")

    gpusim.run(keys, "--resume", *ONE_STEP, status=75)
    run = gpusim.run(keys, "--resume")

    assert "at step 2" in run.stderr
    assert f"warning: {path}" in run.stderr
    found = read_arrays(run.snapshots[-1])
    np.testing.assert_allclose(found.pos[:, 0], x, atol=1e-5)
    np.testing.assert_allclose(found.mass, masses)


def test_the_old_reading_takes_the_doubles_of_tipsy_for_positions(gpusim):
    path = write_tipsy(gpusim.folder / "in", [P[:0], P, P[:0]], real=("f4", "f8"))
    run = convert(gpusim, path, {"input.old_reading": True}, status=None)
    assert "double velocities are misread" in run.stderr


def test_mpc_in_the_config_stops_only_a_new_run(gpusim):
    keys = {"generate.kind": "plummer", "generate.count": 32, "output.dir": "out"}
    keys |= IN_MPC | {"time.steps": 2, "time.end": 1e-3, "gravity.method": "direct"}
    spelled = keys | {"units.length": "mpc"}
    assert "units.length: mpc is ambiguous" in gpusim.run(spelled, status=2).error
    gpusim.run(keys, *ONE_STEP, status=75)
    assert "at step 1" in gpusim.run(spelled, "--resume").stderr
