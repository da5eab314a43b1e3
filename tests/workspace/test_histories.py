"""Random histories of a workspace, checked against a model of the record that is kept here."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support import Space, cli, frame, outcomes, seeded, write

N_UNITS, N_GAPS = 200, 50
LOSSES_AND_GAINS = {"baseline": (0, 0), "good": (3, 15), "unclear": (26, 10), "bad": (70, 2)}
MARGINS = (0.1, 0.3, 0.001)
QUALITIES = ("good", "good", "good", "unclear", "unclear", "bad")
FLAWS = (None, None, None, "errors", "errors", "absent", "leak")
# Weights keep the histories near the cases of interest. Hypothesis would switch whole rules off for a history.
EVENTS = {
    "replace": 5,
    "ingest": 2,
    "bring_back": 2,
    "fill": 2,
    "withdraw": 1,
    "void": 1,
    "edit": 4,
    "promote": 3,
    "sign": 1,
    "correct_baseline": 1,
}


@dataclass(frozen=True)
class Trial:
    """One execution of an eval. Supplying its missing results doesn't make it another."""

    number: int
    quality: str
    flaw: str | None = None
    filled: str | None = None  # "in place" or "further file"

    @property
    def has_gaps(self):
        return self.flaw in ("errors", "absent") and not self.filled

    def tables(self):
        scores = outcomes(N_UNITS, *LOSSES_AND_GAINS[self.quality], seed=self.number)[1]
        scores[-1 - self.number % 100] = 0.5  # so that no two trials are equal
        whole = frame(scores, status="ok", leak=0)
        if self.flaw == "leak":
            whole.loc[N_GAPS, "leak"] = 1
        if self.flaw not in ("errors", "absent") or self.filled == "in place":
            return [whole]
        first = whole[N_GAPS:] if self.flaw == "absent" else whole.copy()
        if self.flaw == "errors":
            first.loc[: N_GAPS - 1, ["score", "status"]] = np.nan, "error"
        return [first, whole[:N_GAPS]] if self.filled else [first]


@dataclass(frozen=True)
class Judgment:
    comparison_id: str
    evidence: tuple
    margin: float
    post_hoc: bool
    decision: str
    leaked: bool


class History(RuleBasedStateMachine):
    def __init__(self, folder, reached):
        super().__init__()
        self.folder, self.space, self.reached = folder, Space(folder / "workspace"), reached
        self.numbers = count()
        self.plan = {"baseline": "big", "looks": 1, "resamples": 99, "stop_rules": [{"column": "leak"}]}
        self.margin, self.candidate = MARGINS[0], "small-0"
        self.in_force, self.earlier = defaultdict(list), defaultdict(list)
        self.judgments = defaultdict(list)
        self.stored, self.compared, self.latest = {}, set(), []

    @initialize(seed=st.integers(0, 2**32))
    def begin(self, seed):
        self.random = np.random.default_rng(seed)
        self.plan["looks"] = self.pick([1, 1, 2])
        self.facts = self.pick([{}, {"range": [0, 1]}, {"range": [0, 1]}])
        self.write_plan()
        self.file("big", [Trial(next(self.numbers), "baseline")])
        self.replace()
        self.run()

    @rule(then_run=st.sampled_from([True, True, True, False]))
    def something_happens(self, then_run):
        event = self.pick([name for name, weight in EVENTS.items() for _ in range(weight)])
        note(event)
        getattr(self, event)()
        if then_run:
            self.run()
            while self.random.random() < 0.7 and self.follow_next_step():
                self.a_pass_is_a_pass_on_the_files_in_force()

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def do(self, *arguments):
        result = self.space.cli(*arguments)
        assert result.exit_code == 0, result.output

    def write_plan(self):
        note((self.margin, dict(self.plan)))
        self.space.plan({"margin": self.margin, **self.facts}, **self.plan)

    def write_files(self, folder, trials):
        return [
            write(folder / f"{trial.number}-{part}" / "qa.csv", table)
            for trial in trials
            for part, table in enumerate(trial.tables())
        ]

    def file(self, model, trials, replaces=True):
        note((model, trials, replaces))
        paths = self.write_files(self.folder / "files" / model, trials)
        self.do("ingest", *paths, "--model", model, "--dataset", "qa", *(["--replaces"] if replaces else []))
        self.in_force[model] = trials if replaces else [*self.in_force[model], *trials]
        self.earlier[model].append(self.in_force[model])

    def new_trial(self):
        return Trial(next(self.numbers), self.pick(QUALITIES), self.pick(FLAWS))

    def ingest(self):
        self.candidate = f"small-{next(self.numbers)}"
        self.file(self.candidate, [self.new_trial()], replaces=False)

    def replace(self):
        self.file(self.candidate, [self.new_trial()])

    def bring_back(self):
        self.file(self.candidate, self.pick(self.earlier[self.candidate]))

    def correct_baseline(self):
        self.file(self.plan["baseline"], [Trial(next(self.numbers), "baseline")])

    def fill(self):
        trials = self.in_force[self.candidate]
        if any(trial.has_gaps for trial in trials):
            how = self.pick(["in place", "further file"])
            self.file(self.candidate, [replace(trial, filled=how) for trial in trials])

    def withdraw(self):
        if self.in_force[self.candidate]:
            self.do("withdraw", "--model", self.candidate)
            self.in_force[self.candidate] = []

    def void(self):
        if judgments := self.judgments[self.plan["baseline"], self.candidate]:
            self.do("void", self.pick(judgments).comparison_id, "--reason", "Mis-filed", "--by", "Ada")

    def edit(self):
        if not self.plan.pop("post_hoc", None):
            self.margin = self.pick([margin for margin in MARGINS if margin != self.margin])
        self.write_plan()

    def promote(self):
        if self.in_force[self.candidate] and not any(trial.flaw for trial in self.in_force[self.candidate]):
            self.do("promote", self.candidate, "--reason", "Cheaper", "--by", "Ada")
            self.plan["baseline"] = self.candidate
            self.reached["promotion"] += 1
            self.ingest()

    def sign(self):
        if judgments := self.judgments[self.plan["baseline"], self.candidate]:
            chosen = self.pick(judgments[-2:]).comparison_id
            result = self.space.cli("sign", chosen, "--adopt", "--reason", "Cheaper", "--by", "Ada")
            passes = [row["comparison_id"] for row in self.latest if row["decision"] == "pass"]
            assert (result.exit_code == 0) == (chosen in passes)

    def run(self):
        outcome = self.space.run()
        self.reached["waiting"] += bool(outcome["waiting"])
        for row in outcome["decisions"]:
            note((row["comparison_id"], row["candidate"], row["decision"], row["look"], row["blocked_by"]))
            self.reached.update([row["decision"], *row["blocked_by"], *(["fill"] if row["n_filled"] else [])])
            models = row["baseline"], row["candidate"]
            judgment = Judgment(
                row["comparison_id"],
                tuple(trial.number for model in models for trial in self.in_force[model]),
                self.margin,
                "post_hoc" in self.plan,
                row["decision"],
                any(trial.flaw == "leak" for trial in self.in_force[row["candidate"]]),
            )
            if judgment.decision == "pass" and not judgment.post_hoc:
                self.check_that_no_retry_gained_it(self.counted(models), judgment)
            self.judgments[models].append(judgment)

    def counted(self, models):
        voided = {row["comparison_id"] for row in self.space.sql("SELECT comparison_id FROM voids")}
        return [one for one in self.judgments[models] if one.comparison_id not in voided]

    def check_that_no_retry_gained_it(self, earlier, now):
        assert not any(one.leaked for one in earlier)
        seen = [one for one in earlier if one.decision != "not_comparable"]
        seen = [*(one for one in seen if not (one.post_hoc and one.decision == "pass")), now]
        looks = list(dict.fromkeys(one.evidence for one in [*earlier, now] if one.decision != "not_comparable"))
        is_planned = now.margin == next(one.margin for one in [*earlier, now] if one.decision != "not_comparable")
        other_evidence = [one for one in seen if one.evidence != now.evidence]
        is_kept = len(seen) > 1 and seen[-2].decision == "pass"
        is_within_budget = looks.index(now.evidence) < self.plan["looks"]
        follows_a_pass = bool(other_evidence) and other_evidence[-1].decision == "pass"
        assert is_kept or (is_planned and (is_within_budget or follows_a_pass))

    def decision_in_force(self):
        rows = self.space.sql("FROM latest_decisions")
        models = self.plan["baseline"], self.candidate
        return next((row for row in rows if (row["baseline"], row["candidate"]) == models), None)

    def follow_next_step(self):
        """Returns whether there was a step to follow."""
        before = self.decision_in_force()
        if not before or not (steps := list(self.steps_named_by(before))):
            return False
        act, promised = self.pick([*steps, steps[0], steps[0]])  # the later ones are last resorts
        note((act.__name__, before["next_step"]))
        act(before)
        self.run()
        after = self.decision_in_force()
        assert after
        assert promised.isdisjoint(after["blocked_by"])
        self.reached.update([act.__name__, "step followed"])
        return True

    def steps_named_by(self, decision):
        """Each action that the next step names, with the blocks that must be absent afterwards."""
        step, blocks = decision["next_step"], set(decision["blocked_by"])
        of_history = {"no_looks_left", "stop_rule_broken", "evidence_withdrawn"}
        if "say so: `evalpair void" in step:
            yield self.run_the_void_command, of_history
        if "Supply the absent results" in step:
            yield self.supply_the_results, {"not_comparable"}
        elif "Supply the" in step:
            yield self.supply_the_results, {"missing_results"} | (of_history - blocks)
        if "Declare the `range`" in step:
            yield self.declare_the_range, {"range_needed"} | ({"rule_changed", *of_history} - blocks)
        if "absent: missing" in step:
            yield self.declare_absent_units, {"not_comparable"}
        if "Restore the plan's earlier rule" in step:
            yield self.restore_the_rule, {"rule_changed"}
        if "add `post_hoc" in step:
            yield self.add_post_hoc, {"rule_changed", *of_history}
        if "will be look" in step:
            yield self.take_the_next_look, {"rule_changed", "no_looks_left"}

    def run_the_void_command(self, decision):
        comparison_ids = re.search(r"`evalpair void (.+?) --reason TEXT`", decision["next_step"])[1].split()
        self.do("void", *comparison_ids, "--reason", "Mis-filed", "--by", "Ada")

    def supply_the_results(self, decision):
        self.fill()

    def declare_the_range(self, decision):
        self.facts = {"range": [0, 1]}
        self.write_plan()

    def declare_absent_units(self, decision):
        self.plan["absent"] = "missing"
        self.write_plan()

    def restore_the_rule(self, decision):
        """The step names the version of the plan, which the `plans` view holds."""
        plan_hash = re.search(r"earlier rule \(version (\w+)", decision["next_step"])[1]
        query = f"SELECT definition::JSON->>'$.metrics[0].margin' AS margin FROM plans WHERE plan_hash = '{plan_hash}'"
        self.margin = float(self.space.sql(query)[0]["margin"])
        self.write_plan()

    def add_post_hoc(self, decision):
        self.plan["post_hoc"] = "The first try was a pilot"
        self.write_plan()

    def take_the_next_look(self, decision):
        self.file(self.candidate, [Trial(next(self.numbers), "good")])

    @invariant()
    def a_pass_is_a_pass_on_the_files_in_force(self):
        self.latest = self.space.sql("FROM latest_decisions")
        for row in self.latest:
            if row["decision"] != "pass":
                continue
            models = row["baseline"], row["candidate"]
            sides = tuple(tuple(self.in_force[model]) for model in models)
            (judged,) = (one for one in self.judgments[models] if one.comparison_id == row["comparison_id"])
            assert all(sides)
            assert not any(trial.flaw == "leak" for trial in sides[1])
            if (sides, judged.margin) not in self.compared:
                self.compared.add((sides, judged.margin))
                assert self.compare(sides, judged.margin).exit_code == 0

    def compare(self, sides, margin):
        shutil.rmtree(self.folder / "compared", ignore_errors=True)
        folders = [self.folder / "compared" / name for name in ("old", "new")]
        for folder, trials in zip(folders, sides, strict=True):
            self.write_files(folder, trials)
        options = ["--metric", "score", "--margin", margin, "--resamples", 99, "--json"]
        options += ["--absent", "missing"] if "absent" in self.plan else []
        return cli("compare", *folders, *options, *(["--range", 0, 1] if self.facts else []))

    @invariant()
    def no_stored_row_changes(self):
        now = {path: path.read_bytes() for path in self.space.root.glob("store/commits/*/*") if path.is_file()}
        assert now
        assert self.stored.items() <= now.items()
        self.stored = now


def play(folder, monkeypatch, chosen_settings):
    monkeypatch.setattr("evalpair.pipeline.reports._dossiers", lambda *arguments: [])
    monkeypatch.setattr("evalpair.pipeline.reports._overview", lambda *arguments: None)
    monkeypatch.setattr("evalpair.report.pages.index_page", lambda overview: "")
    reached, names = Counter(), count()
    run_state_machine_as_test(lambda: History(folder / str(next(names)), reached), settings=chosen_settings)
    return reached


def test_random_histories_keep_the_rules_of_the_record(tmp_path, monkeypatch):
    reached = play(tmp_path, monkeypatch, settings(seeded(8), stateful_step_count=14, phases=[Phase.generate]))
    often = ["pass", "fail", "no_looks_left", "step followed"]
    at_all = ["fill", "promotion", "rule_changed", "run_the_void_command"]
    assert min(reached[name] for name in often) >= 3, reached
    assert all(reached[name] for name in at_all), reached
