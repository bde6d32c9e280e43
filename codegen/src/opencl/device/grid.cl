// Images, the places that work-items share, and the words of a chunk.

#define MEMBER ((u32)get_local_id(0))

// The pitch is in bytes.
typedef struct {
    __global u8* data;
    u64 pitch;
    u32 rows, cols;
} Image;

#define pixel_at(image, row, col, bytes) (image.data + (u64)(u32)(row) * image.pitch + (u64)(u32)(col) * (bytes))

// A place in rows of some width, which moves by a fixed count with no division.
typedef struct {
    u32 row, at, width, rows_a_step, rest_a_step;
} Cursor;

HELPER Cursor cursor(u32 start, u32 stride, u32 width) {
    const Cursor place = {start / width, start % width, width, stride / width, stride % width};
    return place;
}

HELPER Cursor long_cursor(u64 start, u32 stride, u32 width) {
    const Cursor place = {(u32)(start / width), (u32)(start % width), width, stride / width, stride % width};
    return place;
}

HELPER void advance(Cursor* place) {
    place->row += place->rows_a_step, place->at += place->rest_a_step;
    if (place->at >= place->width) place->at -= place->width, ++place->row;
}

#define EACH_PLACE(place, rows, width) \
    for (Cursor place = cursor(get_global_id(0), get_global_size(0), width); place.row < (rows); advance(&place))

// Scalar `i` of a chunk of words, by its bytes; and putting one there, where there were zeros.
#define ELEMENT1(chunk, i) (chunk[(i) / 4] >> (i) % 4 * 8)
#define ELEMENT2(chunk, i) (chunk[(i) / 2] >> (i) % 2 * 16)
#define ELEMENT4(chunk, i) chunk[i]
#define ELEMENT8(chunk, i) upsample(chunk[2 * (i) + 1], chunk[2 * (i)])
#define PUT1(chunk, i, bits) chunk[(i) / 4] |= (u32)(bits) << (i) % 4 * 8
#define PUT2(chunk, i, bits) chunk[(i) / 2] |= (u32)(bits) << (i) % 2 * 16
#define PUT4(chunk, i, bits) chunk[i] = (bits)
#define PUT8(chunk, i, bits) chunk[2 * (i)] = (u32)(bits), chunk[2 * (i) + 1] = (u32)((bits) >> 32)

// These move so many words, as vectors that are aligned.
#define EACH_VECTOR(words, width) UNROLL for (u32 vector = 0; vector < (words) / width; ++vector)
#define LOAD_WORDS1(chunk, from, words) EACH_VECTOR(words, 1) chunk[vector] = ((__global const u32*)from)[vector]
#define LOAD_WORDS2(chunk, from, words) EACH_VECTOR(words, 2) vstore2(((__global const uint2*)from)[vector], vector, chunk)
#define LOAD_WORDS4(chunk, from, words) EACH_VECTOR(words, 4) vstore4(((__global const uint4*)from)[vector], vector, chunk)
#define STORE_WORDS1(to, chunk, words) EACH_VECTOR(words, 1) ((__global u32*)to)[vector] = chunk[vector]
#define STORE_WORDS2(to, chunk, words) EACH_VECTOR(words, 2) ((__global uint2*)to)[vector] = vload2(vector, chunk)
#define STORE_WORDS4(to, chunk, words) EACH_VECTOR(words, 4) ((__global uint4*)to)[vector] = vload4(vector, chunk)

// A sum of 64 bits from atomics of 32, which every device has. It is right once all have been added.
#define ADD_WIDE(space)                                                                  \
    const u32 low = (u32)term, old = atomic_add((space u32*)sum, low);                   \
    const u32 high = (u32)(term >> 32) + (old + low < low);                              \
    if (high) atomic_add((space u32*)sum + 1, high);

HELPER void add_wide(__global u64* sum, u64 term) { ADD_WIDE(__global) }
HELPER void add_wide_locally(__local u64* sum, u64 term) { ADD_WIDE(__local) }

// The line of a field that stands for any other.
HELPER i64 replicate(i64 at, i64 len) { return clamp(at, (i64)0, len - 1); }

HELPER i64 mirror(i64 at, i64 len, u32 repeats) {
    const u32 distance = at < 0 ? -at - repeats : at, period = 2 * (u32)(len - 1 + repeats);
    if (distance < len) return distance;
    const u32 phase = distance % max(period, 1u);
    return min(phase, period - phase - repeats);
}

#define reflect(at, len) mirror(at, len, 1)
#define reflect101(at, len) mirror(at, len, 0)

HELPER bool is_within(i64 first, i64 count, i64 len) { return first >= 0 && first + count <= len; }
HELPER i32 held(i64 at, i64 first, i64 count) { return clamp(at, first, first + count - 1); }
