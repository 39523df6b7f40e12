"""Ranges that come from a buffer of offsets."""

from support.linting import check_source

SEGMENTS = """kernel void merge(global float *data, global const uint *ends, int count) {
    for (int segment = get_group_id(0); segment < count; segment += get_num_groups(0)) {
        int start = segment == 0 ? 0 : ends[segment - 1];
        int length = ends[segment] - start;
        if (length <= get_local_size(0)) {
            if (get_local_id(0) < length) data[start + get_local_id(0)] *= 2;
        } else {
            for (int i = get_local_id(0); i < length; i += get_local_size(0))
                if ((i ^ 1) > i && (i ^ 1) < length) data[start + i] += data[start + (i ^ 1)];
        }
    }
}"""


def test_offsets_that_fall_are_no_fault_of_the_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    falling = [word for at, end in enumerate((8, 40, 4, 9)) for word in ("--arg", f"ends[{at}]={end}")]
    assert check_source(SEGMENTS, "--local-size", 8).rules == []
    assert check_source(SEGMENTS, "--local-size", 8, "--arg", "count=4", *falling).verdicts == ["faulty"]
