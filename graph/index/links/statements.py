"""Reads a fact's text as words, values and cues. Cues are mostly English; the rest suits any language."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from django.utils.functional import cached_property

from graph.index.terms import fold, spoken, word_terms


def _any_of(phrases: str) -> str:
    """A pattern for any of these, which are parted by spaces and have `_` for a space of their own."""
    return rf"\b(?:{'|'.join(phrases.split())})\b".replace("_", " ")


STEM_LETTERS = 5
# A run of letters and digits, with the marks that hold a version, a time or a path together.
TOKEN = re.compile(r"[a-z0-9]+(?:[.,:/_-][a-z0-9]+)*")
ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e|ly)$")
NAME = re.compile(r"(?:(?<=[\w,:] )|^(?=\w+[A-Z]))[A-Z][A-Za-z]+")
LABEL = re.compile(r"\W*([^\W\d][^:.]{1,40}):\s")
LEFT_BEHIND = re.compile(
    r"\b(?:from|off|out of|instead of|replac(?:ed|es|ing)|swapped|dropped|removed|left|no longer|no more)"
    r" ((?:\S+ ?){1,3})|(?<!\S)((?:\S+ ){1,2})(?:is|are|was|were|has been) (?:gone|replaced|removed|dropped)"
)
STOP_WORDS = re.compile(
    _any_of("""
    a an the and or but if so as of to in on at by for with from into over under up out off per via than then
    is are was were be been being has have had do does did will would can could may must should it its this
    that these those we our us you your they their them there each every all any some no not now only also
    s t after before when while which who what about
    """)
)
VALUE_WORDS = re.compile(
    _any_of("""
    zero one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty
    sixty hundred thousand dozen half twice once hourly daily nightly weekly fortnightly monthly quarterly
    yearly (?:mon|tues|wednes|thurs|fri|satur|sun)days?
    """)
)
CUES = {
    "change": _any_of(r"""
        moved? moving migrated migration_to switched swapped replace[ds] superseded changed renamed rewrote
        rewritten rebuilt ported converted upgraded downgraded bumped raised lowered increased decreased
        reduced shortened extended tightened relaxed doubled halved grown (?:went|gone|turned|is)_(?:up|down)
        went_to t(?:ook|aken)_(?:\w+_)?over handed reverted reversed postponed rescheduled started_using
        now_using geandert umgestellt umgezogen remplacee?s? migree?s? cambiad[oa]s? migrad[oa]s?
    """)
    + "|改为|改成|更换|迁移|変更|移行",
    "end": _any_of(r"""
        no_longer no_more any_?more removed dropped stopped retired deprecated discontinued abandoned archived
        lifted gone shelved cancell?ed decommissioned (?:was|were)_deleted we_left
        nicht_mehr ya_no ne_\w+_plus
    """)
    + "|不再|廃止",
    "now": _any_of("now nowadays currently current latest instead since as_of jetzt ahora desormais"),
    "done": _any_of("""
        fixed resolved solved done completed? finished shipped launched released published implemented merged
        live closed achieved unblocked resumed cleared filled accepted approved works passes passing back_in
    """),
    "open": _any_of("""
        yet todo to_do planned pending in_progress wip still blocked broken fails? failing flaky missing bugs?
        issues? errors? incomplete needs? requested goal waiting hiring under_review workaround placeholders?
        revisit out_of_service
    """),
    "denial": _any_of(r"""
        no not never none nobody cannot \w+n't without off disabled refused rejected forbidden only
        nicht keine? pas nunca
    """),
    "list": _any_of("""
        supports? includes? contains? covers? accepts? can exposes? handles? provides? offers? sends? renders?
        produces? shows? skips? has_an? enjoys? likes? prefers? available features? implements? integrates?
    """),
    "setting": _any_of("""
        version located path port owner owned status current(?:ly)? defaults? uses built runs_on based lives
        stored hosted deployed written max(?:imum)? min(?:imum)? limit at_(?:most|least)
    """),
    "past": _any_of("was were had did took lasted caused reached added needed agreed visited created"),
    "date": _any_of(r"""
        20\d\d-\d\d (?:in|on|since)_20\d\d jan(?:uary)? feb(?:ruary)? march april \d+_may may_\d+ in_may june
        july aug(?:ust)? sept(?:ember)? oct(?:ober)? nov(?:ember)? dec(?:ember)?
    """),
    # How a thing is done may change while the thing stays true.
    "means": _any_of(r"(?:is|are)_now_\w+(?:ed|ne)_(?:by|in|with|through) now_also now_\w+s"),
}
CUE_PATTERNS = {name: re.compile(pattern) for name, pattern in CUES.items()}


@dataclass(frozen=True)
class Statement:
    text: str  # folded
    sequence: tuple[str, ...]  # its words' stems and its values, in order
    words: frozenset[str]
    values: frozenset[str]  # numbers, versions, times, days and paths
    names: frozenset[str]  # the words that are capitalised, other than for opening a sentence

    def has(self, *cues: str) -> bool:
        """Whether it has any of these cues. Each is looked for only when asked, to save time."""
        return any(_has_cue(self.text, cue) for cue in cues)

    @cached_property
    def cues(self) -> frozenset[str]:
        return frozenset(filter(self.has, CUES))

    @cached_property
    def label(self) -> str:
        """The `status` of "Status: done"."""
        return match[1] if (match := LABEL.match(self.text)) else ""

    @cached_property
    def left_behind(self) -> set[str]:
        """What it says was given up: the `redis` of "moved from Redis to Valkey"."""
        phrases = (before or after for before, after in LEFT_BEHIND.findall(self.text))
        return {each for phrase in phrases for each in read(phrase).sequence}

    @cached_property
    def slots(self) -> dict[str, set[str]]:
        """Its values by the word before each, by the word after, and by a shape such as `0.0.0`."""
        slots = defaultdict(set)
        padded = ("", *self.sequence, "")
        for before, value, after in zip(padded, padded[1:], padded[2:], strict=False):
            if value in self.values:
                shape = re.sub(r"\d[\d,]*", "0", value) if value[0].isdigit() else "/" * ("/" in value)
                for slot in {f"{before} _", f"_ {after}", shape} - {" _", "_ ", "0", ""}:
                    slots[slot].add(value)
        return dict(slots)


@lru_cache(maxsize=2048)  # Successive writes are mostly compared with the same facts.
def read(text: str) -> Statement:
    folded = fold(text).replace("\u2019", "'")
    sequence, values = [], set()
    for token in TOKEN.findall(folded):
        value, stems = _parts(token)
        values |= {*value}
        sequence += [*value, *stems]
    if not folded.isascii():
        words, grams = word_terms(folded)
        sequence += [word[:STEM_LETTERS] for word in words.split() if not word.isascii()] + grams.split()
    names = frozenset(stem for name in NAME.findall(text) for stem in _parts(name.lower())[1])
    return Statement(folded, tuple(sequence), frozenset(sequence) - values, frozenset(values), names)


@lru_cache(maxsize=8192)
def _has_cue(text: str, cue: str) -> bool:
    return bool(CUE_PATTERNS[cue].search(text))


@lru_cache(maxsize=2048)
def name_words(name: str) -> frozenset[str]:
    return frozenset(read(spoken(name)).sequence)


@lru_cache(maxsize=8192)
def _parts(token: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The token if it is a value, and its stems. Postgres's have no order, and include the entity's name."""
    if token[0].isdigit() or VALUE_WORDS.fullmatch(token):
        return (token,), ()
    words = [word for word in re.findall("[a-z]+", token) if not STOP_WORDS.fullmatch(word)]
    is_value = re.search(r"[\d/]|\.\w\w", token)
    return (token,) if is_value else (), tuple(ENDING.sub("", word)[:STEM_LETTERS] for word in words)
