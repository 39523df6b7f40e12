"""What orders two accesses besides a whole-group barrier, each beside a near-miss that does not."""

import pytest
from support.replaying import replay_source
from support.strategies import strategy

from lanelint.model.hazards import MissingAcquire, Race

HEAD = """
#define RELAXED memory_order_relaxed, memory_scope_device
#define FENCE(order, scope) atomic_work_item_fence(3, memory_order_##order, memory_scope_##scope)
kernel void k(global int *data, global int *flag, global int *out) {
    local int tile[128], ready;
    int l = get_local_id(0), g = get_group_id(0), i = get_global_id(0);
"""


@pytest.fixture(autouse=True, params=["plain", "folded paged", "packed batched"])
def _each_strategy(request):
    with strategy(request.param):
        yield


def run(body, group=4, groups=3, **options):
    replayed = replay_source(HEAD + body + "}", (group,), (group * groups,), **options)
    assert replayed.outcome.stopped is None
    return replayed


def racing(body, **options):
    return {race.object.name for race in run(body, **options).hazards(Race) if not race.same_value}


RELEASES = [
    ("FENCE(release, device)", True),
    ("FENCE(seq_cst, device)", True),
    ("", False),
    ("FENCE(acquire, device)", False),
    ("FENCE(release, work_group)", False),
    ("atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_device)", False),
]
HANDSHAKES = {
    "flag": """
        if (i == 9) { data[0] = 5; RELEASE; atomic_store_explicit(flag, 1, RELAXED); }
        if (i == 1) { while (!atomic_load_explicit(flag, RELAXED)); FENCE(acquire, device); out[0] = data[0]; }""",
    "volatile poll": """
        if (i == 0) { data[0] = 5; RELEASE; atomic_xchg(flag, 1); }
        if (g == 2) { while (!*(volatile global int *)flag); FENCE(acquire, device); out[i] = data[0]; }""",
    "last group": """
        data[i] = i; RELEASE;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (l == 0) ready = atomic_inc(flag) == get_num_groups(0) - 1;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (ready) { FENCE(acquire, device); out[l] = data[l] + data[4 + l] + data[8 + l]; }""",
    "leader releases for its group": """
        data[i] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (l == 0) { RELEASE; if (atomic_inc(flag) == 2) { FENCE(acquire, device); out[0] = data[1] + data[6]; } }""",
    "spin lock": """
        while (atomic_cmpxchg(flag, 0, 1) != 0);
        FENCE(acquire, device); data[0] += i; RELEASE; atomic_xchg(flag, 0);""",
    "lock in a branch": """
        for (bool done = false; !done;)
            if (atomic_xchg(flag, 1) == 0) { FENCE(acquire, device); data[0]++; RELEASE; atomic_xchg(flag, 0); done = true; }""",
    "chain": """
        if (l == 0) {
            while (atomic_add(flag, 0) != 2 - g);
            FENCE(acquire, device); data[g] = data[2] + 1; RELEASE; atomic_inc(flag);
        }""",
}
# ruff: noqa: E501 (kernels read best with one role a line)


@pytest.mark.parametrize(("release", "orders"), RELEASES)
@pytest.mark.parametrize("name", HANDSHAKES)
def test_a_handshake_needs_a_release_that_reaches_the_reader(name, release, orders):
    replayed = run(HANDSHAKES[name].replace("RELEASE", release))
    assert {race.object.name for race in replayed.hazards(Race)} == (set() if orders else {"data"})
    assert replayed.hazards(MissingAcquire) == []


def test_a_missing_acquire_is_no_race():
    body = HANDSHAKES["flag"].replace("RELEASE", "FENCE(release, device)").replace("FENCE(acquire, device)", "")
    assert [type(hazard) for hazard in run(body).outcome.hazards] == [MissingAcquire]


@pytest.mark.parametrize(
    ("writer", "races"),
    [
        ("data[0] = 5; atomic_store(flag, 1);", set()),
        ("atomic_store(flag, 1); data[0] = 5;", {"data"}),
        ("FENCE(release, device); data[0] = 5; atomic_store_explicit(flag, 1, RELAXED);", {"data"}),
        (
            "data[0] = 5; atomic_store_explicit(flag, 1, memory_order_release, memory_scope_work_group);",
            {"data", "flag"},
        ),
    ],
)
def test_a_release_covers_only_what_came_before_it(writer, races):
    assert (
        racing(f"if (i == 0) {{ {writer} }} if (i == 8) {{ while (!atomic_load(flag)); out[0] = data[0]; }}") == races
    )


def test_a_store_that_overwrites_a_flag_does_not_pass_on_its_release():
    body = """
        if (i == 0) { data[0] = 5; atomic_store(flag, 1); }
        if (i == 4) atomic_store(flag, 2);
        if (i == 8) { while (atomic_load(flag) != 2); out[0] = data[0]; }"""
    assert racing(body) == {"data"}


@pytest.mark.parametrize(("fence", "races"), [("mem_fence(CLK_LOCAL_MEM_FENCE)", set()), ("", {"tile"})])
def test_a_group_fence_suffices_within_a_group(fence, races):
    body = f"""if (l == 0) ready = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l == 3) {{ tile[0] = 1; {fence}; atomic_xchg(&ready, 1); }}
        if (l == 0) {{ while (!atomic_or(&ready, 0)); {fence}; out[g] = tile[0]; }}"""
    assert racing(body) == races


def test_a_compare_and_swap_loop_may_start_from_a_plain_load():
    assert racing("int old; do old = data[0]; while (atomic_cmpxchg(data, old, old + i) != old);") == set()
    assert racing("out[i] = data[0]; atomic_cmpxchg(data, 0, i);") == {"data"}


@pytest.mark.parametrize(("groups", "races"), [(1, set()), (2, {"data"})])
def test_atomics_are_atomic_only_within_their_scope(groups, races):
    assert (
        racing(
            "atomic_fetch_add_explicit(data, 1, memory_order_relaxed, memory_scope_work_group);",
            groups=groups,
        )
        == races
    )


@pytest.mark.parametrize(("partner", "flags", "races"), [(1, 1, set()), (32, 1, {"tile"}), (1, 2, {"tile"})])
def test_a_sub_group_barrier_orders_its_wave(partner, flags, races):
    assert racing(f"tile[l] = l; sub_group_barrier({flags}); out[i] = tile[l ^ {partner}];", group=64) == races


@pytest.mark.parametrize(
    ("body", "target", "races"),
    [
        ("v[l] = l; out[i] = v[l ^ 32];", "gfx701", set()),
        ("v[l] = l; out[i] = v[l ^ 32];", "rv710", {"tile"}),
        ("v[l] = l; out[i] = v[l ^ 1];", "portable", {"tile"}),
        ("tile[l] = l; out[i] = tile[l ^ 1];", "gfx701", {"tile"}),
        ("tile[l] = l; mem_fence(CLK_LOCAL_MEM_FENCE); out[i] = tile[l ^ 1];", "gfx701", set()),
        ("v[l / 2] = l;", "gfx701", {"tile"}),
    ],
)
def test_lockstep_orders_volatile_or_fenced_statements_of_one_wave(body, target, races):
    assert racing("volatile local int *v = tile;" + body, group=64, target=target) == races


@pytest.mark.parametrize(
    ("body", "races"),
    [
        ("COPY; WAIT; out[i] = tile[7 - l];", set()),
        ("COPY; out[i] = tile[l]; WAIT;", {"tile"}),
        ("COPY; barrier(3); out[i] = tile[l]; WAIT;", {"tile"}),
        ("COPY; tile[8 + l] = data[l]; WAIT;", set()),
        ("COPY; data[8 * g + l] = 1; WAIT;", {"data"}),
        ("tile[l] = 1; COPY; WAIT;", {"tile"}),
        ("tile[l] = 1; barrier(CLK_LOCAL_MEM_FENCE); COPY; WAIT;", set()),
        ("COPY; event_t f = async_work_group_copy(tile + 8, data, 8, 0); WAIT; out[i] = tile[8];", {"tile"}),
        ("COPY; async_work_group_copy(tile + 8, data, 8, e); WAIT; out[i] = tile[8];", set()),
        ("COPY; WAIT; e = async_work_group_copy(out + 8 * g, tile, 8, 0); WAIT;", set()),
        ("COPY; e = async_work_group_copy(out + 8 * g, tile, 8, e); WAIT;", {"tile"}),
        ("COPY; barrier(3); WAIT; out[i] = tile[7 - l];", set()),
    ],
)
def test_a_copy_lasts_until_it_is_waited_for(body, races):
    copy = "event_t e = async_work_group_copy(tile, data + 8 * g, 8, 0)"
    assert racing(body.replace("COPY", copy).replace("WAIT", "wait_group_events(1, &e)")) == races


def test_a_race_names_what_lies_between_its_accesses():
    (race,) = run("barrier(1);\ntile[l] = l;\nmem_fence(1);\nbarrier(2);\nint x = tile[l ^ 1];", groups=1).hazards(Race)
    between = race.interval, race.first.access, race.fence, race.barrier, race.second.access
    assert [each.site.span.line - HEAD.count("\n") for each in between] == [1, 2, 3, 4, 5]
    assert race.first.item.local[0] == race.second.item.local[0] ^ 1 == race.offset // 4


@pytest.mark.parametrize(
    ("release", "order", "orders"),
    [
        ("", "release", False),
        ("", "seq_cst", True),
        ("mem_fence(OF_DATA)", "relaxed", False),
        ("mem_fence(OF_FLAG)", "relaxed", False),
        ("mem_fence(OF_DATA | OF_FLAG)", "relaxed", True),
        ("atomic_work_item_fence(OF_FLAG, memory_order_seq_cst, memory_scope_work_group)", "relaxed", True),
    ],
)
@pytest.mark.parametrize(("data", "flag"), [("data", "&ready"), ("tile", "flag")])
def test_local_and_global_memory_have_separate_orders(data, flag, release, order, orders):
    flags = ["CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE"][:: 1 if data == "data" else -1]
    release = release.replace("OF_DATA", flags[0]).replace("OF_FLAG", flags[1])
    body = f"""if (l == 0) ready = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l == 3) {{ {data}[0] = 1; {release}; atomic_store_explicit({flag}, 1, memory_order_{order}); }}
        if (l == 0) {{ while (!atomic_load({flag})); out[0] = {data}[0]; }}"""
    assert racing(body, groups=1) == (set() if orders else {data})


@pytest.mark.parametrize("events", ["e", "(l < 99 ? e : e + 1)"])
@pytest.mark.parametrize(("count", "races"), [("2 + *flag", set()), ("1 + *flag", {"tile"})])
def test_a_wait_finishes_as_many_copies_as_its_count_says(events, count, races):
    body = f"""
        event_t e[2] = {{async_work_group_copy(tile, data, 4, 0), async_work_group_copy(tile + 4, data, 4, 0)}};
        wait_group_events({count}, {events});
        out[i] = tile[4 + l];"""
    assert racing(body) == races
