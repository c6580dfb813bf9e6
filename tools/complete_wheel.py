"""Usage: complete_wheel.py FOLDER

The last step of tools/wheel. To an unpacked wheel that auditwheel has repaired, it adds the wheels
that it needs, the way to cuFFT, and the licences of all that it holds.
"""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

# By cuFFT's file: NVIDIA's wheel of it, and where that puts it.
CUFFT_WHEELS = {
    "libcufft.so.11": ("nvidia-cufft-cu12>=11.0.12,<12", "nvidia/cufft/lib"),
    "libcufft.so.12": ("nvidia-cufft>=12,<13", "nvidia/cu13/lib"),
}

# A header of each library whose code lies in the core itself.
HEADERS = ["boost/version.hpp", "cxxopts.hpp", "fftw3.h", "nlohmann/json.hpp"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def link_cufft(package: Path) -> str | None:
    """Points the core at NVIDIA's wheel, and returns that requirement. Nothing without CUDA."""
    core = package / "libgpusim.so"
    for name in output_of("patchelf", "--print-needed", core).split():
        if name.startswith("libcufft"):
            requirement, folder = CUFFT_WHEELS[name]
            path = f"{output_of('patchelf', '--print-rpath', core)}:$ORIGIN/../{folder}"
            output_of("patchelf", "--force-rpath", "--set-rpath", path, core)
            (package / "cufft.txt").write_text(f"{folder}/{name}")
            return requirement
    return None


def debian_packages(wheel: Path) -> list[str]:
    """It fails for a library from elsewhere, whose licence would not be known."""
    files = [f"/usr/include/{header}" for header in HEADERS]
    for library in (wheel / "gpusim.libs").iterdir():
        files.append("*/" + re.sub(r"-[0-9a-f]{8}\.", ".", library.name))  # Less auditwheel's hash.
    lines = output_of("dpkg-query", "--search", *files).splitlines()
    return sorted({line.split(":")[0] for line in lines})


def copy_licences(folder: Path, packages: list[str], wheels: list[str]) -> None:
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")  # They refer to it.
    for name in packages:
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder / f"{name}.txt")
    layout = "--showformat=${source:Package}=${source:Version}\\n"
    (folder / "sources.txt").write_text(output_of("dpkg-query", "--show", layout, *packages) + "\n")
    for name in wheels:
        texts = [f.read_text() for f in metadata.files(name) or [] if "licen" in f.name.lower()]
        (folder / f"{name}.txt").write_text("\n".join(texts))


def main(wheel: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    requirements, wheels = ["nanobind-backend>=1.0"], ["nanobind"]
    licences = ["MIT", "GPL-2.0-or-later", "LicenseRef-bundled"]
    if cufft := link_cufft(wheel / "gpusim"):
        requirements.append(cufft)
        wheels += ["nvidia-cuda-runtime", "nvidia-cuda-cccl"]
        licences.append("LicenseRef-NVIDIA-CUDA")

    bundled = info / "licenses/bundled"
    copy_licences(bundled, debian_packages(wheel), wheels)

    files = sorted(f.relative_to(bundled.parent) for f in bundled.rglob("*") if f.is_file())
    fields = [f"License-Expression: {' AND '.join(licences)}"]
    fields += [f"License-File: {file}" for file in files]
    fields += [f"Requires-Dist: {requirement}" for requirement in requirements]
    head, description = (info / "METADATA").read_text().split("\n\n", 1)
    (info / "METADATA").write_text("\n".join([head, *fields, "", description]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
