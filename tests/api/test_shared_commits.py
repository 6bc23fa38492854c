"""What befalls one of the single writes that share a commit isn't told to the others."""

import json

from knowledge.api import direct_writes


def test_a_fact_erased_before_its_reply_spoils_no_other_reply(admin, monkeypatch):
    write_together = direct_writes.write_together

    def then_erase(*arguments):
        outcomes = write_together(*arguments)
        admin.post("erase", {"what": "fact", "entity": "e", "key": "gone", "confirm": True})
        return outcomes

    monkeypatch.setattr(direct_writes, "write_together", then_erase)
    monkeypatch.setattr(direct_writes, "close_old_connections", lambda: None)
    bodies = [{"entity": "e", "key": key, "value": 1} for key in ("gone", "kept", "kept")]
    sent = [direct_writes.Sent(json.dumps(body).encode(), "") for body in bodies]
    gone, kept, left_to_the_route = direct_writes.save_all(f"Bearer {admin.token}", sent)
    assert (gone.status_code, kept.status_code, left_to_the_route) == (404, 200, None)
