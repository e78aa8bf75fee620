"""Set up `.venv` on first use, then run a task in it: `python run.py gallery|test|lint [arguments]`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "gallery": [["convex_apps", "gallery"]],
    "test": [["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]],
}


def install():
    """Install again only when pyproject.toml has changed."""
    stamp, wanted = VENV / "installed.toml", (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print("Installing into .venv ...", flush=True)
        venv.create(VENV, with_pip=True)
        call("pip", "install", "--quiet", "--editable", ".[dev]")
        stamp.write_bytes(wanted)


def call(*words):
    if code := subprocess.call([PYTHON, "-m", *words], cwd=ROOT):
        sys.exit(code)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    install()
    for command in TASKS[sys.argv[1]]:
        call(*command, *sys.argv[2:])
