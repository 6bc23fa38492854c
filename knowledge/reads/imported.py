"""Telling what an import brought from what agents have made their own."""

from django.db.models import Exists, OuterRef, Q

from knowledge.models import Dependency, Observation, Use

# An import's action in the audit log, and its name as a writer.
IMPORT = "import"


def of_interest(read_since: int) -> Q:
    """All but the facts that only imports have written, and that nobody reads or builds on."""
    fact = OuterRef("pk")
    by_imports = Q(role="agent", actor=IMPORT)
    return (
        Q(Exists(Observation.objects.filter(~by_imports, fact=fact)))
        | Q(Exists(Use.objects.filter(fact=fact, hour__gte=read_since)))
        | Q(Exists(Dependency.objects.filter(input=fact)))
    )
