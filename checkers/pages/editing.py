"""Setting a checker up, trying it out, and removing it."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from checkers.pages.form import form_fields, settings_from, types_with_a_form
from checkers.registry import checked_definition, define_checker, definition_of, type_named
from checkers.trying import try_checker
from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError
from knowledge.fields import Name, Note, Strict, parse
from knowledge.models import Checker, Fact
from knowledge.pages.shell import dialog, filled_in, in_space
from knowledge.reads.listing import facts_of
from knowledge.requests import KindSettings, Place
from knowledge.services.policy import put_kind
from knowledge.services.register import delete_checker, find_checker
from knowledge.store.catalog import current_catalog
from knowledge.store.locking import writing_to


class Saving(Strict):
    name: Name
    kind: Name | None = None
    reason: Note = ""
    seen: str = ""


@require_http_methods(["GET", "POST"])
@in_space
def edit(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    actor.require_whole_space()
    checker = find_checker(actor, name) if name else None
    definition = definition_of(checker) if checker else None
    fixed = (
        definition
        if checker and definition and definition.policy_file_only(checker.settings)
        else None
    )
    if request.method == "GET":
        type_name = checker.type if checker else request.GET.get("type", "http")
        shown = definition.shown() if definition else {}
        catalog = current_catalog(actor.space_id)
        return dialog(
            request,
            actor,
            "checker",
            name=name,
            type=type_name,
            types=[] if checker else types_with_a_form(),
            fields=[] if fixed else form_fields(type_named(type_name), shown),
            seen=checker.version if checker else "",
            kinds=catalog.kinds,
            sample=_sample(actor, catalog.facts_checked_by(name) if name else Q()),
            given=request.GET,
        )

    typed, stored = filled_in(request.POST), checker.settings if checker else {}
    settings = stored if fixed else settings_from(typed.get("type", ""), typed, stored)
    if "save" in typed:
        given = {each: typed[each] for each in Saving.model_fields if each in typed}
        form = parse(Saving, given | ({"name": name} if name else {}))
        _save(actor, form, settings)
        return HttpResponseClientRedirect(reverse("checker", args=[actor.space, form.name]))
    place = parse(Place, {part: typed[part] for part in Place.model_fields if part in typed})
    trial = try_checker(actor, fixed or checked_definition(actor, settings), place)
    return render(request, "parts/trial.html", {"actor": actor, "trial": trial})


@require_safe
@in_space
def sample(request: HttpRequest, actor: Actor) -> HttpResponse:
    kind = parse(Saving, {"name": "any", "kind": request.GET.get("kind") or None}).kind
    found = _sample(actor, Q(kind=kind) if kind else Q())
    return render(request, "parts/trial_fact.html", {"sample": found})


@require_http_methods(["GET", "POST"])
@in_space
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        warning = "Its queue and its log go with it. Facts keep their values and their history."
        return dialog(request, actor, "remove", name=name, warning=warning)
    form = parse(Saving, filled_in(request.POST) | {"name": name})
    delete_checker(actor, name, form.reason)
    return HttpResponseClientRedirect(reverse("checkers", args=[actor.space]))


def _save(actor: Actor, form: Saving, settings: dict[str, object]) -> None:
    with writing_to(actor.space_id):
        present = Checker.objects.filter(space_id=actor.space_id, name=form.name).first()
        if (present.version if present else "") != form.seen:
            raise ConflictError(
                f"Someone else has changed {form.name} meanwhile, so nothing was saved."
                if form.seen
                else f"There is a checker called {form.name} already. Choose another name."
            )
        define_checker(actor, form.name, settings, form.reason)
        if form.kind:
            catalog = current_catalog(actor.space_id)
            catalog.require_kind(form.kind)
            checked = parse(KindSettings, catalog.stated[form.kind] | {"checker": form.name})
            put_kind(actor, form.kind, checked, form.reason)


def _sample(actor: Actor, which: Q) -> Fact | None:
    return facts_of(actor.space_id).filter(which, pinned=False).order_by("-id").first()
