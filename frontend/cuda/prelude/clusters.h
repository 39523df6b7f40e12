// Clusters of blocks, as built-in functions and as a cooperative group.
#define __LANE_CLUSTER_REGISTER(name, text) \
    __LANE_OWN __device__ unsigned name() { unsigned value; asm("mov.u32 %0, %%" text ";" : "=r"(value)); return value; }
#define __LANE_CLUSTER_AXES(name, text) \
    __LANE_CLUSTER_REGISTER(name##_x, text ".x") __LANE_CLUSTER_REGISTER(name##_y, text ".y") \
    __LANE_CLUSTER_REGISTER(name##_z, text ".z") \
    __LANE_OWN __device__ dim3 name() { return {name##_x(), name##_y(), name##_z()}; }
__LANE_CLUSTER_AXES(__clusterDim, "cluster_nctaid") __LANE_CLUSTER_AXES(__clusterRelativeBlockIdx, "cluster_ctaid")
__LANE_CLUSTER_AXES(__clusterGridDimInClusters, "nclusterid") __LANE_CLUSTER_AXES(__clusterIdx, "clusterid")
__LANE_CLUSTER_REGISTER(__clusterRelativeBlockRank, "cluster_ctarank")
__LANE_CLUSTER_REGISTER(__clusterSizeInBlocks, "cluster_nctarank")
__LANE_OWN __device__ void __cluster_barrier_arrive() { asm("barrier.cluster.arrive;"); }
__LANE_OWN __device__ void __cluster_barrier_arrive_relaxed() { asm("barrier.cluster.arrive.relaxed;"); }
__LANE_OWN __device__ void __cluster_barrier_wait() { asm("barrier.cluster.wait;"); }
__LANE_OWN __device__ void __threadfence_cluster() { asm("fence.sc.cluster;"); }
__LANE_OWN __device__ void *__cluster_map_shared_rank(const void *pointer, unsigned rank) {
    void *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(pointer), "r"(rank));
    return mapped;
}
__LANE_OWN __device__ unsigned __cluster_query_shared_rank(const void *pointer) {
    unsigned rank;
    asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(pointer));
    return rank;
}

namespace cooperative_groups {
struct cluster_group {
    struct arrival_token {};
    __device__ static arrival_token barrier_arrive() { return __cluster_barrier_arrive(), arrival_token(); }
    __device__ static void barrier_wait(arrival_token = {}) { __cluster_barrier_wait(); }
    __device__ static void sync() { barrier_wait(barrier_arrive()); }
    __device__ static unsigned block_rank() { return __clusterRelativeBlockRank(); }
    __device__ static unsigned thread_rank() { return block_rank() * __lane_threads() + __lane_rank(); }
    __device__ static unsigned num_blocks() { return __clusterSizeInBlocks(); }
    __device__ static unsigned num_threads() { return num_blocks() * __lane_threads(); }
    __device__ static unsigned size() { return num_threads(); }
    __device__ static dim3 block_index() { return __clusterRelativeBlockIdx(); }
    __device__ static dim3 dim_blocks() { return __clusterDim(); }
    __device__ static dim3 dim_threads() { return {dim_blocks().x * blockDim.x, dim_blocks().y * blockDim.y, dim_blocks().z * blockDim.z}; }
    __device__ static unsigned query_shared_rank(const void *pointer) { return __cluster_query_shared_rank(pointer); }
    template <class T> __device__ static T *map_shared_rank(T *pointer, int rank) { return (T *)__cluster_map_shared_rank((const void *)pointer, rank); }
};
__LANE_OWN cluster_group this_cluster() { return {}; }
}  // namespace cooperative_groups
