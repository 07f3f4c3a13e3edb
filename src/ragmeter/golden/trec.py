"""TREC's two files: `topics.tsv` with an id and a question a line, and `qrels.txt`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from ragmeter.errors import BadInput
from ragmeter.formats import replacing
from ragmeter.models.sample import HOLDS_ANSWER, UNRELATED, Sample

TOPICS, QRELS = "topics.tsv", "qrels.txt"


def grades_of(sample: Sample) -> dict[str, int]:
    """A judgement on every chunk that the sample names."""
    relevant = dict.fromkeys(sample.relevant_chunks, HOLDS_ANSWER)
    return relevant | dict.fromkeys(sample.hard_negatives, UNRELATED) | sample.relevance_scores


def _token(name: str) -> str:
    """White space separates the columns, so an id cannot hold any."""
    return re.sub(r"[\s%]", lambda found: quote(found[0]), name)


def write_trec(samples: Sequence[Sample], folder: Path) -> None:
    with replacing(folder / TOPICS) as file:
        file.writelines(f"{_token(s.id)}\t{' '.join(s.question.split())}\n" for s in samples)
    with replacing(folder / QRELS) as file:
        for sample in samples:
            for chunk, grade in grades_of(sample).items():
                file.write(f"{_token(sample.id)} 0 {_token(chunk)} {grade}\n")


def read_trec(qrels: Path, topics: Path, encoding: str = "utf-8") -> list[Sample]:
    """A sample for each judged topic, with the file's own grades."""
    questions = {}
    for place, line in _lines(topics, encoding):
        if len(columns := line.split(maxsplit=1)) != 2:
            raise BadInput(f"{place}: a topic is an id, a tab and a question")
        questions[unquote(columns[0])] = columns[1]
    judged: dict[str, dict[str, int]] = defaultdict(dict)
    for place, line in _lines(qrels, encoding):
        if not (found := re.fullmatch(r"(\S+)\s+\S+\s+(\S+)\s+(-?\d{1,9})", line)):
            raise BadInput(f"{place}: a judgement is a topic, 0, a document and a whole grade")
        if (topic := unquote(found[1])) not in questions:
            raise BadInput(f"{place}: {topics} has no topic {topic}")
        judged[topic][unquote(found[2])] = int(found[3])
    return [
        Sample(id=topic, question=questions[topic], relevance_scores=grades)
        for topic, grades in judged.items()
    ]


def _lines(path: Path, encoding: str) -> Iterator[tuple[str, str]]:
    try:
        lines = path.read_text(encoding).removeprefix("\ufeff").split("\n")
    except (UnicodeError, LookupError):
        raise BadInput(
            f"{path} is not in the encoding {encoding}: name it with --encoding"
        ) from None
    return (
        (f"{path}, line {at}", line.strip()) for at, line in enumerate(lines, 1) if line.strip()
    )
