// lanelint-file: --target r9-290x --compute-units 2 --local-size 256
// Two compute units hold 20 such groups.

void wait_for(volatile global int *arrived, int groups) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (*arrived < groups) {}
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}

// lanelint: --num-groups 20
kernel void fits(global int *arrived) {
    wait_for(arrived, get_num_groups(0));
}

// lanelint: --num-groups 21
kernel void one_too_many(global int *arrived) {
    wait_for(arrived, get_num_groups(0));  // expect: grid-residency
}

// lanelint: --num-groups 21
kernel void constant_count(global int *arrived) {
    wait_for(arrived, 21);  // expect: grid-residency
}

// lanelint: --num-groups 21
kernel void count_from_the_host(global int *arrived, int groups) {
    wait_for(arrived, groups);  // expect: grid-residency
}

// lanelint: --num-groups 21 --arg groups=20
kernel void declared_count(global int *arrived, int groups) {
    wait_for(arrived, groups);
}

// lanelint: --num-groups 5,5
kernel void two_dimensions(global int *arrived) {
    wait_for(arrived, get_num_groups(0) * get_num_groups(1));  // expect: grid-residency
}

// lanelint: --num-groups 8 --arg scratch=20000
kernel void local_argument(global int *arrived, local int *scratch) {
    wait_for(arrived, get_num_groups(0));  // expect: grid-residency
}

// lanelint: --num-groups 100
kernel void only_the_first_groups(global int *arrived) {
    if (get_group_id(0) < 20) wait_for(arrived, 20);
}

// lanelint: --num-groups 30
kernel void all_but_the_first_groups(global int *arrived) {
    if (get_group_id(0) >= 5) wait_for(arrived, 25);  // expect: grid-residency
}

// lanelint: --num-groups 100
kernel void a_lock(global int *lock) {
    if (get_local_id(0) == 0) {
        while (atomic_cmpxchg(lock, 0, 1)) {}
        atomic_xchg(lock, 0);
    }
}

// lanelint: --num-groups 100
kernel void waits_for_earlier_groups(global int *turn) {
    if (get_local_id(0) == 0) {
        while (atomic_add(turn, 0) != get_group_id(0)) {}
        atomic_inc(turn);
    }
}

// lanelint: --num-groups 100
kernel void one_group_collects(global int *arrived) {
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (get_group_id(0) == 0 && atomic_add(arrived, 0) < get_num_groups(0)) {}
    }
}
