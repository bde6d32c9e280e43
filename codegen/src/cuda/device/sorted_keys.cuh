// A fold by key in a fixed order. Each run of one key within a chunk has left its state and its key at the index of
// its first pixel, and has marked that. The runs are listed, sorted stably by key, and folded where they then lie.

constexpr u32 DIGIT_BITS = 7, KEY_DIGITS = 1 << DIGIT_BITS;

template <class State> struct Runs {
    State *states, *heads;
    // `seen` is zeroed scratch, with a byte for each cell.
    u32 *keys, *marks, *counts;
    u64* of_blocks;
    u8* seen;
    // Two lists of keys, each with its run's index.
    uint2* lists;
};

template <class State> HELPER State from_lane(const State& state, u32 lane) {
    auto bits = reinterpret<Chunk<sizeof(State)>>(state);
    UNROLL
    for (u32& word : bits.word) word = __shfl_sync(WHOLE_WARP, word, lane);
    return reinterpret<State>(bits);
}

// Sorts by one digit. The warp has the runs from `begin` to `end`. `table` has a row of counts for each warp, and one more.
HELPER void sort_by_digit(Grid grid, GridSync* sync, const uint2* from, uint2* to, u32 begin, u32 end, u32 shift, u32* counts, u32* table) {
    const u32 lane = threadIdx.x % 32, warps = blockDim.x / 32;
    u32 *own = table + warp_in_block() * KEY_DIGITS, *of_digits = table + warps * KEY_DIGITS;
    for (u32 digit = lane; digit < KEY_DIGITS; digit += 32) own[digit] = 0;
    __syncwarp();
    _Pragma("unroll 4")
    for (u32 at = begin + lane; at < end; at += 32) atomicAdd(own + (from[at].x >> shift) % KEY_DIGITS, 1u);
    __syncthreads();
    for (u32 digit = threadIdx.x; digit < KEY_DIGITS; digit += blockDim.x) {
        u32 sum = 0;
        for (u32 warp = 0; warp < warps; ++warp) sum += table[warp * KEY_DIGITS + digit], table[warp * KEY_DIGITS + digit] = sum - table[warp * KEY_DIGITS + digit];
        counts[digit * grid.blocks + grid.block] = sum;
    }
    grid_barrier(grid, sync);

    // Each count becomes the place of the warp's first run with that digit.
    for (u32 digit = warp_in_block(); digit < KEY_DIGITS; digit += warps) {
        u32 all = 0, earlier = 0;
        for (u32 block = lane; block < grid.blocks; block += 32) {
            const u32 count = counts[digit * grid.blocks + block];
            all += count, earlier += block < grid.block ? count : 0;
        }
        all = warp_add(all), earlier = warp_add(earlier);
        if (lane < warps) table[lane * KEY_DIGITS + digit] += earlier;
        if (lane == 0) of_digits[digit] = all;
    }
    __syncthreads();
    for (u32 digit = lane, below = 0; digit < KEY_DIGITS; digit += 32) {
        const u32 through = sum_through_lane(of_digits[digit]);
        own[digit] += below + through - of_digits[digit];
        below += __shfl_sync(WHOLE_WARP, through, 31);
    }
    __syncwarp();

    uint2 next = begin < end ? from[lesser(begin + lane, end - 1)] : uint2{0, 0};
    for (u32 first = begin; first < end; first += 32) {
        const uint2 run = next;
        next = from[lesser(first + 32 + lane, end - 1)];
        const u32 digit = (run.x >> shift) % KEY_DIGITS;
        u32 peers = __ballot_sync(WHOLE_WARP, first + lane < end);
        UNROLL
        for (u32 bit = 1; bit < KEY_DIGITS; bit *= 2) peers &= __ballot_sync(WHOLE_WARP, digit & bit) ^ (digit & bit ? 0 : ~0u);
        const u32 place = own[digit] + __popc(peers & (1u << lane) - 1);
        __syncwarp();
        if (first + lane < end) to[place] = run;
        if (peers >> lane == 1) own[digit] = place + 1;
        __syncwarp();
    }
    grid_barrier(grid, sync);
}

// Calls `finish(cell, state)` for every cell. `staging` is shared memory for the table of `sort_by_digit`.
template <class F, class Finish>
HELPER void fold_runs(Grid grid, GridSync* sync, const Runs<typename F::State>& runs, u64 pixels, u32 cells, u8* staging, Finish finish) {
    using State = typename F::State;
    uint2 *list = runs.lists, *other = list + pixels;
    u32* const total = runs.counts + KEY_DIGITS * grid.blocks;
    list_marks(grid, (uint4*)runs.marks, pixels, runs.of_blocks, pixels, staging,
        [&](u64 index, u64 place) INLINED { list[place] = uint2{runs.keys[index], (u32)index}; }, [&](u64 count) INLINED { *total = count; });
    grid_barrier(grid, sync);

    const u32 lane = threadIdx.x % 32, warp = grid.block * (blockDim.x / 32) + warp_in_block(), count = *total;
    const u32 share = (count / grid.threads() + 1) * 32;
    const u32 begin = lesser<u64>((u64)warp * share, count), end = begin + lesser(share, count - begin);
    for (u32 shift = 0; count > 0 && (u64)(cells - 1) >> shift; shift += DIGIT_BITS) {
        sort_by_digit(grid, sync, list, other, begin, end, shift, runs.counts, (u32*)staging);
        uint2* const spent = list;
        list = other, other = spent;
    }

    // A key that came from the warp before is its head, which the warp in which that key starts collects.
    const u32 inherited = begin > 0 && begin < end ? list[begin - 1].x : ~0u;
    u32 open = ~0u;
    State carried = F::identity();
    for (u32 first = begin; first < end; first += 32) {
        const u32 at = lesser(first + lane, end - 1);
        const uint2 run = list[at];
        const u32 next_key = at + 1 < count ? list[at + 1].x : ~0u;
        const bool is_live = first + lane < end, ends = is_live && next_key != run.x;
        State state = runs.states[run.y];
        if (lane == 0 && run.x == open) state = F::combine(carried, state);
        _Pragma("unroll 1")
        for (u32 step = 1; step < 32; step *= 2) {
            const State lower = from_lane(state, lane - step);
            if (__shfl_up_sync(WHOLE_WARP, run.x, step) == run.x && lane >= step) state = F::combine(lower, state);
        }
        if (run.x == inherited) {
            if (ends || (is_live && at + 1 == end)) runs.heads[warp] = state;
        } else if (ends) runs.seen[run.x] = 1, finish(run.x, state);
        const u32 last = lesser(end - first, 32u) - 1;
        carried = from_lane(state, last), open = __shfl_sync(WHOLE_WARP, ends ? ~0u : run.x, last);
    }
    const bool collects = open != ~0u && open != inherited;
    if (collects && lane == 0) runs.seen[open] = 1;
    grid_barrier(grid, sync);

    if (collects) {
        State state = lane == 0 ? carried : F::identity();
        for (u64 later = warp + 1 + lane; later * share < count && list[later * share].x == open; later += 32)
            state = F::combine(state, runs.heads[later]);
        __syncwarp();
        state = F::across_warp(state);
        if (lane == 0) finish(open, state);
    }
    for (u32 cell = grid.thread(); cell < cells; cell += grid.threads()) {
        if (runs.seen[cell]) runs.seen[cell] = 0;
        else finish(cell, F::identity());
    }
}
