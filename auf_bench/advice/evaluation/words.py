"""An evaluation as the lines that the command prints."""

import math

from auf_bench.advice.evaluation.result import Estimate, Evaluation
from auf_bench.advice.gain import amount
from auf_bench.advice.history.blanks import readings
from auf_bench.advice.history.evidence import Evidence
from auf_bench.errors import listed
from auf_bench.problem.decisions import OK
from auf_bench.problem.task import Task

_ROUNDING = 1e-12
_BLANKS = {"miss": "count as misses", "unrecorded": "say nothing of how the case went"}


def figures(found: Estimate, is_chance: bool) -> list[str]:
    """The mean and its limits with their signs, in points if they are of a chance, and to as many
    decimals as show two digits of the interval's half-width."""
    mean, low, high = (figure * (100 if is_chance else 1) for figure in found)
    size = next(size for size in (high - low, abs(mean), 2) if size > _ROUNDING)
    decimals = min(max(1 - math.floor(math.log10(size / 2)), int(is_chance)), 6)
    return ["" if math.isnan(f) else f"{f:+z,.{decimals}f}" for f in (mean, low, high)]


def in_words(found: Estimate, is_chance: bool) -> str:
    mean, low, high = figures(found, is_chance)
    return f"{mean} {'points' if is_chance else 'a row'} (90% interval {low} to {high})"


def gain_or_reason(found: Evaluation, is_chance: bool) -> str:
    if found.support != OK:
        return f"no figure: {found.support}"
    return in_words(found.estimate, is_chance) if found.changed else "none: it changes nothing"


def table_lines(evidence: Evidence, rows: int) -> dict[str, str]:
    """What was made of a logged table of so many rows."""
    task, data = evidence.task, evidence.data
    lines = {"Rows used": f"{evidence.rows_used:,} of {rows:,}", **evidence.findings}
    if blanks := int((~data.has(task.outcomes)).sum()):
        found = [_BLANKS[str(own.recording.blank_outcome)] for own, _ in readings(task, data)]
        both = "; the smaller gain of the two readings is given, and the interval spans both"
        lines["Blank outcomes"] = f"{blanks:,}; they {' or '.join(found)}{both * (len(found) > 1)}"
    return lines


def result_lines(task: Task, found: Evaluation) -> dict[str, str]:
    is_chance = not task.objective.has_units
    lines = {
        "Adjusted for": listed(found.adjusted_for) or "nothing",
        "Compared with": _nothing(task),
        "Rows changed": f"{found.changed:.1%}",
    }
    if found.effective_rows > 0:
        lines["Evidence"] = (
            f"the logged rows that match are worth {found.effective_rows:,.0f} equal rows"
        )
        if found.unsupported >= 0.0005 and found.support == OK:
            lines["Evidence"] += (
                f"; none speaks for {found.unsupported:.1%} of the rows, which widens the interval"
            )
    if not math.isnan(found.value):
        lines["Value"] = _value(task, found.value)
    lines["Checked gain"] = gain_or_reason(found, is_chance)
    if not math.isnan(found.supported_gain.mean):
        others = f"on those {1 - found.unsupported:.0%} of the rows alone"
        lines["Where supported"] = f"{in_words(found.supported_gain, is_chance)}, {others}"
    if not is_chance and found.changed and not math.isnan(found.chance_gain.mean):
        lines["Chance of the goal"] = in_words(found.chance_gain, True)
    if task.objective.costs:
        lines["Cost"] = (
            f"{amount(found.cost)} a row, against {amount(found.cost_no_action)}; "
            f"{'not counted' if is_chance else 'counted'} in the gain"
        )
    return lines | _rival_lines(found, is_chance)


def _rival_lines(found: Evaluation, is_chance: bool) -> dict[str, str]:
    """What a method's own plan is to be held against."""
    if found.single is None:
        return {}
    return {
        "Claimed gain": _claim_in_words(found, is_chance),
        "Best single action": single_in_words(found),
        "Its checked gain": gain_or_reason(found.single, is_chance),
    }


def single_in_words(found: Evaluation) -> str:
    others = "; ".join(found.single_actions[1:])
    return found.single_actions[0] + f" (in other folds: {others})" * bool(others)


def _claim_in_words(found: Evaluation, is_chance: bool) -> str:
    if math.isnan(claim := found.claimed_gain):
        return "none, as this method gives no probabilities"
    mean = figures(found.estimate._replace(mean=claim), is_chance)[0]
    return f"{mean} {'points' if is_chance else 'a row'}"


def _value(task: Task, value: float) -> str:
    if task.objective.has_units:
        return f"{amount(value)} a row under the plan"
    return f"the chance of success is {value:.1%} under the plan"


def _nothing(task: Task) -> str:
    given = listed(f"{n} = {rule.text.removesuffix('.0')}" for n, rule in task.baselines.items())
    logged = listed(name for name in task.actions if name not in task.baselines)
    parts = [f"the baseline, {given}" * bool(given), f"past practice in {logged}" * bool(logged)]
    return "; and ".join(filter(None, parts))
