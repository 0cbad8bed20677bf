import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_examples_run(tmp_path, monkeypatch):
    text = (
        (ROOT / "docs" / "python.md")
        .read_text("utf-8")
        .replace("sample_data/", f"{ROOT.as_posix()}/sample_data/")
    )
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["people"].score[0] > 0.5 and names["results"] and (tmp_path / "figures.npz").exists()


def test_links_between_pages_lead_somewhere():
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
