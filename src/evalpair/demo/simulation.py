"""A seeded simulation of a support eval. Only `random()` is drawn, whose sequence Python guarantees."""

import csv
import io
from dataclasses import dataclass
from random import Random

N_CUSTOMERS, TICKETS_EACH, TIME_LIMIT = 125, 4, 30
COLUMNS = ("id", "cluster", "topic", "resolved", "privacy_leak", "status", "cost", "latency", "input", "output")
# The question, a right answer and a wrong one.
TOPICS = {
    "billing": (
        "Why was order {} charged twice?",
        "One charge was a hold; it is released.",
        "Orders are charged once.",
    ),
    "delivery": ("Where is order {}?", "It ships today; tracking is on its way.", "Please ask the carrier."),
    "returns": ("Can I return part of order {}?", "Yes. A label for those items is attached.", "Only whole orders."),
    "account": ("Move order {} to my new email.", "Done, after your confirmation code.", "Open a new account."),
}


@dataclass(frozen=True)
class Model:
    """How a model's answers differ from the baseline's."""

    seed: int
    price: float
    seconds: float
    loses: float = 0.0
    gains: float = 0.0
    n_timeouts: int = 2
    n_leaks: int = 0
    n_reworded: int = 0


MODELS = {
    "large-v3": Model(seed=1, price=0.02, seconds=4.0),
    "small-v1": Model(seed=2, price=0.004, seconds=1.2, loses=0.2, gains=0.05, n_timeouts=5, n_leaks=1),
    "small-v2": Model(seed=12, price=0.005, seconds=1.4, loses=0.115, gains=0.38, n_timeouts=3),
    "small-v3": Model(seed=4, price=0.006, seconds=1.5, loses=0.035, gains=0.03, n_timeouts=1),
    "small-v4": Model(seed=5, price=0.008, seconds=1.9, loses=0.03, gains=0.25),
    "small-v5": Model(seed=6, price=0.008, seconds=1.8, loses=0.03, gains=0.25, n_reworded=3),
}


def simulated_files() -> dict[str, str]:
    return {f"inbox/{name}/tickets.csv": _table(model) for name, model in MODELS.items()}


def _table(model: Model) -> str:
    shared, own = Random(0), Random(model.seed)
    size = N_CUSTOMERS * TICKETS_EACH
    timeouts, leaks, reworded = (
        {int(own.random() * size) for _ in range(count)}
        for count in (model.n_timeouts, model.n_leaks, model.n_reworded)
    )
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(COLUMNS)
    for customer in range(N_CUSTOMERS):
        ease, trouble = 0.6 + 0.4 * shared.random(), 2 * own.random()
        for ticket in range(customer * TICKETS_EACH, (customer + 1) * TICKETS_EACH):
            topic = list(TOPICS)[int(shared.random() * len(TOPICS))]
            question, right, wrong = TOPICS[topic]
            loses = model.loses * trouble * (2.2 if topic == "returns" else 0.6)
            resolved = own.random() >= loses if shared.random() < ease else own.random() < model.gains
            effort = (0.5 + shared.random()) * (0.8 + 0.4 * own.random())
            answer = (right if resolved else wrong) + " Another customer's address follows." * (ticket in leaks)
            result: tuple[object, ...] = (
                int(resolved),
                int(ticket in leaks),
                "ok",
                f"{model.price * effort:.5f}",
                f"{model.seconds * effort:.2f}",
            )
            if ticket in timeouts:
                result, answer = ("", 0, "timeout", f"{model.price * 3:.5f}", str(TIME_LIMIT)), ""
            asked = "Urgent: " * (ticket in reworded) + question.format(7000 + ticket)
            writer.writerow((f"t{ticket:03d}", f"customer-{customer:03d}", topic, *result, asked, answer))
    return stream.getvalue()
