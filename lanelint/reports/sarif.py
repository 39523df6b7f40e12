"""The SARIF 2.1.0 report."""

from __future__ import annotations

import gzip
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs
import sarif_om as sarif

from lanelint import __version__
from lanelint.fix.patches import line_end
from lanelint.model.findings import Finding, Fix, KernelResult, Label, Level, Party, Report, Verdict
from lanelint.model.spans import Span
from lanelint.model.vocabulary import Vocabulary
from lanelint.reports.annotations import path_in_repository
from lanelint.reports.json_report import kernel_entry, run_entries, target_entries
from lanelint.reports.wording import headline, skip_notice
from lanelint.rules import RULES, Rule

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# What GitHub's code scanning keeps or accepts.
MOST_RESULTS = 5000
MOST_LOCATIONS = 100
MOST_BYTES = 10_000_000  # compressed
_LONGEST_DESCRIPTION = 1024


def render(report: Report) -> str:
    """Past the limits, the gravest findings are kept."""
    findings, most = report.findings, MOST_RESULTS
    gravest = sorted(range(len(findings)), key=lambda at: list(Level).index(findings[at].level))
    while True:
        text = _log(report, [findings[at] for at in sorted(gravest[:most])])
        if not most or len(text) < MOST_BYTES or len(gzip.compress(text.encode())) < MOST_BYTES:
            return text
        most //= 2


def _log(report: Report, findings: list[Finding]) -> str:
    notifications = [_skipped(kernel) for kernel in report.kernels if kernel.verdict is Verdict.SKIPPED]
    notifications += [sarif.Notification(message=_message(error), level="error") for error in report.errors]
    if dropped := len(report.findings) - len(findings):
        text = f"{dropped} more findings are left out, to stay within the limits of code scanning"
        notifications.append(sarif.Notification(message=_message(text), level="warning"))
    is_cuda = bool(findings) and all(each.words.is_cuda for each in findings)
    rules = [_rule(each.for_cuda() if is_cuda else each) for each in RULES.values()]
    run = sarif.Run(
        tool=sarif.Tool(driver=sarif.ToolComponent(name="lanelint", version=__version__, rules=rules)),
        column_kind="unicodeCodePoints",
        results=list(map(_result, findings)),
        invocations=[
            sarif.Invocation(execution_successful=not report.errors, tool_execution_notifications=notifications)
        ],
        properties={
            **run_entries(report),
            "kernels": [kernel_entry(each) | {"targets": dict(each.verdicts)} for each in report.kernels],
        },
    )
    return json.dumps(sarif.SarifLog(runs=[run], version="2.1.0", schema_uri=_SCHEMA), default=_fields, indent=2) + "\n"


def _fields(node: Any) -> dict[str, object]:
    """sarif-om has no serialiser. A level is always written, or a result would take its rule's."""
    return {
        field.metadata["schema_property_name"]: value
        for field in attrs.fields(type(node))
        if (value := getattr(node, field.name)) is not None and (value != field.default or field.name == "level")
    }


def _without_placeholders(text: str) -> str:
    """SARIF 2.1.0, 3.11.5."""
    return text.replace("{", "{{").replace("}", "}}")


def _escaped(text: str) -> str:
    """Outside a link there is no escape for brackets (3.11.6), so a space keeps `f[i](1)` from being one."""
    return _without_placeholders(text).replace("](", "] (")


def _link(text: str, location: int) -> str:
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", _without_placeholders(text))
    return f"[{escaped}]({location})"


def _message(text: str) -> Any:
    return sarif.Message(text=_escaped(text))


def _rule(rule: Rule) -> Any:
    def text(plain: str, markdown: str | None = None) -> Any:
        return sarif.MultiformatMessageString(text=_without_placeholders(plain), markdown=markdown)

    return sarif.ReportingDescriptor(
        id=rule.name,
        short_description=text(rule.summary),
        full_description=text(rule.purpose[:_LONGEST_DESCRIPTION]),
        help=text(rule.manual, rule.manual),
    )


def _region(span: Span) -> Any:
    return sarif.Region(
        start_line=span.line, start_column=span.column, end_line=span.end_line, end_column=span.end_column
    )


def _artifact(file: str) -> Any:
    return sarif.ArtifactLocation(uri=quote(path_in_repository(file), errors="surrogateescape"))


def _location(span: Span, **details: object) -> Any:
    place = sarif.PhysicalLocation(artifact_location=_artifact(span.file), region=_region(span))
    return sarif.Location(physical_location=place, **details)


def _thread_flow(party: Party, access: Label, opened_by: Span | None, words: Vocabulary) -> Any:
    steps = [Label(opened_by, "the last barrier that orders this memory")] if opened_by else []
    steps += [*(Label(span, "the call that leads to the access") for span in party.path[:-1]), access]
    name = f"{words.item} {party.lane} of {words.group} {party.group}"
    places = (_location(span, message=_message(text)) for span, text in steps[-MOST_LOCATIONS:])
    return sarif.ThreadFlow(
        id=name, message=_message(name), locations=[sarif.ThreadFlowLocation(location=each) for each in places]
    )


def _code_flows(finding: Finding) -> Any:
    """One thread flow for each of the two work-items."""
    if race := finding.collision:
        accesses = (race.first, finding.related[0]), (race.second, finding.label)
        flows = [_thread_flow(party, label, race.opened_by, finding.words) for party, label in accesses]
        flows[1].id += " again" * (flows[0].id == flows[1].id)  # a copy, and the work-item that stands for it
    elif isinstance(items := finding.witness.get("work_items"), list) and len(items) == 2:
        labels = finding.label, *finding.related[:1]
        places = [_location(each.span, message=_message(each.message)) for each in (labels[0], labels[-1])]
        flows = [sarif.ThreadFlow(locations=[sarif.ThreadFlowLocation(location=each)]) for each in places]
    else:
        return None
    return [sarif.CodeFlow(thread_flows=flows)]


def _fix(fix: Fix) -> Any:
    newline = "\n"
    with suppress(OSError):  # standard input has no file
        newline = line_end(Path(fix.edits[0].span.file).read_bytes()).decode()
    replacements = [
        sarif.Replacement(deleted_region=_region(span), inserted_content=sarif.ArtifactContent(text=text))
        for span, text in ((span, text.replace("\n", newline)) for span, text in fix.edits)
    ]
    change = sarif.ArtifactChange(artifact_location=_artifact(fix.edits[0].span.file), replacements=replacements)
    return sarif.Fix(description=_message(fix.summary), artifact_changes=[change])


def _result(finding: Finding) -> Any:
    related = list(enumerate(finding.related[: MOST_LOCATIONS - 1], 1))
    story = [_escaped(finding.label.message), *(_link(label.message, number) for number, label in related)]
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
        code_flows=_code_flows(finding),
        fixes=[_fix(finding.fix)] if finding.fix else None,
        properties={"kernel": finding.kernel, **target_entries(finding), "witness": finding.witness},
    )


def _skipped(kernel: KernelResult) -> Any:
    return sarif.Notification(
        message=_message(skip_notice(kernel)), level="warning", locations=[_location(kernel.span)]
    )
