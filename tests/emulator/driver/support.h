// Small things that every part of the emulator uses.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "../device/abi.h"

#define EXPORT extern "C" EMULATOR_PUBLIC

namespace emulator {

[[noreturn]] inline void fail(const std::string& message) {
    std::fprintf(stderr, "emulator: %s\n", message.c_str());
    std::abort();
}

// The number in an environment variable.
inline long setting(const char* name, long otherwise) {
    const char* text = std::getenv(name);
    return text && *text ? std::atol(text) : otherwise;
}

// SplitMix64. Callers hold the driver's lock.
inline uint64_t random_bits() {
    static uint64_t state = setting("GRIDFUSE_EMULATOR_SEED", 1);
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

inline size_t random_below(size_t bound) { return (unsigned __int128)random_bits() * bound >> 64; }

// Exactly `bytes` of garbage from AddressSanitizer's heap, with a red zone on either side; or null.
inline unsigned char* allocate_garbage(size_t bytes, size_t alignment) {
    void* memory;
    if (posix_memalign(&memory, alignment, bytes) != 0) return nullptr;
    auto* start = static_cast<unsigned char*>(memory);
    size_t at = 0;
    for (; at + 8 <= bytes; at += 8) *reinterpret_cast<uint64_t*>(start + at) = random_bits();
    for (; at < bytes; ++at) start[at] = random_bits();
    return start;
}

}  // namespace emulator
