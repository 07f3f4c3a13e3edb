"""`ragmeter index`: builds and updates ragmeter's own Qdrant collection."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.options import EncodingOption, FormatOption, MapOption
from ragmeter.cli.output import BadRows, Format, print_table, progress, say, write_jsonl
from ragmeter.errors import BadInput
from ragmeter.retrieval.chunking import CHUNK_CHARACTERS
from ragmeter.retrieval.location import LOCAL_MODE_CHUNKS, OUTGROWN
from ragmeter.retrieval.sources import MAX_CHUNK_CHARACTERS, Entry, EntryReader
from ragmeter.settings import Settings, load_settings


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="CORPUS...",
            exists=True,
            help="Files with a chunk a row, BEIR folders, or text and Markdown files and folders.",
        ),
    ] = None,
    tenant: Annotated[
        str | None, typer.Option(help="The owner of chunks that name none. Only its are deleted.")
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Keep the chunks that these paths no longer hold.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also delete the chunks that came from other paths.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Start from an empty index, as a new embedder needs.")
    ] = False,
    delete: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Delete a chunk or a document. May be repeated."),
    ] = None,
    chunk_size: Annotated[
        int,
        typer.Option(min=50, max=MAX_CHUNK_CHARACTERS, help="A text file's chunks, in characters."),
    ] = CHUNK_CHARACTERS,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Load a corpus into ragmeter's own Qdrant collection.

    Run it again to bring the index up to date: only new text is embedded, and chunks that are gone
    from these paths are deleted.
    """
    settings = load_settings()
    if bool(paths) == bool(delete):
        raise BadInput("give the corpus to index, or else --delete with an id")
    if append + prune + rebuild > 1:
        raise BadInput("choose one of --append, --prune and --rebuild")
    if rebuild and tenant:
        raise BadInput(
            "--rebuild would delete the other tenants' chunks: use --prune with --tenant"
        )
    if not paths:
        _print({"deleted": _delete(settings, set(delete or ()), tenant)}, output_format)
        return
    from ragmeter.inference import shared_models
    from ragmeter.retrieval.indexing import Indexed, update_index

    bad_rows = BadRows()
    reader = EntryReader(settings.corpus, bad_rows, encoding, mapping, chunk_size, tenant)
    reader.check_mapping(paths)
    roots = [path.resolve() for path in paths]

    def is_gone(chunk: Indexed) -> bool:
        # A bad row may be the new form of a stored chunk.
        if append or bad_rows.count or tenant not in (None, chunk.tenant):
            return False
        file = chunk.file
        return prune or (file is not None and any(map(Path(file).is_relative_to, roots)))

    entries: Iterable[Entry] = chain.from_iterable(map(reader.read, paths))
    if rebuild:
        entries = list(entries)
        if bad_rows.count:
            raise BadInput(
                "--rebuild would lose the bad rows' chunks, so the index stays as it was"
            )
    entries = progress(entries, "Indexing")
    changes = update_index(settings, shared_models(settings.models), entries, is_gone, rebuild)
    _print(changes.model_dump(exclude={"unowned"}), output_format)
    if reader.skipped:
        say(
            f"skipped {len(reader.skipped)} that are not text or JSONL, such as {reader.skipped[0]}"
        )
    if changes.unowned and not settings.corpus.share_unowned:
        say(
            f"{changes.unowned} chunks have no tenant, so none reads them: see corpus.share_unowned"
        )
    if changes.chunks > LOCAL_MODE_CHUNKS and not settings.corpus.url:
        say(f"the index has {changes.chunks:,} chunks; {OUTGROWN}")
    bad_rows.finish()


def _delete(settings: Settings, ids: set[str], tenant: str | None) -> int:
    from ragmeter.retrieval.indexing import remove_from_index

    deleted = remove_from_index(settings, ids, tenant)
    if not deleted:
        raise BadInput("ragmeter's index has no chunk or document with that id")
    return deleted


def _print(counts: dict[str, int], output_format: Format) -> None:
    if output_format == Format.JSONL:
        write_jsonl([counts])
    else:
        print_table(list(counts), [list(counts.values())])
