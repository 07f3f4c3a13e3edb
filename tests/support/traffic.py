"""Small interactions whose faithfulness is known."""

_TOWNS = ("Oslo", "Lima", "Busan", "Perth", "Quito", "Accra", "Turin", "Hanoi")
_GOODS = ("lamp", "kettle", "bicycle", "blanket", "printer")


def interaction(number, faithful=True, **fields):
    """Each number gives another question."""
    town, good = _TOWNS[number % len(_TOWNS)], _GOODS[number % len(_GOODS)]
    days = 2 + number % 7
    return {
        "id": f"q-{number}",
        "question": f"How long does a model {number} {good} take to reach {town}?",
        "contexts": [f"A model {number} {good} reaches {town} in {days} days."],
        "answer": f"It reaches {town} in {days if faithful else days + 20} days.",
        **fields,
    }
