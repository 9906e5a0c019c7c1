"""Reads a query against one space: its terms and their rarity, and the entities and dates that it names."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

import regex
from django.utils.functional import cached_property

from graph.embeddings.query import QueryEmbedder
from graph.index import vocabulary
from graph.index.terms import (
    CASE_BREAK,
    IDENTIFIER_MARK,
    WORD,
    Terms,
    correctable,
    fold,
    identifiers,
    loose_term,
    name_key,
    word_terms,
)
from graph.lib import dates
from graph.models import Space
from graph.models.entities import NAME_KEY_SQL
from graph.queries import sql
from graph.queries.snapshot import Snapshot

MOST_WORDS = 128
MOST_TERMS = 48
MOST_CORRECTIONS = 4
MOST_PERIODS = 20

# A word, or one character of a script that has no spaces.
NAME_PART = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]|[\p{Latin}\p{N}\p{M}]+[+#]*|[\p{L}\p{M}]+"
)
MOST_NAME_PARTS = 7
MOST_PARTS_READ = 48
MOST_NAMED = 5
MOST_NEIGHBOURS = 20
RELATIONS_READ = 200  # of each named entity, in each direction

TermCounter = Callable[[Sequence[Terms]], vocabulary.Frequencies]


class Neighbour(NamedTuple):
    entity_id: int
    asked_for: bool  # the query has a word of the relation's type, or of the neighbour's


class Word(NamedTuple):
    start: int
    end: int
    terms: dict[str, int]  # term -> how many passages have it; empty for a stop word


@dataclass(frozen=True)
class Question:
    text: str  # the query, in one width and with typos in entities' names corrected
    words: list[Word]
    identifiers: dict[str, int]  # term -> how many passages have it
    passages: int  # how many are in view
    named: list[int]  # the ids of the entities that the query names
    neighbours: list[Neighbour]
    periods: list[dates.Period]

    @cached_property
    def terms(self) -> dict[str, int]:
        """The terms to look up, rarest first, with how many passages have each."""
        counts = {term: count for word in self.words for term, count in word.terms.items()} | self.identifiers
        kept = sorted(counts.items(), key=lambda item: (item[1] == 0, item[1]))[:MOST_TERMS]
        return dict(sorted(kept, key=lambda item: item[1]))

    @cached_property
    def term_weights(self) -> dict[str, float]:
        """Each term's share of the query, by its rarity."""
        total = sum(map(self.rarity, self.terms.values()))
        return {term: self.rarity(count) / total for term, count in self.terms.items()}

    @cached_property
    def codes(self) -> list[str]:
        """The identifiers that are no ordinary words. `on-call` may be one, and `err_42` is not."""
        return [each for each in identifiers(self.text)[:MOST_TERMS] if not each.replace("-", "").isalpha()]

    @property
    def bare_identifier(self) -> str | None:
        """The whole query, folded, if it is one identifier or one word in camel case."""
        if len(self.text.split()) != 1 or not self.text.isascii():
            return None
        if len(found := identifiers(self.text)) == 1:
            return found[0]
        return fold(word) if (word := self.text.strip()).isalpha() and CASE_BREAK.search(word) else None

    def coverage(self, terms: Collection[str]) -> float:
        """The share of the query, weighted by rarity, that these terms have."""
        return sum(weight for term, weight in self.term_weights.items() if term in terms)

    def rarity(self, count: int) -> float:
        """Inverse document frequency, scaled to 1 for a term that no passage has."""
        # Padded, because in a space of one note all its words would count as common.
        size = max(self.passages, count) + 10
        return math.log((size + 1) / (count + 0.5)) / math.log((size + 1) / 0.5)


def begin_encoding(query: str, embedder: QueryEmbedder | None) -> None:
    """The model takes longest, so it starts first."""
    if embedder and embedder.local:  # An endpoint is paid for each text, and a typo may yet change this one.
        embedder.begin(normalize("NFKC", query))


def read_question(graph: Snapshot, query: str, now: datetime, embedder: QueryEmbedder | None) -> Question:
    query, count = normalize("NFKC", query), partial(vocabulary.look_up, graph)
    passages, words, exact = _look_up(query, count)
    if (corrected := _corrected(graph, query, words, embedder)) != query:
        query = corrected
        passages, words, exact = _look_up(query, count)
    named = _named_in(graph.space, query)
    content = {fold(query[word.start : word.end]): word.terms for word in words}
    naming = {entity_id: word_terms(said).words.split() for entity_id, said in named.items()}
    # An entity called "It" or "Who" is not meant by every query that has the word.
    entity_ids = [pk for pk, said in naming.items() if not said or any(content.get(w, True) for w in said)]
    in_names = {word for said in naming.values() for word in said}
    others = [term for word, terms in content.items() if word not in in_names for term in terms]
    neighbours = _neighbours_of(graph, entity_ids, others) if entity_ids else []
    return Question(
        query, words, exact, passages, entity_ids, neighbours, dates.periods_in(query, now)[:MOST_PERIODS]
    )


def plain_question(query: str, now: datetime, count: TermCounter) -> Question:
    """For texts that belong to no entity, and whose terms `count` knows."""
    query = normalize("NFKC", query)
    texts, words, exact = _look_up(query, count)
    return Question(query, words, exact, texts, [], [], dates.periods_in(query, now)[:MOST_PERIODS])


def _look_up(query: str, count: TermCounter) -> tuple[int, list[Word], dict[str, int]]:
    matches = list(WORD.finditer(query))[:MOST_WORDS]
    forms = [(loose_term(each), IDENTIFIER_MARK + each) for each in identifiers(query)[:MOST_TERMS]]
    exact = Terms("", " ".join(term for pair in forms for term in pair))
    counted = count([*(word_terms(match[0]) for match in matches), exact])
    *of_words, counts = counted.of_words
    words = [Word(*match.span(), terms) for match, terms in zip(matches, of_words, strict=True)]
    # The loose term finds every spelling. It is the rarer one only while old passages await reindexing.
    chosen = [max(pair, key=counts.__getitem__) for pair in forms]
    return counted.passages, words, {term: counts[term] for term in chosen}


def _corrected(graph: Snapshot, query: str, words: list[Word], embedder: QueryEmbedder | None) -> str:
    """The query with typos in names corrected. A typo is a word that neither space nor model knows."""
    if graph.sequence is not None:  # Term counts are today's, so they cannot tell a typo from a former name.
        return query
    unknown = [fold(query[word.start : word.end]) for word in words if 0 in word.terms.values()]
    suspects = [word for word in unknown if correctable(word) and not (embedder and embedder.knows(word))]
    if not suspects:
        return query
    meant = _corrections(graph.space, suspects[:MOST_CORRECTIONS])
    return WORD.sub(lambda match: meant.get(fold(match[0]), match[0]), query)


def _corrections(space: Space, words: Collection[str]) -> dict[str, str]:
    """For each word that is one typo away from a word of an entity's name, that word."""
    known = sorted(vocabulary.name_words_near(space, words))
    return {
        word: meant for word in words for meant in known if word not in known and one_typo_apart(word, meant)
    }


def one_typo_apart(one: str, other: str) -> bool:
    """Whether the words differ by one letter that is missing, extra, wrong, or swapped with the next."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    swapped = one[1::-1] + one[2:]
    return one != other and (one[1:] in (other, other[1:]) or other[1:] == one or swapped == other)


def _named_in(space: Space, query: str) -> dict[int, str]:
    """Entities whose name or alias is in the query, with the words that name them. The longest names win."""
    parts = NAME_PART.findall(query)[:MOST_PARTS_READ]
    keys = [name_key(part) for part in parts]
    spans = {
        "".join(keys[start:end]): range(start, end)
        for start in range(len(keys))
        for end in range(start + 1, min(start + MOST_NAME_PARTS, len(keys)) + 1)
    }
    found = sql.prepared(
        f"""
        SELECT (SELECT identity_id FROM graph_entityversion WHERE id = version_id), {NAME_KEY_SQL}
        FROM graph_livename WHERE space_id = %s AND {NAME_KEY_SQL} = ANY(%s::text[]) LIMIT 50
        """,
        [space.pk, list(spans)],
    )
    taken = [set(spans[key]) for _, key in found]
    named = [
        (entity_id, " ".join(parts[at] for at in spans[key]))
        for entity_id, key in sorted(found, key=lambda row: (-len(row[1]), row[0]))
        if not any(set(spans[key]) < other for other in taken)
    ]
    return dict(named[:MOST_NAMED])


def _neighbours_of(graph: Snapshot, entity_ids: Collection[int], terms: Collection[str]) -> list[Neighbour]:
    """The entities one relation away. Those whose relation or type has one of the terms come first."""
    found = sql.prepared(
        f"""
        SELECT other, bool_or(%(terms)s::text[] && tsvector_to_array(to_tsvector(
            %(language)s::regconfig, translate(relation_type || ' ' || n.entity_type, '_-', '  ')
        ))) AS asked_for
        FROM unnest(%(named)s::bigint[]) AS named, LATERAL (
            (SELECT target_id, relation_type FROM graph_relationversion r
                WHERE source_id = named AND {sql.holding("r", graph.sequence)} LIMIT %(read)s)
            UNION ALL
            (SELECT source_id, relation_type FROM graph_relationversion r
                WHERE target_id = named AND {sql.holding("r", graph.sequence)} LIMIT %(read)s)
        ) AS hop (other, relation_type)
        JOIN graph_entityversion n ON n.identity_id = other AND {sql.holding("n", graph.sequence)}
        WHERE other <> ALL(%(named)s)
        GROUP BY other ORDER BY asked_for DESC, other DESC LIMIT %(most)s
        """,
        {
            "named": list(entity_ids),
            "terms": list(terms),
            "language": graph.space.language,
            "read": RELATIONS_READ,
            "most": MOST_NEIGHBOURS,
        },
    )
    return [Neighbour(*row) for row in found]
