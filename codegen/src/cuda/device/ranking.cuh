// The first pixels by a key, in order.
//
// One sweep leaves the best key of each group of pixels. A radix select among those gives a bound that enough pixels
// are within, and only the groups that reach it are read again. If too many pixels are within it, a radix select among
// them tightens it. The few that are left are sorted.

constexpr u32 DIGITS = 2048, SORTED_RUN = 2048;

// A key and then an index, highest word first. The index is shifted up, so that its first digits tell pixels apart.
template <int Words> struct alignas(Words == 2 ? 8 : 4) Rank {
    u32 word[Words];

    template <class Key> static HELPER Rank of(Key key, u32 index) {
        if constexpr (Words == 2) return {{key, index}};
        else return {{(u32)(key >> 32), (u32)key, index}};
    }

    static HELPER Rank last() {
        Rank all;
        UNROLL
        for (u32& bits : all.word) bits = ~0u;
        return all;
    }

    HELPER u32 index() const { return word[Words - 1]; }

    HELPER bool operator<(const Rank& other) const {
        const u64 own = (u64)word[0] << 32 | word[1], its = (u64)other.word[0] << 32 | other.word[1];
        return own < its || (Words == 3 && own == its && index() < other.index());
    }

    // Each word has three digits, of 11, 11 and 10 bits.
    static HELPER u32 shift(u32 round) { return round % 3 == 2 ? 0 : 21 - 11 * (round % 3); }
    static HELPER u32 mask(u32 round) { return round % 3 == 2 ? 1023 : 2047; }

    HELPER u32 digit(u32 round) const {
        return (round < 3 ? word[0] : round < 6 ? word[1] : index()) >> shift(round) & mask(round);
    }

    HELPER void flip_digit(u32 round, u32 bits) {
        UNROLL
        for (u32 w = 0; w < Words; ++w) word[w] ^= w == round / 3 ? (bits & mask(round)) << shift(round) : 0;
    }
};

// In zeroed scratch, before the counts of each round's digits.
struct alignas(16) RankingCounters {
    u32 total, found[2];
    GridSync departures;
};

// A radix select: the ranks from `low` to `high` hold the one that is sought, and so many come `before` them.
template <int Words> struct Selection {
    Rank<Words> low = {}, high = Rank<Words>::last();
    u32 before = 0, round = 0;

    HELPER void begin(u32* table) const {
        for (u32 digit = threadIdx.x; digit < DIGITS; digit += blockDim.x) table[digit] = 0;
        __syncthreads();
    }

    HELPER void count(u32* table, const Rank<Words>& rank) const {
        if (!(rank < low) && !(high < rank)) atomicAdd(table + rank.digit(round), 1u);
    }

    // Settles one digit, and is true once from `wanted` to `room` ranks are within `high`, or all are.
    HELPER bool narrow(Grid grid, GridSync* sync, u32* table, u32* counts, u8* staging, u32 wanted, u32 room) {
        __syncthreads();
        for (u32 digit = threadIdx.x; digit < DIGITS; digit += blockDim.x)
            if (table[digit]) atomicAdd(counts + digit, table[digit]);
        grid_barrier(grid, sync);

        const uint4 four = ((const uint4*)counts)[threadIdx.x];
        const u32 own[4] = {four.x, four.y, four.z, four.w}, sum = four.x + four.y + four.z + four.w;
        const u32 through = sum_through_lane(sum);
        u64 earlier;
        if (before + sum_of_warps(__shfl_sync(WHOLE_WARP, through, 31), staging, earlier) <= room) return true;
        u32 below = before + (u32)earlier + through - sum;
        UNROLL
        for (u32 i = 0; i < 4; below += own[i++])
            if (below < wanted && wanted <= below + own[i]) table[0] = 4 * threadIdx.x + i, table[1] = below, table[2] = own[i];
        __syncthreads();
        const u32 digit = table[0], within = table[1] + table[2];
        before = table[1];
        low.flip_digit(round, digit), high.flip_digit(round, ~digit), ++round;
        __syncthreads();
        return within <= room;
    }
};

// Calls `take(index, place)` for each of the first `wanted` of the `found` ranks. `sorted` has room for them all.
template <int Words, class Take>
HELPER void sort_ranks(Grid grid, GridSync* sync, const Rank<Words>* ranks, Rank<Words>* sorted, u32 found, u32 wanted, Take take) {
    // A warp counts the ranks of a run that come before one, and its lanes take turns to keep the answer.
    constexpr u32 TOGETHER = 32 / Words;
    const u32 lane = threadIdx.x % 32, warps = grid.threads() / 32;
    for (u32 first = __shfl_sync(WHOLE_WARP, grid.spread_warp(), 0); first < found; first += 32 * warps) {
        u32 place = 0;
        for (u32 turn = 0, at = first; turn < 32 && at < found; ++turn, at += warps) {
            const Rank<Words> own = ranks[at];
            const u32 start = at / SORTED_RUN * SORTED_RUN, end = lesser(start + SORTED_RUN, found);
            u32 earlier = 0;
            for (u32 done = start; done < end; done += 32 * TOGETHER) {
                UNROLL
                for (u32 i = 0; i < TOGETHER; ++i) {
                    const u32 other = done + 32 * i + lane;
                    earlier += ranks[other < end ? other : at] < own;
                }
            }
            earlier = warp_add(earlier);
            if (lane == turn) place = start + earlier;
        }
        if (const u32 at = first + lane * warps; at >= found) continue;
        else if (found > SORTED_RUN) sorted[place] = ranks[at];
        else if (place < wanted) take(ranks[at].index(), place);
    }
    if (found <= SORTED_RUN) return;

    // A team of 8 lanes searches the runs for each rank, two at a time.
    grid_barrier(grid, sync);
    for (u32 first = grid.spread_warp() * 4; first < found; first += warps * 4) {
        const u32 at = first + lane / 8;
        const Rank<Words> own = sorted[lesser(at, found - 1)];
        u32 place = 0;
        for (u32 run = lane % 8 * SORTED_RUN; run < found; run += 16 * SORTED_RUN) {
            u32 earlier[2] = {};
            for (u32 step = SORTED_RUN; step > 0; step /= 2) {
                UNROLL
                for (u32 i = 0; i < 2; ++i) {
                    const u32 tried = earlier[i] + step, other = run + 8 * i * SORTED_RUN + tried - 1;
                    if (tried <= SORTED_RUN && other < found && sorted[other] < own) earlier[i] = tried;
                }
            }
            place += earlier[0] + earlier[1];
        }
        for (u32 bit = 4; bit > 0; bit /= 2) place += swap_lanes(place, WHOLE_WARP, bit);
        if (lane % 8 == 0 && at < found && place < wanted) take(own.index(), place);
    }
}

// The memory of one ranking. `room` ranks fit in each half of `ranks`, and `bests` has one for each group.
struct RankingScratch {
    GridSync* sync;
    RankingCounters* counters;
    u8 *bests, *ranks;
    u32 group_room, room;
};

// Calls `take(index, place)` for the first `wanted` pixels, and gives how many pixels have a key. `key_at(row, col,
// key)` says whether one has. A lane takes `Each` pixels of a group. A block has `DIGITS / 4` threads.
template <class Key, int Each, class KeyAt, class Take>
HELPER u32 rank_pixels(Grid grid, u32 rows, u32 cols, u32 wanted, const RankingScratch& scratch, u8* staging, KeyAt key_at, Take take) {
    constexpr int WORDS = sizeof(Key) / 4 + 1;
    constexpr u32 GROUP = 32 * Each;
    using R = Rank<WORDS>;
    const u32 pixels = rows * cols, shift = __clz(pixels), groups = (pixels - 1) / GROUP + 1, lane = threadIdx.x % 32;
    const u32 warp = __shfl_sync(WHOLE_WARP, grid.spread_warp(), 0), warps = grid.threads() / 32;
    u32 *table = (u32*)shared_memory(), *counts = (u32*)(scratch.counters + 1);
    R *bests = (R*)scratch.bests, *ranks = (R*)scratch.ranks;

    // Gives a bit for each of the lane's pixels that has a key.
    auto read_group = [&](u32 group, Key(&keys)[Each]) INLINED {
        Cursor at(lesser(group * GROUP + lane, pixels - 1), 32, cols);
        const u32 left = pixels - group * GROUP;
        u32 flags = 0;
        UNROLL
        for (u32 i = 0; i < Each; ++i, at.advance())
            flags |= (u32)(key_at(lesser(at.row, rows - 1), at.at, keys[i]) & (32 * i + lane < left)) << i;
        return flags;
    };

    // A lane keeps the groups that its warp takes in every 32nd turn, so no other thread reads them.
    R bound = R::last();
    const bool is_swept = pixels > scratch.room;
    u32 total = 0, rounds = 0;
    if (is_swept) {
        for (u32 group = warp, turn = 0; group < groups; group += warps, ++turn) {
            Key keys[Each], best = ~(Key)0;
            const u32 flags = read_group(group, keys);
            UNROLL
            for (u32 i = 0; i < Each; ++i) best = flags >> i & 1 ? lesser(best, keys[i]) : best;
            bool leads = true;
            best = warp_least(best, leads), total += __popc(flags);
            const u32 last = lesser(group * GROUP + (GROUP - 1), pixels - 1);
            const R rank = __any_sync(WHOLE_WARP, flags) ? R::of(best, last << shift) : R::last();
            if (lane == turn % 32) bests[group] = rank;
        }
        u64 unused;
        total = sum_of_warps(warp_add(total), staging, unused);
        if (threadIdx.x == 0 && total) atomicAdd(&scratch.counters->total, total);
        Selection<WORDS> among;
        do {
            among.begin(table);
            for (u32 group = warp + lane * warps; group < groups; group += 32 * warps)
                if (const R best = bests[group]; best.index() != ~0u) among.count(table, best);
        } while (!among.narrow(grid, scratch.sync, table, counts + DIGITS * rounds++, staging, greater(wanted, 1u), scratch.group_room));
        bound = among.high, total = scratch.counters->total;
    }

    // It first hopes that the pixels within the bound fit, unless that is every pixel.
    Selection<WORDS> among;
    u32 found = 0, attempt = 0;
    for (bool collects = total <= scratch.room || bound < R::last();;) {
        if (!collects) among.begin(table);
        for (u32 first = warp; first < groups; first += 32 * warps) {
            const u32 own = first + lane * warps;
            bool is_within = own < groups;
            if (is_swept && is_within) {
                R best = bests[own];
                is_within = best.index() != ~0u, best.word[WORDS - 1] = own * GROUP << shift;
                is_within &= !(bound < best);
            }
            _Pragma("unroll 1")
            for (u32 left = __ballot_sync(WHOLE_WARP, is_within); left; left &= left - 1) {
                const u32 group = first + (__ffs(left) - 1) * warps;
                Key keys[Each];
                u32 flags = read_group(group, keys);
                auto rank_of = [&](u32 i) INLINED { return R::of(keys[i], (group * GROUP + 32 * i + lane) << shift); };
                UNROLL
                for (u32 i = 0; i < Each; ++i) flags &= ~((u32)(bound < rank_of(i)) << i);
                u32 place = 0;
                if (collects && __any_sync(WHOLE_WARP, flags)) {
                    const u32 through = sum_through_lane(__popc(flags));
                    if (lane == 31) place = atomicAdd(scratch.counters->found + attempt, through);
                    place = __shfl_sync(WHOLE_WARP, place, 31) + through - __popc(flags);
                }
                UNROLL
                for (u32 i = 0; i < Each; ++i) {
                    if (!(flags >> i & 1)) continue;
                    if (!collects) among.count(table, rank_of(i));
                    else if (place < scratch.room) ranks[place++] = rank_of(i);
                }
            }
        }
        if (collects) {
            grid_barrier(grid, scratch.sync);
            found = scratch.counters->found[attempt++];
            if (found <= scratch.room) break;
            collects = false;
        } else {
            collects = among.narrow(grid, scratch.sync, table, counts + DIGITS * rounds++, staging, greater(wanted, 1u), scratch.room);
            bound = lesser(bound, among.high);
        }
    }

    for (u32 at = grid.thread(); at < rounds * DIGITS / 4; at += grid.threads()) ((uint4*)counts)[at] = uint4{0, 0, 0, 0};
    // The last block to have read the counters clears them.
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1 && take_ticket(&scratch.counters->departures.ticket, grid.blocks - 1) == grid.blocks - 1)
        scratch.counters->total = scratch.counters->found[0] = scratch.counters->found[1] = 0;
    sort_ranks(grid, scratch.sync, ranks, ranks + scratch.room, found, wanted, [&](u32 index, u32 place) INLINED { take(index >> shift, place); });
    return is_swept ? total : found;
}
