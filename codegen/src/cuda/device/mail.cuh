// Mail takes a state from one block to another with no fence and no counter. Each 32 bits of it travel with a flag in
// one word of the stream's zeroed scratch, so the receiver sees by itself when all has come. It restores the zeros.
template <class State> struct Mail {
    static constexpr int PAIRS = (sizeof(State) + 7) / 8;
    u64 pairs[PAIRS][2];
};

constexpr u64 FLAG = 1ull << 32;

template <class To, class From> HELPER To reinterpret(const From& from) {
    To to = {};
    memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

template <class State> HELPER void post(Mail<State>* mail, const State& state) {
    const auto bits = reinterpret<Chunk<8 * Mail<State>::PAIRS>>(state);
    UNROLL
    for (int i = 0; i < Mail<State>::PAIRS; ++i) write_pair(mail->pairs[i], bits.word[2 * i] | FLAG, bits.word[2 * i + 1] | FLAG);
}

// Waits for the first `expected` of several states, and leaves the others as they are, though it reads their mail too.
// If a whole warp waits `Together`, the compiler need not make a second form of every shuffle for lanes that drift apart.
template <bool Together = false, class State, int Count>
HELPER void collect(Mail<State>* const (&mail)[Count], State (&states)[Count], int expected = Count) {
    u32 words[Count][Mail<State>::PAIRS][2], is_complete;
    do {
        pause(), is_complete = 1;
        UNROLL
        for (int n = 0; n < Count; ++n) {
            u32 flags = 1;
            UNROLL
            for (int i = 0; i < Mail<State>::PAIRS; ++i) {
                u64 first, second;
                read_pair(mail[n]->pairs[i], first, second);
                words[n][i][0] = first, words[n][i][1] = second, flags &= (first & second) >> 32;
            }
            is_complete &= flags | (n >= expected);
        }
    } while (!(Together ? __all_sync(WHOLE_WARP, is_complete) : is_complete));
    UNROLL
    for (int n = 0; n < Count; ++n) {
        if (n >= expected) continue;
        UNROLL
        for (auto& pair : mail[n]->pairs) write_pair(pair, 0, 0);
        states[n] = reinterpret<State>(words[n]);
    }
}

// Folds the states of a crowd's threads, and is true in the one thread that gets the result. Only the crowd's last
// block waits, and blocks start in order, so they need not all be resident. Every thread calls `meanwhile` once, after
// a barrier and before any wait.
template <class F, class Meanwhile>
HELPER bool fold_crowd(typename F::State& state, const Crowd& crowd, u8* mailboxes, u8* staging, Meanwhile meanwhile) {
    auto* mail = (Mail<typename F::State>*)mailboxes + (u64)crowd.cell * crowd.size;
    u32 warps = blockDim.x / 32;
    _Pragma("unroll 1")
    for (bool is_first = true;; is_first = false) {
        state = fold_block<F>(state, staging, warps);
        const bool is_final = !is_first || crowd.size == 1, collects = !is_final && crowd.rank + 1 == crowd.size;
        if (!is_final && threadIdx.x == 0) post(mail + crowd.rank, state);
        if (collects) __syncthreads();
        if (is_first) meanwhile();
        if (!collects) return is_final && threadIdx.x == 0;
        state = F::identity();
        _Pragma("unroll 1")
        for (u32 first = 0; first < crowd.size; first += blockDim.x) {
            typename F::State received[1] = {F::identity()};
            collect<true>({mail + lesser(first + threadIdx.x, crowd.size - 1)}, received, first + threadIdx.x < crowd.size);
            state = F::combine(state, received[0]);
        }
        warps = lesser(warps, (crowd.size + 31) / 32);
    }
}
