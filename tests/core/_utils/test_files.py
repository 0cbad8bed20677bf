import os
import subprocess
import sys
from pathlib import Path

import pytest

from poselets._utils.files import atomic_write, atomic_write_folder

KILLED = """
import os, sys
from pathlib import Path
from poselets._utils.files import atomic_write, atomic_write_folder

folder, rename = Path(sys.argv[1]), Path.rename
Path.rename = lambda self, to: os._exit(9) if Path(to).name == "set" and self.name != "set" else rename(self, to)
with atomic_write(folder / "a.json") as file, atomic_write_folder(folder / "set") as partial:
    file.write_text("half")
    (partial / "copy.png").write_text("half")
    if sys.argv[2] == "while writing":
        os._exit(9)
"""


@pytest.mark.parametrize("when", ["while writing", "between the renames"])
def test_the_next_write_clears_up_after_a_killed_one(tmp_path, when):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/notes.txt").write_text("mine")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, when], check=False).returncode == 9
    assert list(tmp_path.rglob("copy.png"))
    with atomic_write_folder(tmp_path / "other"):
        pass
    left = {each.relative_to(tmp_path).as_posix() for each in tmp_path.rglob("*")}
    assert left == {"other", "set", "set/notes.txt"}


def test_a_write_in_progress_is_left_alone(tmp_path):
    with atomic_write_folder(tmp_path / "first") as partial:
        (partial / "a.txt").write_text("a")
        with atomic_write_folder(tmp_path / "second"):
            pass
    assert (tmp_path / "first/a.txt").read_text() == "a"


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot sync a folder")
def test_contents_reach_the_disk_before_their_name_does(tmp_path, monkeypatch):
    synced = {}
    monkeypatch.setattr(os, "fsync", lambda file: synced.update({os.fstat(file).st_ino: target.exists()}))

    def existed_when_synced(*paths: Path):
        return [synced[each.stat().st_ino] for each in paths]

    with atomic_write(target := tmp_path / "a.json") as partial:
        partial.write_text("a")
    assert existed_when_synced(target, tmp_path) == [False, True]
    synced.clear()
    with atomic_write_folder(target := tmp_path / "set") as partial:
        (partial / "a.txt").write_text("a")
    assert existed_when_synced(target / "a.txt", target, tmp_path) == [False, False, True]


def test_a_folder_of_many_files_is_written_whole(tmp_path):
    with atomic_write_folder(target := tmp_path / "set") as partial:
        for number in range(1100):
            (partial / str(number)).write_text(str(number))
    assert {each.name: each.read_text() for each in target.iterdir()} == {str(n): str(n) for n in range(1100)}
    assert list(tmp_path.iterdir()) == [target]
