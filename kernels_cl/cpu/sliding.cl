// Pooling, and convolution in groups that fit a vector, in two dimensions with the features in the lanes. A work-item
// computes some output rows, TILE pixels at a time, so that neighbouring windows share their loads.
#include "lines.cl"
#include "window.cl"

#define SPAN ((TILE - 1) * STRIDE_2 + (FILTER_2 - 1) * DILATION_2 + 1)
#if IS_CONVOLUTION
#define ACCUMULATE(total, value, ky, kx) total += (value) * load_weights(ky, member, kx, feature)
#else
#define ACCUMULATE(total, value, ky, kx) total = IS_MAXIMUM ? LARGEST(total, value) : total + (value)
#endif

// Gives each lane the value of one member of its group.
INLINE results NAMED(of_member)(results value, int member) {
  result lanes[LANES], spread[LANES];
  STORE_LANES(value, lanes);
  UNROLL(lane, LANES) spread[lane] = lanes[lane / MEMBERS * MEMBERS + member];
  return LOAD_LANES(spread);
}

KERNEL {
  FOR_BLOCK(row, ROW_BLOCK, ROWS_PER_ITEM, ROWS, 1) {
    const index_t batch = row / OUTPUT_1, out_y = row % OUTPUT_1, top = WINDOW_START(1, out_y);
    const index_t first_ky = TAPS_BELOW(1, out_y, 0), last_ky = TAPS_BELOW(1, out_y, INPUT_1);
    ROLLED for (index_t next_x = 0; next_x < OUTPUT_2; next_x += TILE) {
      // The last tile, and the last vector of features, move back over their neighbours so that they are whole.
      const index_t out_x = LESSER(next_x, OUTPUT_2 - TILE), start = WINDOW_START(2, out_x);
      FOR_BLOCK(next_feature, COLUMN_BLOCK, COLUMNS_PER_ITEM, COLUMNS, LANES) {
        const index_t feature = COLUMNS % LANES == 0 ? next_feature : LESSER(next_feature, COLUMNS - LANES);
        results totals[TILE];
        ROLLED for (int t = 0; t < TILE; ++t) prepare_store(batch, out_y, out_x + t, feature + 2 * LANES);
        UNROLL(t, TILE) totals[t] = IDENTITY;
        ROLLED for (index_t ky = first_ky; ky < last_ky; ++ky) {
          UNROLL(member, MEMBERS) UNROLL(i, SPAN) {
            if ((i < PAD_2 && start + i < 0) || (i >= SPAN - OVERHANG && start + i >= INPUT_2)) continue;
            const results loaded = load_input(batch, top + ky * DILATION_1, start + i, feature);
            const results value = MEMBERS == 1 ? loaded : NAMED(of_member)(loaded, member);
            UNROLL(kx, FILTER_2) {
              const int offset = i - kx * DILATION_2;
              if (offset >= 0 && offset % STRIDE_2 == 0 && offset / STRIDE_2 < TILE) {
                ACCUMULATE(totals[offset / STRIDE_2], value, ky, kx);
              }
            }
          }
        }
        UNROLL(t, TILE) {
          if (!IS_CONVOLUTION && !IS_MAXIMUM) totals[t] /= (result)(TAPS_COUNTED(1, out_y) * TAPS_COUNTED(2, out_x + t));
          store(batch, out_y, out_x + t, feature, totals[t]);
        }
      }
    }
  }
}
