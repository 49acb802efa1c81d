/* Convolutions and large linear maps, in f32, straight from overlapping windows of the input. */
#include "common.h"

static void pack(float *panel, const tensor *weights, int64_t first, to_float widen, float *spare) {
    int64_t depth = weights->ne[0];
    for (int column = 0; column < COLUMNS; column += 4) {
        const float *rows[4];
        for (int r = 0; r < 4; r++) {
            const char *stored = row_of(weights, MIN(first + column + r, weights->ne[1] - 1), 0, 0);
            if (widen) widen(stored, spare + r * depth, depth);
            rows[r] = widen ? spare + r * depth : (const float *)stored;
        }
        pack_four(panel + column, rows, depth);
    }
}

/* A vocoder's last convolution has one output, which would leave all but one column of a tile idle. */
static void one_output(tensor *result, int64_t start, int64_t stop) {
    const tensor *windows = result->src[0], *bias = result->src[2];
    int64_t vectors = windows->ne[0] / LANES, steps = windows->ne[2];
    for (int64_t row = start; row < stop; row++) {
        const vec *weights = (const vec *)result->src[1]->data;
        vec left = {0}, right = {0};
        for (int64_t tap = 0; tap < windows->ne[1]; tap++, weights += vectors) {
            const vec *x = (const vec *)row_of(windows, tap, row % steps, row / steps);
            for (int64_t i = 0; i < vectors; i += 2) left += x[i] * weights[i], right += x[i + 1] * weights[i + 1];
        }
        ((float *)result->data)[row] = sum_lanes(left + right) + (bias ? *(const float *)bias->data : 0);
    }
}

/* Sources: windows [B, T, taps, C], weights [N, taps * C], and maybe a bias [N]. The result is [B * T, N]. */
void product(tensor *result, int thread, int threads, to_float widen) {
    const tensor *windows = result->src[0], *weights = result->src[1], *bias = result->src[2];
    int64_t width = windows->ne[0], taps = windows->ne[1], steps = windows->ne[2], tap_stride = windows->nb[1] / 4;
    int64_t depth = weights->ne[0], outputs = weights->ne[1], count = steps * windows->ne[3];
    if (outputs == 1 && !widen && width % COLUMNS == 0) {
        one_output(result, count * thread / threads, count * (thread + 1) / threads);
        return;
    }

    /* Threads that share out the rows must each pack every weight, which pays only for many rows. */
    int64_t first_tile = 0, last_tile = CEIL_DIV(count, ROWS), first_panel = 0, last_panel = CEIL_DIV(outputs, COLUMNS);
    if (last_panel < threads || count > 8 * outputs * threads) {
        first_tile = last_tile * thread / threads, last_tile = last_tile * (thread + 1) / threads;
    } else {
        first_panel = last_panel * thread / threads, last_panel = last_panel * (thread + 1) / threads;
    }

    int64_t panel_values = (depth + 1) * COLUMNS; /* The bias follows the weights. */
    int64_t group = MIN(CEIL_DIV(GROUP_VALUES, panel_values), last_panel - first_panel);
    float *panels = scratch(group * panel_values + 4 * depth);
    for (int64_t base = first_panel; base < last_panel; base += group) {
        int64_t packed = MIN(group, last_panel - base);
        for (int64_t p = 0; p < packed; p++) {
            int64_t first = (base + p) * COLUMNS;
            float *panel = panels + p * panel_values, *offsets = panel + depth * COLUMNS;
            pack(panel, weights, first, widen, panels + group * panel_values);
            memset(offsets, 0, 4 * COLUMNS);
            if (bias) memcpy(offsets, bias->data + 4 * first, 4 * MIN(COLUMNS, outputs - first));
        }
        for (int64_t row = first_tile * ROWS; row < last_tile * ROWS; row += ROWS) {
            const float *rows[ROWS];
            for (int r = 0; r < ROWS; r++) {
                uint32_t at = MIN(row + r, count - 1);
                rows[r] = (const float *)row_of(windows, 0, at % (uint32_t)steps, at / (uint32_t)steps);
            }
            for (int64_t p = 0; p < packed; p++) {
                const float *panel = panels + p * panel_values;
                const vec *offsets = (const vec *)(panel + depth * COLUMNS);
                int64_t first = (base + p) * COLUMNS;
                tile t;
#pragma GCC unroll 6
                for (int r = 0; r < ROWS; r++) t.sums[r][0] = offsets[0], t.sums[r][1] = offsets[1];
                for (int64_t tap = 0; tap < taps; tap++) {
                    accumulate(&t, rows, tap * tap_stride, panel + tap * width * COLUMNS, width);
                }
                store(&t, (float *)result->data + row * outputs + first, outputs, count - row, outputs - first);
            }
        }
    }
    free(panels);
}

/* For the host. */
int tile_rows(void) { return ROWS; }
int tile_columns(void) { return COLUMNS; }
