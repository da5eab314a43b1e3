"""Every reader gives back what was written, and refuses a damaged file in its own words."""

import json

import pandas as pd
import pytest
from harness_files import TIME, inspect_log, inspect_sample, lm_eval_folder, lm_eval_row, promptfoo_file, promptfoo_row
from hypothesis import given
from hypothesis import strategies as st
from support import frame, only_run, read, seeded, write

TABLE = frame([1, 0.5, 0], cluster=list("aab"), input=["one", "two\nlines", 'a "quote"'])


def write_table(table, path):
    writers = {
        ".csv": lambda: table.to_csv(path, index=False),
        ".gz": lambda: table.to_csv(path, index=False, sep="\t"),
        ".jsonl": lambda: write(path, "\n".join(map(json.dumps, table.to_dict("records")))),
        ".json": lambda: write(path, json.dumps(table.to_dict("records"))),
        ".parquet": lambda: table.to_parquet(path),
        ".xlsx": lambda: table.to_excel(path, index=False),
    }
    writers[path.suffix]()
    return path


TABLE_NAMES = ["qa.csv", "qa.tsv.gz", "qa.jsonl", "qa.json", "qa.parquet", "qa.xlsx"]


@pytest.mark.parametrize("name", TABLE_NAMES)
@seeded(20)
@given(
    st.dictionaries(
        st.text("01.e,;\t\"'|\\ é질\n", max_size=6).map("q{}.".format),
        st.floats(-1e9, 1e9, width=32),
        min_size=1,
        max_size=12,
    )
)
def test_a_valid_table_survives_being_written_and_read(tmp_path, name, scores):
    run = only_run(write_table(pd.DataFrame({"id": list(scores), "score": list(scores.values())}), tmp_path / name))
    assert dict(zip(run.items["unit_id"].to_pylist(), run.scores["score"].values, strict=True)) == pytest.approx(
        scores, rel=1e-14
    )


def write_log(path, scores):
    """The scores of items 0, 1, ..., as the harness that the name stands for writes them."""
    numbered = list(enumerate(scores))
    if path.name.startswith("log"):
        return inspect_log(path, [inspect_sample(number, score) for number, score in numbered])
    if path.name.startswith(("samples", "results")):
        rows = [lm_eval_row(number, acc=score) for number, score in numbered]
        lm_eval_folder(path.parent, {"sums": rows})
        return path if TIME in path.name else write(path, json.dumps(rows))
    if path.stem == "promptfoo":
        rows = [promptfoo_row(0, number, number, True, score=score) for number, score in numbered]
        return promptfoo_file(path, rows) if path.suffix == ".json" else write(path, "\n".join(map(json.dumps, rows)))
    lines = {
        "run.trec_eval": [
            *(f"map\t{number}\t{score}" for number, score in numbered),
            f"map\tall\t{sum(scores) / len(scores):.4f}",
        ],
        "ir_measures.tsv": [f"{number}\tAP\t{score}" for number, score in numbered],
        "ir_measures.jsonl": [
            json.dumps({"query_id": str(number), "measure": "AP", "value": score}) for number, score in numbered
        ],
        "pytrec_eval.json": [json.dumps({number: {"map": score} for number, score in numbered})],
    }
    return write(path, "".join(line + "\n" for line in lines[path.name]))


LOG_METRICS = {
    f"samples_sums_{TIME}.jsonl": "acc",
    "samples_array.json": "acc",
    "log.eval": "match",
    "log.json": "match",
    "promptfoo.json": "score",
    "promptfoo.jsonl": "score",
    "run.trec_eval": "map",
    "ir_measures.tsv": "AP",
    "ir_measures.jsonl": "AP",
    "pytrec_eval.json": "map",
}
# Nothing in these says how many rows there should be, so a cut between rows is left to the pairing.
UNCOUNTED = ("qa.csv", "qa.jsonl", "promptfoo.jsonl", "run.trec_eval", "ir_measures.tsv", "ir_measures.jsonl")


@pytest.mark.parametrize(("name", "metric"), LOG_METRICS.items())
@seeded(15)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_a_valid_log_survives_being_written_and_read(tmp_path, name, metric, scores):
    found = only_run(write_log(tmp_path / name, scores)).scores[metric].values.tolist()
    # promptfoo's units are named by a hash of their variables, so their order is its own.
    assert (sorted(found) == sorted(scores)) if name.startswith("promptfoo") else (found == scores)


@pytest.mark.parametrize("kind", [*TABLE_NAMES, *LOG_METRICS, f"results_{TIME}.json"])
@seeded(40)
@given(
    st.integers(0, 10**6),
    st.integers(0, 40),
    st.one_of(st.none(), st.binary(max_size=4), st.sampled_from([b'"', b"null", b"[]", b"{", b",", b"\n"])),
)
def test_a_cut_or_damaged_file_never_gives_a_traceback(tmp_path, kind, where, length, patch):
    path = write_table(TABLE, tmp_path / kind) if kind in TABLE_NAMES else write_log(tmp_path / kind, [1, 0.25, 0])
    whole = path.read_bytes()
    start = where * 7919 % len(whole)
    reading = read(write(path, whole[:start] if patch is None else whole[:start] + patch + whole[start + length :]))
    assert all(file.message.startswith(str(tmp_path)) for file in reading.unreadable)
    if patch is None and kind not in UNCOUNTED and whole[start:].strip():
        assert not reading.runs


@seeded(150)
@given(st.text('"x, ', max_size=5), st.integers(0, 2), st.sampled_from(["", "\n"]))
def test_a_stray_quote_never_costs_a_row_in_silence(tmp_path, output, where, ending):
    rows = [f"q{row},1,{output if row == where else 'plain'}" for row in range(3)]
    reading = read(write(tmp_path / "qa.csv", "\n".join(["id,score,output", *rows]) + ending))
    assert [len(run.items) for run in reading.runs] == ([] if reading.unreadable else [3])
