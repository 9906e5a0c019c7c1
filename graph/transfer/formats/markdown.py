"""Markdown, such as CLAUDE.md. Each section or decision record is an entity, and each rule a fact."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils.functional import cached_property

from graph.errors import InvalidInput
from graph.layouts.front_matter import FRONT_MATTER, Properties, split_leniently
from graph.lib.json_text import texts_in
from graph.limits import NAME_CHARACTERS
from graph.models.observations import DECISION
from graph.transfer.blocks import LEAD_IN_CHARACTERS, NEGATION, Block, is_label, read_blocks, with_lead_ins
from graph.transfer.formats.decisions import Decision, split_decision
from graph.transfer.formats.includes import Includes, Mention, split_includes
from graph.transfer.formats.json_values import NOT_UNICODE, UNDECODED
from graph.transfer.formats.subjects import SEPARATOR, Subject, is_decision_record
from graph.transfer.records import Entry, FileRecord, Problem, Remark, attempt

SUFFIXES = (".md", ".markdown", ".mdc", ".cursorrules", ".clinerules", ".windsurfrules")
ENTITY_TYPE = "instructions"
LEADING_HEADING = re.compile(r"\s*#{1,6} \S")
COMMENT = re.compile(r"<!--.*?(?:-->|(?P<unclosed>\Z))", re.DOTALL)
# What `connect --instructions` writes is about this product, and not about the repository.
OUR_BLOCK = re.compile(r"^<!-- commonplace -->$.*?^<!-- /commonplace -->$", re.DOTALL | re.MULTILINE)
CLOSING_TAG = re.compile(r"^[ \t]*</[\w-]+>$", re.MULTILINE)
# The properties by which Cursor, Copilot and Claude Code limit a file's rules to some paths.
SCOPE_PROPERTIES = ("globs", "applyTo", "paths")
ALL_PATHS = {"*", "**", "**/*"}


@dataclass
class Section:
    headings: tuple[Block, ...]  # Outermost first. The text before the first heading has none.
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    """A Markdown file, and where another file included it."""

    source: str
    content: str
    path: Path | None = None  # None for an upload, whose `@path` lines cannot be followed.
    project: str = ""
    under: tuple[str, ...] = ()  # The name of the section that included it.
    lead_ins: tuple[str, ...] = ()  # A "Never:" that introduced that line.
    depth: int = 0
    is_one_of_many: bool = False

    def where(self, line: int) -> str:
        return f"{self.source}, line {line}" if self.is_one_of_many else f"line {line}"


def looks_like_markdown(start: str, name: str) -> bool:
    """Any prose is valid Markdown, so only its name tells a file that opens with no heading."""
    return bool(LEADING_HEADING.match(start) or FRONT_MATTER.match(start)) or name.lower().endswith(SUFFIXES)


def read_markdown(content: str, name: str, repo: str = "") -> Iterator[Entry]:
    """An upload, which can include nothing."""
    return read_document(Document(name, content, project=project_of(repo)), Includes(Path()))


def project_of(repo: str) -> str:
    """`shop`, for the repository `github.com/acme/shop`."""
    return repo.rpartition("/")[2]


def read_document(document: Document, includes: Includes) -> Iterator[Entry]:
    content = OUR_BLOCK.sub(lambda found: "\n" * found[0].count("\n"), document.content)
    properties, body = split_leniently(content)
    blocks = list(read_blocks(body, first_line=1 + content.count("\n", 0, len(content) - len(body))))
    if any(block.kind == "html" and "-->" in block.text for block in blocks):
        yield Remark("Skipped the HTML comments.")
    blocks, decision = _with_wrapped_lines(_without_comments(blocks)), None
    if is_decision_record(document.source):
        decision, blocks = split_decision(blocks, properties)
        if decision.date_text and not decision.date:
            yield Remark(
                f"The date of {document.source}, {decision.date_text!r}, is not clear. It is kept as text."
            )
    facts = list(_facts(_sections(blocks)))
    if properties and not facts:  # No fact would carry them.
        facts = [((), Block("paragraph", 1, content.removesuffix(body).strip().strip("-").strip()))]
    records = RecordMaker(document, _subject(document, blocks), properties, decision)
    for headings, block in facts:
        placed = replace(block, lead_ins=(*document.lead_ins, *block.lead_ins))
        kept, mentions = split_includes(placed, document.path)
        # "Never:" holds for all of an included file. "Read these:" does not, and is a fact of its own.
        negating = tuple(filter(NEGATION.search, placed.lead_ins))
        if kept:
            yield records.make(headings, replace(placed, text=kept))
        elif others := "\n".join(each for each in block.lead_ins if each not in negating):
            yield records.make(headings, Block("paragraph", block.line, others))
        for mention in mentions:
            yield from _include(document, includes, mention, records.name(headings), negating)


@dataclass(frozen=True)
class RecordMaker:
    """Gives the blocks of one file their entities, and what the file says of them all."""

    document: Document
    subject: Subject
    properties: Properties
    decision: Decision | None

    def name(self, headings: tuple[str, ...]) -> tuple[str, ...]:
        if self.decision:
            return self.subject.decision_name()
        if self.document.under:
            return *self.document.under, *self.subject.without_kind_of_file(headings)
        return self.subject.name(headings)

    def make(self, headings: tuple[str, ...], block: Block) -> Entry:
        entity = _joined(self.name(headings))
        text = self._section_line(headings, block) + block.full_text + _scope(self.properties)
        where, source = self.document.where(block.line), self.document.source
        if UNDECODED.search(entity + text):
            return Problem(where, NOT_UNICODE, source)
        unlabelled = replace(self, subject=replace(self.subject, project="", path=PurePosixPath(source).name))
        entry = attempt(
            where,
            FileRecord,
            entity=entity,
            text=text,
            source=source,
            former_entities=(
                _joined(headings) or unlabelled.subject.path,
                _joined(unlabelled.name(headings)),
            ),
            former_texts=(block.full_text, "\n".join([*block.lead_ins[-1:], block.text]), block.text),
            **self._shared,
        )
        return replace(entry, file=source) if isinstance(entry, Problem) else entry

    @cached_property
    def _shared(self) -> dict[str, Any]:
        metadata = {"properties": self.properties} if self.properties else {}
        if not self.decision:
            return {"entity_type": ENTITY_TYPE, "metadata": metadata}
        return {
            "entity_type": DECISION,
            "metadata": metadata | {DECISION: self.decision.fields},
            "tags": [self.decision.status] if self.decision.status else [],
            "observed_at": self.decision.date,
        }

    def _section_line(self, headings: tuple[str, ...], block: Block) -> str:
        """A decision is one entity, so each fact says whether it is of "Options" or of "Decision"."""
        inner = headings[1:] if self.subject.is_title else headings
        path = _joined(tuple(each for each in inner if each not in block.lead_ins)).rstrip(":")
        return f"{path}:\n" if self.decision and path else ""


def _subject(document: Document, blocks: list[Block]) -> Subject:
    first, *others = [block for block in blocks if block.kind == "heading"] or [Block("heading", 0, "")]
    is_title = all(other.level > first.level for other in others)
    return Subject(document.project, document.source, first.text, is_title)


def _joined(parts: tuple[str, ...]) -> str:
    return SEPARATOR.join(filter(None, parts))[:NAME_CHARACTERS]


def _include(
    document: Document,
    includes: Includes,
    mention: Mention,
    titles: tuple[str, ...],
    lead_ins: tuple[str, ...],
) -> Iterator[Entry]:
    """A file that cannot be read is a problem, or only a remark if the sentence that names it is stored."""
    try:
        found = includes.open(mention.path, document.path, document.depth, by=document.source)
    except InvalidInput as error:
        problem = Problem(document.where(mention.line), f"@{mention.path} was not followed. {error.message}")
        yield problem if mention.alone else Remark(str(problem))
        return
    if found:
        above = lead_ins if mention.alone else ()
        included = Document(*found, document.project, titles, above, document.depth + 1, is_one_of_many=True)
        yield from read_document(included, includes)


def _scope(properties: Properties) -> str:
    """A last line for each fact of a file whose rules hold only for some paths."""
    globs = [glob for name in SCOPE_PROPERTIES for glob in texts_in(properties.get(name))]
    if not globs or ALL_PATHS.intersection(globs) or properties.get("alwaysApply") is True:
        return ""
    return f"\n(Applies to {', '.join(globs)})"


def _without_comments(blocks: list[Block]) -> Iterator[Block]:
    """CommonMark reads a block of HTML as one piece. What is in it beside comments is Markdown to us."""

    def blanked(comment: re.Match[str]) -> str:
        return comment[0] if comment["unclosed"] is not None else "\n" * comment[0].count("\n")

    for block in blocks:
        if block.kind == "html":
            rest = CLOSING_TAG.sub("", COMMENT.sub(blanked, block.text))
            yield from read_blocks(rest, without=("html_block",), first_line=block.line)
        else:
            yield block


def _with_wrapped_lines(blocks: Iterator[Block]) -> list[Block]:
    """Join a list item to the unindented lines that go on from it, unless they label what comes next."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        wraps = last and last.kind in ("item", "steps", "quote") and last.next_line == block.line
        if last and wraps and block.kind == "paragraph" and not _opens_a_group(block.text):
            joined[-1] = replace(last, text=f"{last.text}\n{block.text}")
        else:
            joined.append(block)
    return joined


def _opens_a_group(text: str) -> bool:
    return is_label(text) or (text[0].isupper() and len(text.split()) <= 3 and text[-1].isalpha())


def _sections(blocks: list[Block]) -> list[Section]:
    sections = [Section(())]
    for block in blocks:
        if block.kind == "heading":
            above = [heading for heading in sections[-1].headings if heading.level < block.level]
            sections.append(Section((*above, block)))
        else:
            sections[-1].blocks.append(block)
    return sections


def _facts(sections: list[Section]) -> Iterator[tuple[tuple[str, ...], Block]]:
    """Each fact's headings and block. A heading that no entity's name would hold is a fact itself."""
    for section, following in zip(sections, [*sections[1:], Section(())], strict=True):
        titles = tuple(heading.text for heading in section.headings)
        blocks = list(with_lead_ins(section.blocks))
        is_empty = not blocks and len(following.headings) <= len(titles)
        if titles and titles[-1] and (is_empty or len(SEPARATOR.join(titles)) > NAME_CHARACTERS):
            yield titles[:-1], replace(section.headings[-1], lead_ins=_leading(titles[:-1]))
        for block in blocks:
            lead_ins = _leading(titles) if block.kind != "paragraph" else ()
            yield titles, replace(block, lead_ins=(*lead_ins, *block.lead_ins))


def _leading(titles: tuple[str, ...]) -> tuple[str, ...]:
    """The nearest heading, if it is one such as "Never", which turns around the facts under it."""
    title = titles[-1] if titles else ""
    return (title,) if NEGATION.search(title) and len(title) <= LEAD_IN_CHARACTERS else ()
