// Thread indices, barriers, shuffles and atomics. One thread runs at a time, so an atomic is a plain update.
#pragma once

#define threadIdx (::emulator::position.thread)
#define blockIdx (::emulator::position.block)
#define blockDim (::emulator::position.block_size)
#define gridDim (::emulator::position.grid_size)
constexpr int warpSize = 32;

#define __syncthreads() ((void)::emulator::block_barrier(__LINE__, false))
#define __syncthreads_count(vote) ((int)::emulator::block_barrier(__LINE__, vote))
#define __syncthreads_or(vote) ((int)(::emulator::block_barrier(__LINE__, vote) != 0))
#define __syncthreads_and(vote) ((int)(::emulator::block_barrier(__LINE__, !(vote)) == 0))

inline void __threadfence() { emulator::maybe_yield(); }
inline void __threadfence_block() { emulator::maybe_yield(); }
inline void __threadfence_system() { emulator::maybe_yield(); }
[[noreturn]] inline void __trap() { emulator::trap("__trap()"); }

namespace emulator {

inline int lane() { return position.thread.x % 32; }

template <class T>
T shuffle(unsigned mask, T value, int source) {
    if constexpr (sizeof(T) == 4) {
        return __builtin_bit_cast(T, warp_exchange(mask, __builtin_bit_cast(unsigned, value), source));
    } else if constexpr (sizeof(T) < 4) {
        return T(shuffle(mask, int(value), source));
    } else {
        auto bits = __builtin_bit_cast(unsigned long long, value);
        unsigned long long low = warp_exchange(mask, bits, source), high = warp_exchange(mask, bits >> 32, source);
        return __builtin_bit_cast(T, high << 32 | low);
    }
}

template <class T>
T replace(T* address, T value) {
    T old = *address;
    *address = value;
    maybe_yield();
    return old;
}

}  // namespace emulator

inline unsigned __ballot_sync(unsigned mask, int vote) { return emulator::warp_exchange(mask, vote, emulator::BALLOT); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, 0); }

// A source beyond the lane's own segment of `width` lanes gives the lane its own value.
template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    int lane = emulator::lane(), source = lane - int(delta % 32);
    return emulator::shuffle(mask, value, source < (lane & -width) ? lane : source);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    int lane = emulator::lane(), source = lane + int(delta % 32);
    return emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    int lane = emulator::lane(), source = lane ^ (flip & 31);
    return emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}

#define EMULATOR_ATOMICS(T)                                                                                \
    inline T atomicAdd(T* at, T value) { return emulator::replace<T>(at, *at + (unsigned long long)value); } \
    inline T atomicOr(T* at, T value) { return emulator::replace<T>(at, *at | value); }                    \
    inline T atomicXor(T* at, T value) { return emulator::replace<T>(at, *at ^ value); }                   \
    inline T atomicAnd(T* at, T value) { return emulator::replace<T>(at, *at & value); }                   \
    inline T atomicMin(T* at, T value) { return emulator::replace<T>(at, min(*at, value)); }               \
    inline T atomicMax(T* at, T value) { return emulator::replace<T>(at, max(*at, value)); }               \
    inline T atomicExch(T* at, T value) { return emulator::replace<T>(at, value); }                        \
    inline T atomicCAS(T* at, T expected, T value) { return emulator::replace<T>(at, *at == expected ? value : *at); }
EMULATOR_ATOMICS(int)
EMULATOR_ATOMICS(unsigned)
EMULATOR_ATOMICS(unsigned long long)
inline unsigned atomicInc(unsigned* at, unsigned last) { return emulator::replace(at, *at >= last ? 0 : *at + 1); }

#define EMULATOR_LOAD(name) template <class T> T name(const T* address) { return *address; }
#define EMULATOR_STORE(name) template <class T> void name(T* address, T value) { *address = value; }
EMULATOR_LOAD(__ldca)
EMULATOR_LOAD(__ldcg)
EMULATOR_LOAD(__ldcs)
EMULATOR_LOAD(__ldcv)
EMULATOR_STORE(__stcg)
EMULATOR_STORE(__stcs)
EMULATOR_STORE(__stwt)
