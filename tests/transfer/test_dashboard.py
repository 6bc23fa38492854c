"""The pages, with the test doing the worker's part."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from knowledge import clock as store_clock
from knowledge.transfer import importing, jobs
from knowledge.transfer.models import Import, Upload
from tests.support.agent import Operator
from tests.transfer.files import exported, fates, table, work_off

pytestmark = pytest.mark.usefixtures("short_turns")

FIVE_ROWS = table(*(f"e,k{n},<b>{n}</b>," for n in range(5)))


def previewed(operator, content, **options):
    file = SimpleUploadedFile(
        "facts.csv", content.encode() if isinstance(content, str) else content
    )
    url = operator.post("imports/new/", {"file": file, **options})["HX-Redirect"]
    work_off()
    return url.removeprefix(f"/spaces/{operator.space.name}/")


def press(operator, path, action, expect=200):
    return operator.post(f"{path}press/", {"action": action}, expect)


def test_preview_import_and_undo(operator, agent):
    path = previewed(operator, FIVE_ROWS, subject="u1")
    assert "Import 5 rows" in operator.page(path)
    assert "&lt;b&gt;0" in operator.page(path)
    assert agent.keys(subject="u1") == []

    press(operator, path, "start")
    press(operator, path, "start", 409)
    assert "<progress" in operator.page(path)
    work_off()
    assert len(agent.keys(subject="u1")) == 5
    assert "5 rows imported" in operator.page("imports/")
    assert "facts.csv, 5 items" in operator.page("audit/", actor="ops", subject="u1")
    job = Import.objects.get()
    assert not Upload.objects.exists()
    assert "<b>" not in job.report

    operator.post("undo/", expect=409)  # The key that undoes one's last decision.
    assert "Imported: 5 items" in operator.post("undo/", {"operation": job.operation_id}).text
    assert "Undoing" in operator.page(path)
    work_off()
    assert agent.keys(subject="u1") == []
    assert "This import was undone" in operator.page(path)


def test_bad_rows_are_settled_by_an_option_or_skipped(operator, agent):
    path = previewed(operator, table("e,a,v,03/04/2025", "e,b,v,", "e,c"))
    assert "day-first or month-first" in operator.page(path)
    press(operator, path, "start", 422)
    assert "How to read facts.csv" in operator.page(f"{path}options/")
    operator.post(f"{path}options/", {"timezone": "Mars/Olympus"}, 422)
    operator.post(f"{path}options/", {"dates": "day-first"})
    work_off()
    assert "Skip bad rows and import 2 rows" in operator.page(path)
    press(operator, path, "skip")
    work_off()
    assert agent.read("a")["checked_at"] == "2025-04-03T00:00:00Z"
    assert "Line 4" in operator.page(path)


def test_an_import_goes_on_after_its_worker_has_died(operator, agent, clock, monkeypatch):
    path = previewed(operator, FIVE_ROWS)
    press(operator, path, "start")
    take_turn = importing._take_turn

    def die_in_the_second(job, *rest):
        take_turn(job, *rest)
        if job.rows_done > 2:
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(importing, "_take_turn", die_in_the_second)
        with pytest.raises(SystemExit):
            work_off()
    work_off()
    assert len(agent.keys()) == 2
    clock.advance("2m")
    work_off()
    job = Import.objects.get()
    assert (job.state, job.operation.count, len(agent.keys())) == ("done", 5, 5)
    assert fates(importing.report_of(job)) == {"written": 5}


def test_only_an_admin_restores(operator, admin):
    admin.write("rule", "v", kind="instruction")
    content, boss = exported(), Operator("admin", "copy", "boss")
    colleague = Operator(space="copy", name="colleague")
    refused = previewed(colleague, content)
    assert "only an admin" in colleague.page(refused)
    press(colleague, refused, "start", 409)

    path = previewed(boss, content)
    press(colleague, path, "start", 403)
    operator.open(path, 404)
    press(boss, path, "start")
    work_off()
    assert "rule" in boss.page("pins/")


def test_a_viewer_neither_imports_nor_exports(operator):
    path, viewer = previewed(operator, FIVE_ROWS), Operator("viewer", name="viewer")
    assert "Download" not in viewer.page("imports/")
    for page in ("imports/new/", path, f"{path}options/", "export/"):
        viewer.open(page, 403)
    press(viewer, path, "start", 403)


def test_uploads_are_limited_and_not_kept(operator, settings, clock):
    press(operator, previewed(operator, FIVE_ROWS), "discard")
    previewed(operator, FIVE_ROWS)
    jobs.forget_old_uploads(store_clock.now())
    assert Upload.objects.count() == 1
    clock.advance("25h")
    jobs.forget_old_uploads(store_clock.now())
    assert not Upload.objects.exists()

    operator.post("imports/new/", expect=422)
    chunked = operator.client.post("/spaces/default/imports/new/", CONTENT_LENGTH="")
    assert chunked.status_code == 422
    large = SimpleUploadedFile("large.csv", b"x" * settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    assert "Gzip the file" in operator.post("imports/new/", {"file": large}, 413).text


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_the_download_is_the_export(operator, agent, format):
    agent.write("k", "v", subject="u1")
    response = operator.open("export/", format=format, subject="u1")
    assert response["Content-Disposition"].endswith(f'"default-u1-2026-03-01.{format}"')
    assert b"".join(response) == exported(format=format, subject="u1")
    operator.open("export/", 404, subject="nobody")
