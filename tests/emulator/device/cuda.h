// CUDA C++ for a host compiler. This comes before the generated text, and includes no system header: NVRTC has none,
// and parsing them would take longer than compiling the kernel.
#pragma once

#include "abi.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : ::emulator::trap("a false assumption: " #condition))

using size_t = decltype(sizeof 0);

// UBSan traps on an access through a pointer that lacks the alignment.
#define EMULATOR_VECTORS(name, T)                                  \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };             \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };       \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }     \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATOR_VECTORS(uint, unsigned)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(float, float)

#include "integers.h"
#include "floats.h"
#include "threads.h"
#include "ptx.h"

namespace emulator {

template <auto Kernel>
struct Entry;

template <class Parameter, void (*Kernel)(Parameter)>
struct Entry<Kernel> {
    static_assert(sizeof(Parameter) <= 4096, "kernel parameters are limited to 4096 bytes");

    static void run(const void* parameter) { Kernel(*static_cast<const Parameter*>(parameter)); }

    static constexpr KernelEntry describe(const char* name, unsigned max_threads, unsigned = 1) {
        return {name, run, sizeof(Parameter), max_threads};
    }
};

}  // namespace emulator

// Follows the generated text, with the kernel's name and launch bounds.
#define EMULATOR_EXPORT(kernel, ...)                                         \
    extern "C" EMULATOR_PUBLIC const emulator::KernelEntry emulator_kernel = \
        emulator::Entry<kernel>::describe(#kernel, __VA_ARGS__);
inline void* memcpy(void* to, const void* from, unsigned long bytes) { return __builtin_memcpy(to, from, bytes); }
