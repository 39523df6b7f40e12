"""SASS touches a register before the wait on its scoreboard.

## What it does
Follows every path through a listing, and reports the first instruction that uses the result of a slow one, or
overwrites its result or its source, with no wait that covers it. A wait is a bit in an instruction's mask, or a
`DEPBAR`. Instructions of one unit end in order, so a wait for a later one covers an earlier.

## Why it matters
The hardware checks no such hazard. The instruction gets the old value, or the slow one reads or destroys the new.

## Example
```sass
[B------:R-:W2:-:S02] LDG.E R0, [R2.64] ;
[B------:R-:W-:-:S04] FADD R4, R0, R0 ;
```

## Use instead
```sass
[B------:R-:W2:-:S02] LDG.E R0, [R2.64] ;
[B--2---:R-:W-:-:S04] FADD R4, R0, R0 ;
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import UnwaitedResult
from lanelint.rules.describe import Setting, compiled_from

NAME = "missing-scoreboard-wait"


def finding(hazard: UnwaitedResult, setting: Setting) -> Finding:
    use, producer, register = hazard.use, hazard.producer, hazard.register
    verb = "used" if hazard.is_result and register not in use.written else "overwritten"
    advice = f"add scoreboard {hazard.scoreboard} to this instruction's wait mask"
    if hazard.scoreboard is None:
        advice = f"give the {producer.mnemonic} a write scoreboard, and wait for it here"
    return Finding(
        NAME,
        Level.ERROR,
        f"{register} is {verb} before the {producer.mnemonic} has {'written' if hazard.is_result else 'read'} it",
        Label(use.site.span, f"no wait covers {register} on some path to here{compiled_from(use)}"),
        (
            Label(
                producer.site.span,
                f"this {'writes' if hazard.is_result else 'reads'} it later{compiled_from(producer)}",
            ),
        ),
        advice=advice,
    )
