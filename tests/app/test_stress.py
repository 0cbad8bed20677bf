"""A short run of tools/random_input."""

import re
import subprocess
import sys
from pathlib import Path

from poselet_studio.shell import registry

TOOL = Path(__file__).parents[2] / "tools" / "random_input"


def test_random_input_breaks_nothing():
    command = [sys.executable, TOOL, "--gestures", "96", "--projects", "figures", "tracks"]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    gestures = dict(re.findall(r"(\w+) (\d+)", ended.stdout.splitlines()[-3]))
    assert all(int(gestures.get(title, 0)) >= 5 for title in registry.titles()), gestures


def test_it_cannot_change_a_file_outside_its_folder(tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "kept").write_text("labels")
    script = f"""
import os, pathlib, pytest, sys
sys.path.insert(0, {str(TOOL)!r})
from scratch import Trespass, confine
confine(pathlib.Path("inside").resolve())
open("inside/new", "w")
for attempt in "open('kept', 'w')", "os.remove('inside/../kept')", "os.replace('inside/new', 'kept')":
    pytest.raises(Trespass, eval, attempt, globals())
"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "kept").read_text() == "labels"
