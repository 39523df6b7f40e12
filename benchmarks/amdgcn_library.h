// The OpenCL built-ins that matter to wait counters, on clang's own. The others stay calls to an outside library.
#define BY_AXIS(name, axis) ((size_t)((axis) == 0 ? name##_x() : (axis) == 1 ? name##_y() : name##_z()))
#define get_local_id(axis) BY_AXIS(__builtin_amdgcn_workitem_id, axis)
#define get_group_id(axis) BY_AXIS(__builtin_amdgcn_workgroup_id, axis)
#define get_local_size(axis) BY_AXIS(__builtin_amdgcn_workgroup_size, axis)
#define get_global_size(axis) BY_AXIS(__builtin_amdgcn_grid_size, axis)
#define get_num_groups(axis) (get_global_size(axis) / get_local_size(axis))
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))

#define mem_fence(flags) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup")
#define barrier(flags) \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

#define atomic_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define atomic_sub(at, value) __atomic_fetch_sub(at, value, __ATOMIC_RELAXED)
#define atomic_xor(at, value) __atomic_fetch_xor(at, value, __ATOMIC_RELAXED)
#define atomic_max(at, value) __atomic_fetch_max(at, value, __ATOMIC_RELAXED)
#define atomic_inc(at) atomic_add(at, 1)
#define atomic_cmpxchg(at, expected, value) __sync_val_compare_and_swap(at, expected, value)
