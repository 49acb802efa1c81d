/* Linear maps of many rows by quantised weights, in 16-bit integers. */
#include "narrow.h"

/* From dense rows [T, C] to [T rounded up to whole tiles, C / 2 + COLUMNS]: each row's words, then its unit. */
void narrow_rows(tensor *result, int thread, int threads, void *unused) {
    const tensor *x = result->src[0];
    int64_t depth = x->ne[0], count = result->ne[1];
    for (int64_t row = count * thread / threads; row < count * (thread + 1) / threads; row++) {
        float *words = (float *)row_of(result, row, 0, 0);
        words[depth / 2] = narrow_row((const float *)row_of(x, MIN(row, x->ne[1] - 1), 0, 0), words, depth);
    }
}

/* The panel's words are followed by its columns' units, and then by their biases. */
static void pack(float *panel, const tensor *weights, const tensor *bias, int64_t first, to_float widen, float *spare) {
    int64_t depth = weights->ne[0];
    float *units = panel + depth / 2 * COLUMNS;
    const float *rows[4] = {spare, spare + depth, spare + 2 * depth, spare + 3 * depth};
    for (int column = 0; column < COLUMNS; column++) {
        int64_t output = MIN(first + column, weights->ne[1] - 1);
        float *values = spare + column % 4 * depth;
        widen(row_of(weights, output, 0, 0), values, depth);
        units[column] = narrow_row(values, values, depth);
        units[COLUMNS + column] = bias ? ((const float *)bias->data)[output] : 0;
        if (column % 4 == 3) pack_four(panel + column - 3, rows, depth / 2);
    }
}

/* Sources: the result of `narrow_rows`, weights [N, C], and maybe a bias [N]. The result is [T, N]. */
void narrow_product(tensor *result, int thread, int threads, to_float widen) {
    const tensor *x = result->src[0], *weights = result->src[1], *bias = result->src[2];
    int64_t words = weights->ne[0] / 2, outputs = weights->ne[1], count = result->ne[1], stride = x->ne[0];
    int64_t all_panels = CEIL_DIV(outputs, COLUMNS), panel_values = (words + 2) * COLUMNS;
    int64_t first_panel = all_panels * thread / threads, last_panel = all_panels * (thread + 1) / threads;
    int64_t group = CEIL_DIV(GROUP_VALUES, panel_values);
    float *panels = scratch(group * panel_values + 8 * words);
    for (int64_t base = first_panel; base < last_panel; base += group) {
        int64_t packed = MIN(group, last_panel - base);
        for (int64_t p = 0; p < packed; p++) {
            pack(panels + p * panel_values, weights, bias, (base + p) * COLUMNS, widen, panels + group * panel_values);
        }
        for (int64_t row = 0; row < count; row += ROWS) {
            const float *rows = (const float *)row_of(x, row, 0, 0);
            for (int64_t p = 0; p < packed; p++) {
                const float *panel = panels + p * panel_values;
                const vec *units = (const vec *)(panel + words * COLUMNS), *offsets = units + 2;
                int64_t first = (base + p) * COLUMNS;
                tile t;
                multiply_narrow(&t, rows, stride, panel, words);
#pragma GCC unroll 12
                for (int i = 0; i < 2 * ROWS; i++) {
                    vec *sum = &t.sums[i / 2][i % 2];
                    *sum = *sum * rows[i / 2 * stride + words] * units[i % 2] + offsets[i % 2];
                }
                store(&t, (float *)result->data + row * outputs + first, outputs, count - row, outputs - first);
            }
        }
    }
    free(panels);
}
