"""Write the questions for the two lm-eval tasks: python data/swap/make_questions.py"""

import json
import random
from pathlib import Path

NAMES = ["Ada", "Boris", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ivan", "Jade", "Kofi", "Lena"]
ITEMS = ["lamp", "kettle", "blanket", "ladder", "printer", "helmet", "mirror", "toaster", "guitar", "tent"]
CITIES = ["Oslo", "Lima", "Dublin", "Cairo", "Perth", "Lyon", "Porto", "Austin", "Nairobi", "Kyoto"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
NOTES = [
    "{name} ordered a {item} on {day}. It will be shipped to {city}.",
    "On {day}, {name} bought a {item} for delivery to {city}.",
    "A {item} is going to {city}. {name} ordered it on {day}.",
    "Order note: customer {name}, one {item}, placed {day}, destination {city}.",
    "{other} packed the {item} that {name} ordered on {day} and sent it to {city}.",
    "{name} wanted a {item}, not a {decoy}, and ordered it on {day} for {city}.",
    "The {item} for {city} was ordered by {name} on {day}.",
    "We got an order from {name} on {day}: a {item}, to be sent to {city}.",
    "{name} placed an order on {day}. The {item} leaves {elsewhere} for {city} soon.",
    "Please send a {item} to {city}. Signed {name}, {day}.",
]
QUESTIONS = {
    "name": "Who ordered it?",
    "item": "What was ordered?",
    "city": "Which city is it sent to?",
    "day": "On which day was it ordered?",
}


def questions(rng, each):
    for number, note in enumerate(NOTES):
        for field, question in QUESTIONS.items():
            for _ in range(each):
                values = {"day": rng.choice(DAYS)}
                for keys, pool in (
                    (("name", "other"), NAMES),
                    (("item", "decoy"), ITEMS),
                    (("city", "elsewhere"), CITIES),
                ):
                    values |= dict(zip(keys, rng.sample(pool, 2), strict=True))
                yield {
                    "note": note.format(**values),
                    "question": question,
                    "answer": values[field],
                    "field": field,
                    "template": f"{field}-{number}",
                }


if __name__ == "__main__":
    for name, seed, each in (("pilot", 1, 3), ("orders", 2, 8)):
        lines = (json.dumps(row) + "\n" for row in questions(random.Random(seed), each))
        (Path(__file__).parent / "tasks" / f"{name}.jsonl").write_text("".join(lines))
