from django.contrib.auth import login
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from knowledge.accounts.people import redeem_link, spaces_of
from knowledge.accounts.spaces import DEMO_SPACE

sign_in = LoginView.as_view(template_name="accounts/login.html")


@require_GET
@never_cache
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := redeem_link(secret):
        first_visit = user.last_login is None
        login(request, user)
        if first_visit and spaces_of(user).filter(name=DEMO_SPACE).exists():
            return redirect("overview", DEMO_SPACE)
    if request.user.is_authenticated:
        return redirect("home")
    return render(request, "accounts/login.html", {"link_spent": True}, status=403)
