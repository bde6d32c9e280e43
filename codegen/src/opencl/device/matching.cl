// Lists of the nearest matches, and of all that are near enough.

// `train` is the row plus 1, or 0 for no match.
typedef struct {
    f64 distance;
    u64 train;
} Match;

HELPER void clear_matches(__global Match* list, u32 k) {
    for (u32 at = 0; at < k; ++at) list[at].distance = 0, list[at].train = 0;
}

// Matches are offered in the order of their train rows, so a tie goes to the one that is listed. Gives whether it is kept.
HELPER bool offer_match(__global Match* list, u32 k, f64 distance, u64 train) {
    u32 at = k;
    for (; at > 0 && distance == distance && (list[at - 1].train == 0 || distance < list[at - 1].distance); --at)
        if (at < k) list[at] = list[at - 1];
    if (at < k) list[at].distance = distance, list[at].train = train;
    return at < k;
}

// Merges so many lists, which lie `apart`.
HELPER void merge_matches(__global Match* all, u32 k, __global const Match* lists, u64 apart, u32 count) {
    for (u32 at = 0; at < k; ++at) all[at] = lists[at];
    for (u32 run = 1; run < count; ++run) {
        __global const Match* const list = lists + run * apart;
        for (u32 at = 0; at < k && list[at].train && offer_match(all, k, list[at].distance, list[at].train); ++at) {}
    }
}

// More than 2^32 pairs are counted, but no list could hold them.
HELPER void list_pair(__global u64* pairs, u64 limit, __global u64* found, f64 distance, u32 query, u32 train) {
    const u64 place = atomic_inc((__global u32*)found);
    if (place == 0xffffffffu) atomic_inc((__global u32*)found + 1);
    if (place < limit) pairs[2 * place] = as_ulong(distance), pairs[2 * place + 1] = upsample(query, train);
}
