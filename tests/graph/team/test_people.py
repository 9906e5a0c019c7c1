import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from graph import team
from graph.errors import Conflict, Forbidden, InvalidInput, NotFound, Unauthenticated
from graph.models import Invitation
from tests.fixtures import agent_of, at_once
from tests.graph.team.calling import authenticate


def test_an_invitation_makes_one_account_with_its_role_and_a_private_space(owner):
    secret = team.invite(owner, username="ann", role="reader")
    assert secret not in repr(list(Invitation.objects.values()))

    ann = team.accept_invitation(secret, "seven lanterns")

    assert ann.check_password("seven lanterns")
    assert (ann.memberships.get().role, ann.private_space.slug, ann.is_superuser) == (
        "reader",
        "private-ann",
        False,
    )
    with pytest.raises(NotFound, match="used up"):
        team.accept_invitation(secret, "another")


def test_only_an_owner_in_person_invites(owner, curator):
    for actor in (curator, agent_of(owner)):
        with pytest.raises(Forbidden):
            team.invite(actor, username="ann")


@pytest.mark.parametrize(
    "end",
    [
        lambda owner: team.withdraw_invitation(owner, username="ann"),
        lambda owner: team.invite(owner, username="ann"),
        lambda _: Invitation.objects.update(expires_at=timezone.now()),
        lambda _: User.objects.update(is_superuser=False),
    ],
    ids=["withdrawn", "replaced", "expired", "its sender is demoted"],
)
def test_an_invitation_ends(owner, end):
    secret = team.invite(owner, username="ann")

    end(owner)

    with pytest.raises(NotFound):
        team.accept_invitation(secret, "seven lanterns")


def test_an_invitation_never_takes_over_an_account(owner):
    secret = team.invite(owner, username="ann")
    team.ensure_user("ann")

    with pytest.raises(Conflict):
        team.accept_invitation(secret, "seven lanterns")
    with pytest.raises(Conflict):
        team.invite(owner, username="Ann")
    assert not User.objects.get(username="ann").has_usable_password()


def test_a_name_that_cannot_sign_in_is_refused(owner):
    with pytest.raises(InvalidInput, match="cannot name a user"):
        team.invite(owner, username="ann smith")


def test_of_parallel_acceptances_one_sets_the_password(transactional_db, owner):
    secret = team.invite(owner, username="ann")

    results = at_once(*[lambda: team.accept_invitation(secret, "seven lanterns")] * 4)

    assert sorted(type(each).__name__ for each in results) == ["NotFound"] * 3 + ["User"]


def test_deactivating_a_user_ends_their_tokens_for_good(owner, writer):
    secret = team.create_token(writer, label="bot").secret

    team.update_user(owner, username="wanda", standing="deactivated")
    team.update_user(owner, username="wanda", standing="user")

    with pytest.raises(Unauthenticated):
        authenticate(secret)


def test_a_server_keeps_an_owner(owner, curator):
    with pytest.raises(Forbidden):
        team.update_user(curator, username="carol", standing="owner")
    with pytest.raises(Conflict, match="last owner"):
        team.update_user(owner, username="owner", standing="user")

    team.update_user(owner, username="carol", standing="owner")
    team.update_user(owner, username="owner", standing="deactivated")

    assert User.objects.get(is_superuser=True).username == "carol"
