/* Linear maps of a few rows by Q8_0 weights, which are read once and as they lie. For x86 only.
 *
 * The rows are rounded to 16-bit integers, each with one unit, so that only the weights have a scale in each block.
 */
#include "narrow.h"
#ifdef __AVX2__

enum { BLOCK = 32, AT_ONCE = 4, AHEAD_BYTES = 1024 };

typedef struct { uint16_t scale; int8_t values[BLOCK]; } block;

static float round_row(const float *values, __m256i *rounded, int64_t count) {
    float unit = unit_for(sum_of_squares(values, count));
    for (int64_t i = 0; i < count; i += 16) {
        __m256i low = _mm256_cvtps_epi32(_mm256_loadu_ps(values + i) * (1 / unit));
        __m256i high = _mm256_cvtps_epi32(_mm256_loadu_ps(values + i + 8) * (1 / unit));
        rounded[i / 16] = _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xd8);
    }
    return unit;
}

INLINE __m128 totals(const __m256 sums[AT_ONCE]) {
    __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

/* Two rows of weights by `count` rounded rows. */
INLINE void multiply(const block *const weights[2], const __m256i *x, int64_t blocks, int count, __m128 found[2]) {
    __m256 sums[2][AT_ONCE] = {{{0}}};
    for (int64_t b = 0; b < blocks; b++) {
#pragma GCC unroll 2
        for (int side = 0; side < 2; side++) {
            const block *w = weights[side] + b;
            __builtin_prefetch((const char *)w + AHEAD_BYTES);
            __m256 scale = _mm256_cvtph_ps(_mm_set1_epi16(w->scale));
            __m256i low = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)w->values));
            __m256i high = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)w->values + 1));
#pragma GCC unroll 4
            for (int r = 0; r < count; r++) {
                const __m256i *pair = x + 2 * (r * blocks + b);
                __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(low, pair[0]), _mm256_madd_epi16(high, pair[1]));
                sums[side][r] += _mm256_cvtepi32_ps(sum) * scale;
            }
        }
    }
    found[0] = totals(sums[0]), found[1] = totals(sums[1]);
}

/* Sources: dense rows [T, C], weights [N, C], and maybe a bias [N]. The result is [T, N]. */
void few_rows(tensor *result, int thread, int threads, void *unused) {
    const tensor *x = result->src[0], *weights = result->src[1], *bias = result->src[2];
    int64_t depth = weights->ne[0], blocks = depth / BLOCK, outputs = weights->ne[1], count = x->ne[1];
    float *memory = scratch(count * (depth / 2 + 1)), *units = memory + count * depth / 2;
    __m256i *rounded = (__m256i *)memory;
    for (int64_t r = 0; r < count; r++) {
        units[r] = round_row((const float *)row_of(x, r, 0, 0), rounded + 2 * r * blocks, depth);
    }
    /* A core draws more from memory along two distant streams than along one. */
    int64_t start = outputs * thread / threads, stop = outputs * (thread + 1) / threads, half = (stop - start) / 2;
    for (int64_t n = start; n < stop - half; n++) {
        int64_t at[2] = {n, n + half};
        const block *pair[2] = {(const block *)row_of(weights, n, 0, 0), (const block *)row_of(weights, n + half, 0, 0)};
        for (int64_t first = 0; first < count; first += AT_ONCE) {
            const __m256i *rows = rounded + 2 * first * blocks;
            __m128 found[2];
            switch (count - first) {
                case 1: multiply(pair, rows, blocks, 1, found); break;
                case 2: multiply(pair, rows, blocks, 2, found); break;
                case 3: multiply(pair, rows, blocks, 3, found); break;
                default: multiply(pair, rows, blocks, 4, found);
            }
            for (int side = 0; side < 2; side++) {
                float offset = bias ? ((const float *)bias->data)[at[side]] : 0;
                for (int64_t r = first; r < MIN(first + AT_ONCE, count); r++) {
                    ((float *)result->data)[r * outputs + at[side]] = found[side][r - first] * units[r] + offset;
                }
            }
        }
    }
    free(memory);
}
#endif
