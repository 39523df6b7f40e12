// Guards that no constant opens.
kernel void rare_hash(global const uint *keys, global int *hits) {
    uint h = keys[get_global_id(0)] * 2654435761u;
    h ^= h >> 15;
    if (sin((float)(h * h)) > 0.99999994f) hits[0] += 1;  // expect: lost-update
}
kernel void two_tests(global const float *a, global const float *b, global int *hits) {
    int i = get_global_id(0);
    if (a[i] > 500.0f && exp(b[i]) < 1e-20f) hits[0] += 1;  // expect: lost-update
}
// The ids decide, so it is never steered.
kernel void owner_only(global const uint *owner, global int *hits) {  // expect: tested
    if (sin((float)owner[0]) * 0.25f + 5.5f - get_global_id(0) > 0.0f && get_global_id(0) + 0.5f > 5.0f) hits[0] += 1;
}
// One value cannot take both ways.
kernel void either_way(global const float *mode, global int *out) {  // expect: tested
    int l = get_global_id(0);
    if (sin(mode[0]) > 0.99999994f && cos(mode[0]) > 0.9f) out[l] = 1;
    if (sin(mode[0]) < 0.9f) out[l + 1] += 2;
}
// No data can open these guards.
kernel void clamped(global const float *x, global int *errors) {  // expect: tested
    if (clamp(x[get_global_id(0)], 0.0f, 1.0f) > 1e20f) errors[0] += 1;
}
kernel void negative_square(global const float *x, global int *errors) {  // expect: tested
    float v = x[get_global_id(0)];
    if (v * v < 0) errors[0] += 1;
}
kernel void large_nan(global const float *x, global int *errors) {  // expect: tested
    float v = x[get_global_id(0)];
    if (isnan(v) && v > 1e30f) errors[0] += 1;
}
