"""Loads cuFFT from NVIDIA's wheel, if gpusim was built for that one.

The core finds it by itself only if the two are installed in the same folder.
"""

import ctypes
import sys
from pathlib import Path


def find_cufft() -> Path | None:
    note = Path(__file__).with_name("cufft.txt")  # From tools/wheel.
    if not note.exists():
        return None
    paths = (Path(folder, note.read_text()).absolute() for folder in sys.path)
    return next(filter(Path.exists, paths), None)


if cufft := find_cufft():
    ctypes.CDLL(str(cufft))
