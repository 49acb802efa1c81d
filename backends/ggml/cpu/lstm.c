/* The recurrence of one LSTM over one sequence. See `Native` in engine/compute/host.py. */
#include "common.h"

enum { STRIP = 8 }; /* Vectors of sums that stay in registers. */

INLINE vec logistic(vec x) {
    vec small = exp_negative(choose(x > 0, -x, x));
    return choose(x > 0, splat(1), small) / (1 + small);
}

INLINE vec squashed(vec x) { return 2 * logistic(2 * x) - 1; }

void lstm(const vec *inputs, const vec *weights, const float *hidden, vec *cell, vec *outputs, int steps, int width) {
    int64_t gate = width / LANES, row = 4 * gate;
    /* Each strip's weights lie together and aligned, since every step reads them all. */
    vec *packed = (vec *)scratch((width + 1) * row * LANES), *sums = packed + width * row;
    for (int64_t first = 0; first < row; first += STRIP) {
        for (int64_t k = 0; k < width; k++) {
            memcpy(packed + first * width + k * STRIP, weights + k * row + first, STRIP * sizeof(vec));
        }
    }
    for (int step = 0; step < steps; step++, inputs += row, outputs += gate) {
        for (int64_t first = 0; first < row; first += STRIP) {
            const vec *w = packed + first * width, *x = inputs + first;
            vec a = x[0], b = x[1], c = x[2], d = x[3], e = x[4], f = x[5], g = x[6], h = x[7];
            for (int64_t k = 0; k < width; k++, w += STRIP) {
                vec by = splat(hidden[k]);
                a += by * w[0], b += by * w[1], c += by * w[2], d += by * w[3];
                e += by * w[4], f += by * w[5], g += by * w[6], h += by * w[7];
            }
            vec *out = sums + first;
            out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = h;
        }
        for (int64_t i = 0; i < gate; i++) {
            cell[i] = cell[i] * logistic(sums[gate + i]) + logistic(sums[i]) * squashed(sums[2 * gate + i]);
            outputs[i] = squashed(cell[i]) * logistic(sums[3 * gate + i]);
        }
        hidden = (const float *)outputs;
    }
    free(packed);
}
