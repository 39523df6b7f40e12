"""The prelude's views of OpenCV's GpuMat."""

from support.linting import check_source
from support.scratch import scratch_folder

__all__ = ["scratch_folder"]

FLIP = """#include <opencv2/core/cuda_types.hpp>
    using namespace cv::cuda;
    __global__ void k(const PtrStepSzb in, PtrStep<float> out) {
        float *row = device::DynamicSharedMem<float>();
        int x = threadIdx.x, y = blockIdx.x;
        row[x] = x < in.cols ? in(y, x) : uchar(0);
        %s
        if (x < in.cols) out.ptr(y)[x] = row[blockDim.x - 1 - x];
    }"""
COUNT = """#include "opencv2/core/cuda/emulation.hpp"
    __global__ void k(cv::cuda::PtrSz<int> counts) {
        __shared__ int count;
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        cv::cuda::device::Emulation::smem::atomicAdd(&count, 1);
        %s
        if (threadIdx.x == 0 && blockIdx.x < counts.size) counts[blockIdx.x] = count;
    }"""


def test_rows_are_a_step_apart():
    assert check_source(FLIP % "__syncthreads();", name="kernel.cu").verdicts == ["proved"]
    assert check_source(FLIP % "", name="kernel.cu").rules == ["local-race"]


def test_emulated_atomics_are_atomic():
    assert check_source(COUNT % "__syncthreads();", name="kernel.cu").verdicts == ["proved"]
    assert check_source(COUNT % "", name="kernel.cu").rules == ["local-race"]
