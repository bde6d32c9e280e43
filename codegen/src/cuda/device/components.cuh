// Connected components, by union-find on runs.
//
// A thread holds a word: 32 pixels of a row, as bits. Each run of set bits in a word is a node, numbered from 1 in
// row-major order by half of its first column. A root is the least node of its tree, and so has its component's first
// pixel. Node 0 is the root of all that is seeded. Each tile is settled in shared memory, and then the tiles are joined.

constexpr u32 TILE_WORDS = 512;

// The half of the first column of the run that holds a bit.
HELPER u32 run_of(u32 bits, u32 bit) { return (31 - __clz(bits & ~(bits << 1) & (2u << bit) - 1)) / 2; }

// A tile's nodes. The runs with one number lie side by side, so that a warp's are in different banks.
struct SharedForest {
    u32* parents;

    HELPER u32* at(u32 node) const { return parents + (node - 1) % 16 * TILE_WORDS + (node - 1) / 16; }
    // No parent is greater than its child, so this changes nothing. Unlike a load, it is no race with another's atomic.
    HELPER u32 parent(u32 node) const { return atomicMin(at(node), node); }
};

struct GlobalForest {
    u32* parents;

    HELPER u32* at(u32 node) const { return parents + node; }
    HELPER u32 parent(u32 node) const { return *(volatile u32*)at(node); }
};

// It points each node on the way at its grandparent.
template <class Forest> HELPER u32 root_of(Forest forest, u32 node) {
    for (u32 child = 0, up; node && (up = forest.parent(node)) != node; child = node, node = up)
        if (child) atomicMin(forest.at(child), up);
    return node;
}

template <class Forest> HELPER void unite(Forest forest, u32 a, u32 b) {
    while (a = root_of(forest, a), b = root_of(forest, b), a != b) {
        const u32 high = greater(a, b), low = lesser(a, b);
        a = atomicCAS(forest.at(high), high, low), b = low;
        if (a == high) return;
    }
}

// A word and its earlier neighbours. Its first node is 16 after that of the word to its left, and `down` after that of
// the word above.
struct Neighbourhood {
    u32 own, left, above_left, above, above_right;

    template <bool Diagonals, class Forest> HELPER void join(Forest forest, u32 first, u32 down) const {
        // Each kind of contact has a mask of the word's own pixels, less those that another contact serves.
        const u32 both = own & above;
        u32 straight = both & ~(both << 1), sideways = own & left >> 31;
        u32 backward = Diagonals ? own & ~above & ~(own << 1) & (above << 1 | above_left >> 31) : 0;
        u32 forward = Diagonals ? own & ~above & ~(own >> 1) & (above >> 1 | above_right << 31) : 0;
        _Pragma("unroll 1")
        while (straight | sideways | backward | forward) {
            u32 bit = 0, other;
            if (sideways) sideways = 0, other = first - 16 + run_of(left, 31);
            else if (straight) bit = __ffs(straight) - 1, straight &= straight - 1, other = first - down + run_of(above, bit);
            else if (backward) {
                bit = __ffs(backward) - 1, backward &= backward - 1;
                other = first - down + (bit > 0 ? run_of(above, bit - 1) : run_of(above_left, 31) - 16);
            } else {
                bit = __ffs(forward) - 1, forward &= forward - 1;
                other = first - down + (bit < 31 ? run_of(above, bit + 1) : 16);
            }
            unite(forest, first + run_of(own, bit), other);
        }
    }
};

// `bits` has a word for each 32 pixels of a row, and so has `roots`. A tile is `2^log_width` words across.
struct ComponentScratch {
    GridSync* sync;
    u32 *bits, *parents, *numbers, *roots;
    u64* of_blocks;
    u32 log_width;
};

// `flags_at(row, col, is_seed)` says whether a pixel is set. A block has `TILE_WORDS` threads.
template <bool Diagonals, bool Seeded, int Unroll, class FlagsAt>
HELPER void find_components(Grid grid, u32 rows, u32 cols, const ComponentScratch& scratch, const Image& out, u8* staging, FlagsAt flags_at) {
    const u32 log_width = scratch.log_width, width = 1u << log_width, height = TILE_WORDS >> log_width;
    const u32 words = (cols + 31) / 32, nodes = (cols + 1) / 2, lane = threadIdx.x % 32;
    const u32 tiles_across = (words + width - 1) >> log_width, own_row = threadIdx.x >> log_width, own_word = threadIdx.x & width - 1;
    const GlobalForest forest{scratch.parents};
    auto first_node = [&](u32 row, u32 word) INLINED { return row * nodes + 16 * word + 1; };

    for (Cursor tile(grid.block, grid.blocks, tiles_across); (u64)tile.row * height < rows; tile.advance()) {
        const u32 top = tile.row * height, left = tile.at * width;
        u32 own = 0, seeds = 0;
        _Pragma("unroll 1")
        for (u32 done = 0; done < 32; done += Unroll) {
            bool is_set[Unroll], is_seed[Unroll];
            UNROLL
            for (u32 i = 0; i < Unroll; ++i) {
                const u32 thread = threadIdx.x - lane + done + i, row = top + (thread >> log_width), col = 32 * (left + (thread & width - 1)) + lane;
                is_set[i] = flags_at(lesser(row, rows - 1), lesser(col, cols - 1), is_seed[i]) & (row < rows) & (col < cols);
            }
            UNROLL
            for (u32 i = 0; i < Unroll; ++i) {
                const u32 bits = __ballot_sync(WHOLE_WARP, is_set[i]), of_seeds = Seeded ? __ballot_sync(WHOLE_WARP, is_seed[i]) : 0;
                if (lane == done + i) own = bits, seeds = bits & of_seeds;
            }
        }

        const SharedForest local{(u32*)shared_memory()};
        u32* const bits = local.parents + 16 * TILE_WORDS + threadIdx.x;
        const u32 first = 16 * threadIdx.x + 1, starts = own & ~(own << 1);
        __syncthreads();
        *bits = own;
        for (u32 rest = starts; rest; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, run = own & ~(own + (1u << bit));
            *local.at(first + bit / 2) = run & seeds ? 0 : first + bit / 2;
        }
        __syncthreads();
        const bool has_left = own_word > 0, has_above = own_row > 0, has_right = own_word + 1 < width;
        const u32* const above = bits - width;
        Neighbourhood{own, has_left ? bits[-1] : 0, has_above && has_left ? above[-1] : 0, has_above ? above[0] : 0, has_above && has_right ? above[1] : 0}
            .join<Diagonals>(local, first, 16 * width);
        __syncthreads();

        const u32 row = top + own_row, word = left + own_word;
        if (row < rows && word < words) scratch.bits[row * words + word] = own;
        for (u32 rest = starts; rest; rest &= rest - 1) {
            const u32 run = (__ffs(rest) - 1) / 2;
            u32 root = first + run;
            for (u32 up; root && (up = *local.at(root)) != root;) root = up;
            const u32 thread = (root - 1) / 16;
            *forest.at(first_node(row, word) + run) = root ? first_node(top + (thread >> log_width), left + (thread & width - 1)) + (root - 1) % 16 : 0;
        }
    }
    grid_barrier(grid, scratch.sync);

    // Only the words on a tile's edge have neighbours in another.
    for (Cursor at(grid.thread(), grid.threads(), words); at.row < rows; at.advance()) {
        const u32 in_row = at.at & width - 1;
        const bool is_top = (at.row & height - 1) == 0, is_left = in_row == 0, is_right = in_row + 1 == width;
        if (!(is_top || is_left || (Diagonals && is_right))) continue;
        const u32 *bits = scratch.bits + (at.row * words + at.at), *above = bits - words;
        const bool has_left = at.at > 0, has_above = at.row > 0, has_right = at.at + 1 < words;
        Neighbourhood{bits[0], has_left && is_left ? bits[-1] : 0, has_above && has_left && (is_top || is_left) ? above[-1] : 0,
                      has_above && is_top ? above[0] : 0, has_above && has_right && (is_top || is_right) ? above[1] : 0}
            .join<Diagonals>(forest, first_node(at.row, at.at), nodes);
    }
    grid_barrier(grid, scratch.sync);

    // Every run comes to point at its root. Without seeds, the roots are marked, and numbered in order.
    const u32 all_words = rows * words;
    for (Cursor at(grid.thread(), grid.threads(), words); at.row < rows; at.advance()) {
        const u32 own = scratch.bits[at.row * words + at.at];
        u32 kept = 0;
        for (u32 rest = own & ~(own << 1); rest; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, node = first_node(at.row, at.at) + bit / 2, root = root_of(forest, node);
            if (Seeded) kept |= root == 0 ? own & ~(own + (1u << bit)) : 0;
            else if (root == node) kept |= 1u << bit;
            else atomicMin(forest.at(node), root);
        }
        scratch.roots[at.row * words + at.at] = kept;
    }
    if (grid.thread() < 3) scratch.roots[all_words + grid.thread()] = 0;
    if (threadIdx.x == 0) scratch.of_blocks[grid.block] = 0;
    grid_barrier(grid, scratch.sync);
    if constexpr (!Seeded) {
        auto number = [&](u64 index, u64 place) INLINED {
            const u32 word = index / 32, row = word / words;
            scratch.numbers[first_node(row, word - row * words) + index % 32 / 2] = place + 1;
        };
        list_marks(grid, (uint4*)scratch.roots, 32ull * all_words, scratch.of_blocks, ~0ull, staging, number, [](u64) {});
        grid_barrier(grid, scratch.sync);
    }

    // A thread writes 16 bytes at a time, and has several such chunks in flight. Four pixels meet at most two runs.
    constexpr u32 LANES = Seeded ? 16 : 4, BYTES = 16 / LANES, TOGETHER = 4;
    const bool is_aligned = ((u64)out.data | out.pitch) % 16 == 0;
    for (Cursor at(grid.thread(), grid.threads(), (cols + LANES - 1) / LANES); at.row < rows;) {
        u32 row[TOGETHER], col[TOGETHER], own[TOGETHER], low[TOGETHER], high[TOGETHER];
        UNROLL
        for (u32 i = 0; i < TOGETHER; ++i, at.advance()) {
            row[i] = at.row, col[i] = at.at * LANES;
            own[i] = row[i] < rows ? (Seeded ? scratch.roots : scratch.bits)[row[i] * words + col[i] / 32] : 0;
        }
        UNROLL
        for (u32 i = 0; i < TOGETHER && !Seeded; ++i) {
            const u32 here = own[i] & 15u << col[i] % 32, first = first_node(row[i], col[i] / 32);
            low[i] = here ? scratch.parents[first + run_of(own[i], __ffs(here) - 1)] : 0;
            high[i] = here ? scratch.parents[first + run_of(own[i], 31 - __clz(here))] : 0;
        }
        UNROLL
        for (u32 i = 0; i < TOGETHER && !Seeded; ++i)
            if (low[i]) low[i] = scratch.numbers[low[i]], high[i] = scratch.numbers[high[i]];
        UNROLL
        for (u32 i = 0; i < TOGETHER; ++i) {
            if (row[i] >= rows) continue;
            const u32 here = own[i] >> col[i] % 32, first_run = here & ~(here + (here & 0 - here));
            Chunk<16> chunk;
            UNROLL
            for (u32 w = 0; w < 4; ++w) {
                if constexpr (Seeded) chunk.word[w] = (here >> 4 * w & 15) * 0x204081 & 0x1010101;
                else chunk.word[w] = first_run >> w & 1 ? low[i] : here >> w & 1 ? high[i] : 0;
            }
            u8* const to = out.at(row[i], col[i], BYTES);
            if (is_aligned && cols - col[i] >= LANES) store_some<16>(to, chunk, 16);
            else store_some<BYTES>(to, chunk, BYTES * lesser(cols - col[i], LANES));
        }
    }
}
