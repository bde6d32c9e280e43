// A radix select among ranks: a key's two words, and then a pixel's index. Each word has digits of 11, 11 and 10 bits.

#define DIGITS 2048

// The ranks from `low` to `high` hold the one that is sought, and so many come `before` them.
typedef struct {
    uint4 low, high;
    u32 before, total, is_done;
} Selection;

HELPER Selection every_rank(void) {
    const Selection all = {(uint4)(0), (uint4)(~0u), 0, 0, 0};
    return all;
}

HELPER bool precedes(uint4 a, uint4 b) { return a.x != b.x ? a.x < b.x : a.y != b.y ? a.y < b.y : a.z < b.z; }

HELPER u32 digit_shift(u32 round) { return round % 3 == 2 ? 0 : 21 - 11 * (round % 3); }
HELPER u32 digit_mask(u32 round) { return round % 3 == 2 ? 1023 : 2047; }

HELPER void clear_digits(__local u32* table) {
    for (u32 digit = MEMBER; digit < DIGITS; digit += get_local_size(0)) table[digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

HELPER void count_rank(Selection bounds, u32 round, uint4 rank, __local u32* table) {
    const u32 word = round < 3 ? rank.x : round < 6 ? rank.y : rank.z;
    if (!precedes(rank, bounds.low) && !precedes(bounds.high, rank)) atomic_inc(table + (word >> digit_shift(round) & digit_mask(round)));
}

HELPER void flush_digits(__local u32* table, __global u32* digits) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 digit = MEMBER; digit < DIGITS; digit += get_local_size(0))
        if (table[digit]) atomic_add(digits + digit, table[digit]);
}

// One group settles a digit and clears the counts. It is done once from `wanted` to `room` ranks are within `high`, or all are.
HELPER void narrow(Selection bounds, u32 round, bool is_first, u32 wanted, u32 room, __global u32* digits, __global Selection* next, __local u64* lanes) {
    const u32 span = DIGITS / get_local_size(0), first = MEMBER * span, sought = max(wanted, 1u);
    u64 own = 0, all;
    for (u32 digit = first; digit < first + span; ++digit) own += digits[digit];
    barrier(CLK_GLOBAL_MEM_FENCE);
    u32 below = bounds.before + sum_before(own, lanes, &all);
    const bool all_fit = is_first && all <= room;
    if (is_first) bounds.total = all;
    if (all_fit && MEMBER == 0) bounds.is_done = 1, *next = bounds;
    for (u32 digit = first; digit < first + span; ++digit) {
        const u32 through = below + digits[digit];
        if (!all_fit && below < sought && sought <= through) {
            const uint4 word = (uint4)(round < 3, round / 3 == 1, round >= 6, 0);
            // A key of one word has a first word of zeros, which no round settles.
            if (is_first && round > 0) bounds.high.x = 0;
            bounds.low ^= word * (digit << digit_shift(round));
            bounds.high ^= word * ((~digit & digit_mask(round)) << digit_shift(round));
            bounds.before = below, bounds.is_done = through <= room, *next = bounds;
        }
        below = through, digits[digit] = 0;
    }
}

// A `team` of work-items counts the ranks that come before one. `places` has a word for each team of the group.
HELPER void sort_ranks(__global const uint4* ranks, u32 found, u32 wanted, u32 total, __global u64* order, __global u64* counts, u32 team, __local u32* places) {
    if (get_global_id(0) == 0) counts[0] = min(found, wanted), counts[1] = total;
    const u32 at = get_global_id(0) / team, member = MEMBER % team, others = at < found ? found : 0;
    const uint4 own = at < found ? ranks[at] : (uint4)(0);
    if (member == 0) places[MEMBER / team] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 before = 0;
    for (u32 other = member; other < others; other += team) before += precedes(ranks[other], own);
    if (before) atomic_add(places + MEMBER / team, before);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member == 0 && at < found && places[MEMBER / team] < wanted) order[places[MEMBER / team]] = own.z;
}

// The first work-item of the group for which a flag holds, or the size of the group. Three `leaders` take turns, so that
// one is cleared while another may still be read. The first starts as the size of the group.
HELPER u32 first_member_with(bool flag, __local u32* leaders, u32 turn) {
    if (MEMBER == 0) leaders[(turn + 1) % 3] = get_local_size(0);
    if (flag) atomic_min(leaders + turn % 3, MEMBER);
    barrier(CLK_LOCAL_MEM_FENCE);
    return leaders[turn % 3];
}
