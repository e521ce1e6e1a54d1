// Paired products need operands of one size. Scales are powers of two, so that they round nothing.
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// The lesser of |a| and b, or b if a is NaN.
#ifdef __AVX512DQ__
#define LESSER_SIZE(a, b) __builtin_ia32_rangeps512_mask(a, b, 10, b, 0xffff, 4)
#else
#define LESSER_SIZE(a, b) LESSER(fabs(a), b)
#endif

// The power of two near the root of a mean square, or 1 if that is not finite.
INLINE float16 scale_of_weights(double16 mean_square) {
  const float16 root = convert_float16(sqrt(mean_square));
  return root < 0x1p126f ? as_float16((as_int16(max(root, FLT_MIN)) + 0x400000) & 0x7f800000) : 1;
}

INLINE float sum_of_lanes(float16 sixteen) {
  const float8 eight = sixteen.lo + sixteen.hi;
  const float4 four = eight.lo + eight.hi;
  const float2 two = four.lo + four.hi;
  return two.x + two.y;
}

// The balanced rows of a tile are a vector of their scales, one of their own products, and then [block, third, row],
// where a block is 16 values from each third of the sum.
#define ROW_SCALES 0
#define ROW_PRODUCTS 16
#define FIRST_BLOCK 32
#define BALANCED_VECTORS(rows, depth) (2 + ((depth) + 47) / 48 * 3 * (rows))
