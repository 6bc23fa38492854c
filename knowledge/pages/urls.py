from django.contrib.auth.views import LogoutView
from django.urls import path

from knowledge.pages import browsing, deciding, fact, signing_in

urlpatterns = [
    path("", browsing.home, name="home"),
    path("login/", signing_in.sign_in, name="login"),
    path("login/<slug:secret>/", signing_in.follow_link, name="link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("spaces/<space>/", browsing.overview_page, name="overview"),
    path("spaces/<space>/facts/", browsing.facts_page, name="facts"),
    path("spaces/<space>/review/", browsing.review_page, name="review"),
    path("spaces/<space>/fact/", fact.fact_page, name="fact"),
    path("spaces/<space>/fact/decide/", deciding.press, name="decide"),
    path("spaces/<space>/fact/correct/", deciding.correct, name="correct"),
    path("spaces/<space>/proposals/<int:proposal_id>/", deciding.rule, name="rule"),
    path("spaces/<space>/decisions/<int:operation_id>/undo/", deciding.undo, name="undo"),
]
