// Runs a grid with a fiber for each thread.
//
// The schedule is as unkind as CUDA allows. Blocks start in a random order, as many at once as fit on the chip. A
// random warp then runs as far as it can, one lane at a time, before any other moves: so a thread that should have
// waited at a barrier gets far ahead, and reads garbage.
#include "chip.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "fiber.h"

namespace emulator {

Position position;

namespace {

// So many yields in a row, with no thread reaching a barrier or its end, are taken for a spin that never ends.
constexpr uint64_t MAX_IDLE_YIELDS = 20'000'000;

struct Block;

struct Lane {
    Fiber fiber;
    // Its part in a warp exchange.
    unsigned mask, value, result;
    int source;
};

// The sets of lanes are bit masks.
struct Warp {
    Block* block;
    unsigned first_thread;
    unsigned live, ready, exchanging = 0, yielded = 0;
    Lane lanes[32];
};

struct Block {
    unsigned index;
    std::unique_ptr<unsigned char, void (*)(void*)> shared{nullptr, std::free};
    std::vector<Warp> warps;
    unsigned live, arrived = 0, votes = 0, last_votes = 0;
    int barrier_line = 0;
};

struct Grid {
    const KernelEntry& kernel;
    Shape shape;
    const void* parameter;
    std::vector<unsigned> unstarted;
    std::vector<Warp*> runnable;
    unsigned running_blocks = 0;
    uint64_t idle_yields = 0;
    Warp* warp = nullptr;
    int lane = 0;
};

Grid* grid;

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

void start_next_block(Block& block) {
    if (grid->unstarted.empty()) return;
    block.index = grid->unstarted.back();
    grid->unstarted.pop_back();
    block.shared.reset(allocate_garbage(grid->shape.shared_bytes, 16));
    block.live = grid->shape.threads;
    block.warps.resize((block.live + 31) / 32);
    unsigned first = 0;
    for (Warp& warp : block.warps) {
        warp.block = &block;
        warp.first_thread = first;
        warp.live = warp.ready = ~0u >> (32 - std::min(32u, block.live - first));
        grid->runnable.push_back(&warp);
        first += 32;
    }
    ++grid->running_blocks;
}

// A thread that has ended counts as having arrived, here and in an exchange.
void try_open_barrier(Block& block) {
    if (block.arrived == 0 || block.arrived < block.live) return;
    block.last_votes = block.votes;
    block.arrived = block.votes = 0;
    for (Warp& warp : block.warps) {
        // The running warp steps aside too, or the last to arrive would always be the first to leave.
        if (&warp == grid->warp) {
            warp.yielded = warp.live;
        } else if ((warp.ready = warp.live)) {
            grid->runnable.push_back(&warp);
        }
    }
}

void try_finish_exchange(Warp& warp, unsigned mask) {
    unsigned members = mask & warp.live, ballot = 0;
    if (members & ~warp.exchanging) return;
    bool same_mask = true;
    for_each_lane(members, [&](int lane) {
        same_mask &= warp.lanes[lane].mask == mask;
        ballot |= unsigned(warp.lanes[lane].value != 0) << lane;
    });
    if (!same_mask) return;
    for_each_lane(members, [&](int index) {
        Lane& lane = warp.lanes[index];
        if (lane.source == BALLOT) {
            lane.result = ballot;
        } else {
            lane.result = members >> lane.source & 1 ? warp.lanes[lane.source].value : random_bits();
        }
    });
    warp.exchanging &= ~members;
    warp.ready |= members;
}

void suspend() { grid->warp->lanes[grid->lane].fiber.suspend(); }

void run_thread() {
    grid->kernel.run(grid->parameter);
    Warp& warp = *grid->warp;
    warp.live &= ~(1u << grid->lane);
    --warp.block->live;
    grid->idle_yields = 0;
    for_each_lane(warp.exchanging, [&](int lane) { try_finish_exchange(warp, warp.lanes[lane].mask); });
    try_open_barrier(*warp.block);
    suspend();
}

void run_warp(Warp& warp) {
    grid->warp = &warp;
    position.block.x = warp.block->index;
    position.shared = warp.block->shared.get();
    while (warp.ready) {
        unsigned start = random_below(32), from_start = warp.ready >> start << start;
        int lane = grid->lane = __builtin_ctz(from_start ? from_start : warp.ready);
        warp.ready &= ~(1u << lane);
        position.thread.x = warp.first_thread + lane;
        warp.lanes[lane].fiber.resume(run_thread);
        if (!(warp.live >> lane & 1)) warp.lanes[lane].fiber.release();
    }
    std::swap(warp.ready, warp.yielded);
    if (warp.ready) grid->runnable.push_back(&warp);
    if (warp.block->live == 0) {
        --grid->running_blocks;
        start_next_block(*warp.block);
    }
}

void step_aside() {
    grid->warp->yielded |= 1u << grid->lane;
    suspend();
}

}  // namespace

unsigned block_barrier(int line, bool vote) {
    Block& block = *grid->warp->block;
    if (block.arrived++ > 0 && block.barrier_line != line) trap("threads of one block wait at different barriers");
    block.barrier_line = line;
    block.votes += vote;
    grid->idle_yields = 0;
    try_open_barrier(block);
    suspend();
    return block.last_votes;
}

unsigned warp_exchange(unsigned mask, unsigned value, int source) {
    Warp& warp = *grid->warp;
    Lane& lane = warp.lanes[grid->lane];
    if (!(mask >> grid->lane & 1)) trap("a lane is missing from its own mask");
    lane.mask = mask;
    lane.value = value;
    lane.source = source;
    warp.exchanging |= 1u << grid->lane;
    try_finish_exchange(warp, mask);
    suspend();
    return lane.result;
}

void yield() {
    if (++grid->idle_yields > MAX_IDLE_YIELDS) trap("a spin that never ends");
    step_aside();
}

void maybe_yield() {
    if (random_below(4) == 0) step_aside();
}

void trap(const char* reason) {
    fail(std::string(reason) + ", in thread " + std::to_string(position.thread.x) + " of block " +
         std::to_string(position.block.x) + " of " + grid->kernel.name);
}

unsigned occupancy(unsigned threads, size_t shared_bytes) {
    unsigned by_threads = THREADS_PER_MULTIPROCESSOR / ((threads + 31) / 32 * 32);
    unsigned by_shared = shared_per_multiprocessor() / (shared_bytes + SHARED_RESERVED);
    return std::min({BLOCKS_PER_MULTIPROCESSOR, by_threads, by_shared});
}

void run_grid(const KernelEntry& kernel, Shape shape, const void* parameter) {
    Grid state{kernel, shape, parameter, std::vector<unsigned>(shape.blocks), {}};
    grid = &state;
    position = {{0, 0, 0}, {0, 0, 0}, {shape.threads, 1, 1}, {shape.blocks, 1, 1}, nullptr};
    std::iota(state.unstarted.begin(), state.unstarted.end(), 0);
    for (size_t left = shape.blocks; left > 1; --left) {
        std::swap(state.unstarted[left - 1], state.unstarted[random_below(left)]);
    }
    std::vector<Block> resident(std::min(shape.blocks, MULTIPROCESSORS * occupancy(shape.threads, shape.shared_bytes)));
    for (Block& block : resident) start_next_block(block);
    while (!state.runnable.empty()) {
        std::swap(state.runnable.back(), state.runnable[random_below(state.runnable.size())]);
        Warp* warp = state.runnable.back();
        state.runnable.pop_back();
        run_warp(*warp);
    }
    if (state.running_blocks > 0) {
        fail(std::string("deadlock in ") + kernel.name + ": threads wait at a barrier or a shuffle that others never reach");
    }
    grid = nullptr;
}

}  // namespace emulator
