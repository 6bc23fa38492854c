from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from knowledge.accounts import throttling
from knowledge.accounts.models import User
from knowledge.accounts.people import redeem_link, spaces_of
from knowledge.accounts.spaces import DEMO_SPACE
from knowledge.errors import TooManyRequestsError

_KNOWN_BROWSER = "stilltrue_browser"


class SignIn(LoginView):
    template_name = "accounts/login.html"

    def get_redirect_url(self, request: HttpRequest | None = None) -> str:
        """Django's own test turns down any URL as long as a fact's may be, so it gets the path."""
        url = self.request.POST.get("next") or self.request.GET.get("next", "")
        is_ours = url_has_allowed_host_and_scheme(
            url.partition("?")[0], self.get_success_url_allowed_hosts(), self.request.is_secure()
        )
        return url if is_ours else ""

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form: AuthenticationForm = self.get_form()
        # As the form will read it, so that another spelling of a name isn't another allowance.
        name = form.fields["username"].to_python(request.POST.get("username")) or ""
        try:
            is_right = _guess(request, name, form.is_valid)
        except TooManyRequestsError as error:
            # Without the form, whose errors would try the password after all.
            return _wait(request, error, self.template_name, next=self.get_redirect_url())
        if not is_right:
            return self.form_invalid(form)
        response = self.form_valid(form)
        response.set_cookie(
            _KNOWN_BROWSER,
            throttling.mark_for_browser(name),
            max_age=throttling.BROWSER_KNOWN_SECONDS,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response


sign_in = SignIn.as_view()


@require_GET
@never_cache
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := redeem_link(secret):
        first_visit = user.last_login is None
        login(request, user)
        if not (user.has_usable_password() or user.is_superuser):
            return redirect("password")
        if first_visit and spaces_of(user).filter(name=DEMO_SPACE).exists():
            return redirect("overview", DEMO_SPACE)
    if request.user.is_authenticated:
        return redirect("home")
    return render(request, "accounts/login.html", {"link_spent": True}, status=403)


@require_http_methods(["GET", "POST"])
@never_cache
@login_required
def set_password(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, request.POST or None)
    if request.POST and user.has_usable_password():
        try:
            _guess(request, user.username, lambda: not form.has_error("old_password"))
        except TooManyRequestsError as error:
            return _wait(request, error, "accounts/password.html", form=form_class(user))
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


def _guess(request: HttpRequest, name: str, is_right: Callable[[], bool]) -> bool:
    mark = request.COOKIES.get(_KNOWN_BROWSER, "")
    return throttling.guess(name, request.META["REMOTE_ADDR"], mark, is_right)


def _wait(
    request: HttpRequest, error: TooManyRequestsError, template: str, **context: Any
) -> HttpResponse:
    response = render(request, template, {"wait": error.message, **context}, status=error.status)
    response["Retry-After"] = error.retry_after
    return response
