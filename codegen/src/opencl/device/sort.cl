// One round of a stable sort of pairs by their first words. A work-item has a `span` of them. `counts` has a row for
// each digit, with a place for each work-item and one more.

#define SORT_DIGITS 16
#define DIGIT_ROW(digit) (counts + (digit) * (get_local_size(0) + 1))
#define EACH_OWN(at) for (u64 at = get_global_id(0) * span, end = min(at + span, (u64)count); at < end; ++at)
#define EACH_DIGIT(digit) for (u32 digit = MEMBER; digit < SORT_DIGITS; digit += get_local_size(0))

HELPER void count_own(__global const uint2* from, u32 count, u64 span, u32 shift, __local u32* counts) {
    for (u32 digit = 0; digit < SORT_DIGITS; ++digit) DIGIT_ROW(digit)[MEMBER] = 0;
    EACH_OWN(at) ++DIGIT_ROW((from[at].x >> shift) % SORT_DIGITS)[MEMBER];
    barrier(CLK_LOCAL_MEM_FENCE);
}

HELPER void count_digits(__global const uint2* from, u32 count, u64 span, u32 shift, __global u32* totals, __local u32* counts) {
    count_own(from, count, span, shift, counts);
    EACH_DIGIT(digit) {
        u32 total = 0;
        for (u32 member = 0; member < get_local_size(0); ++member) total += DIGIT_ROW(digit)[member];
        totals[get_group_id(0) * SORT_DIGITS + digit] = total;
    }
}

HELPER void scatter_digits(__global const uint2* from, u32 count, u64 span, u32 shift, __global const u32* totals, __local u32* counts, __global uint2* to) {
    count_own(from, count, span, shift, counts);
    // Each count becomes that of the digit's earlier entries, and the last place gets that of them all.
    EACH_DIGIT(digit) {
        u32 earlier = 0, all = 0;
        for (u32 group = 0; group < get_num_groups(0); ++group) {
            if (group == get_group_id(0)) earlier = all;
            all += totals[group * SORT_DIGITS + digit];
        }
        for (u32 member = 0; member < get_local_size(0); ++member) {
            const u32 own = DIGIT_ROW(digit)[member];
            DIGIT_ROW(digit)[member] = earlier, earlier += own;
        }
        DIGIT_ROW(digit)[get_local_size(0)] = all;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 digit = 0, lower = 0; digit < SORT_DIGITS; lower += DIGIT_ROW(digit)[get_local_size(0)], ++digit) DIGIT_ROW(digit)[MEMBER] += lower;
    EACH_OWN(at) to[DIGIT_ROW((from[at].x >> shift) % SORT_DIGITS)[MEMBER]++] = from[at];
}
