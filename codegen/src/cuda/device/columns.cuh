// A reduction for each column. The warps of a block walk down one panel, each in a band of its own, and together they
// are one of the panel's `groups`. The last group folds in the mail of the others.
struct Columns {
    u8* mail;  // [panel][group][column]
    u64 groups;
};

// Calls `use(column, state)` with each column of the panel folded over the warps. `staging` has room for all states.
template <class F, int Lanes, class Use> HELPER void fold_warps(const typename F::State (&states)[Lanes], u8* staging, Use use) {
    auto* staged = (typename F::State*)staging;
    __syncthreads();
    UNROLL
    for (int x = 0; x < Lanes; ++x) staged[(threadIdx.x / 32 * Lanes + x) * 32 + threadIdx.x % 32] = states[x];
    __syncthreads();
    for (u32 at = threadIdx.x; at < 32 * Lanes; at += blockDim.x) {
        auto state = staged[at];
        _Pragma("unroll 4")
        for (u32 warp = 1; warp < blockDim.x / 32; ++warp) state = F::combine(state, staged[warp * 32 * Lanes + at]);
        use(at, state);
    }
}

// `finish(state, col)` gets each column of the panel once, in some block. `origin` is that of the thread's first burst.
template <class F, int Lanes, class Finish>
HELPER void leave_columns(const typename F::Burst (&bursts)[Lanes], const Columns& columns, u32 group, u32 panel, u64 origin,
                          u32 cols, u8* staging, Finish finish) {
    const u32 groups = columns.groups;
    auto* mail = (Mail<typename F::State>*)columns.mail + (u64)panel * groups * (32 * Lanes);
    typename F::State states[Lanes];
    UNROLL
    for (int x = 0; x < Lanes; ++x) states[x] = F::promote(bursts[x], origin + x, cols);
    const bool is_last = group + 1 == groups;
    _Pragma("unroll 1")
    for (u32 from = warp_in_block(); is_last && from < group; from += blockDim.x / 32) {
        Mail<typename F::State>* own[Lanes];
        typename F::State received[Lanes] = {};
        UNROLL
        for (int x = 0; x < Lanes; ++x) own[x] = mail + ((u64)from * Lanes + x) * 32 + threadIdx.x % 32;
        collect<true>(own, received);
        UNROLL
        for (int x = 0; x < Lanes; ++x) states[x] = F::combine(states[x], received[x]);
    }
    fold_warps<F>(states, staging, [&](u32 at, const typename F::State& state) {
        const u32 col = (panel * 32 + at % 32) * Lanes + at / 32;
        if (!is_last) post(mail + (u64)group * (32 * Lanes) + at, state);
        else if (col < cols) finish(state, col);
    });
}
