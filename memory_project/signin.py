"""One-time sign-in links, so that no installation has a default password."""

from datetime import timedelta
from http import HTTPStatus

from django.contrib.auth.models import User
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from graph.admin.team.accounts import sign_in_by_link

LIFETIME = timedelta(days=1)


def link_path(user: User) -> str:
    """The link names the user's last sign-in, so the next one ends it."""
    last_login = user.last_login and user.last_login.isoformat()
    return reverse("signin", args=[signing.dumps([user.pk, last_login], salt=__name__)])


@require_GET
@never_cache
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    if user := _redeem(token):
        sign_in_by_link(request, user)
    elif not request.user.is_authenticated:
        return HttpResponse(
            "This sign-in link is used up or has expired. Run `commonplace signin` for a new one.",
            content_type="text/plain",
            status=HTTPStatus.FORBIDDEN,
        )
    return redirect("admin:index")


def _redeem(token: str) -> User | None:
    try:
        user_id, last_login = signing.loads(token, salt=__name__, max_age=LIFETIME)
    except signing.BadSignature:
        return None
    unused = User.objects.filter(pk=user_id, is_active=True, last_login=last_login)
    return User.objects.get(pk=user_id) if unused.update(last_login=timezone.now()) else None
