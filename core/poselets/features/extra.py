"""The optional extra `deep`: whether it is installed, and the command that installs it."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from poselets._utils.errors import PoseletsError


class MissingExtra(PoseletsError):
    """Its message ends with the `install_command`."""


def has_extra() -> bool:
    """It imports nothing."""
    return all(map(find_spec, ("torch", "transformers")))


def require_extra(use: str = "Deep features") -> None:
    if not has_extra():
        raise MissingExtra(f"{use} need PyTorch. To install it, run: {install_command()}")


def install_command() -> str:
    """It installs into this environment, from where the project was installed: it is not on PyPI."""
    from importlib.metadata import distribution  # these are slow to import
    from urllib.request import url2pathname

    installed = distribution("poselet-studio")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")  # as in PEP 610
    url = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        url = re.sub("^file:///(?!.:)", "file://localhost/", url)  # older versions of pip want a host here
        target = f'"poselet-studio[deep] @ {vcs["vcs"]}+{url}@{vcs["commit_id"]}"'
    elif url and not url.startswith("file://"):
        target = f'"poselet-studio[deep] @ {url}"'
    else:
        editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
        target = f'{editable}"{url2pathname(url.removeprefix("file://")) or "."}[deep]"'
    python = Path(sys.executable)
    python = python.with_name(python.name.replace("pythonw", "python"))  # pythonw has no console
    program = f'"{python}"' if " " in str(python) else python
    if (installed.read_text("INSTALLER") or "").strip() == "uv":  # whose environments have no pip
        return f"uv pip install --python {program} {target}"
    return f"{program} -m pip install {target}"
