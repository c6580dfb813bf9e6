"""Writes particles as pandas, openPMD and Tipsy do, and reads them back through gpusim."""

import pickle
import struct

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from input_files import read_arrays

# No mesh and no step: the snapshot shows what was read.
CONVERT = {
    "gravity.method": "direct",
    "gravity.softening": 0.01,
    "time.steps": 0,
    "output.format": "arrays",
}


def convert(gpusim, file, keys=None, **options):
    return gpusim.run(CONVERT | {"input.file": file} | (keys or {}), **options)


def facts_of(run):
    with h5py.File(run.snapshots[0]) as file:
        return dict(file["gpusim"].attrs)


def assert_read_as(run, particles, rtol=1e-6, ids=True):
    found = read_arrays(run.snapshots[0])
    for name in ("pos", "vel", "mass"):
        expected = getattr(particles, name)
        assert_allclose(getattr(found, name), expected, atol=rtol * np.abs(expected).max(), rtol=0)
    assert_array_equal(found.id, particles.id if ids else np.arange(1, len(particles) + 1))


def blocks_of(columns):
    """The names of the columns of each type."""
    types = dict.fromkeys(values.dtype for values in columns.values())
    return [[name for name, values in columns.items() if values.dtype == t] for t in types]


def write_pandas_fixed(path, columns, index=None, **options):
    """`index` is the name of the column that serves as one."""
    columns = dict(columns)
    rows = columns.pop(index) if index else np.arange(len(next(iter(columns.values()))))
    with h5py.File(path, "w") as file:
        frame = file.create_group("stars")
        frame.attrs["pandas_type"] = np.bytes_("frame")
        frame["axis1"] = rows
        frame["axis1"].attrs["name"] = np.bytes_(index or "N.")
        for block, names in enumerate(blocks_of(columns)):
            frame[f"block{block}_items"] = np.array(
                names, "S" if isinstance(names[0], str) else int
            )
            values = np.column_stack([columns[name] for name in names])
            frame.create_dataset(f"block{block}_values", data=values, **options)
    return path


def write_pandas_levels(path, columns):
    """The names are tuples."""
    with h5py.File(path, "w") as file:
        frame = file.create_group("stars")
        frame.attrs["pandas_type"] = np.bytes_("frame")
        for block, names in enumerate(blocks_of(columns)):
            for level, words in enumerate(zip(*names, strict=True)):
                distinct, indices = np.unique(np.array(words, "S8"), return_inverse=True)
                frame[f"block{block}_items_level{level}"] = distinct
                frame[f"block{block}_items_label{level}"] = indices.astype("i1")
            frame[f"block{block}_values"] = np.column_stack([columns[name] for name in names])
    return path


def write_pandas_table(path, columns, data_columns=()):
    blocks = blocks_of({k: v for k, v in columns.items() if k not in data_columns})
    members = {"index": np.arange(len(columns["x"]))}
    for block, names in enumerate(blocks):
        members[f"values_block_{block}"] = np.column_stack([columns[name] for name in names])
    members |= {name: columns[name] for name in data_columns}
    with h5py.File(path, "w") as file:
        frame = file.create_group("stars")
        frame.attrs["pandas_type"] = np.bytes_("frame_table")
        table = frame.create_dataset("table", data=record(members), chunks=(16,))
        for block, names in enumerate(blocks):
            table.attrs[f"values_block_{block}_kind"] = np.bytes_(pickle.dumps(names, 0))
    return path


def record(members):
    dtype = [(name, values.dtype, values.shape[1:]) for name, values in members.items()]
    return np.rec.fromarrays(members.values(), dtype)


def write_openpmd(path, count, components, attributes=None):
    """`components` maps a name to its values, or one for all, and its unitSI."""
    with h5py.File(path, "w") as file:
        file.attrs["openPMD"] = np.bytes_("1.1.0")
        for axis in "xyz":
            file[f"data/7/meshes/E/{axis}"] = np.ones(4)
        species = file.create_group("data/7/particles/stars")
        for name, (values, unit) in components.items():
            if np.ndim(values) == 0:
                species.create_group(name).attrs.update(value=values, shape=[count])
            else:
                species[name] = values
            species[name].attrs["unitSI"] = float(unit)
        for name, values in (attributes or {}).items():
            species[name].attrs.update(values)
    return path


def write_tipsy(
    path, families, order=">", time=0.0, padding=b"\xde\xad\xbe\xef", real=("f4", "f4")
):
    """`families` holds gas, dark matter and stars; `real`, the types of position and velocity."""
    counts = [len(p) for p in families]
    data = struct.pack(order + "d5I", time, sum(counts), 3, *counts) + padding
    for p, further in zip(families, (5, 2, 4), strict=True):
        members = {"mass": p.mass.astype(order + "f4"), "pos": p.pos.astype(order + real[0])}
        members |= {"vel": p.vel.astype(order + real[1])}
        data += record(members | {"rest": np.ones((len(p), further), order + "f4")}).tobytes()
    path.write_bytes(data)
    return path
