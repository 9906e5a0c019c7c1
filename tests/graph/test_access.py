import pytest

from graph.access import actor_for, local_actor
from graph.errors import InvalidInput, SpaceNotFound
from graph.models import Door, Membership, Role, Space
from tests.fixtures import agent_of, member


def test_a_hidden_space_looks_like_a_missing_one(stranger):
    messages = set()
    for slug in ("default", "nowhere"):
        with pytest.raises(SpaceNotFound) as refusal:
            stranger.in_space(slug)
        messages.add(refusal.value.message.replace(slug, ""))

    assert len(messages) == 1


def test_a_token_never_exceeds_its_user_or_itself(reader, curator):
    assert agent_of(reader, role=Role.CURATOR).role == Role.READER
    assert agent_of(curator, role=Role.READER).role == Role.READER


def test_a_token_can_be_kept_to_its_home(writer, stranger):
    member("wanda", stranger.space, Role.READER)

    assert agent_of(writer).in_space("elsewhere").role == Role.READER
    with pytest.raises(SpaceNotFound):
        agent_of(writer, home_only=True).in_space("elsewhere")


def test_a_superuser_does_not_see_private_spaces(owner, writer):
    Space.objects.create(slug="wanda", private_to=writer.user)

    assert writer.in_space("wanda").role == Role.CURATOR
    with pytest.raises(SpaceNotFound):
        actor_for(owner.user, "wanda", door=Door.ADMIN)


def test_losing_the_membership_closes_the_space(agent):
    Membership.objects.filter(user=agent.user).delete()

    with pytest.raises(SpaceNotFound):
        actor_for(agent.user, "default", door=Door.MCP, token=agent.token)


def test_a_name_that_cannot_be_a_space_is_refused_at_once(db):
    with pytest.raises(InvalidInput, match="letters, digits"):
        local_actor("team:web-ui")
