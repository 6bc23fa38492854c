from django.urls import include, path, re_path

from stilltrue.api import api, health, no_such_route

urlpatterns = [
    path("api/v1/", no_such_route),
    path("api/v1/", api.urls),
    re_path("^api/", no_such_route),
    path("healthz", health),
    path("", include("knowledge.pages.urls")),
    path("", include("checkers.pages.urls")),
]
