"""How long the dataset commands take on 50,000 samples, each as a process of its own."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import print_table, read_jsonl
from ragmeter.formats import write_jsonl
from ragmeter.models.evaluation import QuestionType

SAMPLES = 50_000
SETS = ("banking77", "parakqc_ko", "hotpotqa", "mintaka", "tatqa", "expertqa", "canard")


def samples() -> Iterator[dict[str, object]]:
    """Real questions, each used at most twice, with real passages as evidence."""
    questions = [row["question"] for name in SETS for row in read_jsonl(f"questions/{name}.jsonl")]
    passages = [row["text"] for row in read_jsonl("retrieval/scifact/corpus.jsonl")]
    for number in range(SAMPLES):
        lap, at = divmod(number, len(questions))
        document, chunk = f"d{number // 5}", f"d{number // 5}-{number % 5}"
        text = passages[number % len(passages)][:800]
        yield {
            "id": f"s{number}",
            "question": f"{'Please tell me: ' * lap}{questions[at]}",
            "reference_answer": text[:120],
            "question_type": list(QuestionType)[number % len(QuestionType)],
            "relevant_documents": [document],
            "relevant_chunks": [chunk],
            "relevance_scores": {chunk: 3},
            "evidence": [{"chunk_id": chunk, "document_id": document, "text": text}],
            "review_status": "approved",
        }


def timed(folder: str, *arguments: str) -> list[object]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = cpu(), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "ragmeter", "dataset", *arguments],
        cwd=folder,
        env={**os.environ, "RAGMETER_HOME": folder},
        capture_output=True,
        text=True,
    )
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    seconds = (f"{each:.1f}" for each in (time.perf_counter() - start, cpu() - before))
    return [" ".join(arguments), *seconds, done.stderr.splitlines()[-1]]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "golden.jsonl"), samples())
        rows = [
            timed(folder, "split", "golden.jsonl", "--no-models", "-o", "split.jsonl"),
            timed(folder, "validate", "split.jsonl", "--no-models"),
        ]
    print_table(f"{SAMPLES} samples", ["command", "seconds", "CPU seconds", "result"], rows)


if __name__ == "__main__":
    main()
