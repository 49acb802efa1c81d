/* When each token was said. engine/families/whisper/timing.py has the same in NumPy. */
#include "common.h"

enum { SMOOTHING_ROWS = 7, STRIP = 4 };

/* One token's share of attention on each row. `keys` is [size, vectors]; `hidden` rules out the rows of padding. */
static void attend(const float *query, const vec *keys, const vec *hidden, vec *shares, int size, int vectors) {
    vec high = splat(-INFINITY), total = splat(0);
    float scale = 1 / sqrtf(size);
    for (int at = 0; at < vectors; at += STRIP) {
        vec sums[STRIP] = {0};
        for (int k = 0; k < size; k++) {
            for (int i = 0; i < STRIP; i++) sums[i] += query[k] * keys[at * size + k * STRIP + i];
        }
        for (int i = 0; i < STRIP; i++) high = LARGER(high, shares[at + i] = sums[i] * scale + hidden[at + i]);
    }
    float highest = largest_lane(high);
    for (int at = 0; at < vectors; at++) total += shares[at] = exp_negative(shares[at] - highest);
    float share = 1 / sum_lanes(total);
    for (int at = 0; at < vectors; at++) shares[at] *= share;
}

/* Adds each token's shares, standardised over the tokens. */
static void add_standardised(vec *totals, vec *shares, int tokens, int vectors) {
    for (int at = 0; at < vectors; at++) {
        vec mean = splat(0), squares = splat(0), factor;
        for (int n = 0; n < tokens; n++) mean += shares[n * vectors + at];
        mean /= (float)tokens;
        for (int n = 0; n < tokens; n++) {
            vec centred = shares[n * vectors + at] -= mean;
            squares += centred * centred;
        }
        for (int i = 0; i < LANES; i++) factor[i] = 1 / (sqrtf(squares[i] / tokens) + 1e-12f);
        for (int n = 0; n < tokens; n++) totals[n * vectors + at] += shares[n * vectors + at] * factor;
    }
}

/* Of the values from each of LANES places on. One that is not a number counts as zero. */
INLINE vec median(const float *values) {
    vec x[SMOOTHING_ROWS];
    for (int i = 0; i < SMOOTHING_ROWS; i++) {
        vec own = *(const vec *)(values + i);
        x[i] = choose(own == own, own, splat(0));
    }
    for (int last = SMOOTHING_ROWS - 1; last >= SMOOTHING_ROWS / 2; last--) {
        for (int i = 0; i < last; i++) {
            vec low = choose(x[i] < x[last], x[i], x[last]);
            x[last] = LARGER(x[i], x[last]), x[i] = low;
        }
    }
    return x[SMOOTHING_ROWS / 2];
}

/* From queries [tokens, heads, size] and keys [rows, heads, size] to [tokens, rows]. */
void attention_map(const float *queries, const float *keys, float *out, int tokens, int rows, int heads, int size) {
    int vectors = CEIL_DIV(rows, STRIP * LANES) * STRIP, wide = vectors * LANES, reach = SMOOTHING_ROWS / 2;
    float *totals = scratch((2 * tokens + size + 1) * wide + 2 * reach), *shares = totals + tokens * wide;
    float *packed = shares + tokens * wide, *line = packed + size * wide;
    memset(totals, 0, tokens * wide * sizeof(float));
    for (int row = 0; row < wide; row++) line[row] = row < rows ? 0 : -INFINITY;
    for (int head = 0; head < heads; head++) {
        for (int row = 0; row < wide; row++) {
            const float *key = keys + (MIN(row, rows - 1) * heads + head) * size;
            int within = row % (STRIP * LANES);
            for (int k = 0; k < size; k++) packed[(row - within) * size + k * STRIP * LANES + within] = key[k];
        }
        for (int n = 0; n < tokens; n++) {
            const float *query = queries + (n * heads + head) * size;
            attend(query, (vec *)packed, (vec *)line, (vec *)(shares + n * wide), size, vectors);
        }
        add_standardised((vec *)totals, (vec *)shares, tokens, vectors);
    }
    for (int n = 0; n < tokens; n++) {
        for (int row = -reach; row < wide + reach; row++) line[reach + row] = totals[n * wide + MAX(0, MIN(row, rows - 1))];
        for (int at = 0; at < vectors; at++) ((vec *)shares)[at] = median(line + at * LANES);
        memcpy(out + n * rows, shares, rows * sizeof(float));
    }
    free(totals);
}

/* Dynamic time warping over `affinity` [tokens, rows]. */
void first_rows(const float *affinity, int32_t *firsts, int tokens, int rows) {
    /* For each token and row: the worth of being in it there, and the row at which it was best entered. */
    double *bests = (double *)scratch(3 * tokens * rows);
    word *entered = (word *)(bests + tokens * rows);
    for (int n = 0; n < tokens; n++) {
        double running = 0, best_entry = n ? -INFINITY : 0, *own = bests + n * rows;
        for (int row = 0, first = 0; row < rows; row++) {
            running += affinity[n * rows + row];
            if (n) {
                const double *before = own - rows + row;
                double entry = affinity[n * rows + row] - running + (row ? MAX(before[0], before[-1]) : before[0]);
                if (entry > best_entry) best_entry = entry, first = row;
            }
            own[row] = running + best_entry, entered[n * rows + row] = first;
        }
    }
    for (int n = tokens - 1, last = rows - 1; n >= 0; n--) {
        int first = firsts[n] = entered[n * rows + last];
        last = first - (first > 0 && bests[(n - 1) * rows + first - 1] >= bests[(n - 1) * rows + first]);
    }
    free(bests);
}
