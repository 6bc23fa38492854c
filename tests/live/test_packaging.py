"""Installed as users install it, and run far from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from checkers.replay.files import SHIPPED
from tests.support import live, programs

ROOT = Path(__file__).parents[2]
# The dependencies are those of the Python that runs the product: under CI, only the locked ones.
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


def pip(command, *arguments):
    subprocess.run([sys.executable, "-m", "pip", command, *OFFLINE, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    git, repository = programs.find("git", "git"), folder / "stilltrue.git"
    subprocess.run([git, "init", "--quiet", "--bare", repository], check=True)
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for step in (["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--message=All"]):
        command = [git, f"--git-dir={repository}", f"--work-tree={ROOT}", *author, *step]
        subprocess.run(command, cwd=ROOT, check=True)
    return f"git+{repository.as_uri()}"


def files_in(folder):
    found = (each for each in folder.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(folder) for each in found if each.is_file()}


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_has_all_that_it_needs(package, installation, tmp_path, monkeypatch):
    site = tmp_path / "site"
    pip("install", "--target", site, package(tmp_path))
    for name in ("checkers", "knowledge"):
        assert files_in(site / name) == files_in(ROOT / name)
    assert files_in(site / "stilltrue" / "templates") == files_in(ROOT / "templates")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(live, "MANAGE", [live.PYTHON, str(site / "bin" / "stilltrue")])
    installation.env["PYTHONPATH"] = str(site)
    assert str(site / "stilltrue" / "templates") in installation.run("diffsettings").stdout

    installation.serve(demo=True)
    with httpx.Client(base_url=installation.url, trust_env=False, timeout=60) as browser:
        overview = browser.get(installation.link(), follow_redirects=True)
        assert (overview.status_code, overview.url.path) == (200, "/spaces/demo/")
        for name in files_in(ROOT / "static"):
            assert browser.get(f"/static/{name}").content == (ROOT / "static" / name).read_bytes()
    assert installation.agent("--space", "demo").keys()

    assert "software_releases" in SHIPPED
    replayed = installation.run("replay", "software_releases", "--checks-per-day", "5", "--json")
    assert json.loads(replayed.stdout)
