// A register tile of ROWS x VECTORS vectors, for a processor that adds in other units than it multiplies in. As
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1,
// and the last two terms are a row's and a column's own, three products take two multiply-adds and two additions.
// The sum's thirds supply a0, a1 and the plain a2. It is a function of its own, as PoCL then compiles it only once.

// Takes each vector of sums that is too small or not finite again, as plain products.
OUTLINED void JOIN(NAME, _mend)(float16* sums, float least, SPACE const float* left, global const float16* panel,
                                long third) {
  ROLLED for (long i = 0; i < ROWS * VECTORS; ++i) {
    const float16 size = fabs(sums[i]);
    if (!ANY_OF_16(!(size > least && size < INFINITY))) continue;
    SPACE const float* const row = left + FIRST_BLOCK + i / VECTORS * 16;
    float16 parts[3] = {0, 0, 0};
    ROLLED for (long k = 0; k < third; ++k) UNROLL(part, 3) {
      parts[part] += row[(k / 16 * 3 + part) * ROWS * 16 + k % 16] * panel[(3 * k + part) * VECTORS + i % VECTORS];
    }
    sums[i] = parts[0] + parts[1] + parts[2];
  }
}

// Sets `totals` to a chunk's sums, or adds them. For each three products, prefetches two lines of the next
// `ahead_step` bytes.
OUTLINED void NAME(float16 (*restrict totals)[VECTORS], bool adds, SPACE const float* left, global const float16* panel,
                   long third, global const char* ahead, long ahead_step) {
  global const float16* const own_products = panel + 3 * third * VECTORS, *const scales = own_products + VECTORS;
  float16 sums[ROWS][VECTORS];
  UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] = -own_products[v] - left[ROW_PRODUCTS + m];
  const long half_step = ahead_step / 2;
  global const float16* b = panel;
  SPACE const float* block = left + FIRST_BLOCK;
  ROLLED for (long rest = third; rest > 0; rest -= 16, block += 48 * ROWS) {
    // The rows come in bursts of a block, which the processor does not foresee.
    SPACE const float* later = block + 2 * 48 * ROWS;
    ROLLED for (SPACE const float *a = block, *end = a + LESSER(rest, 16); a < end; ++a, b += 3 * VECTORS) {
      PREFETCH(ahead);
      PREFETCH(ahead + half_step);
      PREFETCH_FURTHER_ON(b, 3 * VECTORS * 64);
      UNROLL(i, 2) PREFETCH_NEAR(later + 16 * i);
      later += 3 * ROWS;
      ahead += ahead_step;
      UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] += (a[m * 16] + b[VECTORS + v]) * (a[(ROWS + m) * 16] + b[v]);
      UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] += a[(2 * ROWS + m) * 16] * b[2 * VECTORS + v];
    }
  }

  // The rounding error is that of a typical sum, whatever the weights. So one that is far smaller, as it is when a
  // zero weight meets a huge value, must be mended. So must all, if own products are not finite.
  const float least = 0x1p-12f * sqrt(3.0f * third);
  int16 are_sound = -1;
  UNROLL(v, VECTORS) {
    float16 smallest = FLT_MAX;
    UNROLL(m, ROWS) smallest = LESSER_SIZE(sums[m][v], smallest);
    are_sound &= (own_products[v] + ((SPACE const float16*)left)[ROW_PRODUCTS / 16]) * 0 + smallest > least;
  }
  if (ANY_OF_16(~are_sound)) {
    float16 mended[ROWS * VECTORS];
    UNROLL(m, ROWS) UNROLL(v, VECTORS) mended[m * VECTORS + v] = sums[m][v];
    JOIN(NAME, _mend)(mended, least, left, panel, third);
    UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] = mended[m * VECTORS + v];
  }
  UNROLL(m, ROWS) UNROLL(v, VECTORS) sums[m][v] *= left[ROW_SCALES + m];
  if (adds) {
    UNROLL(m, ROWS) UNROLL(v, VECTORS) totals[m][v] += sums[m][v] * scales[v];
  } else {
    UNROLL(m, ROWS) UNROLL(v, VECTORS) totals[m][v] = sums[m][v] * scales[v];
  }
}
