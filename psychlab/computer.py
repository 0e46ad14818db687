"""Checks that psychlab can run on this computer and Python, and exits with the reason if not.

The installer runs this file before anything is installed, so it must load on any bare Python 3.
"""

import platform
import sys
import sysconfig

PYTHONS = ("3.11", "3.12", "3.13")
THIS_PYTHON = ".".join(platform.python_version_tuple()[:2])
# The pinned packages have no wheels for anything older.
OLDEST_MACOS, OLDEST_GLIBC = (13,), (2, 28)
WHEELS_OF_BPY = {
    "3.11": ["Linux x86_64", "Darwin arm64", "Darwin x86_64"],
    "3.13": ["Linux x86_64", "Darwin arm64"],
}


def require_supported() -> None:
    if platform.system().startswith(("Windows", "CYGWIN", "MINGW", "MSYS")):
        sys.exit(
            "psychlab does not run on Windows itself. "
            "Run it in WSL (wsl --install), or with Docker."
        )
    if THIS_PYTHON not in PYTHONS:
        sys.exit("psychlab needs Python 3.11, 3.12 or 3.13, and this is " + THIS_PYTHON + ".")


def require_installable() -> None:
    """Exit unless the pinned packages can be installed here without compiling them."""
    require_supported()
    if platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("psychlab needs the ordinary build of Python, not PyPy or a free-threaded one.")
    if platform.system() == "Darwin":
        # Every recent macOS reports itself as 10.16 to a Python that was built for an older one.
        macos = platform.mac_ver()[0]
        if macos != "10.16" and _numbers(macos) < OLDEST_MACOS:
            sys.exit("psychlab needs macOS 13 or later. Update macOS.")
    elif platform.machine() not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
        sys.exit("psychlab needs a 64-bit system on an Intel, AMD or ARM processor.")
    elif platform.libc_ver()[0] != "glibc" or _numbers(platform.libc_ver()[1]) < OLDEST_GLIBC:
        sys.exit("psychlab needs a Linux with glibc 2.28 or later. Run it with Docker.")


def has_bpy_wheel() -> bool:
    return platform.system() + " " + platform.machine() in WHEELS_OF_BPY.get(THIS_PYTHON, [])


def _numbers(version: str) -> "tuple[int, ...]":
    return tuple(map(int, version.split(".")[:2]))


if __name__ == "__main__":
    require_installable()
