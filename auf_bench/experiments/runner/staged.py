"""What the record of a cell holds besides, when its benchmark has stages or rounds."""

import numpy as np

from auf_bench.arrays import Array
from auf_bench.benchmarks.episodes import Played
from auf_bench.experiments.runner.jobs import Record
from auf_bench.problem.decisions import OK

_BINS = 5  # of episodes by their estimate: few, as each bin's share of successes has to be precise


def of_episodes(played: Played) -> Record:
    notes = [np.reshape(d.notes, (played.cases.shape[1], -1)) for d in played.decisions if d.notes]
    warnings = dict.fromkeys(text for decisions in played.decisions for text in decisions.warnings)
    return {
        "scoring_errors": _scoring_errors(played.cases),
        "later_error": _later_error(played),
        "note": [_first_doubt(row) for row in np.hstack(notes)] if notes else None,
        "warnings": list(warnings),
    }


def _first_doubt(notes: Array) -> str:
    return str(next((note for note in notes if note != OK), OK))


def _scoring_errors(cases: Array) -> dict[str, list[float]]:
    """The standard error of each context's true means, which come from few episodes.

    A success and a failure are added to each, so that no share is taken for certain.
    """
    draws = cases.shape[2]
    share = (cases[0].sum(axis=1) + 1) / (draws + 2)
    spreads = {"success": np.sqrt(share * (1 - share)), "expected": cases[1].std(axis=1)}
    return {name: (spread / np.sqrt(draws)).tolist() for name, spread in spreads.items()}


def _later_error(played: Played) -> float | None:
    """The calibration error of the estimates after the first stage, as a mean over stages.

    There an episode's true chance is unknown. So episodes are binned by their estimate, and each
    bin's mean estimate is set against its share of successes.
    """
    met, errors = played.cases[0].ravel(), []
    for decisions in played.decisions[1:]:
        if decisions.estimate is None or not decisions.is_probability:
            continue
        if (given := ~np.isnan(decisions.estimate)).any():
            estimate = decisions.estimate[given]
            bins = np.searchsorted(np.quantile(estimate, np.arange(1, _BINS) / _BINS), estimate)
            errors.append(np.abs(np.bincount(bins, estimate - met[given])).sum() / given.sum())
    return float(np.mean(errors)) if errors else None
