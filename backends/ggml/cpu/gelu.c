/* The exact GELU, a vector at a time. */
#include "common.h"

/* With erfc from Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
INLINE vec gelu_of(vec x) {
    vec z = (vec)((ivec)x & INT32_MAX) * 0.70710678f;
    vec t = 1 / (1 + 0.3275911f * z);
    vec series = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    vec tail = 0.5f * series * exp_negative(-z * z);
    return x * choose(x > 0, 1 - tail, tail);
}

/* The source is dense. */
void gelu(tensor *result, int thread, int threads, void *unused) {
    const float *in = (const float *)result->src[0]->data;
    float *out = (float *)result->data;
    int64_t count = result->ne[0] * result->ne[1] * result->ne[2] * result->ne[3], whole = count / LANES;
    for (int64_t i = whole * thread / threads; i < whole * (thread + 1) / threads; i++) {
        ((vec *)out)[i] = gelu_of(((const vec *)in)[i]);
    }
    for (int64_t i = whole * LANES; thread == 0 && i < count; i++) out[i] = gelu_of(splat(in[i]))[0];
}
