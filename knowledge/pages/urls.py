from django.contrib.auth.views import LogoutView
from django.urls import include, path

from knowledge.pages import (
    access,
    audit,
    deciding,
    fact,
    facts,
    kinds,
    overview,
    pins,
    prompt,
    review,
    signing_in,
)

_in_a_space = [
    path("", overview.overview_page, name="overview"),
    path("facts/", facts.facts_page, name="facts"),
    path("subjects/", facts.subjects, name="subjects"),
    path("fact/", fact.fact_page, name="fact"),
    path("review/", review.review_page, name="review"),
    path("review/preview/", review.preview_many, name="preview"),
    path("decide/", deciding.press, name="decide"),
    path("correct/", deciding.correct, name="correct"),
    path("undo/", deciding.undo, name="undo"),
    path("pins/", pins.pins_page, name="pins"),
    path("pins/new/", pins.add, name="new_pin"),
    path("pins/end/", pins.end, name="end_pin"),
    path("prompt/", prompt.prompt_page, name="prompt"),
    path("audit/", audit.audit_page, name="audit"),
    path("settings/kinds/", kinds.kinds_page, name="kinds"),
    path("settings/kind/", kinds.edit_kind, name="kind"),
    path("settings/sources/", kinds.sources_page, name="sources"),
    path("settings/source/", kinds.edit_source, name="source"),
    path("settings/tokens/", access.tokens_page, name="tokens"),
    path("settings/tokens/new/", access.new_token, name="new_token"),
    path("settings/tokens/revoke/", access.revoke_token, name="revoke_token"),
    path("settings/members/", access.members_page, name="members"),
    path("settings/member/", access.edit_member, name="member"),
    path("settings/spaces/", access.spaces_page, name="spaces"),
    path("settings/spaces/new/", access.new_space, name="new_space"),
]

urlpatterns = [
    path("", overview.home, name="home"),
    path("login/", signing_in.sign_in, name="login"),
    path("login/<slug:secret>/", signing_in.follow_link, name="link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", signing_in.set_password, name="password"),
    path("spaces/<space>/", include(_in_a_space)),
]
