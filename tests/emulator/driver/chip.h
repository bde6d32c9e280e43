// The emulated chip: small, so that a persistent grid is cheap, and with an odd number of multiprocessors.
#pragma once

#include "support.h"

namespace emulator {

constexpr unsigned MULTIPROCESSORS = 3;
constexpr unsigned THREADS_PER_MULTIPROCESSOR = 2048;
constexpr unsigned BLOCKS_PER_MULTIPROCESSOR = 32;
// The driver's own share of each block's shared memory.
constexpr unsigned SHARED_RESERVED = 1 << 10;
constexpr unsigned SHARED_WITHOUT_OPT_IN = 48 << 10;
constexpr size_t MEMORY_BYTES = size_t(1) << 30;

// 90 is compute capability 9.0.
inline int architecture() { return setting("GRIDFUSE_EMULATOR_ARCH", 90); }

// A block gets 64 KB before sm_80, 227 KB on sm_90, and 99 KB on most others.
inline unsigned shared_per_multiprocessor() {
    return (architecture() < 80 ? 65 : architecture() == 90 ? 228 : 100) << 10;
}

struct Shape {
    unsigned blocks, threads, shared_bytes;
};

// How many blocks fit on one multiprocessor.
unsigned occupancy(unsigned threads, size_t shared_bytes);

// Runs a kernel to its end. The caller holds the driver's lock.
void run_grid(const KernelEntry& kernel, Shape shape, const void* parameter);

}  // namespace emulator
