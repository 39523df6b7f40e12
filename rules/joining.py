"""One finding from the parts that have one cause, and that finding again with fewer of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lanelint.model.findings import CommonCause, Finding, Label, Level


def with_places(finding: Finding, labels: Iterable[Label]) -> Finding:
    """Adds the labels whose places it does not point at yet."""
    known = {each.span for each in (finding.label, *finding.related)}
    added: dict[object, Label] = {}
    for label in labels:
        if label.span not in known:
            added.setdefault(label.span, label)
    return replace(finding, related=(*finding.related, *added.values()))


def with_places_of(findings: Sequence[Finding]) -> Finding:
    """The first, pointing also at the others. For places that are one fault, and are ignored or fixed as one."""
    first, *rest = findings
    return with_places(first, (label for each in rest for label in (each.label, *each.related)))


def joined(parts: Sequence[Finding], cause: CommonCause) -> Finding:
    """The first part leads. Each stays a fault of its own to an `ignore`, which must not hide another array's."""
    lead, *rest = parts
    if not rest:
        return lead
    labels = []
    for part in rest:
        text = part.label.message if part.message == lead.message else f"{part.message}: {part.label.message}"
        labels += [Label(part.span, text), *part.related]
    return replace(
        with_places(lead, labels),
        explanation="; ".join(filter(None, (lead.explanation, cause.explanation))),
        advice=cause.advice or lead.advice,
        parts=tuple(parts),
        cause=cause,
    )


def narrowed(finding: Finding, parts: Sequence[Finding]) -> Finding:
    """With only these of its parts, and all that was learnt of it since they were joined."""
    if not finding.cause or len(parts) == len(finding.parts):
        return finding
    rest = joined(parts, finding.cause)
    run = {key: value for key, value in finding.witness.items() if key not in finding.parts[0].witness}
    return replace(
        rest,
        level=finding.level,
        guess=finding.guess,
        kernel=finding.kernel,
        targets=finding.targets,
        witness={**run, **rest.witness},
        elsewhere=finding.elsewhere,
        is_size_known=finding.is_size_known,
        language=finding.language,
    )


def separated(finding: Finding) -> list[Finding]:
    """Each part as the finding that it would be alone."""
    return [narrowed(finding, [part]) for part in finding.parts] or [finding]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each rule and place, or origin, in source order.

    Of several, the gravest is kept, then the one that joins most, and then the first.
    """
    kept: list[Finding] = []
    places: set[object] = set()
    origins: dict[object, int] = {}
    for finding in sorted(findings, key=lambda each: (list(Level).index(each.level), -len(each.parts))):
        is_note = finding.level is Level.NOTE
        new = [each for each in finding.parts or [finding] if (each.rule, each.span, is_note) not in places]
        if not new:
            continue
        places.update((each.rule, each.span, is_note) for each in new)
        at = len(kept)
        if finding.origin and not finding.parts:
            at = origins.setdefault((finding.rule, finding.origin, is_note), at)
        if at < len(kept):
            kept[at] = with_places_of([kept[at], finding])
        else:
            kept.append(narrowed(finding, new))
    return sorted(kept, key=lambda finding: (finding.span, finding.rule))
