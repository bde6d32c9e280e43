// Stand-ins for the helpers of codegen/src/cuda/device/ptx.cuh, which only a GPU can run.
#pragma once

inline unsigned char* shared_memory() { return emulator::position.shared; }
inline void pause() { emulator::yield(); }
