"""Ties the toolkit's codes and tokens to ours. A grant is one family of refresh tokens."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from oauth2_provider.models import AccessToken, Grant, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import Request
from oauthlib.oauth2 import InvalidGrantError

from api.oauth import SCOPE
from api.oauth.models import Client
from graph import team
from graph.access import actor_for
from graph.errors import SpaceNotFound
from graph.models import Door, Token
from graph.team.tokens import digest, revoke_all


def find_grant(secret: str, url: str) -> Token | None:
    """The token that an access token stands for, if that is good at `url` now."""
    issued = AccessToken.objects.select_related("refresh_token")
    access = issued.filter(token_checksum=digest(secret), refresh_token__isnull=False).first()
    if access and access.is_valid([SCOPE]) and access.resource and access.allows_audience(url):
        grants = Token.objects.select_related("user", "space")
        return grants.filter(grant_id=access.refresh_token.token_family, user=access.user_id).first()
    return None


class Validator(OAuth2Validator):  # type: ignore[misc]
    """Runs inside the token view's transaction. Its locks make a code or a refresh token work only once."""

    def validate_scopes(self, *_: Any, **__: Any) -> bool:
        """The user picks what is granted, so a scope that a client adds out of habit is ignored."""
        return True

    def validate_code(self, client_id: str, code: str, *args: Any, **kwargs: Any) -> bool:
        is_unused = Grant.objects.select_for_update().filter(code=code).exists()
        return bool(is_unused and super().validate_code(client_id, code, *args, **kwargs))

    def validate_refresh_token(self, refresh_token: str, *args: Any, **kwargs: Any) -> bool:
        stored = RefreshToken.objects.select_for_update().filter(token_checksum=digest(refresh_token)).first()
        grant = stored and Token.objects.filter(grant_id=stored.token_family, user__is_active=True).first()
        if not grant or grant.state != "active":
            return False
        if stored.revoked:  # It was used before, so one of its two holders may be a thief.
            revoke_all(Token.objects.filter(pk=grant.pk))
        return bool(super().validate_refresh_token(refresh_token, *args, **kwargs))

    def save_bearer_token(self, token: dict[str, Any], request: Request, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic():
            super().save_bearer_token(token, request, *args, **kwargs)
            family = RefreshToken.objects.get(token_checksum=digest(token["refresh_token"])).token_family
            if request.grant_type == "authorization_code":
                _open_grant(request, family)
            idle = timedelta(seconds=token["expires_in"] + oauth2_settings.REFRESH_TOKEN_EXPIRE_SECONDS)
            Token.objects.filter(grant_id=family).update(expires_at=timezone.now() + idle)

    def revoke_token(
        self, token: str, token_type_hint: str, request: Request, *args: Any, **kwargs: Any
    ) -> None:
        either = Q(token_checksum=digest(token)) | Q(access_token__token_checksum=digest(token))
        families = RefreshToken.objects.filter(either, application=request.client).values("token_family")
        revoke_all(Token.objects.filter(grant_id__in=families))
        super().revoke_token(token, token_type_hint, request, *args, **kwargs)


def _open_grant(request: Request, family: UUID) -> None:
    """The consent page left the user's choices in the code's claims."""
    choices = dict(request.claims)
    try:
        actor = actor_for(request.user, choices.pop("space"), door=Door.ADMIN)
    except SpaceNotFound as error:
        raise InvalidGrantError("The user is no longer in the space.", request=request) from error
    team.grant_token(actor, grant_id=family, label=request.client.label, **choices)
    Client.objects.filter(pk=request.client.pk).update(was_granted=True)
