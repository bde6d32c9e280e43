// CUB on the benchmark's workloads, fused as far as its iterators allow, and the memory ceilings.
#include "timing.cuh"
#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>

// Value in the high half, position in the low half, so that the first position wins a tie.
struct Extrema {
    u64 low, high;
    u32 count;
};
struct MergeExtrema {
    __device__ Extrema operator()(Extrema a, Extrema b) const {
        return {min(a.low, b.low), max(a.high, b.high), a.count + b.count};
    }
};
constexpr Extrema NO_EXTREMA{~0ull, 0, 0};

__device__ Extrema extremum(u32 ordered, u32 at, u32 count = 0) {
    return {u64(ordered) << 32 | at, u64(ordered) << 32 | ~at, count};
}
__device__ u32 ordered(u8 value) { return value; }
__device__ u32 ordered(float value) {
    u32 bits = __float_as_uint(value);
    return bits ^ (int(bits) >> 31 | 0x80000000);
}

template <class T> struct MaskedExtremum {
    const T* src;
    const u8* mask;
    __device__ Extrema operator()(int i) const {
        Extrema one = extremum(ordered(src[i]), i);
        return mask[i] ? one : Extrema{~0ull, 0, 0};
    }
};
struct MotionExtremum {
    const u8* diff;
    __device__ Extrema operator()(int i) const { return extremum(diff[i], i, diff[i] > 25); }
};
struct NonZero {
    __device__ u32 operator()(u8 value) const { return value != 0; }
};
struct AbsDiff {
    __device__ u64 operator()(thrust::tuple<u8, u8> p) const { return abs(thrust::get<0>(p) - thrust::get<1>(p)); }
};
struct SquaredDiff {
    __device__ float operator()(thrust::tuple<float, float> p) const {
        float d = thrust::get<0>(p) - thrust::get<1>(p);
        return d * d;
    }
};
struct GrayDiff {
    __device__ u8 operator()(uchar3 p, u8 background) const {
        return abs(((p.x * 9798 + p.y * 19235 + p.z * 3735 + 16384) >> 15) - background);
    }
};
struct Moved {
    __device__ u8 operator()(u8 diff) const { return diff > 25 ? 255 : 0; }
};
struct Interleave {
    __device__ uchar3 operator()(u8 r, u8 g, u8 b) const { return {r, g, b}; }
};
struct RowStart {
    int cols;
    __device__ int operator()(int row) const { return row * cols; }
};

// Reads every byte once and does next to nothing with it: the floor of any reduction.
__global__ void read_all(const uint4* src, size_t count, u32* sink) {
    u32 bits = 0;
#pragma unroll 4
    for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < count; i += size_t(gridDim.x) * blockDim.x) {
        uint4 v = src[i];
        bits ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    if (bits == 0x12345678) *sink = bits;
}

static void suite(const Bench& bench, int cols, int rows) {
    using cub::DeviceReduce;
    const int n = cols * rows;
    const cudaStream_t s = bench.stream;
    Rotation a(n, Fill::Bytes), b(n, Fill::Bytes), c(n, Fill::Bytes), mask(n, Fill::Mask), flat(n, Fill::Constant);
    Rotation rgb(3ull * n, Fill::Bytes), x(4ull * n, Fill::Floats), y(4ull * n, Fill::Floats);
    Rotation out(n, Fill::Bytes), out3(3ull * n, Fill::Bytes), out4(4ull * n, Fill::Bytes);
    size_t room = 64 << 20;
    u8 *scratch, *result, *diff;
    CHECK(cudaMalloc(&scratch, room));
    CHECK(cudaMalloc(&result, 1 << 20));
    CHECK(cudaMalloc(&diff, n));
    int sms;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));

    auto index = thrust::counting_iterator<int>(0);
    auto sum = [&](auto src, auto op, auto zero) {
        CHECK(DeviceReduce::TransformReduce(scratch, room, src, (decltype(zero)*)result, n, cuda::std::plus<>{}, op, zero, s));
    };
    auto extrema = [&](auto op) {
        CHECK(DeviceReduce::TransformReduce(scratch, room, index, (Extrema*)result, n, MergeExtrema{}, op, NO_EXTREMA, s));
    };
    auto histogram = [&](const u8* src) {
        CHECK(cub::DeviceHistogram::HistogramEven(scratch, room, src, (u32*)(result + 1024), 257, 0, 256, n, s));
    };
    auto read = [&](const uint4* src, size_t bytes) { read_all<<<sms * 4, 512, 0, s>>>(src, bytes / 16, (u32*)result); };

    bench.time("read_1B_per_pixel", "limit", [&](int i) { read(a.at<uint4>(i), n); });
    bench.time("read_4B_per_pixel", "limit", [&](int i) { read(x.at<uint4>(i), 4ull * n); });
    bench.time("copy_3B_per_pixel", "limit", [&](int i) {
        CHECK(cub::DeviceTransform::Transform(rgb.at<u32>(i), out3.at<u32>(i), 3ull * n / 4, cuda::std::identity{}, s));
    });
    bench.time("sum_f32", "cub", [&](int i) { CHECK(DeviceReduce::Sum(scratch, room, x.at<float>(i), (float*)result, n, s)); });
    bench.time("count_nonzero_u8", "cub", [&](int i) { sum(mask.at(i), NonZero{}, 0u); });
    bench.time("minmaxloc_masked_u8", "cub", [&](int i) { extrema(MaskedExtremum<u8>{a.at(i), mask.at(i)}); });
    bench.time("minmaxloc_masked_f32", "cub", [&](int i) { extrema(MaskedExtremum<float>{x.at<float>(i), mask.at(i)}); });
    bench.time("hist256_u8_random", "cub", [&](int i) { histogram(a.at(i)); });
    bench.time("hist256_u8_const", "cub", [&](int i) { histogram(flat.at(i)); });
    bench.time("l1_diff_u8", "cub", [&](int i) { sum(thrust::make_zip_iterator(a.at(i), b.at(i)), AbsDiff{}, 0ull); });
    bench.time("l2_diff_f32", "cub", [&](int i) {
        sum(thrust::make_zip_iterator(x.at<float>(i), y.at<float>(i)), SquaredDiff{}, 0.f);
    });
    bench.time("merge_u8x3", "cub", [&](int i) {
        CHECK(cub::DeviceTransform::Transform(cuda::std::tuple{a.at(i), b.at(i), c.at(i)}, out3.at<uchar3>(i), n, Interleave{}, s));
    });
    bench.time("row_sum_f32", "cub", [&](int i) {
        auto starts = thrust::make_transform_iterator(index, RowStart{cols});
        CHECK(cub::DeviceSegmentedReduce::Sum(scratch, room, x.at<float>(i), (float*)result, rows, starts, starts + 1, s));
    });
    bench.time("motion", "cub", [&](int i) {
        CHECK(cub::DeviceTransform::Transform(cuda::std::tuple{rgb.at<uchar3>(i), a.at(i)}, diff, n, GrayDiff{}, s));
        CHECK(cub::DeviceTransform::Transform(diff, out.at(i), n, Moved{}, s));
        extrema(MotionExtremum{diff});
        histogram(diff);
    });
    cudaFree(scratch);
    cudaFree(result);
    cudaFree(diff);
}

int main(int argc, char** argv) { return at_both_sizes(argc, argv, suite); }
