from graph import team
from graph.models import Door


def authenticate(secret, **details):
    """What each HTTP door does with a bearer token."""
    return team.token_actor(team.admit(team.find_token(secret)), door=Door.REST, **details)
