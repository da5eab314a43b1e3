"""Inspect, promptfoo and retrieval output, beside the least that a script must do: parse it."""

import json
import random
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measure import Rows, best_time, duration, ratio
from evalpair.plan import Layout
from evalpair.readers import Source, read_source

MEASURES = ("map", "recip_rank", "P_5", "P_10", "ndcg", "ndcg_cut_10", "recall_100")


def prose(number: int, n_words: int) -> str:
    return " ".join(random.Random(number).choices(["the", "model", "answers", "a", "question", "at length"], k=n_words))


def write_inspect(path: Path, n: int) -> None:
    header = {"version": 2, "status": "success", "eval": {"task": "qa", "model": "m"}, "results": {"total_samples": n}}
    samples = []
    for number in range(n):
        question, answer = prose(number, 80), prose(-number, 200)
        messages = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
        samples.append(
            {"id": number, "epoch": 1, "input": question, "target": "42", "messages": messages}
            | {"output": {"completion": answer}, "scores": {"match": {"value": "CI"[number % 2]}}}
            | {"metadata": {"topic": number % 7}, "events": [{"event": "model", "input": messages}] * 3}
        )
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": samples}))
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps(header))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))


def write_promptfoo(path: Path, n: int) -> None:
    rows = [
        {"promptIdx": 0, "testIdx": number, "provider": {"id": "m"}, "prompt": {"raw": prose(number, 80), "label": "p"}}
        | {"testCase": {"vars": {"n": number}}, "response": {"output": prose(-number, 200)}}
        | {"success": True, "score": number % 5 / 4, "latencyMs": 120, "cost": 0.01}
        for number in range(n)
    ]
    path.write_text(json.dumps({"evalId": "e", "results": {"version": 3, "results": rows, "stats": {"successes": n}}}))


def write_trec(path: Path, n: int) -> None:
    rng = random.Random(0)
    path.write_text("".join(f"{name}\t{query}\t{rng.random():.4f}\n" for query in range(n) for name in MEASURES))


def parse_json(path: Path) -> object:
    return json.loads(path.read_bytes())


def parse_archive(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        return [json.loads(archive.read(name)) for name in archive.namelist()]


def parse_trec(path: Path) -> object:
    return pd.read_csv(path, sep="\t", header=None, dtype={1: str}).pivot(index=1, columns=0)


def rows(scratch: Path) -> Rows:
    yield "read, check and sort", "items", "evalpair", "`json` or pandas", "ratio"
    for name, file, write, parse in (
        ("Inspect `.eval`", "log.eval", write_inspect, parse_archive),
        ("Inspect `.json`", "log.json", write_inspect, parse_json),
        ("promptfoo", "results.json", write_promptfoo, parse_json),
        ("trec_eval", "run.trec_eval", write_trec, parse_trec),
    ):
        for n in (349, 30_011):
            write(path := scratch / file, n)
            read = partial(read_source, Source(path), Layout(), Layout())
            assert len(read().runs[0].items) == n
            ours, theirs = best_time(read), best_time(partial(parse, path))
            yield name, f"{n:,}", duration(ours), duration(theirs), ratio(theirs / ours)
