// What a compiled kernel and the emulated chip know of each other.
#pragma once

#define EMULATOR_PUBLIC __attribute__((visibility("default")))

namespace emulator {

struct Dim3 {
    unsigned x, y, z;
};

// The thread that is running.
struct Position {
    Dim3 thread, block, block_size, grid_size;
    unsigned char* shared;
};

// What a kernel's library exports, as `emulator_kernel`.
struct KernelEntry {
    const char* name;
    void (*run)(const void* parameter);
    unsigned long parameter_bytes;
    unsigned max_threads;
};

// In place of a source lane: the result has a bit for each lane whose value is not zero.
constexpr int BALLOT = -1;

EMULATOR_PUBLIC extern Position position;

// Waits for the rest of the block, and returns how many of its threads voted yes.
EMULATOR_PUBLIC unsigned block_barrier(int line, bool vote);
// Waits for the lanes of `mask`, and returns the value of lane `source`.
EMULATOR_PUBLIC unsigned warp_exchange(unsigned mask, unsigned value, int source);
// Lets other warps run, as a thread that spins must.
EMULATOR_PUBLIC void yield();
// Now and then lets other warps run.
EMULATOR_PUBLIC void maybe_yield();
// Reports a fault of the running thread, and ends the process.
[[noreturn]] EMULATOR_PUBLIC void trap(const char* reason);

}  // namespace emulator
