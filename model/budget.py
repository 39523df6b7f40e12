"""Every limit on the work of one check. They count work and not time, so the same input gives the same output.

A step is one statement of the replay on up to `lanes_per_step` work-items. A unit is z3's own measure.
"""

from __future__ import annotations

from typing import NamedTuple

UNLIMITED = 1 << 62


class Budget(NamedTuple):
    # A file and a kernel.
    file_steps: int = 1_000_000  # past these, each kernel gets only one instance
    lavish_file_steps: int = 2_500_000  # past these, each kernel gets the lean budget
    lavish_lot_steps: int = 500_000  # at least, for each lot of a file's kernels
    configuration_characters: int = 600_000  # of a file's text, summed over the further configurations
    file_statements: int = 60_000  # that are lowered; past these, each kernel gets only one instance
    instance_statements: int = 2_500  # of a kernel's instances; past these, no more are lowered
    proved_instance_steps: int = 40_000  # while all are proved within these, the file's budget stops none
    unproved_instance_steps: int = 25_000  # of those that end without a proof; past these, no more are checked
    room_for_barriers: int = 6  # times a kernel's limits, for an instance with barriers that those before it lack
    kernel_steps: int = 100_000  # of replays and symbolic runs; past these, each launch gets one short replay
    launches: int = 8  # shapes of a group that are tried
    terms_per_step: int = 2
    units_per_step: int = 6
    steps_per_lowered_statement: int = 20

    # One replay.
    lanes_per_step: int = 1024
    replay_steps: int = 40_000
    slice_steps: int = 15_000
    short_steps: int = 6_000
    spare_steps: int = 3_000  # beyond those of the replay that it is compared with
    steps_per_trip: int = 400  # more, for each trip that the solver asks for
    trip_steps: int = 400_000  # for all such trips of a kernel
    exhaustive_steps: int = 400_000  # of a replay of every work-item, which is a proof
    exhaustive_items: int = 1 << 18

    # The searches.
    triage_steps: int = 600_000  # for all inputs that a kernel's faults are tried against
    inputs_per_fault: int = 32
    inputs_per_deadlock: int = 6
    inputs_per_known_fault: int = 2  # one that stood at another launch has met the rest already
    tries_per_assertion: int = 24
    assertion_tries: int = 120
    fuzz_tries: int = 80
    fuzz_replay_steps: int = 12_000
    fuzz_steps: int = 60_000
    reach_replay_steps: int = 12_000
    reach_steps: int = 80_000
    steps_for_a_start: int = 1_000  # of one of many short replays
    grid_steps: int = 400_000  # of a whole launch whose groups wait for each other
    grid_screening_steps: int = 20_000

    # Symbolic execution.
    slice_statements: int = 15_000  # as written; a larger kernel is only replayed
    statements: int = 60_000
    terms: int = 200_000
    unrolled_trips: int = 64
    unrolled_trips_under_guards: int = 12
    statements_per_unrolling: int = 6_000
    statements_with_unrolling: int = 12_000
    terms_with_unrolling: int = 12_000

    # A proof.
    proof_terms: int = 80_000
    access_pairs: int = 200_000
    barrier_looks: int = 15_000  # to see whether one lies between two accesses
    failures_per_subject: int = 3
    undecided_per_subject: int = 1
    effort_without_proof: float = 0.3  # of `query_units`, once the solver can only propose faults
    overruns: int = 8
    algebra_steps: int = 600  # for one question
    algebra_steps_in_vain: int = 2_000  # for all that it leaves open; past these, the solver is asked at once
    algebra_steps_in_all: int = 30_000  # likewise
    proof_units: int = 1_500_000
    kernel_units: int = 1_500_000  # past these, a proof gets an eighth
    input_units: int = 1_000_000  # for choosing the usual inputs
    search_terms: int = 8_000  # that the local search evaluates for one question
    linear_search_terms: int = 2_500  # for one without products, which z3 is sure to answer
    query_units: int = 100_000
    bit_query_units: int = 1_500_000
    script_characters: int = 60_000

    def lean(self) -> Budget:
        """Proofs and the first replay keep their room. The searches that follow a failed proof are cut."""
        return self._replace(
            kernel_steps=20_000,
            trip_steps=40_000,
            triage_steps=100_000,
            fuzz_steps=12_000,
            reach_steps=12_000,
            kernel_units=400_000,
        )

    def strict(self) -> Budget:
        """Under `--strict`, a verdict matters more than its time."""
        return self._replace(
            file_steps=UNLIMITED,
            lavish_file_steps=UNLIMITED,
            file_statements=UNLIMITED,
            instance_statements=UNLIMITED,
            unproved_instance_steps=UNLIMITED,
            kernel_steps=UNLIMITED,
            slice_steps=self.replay_steps,
            trip_steps=2_000_000,
            steps_per_trip=10 * self.steps_per_trip,  # a trip may hold loops of its own
            proof_terms=UNLIMITED,
            barrier_looks=100_000,
            algebra_steps=1_000,
            algebra_steps_in_vain=20_000,
            algebra_steps_in_all=UNLIMITED,
            undecided_per_subject=self.failures_per_subject,
            effort_without_proof=1,
            query_units=200_000,
            proof_units=4_000_000,
            kernel_units=UNLIMITED,
            script_characters=UNLIMITED,
        )


BUDGET = Budget()
