// Counting the bits of a bitmap in order. A work-item has a `span` of its words.

// The sum of a value over the work-items before this one, and in `total` that over them all.
HELPER u64 sum_before(u64 own, __local u64* lanes, u64* total) {
    u64 through = own;
    for (u32 apart = 1; apart < get_local_size(0); apart *= 2) {
        lanes[MEMBER] = through;
        barrier(CLK_LOCAL_MEM_FENCE);
        through += MEMBER >= apart ? lanes[MEMBER - apart] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    lanes[MEMBER] = through;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = lanes[get_local_size(0) - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return through - own;
}

HELPER u64 own_marks(__global const u32* marks, u64 count, u64 span) {
    u64 own = 0;
    for (u64 at = get_global_id(0) * span, end = min(at + span, count); at < end; ++at) own += popcount(marks[at]);
    return own;
}

HELPER void count_marks(__global const u32* marks, u64 count, u64 span, __global u64* totals, __local u64* lanes) {
    u64 total;
    sum_before(own_marks(marks, count, span), lanes, &total);
    if (MEMBER == 0) totals[get_group_id(0)] = total;
}

// Gives each word the count of the bits before it, and the place after the last that of them all.
HELPER void rank_marks(__global const u32* marks, u64 count, u64 span, __global const u64* totals, __local u64* lanes, __global u64* ranks) {
    u64 earlier = 0, of_group;
    for (u32 group = MEMBER; group < get_group_id(0); group += get_local_size(0)) earlier += totals[group];
    sum_before(earlier, lanes, &earlier);
    u64 rank = earlier + sum_before(own_marks(marks, count, span), lanes, &of_group);
    for (u64 at = get_global_id(0) * span, end = min(at + span, count); at < end; ++at) ranks[at] = rank, rank += popcount(marks[at]);
    if (get_global_id(0) + 1 == get_global_size(0)) ranks[count] = earlier + of_group;
}

// Lists the places of the first bits, then their count and that of them all.
HELPER void list_marks(__global const u32* marks, u64 count, __global const u64* ranks, u64 limit, __global u64* order, __global u64* counts) {
    if (get_global_id(0) == 0) counts[0] = min(ranks[count], limit), counts[1] = ranks[count];
    for (u64 at = get_global_id(0); at < count; at += get_global_size(0)) {
        u64 place = ranks[at];
        for (u32 rest = marks[at]; rest && place < limit; rest &= rest - 1) order[place++] = 32 * at + 31 - clz(rest & (0 - rest));
    }
}
