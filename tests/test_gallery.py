import os
import shutil
from pathlib import Path

import pytest

import convex_apps as ca
from convex_apps.cli import main

ROOT = Path(__file__).parent.parent
HOSTILE = '<script>window.ran = 1</script> & "$x$" | ```'


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A user's folder of two models, one with markup in all its text, and its gallery."""
    models, out = tmp_path_factory.mktemp("models"), tmp_path_factory.mktemp("site")
    text = f"title = '{HOSTILE}'\ndescription = '{HOSTILE}'\nkind = 'independent-set'\n"
    (models / "a b#.toml").write_text(
        text + f"data = {{edges = [['{HOSTILE}', '$_$']]}}\n[gallery]\nsection = '{HOSTILE}'"
    )
    shutil.copy(ROOT / "models/two-points.toml", models)
    assert main(["gallery", str(models), "--out", str(out)]) == 0
    return models, out


def test_a_second_run_changes_no_file(own):
    models, out = own
    before = contents(out)
    assert main(["gallery", "--models", str(models), "--out", str(out)]) == 0
    shutil.rmtree(out / "two-points")
    assert main(["gallery", "two-points", "--models", str(models), "--out", str(out)]) == 0
    assert contents(out) == before
    assert "<script>" not in (out / "README.md").read_text("utf-8")


def test_an_open_gap_fails_and_foreign_files_are_kept(write, tmp_path):
    write(
        "m.toml",
        'kind = "max-cut"\ndata = {generator = "karate"}\n[solve]\ntime_limit = 0\n[gallery]\nviews = ["history"]',
    )
    assert main(["gallery", str(tmp_path), "--out", str(tmp_path / "site")]) == 3
    mine = write("README.md", "mine")
    assert main(["gallery", str(tmp_path), "--out", str(tmp_path)]) == 2 and mine.read_text() == "mine"


@pytest.mark.parametrize("path", sorted(ROOT.glob("models/*.toml")), ids=lambda path: path.stem)
def test_each_model_closes_and_its_page_is_current(path):
    from convex_apps.io.modelfile import ModelFile

    described, page = ModelFile.read(path), ROOT / "gallery" / path.stem
    fresh, saved = described.build().solve(**described.solve), ca.verify(page / f"{path.stem}.result")
    assert fresh.optimal and saved and saved.proved.optimal
    assert fresh.primal_value == pytest.approx(saved.proved.lower, rel=3 * fresh.certificate.tol)
    assert (page / path.name).read_bytes() == path.read_bytes(), "run: python run.py gallery"


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="it needs Chromium on PATH")
def test_pages_in_a_browser(own):
    from urllib.parse import urlparse
    from urllib.request import url2pathname

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for path in [*(ROOT / "gallery").rglob("*.html"), *own[1].rglob("*.html")]:
            page.goto(path.as_uri())
            assert page.evaluate("document.images.length && [...document.images].every(i => i.naturalWidth)"), path
            assert page.evaluate("document.scripts.length == 0 && !window.ran"), path
            for link in page.evaluate("[...document.links].map(a => a.href)"):
                assert Path(url2pathname(urlparse(link).path)).is_file(), (path, link)
            for width in (1280, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, width)
        page.goto((own[1] / "a-b-/index.html").as_uri())
        assert page.inner_text("h1") == HOSTILE
        assert all(url.startswith(("file:", "data:")) for url in requests)
