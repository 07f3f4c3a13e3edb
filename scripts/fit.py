"""Fits every parameter that ragmeter ships: `python -m scripts.fit [PART ...]`.

It is seeded, reads the public data in BENCH_DATA, and overwrites the files under src/.
"""

import argparse

from ragmeter.inference import shared_models
from ragmeter.settings import Settings
from scripts.fitting import faithfulness, question_types, scores, speech

# In order: each needs those before it to find claims, or to read a follow-up with its history.
PARTS = {
    "question_types": lambda models: question_types.fit(),
    "speech": lambda models: speech.fit(),
    "faithfulness": faithfulness.fit,
    "scores": scores.fit,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {min(unknown)}")
    models = shared_models(Settings().models)
    for name, fit in PARTS.items():
        if name in chosen:
            print(f"Fitting {name}", flush=True)
            fit(models)


if __name__ == "__main__":
    main()
