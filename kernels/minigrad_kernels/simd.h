/* Vectors: everything in minigrad that depends on the processor. simd.pxd documents each name.

   A `vec` is LANES numbers side by side in one register. GCC and clang let + - * / work on it, lane
   by lane, for any instruction set. For other compilers a vector is one number, and LANES is 1. */
#ifndef MINIGRAD_SIMD_H
#define MINIGRAD_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* ---- The number type. Each kernel is compiled once for each. ---- */

#if defined(MINIGRAD_INT64)
typedef int64_t real, wide_real, lane_int;
typedef uint64_t lane_bits;
#define REAL_BYTES 8
#define HIGHEST INT64_MAX
#define LOWEST INT64_MIN
#else
#if defined(MINIGRAD_FLOAT64)
typedef double real;
typedef int64_t lane_int;
typedef uint64_t lane_bits;
#define REAL_BYTES 8
#else
typedef float real;
typedef int32_t lane_int;
typedef uint32_t lane_bits;
#define REAL_BYTES 4
#endif
typedef double wide_real;
#define HIGHEST ((real)INFINITY)
#define LOWEST (-HIGHEST)
#endif

/* ---- The vector types. ---- */

#if !defined(__GNUC__) || defined(MINIGRAD_PLAIN_C)
#define VECTOR_BYTES REAL_BYTES
#elif defined(VECTOR_BYTES) /* given, to try out another processor's width on this one */
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define HAS_AVX512
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define HAS_AVX2
#else
#define VECTOR_BYTES 16
#endif
#define LANES (VECTOR_BYTES / REAL_BYTES)

/* The register tile of a matrix product: as many running sums as the registers can hold. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define TILE_ROWS 8
#else
#define TILE_ROWS 4
#endif
#define TILE_VECTORS 3

#if LANES == 1
#define PRIMITIVE static inline
#define VECTOR_OF(type, name, lanes) typedef type name
#define LANE(v, i) (v)
#define CONVERT(v, type) ((type)(v))
#else
#define PRIMITIVE static inline __attribute__((always_inline))
#define VECTOR_OF(type, name, lanes) typedef type name __attribute__((vector_size((lanes) * sizeof(type))))
#define LANE(v, i) (v)[i]
#define CONVERT(v, type) __builtin_convertvector(v, type)
#endif

VECTOR_OF(real, vec, LANES);
VECTOR_OF(lane_int, ints, LANES);
VECTOR_OF(lane_bits, bits, LANES);

#if defined(HAS_AVX512) || defined(HAS_AVX2)
#include <immintrin.h>
#if REAL_BYTES == 4
#define X86(name) name##_ps
#else
#define X86(name) name##_pd
#endif
#endif

/* EACH(8, f) is f(0), f(1), ... f(7). SHUFFLE builds a vector from those lanes of a and b. */
#define EACH_1(f) f(0)
#define EACH_2(f) f(0), f(1)
#define EACH_4(f) EACH_2(f), f(2), f(3)
#define EACH_8(f) EACH_4(f), f(4), f(5), f(6), f(7)
#define EACH_16(f) EACH_8(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#if LANES == 16
#define EACH_LANE EACH_16
#elif LANES == 8
#define EACH_LANE EACH_8
#elif LANES == 4
#define EACH_LANE EACH_4
#elif LANES == 2
#define EACH_LANE EACH_2
#else
#define EACH_LANE EACH_1
#endif
#if LANES == 1
#define SHUFFLE(a, b, index_type, index) ((index) ? (b) : (a))
#elif defined(__clang__)
#define SHUFFLE(a, b, index_type, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, index_type, ...) __builtin_shuffle(a, b, (index_type){__VA_ARGS__})
#endif
#define PICK(a, b, f) SHUFFLE(a, b, ints, EACH_LANE(f))

/* ---- Making, comparing and choosing. ---- */

#define SAME(i) value
#define ITSELF(i) i
PRIMITIVE vec splat(real value) { vec v = {EACH_LANE(SAME)}; return v; }
PRIMITIVE ints splat_int(lane_int value) { ints v = {EACH_LANE(SAME)}; return v; }
PRIMITIVE bits splat_bits(lane_bits value) { bits v = {EACH_LANE(SAME)}; return v; }
PRIMITIVE bits as_bits(vec v) { bits b; memcpy(&b, &v, sizeof b); return b; }
PRIMITIVE vec from_bits(bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }
PRIMITIVE real lane(vec v, int i) { return LANE(v, i); }
PRIMITIVE lane_int int_lane(ints v, int i) { return LANE(v, i); }

/* A comparison gives all ones in the lanes where it holds. Plain C gives 1, so negate that. */
#define MASK(test) (LANES == 1 ? -(ints)(test) : (ints)(test))
#define greater(a, b) MASK((a) > (b))
#define at_least(a, b) MASK((a) >= (b))
#define equal(a, b) MASK((a) == (b))
PRIMITIVE ints is_nan(vec v) { return MASK(v != v); }
PRIMITIVE ints first_lanes(ptrdiff_t count) {
    ints numbers = {EACH_LANE(ITSELF)};
    return greater(splat_int((lane_int)count), numbers);
}
PRIMITIVE ints where_int(ints mask, ints a, ints b) { return (a & mask) | (b & ~mask); }
PRIMITIVE vec where(ints mask, vec a, vec b) {
    return from_bits((bits)where_int(mask, (ints)as_bits(a), (ints)as_bits(b)));
}
PRIMITIVE vec larger(vec a, vec b) { return where(greater(a, b), a, b); }

/* ---- Loads and stores. None touches memory beyond the `count` numbers that it is given. ---- */

/* Copy fewer than 64 bytes in pieces of fixed size, which need no loop and no call. */
PRIMITIVE void copy_few(void *to, const void *from, size_t bytes, size_t least, size_t below) {
    size_t done = 0;
#define COPY_PIECE(size) \
    if (size >= least && size < below && (bytes & size)) \
        memcpy((char *)to + done, (const char *)from + done, size), done += size;
    COPY_PIECE(32) COPY_PIECE(16) COPY_PIECE(8) COPY_PIECE(4) COPY_PIECE(2) COPY_PIECE(1)
}

PRIMITIVE vec load(const real *p) { vec v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE void store(real *p, vec v) { memcpy(p, &v, sizeof v); }

/* Left alone, GCC loads a vector afresh for each use, when loads are what a tile is short of. */
PRIMITIVE vec in_register(vec v) {
#if defined(HAS_AVX512) || defined(HAS_AVX2)
    __asm__("" : "+v"(v));
#endif
    return v;
}

PRIMITIVE vec load_part(const real *p, ptrdiff_t count) {
    if (count >= LANES) return load(p);
#if defined(HAS_AVX512)
    return (vec)X86(_mm512_maskz_loadu)((1u << count) - 1, p);
#elif defined(HAS_AVX2)
    return (vec)X86(_mm256_maskload)(p, (__m256i)first_lanes(count));
#else
#define IF_THERE(i) (i < count ? p[i] : 0)
    vec v = {EACH_LANE(IF_THERE)};
    return v;
#endif
}

PRIMITIVE vec load_or(const real *p, ptrdiff_t count, real fill) {
    return count >= LANES ? load(p) : where(first_lanes(count), load_part(p, count), splat(fill));
}

PRIMITIVE void store_part(real *p, vec v, ptrdiff_t count) {
    if (count >= LANES) { store(p, v); return; }
#if defined(HAS_AVX512)
    X86(_mm512_mask_storeu)(p, (1u << count) - 1, v);
#else /* AVX2 has a masked store, but it is very slow on many AMD processors. */
    real spilled[LANES];
    store(spilled, v);
    copy_few(p, spilled, count * REAL_BYTES, REAL_BYTES, VECTOR_BYTES);
#endif
}

PRIMITIVE void add_part(real *p, vec v, ptrdiff_t count) {
    store_part(p, load_part(p, count) + v, count);
}

/* Every `gap`-th number. A gap of 2, the usual stride, is two whole loads and one shuffle. */
#define EVEN(i) 2 * i
#define LOW_SPREAD(i) (i % 2 ? LANES : i / 2)
#define HIGH_SPREAD(i) (i % 2 ? LANES : (LANES + i) / 2)

PRIMITIVE vec load_every(const real *p, ptrdiff_t gap, ptrdiff_t count) {
    if (gap == 1) return load_part(p, count);
    if (gap == 2) {
        ptrdiff_t span = 2 * count - 1;
        vec low = load_part(p, span);
        vec high = span > LANES ? load_part(p + LANES, span - LANES) : splat(0);
        return PICK(low, high, EVEN);
    }
#define STRIDED(i) (i < count ? p[i * gap] : 0)
    vec v = {EACH_LANE(STRIDED)};
    return v;
}

PRIMITIVE void store_every(real *p, ptrdiff_t gap, vec v, ptrdiff_t count) {
    if (gap == 1) store_part(p, v, count);
    else for (int i = 0; i < count; i++) p[i * gap] = LANE(v, i);
}

PRIMITIVE void add_every(real *p, ptrdiff_t gap, vec v, ptrdiff_t count) {
    if (gap == 1) {
        add_part(p, v, count);
    } else if (gap == 2) { /* the numbers in between get + 0 */
        ptrdiff_t span = 2 * count - 1;
        add_part(p, PICK(v, splat(0), LOW_SPREAD), span);
        if (span > LANES) add_part(p + LANES, PICK(v, splat(0), HIGH_SPREAD), span - LANES);
    } else {
        for (int i = 0; i < count; i++) p[i * gap] += LANE(v, i);
    }
}

/* Small whole numbers, which memory holds in 1 or 4 bytes each. */
VECTOR_OF(uint8_t, small_bytes, LANES);
VECTOR_OF(int32_t, small_words, LANES);

PRIMITIVE ints load_ints(const void *p, int size, ptrdiff_t count) {
    if (count < LANES) {
#define SMALL(i) (i >= count ? 0 : size == 1 ? ((const uint8_t *)p)[i] : ((const int32_t *)p)[i])
        ints v = {EACH_LANE(SMALL)};
        return v;
    }
#define BYTE(i) ((const uint8_t *)p)[i]
#define WORD_AT(i) ((const int32_t *)p)[i]
    if (size == 1) { ints v = {EACH_LANE(BYTE)}; return v; }
    ints v = {EACH_LANE(WORD_AT)};
    return v;
}

PRIMITIVE void store_ints(void *p, int size, ints v, ptrdiff_t count) {
    small_words words = CONVERT(v, small_words);
#if defined(HAS_AVX2) && REAL_BYTES == 4 /* GCC would narrow these one lane at a time */
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
    __m128i bytes = _mm_packus_epi16(shorts, shorts);
#else
    small_bytes bytes = CONVERT(v, small_bytes);
#endif
    if (size == 1 && count >= LANES) memcpy(p, &bytes, LANES);
    else if (size == 1) copy_few(p, &bytes, count, 1, LANES);
    else if (count >= LANES) memcpy(p, &words, 4 * LANES);
    else copy_few(p, &words, 4 * count, 4, 4 * LANES);
}

/* ---- Across the lanes. Each step combines lanes that are 8, 4, 2 and then 1 apart. ---- */

#define BY_8(i) (i ^ 8) % LANES
#define BY_4(i) (i ^ 4) % LANES
#define BY_2(i) (i ^ 2) % LANES
#define BY_1(i) (i ^ 1) % LANES
#define ACROSS(v, combine) \
    if (LANES > 8) v = combine(v, PICK(v, v, BY_8)); \
    if (LANES > 4) v = combine(v, PICK(v, v, BY_4)); \
    if (LANES > 2) v = combine(v, PICK(v, v, BY_2)); \
    if (LANES > 1) v = combine(v, PICK(v, v, BY_1));
#define PLUS(a, b) ((a) + (b))
#define BACKWARDS(i) LANES - 1 - i
PRIMITIVE real sum_lanes(vec v) { ACROSS(v, PLUS) return LANE(v, 0); }
PRIMITIVE real max_lanes(vec v) { ACROSS(v, larger) return LANE(v, 0); }
PRIMITIVE vec reverse_lanes(vec v) { return PICK(v, v, BACKWARDS); }

#include "simd_math.h"
#endif
