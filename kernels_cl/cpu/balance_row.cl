// Lays out row `m` of `count` as cpu/balance.cl describes, in SPACE. It has `depth` values, and then two vectors of zeros.
// A row whose squares are out of range gets NaN as its own products. One of zeros gets a sum that is far from
// cancelling, and a scale that wipes it out.
OUTLINED void JOIN(balance_row_, SPACE)(SPACE float16* balanced, const float* row, long m, long count, long depth) {
  const float16* const vectors = (const float16*)row;
  float16 squares[2] = {0, 0};
  ROLLED for (long i = 0; i * 16 < depth; i += 2) UNROLL(j, 2) squares[j] += vectors[i + j] * vectors[i + j];
  const float mean_square = sum_of_lanes(squares[0] + squares[1]) * (1.0f / depth);
  float scale = as_float((as_uint(mean_square) + 0x40000000) >> 1 & 0x7f800000);
  float inverse = as_float(0x7f000000 - as_uint(scale)), offset = 0;
  if (!(mean_square > 0x1p-100f && mean_square < 0x1p100f)) {
    int16 are_nonzero = 0;
    ROLLED for (long i = 0; i * 16 < depth; ++i) are_nonzero |= vectors[i] != 0;
    scale = ANY_OF_16(are_nonzero) ? 1 : 0;
    inverse = 1;
    offset = scale == 0 ? -depth : NAN;
  }

  const long third = (depth + 2) / 3;
  float16 products = 0, parts[3];
  SPACE float16* block = balanced + FIRST_BLOCK / 16 + m;
  ROLLED for (long k = 0; k < third; k += 16, block += 3 * count) {
    UNROLL(part, 3) {
      parts[part] = LANE_NUMBERS < (int)(third - k) ? vload16(0, row + part * third + k) * inverse : 0;
      block[part * count] = parts[part];
    }
    products += parts[0] * parts[1];
  }
  if (m == 0) balanced[ROW_PRODUCTS / 16] = 0;
  ((SPACE float*)balanced)[ROW_SCALES + m] = scale;
  ((SPACE float*)balanced)[ROW_PRODUCTS + m] = sum_of_lanes(products) + offset;
}
