// Lays out rows as cpu/balance.cl describes, in SPACE. Each has `depth` values, and then two vectors of zeros.
// A row whose squares are out of range gets NaN as its own products. One of zeros gets a sum that is far from
// cancelling, and a scale that wipes it out.
OUTLINED void JOIN(balance_rows_, SPACE)(SPACE float16* balanced, const float* rows, long count, long stride, long depth) {
  SPACE float* const header = (SPACE float*)balanced;
  const long third = (depth + 2) / 3;
  float squares[16] = {0};
  ROLLED for (long m = 0; m < count; ++m) {
    const float16* const row = (const float16*)(rows + m * stride);
    float16 sums[2] = {0, 0};
    ROLLED for (long i = 0; i * 16 < depth; i += 2) UNROLL(j, 2) sums[j] += row[i + j] * row[i + j];
    squares[m] = sum_of_lanes(sums[0] + sums[1]);
    if (squares[m] > 0) continue;
    int16 are_zero = -1;
    ROLLED for (long i = 0; i * 16 < depth; ++i) are_zero &= row[i] == 0;
    if (all(are_zero)) squares[m] = -1;
  }
  const float16 mean_squares = vload16(0, squares) / (float)depth;
  const int16 have_scales = mean_squares > 0x1p-100f && mean_squares < 0x1p100f;
  const float16 scales = have_scales ? as_float16((as_uint16(mean_squares) + 0x40000000) >> 1 & 0x7f800000) : 1;
  const int16 are_zero = mean_squares < 0;
  float inverses[16], offsets[16];
  STORE_VECTOR(private, float, 16, as_float16(0x7f000000 - as_uint16(scales)), inverses);
  STORE_VECTOR(private, float, 16, have_scales ? 0 : are_zero ? (float16)-depth : NAN, offsets);
  balanced[ROW_PRODUCTS / 16] = 0;
  balanced[ROW_SCALES / 16] = are_zero ? 0 : scales;
  ROLLED for (long m = 0; m < count; ++m) {
    float16 products = 0, parts[3];
    const float inverse = inverses[m];
    SPACE float16* block = balanced + FIRST_BLOCK / 16 + m;
    ROLLED for (long k = 0; k < third; k += 16, block += 3 * count) {
      UNROLL(part, 3) {
        block[part * count] = parts[part] = vload16(0, rows + m * stride + part * third + k) * inverse;
      }
      products = LANE_NUMBERS < (int)(third - k) ? products + parts[0] * parts[1] : products;
    }
    header[ROW_PRODUCTS + m] = sum_of_lanes(products) + offsets[m];
  }
}
