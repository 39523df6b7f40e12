"""One page that needs no script, font or other file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from itertools import groupby

from lanelint.model.findings import Finding, KernelResult, Label, Occupancy, Report
from lanelint.reports.diagram import race_diagram
from lanelint.reports.terminal import plain
from lanelint.reports.wording import footnotes, headline, summary, usual_notice
from lanelint.rules.describe import counted

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_CONTEXT = 1  # lines on each side of a label


def _text(words: object) -> str:
    return escape(plain(str(words)))


def render(report: Report) -> str:
    lines = {file: text.split("\n") for file, text in report.sources.items()}
    page = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><title>lanelint report</title>',
        f"<style>{(files('lanelint.reports') / 'report.css').read_text(encoding='utf-8')}</style></head><body>",
        f"<h1>lanelint</h1><p>{_text(summary(report))}</p>",
        *(f'<p class="error">{_text(each)}</p>' for each in report.errors),
        *_verdicts(report.kernels),
        *(f"<p>{_text(each)}</p>" for each in [usual_notice(report)] if each),
        *(part for number, each in enumerate(report.findings, 1) for part in _finding(each, number, lines)),
        "</body></html>\n",
    ]
    # So that the page is right whatever the encoding of standard output.
    return "\n".join(page).encode("ascii", errors="xmlcharrefreplace").decode()


def _verdicts(kernels: list[KernelResult]) -> Iterator[str]:
    if not kernels:
        return
    targets = list(dict.fromkeys(name for each in kernels for name, _ in each.verdicts)) or ["verdict"]
    headings = "".join(f"<th>{_text(each)}</th>" for each in ("Kernel", "Place", *targets, "Details"))
    yield f'<div class="wide"><table class="verdicts"><thead><tr>{headings}</tr></thead><tbody>'
    number = 1
    for kernel in kernels:
        verdicts = dict(kernel.verdicts) or dict.fromkeys(targets, kernel.verdict)
        cells = (
            f'<td class="{verdicts[each]}">{verdicts[each]}</td>' if each in verdicts else "<td></td>"
            for each in targets
        )
        details = [f'<a href="#finding-{at}">{each.rule}</a>' for at, each in enumerate(kernel.findings, number)]
        details += [_text(kernel.reason)] if kernel.reason else []
        details += (_text(_resident(each)) for each in kernel.occupancy)
        if assumed := "".join(f"<li>{_text(each)}</li>" for each in kernel.particular_assumptions):
            count = counted(len(kernel.particular_assumptions), "particular assumption")
            details.append(f"<details><summary>{count}</summary><ul>{assumed}</ul></details>")
        number += len(kernel.findings)
        place = _text(f"{kernel.span.file}:{kernel.span.line}")
        yield f"<tr><td><code>{_text(kernel.name or '')}</code></td><td>{place}</td>{''.join(cells)}"
        yield f"<td>{'<br>'.join(details)}</td></tr>"
    yield "</tbody></table></div>"


def _resident(occupancy: Occupancy) -> str:
    size = f"{'a guess of ' * occupancy.is_size_guessed}{occupancy.group_size}"
    waves = f"{occupancy.waves}{f' of {occupancy.most_waves}' * bool(occupancy.most_waves)} waves"
    return f"{occupancy.target}: {waves} resident in groups of {size}, limited by {occupancy.limit}"


def _finding(finding: Finding, number: int, lines: Mapping[str, list[str]]) -> Iterator[str]:
    yield f'<section id="finding-{number}"><h2><span class="{finding.level}">{finding.level}[{finding.rule}]</span>'
    yield f"{_text(headline(finding))}</h2>"
    yield f'<p class="place">{_text(finding.span)}, in kernel <code>{_text(finding.kernel)}</code></p>'
    labels = sorted(
        (finding.label, *finding.related), key=lambda each: (each.span.file != finding.span.file, each.span)
    )
    for file, in_file in groupby(labels, key=lambda each: each.span.file):
        if file != finding.span.file:
            yield f'<p class="place">{_text(file)}</p>'
        yield from _excerpt(lines.get(file, []), list(in_file))
    if finding.collision:
        yield f'<div class="wide">{race_diagram(finding, finding.collision)}</div>'
    yield "<dl>"
    yield from (f'<dt>{name.title()}</dt><dd class="{name}">{_text(text)}</dd>' for name, text in footnotes(finding))
    yield "</dl></section>"


def _excerpt(lines: list[str], labels: list[Label]) -> Iterator[str]:
    near = {each.span.line + step for each in labels for step in range(-_CONTEXT, _CONTEXT + 1)}
    shown = sorted(each for each in near if 1 <= each <= len(lines))
    yield '<div class="wide"><table class="source">'
    for at, number in enumerate(shown):
        if at and number > shown[at - 1] + 1:
            yield "<tr><th>&vellip;</th><td></td><td></td></tr>"
        own = [each for each in labels if each.span.line == number]
        messages = "<br>".join(_text(each.message) for each in own)
        yield f"<tr><th>{number}</th><td><pre>{_marked(lines[number - 1], own)}</pre></td><td>{messages}</td></tr>"
    yield "</table></div>"


def _marked(line: str, labels: list[Label]) -> str:
    pieces, at = [], 0
    for span, _ in labels:
        start, end = max(at, span.column - 1), span.end_column - 1 if span.end_line == span.line else len(line)
        if end > start:
            pieces += [_text(line[at:start]), f"<mark>{_text(line[start:end])}</mark>"]
            at = end
    return "".join([*pieces, _text(line[at:])])
