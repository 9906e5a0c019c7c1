import pytest
from django.contrib.auth.models import User

from graph import curation, search, team, writes
from graph.errors import Conflict, Forbidden, InvalidInput
from graph.models import Role, Space, Token
from tests.fixtures import agent_of, at_once, configure, store


def test_whoever_creates_a_space_curates_it(reader):
    space = team.create_space(reader, slug="web-ui", description="The front end", needs_review=True)

    assert (space.description, space.needs_review) == ("The front end", True)
    assert reader.in_space("web-ui").role == Role.CURATOR


def test_a_taken_name_does_not_open_that_space(stranger):
    with pytest.raises(Conflict):
        team.create_space(stranger, slug="default")

    assert [space.slug for space in stranger.spaces()] == ["elsewhere"]


@pytest.mark.parametrize(
    "given",
    [
        {"slug": "team:web-ui"},
        {"slug": "private-rita"},
        {"language": "klingon"},
        {"half_life_days": 0},
        {"half_life_days": "inf"},
        {"private_to": 1},
    ],
)
def test_a_refused_space_is_not_created(reader, given):
    with pytest.raises(InvalidInput):
        team.create_space(reader, **{"slug": "new", **given})

    assert Space.objects.count() == 1


def test_only_a_curators_token_that_may_leave_home_creates_spaces(curator, agent):
    for limited in (agent, agent_of(curator, home_only=True), agent_of(curator, needs_review=True)):
        with pytest.raises(Forbidden):
            team.create_space(limited, slug="new")

    assert team.create_space(agent_of(curator), slug="new").slug == "new"


def test_an_update_changes_only_what_it_names(curator, writer):
    team.update_space(curator, needs_review=True)
    with pytest.raises(Forbidden):
        team.update_space(writer, needs_review=False)

    space = team.update_space(curator, half_life_days=7)

    assert (space.needs_review, space.half_life_days, space.language) == (True, 7, "english")


@pytest.mark.parametrize(
    ("policy", "lifted"),
    [
        ("hold", {"needs_review": False}),
        ("hold", {"secret_policy": "flag"}),
        ("refuse", {"secret_policy": "flag"}),
    ],
)
def test_an_agent_cannot_lift_the_checks_on_its_own_writes(curator, policy, lifted):
    configure(curator, needs_review=True, secret_policy=policy)

    with pytest.raises(Forbidden):
        team.update_space(agent_of(curator), **lifted)
    team.update_space(curator, **lifted)

    assert Space.objects.filter(**lifted).exists()


def test_a_new_language_applies_to_what_is_already_stored(curator):
    store(curator, "Lager", "Die Häuser stehen leer")

    team.update_space(curator, language="german")

    assert search.recall(curator.in_space("default"), query="Haus", mode="words").hits


def test_each_user_gets_one_private_space_whatever_their_name(db):
    users = [team.ensure_user(name) for name in ("a.b", "ab", "李雷", "x" * 150)]

    slugs = [team.ensure_private_space(user).slug for user in users]

    assert slugs == ["private-ab", "private-ab-2", f"private-{users[2].pk}", "private-" + "x" * 40]
    assert Space.objects.count() == 4


def test_parallel_sign_ins_make_one_private_space(transactional_db):
    user = User.objects.create(username="ann")

    assert set(at_once(*[lambda: team.ensure_private_space(user)] * 4)) == {Space.objects.get()}


def test_a_private_space_takes_no_members(writer, reader):
    private = writer.in_space(team.ensure_private_space(writer.user).slug)

    with pytest.raises(InvalidInput, match="private"):
        team.set_member(private, username="rita", role="reader")


def test_a_space_is_deleted_only_once_it_is_purged(transactional_db, curator, agent, stranger):
    writes.forget(curator, ids=[store(agent, "ledger", "retries three times")])
    search.recall(curator, query="nothing like it", mode="words")
    with pytest.raises(Conflict, match="Purge it first"):
        team.delete_space(curator)
    curation.purge(curator, space=True)

    team.delete_space(curator)

    assert list(Space.objects.all()) == [stranger.space]
    assert not Token.objects.exists()
