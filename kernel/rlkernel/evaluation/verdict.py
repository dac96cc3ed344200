"""The verdict: one line on whether training beat the untrained model and the baselines."""

from collections.abc import Mapping, Sequence

from rlkernel.evaluation.result import Direction, Result, with_headline
from rlkernel.evaluation.score import CHANGE, TRAINED, UNTRAINED, best_baseline

_LEAST_CASES = 6  # Five all move one way by chance once in 16 times, which is more than 5%.
_AT_UPDATE_0 = "Training did not help: the model is that of update 0, as it was before training."


def verdict(results: Sequence[Result], step: int | None = None) -> str | None:
    """Compare ``trained`` with the others on the headline measure. ``step`` is its update.

    Any failed checks come first, and the model is then not called better than anything. Then
    come any targets. A headline that has one is judged by that alone.
    """
    failures = [
        f"{row.failure} ({row.measure} {row.format(row.value)}{'%' * row.percent})"
        for row in results
        if row.failure
    ]
    sentences = [f"Verdict: failed. The model {' and '.join(failures)}."] if failures else []
    rows = {row.system: row for row in with_headline(results) if row.headline}
    if targeted := [row for row in results if row.target]:
        sentences.append(_targets(targeted, "On" if sentences else "Verdict on"))
    if step == 0:
        sentences.append(_AT_UPDATE_0)
    elif {UNTRAINED, TRAINED} <= rows.keys() and not rows[TRAINED].target:
        cases = "" if rows[TRAINED].held_out else ", on training cases"
        opening = "On" if sentences else "Verdict on"
        comparisons = _comparisons(rows, None if failures else rows[TRAINED].better)
        sentences.append(f"{opening} {rows[TRAINED].measure}{cases}: {comparisons}.")
    return " ".join(sentences) or None


def _targets(rows: Sequence[Result], opening: str) -> str:
    met: list[str] = []
    missed: list[str] = []
    for row in rows:
        assert row.target
        (least, most), unit = row.target, "%" * row.percent
        found = f"{row.measure} is {row.format(row.value)}{unit}"
        if least <= row.value <= most:
            met.append(found)
        else:
            missed.append(f"{found}, outside {row.format(least)} to {row.format(most)}{unit}")
    cases = "" if all(row.held_out for row in rows) else ", on training cases"
    lists = (f" {k}: {'; '.join(each)}." for k, each in [("Missed", missed), ("Met", met)] if each)
    return f"{opening} targets{cases}: {len(met)} of {len(rows)} met.{''.join(lists)}"


def _comparisons(rows: Mapping[str, Result], better: Direction | None) -> str:
    clauses = [_comparison(rows, better, UNTRAINED, UNTRAINED)]
    if best := best_baseline(rows.values()):
        named = (
            f"the best baseline ({best.system})" if best.system != "baseline" else "the baseline"
        )
        clauses.append(_comparison(rows, better, best.system, named))
    return "; ".join(clauses)


def _comparison(
    rows: Mapping[str, Result], better: Direction | None, system: str, named: str
) -> str:
    trained, other = rows[TRAINED], rows[system]
    change = rows.get(f"{CHANGE} from {system}") or (system == UNTRAINED and rows.get(CHANGE))
    if change:
        bounds = [change.low, change.high, 0.0, 0.0]
    else:  # The trainer gave no paired interval. Two that do not overlap are a stricter test.
        bounds = [trained.low, trained.high, other.low, other.high]
    known = [bound for bound in bounds if bound is not None]
    if len(known) < len(bounds) or (change and change.cases and change.cases < _LEAST_CASES):
        return f"too few cases to compare with {named}"
    low, high, other_low, other_high = known
    if not (low > other_high or high < other_low):
        return f"no clear change from {named}"
    moved = "higher" if low > other_high else "lower"
    word = ("better" if moved == better else "worse") if better else moved
    return f"{word} than {named}"
