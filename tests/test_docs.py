"""The manual's code runs, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import convex_apps as ca
from convex_apps.cli import main
from docs import make_options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_code_blocks_run(page, tmp_path, monkeypatch):
    """Blocks run in order. Data and model files are written under the name in their first line's comment."""
    shutil.copytree(ROOT / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language in ("toml", "csv"):
            path = Path(code.split()[1])
            path.write_text(code)
            assert language == "csv" or ca.load(path).solve().optimal
        elif language == "console":
            for line in re.findall(r"^\$ convex-apps (.*)", code, re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line


@each_page
def test_links_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", re.sub("`[^`]*`", "", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_options_page_is_current():
    assert make_options.PAGE.read_text("utf-8") == make_options.page(), "run: python -m docs.make_options"
