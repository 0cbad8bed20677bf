"""Finding, checking and downloading pretrained weights, and the advice on installing the extra."""

import hashlib
import importlib.metadata
import json
import sys

import pytest

from poselets._utils.files import data_folder
from poselets.features.extra import MissingExtra, install_command
from poselets.features.pretrained import FOLDER_VARIABLE, NeedsDownload, PretrainedWeights, UnusableWeights

CONTENT = bytes(range(256)) * 4096
TOY = PretrainedWeights("Toy", "someone/toy", "a" * 40, hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


def stored_files():
    return [each for each in data_folder().rglob("*") if each.is_file()]


def folder_with(content, folder):
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(content)
    return folder


def test_weights_are_downloaded_once_by_revision_and_only_when_allowed(hub, caplog):
    hub.content = CONTENT
    with pytest.raises(NeedsDownload, match="not here yet"):
        TOY.local_file()
    assert not hub.requests
    assert TOY.checked_file().read_bytes() == CONTENT
    assert "Downloading 1 MB" in caplog.text
    assert TOY.checked_file() == TOY.local_file()
    assert hub.requests == [f"/someone/toy/{TOY.revision}/model.safetensors", "/storage"]


def test_a_copy_in_the_cache_of_the_hub_is_used(hub, tmp_path):
    folder = folder_with(CONTENT, tmp_path / "hub" / "models--someone--toy" / "snapshots" / TOY.revision)
    assert TOY.checked_file().parent == folder
    assert not hub.requests


def test_damaged_weights_are_named_and_downloaded_again(hub):
    hub.content = CONTENT
    TOY.checked_file().write_bytes(CONTENT[::-1])
    with pytest.raises(NeedsDownload, match="are damaged"):
        TOY.local_file()
    assert TOY.checked_file().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"content": CONTENT[::-1]}, "arrived damaged"),
        ({"content": CONTENT * 2}, "arrived damaged"),
        ({"content": b"<html>Log in to this network</html>"}, "arrived damaged"),
        ({"content": CONTENT[:999], "promised": len(CONTENT)}, "could not be downloaded"),
        ({"status": 503}, "503"),
    ],
)
def test_a_bad_download_gives_one_line_and_leaves_nothing(hub, answer, message):
    vars(hub).update(answer)
    with pytest.raises(UnusableWeights, match=message) as caught:
        TOY.download()
    assert "\n" not in str(caught.value)
    assert not stored_files()


def test_a_silent_server_is_given_up_on(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
    hub.content = CONTENT
    hub.second_half.clear()
    with pytest.raises(UnusableWeights, match="timed out"):
        TOY.download()


def test_offline_mode_makes_no_request(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UnusableWeights, match="offline"):
        TOY.download()
    assert not hub.requests


def test_progress_can_cancel_a_download(hub):
    def cancel_midway(done, total):
        if done >= total / 2:
            raise InterruptedError

    hub.content = CONTENT
    with pytest.raises(InterruptedError):
        TOY.download(cancel_midway)
    assert not stored_files()


def test_a_chosen_folder_is_remembered_and_the_variable_overrides_it(hub, tmp_path, monkeypatch):
    chosen, named = (folder_with(CONTENT, tmp_path / name) for name in ("Zoë's weights", "named"))
    TOY.use_folder(chosen)
    with pytest.raises(UnusableWeights, match="is damaged, or is not the weights"):
        TOY.use_folder(folder_with(b"other", tmp_path / "wrong"))
    assert TOY.checked_file().parent == chosen
    monkeypatch.setenv(FOLDER_VARIABLE, str(named))
    assert TOY.checked_file().parent == named
    (named / "model.safetensors").unlink()
    with pytest.raises(UnusableWeights, match=f"does not hold.*{FOLDER_VARIABLE}"):
        TOY.checked_file()
    assert not hub.requests


def test_a_download_takes_over_from_a_folder_that_has_gone(hub, tmp_path):
    hub.content = CONTENT
    TOY.use_folder(folder_with(CONTENT, tmp_path / "stick"))
    (tmp_path / "stick").rename(tmp_path / "unplugged")
    with pytest.raises(UnusableWeights, match="does not hold"):
        TOY.checked_file()
    assert TOY.download() == TOY.local_file()


def test_without_the_extra_it_says_what_to_install(without_extra):
    with pytest.raises(MissingExtra, match=r"install.*\[deep\]"):
        TOY.checked_file()


@pytest.mark.skipif(sys.platform == "win32", reason="the paths are POSIX")
@pytest.mark.parametrize(
    ("origin", "installer", "command"),
    [
        (
            {"url": "file:///a%20b", "dir_info": {"editable": True}},
            "pip",
            '/env/python -m pip install -e "/a b[deep]"',
        ),
        (
            {"url": "file:///clone", "dir_info": {}},
            "uv",
            'uv pip install --python /env/python "/clone[deep]"',
        ),
        (
            {"url": "https://example.org/p.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip",
            '/env/python -m pip install "poselet-studio[deep] @ git+https://example.org/p.git@abc"',
        ),
        (
            {"url": "file:///clone", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip",
            '/env/python -m pip install "poselet-studio[deep] @ git+file://localhost/clone@abc"',
        ),
        (
            {"url": "https://example.org/p.zip", "archive_info": {}},
            "pip",
            '/env/python -m pip install "poselet-studio[deep] @ https://example.org/p.zip"',
        ),
    ],
)
def test_the_install_command_follows_how_the_project_was_installed(
    origin, installer, command, tmp_path, monkeypatch
):
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    (tmp_path / "INSTALLER").write_text(f"{installer}\n")
    monkeypatch.setattr(
        importlib.metadata, "distribution", lambda _: importlib.metadata.Distribution.at(tmp_path)
    )
    monkeypatch.setattr(sys, "executable", "/env/pythonw")
    assert install_command() == command
