#if defined(FAST) || __OPENCL_VERSION__ >= 120 && !0
#define STEP(x, ...) x##Step(__VA_ARGS__)
#else
#error no step
#endif
int outside(int x);
void barrierStep(int flags) { barrier(flags); }
int __attribute__((overloadable)) pick(int x) { if (x) return 1; return 2; }
int __attribute__((overloadable)) pick(float x) { return ({ int y = x; y; }); }

kernel void k(global int *out, local volatile int *tile, const uint n) {
    int l = get_local_id(0), sum = 0;
    __builtin_assume(n > 0);
    _Static_assert(sizeof(int) == 4, "int");
    for (int i = 0; i < n && tile[i]; i++, sum--) {
        switch (l & 3) { case 0: continue; case 1: sum += pick(i); default: break; }
        do { if (sum > 9) goto done; } while (++sum < pick(1.f));
        STEP(barrier, CLK_LOCAL_MEM_FENCE);
    }
    while (!tile[0]) mem_fence(1);
done:
    out[l] = outside(sum) ? (char)~sum << 2 : (typeof(sum))0.5;
}
