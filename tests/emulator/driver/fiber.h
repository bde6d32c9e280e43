// Coroutines with stacks of their own. `swapcontext` makes a system call at each switch, which is far too slow here.
#pragma once

namespace emulator {

class Fiber {
public:
    // Runs the fiber until it suspends. The first time, or after `release`, it starts at `body`, which never returns.
    void resume(void (*body)());
    // Called on the fiber: goes back to the caller of `resume`.
    void suspend();
    // Gives up the stack of a fiber that has suspended for the last time.
    void release();

private:
    char* stack_top = nullptr;
    void* saved = nullptr;
};

}  // namespace emulator
