// The means by which tests steer the mock NVRTC.
#pragma once

#include <condition_variable>
#include <mutex>

namespace emulator {

// Holds up one compile until a test lets it go.
struct Gate {
    enum State { OPEN, ARMED, HOLDING };
    std::mutex lock;
    std::condition_variable changed;
    State state = OPEN;
};

inline Gate& gate = *new Gate;

}  // namespace emulator
