"""Passes that finish a kernel's IR, whichever language it came from."""

import os

from lanelint.frontend.passes.barriers import narrow_barriers
from lanelint.frontend.passes.copies import forward_copies
from lanelint.frontend.passes.lds_loads import batch_lds_loads
from lanelint.frontend.passes.null_tests import allow_for_null
from lanelint.frontend.passes.pointers import resolve_pointers
from lanelint.frontend.passes.polling import mark_polling
from lanelint.frontend.passes.promotion import promote_private_objects
from lanelint.frontend.passes.reversals import mark_reversals
from lanelint.frontend.passes.slicing import mark_idle
from lanelint.frontend.passes.tables import follow_tables, type_regions
from lanelint.frontend.passes.unread import account_for_unread
from lanelint.frontend.passes.updates import mark_updates
from lanelint.frontend.passes.waits import mark_waits
from lanelint.model import ir, walk
from lanelint.model.verifier import verify


def finish(kernel: ir.Kernel) -> ir.Kernel:
    promote_private_objects(kernel)
    forward_copies(kernel)
    mark_reversals(kernel)
    targets = resolve_pointers(kernel)
    if follow_tables(kernel):
        targets = resolve_pointers(kernel)
        type_regions(kernel)
    allow_for_null(kernel, targets)
    account_for_unread(kernel)
    narrow_barriers(kernel)
    batch_lds_loads(kernel)
    mark_waits(kernel)
    mark_polling(kernel)
    mark_updates(kernel)
    # A result that nobody reads cannot complete a handshake, and is cheaper to replay.
    statements = list(walk.statements(kernel.body))
    read = {variable for statement in statements for variable in walk.variables(*walk.inputs(statement))}
    for statement in statements:
        if isinstance(statement, ir.Atomic) and statement.target not in read:
            statement.target = None
    for loop in (each for each in statements if isinstance(each, ir.Loop) and not walk.escapes(each.body)):
        kernel.gaps.append(ir.Gap("the loop", loop.site.span, "never ends"))
    mark_idle(kernel)
    if os.environ.get("LANELINT_VERIFY_IR"):
        verify(kernel)
    return kernel
