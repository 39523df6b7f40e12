"""The JSON report. docs/output.md describes its fields; none may be removed or change its meaning."""

from __future__ import annotations

import json

from lanelint.model.findings import Finding, KernelResult, Report
from lanelint.model.spans import Span
from lanelint.reports.wording import headline_with_guess, summary

FORMAT_VERSION = 1


def render(report: Report) -> str:
    document = {
        "version": FORMAT_VERSION,
        **run_entries(report),
        "kernels": [kernel_entry(kernel) for kernel in report.kernels],
        "findings": [_finding(finding) for finding in report.findings],
        "unchecked": [{"file": each.file, "line": each.line, "end_line": each.end_line} for each in report.unchecked],
    }
    return json.dumps(document, indent=2) + "\n"


def run_entries(report: Report) -> dict[str, object]:
    return {"summary": summary(report), "usual_assumptions": report.usual_assumptions}


def kernel_entry(kernel: KernelResult) -> dict[str, object]:
    return {
        "file": kernel.span.file,
        "line": kernel.span.line,
        "name": kernel.name,
        "verdict": kernel.verdict.value,
        "reason": kernel.reason,
        "assumptions": list(kernel.assumptions),
        "particular_assumptions": kernel.particular_assumptions,
        "occupancy": [each._asdict() for each in kernel.occupancy],
    }


def _place(span: Span) -> dict[str, object]:
    return {
        "file": span.file,
        "line": span.line,
        "column": span.column,
        "end_line": span.end_line,
        "end_column": span.end_column,
    }


def target_entries(finding: Finding) -> dict[str, object]:
    others = {name: verdict.value for name, verdict in finding.elsewhere}
    return {"targets": list(finding.targets), "other_targets": others}


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "level": finding.level.value,
        "message": headline_with_guess(finding),
        "kernel": finding.kernel,
        **_place(finding.span),
        "label": finding.label.message,
        "explanation": finding.explanation or None,
        "guess": finding.guess or None,
        "help": finding.advice or None,
        **target_entries(finding),
        "related": [_place(label.span) | {"message": label.message} for label in finding.related],
        "witness": finding.witness,
    }
