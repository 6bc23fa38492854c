from django.urls import include, path

from checkers.pages import checkers, editing, webhooks

_in_a_space = [
    path("checkers/", checkers.checkers_page, name="checkers"),
    path("checker/new/", editing.edit, name="new_checker"),
    path("checker/sample/", editing.sample, name="sample_fact"),
    path("checkers/<name>/", checkers.checker_page, name="checker"),
    path("checkers/<name>/edit/", editing.edit, name="edit_checker"),
    path("checkers/<name>/retry/", checkers.retry, name="retry_checker"),
    path("checkers/<name>/remove/", editing.remove, name="remove_checker"),
    path("settings/webhooks/", webhooks.webhooks_page, name="webhooks"),
    path("settings/webhook/", webhooks.edit, name="new_webhook"),
    path("settings/webhooks/<name>/edit/", webhooks.edit, name="edit_webhook"),
    path("settings/webhooks/<name>/test/", webhooks.send_test, name="test_webhook"),
    path("settings/webhooks/<name>/skip/", webhooks.skip, name="skip_message"),
    path("settings/webhooks/<name>/remove/", webhooks.remove, name="remove_webhook"),
]

urlpatterns = [path("spaces/<space>/", include(_in_a_space))]
