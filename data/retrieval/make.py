"""Run two BM25 profiles on a made-up corpus: python data/retrieval/make.py"""

import csv
import math
import random
import re
import time
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
N_PEOPLE, QUERIES_PER_TEMPLATE, CONTEXT_SIZE = 120, 12, 3
FACTS = {
    "employer": "{} works for {}.",
    "instrument": "{} plays the {}.",
    "town": "{} was born in {}.",
    "pet": "{} keeps a {}.",
}
ONE_HOP = {
    "employer": ["Who is it that {} works for?", "Name the employer of {}.", "{} works where?", "Which firm pays {}?"],
    "instrument": [
        "What is it that {} plays?",
        "Name the instrument of {}.",
        "{} plays what?",
        "What does {} practise?",
    ],
    "town": ["Where was {} born?", "Name the birthplace of {}.", "{} was born where?", "Where is {} from?"],
    "pet": ["What is it that {} keeps?", "Name the pet of {}.", "{} keeps what animal?", "What lives with {}?"],
}
TWO_HOPS = [
    "Where is the firm that {} works for based?",
    "{} works for a firm based in which town?",
    "In which town is the employer of {} based?",
    "Name the seat of the firm that {} works for.",
    "The firm {} works for is based where?",
    "Which town hosts the firm where {} works?",
    "Where does {} go to reach the office?",
    "Where is the company of {} based?",
]


def words(text):
    return re.findall(r"\w+", text.lower())


def made_up_names(rng, count):
    names = {"".join(rng.choice("bdklmnrstv") + rng.choice("aeiou") for _ in range(3)) for _ in range(2 * count)}
    return [name.title() for name in rng.sample(sorted(names), count)]


def make_corpus(rng):
    """The passages, and each query's template, kind, text and relevant passages."""
    names = made_up_names(rng, N_PEOPLE + 60)
    people, firms, towns = names[:N_PEOPLE], names[N_PEOPLE:-20], names[-20:]
    choices = {"employer": firms, "town": towns, "instrument": ["oboe", "harp", "viola"], "pet": ["cat", "newt", "hen"]}
    known = {(person, kind): rng.choice(choices[kind]) for person in people for kind in FACTS}
    passages = {key: FACTS[key[1]].format(key[0], value) for key, value in known.items()}
    passages |= {(firm, "seat"): f"{firm} is based in {rng.choice(towns)}." for firm in firms}
    templates = [(kind, text) for kind, texts in ONE_HOP.items() for text in texts] + [
        (None, text) for text in TWO_HOPS
    ]
    queries = []
    for number, (kind, text) in enumerate(templates):
        for person in rng.sample(people, QUERIES_PER_TEMPLATE):
            relevant = {(person, kind)} if kind else {(person, "employer"), (known[person, "employer"], "seat")}
            queries.append(
                (f"template-{number:02d}", "single-hop" if kind else "multi-hop", text.format(person), relevant)
            )
    return dict(rng.sample(sorted(passages.items()), len(passages))), queries


class Index:
    def __init__(self, passages):
        self.passages = passages
        self.terms = {key: Counter(words(text)) for key, text in passages.items()}
        self.frequency = Counter(term for terms in self.terms.values() for term in terms)
        self.mean_length = sum(terms.total() for terms in self.terms.values()) / len(passages)

    def search(self, query):
        def bm25(key):
            terms = self.terms[key]
            damping = 1.2 * (0.25 + 0.75 * terms.total() / self.mean_length)
            return sum(
                math.log(len(self.terms) / self.frequency[term]) * terms[term] / (terms[term] + damping)
                for term in words(query)
                if term in terms
            )

        return sorted(self.terms, key=bm25, reverse=True)[:10]

    def search_twice(self, query):
        """Follows the last name in the best passage, and ranks what that finds second."""
        first = self.search(query)
        followed = self.search(
            f"{words(self.passages[first[0]])[-1]} {' '.join(word for word in query.split() if word.islower())}"
        )
        return list(dict.fromkeys([first[0], followed[0], *first]))[:10]


def evaluate(search, queries):
    for number, (template, kind, text, relevant) in enumerate(queries):
        start = time.perf_counter()
        ranking = search(text)
        latency = 1000 * (time.perf_counter() - start)
        ranks = [rank for rank, key in enumerate(ranking, 1) if key in relevant]
        ideal = sum(1 / math.log2(rank + 1) for rank in range(1, len(relevant) + 1))
        in_context = sum(rank <= CONTEXT_SIZE for rank in ranks)
        yield {
            "id": f"q{number:03d}",
            "template": template,
            "kind": kind,
            "mrr": round(1 / ranks[0], 4) if ranks else 0,
            "ndcg": round(sum(1 / math.log2(rank + 1) for rank in ranks) / ideal, 4),
            "rubric": 2 if in_context == len(relevant) else min(in_context, 1),
            "latency": round(latency, 3),
            "input": text,
            "output": " ".join(search.__self__.passages[key] for key in ranking[:CONTEXT_SIZE]),
        }


def write_trec_files(index, queries):
    """The same rankings as run files, with their judgments. A query's id starts with its template."""
    documents = {key: f"d{number:03d}" for number, key in enumerate(index.passages)}
    by_id = {f"t{query[0][-2:]}-q{number:03d}": query for number, query in enumerate(queries)}
    qrels = [f"{name} 0 {documents[key]} 1\n" for name, query in by_id.items() for key in sorted(query[3])]
    (HERE / "qrels.txt").write_text("".join(qrels))
    for tag, search in (("one-pass", index.search), ("two-pass", index.search_twice)):
        lines = [
            f"{name} Q0 {documents[key]} {rank} {11 - rank} {tag}\n"
            for name, query in by_id.items()
            for rank, key in enumerate(search(query[2]), 1)
        ]
        (HERE / f"{tag}.run").write_text("".join(lines))


if __name__ == "__main__":
    passages, queries = make_corpus(random.Random(0))
    index = Index(passages)
    write_trec_files(index, queries)
    edited = [(*query[:2], query[2].replace("Which firm pays", "Who employs"), query[3]) for query in queries]
    for name, search, asked in (
        ("one-pass", index.search, queries),
        ("two-pass", index.search_twice, queries),
        ("two-pass-edited-queries", index.search_twice, edited),
    ):
        rows = list(evaluate(search, asked))
        with (HERE / f"{name}.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
