"""An `ignore[...]` directive silences nothing.

## What it does
Notes each rule in an `ignore[...]` directive that has no finding on the directive's line. It keeps quiet about
headers, rules that are turned off, and files with a kernel that was not checked.

## Why it matters
The fault that it excused is gone or has moved, and the directive would hide the next one on that line.

## Example
```opencl
kernel void number(global int *out) {
    out[get_global_id(0)] = 1;  // lanelint: ignore[global-race] any writer will do
}
```

## Use instead
```opencl
kernel void number(global int *out) {
    out[get_global_id(0)] = 1;
}
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, KernelResult, Label, Level
from lanelint.model.spans import Span

NAME = "unused-ignore"


def finding(rule: str, comment: Span, kernel: KernelResult) -> Finding:
    return Finding(
        NAME,
        Level.NOTE,
        f"`ignore[{rule}]` silences nothing",
        Label(comment, f"no {rule} is found here"),
        advice="remove the rule from the directive",
        kernel=kernel.name or "",
        targets=tuple(name for name, _ in kernel.verdicts),
    )
