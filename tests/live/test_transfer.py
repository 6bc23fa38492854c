"""Import and export as real processes, and in Chromium."""

import gzip
import json
import subprocess

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsing import press, visit
from tests.support.live import MANAGE


def rows(count):
    return "entity,key,value\n" + "".join(f"e,k{n},{n}\n" for n in range(count))


def test_upload_preview_import_and_undo(installation, page, agent, tmp_path):
    file = tmp_path / "facts.csv"
    file.write_text("entity;key;value;time\ne;dated;007;03/04/2025\ne;undated;v;\n")
    visit(page, installation, "imports/")
    press(page, "Import a file")
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Preview")
    expect(page.locator("#live")).to_contain_text("could be day-first or month-first")
    assert Axe().run(page).violations_count == 0

    press(page, "Options")
    page.get_by_label("Dates").select_option("day-first")
    press(page, "Preview")
    expect(page.get_by_role("button", name="Import 2 rows", exact=True)).to_be_visible()
    assert agent.keys() == []
    press(page, "Import 2 rows")
    expect(page.locator("#live")).to_contain_text("What happened")
    assert agent.read("dated")["checked_at"] == "2025-04-03T00:00:00Z"

    page.get_by_role("link", name="Import and export").first.click()
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert '"dated","007"' in download.value.path().read_text()
    press(page, "Undo")
    expect(page.locator("#live .badge")).to_have_text("undone")
    assert agent.keys() == []


def test_the_commands(installation, tmp_path):
    run, file, backup = installation.run, tmp_path / "facts.csv", tmp_path / "backup.jsonl.gz"
    file.write_text(rows(3) + "e,short\n")
    refused = run("import", str(file), check=False)
    assert refused.returncode == 1
    assert "facts.csv, line 5: Missing: value" in refused.stderr
    assert "Nothing was written" in refused.stderr

    assert "3  written" in run("import", "-", "--space", "a", "--dry-run", input=rows(3)).stdout
    assert "no space 'a'" in run("export", "--space", "a", check=False).stderr
    skipping = run("import", str(file), "--skip-bad-rows", "--subject", "u1", check=False)
    assert (skipping.returncode, "import --undo 1" in skipping.stdout) == (1, True)

    run("export", "--subject", "u1", "-o", str(backup))
    assert backup.stat().st_mode & 0o077 == 0
    assert gzip.decompress(backup.read_bytes()).endswith(b'{"type":"end","lines":3}\n')
    run("import", str(backup), "--space", "copy")
    run("export", "-o", str(tmp_path / "FACTS.CSV"))
    assert '"entity","key"' in (tmp_path / "FACTS.CSV").read_text()
    original = run("export", "--format", "csv").stdout
    run("import", "--undo", "1")
    assert run("export", "--format", "csv").stdout.count("\n") == 1
    assert run("export", "--format", "csv", "--space", "copy").stdout == original


def test_an_export_is_of_one_moment_and_holds_up_no_writer(installation):
    installation.run("import", "-", input=rows(2000))
    # It is far more than a pipe holds, so the export waits half way until it is read.
    with subprocess.Popen(
        [*MANAGE, "export"], env=installation.env, stdout=subprocess.PIPE
    ) as export:
        lines = [export.stdout.readline() for _ in range(2)]
        installation.run("import", "-", input="entity,key,value\ne,k1999,changed\ne,new,v\n")
        assert export.poll() is None
        lines += export.stdout.readlines()
    assert json.loads(lines[-1]) == {"type": "end", "lines": 2000}
    assert b"changed" not in b"".join(lines)
