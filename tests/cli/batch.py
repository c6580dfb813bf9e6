"""What the tests of checkpoints and sweeps share."""

import csv
import json
from collections import Counter

import h5py

BOX = {
    "generate.per_side": 12,
    "box.size": 30,
    "cosmology.omega_m": 0.31,
    "time.start": 0.05,
    "time.end": 1,
    "time.steps": 6,
}

# A limit that is over before the first step, so that each process takes exactly one.
ONE_STEP = ("--set", "checkpoint.wall_limit=1e-9")


def wait_for_line(process, words):
    for line in process.stderr:
        if words in line:
            return line
    raise AssertionError(f"exit {process.wait()} before any line with {words!r}")


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def checkpoints(out):
    return sorted(out.glob("checkpoint_" + "?" * 10 + ".bin"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def datasets(path):
    found = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset) and not name.startswith("gpusim/"):
            found[name] = item[()].tobytes()

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


def results(out):
    """All of a finished run's folder that does not depend on the clock or on the config's text."""
    timings = json.loads((out / "timings.json").read_text())
    found = {key: timings[key] for key in ("state_hash", "steps", "forces")}
    for path in out.iterdir():
        if path.suffix == ".hdf5":
            found[path.name] = datasets(path)
        elif path.stem in ("timings", "config", "report"):
            found[path.name] = "present"
        else:
            found[path.name] = path.read_bytes()
    # Where a run sorts its particles, or splits a drift off, depends on where it was resumed.
    varies = ("order", "permute", "drift", "checkpoint", "resume", "migrate", "exchange")
    rows = read_rows(out / "timings.csv")
    found["calls"] = Counter(
        (r["step"], r["stage"]) for r in rows if not r["stage"].startswith(varies)
    )
    return found
