"""The step after ranking that keeps an answer current: an update goes above the fact that it may outdate.

It moves only linked facts, so it is no boost for recent ones.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from graph.index.indexing import PASSAGE_CHARACTERS
from graph.index.links.signals import statement_of
from graph.index.links.statements import read
from graph.models import ObservationVersion, Space
from graph.models.suggestions import CONFIDENT, LIKELY
from graph.search import successors, updates
from graph.search.question import Question
from graph.search.results import WHOLE_CHARACTERS, Hit
from graph.search.scope import Scope
from graph.search.updates import Update

ASKS_FOR_THE_PAST = re.compile(
    r"\b(?:(?<!is )(?<!are )(?<!be )used to|did \w+ use to|previously|originally|formerly|at first|back then"
    r"|(?:was|were|did) (?:the|our) (?:old|previous|former|original)|(?:was|were|did) [^.?]* before\W*$)",
    re.IGNORECASE,
)
# All in log-odds. A link that is not confident moves its update up if, after these costs, enough is left.
ENOUGH = -5.5
PER_PLACE = 2.5  # of the older fact, since each move pushes down all that follow
PER_LEAD = 1  # of the older fact's score over the update's
LONGEST_LEAD = 3  # An update may share no word with the query: "we moved to RabbitMQ".
UNRANKED = 2.5  # how far below the last hit an update that is no hit is taken to be
MOST_ABOVE = 2
LEADING = 3  # places. Below them, two hits may change places for free.


class Search(NamedTuple):
    scope: Scope
    question: Question


def current_first(hits: Sequence[Hit], searches: Sequence[Search]) -> list[Hit]:
    """The hits with their successors and updates. One that moves up takes the score of the one it passes."""
    ranked = {hit.observation.identity_id: hit for hit in hits}
    for search in searches:
        ranked |= _successors(search, ranked)
    in_order = sorted(ranked.values(), key=lambda hit: -round(hit.log_odds, 9))
    order = _Order(ranked)
    for scope, question in searches:
        facts = [hit.observation for hit in in_order if hit.space == scope.graph.space]
        order.questions[scope.graph.space.pk] = question
        order.updates |= updates.mark(
            scope.graph,
            facts,
            faint_for=[fact.identity_id for fact in facts[:1]],  # Further down, none is worth a move.
            condition=scope.condition,
            parameters=scope.parameters,
        )
    for hit in in_order:
        order.place(hit)
    return order.placed


class _Order:
    def __init__(self, ranked: dict[int, Hit]) -> None:
        self.questions: dict[int, Question] = {}  # by space
        self.updates: dict[int, list[Update]] = {}
        self.placed: list[Hit] = []
        self._ranked = ranked
        self._seen: set[int] = set()
        self._unranked = min((hit.log_odds for hit in ranked.values()), default=0) - UNRANKED

    def place(self, hit: Hit) -> None:
        if hit.observation.identity_id in self._seen:
            return
        self._seen.add(hit.observation.identity_id)
        linked = [each for each in self.updates.get(hit.observation.identity_id, ()) if each.wanted]
        worths = sorted(((self._worth(hit, each), each) for each in linked), key=lambda each: -each[0])
        is_first = not self.placed
        for worth, update in worths[:MOST_ABOVE]:
            if worth > ENOUGH:
                self.place(self._beside(hit, update))
        self.placed.append(hit)
        if linked and linked[0].score >= (LIKELY if is_first else CONFIDENT):
            self.place(self._beside(hit, linked[0]))

    def _worth(self, older: Hit, update: Update) -> float:
        """Of putting the update above the older fact."""
        question = self.questions[older.space.pk]
        if _asks_for(older.observation, update, question):
            return -math.inf
        odds = math.log(update.score) - math.log1p(-min(update.score, 0.999))
        if update.score >= CONFIDENT:
            return odds
        own = self._ranked.get(update.fact.identity_id)
        lead = max(0, older.log_odds - (own.log_odds if own else self._unranked))
        places = 0 if own and len(self.placed) >= LEADING else len(self.placed)
        return odds - PER_PLACE * places - PER_LEAD * min(lead, LONGEST_LEAD)

    def _beside(self, older: Hit, update: Update) -> Hit:
        own = self._ranked.get(update.fact.identity_id) or _hit(update.fact, older.space)
        return own.moved("updates a match", older.log_odds - own.log_odds)


def _asks_for(older: ObservationVersion, update: Update, question: Question) -> bool:
    """Whether the query is about the past or the older fact's time, or has a code or number of its alone."""
    was_then = any(
        period.start <= older.observed_at < period.end <= update.fact.observed_at
        for period in question.periods
    )
    codes = _codes_in(question.text) if update.score < CONFIDENT else None
    has_its_code = bool(codes and codes & statement_of(older).values - statement_of(update.fact).values)
    return was_then or has_its_code or bool(ASKS_FOR_THE_PAST.search(question.text))


def _codes_in(query: str) -> set[str]:
    return {value for value in read(query).values if any(map(str.isdigit, value))}


def _successors(search: Search, ranked: dict[int, Hit]) -> dict[int, Hit]:
    found = {}
    for fact, log_odds in successors.find(*search):
        hit = ranked.get(fact.identity_id) or _hit(fact, search.scope.graph.space)
        hit.observation.replaced = fact.replaced
        is_lower = not hit.explanation or hit.log_odds < log_odds
        found[fact.identity_id] = hit.moved("replaced a match", log_odds - hit.log_odds) if is_lower else hit
    return found


def _hit(fact: ObservationVersion, space: Space) -> Hit:
    """For a fact that ranking did not return. Its log-odds start at 0."""
    excerpt = len(fact.text) > WHOLE_CHARACTERS
    return Hit(fact, space, fact.text[:PASSAGE_CHARACTERS] if excerpt else fact.text, excerpt, 0.5, None, {})
