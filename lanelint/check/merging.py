"""One result for a kernel, from those of its instances and targets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lanelint.model.findings import Finding, KernelResult, Level, Verdict
from lanelint.model.spans import Span
from lanelint.rules import lockstep_assumption

_WORST_FIRST = (Verdict.FAULTY, Verdict.SKIPPED, Verdict.TESTED, Verdict.PROVED)


def merge_results(results: Iterable[KernelResult]) -> list[KernelResult]:
    by_kernel: dict[tuple[str | None, Span], list[KernelResult]] = {}
    for each in results:
        by_kernel.setdefault((each.name, each.span), []).append(each)
    return [_merged(_with_instances_left_out(each)) for each in by_kernel.values()]


def _with_instances_left_out(results: Sequence[KernelResult]) -> list[KernelResult]:
    """A kernel is not skipped if some instance of it ran."""
    analysed = {each.target for each in results if each.verdict is not Verdict.SKIPPED}
    return [
        replace(each, verdict=Verdict.TESTED, reason=f"an instance was left out: {each.reason}")
        if each.verdict is Verdict.SKIPPED and analysed and each.target in (*analysed, "")
        else each
        for each in results
    ]


def _worst(results: Iterable[KernelResult]) -> KernelResult:
    return min(results, key=lambda each: _WORST_FIRST.index(each.verdict))


def _merged(results: Sequence[KernelResult]) -> KernelResult:
    """The verdict is that of the worst, and each fault is reported once."""
    worst = _worst(results)
    assumptions = dict.fromkeys(text for each in results if each.verdict is worst.verdict for text in each.assumptions)
    names = dict.fromkeys(each.target for each in results if each.target)
    verdicts = {name: _worst(each for each in results if each.target == name).verdict for name in names}
    findings = tuple(
        each if each.level is Level.NOTE else replace(each, elsewhere=_elsewhere(each, verdicts))
        for each in _without_lockstep_twins(_joined(finding for result in results for finding in result.findings))
    )
    reason = f"on {worst.target}, {worst.reason}" if worst.reason and len(set(verdicts.values())) > 1 else worst.reason
    merged = replace(worst, reason=reason, assumptions=tuple(assumptions), findings=findings, target="")
    by_target = {each.target: each for result in results[::-1] for each in result.occupancy}
    merged = replace(merged, occupancy=tuple(by_target.values())[::-1])
    return replace(merged, verdicts=tuple(verdicts.items()) or worst.verdicts)


def _elsewhere(finding: Finding, verdicts: dict[str, Verdict]) -> tuple[tuple[str, Verdict], ...]:
    return tuple((name, verdict) for name, verdict in verdicts.items() if name not in finding.targets)


def _racing_places(finding: Finding) -> set[frozenset[Span]]:
    races = (part.collision for part in finding.parts or [finding])
    return {frozenset((race.first.path[-1], race.second.path[-1])) for race in races if race}


def _without_lockstep_twins(findings: list[Finding]) -> list[Finding]:
    """Two accesses that race across narrow waves rely on lockstep in wide ones, or in a smaller instance."""
    kept = [each for each in findings if each.rule != lockstep_assumption.NAME]
    wider = list(enumerate(kept))
    for finding in (each for each in findings if each.rule == lockstep_assumption.NAME):
        for at, twin in wider:
            if twin.level is finding.level and _racing_places(twin) == _racing_places(finding):
                kept[at] = replace(kept[at], targets=tuple(dict.fromkeys(kept[at].targets + finding.targets)))
                break
        else:
            kept.append(finding)
    return sorted(kept, key=lambda each: (each.span, each.rule))


def _joined(findings: Iterable[Finding]) -> list[Finding]:
    """Targets share a finding if they get the same message. Another target's numbers are a finding of their own."""
    at_place: dict[object, list[Finding]] = {}
    for finding in findings:
        known = at_place.setdefault((finding.rule, finding.span, finding.level is Level.NOTE), [])
        if any(set(finding.targets) <= set(each.targets) for each in known):
            continue
        same = (at for at, each in enumerate(known) if (each.message, each.level) == (finding.message, finding.level))
        if (at := next(same, None)) is None:
            known.append(finding)
        else:
            known[at] = replace(known[at], targets=known[at].targets + finding.targets)
    return [each for known in at_place.values() for each in known]
