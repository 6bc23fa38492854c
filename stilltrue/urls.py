from django.urls import include, path, re_path

from stilltrue.api import api, no_such_route
from stilltrue.failures import server_error
from stilltrue.monitoring import probes

handler500 = server_error

urlpatterns = [
    path("api/v1/", no_such_route),
    path("api/v1/", api.urls),
    re_path("^api/", no_such_route),
    *(path(address.removeprefix("/"), view) for address, view in probes.VIEWS.items()),
    path("", include("knowledge.pages.urls")),
    path("", include("checkers.pages.urls")),
]
