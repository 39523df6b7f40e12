"""Words that the formats share, such as where a finding holds and where it does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from lanelint.model.findings import Finding, KernelResult, Level, Report, Verdict
from lanelint.model.spans import Span
from lanelint.rules.describe import counted
from lanelint.rules.races import RACE_RULES

_ELSEWHERE = {
    Verdict.PROVED: "safe",
    Verdict.TESTED: "not found",
    Verdict.FAULTY: "another finding",
    Verdict.SKIPPED: "not checked",
}


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def spread(finding: Finding) -> str:
    """Such as `safe on gfx906, races on gfx1030 and sm_90`; empty if there was only one target."""
    if len(finding.targets) + len(finding.elsewhere) < 2:
        return ""
    is_race = any(finding.rule == rule.NAME for rule in RACE_RULES)
    verb = "holds" if finding.level is Level.NOTE else "races" if is_race else "fails"
    groups = [
        (word, [name for name, verdict in finding.elsewhere if verdict is wanted])
        for wanted, word in _ELSEWHERE.items()
    ]
    groups.insert(2, (verb, list(finding.targets)))
    return ", ".join(f"{word} on {listed(names)}" for word, names in groups if names)


def skip_notice(kernel: KernelResult) -> str:
    return f"{f'Kernel {kernel.name}' if kernel.name else 'This code'} was skipped: {kernel.reason}"


def footnotes(finding: Finding) -> list[tuple[str, str]]:
    """What follows a finding's source, by heading."""
    notes = {
        "why": finding.explanation,
        "guess": finding.guess,
        **({"fix": finding.fix.summary} if finding.fix else {"help": finding.advice}),
        "reproduce": str(finding.witness.get("command", "")),
    }
    return [(heading, text) for heading, text in notes.items() if text]


def story(finding: Finding) -> list[str]:
    """A finding in lines of plain text, for a place that cannot show source."""
    labels = [finding.label.message, *(f"{_line(each.span, finding)}: {each.message}" for each in finding.related[:3])]
    lines = headline(finding), *labels, finding.guess, finding.fix.summary if finding.fix else finding.advice
    return list(filter(None, lines))


def _line(span: Span, finding: Finding) -> str:
    return f"line {span.line}" if span.file == finding.span.file else f"{span.file}:{span.line}"


def headline(finding: Finding) -> str:
    return f"{finding.message} ({where})" if (where := spread(finding)) else finding.message


def headline_with_guess(finding: Finding) -> str:
    return f"{headline(finding)} ({finding.guess})" if finding.guess else headline(finding)


def usual_notice(report: Report) -> str:
    """Empty if no kernel needs one."""
    usual = report.usual_assumptions
    return f"Usual assumptions, where a kernel needs them: {'; '.join(usual)}." if usual else ""


def summary(report: Report, shown: Sequence[Finding] | None = None) -> str:
    """`shown` are the findings to count, where a format prints several as one."""
    if not report.kernels:
        return "No kernels found."
    findings = report.findings if shown is None else shown
    verdicts, levels = Counter(each.verdict for each in report.kernels), Counter(each.level for each in findings)
    by_verdict = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict])
    by_level = ", ".join(counted(levels[level], level) for level in Level if levels[level])
    sentences = [f"{counted(len(report.kernels), 'kernel')}: {by_verdict}"]
    if counts := [len(each.particular_assumptions) for each in report.kernels if each.particular_assumptions]:
        sentences.append(f"{counted(sum(counts), 'particular assumption')} in {counted(len(counts), 'kernel')}")
    sentences.append(by_level or "No findings")
    if fixable := sum(each.fix is not None for each in findings):
        sentences.append(f"--fix mends {fixable}")
    return ". ".join(sentences) + "."
