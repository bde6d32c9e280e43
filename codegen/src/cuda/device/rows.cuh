// A reduction for each row, where a row crosses several panels. Each posts its piece, and any block may collect them,
// so all must be resident.
struct Rows {
    u8* mail;  // [row][panel]
    u64 crew;  // the base-2 logarithm of the lanes that fold one row; a whole block does past 5
};

template <class State> HELPER void post_row(const Rows& pieces, u32 row, u32 panel, u32 panels, const State& state) {
    post((Mail<State>*)pieces.mail + ((u64)row * panels + panel), state);
}

template <class F, class Finish> HELPER void fold_rows(const Rows& pieces, u32 rows, u32 panels, u8* staging, Finish finish) {
    using State = typename F::State;
    constexpr int BATCH = sizeof(State) <= 8 ? 4 : sizeof(State) <= 16 ? 2 : 1;
    const u32 shift = pieces.crew, crew = shift > 5 ? blockDim.x : 1 << shift;
    const u32 member = shift > 5 ? threadIdx.x : threadIdx.x & (crew - 1);
    const u32 own = shift > 5 ? blockIdx.x : (blockIdx.x * blockDim.x + threadIdx.x) >> shift;
    _Pragma("unroll 1")
    for (u32 row = own; row < rows; row += shift > 5 ? gridDim.x : gridDim.x * blockDim.x >> shift) {
        auto state = F::identity();
        _Pragma("unroll 1")
        for (u32 first = member; first < panels; first += BATCH * crew) {
            Mail<State>* from[BATCH];
            State batch[BATCH];
            int expected = 0;
            UNROLL
            for (int i = 0; i < BATCH; ++i) {
                from[i] = (Mail<State>*)pieces.mail + ((u64)row * panels + lesser(first + i * crew, panels - 1));
                batch[i] = F::identity(), expected += first + i * crew < panels;
            }
            collect(from, batch, expected);
            UNROLL
            for (const State& piece : batch) state = F::combine(state, piece);
        }
        if (shift <= 5) state = fold_team<F>(state, crew);
        else __syncthreads(), state = fold_block<F>(state, staging, blockDim.x / 32);
        if (member == 0) finish(state, row);
    }
}
