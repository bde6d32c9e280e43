// A batch's table: the first block of each item, and then the items, each followed by its parameters.

struct alignas(16) Item {
    u32 first, blocks;
    u64 body;

    template <class Params> HELPER const Params& parameters() const { return *(const Params*)(this + 1); }
};

struct Batch {
    const u32* firsts;
    u32 items, blocks;

    // A warp tests 32 items at a time. The table may have been copied just before, so no load may move above the wait.
    HELPER const Item& item_of(u32 block, u32 item_words) const {
        const u32* table = (const u32*)after_the_wait((u8*)firsts);
        u32 found = 0;
        for (u32 step = 1u << (31 - __clz(items)) / 5 * 5; step > 0; step /= 32) {
            const u32 tested = found + threadIdx.x % 32 * step;
            found += step * (__popc(__ballot_sync(WHOLE_WARP, tested < items && table[tested] <= block)) - 1);
        }
        return *(const Item*)((const u64*)table + (items + 3) / 4 * 2 + (u64)found * item_words);
    }
};

// A pointer that was loaded from memory would else take the slower accesses that serve any space.
template <class T> HELPER void note_global(T*& pointer) { pointer = (T*)opaque_address((u8*)pointer); }

// Before the block takes another item. Only the first counters of the zeroed scratch may be left with a flipped
// barrier, so the item's last block clears its own.
HELPER void leave_item(GridSync* sync, u32 blocks) {
    __syncthreads();
    if (threadIdx.x == 0 && take_ticket(&sync[1].ticket, blocks - 1) == blocks - 1) sync->barrier = 0;
}
