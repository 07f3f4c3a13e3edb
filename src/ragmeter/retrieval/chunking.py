"""Cuts text and Markdown into chunks at headings, paragraphs and sentences."""

import re
from collections.abc import Iterator

from ragmeter.text.sentences import Span, split_sentences

CHUNK_CHARACTERS = 800

_FRONT_MATTER = re.compile(r"\A--- *\n(?=\w[\w-]*:).*?\n--- *\n", re.DOTALL)
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r" {0,3}(?:```|~~~)")


def split_document(text: str, size: int, is_markdown: bool) -> Iterator[tuple[str | None, str]]:
    """Each chunk's title, which is the headings above it, and its text of at most `size`."""
    sections = _sections(_FRONT_MATTER.sub("", text)) if is_markdown else [(None, text)]
    for title, body in sections:
        for start, end in _packed(body, size):
            yield title, body[start:end]


def _sections(text: str) -> Iterator[tuple[str | None, str]]:
    headings: dict[int, str] = {}
    lines: list[str] = []
    in_code = False
    for line in text.split("\n"):
        in_code ^= bool(_FENCE.match(line))
        if not in_code and (heading := _HEADING.fullmatch(line)):
            yield " > ".join(headings.values()) or None, "\n".join(lines)
            level, lines = len(heading[1]), []
            headings = {above: name for above, name in headings.items() if above < level}
            headings[level] = heading[2].strip().removesuffix(f" {heading[1]}")[:200]
        else:
            lines.append(line)
    yield " > ".join(headings.values()) or None, "\n".join(lines)


def _packed(text: str, size: int) -> Iterator[Span]:
    chunk: Span | None = None
    for start, end in _pieces(text, size):
        if chunk is None:
            chunk = start, end
            continue
        is_new_paragraph = text.count("\n", chunk[1], start) > 1
        if end - chunk[0] > size or (is_new_paragraph and chunk[1] - chunk[0] > size // 2):
            yield chunk
            chunk = start, end
        else:
            chunk = chunk[0], end
    if chunk:
        yield chunk


def _pieces(text: str, size: int) -> Iterator[Span]:
    """Sentences, with one that is too long cut at spaces."""
    for start, end in split_sentences(text):
        while end - start > size:
            space = text.rfind(" ", start + size // 2, start + size + 1)
            yield start, space if space > 0 else start + size
            start = space + 1 if space > 0 else start + size
        yield start, end
