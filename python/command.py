#!/usr/bin/env python3
"""The command of an installed wheel. It becomes the program, which lies in the package."""

import os
import runpy
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

# Not by importing it, which is slow, and lets OpenMP bind this process to one core.
spec = find_spec("gpusim")
assert spec is not None
package = Path(str(spec.origin)).parent

if cufft := runpy.run_path(str(package / "_cufft.py"))["cufft"]:
    folders = [str(cufft.parent), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it.
os.execv(package / "gpusim", sys.argv)
