"""SASS misuses a convergence barrier, so the lanes of a warp do not meet as they should.

## What it does
Reports a `BSYNC` that no `BSSY` or `BMOV` reaches, a `BSSY` on a register that is still open on every path, lanes that
leave a region for another `BSYNC` without a `BREAK`, and a constant `WARPSYNC` mask that omits an active lane. The
active lanes are known only before a kernel's first branch.

## Why it matters
Lanes wait for others that never come, or go on apart where later code needs them together.

## Example
```sass
.section .text.halve
[B------:R-:W-:-:S05] @P0 BRA `(.done) ;
[B------:R-:W-:-:S04] FMUL R0, R0, 0.5 ;
.done:
[B------:R-:W-:-:S05] BSYNC B0 ;
[B------:R-:W-:-:S05] EXIT ;
```

## Use instead
```sass
.section .text.halve
[B------:R-:W-:-:S01] BSSY B0, `(.done) ;
[B------:R-:W-:-:S05] @P0 BRA `(.done) ;
[B------:R-:W-:-:S04] FMUL R0, R0, 0.5 ;
.done:
[B------:R-:W-:-:S05] BSYNC B0 ;
[B------:R-:W-:-:S05] EXIT ;
```
"""

from __future__ import annotations

from lanelint.model.findings import Finding, Label, Level
from lanelint.model.hardware import Misconverged
from lanelint.rules.describe import Setting, compiled_from

NAME = "convergence-barrier"
# The message, the label and the advice.
_TEXTS = {
    "unopened": ("no BSSY opens {} before this BSYNC", "it waits for no known lanes", "put BSSY {} before the branch"),
    "reused": ("{} is opened again while it is live", "this replaces its lanes", "use a register that is free"),
    "left": ("lanes leave the region of {} without a BREAK", "they wait here", "put BREAK {} on the way out"),
    "omitted": ("this WARPSYNC's mask omits {}", "that lane runs it too", "name every active lane"),
}


def finding(hazard: Misconverged, setting: Setting) -> Finding:
    message, label, advice = (each.format(hazard.subject) for each in _TEXTS[hazard.cause])
    is_guess = hazard.cause == "omitted" and setting.is_guess
    return Finding(
        NAME,
        Level.WARNING if is_guess else Level.ERROR,
        message,
        Label(hazard.instruction.site.span, label + compiled_from(hazard.instruction)),
        (Label(hazard.opener.site.span, f"{hazard.subject} is opened here"),) if hazard.opener else (),
        advice=advice,
        guess="this rests on guessing whole warps; settle it with `// lanelint: --local-size ...`" * is_guess,
    )
