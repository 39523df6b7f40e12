"""Inputs that stand for the host's: which are tried, and which a finding must name."""

import pytest
from support.linting import check_source


def cuda(source, *flags):
    return check_source(source, *flags, name="kernel.cu")


def levels(done):
    return [(each["rule"], each["level"]) for each in done.findings]


def test_a_shuffle_after_a_ragged_return_names_the_size():
    source = """
        __global__ void sums(const float *x, float *y, int padded) {
            int at = blockIdx.x * blockDim.x + threadIdx.x;
            if (at >= padded) return;
            float sum = x[at];
            for (int by = 16; by > 0; by /= 2) sum += __shfl_xor_sync(~0u, sum, by);
            y[at] = sum;
        }
    """
    guessed = cuda(source, "--local-size", 256)
    assert levels(guessed) == [("sync-mask", "warning")]
    assert "padded=" in guessed.findings[0]["guess"]
    assert levels(cuda(source, "--local-size", 256, "--arg", "padded=257")) == [("sync-mask", "error")]


def test_a_size_that_is_passed_by_address_is_a_guess_too():
    source = """
        __global__ void turn(float *x, const int *length) {
            __shared__ float tile[256];
            tile[threadIdx.x] = 0;
            for (int i = threadIdx.x; i < *length; i += blockDim.x) { tile[threadIdx.x] += i; __syncthreads(); }
            x[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x];
        }
    """
    done = cuda(source, "--local-size", 256)
    assert levels(done) == [("divergent-barrier", "warning")]
    assert "what `length` holds" in done.findings[0]["guess"]


@pytest.mark.parametrize("failure", ["__trap()", '__assert_fail("range", __FILE__, __LINE__, "gather")'])
def test_a_trap_behind_a_guard_is_met_like_an_assertion(failure):
    source = f"""
        __global__ void gather(const float *x, const unsigned *from, float *y, unsigned count) {{
            __shared__ float tile[64];
            unsigned at = from[blockIdx.x * 64 + threadIdx.x];
            if (at >= count) {failure};
            tile[threadIdx.x] = x[at];
            __syncthreads();
            y[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
        }}
    """
    assert cuda(source).verdicts == ["proved"]


def test_a_guard_on_the_id_bounds_its_product_with_a_size():
    """Or only a negative `field` would keep the usual inputs inside the array."""
    source = """
        __global__ void pick(const float *records, float *y, int width, int field) {
            __shared__ float tile[20 * 32];
            for (int i = threadIdx.x; i < width * 32; i += blockDim.x) tile[i] = records[i];
            if (threadIdx.x < 32) y[blockIdx.x * 32 + threadIdx.x] = tile[width * threadIdx.x + field];
        }
    """
    assert cuda(source, "--local-size", 512).rules == ["local-race"]


STRIDED = """
    struct Strided { float *data; unsigned sizes[25], strides[25]; int dimensions; };
    __global__ void number(Strided to, unsigned rows, unsigned count, int axis) {
        for (unsigned row = 0; row < rows; row++)
            for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
                unsigned offset = row * to.strides[axis], rest = at;
                for (int i = to.dimensions - 1; i >= 0; i--) {
                    offset += rest % to.sizes[i] * to.strides[i];
                    rest /= to.sizes[i];
                }
                to.data[offset] = at;
            }
    }
"""


def test_a_tensors_guessed_sizes_and_strides_raise_no_alarm():
    done = cuda(STRIDED)
    assert (done.verdicts, done.findings) == (["tested"], [])
    assert "`to.sizes` and `to.strides`" in done.kernels[0]["reason"]


def test_guards_on_data_are_turned_inside_a_loop_that_the_usual_inputs_leave_out():
    source = """
        __global__ void suppress(int *kept, const int *starts, const float *areas, int most, int skipped, float limit) {
            __shared__ int own[512];
            int start = starts[blockIdx.x] + skipped;
            int count = min(min(starts[blockIdx.x + 1] - start, most - skipped), 512);
            for (int i = threadIdx.x; i < count; i += 512) own[i] = kept[start + i];
            __syncthreads();
            for (int first = 0; first < count; first++) {
                int box = own[first], at = threadIdx.x;
                if (box >= 0 && at > first && at < count && own[at] >= 0) {
                    float overlap = areas[box] * areas[own[at]];
                    if (overlap > 1000 + limit * limit) own[at] = -1;
                }
            }
        }
    """
    assert cuda(source, "--local-size", 512).verdicts == ["faulty"]


ONE_CELL = """
    kernel void copy(global float *y) {
        local float cell[1];
        %s
        cell[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) y[get_group_id(0)] = cell[0];
    }
"""


def test_an_array_of_one_element_suggests_a_group_of_one_unless_another_has_more():
    (kernel,) = check_source(ONE_CELL % "").kernels
    assert kernel["verdict"] == "proved"
    assert "the local size is 1" in kernel["assumptions"]
    assert check_source(ONE_CELL % "local float tile[64]; tile[get_local_id(0)] = 0;").rules == ["out-of-bounds"]


def test_a_pitch_in_a_struct_spans_its_row():
    source = """
        typedef struct { int rows, columns, pitch; } Shape;
        kernel void fill(constant Shape *shape, global float *x) {
            int column = get_global_id(0), row = get_global_id(1);
            if (row < shape->rows && column < shape->columns) x[row * shape->%s + column] = row;
        }
    """
    (kernel,) = check_source(source % "pitch").kernels
    assert kernel["verdict"] == "proved"
    assert "`shape->pitch` is at least `shape->columns`" in kernel["assumptions"]
    assert check_source(source % "rows").rules == ["global-race"]
