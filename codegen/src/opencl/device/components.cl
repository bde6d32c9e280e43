// Connected components, by union-find on runs.
//
// A word is 32 pixels of a row, as bits. Each run of set bits in a word is a node, numbered from 1 in row-major order by
// half of its first column. A root is the least node of its tree. Node 0 is the root of all that is seeded.

typedef struct {
    __global u32* bits;
    volatile __global u32* parents;
    // In each row.
    u32 words, nodes;
} Forest;

HELPER u32 lowest_bit(u32 bits) { return 31 - clz(bits & (0 - bits)); }

// The node of the run that holds a bit of a word.
HELPER u32 node_at(Forest forest, u32 row, u32 word, u32 bit) {
    const u32 bits = forest.bits[row * forest.words + word];
    return row * forest.nodes + 16 * word + 1 + (31 - clz(bits & ~(bits << 1) & ((2u << bit) - 1))) / 2;
}

// It points each node on the way at its grandparent.
HELPER u32 root_of(Forest forest, u32 node) {
    for (u32 child = 0, up; node && (up = forest.parents[node]) != node; child = node, node = up)
        if (child) atomic_min(forest.parents + child, up);
    return node;
}

HELPER void unite(Forest forest, u32 a, u32 b) {
    while (a = root_of(forest, a), b = root_of(forest, b), a != b) {
        const u32 high = max(a, b), low = min(a, b);
        a = atomic_cmpxchg(forest.parents + high, high, low), b = low;
        if (a == high) return;
    }
}

HELPER void plant_runs(Forest forest, u32 row, u32 word, u32 own, u32 seeds) {
    forest.bits[row * forest.words + word] = own;
    for (u32 rest = own & ~(own << 1); rest; rest &= rest - 1) {
        const u32 bit = lowest_bit(rest), node = row * forest.nodes + 16 * word + 1 + bit / 2;
        forest.parents[node] = own & ~(own + (1u << bit)) & seeds ? 0 : node;
    }
}

// Joins each of some pixels of a word to the one that lies so many rows above it and columns to its right.
HELPER void join_pixels(Forest forest, u32 row, u32 word, u32 pixels, u32 up, i32 right) {
    for (; pixels; pixels &= pixels - 1) {
        const u32 bit = lowest_bit(pixels), other = 32 * word + bit + right;
        unite(forest, node_at(forest, row, word, bit), node_at(forest, row - up, other / 32, other % 32));
    }
}

// It leaves out the contacts that others serve.
HELPER void join_runs(Forest forest, u32 row, u32 word, bool has_diagonals) {
    __global const u32* const bits = forest.bits + (row * forest.words + word);
    const u32 own = bits[0], left = word > 0 ? bits[-1] >> 31 : 0, above = row > 0 ? *(bits - forest.words) : 0;
    const u32 above_left = row > 0 && word > 0 ? *(bits - forest.words - 1) >> 31 : 0;
    const u32 above_right = row > 0 && word + 1 < forest.words ? *(bits - forest.words + 1) << 31 : 0;
    join_pixels(forest, row, word, own & above & ~((own & above) << 1), 1, 0);
    join_pixels(forest, row, word, own & left & ~(above & above_left), 0, -1);
    if (!has_diagonals) return;
    join_pixels(forest, row, word, own & ~above & ~(own << 1) & (above << 1 | above_left), 1, -1);
    join_pixels(forest, row, word, own & ~above & ~(own >> 1) & (above >> 1 | above_right), 1, 1);
}

// Points a word's runs at their roots. Gives a bit for each that is one, at its place among the word's nodes.
HELPER u32 flatten_runs(Forest forest, u32 row, u32 word) {
    const u32 own = forest.bits[row * forest.words + word];
    u32 roots = 0;
    for (u32 rest = own & ~(own << 1); rest; rest &= rest - 1) {
        const u32 run = lowest_bit(rest) / 2, node = row * forest.nodes + 16 * word + 1 + run, root = root_of(forest, node);
        if (root == node) roots |= 1u << run;
        else atomic_min(forest.parents + node, root);
    }
    return roots;
}

HELPER bool is_set(Forest forest, u32 row, u32 col) { return forest.bits[row * forest.words + col / 32] >> col % 32 & 1; }

HELPER bool is_seeded(Forest forest, u32 row, u32 col) {
    return is_set(forest, row, col) && forest.parents[node_at(forest, row, col / 32, col % 32)] == 0;
}

HELPER u32 number_at(Forest forest, __global const u32* roots, __global const u64* ranks, u32 row, u32 col) {
    if (!is_set(forest, row, col)) return 0;
    const u32 root = forest.parents[node_at(forest, row, col / 32, col % 32)] - 1, along = root % forest.nodes;
    const u32 word = root / forest.nodes * forest.words + along / 16;
    return ranks[word] + popcount(roots[word] & ((2u << along % 16) - 1));
}
