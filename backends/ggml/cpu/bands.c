/* Each frame's energy in each band of a filter bank. See `Native` in engine/compute/host.py.
 *
 * A vector holds one value of each of LANES frames, so a frame's result does not depend on its neighbours.
 */
#include "common.h"

typedef struct { vec real, imaginary; } pair;

/* From transforms of length `done` to those of `done * radix`. `roots` holds exp(-pi i n / size). */
INLINE void combine(const pair *x, pair *y, const float (*roots)[2], int size, int done, int radix) {
    int apart = size / done / radix;
    for (int bin = 0; bin < done * radix; bin++) {
        const pair *terms = x + bin % done * radix * apart;
        float turns[5][2];
        for (int p = 1; p < radix; p++) memcpy(turns[p], roots[2 * apart * p * bin % (2 * size)], sizeof *turns);
        for (int k = 0; k < apart; k++) {
            pair sum = terms[k];
            for (int p = 1; p < radix; p++) {
                const pair *term = terms + p * apart + k;
                sum.real += term->real * turns[p][0] - term->imaginary * turns[p][1];
                sum.imaginary += term->real * turns[p][1] + term->imaginary * turns[p][0];
            }
            y[bin * apart + k] = sum;
        }
    }
}

/* The power at `size` + 1 frequencies, of 2 * `size` real values. `size` has no prime factors but 2 and 5. */
static vec *power_of(pair *x, pair *spare, const float (*roots)[2], int size) {
    for (int done = 1, radix; done < size; done *= radix) {
        if (size / done % 5 == 0) combine(x, spare, roots, size, done, radix = 5);
        else if (size / done % 4 == 0) combine(x, spare, roots, size, done, radix = 4);
        else combine(x, spare, roots, size, done, radix = 2);
        pair *made = spare;
        spare = x, x = made;
    }
    /* The even values went in as real parts and the odd ones as imaginary, and each bin's mirror parts them again. */
    vec *power = (vec *)spare;
    for (int bin = 0; bin <= size; bin++) {
        const pair *a = x + bin % size, *b = x + (size - bin) % size;
        vec odd_real = a->imaginary + b->imaginary, odd_imaginary = b->real - a->real;
        vec real = a->real + b->real + (odd_real * roots[bin][0] - odd_imaginary * roots[bin][1]);
        vec imaginary = a->imaginary - b->imaginary + (odd_real * roots[bin][1] + odd_imaginary * roots[bin][0]);
        power[bin] = (real * real + imaginary * imaginary) / 4;
    }
    return power;
}

static void emphasise(vec *x, int width, float emphasis) {
    vec mean = splat(0), first = x[0]; /* Measured from the first value, so that a constant becomes exactly zero. */
    for (int i = 0; i < width; i++) mean += x[i] -= first;
    mean /= (float)width;
    for (int i = width - 1; i >= 0; i--) x[i] = (x[i] - mean) - emphasis * (x[MAX(i - 1, 0)] - mean);
}

void band_energies(const float *samples, const float *window, const float (*roots)[2], const float *filters, float *out,
                   int frames, int hop, int width, int fft_size, int bands, float emphasis) {
    vec *x = (vec *)scratch(2 * fft_size * LANES + 2 * bands);
    /* A band is a few neighbouring frequencies. */
    word *firsts = (word *)(x + 2 * fft_size), *stops = firsts + bands;
    memset(firsts, 0, 2 * bands * sizeof(word));
    for (int bin = 0; bin <= fft_size / 2; bin++) {
        for (int band = 0; band < bands; band++) {
            firsts[band] += !stops[band] & !filters[bin * bands + band];
            stops[band] = filters[bin * bands + band] ? bin + 1 : stops[band];
        }
    }
    for (int64_t first = 0; first < frames; first += LANES) {
        int count = MIN(LANES, frames - first);
        for (int lane = 0; lane < LANES; lane++) {
            const float *frame = samples + (first + MIN(lane, count - 1)) * hop;
            for (int i = 0; i < width; i++) ((float *)(x + i))[lane] = frame[i];
        }
        if (emphasis) emphasise(x, width, emphasis);
        for (int i = 0; i < width; i++) x[i] *= window[i];
        memset(x + width, 0, (fft_size - width) * sizeof(vec));
        const vec *power = power_of((pair *)x, (pair *)(x + fft_size), roots, fft_size / 2);
        for (int band = 0; band < bands; band++) {
            vec sum = splat(0);
            for (int bin = firsts[band]; bin < stops[band]; bin++) sum += power[bin] * filters[bin * bands + band];
            for (int lane = 0; lane < count; lane++) out[(first + lane) * bands + band] = sum[lane];
        }
    }
    free(x);
}
