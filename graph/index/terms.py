"""Turns text into the terms that are indexed and searched for.

Postgres stems the words. The other terms are kept as they are: `=max-size` is an identifier as it was spelt,
`~maxsize` its normal form, `@ledger` a word of an entity's name, and scripts that have no spaces give their
characters, singly and in pairs. Terms are stored, so a change here needs a migration that adds a `Reindex`.
"""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from graph.lib.normal_form import normal_form

IDENTIFIER_MARK, LOOSE_MARK, NAME_MARK = "=", "~", "@"
LONGEST_TERM = 100
SHORTEST_NAME_WORD = 4
MOST_PATH_ENDINGS = 6
LONGEST_NAME_KEY = 200

_UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_ANY_LETTER = r"[\p{L}\p{N}\p{M}]"
_SPACED_LETTER = rf"[{_ANY_LETTER}--[{_UNSPACED}--\p{{Inherited}}]]"
WORD = regex.compile(rf"{_SPACED_LETTER}+|(?P<unspaced>[{_ANY_LETTER}&&{_UNSPACED}]+)", regex.V1)
COMPOUND = regex.compile(
    rf"{_SPACED_LETTER}+(?:[\-_./\\:@]+{_SPACED_LETTER}+)*(?:\+\+\d*|(?<=\p{{L}})#)?", regex.V1
)
CASE_BREAK = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
PART_BREAK, PATH_BREAK = regex.compile(r"[:@]+"), regex.compile(r"[/\\]+")
VERSION = regex.compile(r"\d+(?:\.\d+)+")
NOT_IN_NAME_KEY = regex.compile(r"[^\p{Alphabetic}\p{N}+#]+")
ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
# Letters whose stroke or ligature Unicode does not take apart.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"})  # noqa: RUF001


class Terms(NamedTuple):
    """Words for Postgres to stem, and terms to keep verbatim. Each is a list separated by spaces."""

    words: str
    verbatim: str


# The distinct terms of a row that has the columns of `Terms`.
TERMS_SQL = (
    "tsvector_to_array("
    "to_tsvector(%(language)s::regconfig, words) || array_to_tsvector(string_to_array(verbatim, ' ')))"
)


def fold(text: str) -> str:
    """Without case, width or accents. Search is looser than `normal_form`, which keeps accents."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


def spoken(name: str) -> str:
    """`Team_Doorstep` and `BillingEngine` as separate words."""
    return CASE_BREAK.sub(" ", name).replace("_", " ").replace("-", " ")


def with_subject(subject: str, text: str) -> str:
    """The text to embed, led by its entity's name: "Retries three times" means little without it."""
    return unicodedata.normalize("NFKC", f"{spoken(subject)}: {text}")


def passage_terms(subject: str, text: str) -> Terms:
    whole = f"{subject} {text}"
    words, verbatim = word_terms(whole)
    forms = dict.fromkeys(form for identifier in identifiers(whole) for form in _forms(identifier))
    marked = [IDENTIFIER_MARK + form for form in forms]
    marked += [loose_term(each) for form in forms if not form.isalpha() for each in (form, *_series(form))]
    name_words = word_terms(subject).words.split()
    marked += [NAME_MARK + word for word in name_words if correctable(word)]
    return Terms(words, " ".join([*verbatim.split(), *marked]))


def word_terms(text: str) -> Terms:
    """A word in camel case counts both whole and in parts."""
    words: dict[str, None] = {}
    grams: list[str] = []
    parted = CASE_BREAK.sub(" ", text)
    for match in WORD.finditer(fold(text if parted == text else f"{text} {parted}")):
        if run := match["unspaced"]:
            grams += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        else:
            words[match[0][:LONGEST_TERM]] = None
    return Terms(" ".join(words), " ".join(grams))


def identifiers(text: str) -> list[str]:
    """Words that stemming or splitting would spoil, such as `err_42`, `src/app.py`, `c++` and `5.5.0`."""
    compounds = COMPOUND.findall(fold(text))
    return [
        each[-LONGEST_TERM:] for each in compounds if not (each.isalpha() or each.isdigit() or _plain(each))
    ]


def loose_term(identifier: str) -> str:
    """Equal for `max_size` and `max-size`, and for `v3.12` and `3.12`. It takes folded text."""
    is_version = identifier.startswith("v") and VERSION.fullmatch(identifier[1:])
    return LOOSE_MARK + normal_form(identifier[1:] if is_version else identifier)


def mentions(text: str, term: str) -> bool:
    """Whether a run of the text's whole words has this loose term, as "max size" and `maxSize` do."""
    wanted, folded = term.removeprefix(LOOSE_MARK), fold(text)
    if name_key(wanted) not in NOT_IN_NAME_KEY.sub("", folded):  # a quick test, which most texts fail
        return False
    words = " ".join(map(normal_form, COMPOUND.findall(folded)))
    return bool(regex.search(rf"(?<!\S){' ?'.join(map(regex.escape, wanted))}(?!\S)", words))


def correctable(word: str) -> bool:
    return SHORTEST_NAME_WORD <= len(word) <= LONGEST_TERM and word.isalpha()


def name_key(name: str) -> str:
    """A name's normal form without accents or punctuation, to find it in a query. See `NAME_KEY_SQL`."""
    return NOT_IN_NAME_KEY.sub("", unicodedata.normalize("NFKD", normal_form(name)))[:LONGEST_NAME_KEY]


def _plain(word: str) -> bool:
    return all(unicodedata.category(each)[0] in "LM" for each in word)


def _forms(identifier: str) -> Iterator[str]:
    """The identifier and its parts: `app.py` finds `src/app.py:42`, and `5.5.0` finds `v5.5.0`."""
    yield identifier
    for part in PART_BREAK.split(identifier):
        steps = PATH_BREAK.split(part)
        yield from ("/".join(steps[-count:]) for count in range(1, min(len(steps), MOST_PATH_ENDINGS) + 1))
        yield from steps
        if version := VERSION.search(part):
            yield version[0]


def _series(form: str) -> list[str]:
    """The shorter versions that include this one: `3.12` for `3.12.4`."""
    numbers = form.split(".") if VERSION.fullmatch(form) else []
    return [".".join(numbers[:count]) for count in range(2, len(numbers))]
