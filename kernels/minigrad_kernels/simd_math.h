/* Part of simd.h: arithmetic in double precision, and exp and log. */

/* ---- A `wide` holds a vector's lanes as doubles. For float32, that takes two registers. ---- */

#if REAL_BYTES == 8 || LANES == 1
#define PARTS 1
#define EACH_PART_LANE EACH_LANE
#elif LANES == 16
#define PARTS 2
#define EACH_PART_LANE EACH_8
#elif LANES == 8
#define PARTS 2
#define EACH_PART_LANE EACH_4
#else
#define PARTS 2
#define EACH_PART_LANE EACH_2
#endif
#define PART_LANES (LANES / PARTS)
#define FOR_PARTS for (int i = 0; i < PARTS; i++)

VECTOR_OF(wide_real, wide_part, PART_LANES);
VECTOR_OF(int64_t, part_ints, PART_LANES);
typedef struct { wide_part part[PARTS]; } wide;
#define PICK_PART(a, b, f) SHUFFLE(a, b, part_ints, EACH_PART_LANE(f))

PRIMITIVE wide wide_splat(wide_real value) {
    wide_part part = {EACH_PART_LANE(SAME)};
    wide w;
    FOR_PARTS w.part[i] = part;
    return w;
}
PRIMITIVE wide plus(wide a, wide b) { FOR_PARTS a.part[i] += b.part[i]; return a; }
PRIMITIVE wide minus(wide a, wide b) { FOR_PARTS a.part[i] -= b.part[i]; return a; }
PRIMITIVE wide times(wide a, wide b) { FOR_PARTS a.part[i] *= b.part[i]; return a; }
PRIMITIVE wide over(wide a, wide b) { FOR_PARTS a.part[i] /= b.part[i]; return a; }
PRIMITIVE wide_real wide_lane(wide w, int i) {
    return LANE(w.part[i / PART_LANES], i % PART_LANES);
}

PRIMITIVE wide widen(vec v) {
    wide w;
#if PARTS == 2 && defined(HAS_AVX512)
    w.part[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(v));
    w.part[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(v, 1));
#elif PARTS == 2 && defined(HAS_AVX2)
    w.part[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(v));
    w.part[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1));
#else
    VECTOR_OF(wide_real, doubles, LANES);
    doubles all = CONVERT(v, doubles);
    memcpy(&w, &all, sizeof w);
#endif
    return w;
}

PRIMITIVE vec narrow(wide w) {
#if PARTS == 2 && defined(HAS_AVX512)
    __m512 low = _mm512_castps256_ps512(_mm512_cvtpd_ps(w.part[0]));
    return _mm512_insertf32x8(low, _mm512_cvtpd_ps(w.part[1]), 1);
#elif PARTS == 2 && defined(HAS_AVX2)
    __m256 low = _mm256_castps128_ps256(_mm256_cvtpd_ps(w.part[0]));
    return _mm256_insertf128_ps(low, _mm256_cvtpd_ps(w.part[1]), 1);
#else
    VECTOR_OF(wide_real, doubles, LANES);
    doubles all;
    memcpy(&all, &w, sizeof w);
    return CONVERT(all, vec);
#endif
}

PRIMITIVE wide load_wide(const wide_real *p, ptrdiff_t count) {
    wide_real some[LANES] = {0};
    if (count < LANES) p = (const wide_real *)memcpy(some, p, count * sizeof *p);
    wide w;
    FOR_PARTS memcpy(&w.part[i], p + i * PART_LANES, sizeof w.part[i]);
    return w;
}

PRIMITIVE void store_wide(wide_real *p, wide w, ptrdiff_t count) {
    wide_real all[LANES];
    FOR_PARTS memcpy(all + i * PART_LANES, &w.part[i], sizeof w.part[i]);
    for (int i = 0; i < count && i < LANES; i++) p[i] = all[i];
}

PRIMITIVE wide keep_first(wide w, ptrdiff_t count) {
#if LANES > 1
    part_ints numbers = {EACH_PART_LANE(ITSELF)};
    if (count < LANES) FOR_PARTS {
        part_ints kept = (part_ints)(numbers < (int64_t)count - i * PART_LANES);
        w.part[i] = (wide_part)((part_ints)w.part[i] & kept);
    }
#endif
    return w;
}

/* Lane k of a shifted part is lane k - by, or a zero. */
#define UP_1(i) (i < 1 ? PART_LANES : i - 1)
#define UP_2(i) (i < 2 ? PART_LANES : i - 2)
#define UP_4(i) (i < 4 ? PART_LANES : i - 4)
#define LAST(i) PART_LANES - 1

PRIMITIVE wide running_sum(wide w, wide *before) {
    wide_part zero = wide_splat(0).part[0], carry = before->part[0];
    FOR_PARTS {
        wide_part sums = w.part[i];
        if (PART_LANES > 1) sums += PICK_PART(sums, zero, UP_1);
        if (PART_LANES > 2) sums += PICK_PART(sums, zero, UP_2);
        if (PART_LANES > 4) sums += PICK_PART(sums, zero, UP_4);
        w.part[i] = carry + sums;
        carry += PICK_PART(sums, sums, LAST);
    }
    FOR_PARTS before->part[i] = carry;
    return w;
}

PRIMITIVE wide_real wide_sum_lanes(wide w) {
    wide_part part = PARTS == 2 ? w.part[0] + w.part[PARTS - 1] : w.part[0];
    wide_real total = LANE(part, 0);
    for (int i = 1; i < PART_LANES; i++) total += LANE(part, i);
    return total;
}

/* ---- Functions of every lane. ---- */

#ifndef MINIGRAD_INT64
PRIMITIVE vec vsqrt(vec v) {
#define ROOT(i) (REAL_BYTES == 4 ? sqrtf((float)LANE(v, i)) : (real)sqrt(LANE(v, i)))
    return ON_X86(sqrt, (v), (vec){EACH_LANE(ROOT)});
}

/* exp(x) = 2^n * exp(r), where n is the whole number nearest x / ln 2, and r = x - n ln 2 is so
   small that a few terms of exp's Taylor series are exact. Each step waits for the one before, so
   several vectors, taken in step, cost little more than one. */
#define GROUP 4
#define FOR_EACH for (int i = 0; i < count; i++)
PRIMITIVE void exp_each(vec *x, int count) {
    const int single = REAL_BYTES == 4, fraction = single ? 23 : 52, bias = single ? 127 : 1023;
    static const double inverse_factorial[] = {
        1., 1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
        1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    const int terms = single ? 7 : 13;
    /* Adding 1.5 * 2^fraction rounds to a whole number, and leaves that in the lowest bits. */
    vec rounder = splat((real)(1.5 * (double)(1ull << fraction)));
    vec r[GROUP], rounded[GROUP], series[GROUP];
    ints vanishes[GROUP];

    FOR_EACH vanishes[i] = greater(splat(single ? -104 : -746), x[i]);
    FOR_EACH r[i] = where(vanishes[i], splat(0), smaller(splat(single ? 89 : 710), x[i]));
    FOR_EACH rounded[i] = r[i] * (real)1.4426950408889634 + rounder;
    /* ln 2 in two pieces. The first is short, so that n times it is exact. */
    FOR_EACH r[i] -= (rounded[i] - rounder) * (real)0.693145751953125;
    FOR_EACH r[i] -= (rounded[i] - rounder) * (real)1.4286068203094173e-06;

    /* Two terms at a time, which halves the wait. */
#define PAIR(k) (r[i] * (real)inverse_factorial[k + 1] + (real)inverse_factorial[k])
    FOR_EACH series[i] = PAIR(terms - 1);
    for (int k = terms - 3; k >= 0; k -= 2)
        FOR_EACH series[i] = series[i] * (r[i] * r[i]) + PAIR(k);

    /* 2^n, written into the exponent bits in two halves, as n may lie beyond their range. */
    FOR_EACH {
        bits both = as_bits(rounded[i]) - as_bits(rounder) + 2 * bias, half = both >> 1;
        vec result = series[i] * from_bits(half << fraction) * from_bits((both - half) << fraction);
        x[i] = where(vanishes[i], splat(0), result);
    }
}
PRIMITIVE vec vexp(vec x) { exp_each(&x, 1); return x; }

/* log(1 + t), for t >= 0 or t = -1. With 1 + t = 2^n * m and m near 1, that is n ln 2 + log m, and
   log m = 2 (s + s^3 / 3 + s^5 / 5 + ...) for s = (m - 1) / (m + 1). */
PRIMITIVE vec vlog1p(vec t) {
    const int single = REAL_BYTES == 4, fraction = single ? 23 : 52;
    vec u = t + 1, whole = splat((real)(double)(1ull << fraction));
    bits exponent = (as_bits(u) - as_bits(splat((real)0.7071067811865476))) >> fraction;
    vec n = from_bits(exponent | as_bits(whole)) - whole;
    vec m = from_bits(as_bits(u) - (exponent << fraction)), s = (m - 1) / (m + 1);
    vec series = splat(0);
    for (int k = single ? 9 : 21; k > 0; k -= 2) series = series * (s * s) + (real)(2. / k);
    vec lost = (t - (u - 1)) / u; /* what rounding 1 + t dropped */
    vec result = n * (real)0.6931471805599453 + (s * series + lost);
    return where(equal(u, splat(0)), splat(LOWEST), where(equal(u, splat(HIGHEST)), u, result));
}
#endif
