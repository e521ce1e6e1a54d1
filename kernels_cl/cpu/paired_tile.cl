// A register tile of ROWS x VECTORS vectors, for a processor that adds in other units than it multiplies in. As
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1,
// and the last two terms are a row's and a column's own, three products take two multiply-adds and two additions.
// The sum's thirds supply a0, a1 and the plain a2. It is a function of its own, as PoCL then compiles it only once.
// With two TERMS it takes half a panel in twins: each column has two lanes, for neighbouring steps.
#define RESULTS (VECTORS / TERMS)
#if TERMS == 1
#define SPREAD(pointer) ((float16)*(pointer))
#define JOINED(sums, v) (sums)[v]
#else
#define SPREAD(pointer) as_float16((long8)as_long(vload2(0, pointer)))
#define JOINED(sums, v) (float16)(TWINS_JOINED((sums)[0], float16, 8), TWINS_JOINED((sums)[1], float16, 8))
#endif

// Takes each vector of sums that is too small or not finite again, as plain products.
OUTLINED void JOIN(NAME, _mend)(float16* sums, float least, SPACE const float* left, global const float16* panel,
                                long third) {
  ROLLED for (long i = 0; i < ROWS * RESULTS; ++i) {
    const float16 size = fabs(sums[i]);
    if (!ANY_OF_16(!(size > least && size < INFINITY))) continue;
    SPACE const float* const row = left + FIRST_BLOCK + i / RESULTS * 16;
    global const float16* b = panel + i % RESULTS;
    float16 parts[3][TERMS] = {0};
    ROLLED for (ulong k = 0; k < third; k += TERMS, b += 3 * VECTORS) UNROLL(part, 3) UNROLL(v, TERMS) {
      parts[part][v] += SPREAD(row + (k / 16 * 3 + part) * ROWS * 16 + k % 16) * b[part * VECTORS + v];
    }
    sums[i] = JOINED(parts[0], 0) + JOINED(parts[1], 0) + JOINED(parts[2], 0);
  }
}

// Sets `totals` to a chunk's sums, or adds them. For each three products, prefetches two lines of the next
// `ahead_step` bytes.
OUTLINED void NAME(float16 (*restrict totals)[VECTORS], bool adds, SPACE const float* left, global const float16* panel,
                   long third, global const char* ahead, long ahead_step) {
  global const float16* const own_products = panel + 3 * third * VECTORS, *const scales = own_products + VECTORS;
  float16 sums[ROWS][VECTORS];
  UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] = TERMS == 1 ? -own_products[v] - left[ROW_PRODUCTS + m] : 0;
  const long half_step = ahead_step / 2;
  global const float16* b = panel;
  SPACE const float* block = left + FIRST_BLOCK;
  ROLLED for (long rest = third; rest > 0; rest -= 16, block += 48 * ROWS) {
    // The rows come in bursts of a block, which the processor does not foresee.
    SPACE const float* later = block + 2 * 48 * ROWS;
    ROLLED for (SPACE const float *a = block, *end = a + LESSER(rest, 16); a < end; a += TERMS, b += 3 * VECTORS) {
      PREFETCH_FURTHER_ON(b, 3 * VECTORS * 64);
      UNROLL(term, TERMS) {
        PREFETCH(ahead);
        PREFETCH(ahead + half_step);
        UNROLL(i, 2) PREFETCH_NEAR(later + 16 * i);
        later += 3 * ROWS;
        ahead += ahead_step;
      }
      UNROLL(m, ROWS) UNROLL(v, VECTORS) {
        sums[m][v] += (SPREAD(a + m * 16) + b[VECTORS + v]) * (SPREAD(a + (ROWS + m) * 16) + b[v]);
      }
      UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] += SPREAD(a + (2 * ROWS + m) * 16) * b[2 * VECTORS + v];
    }
  }
  if (TERMS == 2) UNROLL(m, ROWS) sums[m][0] = JOINED(sums[m], 0) - (own_products[0] + left[ROW_PRODUCTS + m]);

  // The rounding error is that of a typical sum, whatever the weights. So one that is far smaller, as it is when a
  // zero weight meets a huge value, must be mended. So must all, if own products are not finite.
  const float least = 0x1p-12f * sqrt(3.0f * third);
  int16 are_sound = -1;
  UNROLL(v, RESULTS) {
    float16 smallest = FLT_MAX;
    UNROLL(m, ROWS) smallest = LESSER_SIZE(sums[m][v], smallest);
    are_sound &= (own_products[v] + ((SPACE const float16*)left)[ROW_PRODUCTS / 16]) * 0 + smallest > least;
  }
  if (ANY_OF_16(~are_sound)) {
    float16 mended[ROWS * RESULTS];
    UNROLL(m, ROWS) UNROLL(v, RESULTS) mended[m * RESULTS + v] = sums[m][v];
    JOIN(NAME, _mend)(mended, least, left, panel, third);
    UNROLL(m, ROWS) UNROLL(v, RESULTS) sums[m][v] = mended[m * RESULTS + v];
  }
  UNROLL(m, ROWS) UNROLL(v, RESULTS) sums[m][v] *= left[ROW_SCALES + m];
  if (adds) {
    UNROLL(m, ROWS) UNROLL(v, RESULTS) totals[m][v] += sums[m][v] * scales[v];
  } else {
    UNROLL(m, ROWS) UNROLL(v, RESULTS) totals[m][v] = sums[m][v] * scales[v];
  }
}
#undef RESULTS
#undef SPREAD
#undef JOINED
