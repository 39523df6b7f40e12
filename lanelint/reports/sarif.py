"""The SARIF 2.1.0 report."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote

import attrs
import sarif_om as sarif

from lanelint import __version__
from lanelint.model.findings import Finding, KernelResult, Report, Verdict
from lanelint.model.spans import Span
from lanelint.reports.json_report import kernel_entry, target_entries
from lanelint.reports.spread import headline
from lanelint.rules import RULES, Rule

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(report: Report) -> str:
    notifications = [_skipped(kernel) for kernel in report.kernels if kernel.verdict is Verdict.SKIPPED]
    notifications += [sarif.Notification(message=_message(error), level="error") for error in report.errors]
    run = sarif.Run(
        tool=sarif.Tool(
            driver=sarif.ToolComponent(name="lanelint", version=__version__, rules=list(map(_rule, RULES.values())))
        ),
        column_kind="unicodeCodePoints",
        results=list(map(_result, report.findings)),
        invocations=[
            sarif.Invocation(execution_successful=not report.errors, tool_execution_notifications=notifications)
        ],
        properties={"kernels": list(map(kernel_entry, report.kernels))},
    )
    return json.dumps(sarif.SarifLog(runs=[run], version="2.1.0", schema_uri=_SCHEMA), default=_fields, indent=2) + "\n"


def _fields(node: Any) -> dict[str, object]:
    """sarif-om has no serialiser. A level is always written, or a result would take its rule's."""
    return {
        field.metadata["schema_property_name"]: value
        for field in attrs.fields(type(node))
        if (value := getattr(node, field.name)) is not None and (value != field.default or field.name == "level")
    }


def _escaped(text: str) -> str:
    """Brackets would make links, and braces placeholders."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")


def _message(text: str) -> Any:
    return sarif.Message(text=_escaped(text))


def _rule(rule: Rule) -> Any:
    def text(plain: str, markdown: str | None = None) -> Any:
        return sarif.MultiformatMessageString(text=plain.replace("{", "{{").replace("}", "}}"), markdown=markdown)

    return sarif.ReportingDescriptor(
        id=rule.name,
        short_description=text(rule.summary),
        full_description=text(rule.purpose),
        help=text(rule.manual, rule.manual),
    )


def _location(span: Span, **details: object) -> Any:
    region = sarif.Region(
        start_line=span.line, start_column=span.column, end_line=span.end_line, end_column=span.end_column
    )
    artifact = sarif.ArtifactLocation(uri=quote(span.file, errors="surrogateescape"))
    return sarif.Location(
        physical_location=sarif.PhysicalLocation(artifact_location=artifact, region=region), **details
    )


def _result(finding: Finding) -> Any:
    related = list(enumerate(finding.related, 1))
    story = [_escaped(finding.label.message), *(f"[{_escaped(label.message)}]({number})" for number, label in related)]
    notes = [
        _escaped(note[0].upper() + note[1:]) for note in (finding.explanation, finding.guess, finding.advice) if note
    ]
    opening = _escaped(f"In kernel {finding.kernel}, {headline(finding)}")
    return sarif.Result(
        rule_id=finding.rule,
        rule_index=list(RULES).index(finding.rule),
        level=finding.level.value,
        message=sarif.Message(text=". ".join([f"{opening}: {'; '.join(story)}", *notes]) + "."),
        locations=[
            _location(finding.span, logical_locations=[sarif.LogicalLocation(name=finding.kernel, kind="function")])
        ],
        related_locations=[
            _location(label.span, id=number, message=_message(label.message)) for number, label in related
        ],
        properties={"kernel": finding.kernel, **target_entries(finding), "witness": finding.witness},
    )


def _skipped(kernel: KernelResult) -> Any:
    text = f"{f'Kernel {kernel.name}' if kernel.name else 'This code'} was skipped: {kernel.reason}"
    return sarif.Notification(message=_message(text), level="warning", locations=[_location(kernel.span)])
