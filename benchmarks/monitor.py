"""The monitor's speed, from Kafka's bytes to a commit in SQLite: `python -m benchmarks.monitor`."""

import json
import random
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest

from benchmarks.common import print_table
from ragmeter.drift.history import detect_drift
from ragmeter.formats import read_records
from ragmeter.models.evaluation import Evaluation, QuestionType
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.streams.topics import EVALUATIONS
from ragmeter_monitor.exporter import Exporter
from ragmeter_monitor.ledger import Ledger

WORDS = [f"word{number}" for number in range(2000)]


def evaluation(number: int, tier: str, rng: random.Random) -> Evaluation:
    """With three contexts, about 3 kB."""

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    faithful = rng.random() > 0.1
    return Evaluation(
        id=f"{tier}-{number}",
        time=datetime.now(UTC),
        user=f"user-{rng.randrange(5000)}",
        question_type=rng.choice(list(QuestionType)),
        status="scored",
        tier=tier,
        faithful=faithful,
        scores=dict.fromkeys(["faithfulness", "answer_relevance", "context_precision"], 0.9),
        claims=[{"start": 0, "end": 40, "verdict": "supported"}] * 3,
        answerable=True,
        diagnosis="ok" if faithful else "hallucination",
        interaction={
            "question": text(10),
            "answer": text(50),
            "contexts": [text(90) for _ in range(3)],
            "latency_seconds": rng.random() * 3,
        },
    )


def main() -> None:
    rng, rows = random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), database=None)
        database = open_database(settings)
        ledger = Ledger(settings, database)
        first = 0
        for tier, count, batch in [
            ("screen", 10_000, 1000),
            ("full", 10_000, 1000),
            ("full", 200, 1),
        ]:
            records = [EVALUATIONS.encode(evaluation(first + n, tier, rng)) for n in range(count)]
            first += count
            start = time.process_time()
            for at in range(0, count, batch):
                ledger.add_evaluations(
                    [EVALUATIONS.decode(each) for each in records[at : at + batch]]
                )
            rows.append([f"monitor, `{tier}`, batches of {batch}", _rate(count, start)])

        registry = CollectorRegistry()
        registry.register(Exporter(database, settings.console_url))
        start = time.process_time()
        lines = generate_latest(registry).count(b"\n")
        scrape = time.process_time() - start

        path = Path(folder, "evaluations.jsonl")
        with path.open("w") as file:
            for number in range(20_000):
                fields = evaluation(number, "full", rng).to_json()
                del fields["interaction"]
                print(json.dumps(fields), file=file)
        start = time.process_time()
        detect_drift(read_records(path, Evaluation), settings.drift)
        rows.append(["`ragmeter drift`, reading included", _rate(20_000, start)])
    print_table("Seven question types", ["path", "evaluations per CPU-second"], rows)
    print(f"A scrape of {lines:,} lines takes {scrape * 1000:.0f} ms.")


def _rate(count: int, start: float) -> str:
    return f"{count / (time.process_time() - start):,.0f}"


if __name__ == "__main__":
    main()
