// Greedy suppression among candidates that are in order, a round of `RIVALS` at a time.
//
// The whole grid finds, for each candidate of the round, a mask of the earlier ones that would suppress it. Its own bit
// stands for all that earlier rounds have kept. One block then settles every candidate whose rivals are settled, again
// and again, which takes as many turns as the longest chain of rivals.

constexpr u32 RIVALS = 512, RIVAL_WORDS = RIVALS / 32;

// `rivals` has a mask for each candidate of a round, and then a word for the count of `kept`.
// Calls `take(candidate, place)` for those that are kept, and `count(len)` once. A block has `RIVALS` threads.
template <class Traits, class Test, class Take, class Count>
HELPER void suppress(Grid grid, GridSync* sync, const Traits* traits, Traits* kept, u32* rivals, u32 candidates, u32 limit, Test suppresses, Take take, Count count) {
    const u32 lane = threadIdx.x % 32, warp = warp_in_block();
    u32 *kept_bits = (u32*)shared_memory(), *open_bits = kept_bits + RIVAL_WORDS, len = 0;
    for (u32 first = 0; first < candidates; first += RIVALS) {
        grid_barrier(grid, sync);
        if (first > 0) len = rivals[RIVALS * RIVAL_WORDS];
        if (len >= limit) break;
        const u32 in_round = lesser(candidates - first, RIVALS);
        for (u32 at = warp * grid.blocks + grid.block; at < in_round; at += grid.threads() / 32) {
            const Traits own = traits[first + at];
            bool is_lost = false;
            _Pragma("unroll 4")
            for (u32 other = lane; other < len; other += 32) is_lost |= suppresses(kept[other], own);
            u32 mask = __any_sync(WHOLE_WARP, is_lost) && lane == at / 32 ? 1u << at % 32 : 0;
            _Pragma("unroll 4")
            for (u32 word = 0; word <= at / 32; ++word) {
                const u32 other = 32 * word + lane;
                const u32 bits = __ballot_sync(WHOLE_WARP, suppresses(traits[first + lesser(other, at)], own) & (other < at));
                if (lane == word) mask |= bits;
            }
            if (lane < RIVAL_WORDS) rivals[at * RIVAL_WORDS + lane] = mask;
        }
        grid_barrier(grid, sync);
        if (grid.block > 0) continue;

        const u32* own = rivals + lesser(threadIdx.x, in_round - 1) * RIVAL_WORDS;
        const auto mask = load<4 * RIVAL_WORDS, 16>((const u8*)own);
        bool is_open = threadIdx.x < in_round && !(own[warp] >> lane & 1), is_kept = false, was_open;
        do {
            const u32 of_kept = __ballot_sync(WHOLE_WARP, is_kept), of_open = __ballot_sync(WHOLE_WARP, is_open);
            if (lane == 0) kept_bits[warp] = of_kept, open_bits[warp] = of_open;
            __syncthreads();
            u32 beaten = 0, waiting = 0;
            UNROLL
            for (u32 word = 0; word < RIVAL_WORDS; ++word) beaten |= mask.word[word] & kept_bits[word], waiting |= mask.word[word] & open_bits[word];
            was_open = is_open;
            if (is_open && (beaten || !waiting)) is_open = false, is_kept = !beaten;
        } while (__syncthreads_or(was_open));

        const u32 of_lane = lane < RIVAL_WORDS ? __popc(kept_bits[lane]) : 0;
        const u32 place = len + warp_add(lane < warp ? of_lane : 0) + __popc(kept_bits[warp] & (1u << lane) - 1);
        len += warp_add(of_lane);
        if (is_kept && place < limit) kept[place] = traits[first + threadIdx.x], take(first + threadIdx.x, place);
        if (threadIdx.x == 0) rivals[RIVALS * RIVAL_WORDS] = len;
    }
    if (grid.thread() == 0) count(lesser(len, limit));
}
