"""A report in the protocol's terms, for one buffer."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from lanelint.fix.patches import line_end
from lanelint.frontend.source.text import start_of
from lanelint.model.findings import Finding, Fix, KernelResult, Level, Verdict
from lanelint.model.spans import Span
from lanelint.reports.sharing import shared
from lanelint.reports.wording import headline, skip_notice
from lanelint.rules import RULES, Rule
from lanelint.server.drafts import Draft, lines_of

_SEVERITIES = {
    Level.ERROR: types.DiagnosticSeverity.Error,
    Level.WARNING: types.DiagnosticSeverity.Warning,
    Level.NOTE: types.DiagnosticSeverity.Hint,
}
_SOURCE = "lanelint"


def _as_text(words: str) -> str:
    """So that nothing from the source is taken for Markdown."""
    return "".join(f"\\{each}" if each in "\\[]<>*!&" else each for each in words)


class View:
    def __init__(self, uri: str, draft: Draft, codec: PositionCodec) -> None:
        self.uri, self.file, self.text, self.report, self._codec = uri, draft.file, draft.text, draft.report, codec
        self._lines = {name: lines_of(each) for name, each in (self.report.sources | {self.file: self.text}).items()}
        known = {(each.rule, each.span) for each in self.report.findings}
        of_includers = (each for findings in draft.of_includers.values() for each in findings)
        self._of_includers = shared(each for each in of_includers if (each.rule, each.span) not in known)

    def _position(self, file: str, line: int, column: int) -> types.Position:
        text = "".join(self._lines.get(file, [])[line - 1 : line])
        length = column - 1 + (line == 1 and text.startswith("\ufeff"))
        return types.Position(max(line - 1, 0), self._codec.client_num_units(text[: max(length, 0)]))

    def _range(self, span: Span) -> types.Range:
        return types.Range(
            self._position(span.file, span.line, span.column), self._position(span.file, span.end_line, span.end_column)
        )

    def _own_places(self, finding: Finding) -> list[Span]:
        return [each.span for each in (finding.label, *finding.related) if each.span.file == self.file]

    def _diagnostic(self, finding: Finding, owners: str = "") -> types.Diagnostic:
        """A fault in a header is shown at the call that leads to it, or else at the top."""
        labels = (finding.label,) * (finding.span.file != self.file) + finding.related
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(
                    self.uri if span.file == self.file else Path(span.file).resolve().as_uri(), self._range(span)
                ),
                message,
            )
            for span, message in labels
        ]
        return types.Diagnostic(
            self._range(next(iter(self._own_places(finding)), start_of(self.file))),
            "\n".join(filter(None, (f"{headline(finding)}: {finding.label.message}", owners, finding.guess))),
            _SEVERITIES[finding.level],
            finding.rule,
            source=_SOURCE,
            related_information=related,
        )

    def _notice(self, span: Span, message: str, severity: types.DiagnosticSeverity, code: str) -> types.Diagnostic:
        place = self._range(span if span.file == self.file else start_of(self.file))
        return types.Diagnostic(place, message, severity, code, source=_SOURCE)

    def diagnostics(self) -> Iterator[types.Diagnostic]:
        yield from map(self._diagnostic, self.report.findings)
        yield from (self._diagnostic(each.finding, f"in {each.owners}") for each in self._of_includers)
        for kernel in self.report.kernels:
            if kernel.verdict is Verdict.SKIPPED:
                yield self._notice(kernel.span, skip_notice(kernel), types.DiagnosticSeverity.Information, "skipped")
        for error in dict.fromkeys(self.report.errors):
            line = error.removeprefix(f"{self.file}:").partition(":")[0]
            at = int(line) if line.isdecimal() else 1
            yield self._notice(Span(self.file, at, 1, at, 1 << 20), error, types.DiagnosticSeverity.Error, "usage")

    def findings_in(self, asked: types.Range) -> list[Finding]:
        """By whole lines, at either access."""
        lines = range(asked.start.line + 1, asked.end.line + 2)
        findings = *self.report.findings, *(each.finding for each in self._of_includers)
        return [each for each in findings if any(span.line in lines for span in self._own_places(each))]

    def action(self, finding: Finding, fix: Fix, version: int | None) -> types.CodeAction:
        """With the version of the text, the editor refuses the edit once the text has changed."""
        newline = line_end(self.text.encode(errors="replace")).decode()
        edits = [types.TextEdit(self._range(span), text.replace("\n", newline)) for span, text in fix.edits]
        edit = types.WorkspaceEdit(changes={self.uri: edits})
        if version is not None:  # an editor that is given both forms prefers this one
            document = types.OptionalVersionedTextDocumentIdentifier(self.uri, version)
            edit.document_changes = [types.TextDocumentEdit(document, edits)]
        return types.CodeAction(
            fix.summary[0].upper() + fix.summary[1:],
            types.CodeActionKind.QuickFix,
            [self._diagnostic(finding)],
            is_preferred=True,
            edit=edit,
        )

    def hover(self, at: types.Position) -> types.Hover | None:
        """On a line of a finding, and on the line of a kernel's name."""
        findings, parts = self.findings_in(types.Range(at, at)), []
        for finding in findings:
            notes = finding.explanation, finding.guess, finding.advice
            parts += [f"**{finding.rule}**: {_as_text(headline(finding))}"]
            parts += ["\n".join(f"- {_as_text(each)}" for each in notes if each)]
        for kernel in self.report.kernels:
            is_named_here = kernel.span[:2] == (self.file, at.line + 1)
            if is_named_here or any(each in findings for each in kernel.findings):
                parts.append(_verdict(kernel))
        parts += [f"---\n# {rule}\n\n{manual}" for rule, manual in dict.fromkeys(map(_rule, findings))]
        content = types.MarkupContent(types.MarkupKind.Markdown, "\n\n".join(filter(None, parts)))
        return types.Hover(content) if parts else None


def _rule(finding: Finding) -> Rule:
    return RULES[finding.rule].for_cuda() if finding.words.is_cuda else RULES[finding.rule]


def _verdict(kernel: KernelResult) -> str:
    subject = f"Kernel `{kernel.name}`" if kernel.name else "This code"
    details = [kernel.reason, *(f"assuming {each}" for each in kernel.assumptions)]
    details += [f"{verdict} on {name}" for name, verdict in kernel.verdicts if len(kernel.verdicts) > 1]
    return "\n".join([f"{subject} is **{kernel.verdict}**", *(f"- {_as_text(each)}" for each in details if each)])
