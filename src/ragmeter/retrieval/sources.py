"""What `ragmeter index` reads: rows of chunks, a BEIR folder, or text and Markdown files."""

import codecs
import hashlib
import math
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ragmeter.errors import BadInput
from ragmeter.formats import BadRow, Row, read_rows, to_record
from ragmeter.formats.cells import read_structure
from ragmeter.formats.names import parse_mapping, plain_name
from ragmeter.formats.reader import check_mapping
from ragmeter.models.base import Label, Record
from ragmeter.retrieval.beir import CORPUS_FILE
from ragmeter.retrieval.chunking import CHUNK_CHARACTERS, split_document
from ragmeter.settings.retrieval import CorpusSettings

MAX_CHUNK_CHARACTERS = 100_000

_MARKDOWN = (".md", ".markdown", ".mdx")
_DOCUMENTS = (*_MARKDOWN, ".txt", ".rst")
_COLUMNS = {
    "id": ("chunk_id", "id", "_id"),
    "text": ("text", "page_content", "content", "contents"),
    "title": ("title",),
    "document_id": ("document_id", "doc_id"),
    "document_version": ("document_version", "version"),
    "tenant": ("tenant", "tenant_id"),
    "document_tenant": ("document_tenant",),
    "deleted": ("deleted",),
}
# A stray space in a spreadsheet would make another tenant, document or version.
_LABELS = ("document_id", "document_version", "tenant", "document_tenant")
_NOT_METADATA = {"metadata", "scope", "embedding", "vector", *_COLUMNS["text"], *_COLUMNS}


class Entry(Record):
    """A chunk to store, or with `deleted` one to remove."""

    id: Annotated[Label, Field(min_length=1)]
    text: Annotated[str, Field(max_length=MAX_CHUNK_CHARACTERS)] = ""
    title: str | None = None
    document_id: str | None = None
    document_version: str | None = None
    tenant: Label | None = None
    document_tenant: Label | None = None
    # The fields that a scope can name.
    metadata: dict[str, Any] = Field(default_factory=dict)
    deleted: bool = False
    # The file that it was read from, so that the next reading of that file can replace it.
    file: str | None = None

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not (self.deleted or self.text.strip() or (self.title or "").strip()):
            raise ValueError("no `text`: name its column with --map text=COLUMN")
        return self


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENTS


@dataclass
class EntryReader:
    """Reads paths into entries. A bad or repeated row goes to `on_bad` and the others go on."""

    settings: CorpusSettings
    on_bad: Callable[[BadRow], None]
    encoding: str = "utf-8"
    mapping: Sequence[str] | None = None
    chunk_characters: int = CHUNK_CHARACTERS
    # The owner of entries that name none.
    tenant: str | None = None
    # Files in a folder that are neither text nor rows.
    skipped: list[Path] = field(default_factory=list)
    _seen: set[tuple[str | None, str]] = field(default_factory=set)

    def check_mapping(self, paths: Sequence[Path]) -> None:
        """Refuses a misspelt --map before anything is stored: a server has no way back."""
        known = {name for names in _COLUMNS.values() for name in names}
        # Any other name is a key for scopes, so only a near miss is taken for a slip.
        for name in parse_mapping(self.mapping).keys() - known:
            for meant in get_close_matches(name, _COLUMNS, n=1, cutoff=0.9):
                raise BadInput(f"--map: `{name}` is no field of a chunk. Did you mean `{meant}`?")
        for path in paths:
            for file, _ in self._files(path, skipped=[]):
                if not is_document(file):
                    check_mapping(file, self.encoding, self.mapping)

    def read(self, path: Path) -> Iterator[Entry]:
        for file, name in self._files(path, self.skipped):
            origin = str(file.resolve()) if file.is_file() else None
            for row in self._chunks(file, name) if is_document(file) else self._rows(file):
                if isinstance(row, Row):
                    try:
                        yield self._entry(row.fields, origin)
                    except BadInput as error:
                        self.on_bad(BadRow(row.place, str(error)))
                else:
                    self.on_bad(row)

    def _files(self, path: Path, skipped: list[Path]) -> Iterator[tuple[Path, str]]:
        if not path.is_dir():
            yield path, path.name
        elif (path / CORPUS_FILE).is_file():
            yield path / CORPUS_FILE, CORPUS_FILE
        else:
            for file in sorted(path.rglob("*")):
                name = file.relative_to(path)
                if file.is_dir() or any(part.startswith(".") for part in name.parts):
                    continue
                if file.is_file() and (is_document(file) or file.suffix.lower() == ".jsonl"):
                    yield file, name.as_posix()
                else:
                    skipped.append(file)

    def _rows(self, file: Path) -> Iterator[Row | BadRow]:
        return read_rows(file, self.encoding, self.mapping)

    def _chunks(self, file: Path, name: str) -> Iterator[Row | BadRow]:
        try:
            text = file.read_text(codecs.lookup(self.encoding).name).removeprefix("\ufeff")
        except LookupError:
            raise BadInput(f"unknown encoding {self.encoding!r}") from None
        except OSError as error:
            yield BadRow(str(file), f"cannot read it: {error.strerror}")
            return
        except UnicodeError:
            text = "\x00"
        if "\x00" in text:
            reason = f"not in the encoding {self.encoding}: name its own, as in --encoding cp949"
            yield BadRow(str(file), reason)
            return
        # macOS keeps Korean file names decomposed.
        name = unicodedata.normalize("NFC", name)
        version = hashlib.sha256(text.encode()).hexdigest()[:12]
        chunks = split_document(text, self.chunk_characters, file.suffix.lower() in _MARKDOWN)
        for number, (title, body) in enumerate(chunks, 1):
            fields = {"id": f"{name}#{number}", "text": body, "title": title}
            yield Row(fields | {"document_id": name, "document_version": version}, str(file))

    def _entry(self, columns: Mapping[str, Any], file: str | None) -> Entry:
        metadata = {
            name: value
            for name, value in columns.items()
            if name not in _NOT_METADATA and _is_keyword(value)
        }
        for name in ("metadata", "scope"):
            metadata |= {k: v for k, v in _object(columns, name).items() if _is_keyword(v)}
        named = {
            "id": self.settings.id_field,
            "text": self.settings.text_field,
            "document_id": self.settings.document_field,
            "tenant": self.settings.tenant_field,
            "document_tenant": self.settings.parent_tenant_field,
        }
        mapped = {plain_name(pair.partition("=")[0]) for pair in self.mapping or ()}
        fields: dict[str, Any] = {"metadata": metadata, "file": file}
        for name, usual in _COLUMNS.items():
            own = (named.get(name) or "").removeprefix("metadata.")
            names = (name,) if name in mapped else (own, plain_name(own), *usual)
            values = (source.get(each) for source in (columns, metadata) for each in names)
            fields[name] = next((value for value in values if value not in (None, "")), None)
        if fields["id"] is None:
            raise BadInput("no `id`: name its column with --map id=COLUMN")
        # BEIR has chunks that are a title alone, but a misnamed column must not pass for those.
        if fields["text"] is None and columns.keys().isdisjoint(_COLUMNS["text"]):
            fields["title"] = None
        for name in _LABELS:
            if isinstance(fields[name], str):
                fields[name] = fields[name].strip() or None
        if isinstance(fields["tenant"], list):
            raise BadInput("tenant: give one owner, and list it in corpus.shared_tenants to share")
        entry = to_record(fields, Entry)
        entry.tenant = entry.tenant or self.tenant
        if (entry.tenant, entry.id) in self._seen:
            raise BadInput(f"the id {entry.id} was used by an earlier row")
        self._seen.add((entry.tenant, entry.id))
        return entry


def _object(columns: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    value = columns.get(name) or {}
    try:
        value = read_structure(value) if isinstance(value, str) else value
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    if not isinstance(value, dict):
        raise BadInput(f"{name}: must be an object")
    return value


def _is_keyword(value: Any) -> bool:
    """Whether a scope could name this value, and Qdrant can store it."""
    if isinstance(value, list):
        return all(isinstance(each, str | int) and _is_keyword(each) for each in value)
    if isinstance(value, int):
        return abs(value) < 1 << 63
    return isinstance(value, str) or (isinstance(value, float) and math.isfinite(value))
