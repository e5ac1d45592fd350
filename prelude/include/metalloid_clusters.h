// Clusters: neighbouring groups that run together, and send to each other's
// threadgroup memory. This is for Metalloid's own kernels, and any release may
// change it. Only CUDA defines these, from sm_90 on, and the checker does not.
#pragma once
#pragma clang system_header

extern "C" {

// Makes each `size` groups along x a cluster. The size is a constant, and a
// dispatch must be a whole number of clusters. Every thread calls this once,
// with the same two counters, and then __msl_cluster_join().
void __msl_cluster_open(uint size, threadgroup ulong* counters);

// Waits until every group of the cluster has opened it.
void __msl_cluster_join();

// One thread of a group says how many bytes end the counter's present round.
void __msl_cluster_expect(threadgroup ulong* counter, uint bytes);

// Stores to `slot` in the cluster's group number `rank`, and adds the bytes to
// its `counter`. That group must not end before they come.
void __msl_cluster_send(threadgroup float4* slot, threadgroup ulong* counter,
                        uint rank, float x, float y, float z, float w);

// Waits for the end of a round: parity is 0 for the counter's first, and then
// alternates. What was sent in it can then be read.
void __msl_cluster_wait(threadgroup ulong* counter, uint parity);

// Starts to bring memory into the device's cache. The address and the size are
// multiples of 16.
void __msl_cluster_prefetch(device const void* start, uint bytes);

}  // extern "C"
