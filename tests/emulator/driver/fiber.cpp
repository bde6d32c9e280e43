#include "fiber.h"

#include <sys/mman.h>

#include <vector>

#include "support.h"

#ifndef __x86_64__
#error "the emulator's fibers are written for x86-64"
#endif

// Pushes the callee-saved registers, stores the stack pointer in `*from`, and pops them from the stack at `to`.
extern "C" void emulator_switch(void** from, void* to);
asm(R"(
    .pushsection .text
    .globl emulator_switch
    .hidden emulator_switch
    .type emulator_switch, @function
emulator_switch:
    .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
    .endr
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
    .endr
    ret
    .popsection
)");

namespace emulator {
namespace {

constexpr size_t STACK_BYTES = 512 << 10, GUARD_BYTES = 64 << 10, SAVED_REGISTERS = 6;

std::vector<char*>& idle_stacks = *new std::vector<char*>;
void* scheduler;

char* take_stack() {
    if (!idle_stacks.empty()) {
        char* top = idle_stacks.back();
        idle_stacks.pop_back();
        return top;
    }
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    void* base = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (base == MAP_FAILED || mprotect(base, GUARD_BYTES, PROT_NONE) != 0) fail("no memory for a thread's stack");
    // Staggered, or the tops of all stacks would share a few cache sets.
    return static_cast<char*>(base) + STACK_BYTES - 64 * random_below(512);
}

}  // namespace

void Fiber::resume(void (*body)()) {
    if (!stack_top) {
        stack_top = take_stack();
        // As if `body` had been called from address 0, where a backtrace ends.
        void** frame = reinterpret_cast<void**>(stack_top);
        *--frame = nullptr;
        *--frame = reinterpret_cast<void*>(body);
        for (size_t i = 0; i < SAVED_REGISTERS; ++i) *--frame = nullptr;
        saved = frame;
    }
    emulator_switch(&scheduler, saved);
}

void Fiber::suspend() { emulator_switch(&saved, scheduler); }

void Fiber::release() {
    idle_stacks.push_back(stack_top);
    stack_top = nullptr;
}

}  // namespace emulator
