"""Score held-out links of a generated graph in two ways: python data/links/make.py"""

import csv
import math
import random
from bisect import bisect_left
from itertools import combinations
from pathlib import Path

HERE = Path(__file__).parent
N_COMPONENTS, HELD_OUT, THRESHOLD = 30, 0.15, 0.7

SCORERS = {
    "preferential-attachment": lambda graph, a, b: len(graph[a]) * len(graph[b]),
    "adamic-adar": lambda graph, a, b: sum(1 / math.log(len(graph[shared])) for shared in sorted(graph[a] & graph[b])),
}


def make_components(rng):
    """Each node links to an earlier one, and then mostly to that one's neighbours."""
    first = 0
    for _ in range(N_COMPONENTS):
        nodes, closure = range(first, first + rng.randint(15, 40)), rng.uniform(0.4, 1)
        edges = {(first, first + 1)}
        for node in nodes[2:]:
            anchor = rng.randrange(first, node)
            friends = sorted({end for edge in edges if anchor in edge for end in edge})
            others = [rng.choice(friends) if rng.random() < closure else rng.randrange(first, node) for _ in range(2)]
            edges |= {(other, node) for other in (anchor, *others)}
        yield nodes, sorted(edges)
        first = nodes.stop


def scored_pairs(scorer, split_seed, negative_seed):
    """Each test pair's component, ends, truth, and its score's percentile among the component's unlinked pairs."""
    split, sampler = random.Random(split_seed), random.Random(negative_seed)
    for number, (nodes, edges) in enumerate(make_components(random.Random(0))):
        held = split.sample(edges, round(HELD_OUT * len(edges)))
        graph = {node: set() for node in nodes}
        for a, b in set(edges) - set(held):
            graph[a].add(b)
            graph[b].add(a)
        unlinked = [pair for pair in combinations(nodes, 2) if pair[1] not in graph[pair[0]]]
        scores = sorted(scorer(graph, *pair) for pair in unlinked)
        negatives = sampler.sample([pair for pair in unlinked if pair not in held], len(held))
        for pair in held + negatives:
            yield (
                f"component-{number:02d}",
                *pair,
                pair in held,
                bisect_left(scores, scorer(graph, *pair)) / len(scores),
            )


def write(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def write_edges(name, scorer, negative_seed=1, threshold=THRESHOLD):
    rows = [
        (component, a, b, int(is_link), round(score, 4), int(score >= threshold))
        for component, a, b, is_link, score in scored_pairs(scorer, 1, negative_seed)
    ]
    write(HERE / "edges" / f"{name}.csv", ("component", "source", "target", "label", "score", "prediction"), rows)
    settings = f"settings:\n  negative_sample: seed-{negative_seed}\n  threshold: {threshold}\n"
    (HERE / "edges" / f"{name}.evalpair.yaml").write_text(settings)


def write_seeds(name, scorer):
    """Stands in for five trained models: each seed adds its own amount of noise to the scores of one test set."""
    rows, pairs = [], list(scored_pairs(scorer, 1, 1))
    for seed in range(1, 6):
        rng = random.Random(f"{name} {seed}")
        noise = 0.12 * (seed - 1)
        rows += [
            (group, a, b, int(link), seed, round(rng.gauss(score, noise), 4)) for group, a, b, link, score in pairs
        ]
    write(HERE / "seeds" / f"{name}.csv", ("component", "source", "target", "label", "seed", "score"), rows)


if __name__ == "__main__":
    for name, scorer in SCORERS.items():
        write_edges(name, scorer)
        write_seeds(name, scorer)
    write_edges("other-negatives", SCORERS["adamic-adar"], negative_seed=2)
    write_edges("other-threshold", SCORERS["adamic-adar"], threshold=0.5)
