"""A space with one of everything that a route can name. What is private says SECRET."""

from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from checkers.models import Webhook
from knowledge import sql
from knowledge.accounts.tokens import PREFIX_LENGTH
from knowledge.models import Event, Fact
from knowledge.rules.values import Value
from knowledge.store.catalog import current_catalog
from knowledge.transfer.models import Import
from tests.support.agent import Agent, Operator, on
from tests.support.queue import settle

SECRET = "classified"
SHARED = {"entity": "e", "key": "shared", "subject": ""}


class World:
    def __init__(self, source):
        admin, keeper = Agent("admin", name=SECRET), Operator("admin", name=f"{SECRET}-keeper")
        self.space = admin.space
        admin.checker("agents", type="agent", instructions=SECRET)
        admin.checker("spare", url=f"{source.url}/{SECRET}")
        admin.kind("asked", fresh_for="1h", checker="agents")
        admin.call("PUT", "webhooks/hook", body={"url": source.url})
        self._fill(admin)
        keeper.post("imports/new/", {"file": upload(f"entity,key,value\ne,k,{SECRET}".encode())})
        Import.objects.update(state=Import.State.PREVIEWED)
        Webhook.objects.update(failures=1)
        decided, fact, pin = keeper.press("refute", SECRET), *map(keeper.shown, ("fact", "pin"))
        settle(self.space)
        self.names = {
            "source": source.url,
            "fact": fact["fact"],
            "seen": fact["seen"],
            "pin": pin["fact"],
            "pin_seen": pin["seen"],
            "kind_seen": Value.of(current_catalog(self.space.pk).stated["asked"]).digest,
            "operation": decided.context["operation_id"],
            "event": Event.objects.filter(type="answer.out").latest("pk").pk,
            "import": Import.objects.get().pk,
            "prefix": admin.token[:PREFIX_LENGTH],
            "lease": admin.post("rechecks/claim", {"subject": "alice"})["items"][0]["lease"],
        }

    def _fill(self, admin):
        Agent().write("shared", 1)
        private = [
            *({"key": key, "kind": "asked"} for key in ("fact", "retracted", "lent", SECRET)),
            {"key": "pin", "kind": "instruction"},
            {"key": f"{SECRET} answer", "inputs": [*on("fact", SECRET), SHARED]},
        ]
        admin.batch([{"subject": "alice", "value": SECRET, **each} for each in private])
        admin.act("retract", "retracted", subject="alice")
        for key in ("lent", "fact"):
            admin.act("recheck", key, subject="alice")

    def filled_in(self, template):
        match template:
            case str():
                return template.format_map(self.names)
            case bytes():
                return upload(template)
            case list():
                return [self.filled_in(each) for each in template]
            case dict():
                return {name: self.filled_in(each) for name, each in template.items()}
        return template

    def rows_of_the_space(self):
        tables = [each._meta.db_table for each in apps.get_models() if hasattr(each, "space_id")]
        query = "SELECT * FROM {} WHERE space_id = %s"
        # Sorted, since their order depends on which index the database picks.
        return {
            name: sorted(sql.rows(query.format(name), [self.space.pk]), key=repr) for name in tables
        }

    def facts_of_alice(self):
        return list(Fact.objects.filter(space=self.space, subject="alice").order_by("pk").values())


def upload(content):
    return SimpleUploadedFile("facts.csv", content)
