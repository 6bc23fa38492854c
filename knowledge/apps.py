from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate


class KnowledgeConfig(AppConfig):
    name = "knowledge"

    def ready(self) -> None:
        from knowledge.store import facts_now, planners

        pre_migrate.connect(facts_now.drop_for_migration, sender=self)
        post_migrate.connect(facts_now.create, sender=self)
        post_migrate.connect(planners.fix_sqlite_statistics, sender=self)
        connection_created.connect(planners.tune_postgresql)
