"""The API, put together from each package's routes."""

from importlib import import_module

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError

from knowledge.api.replies import explain, problem
from knowledge.api.routing import ExactJson, router

# Importing each adds its routes, in this order.
for module in (
    "knowledge.api.reading",
    "knowledge.api.writing",
    "knowledge.api.kinds",
    "knowledge.api.events",
    "checkers.api.checkers",
    "checkers.api.jobs",
    "checkers.api.webhooks",
    "knowledge.api.reviewing",
    "knowledge.api.administration",
    "knowledge.api.erasing",
):
    import_module(module)

api = NinjaAPI(
    title="Stilltrue",
    version="1",
    description="Facts that know their age, and answers that know what they rest on. "
    "Get a token with `token create NAME`, and enter it under Authorize.",
    parser=ExactJson(),
    docs=Swagger(settings={"validatorUrl": None, "defaultModelsExpandDepth": 0}),
)
api.add_router("", router)
for error_class in (Exception, HttpError, ValidationError):
    api.add_exception_handler(error_class, explain)  # type: ignore[arg-type]


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "There is no such route. They are listed at /api/v1/docs.")
