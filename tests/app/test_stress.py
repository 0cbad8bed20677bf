"""A short run of tools/random_input."""

import subprocess
import sys
from pathlib import Path

from poselet_studio.shell import registry

TOOL = Path(__file__).parents[2] / "tools" / "random_input"


def test_random_input_breaks_nothing():
    ended = subprocess.run([sys.executable, TOOL, "--gestures", "90"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert all(title in ended.stdout for title in registry.titles())
