"""The steps of a comparison, and their order. The flow, `run --no-prefect`, `compare` and Python all use this.

    ingest -> verify -> summarize -> permutation -> decide -> write
                                  -> bootstrap   ->

Each step takes values and returns a new one. Only `ingest` and `write` change anything.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Generic, TypeVar

from evalpair import decide as deciding
from evalpair import verify as verifying
from evalpair.estimate.analysis import ComparisonAnalysis, analyse
from evalpair.estimate.estimates import Answers, Calculation, SummarizedScores
from evalpair.explain import explain
from evalpair.explain.queue import Move
from evalpair.pipeline.outcome import Problem, Waiting
from evalpair.pipeline.runner import After, Evaluate, Runner, StepRun
from evalpair.stats import thread_count
from evalpair.tables import Tables
from evalpair.verify import PendingComparison, Verified

MOST_TASKS_OF_A_KIND = 32  # each costs Prefect's server about 30 ms

Written = TypeVar("Written")
Summaries = Sequence[ComparisonAnalysis[SummarizedScores]]
# Loads comparisons that are judged and written together. Batches bound both memory and the number of tasks.
Batch = Callable[[], Sequence[PendingComparison]]


@dataclass(frozen=True)
class Ingested:
    batches: Sequence[Batch]
    n_new_runs: int = 0
    waiting: Sequence[Waiting] = ()
    problems: Sequence[Problem] = ()
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class VerifiedBatch:
    ready: Sequence[Verified]
    waiting: Sequence[Waiting]


@dataclass(frozen=True)
class Finished(Generic[Written]):
    ingested: Ingested
    waiting: Sequence[Waiting]
    written: Sequence[Written]  # one for each batch that had something to judge
    last_steps: After


class Job(ABC, Generic[Written]):
    """Where the runs come from, what is known of earlier comparisons, and where the results go."""

    @abstractmethod
    def ingest(self) -> Ingested: ...

    @abstractmethod
    def admit(self, verified: Verified) -> Verified | Waiting:
        """What to judge of a verified comparison, or why it must wait."""

    @abstractmethod
    def write(self, decided: Sequence[Tables]) -> Written: ...

    def history(self, verified: Verified, unwritten: Sequence[Tables]) -> deciding.History | None:
        """`unwritten` holds the comparisons of this batch that were decided before this one."""
        return None

    def moves_of(
        self, comparison_id: str, unit_ids: Collection[str], unwritten: Sequence[Tables]
    ) -> Collection[Move] | None:
        return ()


def run_steps(job: Job[Written], runner: Runner) -> Finished[Written]:
    runner.announce("Reading")
    ingested = runner.run(ingest, job)
    batches, waiting, written = ingested.result().batches, [*ingested.result().waiting], []
    writes: list[StepRun[Written]] = []
    for number, batch in enumerate(batches, 1):
        progress = f" (batch {number} of {len(batches)})" if len(batches) > 1 else ""
        runner.announce(f"Verifying{progress}")
        verified = runner.run(verify, job, batch, after=[ingested])
        waiting += verified.result().waiting
        if not verified.result().ready:
            continue
        runner.announce(f"Resampling{progress}")
        summaries = runner.run(summarize, verified.result(), after=[verified])
        resampling = [
            runner.start(step, share, runner.evaluator(), after=[summaries])
            for step, share in _shares(summaries.result())
        ]
        answers = {calculation: answer for task in resampling for calculation, answer in task.result().items()}
        runner.announce(f"Writing{progress}")
        decided = runner.run(decide, job, summaries.result(), answers, after=resampling or [summaries])
        writes.append(runner.run(write, job, decided.result(), after=[decided]))
        written.append(writes[-1].result())
    return Finished(ingested.result(), waiting, written, writes or [ingested])


def ingest(job: Job[Any]) -> Ingested:
    """Read the eval files, and find the comparisons that are due."""
    return job.ingest()


def verify(job: Job[Any], batch: Batch) -> VerifiedBatch:
    """Check that each candidate's runs line up with the baseline's."""
    admitted = [job.admit(verifying.verify(comparison)) for comparison in batch()]
    return VerifiedBatch(
        [one for one in admitted if isinstance(one, Verified)], [one for one in admitted if isinstance(one, Waiting)]
    )


def summarize(batch: VerifiedBatch) -> Summaries:
    """Reduce the paired scores to each cluster's sums."""
    return [analyse(verified) for verified in batch.ready]


def permutation(calculations: Sequence[Calculation[Any]], evaluate: Evaluate) -> Answers:
    """Flip the signs of whole clusters, to test for a difference."""
    return _answers(calculations, evaluate)


def bootstrap(calculations: Sequence[Calculation[Any]], evaluate: Evaluate) -> Answers:
    """Resample whole clusters, to bound the difference."""
    return _answers(calculations, evaluate)


def decide(job: Job[Any], summaries: Summaries, answers: Answers) -> Sequence[Tables]:
    """Judge each comparison in the light of those before it, and make its rows."""
    unwritten: list[Tables] = []
    for summary in summaries:
        decided = deciding.decide(summary.with_answers(answers), job.history(summary.verified, unwritten))
        unwritten.append(explain(decided, lambda earlier_id, unit_ids: job.moves_of(earlier_id, unit_ids, unwritten)))
    return unwritten


def write(job: Job[Written], decided: Sequence[Tables]) -> Written:
    """Store the results and the inspection queues."""
    return job.write(decided)


def _answers(calculations: Sequence[Calculation[Any]], evaluate: Evaluate) -> Answers:
    return dict(zip(calculations, evaluate([calculation.call for calculation in calculations]), strict=True))


def _shares(summaries: Summaries) -> list[tuple[Callable[..., Answers], list[Calculation[Any]]]]:
    """Deals the calculations out to tasks of alternating kinds. Each has its own seed, so the deal changes no bit."""
    largest_first = sorted((one for summary in summaries for one in summary.calculations()), key=lambda one: -one.size)
    n_tasks = min(MOST_TASKS_OF_A_KIND, 2 * thread_count())
    by_kind = []
    for step in (permutation, bootstrap):
        of_kind = [one for one in largest_first if one.kind == step.__name__]
        by_kind.append([(step, of_kind[start::n_tasks]) for start in range(min(n_tasks, len(of_kind)))])
    return [share for pair in zip_longest(*by_kind) for share in pair if share]
