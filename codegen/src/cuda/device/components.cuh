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

// Points a node at its root, and gives that. Where every node does so at once, a long path takes few steps.
template <class Forest> HELPER u32 flatten(Forest forest, u32 node) {
    u32 root = forest.parent(node);
    for (u32 up; root && root != node && (up = forest.parent(root)) != root; root = up) atomicMin(forest.at(node), up);
    return root;
}

// Where a word touches its earlier neighbours. Each kind of contact has a mask of the word's own pixels, less those that
// other contacts serve.
template <bool Diagonals> struct Contacts {
    u32 left, above_left, above, sideways, straight, backward, forward;

    HELPER Contacts(u32 own, u32 left, u32 above_left, u32 above, u32 above_right) : left(left), above_left(above_left), above(above) {
        const u32 both = own & above;
        straight = both & ~(both << 1), sideways = own & left >> 31 & ~(above & above_left >> 31);
        backward = Diagonals ? own & ~above & ~(own << 1) & (above << 1 | above_left >> 31) : 0;
        forward = Diagonals ? own & ~above & ~(own >> 1) & (above >> 1 | above_right << 31) : 0;
    }

    HELPER u32 all() const { return sideways | straight | backward | forward; }

    // Removes a contact of one pixel, and gives the node that it touches. The word's first node is 16 after that of the
    // word to its left, and `down` after that of the word above.
    HELPER u32 take(u32 bit, u32 first, u32 down) {
        const u32 pixel = 1u << bit;
        u32 word = above, start = first - down;
        if (straight & pixel) straight ^= pixel;
        else if (backward & pixel) {
            backward ^= pixel;
            if (bit == 0) word = above_left, start -= 16;
            bit = (bit - 1) % 32;
        } else if (forward & pixel) {
            forward ^= pixel;
            if (bit == 31) word = 1, start += 16;
            bit = (bit + 1) % 32;
        } else sideways = 0, word = left, start = first - 16, bit = 31;
        return start + run_of(word, bit);
    }

    template <class Forest> HELPER void join(Forest forest, u32 own, u32 first, u32 down) {
        _Pragma("unroll 1")
        while (all()) {
            const u32 bit = __ffs(all()) - 1;
            unite(forest, first + run_of(own, bit), take(bit, first, down));
        }
    }
};

// `bits` has a word for each 32 pixels of a row, and so has `roots`. A tile is `2^log_width` words across.
struct ComponentScratch {
    GridSync* sync;
    u32 *tickets, *bits, *parents, *numbers, *roots;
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

    // Busy tiles lie together and take many times as long as the rest, so a block takes whichever tile is next.
    for (u32 tile = grid.block; (u64)(tile / tiles_across) * height < rows; tile = *(u32*)staging) {
        const u32 top = tile / tiles_across * height, left = tile % tiles_across * width;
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
        __syncthreads();
        const bool has_left = own_word > 0, has_above = own_row > 0, has_right = own_word + 1 < width;
        const u32* const above = bits - width;
        Contacts<Diagonals> contacts(own, has_left ? bits[-1] : 0, has_above && has_left ? above[-1] : 0, has_above ? above[0] : 0,
                                     has_above && has_right ? above[1] : 0);
        // A run's first contact is its parent, so only the others need a union.
        for (u32 rest = starts; rest; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, run = own & ~(own + (1u << bit)), touching = contacts.all() & run;
            *local.at(first + bit / 2) = run & seeds ? 0 : touching ? contacts.take(__ffs(touching) - 1, first, 16 * width) : first + bit / 2;
        }
        __syncthreads();
        for (u32 rest = starts; rest; rest &= rest - 1) flatten(local, first + (__ffs(rest) - 1) / 2);
        __syncthreads();
        contacts.join(local, own, first, 16 * width);
        if (threadIdx.x == 0) *(u32*)staging = grid.blocks + atomicAdd(scratch.tickets, 1u);
        __syncthreads();

        // It notes the runs that are seeded, or without seeds those that are roots.
        const u32 row = top + own_row, word = left + own_word;
        u32 noted = 0;
        for (u32 rest = starts; rest; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, root = flatten(local, first + bit / 2), thread = (root - 1) / 16;
            *forest.at(first_node(row, word) + bit / 2) = root ? first_node(top + (thread >> log_width), left + (thread & width - 1)) + (root - 1) % 16 : 0;
            noted |= Seeded ? (root ? 0 : own & ~(own + (1u << bit))) : (u32)(root == first + bit / 2) << bit;
        }
        if (row < rows && word < words) scratch.bits[row * words + word] = own, scratch.roots[row * words + word] = noted;
    }
    grid_barrier(grid, scratch.sync);

    // Joins some pixels of a word to the tiles above and to the left, and some to the one on the right.
    auto join_tiles = [&](u32 row, u32 word, u32 upward, u32 leftward, u32 rightward) INLINED {
        const u32 *bits = scratch.bits + (row * words + word), *above = bits - words;
        const bool has_left = word > 0, has_above = row > 0, has_right = word + 1 < words;
        Contacts<Diagonals> contacts(bits[0], has_left ? bits[-1] : 0, has_above && has_left ? above[-1] : 0, has_above ? above[0] : 0,
                                     has_above && has_right ? above[1] : 0);
        contacts.straight &= upward, contacts.sideways &= leftward, contacts.backward &= upward | leftward, contacts.forward &= upward | rightward;
        contacts.join(forest, bits[0], first_node(row, word), nodes);
    };
    if (grid.thread() == 0) *scratch.tickets = 0;
    // Each union waits for memory several times, so a thread has only two pixels of a tile's top row, or one of a side.
    for (Cursor at(grid.thread(), grid.threads(), 16 * words); (u64)(at.row + 1) * height < rows; at.advance())
        join_tiles((at.row + 1) * height, at.at / 16, 3u << at.at % 16 * 2, 0, 0);
    if (tiles_across > 1)
        for (Cursor at(grid.threads() - 1 - grid.thread(), grid.threads(), 2 * (tiles_across - 1)); at.row < rows; at.advance())
            if (const u32 is_right = at.at % 2; Diagonals || !is_right) join_tiles(at.row, (at.at / 2 + 1) * width - is_right, 0, 1 - is_right, is_right << 31);
    grid_barrier(grid, scratch.sync);

    // Without seeds, the root of each tile's tree comes to point at its own root. Those are marked, and numbered in order.
    const u32 all_words = rows * words;
    for (Cursor at(grid.thread(), grid.threads(), words); at.row < rows; at.advance()) {
        u32& noted = scratch.roots[at.row * words + at.at];
        const u32 open = Seeded ? scratch.bits[at.row * words + at.at] & ~noted : noted;
        u32 changed = 0;
        for (u32 rest = open & ~(open << 1); rest; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, node = first_node(at.row, at.at) + bit / 2, root = flatten(forest, node);
            changed |= Seeded ? (root ? 0 : open & ~(open + (1u << bit))) : (u32)(root != node) << bit;
        }
        if (changed) noted ^= changed;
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
            if (low[i]) low[i] = scratch.parents[low[i]], high[i] = scratch.parents[high[i]];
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
