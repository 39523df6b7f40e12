"""Small sources that the workflow's tests share."""

from pathlib import Path

RACY = """kernel void reverse(global int *data) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = data[i];
    data[i] = tile[63 - i];
}
"""
CLEAN = RACY.replace("data[i];\n", "data[i];\n    barrier(CLK_LOCAL_MEM_FENCE);\n", 1)
RACY_CUDA = """__global__ void reverse(int *data) {
    __shared__ int tile[128];
    tile[threadIdx.x] = data[threadIdx.x];
    __threadfence_block();
    data[threadIdx.x] = tile[127 - threadIdx.x];
}
"""
UNREADABLE = "kernel void odd(global int *p) { p[0] = ; }\n"


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
