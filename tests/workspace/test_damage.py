"""Damage is never read back as other numbers, blocks only what needs it, and can be repaired."""

import json
import os
import random
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import Space, clean_environment, command, frame, outcomes, write

BIG, GOOD = outcomes(gains=30)
BAD = outcomes(losses=90)[1]


def judge(space):
    space.plan()
    space.put("big", BIG)
    space.put("small", GOOD)
    assert space.decide()["decision"] == "pass"
    return space


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    space = judge(Space(tmp_path_factory.mktemp("judged")))
    space.put("small-bad", BAD)
    assert space.decide()["decision"] == "fail"
    return space


@pytest.fixture
def judged(original, tmp_path):
    return Space(shutil.copytree(original.root, tmp_path / "copy"))


def flip(path, seed=0):
    before = path.read_bytes()
    content, rng = bytearray(before), random.Random(seed)
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)
    return before


def run_file(space, model):
    (row,) = space.sql(f"SELECT run_id FROM runs WHERE model = '{model}'")
    return next(space.root.glob(f"store/commits/*/items-{row['run_id']}.parquet"))


def damage(space):
    result = space.cli("check", "--json")
    paths = [space.root / row["path"] for row in json.loads(result.stdout)["damage"]]
    assert result.exit_code == bool(paths)
    return paths


def status(space):
    return json.loads(space.cli("status", "--json").stdout)


def in_force(space):
    return [row["decision"] for row in space.sql("FROM latest_decisions")]


def lose_index(space):
    shutil.rmtree(space.root / ".evalpair")


def test_a_flipped_bit_in_any_stored_file_is_found(judged):
    paths = {path.name: path for path in sorted(judged.root.glob("store/**/*.*")) if path.name != "format.json"}
    for seed, path in enumerate(paths.values()):
        before = flip(path, seed)
        assert damage(judged) == [path]
        path.write_bytes(before)
    assert damage(judged) == []


def test_a_damaged_run_blocks_only_its_comparisons_until_it_is_ingested_again(judged, tmp_path):
    shutil.rmtree(judged.root / "inbox")
    flip(run_file(judged, "small"))
    judged.plan({"margin": 0.04})
    outcome = judged.run(exit_code=2)
    assert [[row["candidate"] for row in outcome[key]] for key in ("decisions", "waiting")] == [
        ["small-bad"],
        ["small"],
    ]
    assert (len(status(judged)["problems"]), judged.cli("sql", "FROM scores").exit_code) == (1, 2)
    judged.run(exit_code=2)
    judged.cli("ingest", write(tmp_path / "qa.csv", frame(GOOD)), "--model", "small")
    assert (judged.decide()["decision"], damage(judged)) == ("pass", [])


def test_an_original_in_the_inbox_mends_its_run(judged):
    flip(run_file(judged, "big"))
    judged.put("small-2", GOOD)
    assert (len(judged.run()["decisions"]), damage(judged)) == (1, [])


def test_damaged_earlier_results_block_no_new_comparison(judged):
    for path in [run_file(judged, "small"), *judged.root.glob("store/commits/*[1-9]/[di]*[se].parquet")]:
        flip(path)
    judged.put("small", BAD)
    outcome = judged.run(exit_code=2)
    assert {row["is_new"] for row in outcome["inspection_queue"]} == {None}
    assert judged.cli("report", "small").exit_code == 0
    assert judged.cli("report", "small-bad").exit_code == 2


def test_a_lost_last_commit_that_the_index_holds_keeps_its_fail_and_its_number(judged):
    judged.run()
    last = max(judged.root.glob("store/commits/*"))
    shutil.rmtree(last)
    assert len(judged.run(exit_code=2)["problems"]) == 1
    assert (damage(judged), in_force(judged)) == ([last], ["pass", "fail"])
    assert judged.cli("check", "--accept-loss", "No backup").exit_code == 0
    lose_index(judged)
    assert (judged.run()["decisions"], in_force(judged), last.exists()) == ([], ["pass", "fail"], False)


@pytest.mark.parametrize("number", [0, 1, 2, 5])
@pytest.mark.parametrize("is_restored", [True, False])
def test_lost_rows_stop_all_judging_until_restored_or_given_up(judged, tmp_path, number, is_restored):
    lost = sorted(judged.root.glob("store/commits/*"))[number]
    lost.rename(tmp_path / "backup")
    lose_index(judged)
    judged.put("small-2", BAD)
    assert judged.run(exit_code=2)["decisions"] == []
    if number >= 3:
        assert "pass" not in in_force(judged)
        assert judged.cli("sign", "small", "--adopt", "--reason", "Cheaper").exit_code == 2
    if is_restored:
        (tmp_path / "backup").rename(lost)
    else:
        assert judged.cli("check", "--accept-loss", "No backup").exit_code == 0
    judged.run()
    assert (len(in_force(judged)), in_force(judged).count("fail")) == (3, 2)
    assert (len(judged.sql("FROM scores")), len(judged.sql("FROM losses"))) == (1600, not is_restored)


def test_a_store_restored_from_a_backup_has_lost_nothing(judged, tmp_path):
    shutil.copytree(judged.root / "store", tmp_path / "backup")
    judged.cli("withdraw", "--model", "small")
    shutil.rmtree(judged.root / "store")
    shutil.copytree(tmp_path / "backup", judged.root / "store")
    assert (damage(judged), in_force(judged)) == ([], ["pass", "fail"])


def test_damaged_state_is_made_again(judged):
    before = judged.sql("FROM latest_decisions")
    for path in sorted(judged.root.glob(".evalpair/index/*")):
        if path.stat().st_size:
            whole = flip(path)
            assert (judged.sql("FROM latest_decisions"), path.read_bytes()) == (before, whole)
    for path in [*judged.root.glob(".evalpair/*.[jt][sx]*"), *judged.root.glob(".evalpair/scans/*")]:
        path.write_bytes(b"\xff[1]")
    assert (status(judged)["problems"], judged.run()["decisions"]) == ([], [])


def test_a_run_of_version_1_is_checked_before_and_after_the_first_write(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("store-v1.zip")) as archive:
        archive.extractall(tmp_path)
    old = Space(tmp_path)
    path = run_file(old, "small")
    before = path.read_bytes()
    path.write_bytes(run_file(old, "big").read_bytes())
    assert (damage(old), list(tmp_path.glob("store/**/manifest.json"))) == ([path], [])
    old.cli("sign", "small", "--decline", "--reason", "Too close")
    assert damage(old) == [path]
    path.write_bytes(before)
    assert damage(old) == []


def test_a_read_only_workspace_can_be_read_without_an_index(judged):
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    if as_a_user and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    shutil.rmtree(judged.root / ".evalpair" / "index")
    reading = [["sql", "FROM results"], ["status"], ["inspect"], ["report"], ["reproduce", "small"], ["check"]]
    script = (
        "import json, sys; from support import cli; "
        "results = [cli(*words, '--workspace', sys.argv[1]) for words in json.loads(sys.argv[2])]; "
        "print(json.dumps([[one.exit_code, 'read-only' in one.stderr] for one in results]))"
    )
    commands = json.dumps([*reading, ["run"], ["withdraw", "--model", "small"]])
    subprocess.run(["chmod", "-R", "a-w", judged.root], check=True)
    try:
        finished = subprocess.run(
            [*as_a_user, command()[0], "-c", script, judged.root, commands],
            cwd=Path(__file__).parents[1],
            env=clean_environment(TMPDIR=str(judged.root.parent)),
            capture_output=True,
            text=True,
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", judged.root], check=True)
    assert json.loads(finished.stdout or "[]") == [[0, False]] * 6 + [[2, True]] * 2, finished.stderr


@pytest.mark.parametrize("name", ["why?", "a\\b", "a\\b?"])
def test_any_path_will_do(tmp_path, name):
    space = Space(tmp_path / name)
    space.put("small-2", frame(BAD).to_parquet(), "qa.parquet")
    space.put("big", BIG)
    space.plan()
    assert space.decide()["decision"] == "fail"
    assert (len(space.sql("FROM scores")), len(space.sql("FROM results")), damage(space)) == (800, 1, [])


def test_signing_is_no_change(judged):
    judged.run()
    assert judged.cli("sign", "small", "--adopt", "--reason", "Cheaper").exit_code == 0
    assert status(judged)["is_up_to_date"]


def test_a_release_whose_files_are_refused_is_recorded(space, tmp_path):
    assert space.cli("release", "small-9", write(tmp_path / "qa.csv", "id,score\nq0")).exit_code == 2
    assert space.sql("SELECT model FROM releases") == [{"model": "small-9"}]
