// Pooling, and convolution in groups that fit a vector, in two dimensions with the features in the lanes. A work-item
// computes a BAND of output rows, TILE pixels at a time, so that neighbouring windows share their loads. It goes down
// the band before it takes the next features, so that the windows below find theirs in the first cache.
// With GIVES_MEANS, each band of a tile also leaves its share of the image's mean.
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
  // Where a core cannot keep its rows, it goes through its items backwards: those it wrote last are still in its cache.
  const index_t turn = get_global_id(0) % REVERSED_ITEMS;
  const index_t item = LESSER((index_t)get_global_id(0) - turn + REVERSED_ITEMS, ITEMS) - 1 - turn;
  const index_t bands = (OUTPUT_1 + BAND - 1) / BAND, band = item / FEATURE_BLOCKS, batch = band / bands;
  ROLLED for (index_t next_x = 0; next_x < OUTPUT_2; next_x += TILE) {
    // The last tile, and the last vector of features, move back over their neighbours so that they are whole.
    const index_t out_x = LESSER(next_x, OUTPUT_2 - TILE), start = WINDOW_START(2, out_x);
    FOR_BLOCK(next_feature, item % FEATURE_BLOCKS, FEATURES_PER_ITEM, FEATURES, LANES) {
      const index_t feature = FEATURES % LANES == 0 ? next_feature : LESSER(next_feature, FEATURES - LANES);
      stored_values band_total = 0;
#if GIVES_MEANS
      const index_t tiles = (OUTPUT_2 + TILE - 1) / TILE, part = means_at(band * tiles + next_x / TILE, feature);
      PREFETCH_TO_WRITE(means + part);
#endif
      FOR_BLOCK(out_y, band % bands, BAND, OUTPUT_1, 1) {
        const index_t top = WINDOW_START(1, out_y);
        const index_t first_ky = TAPS_BELOW(1, out_y, 0), last_ky = TAPS_BELOW(1, out_y, INPUT_1);
        if (STRIDE_1 * STRIDE_2 <= 4) UNROLL(y, STRIDE_1) UNROLL(x, TILE * STRIDE_2) {
          PREFETCH_NEAR(load_input_address(batch, out_y * STRIDE_1 + y, out_x * STRIDE_2 + x, feature + LANES));
        }
#if IS_CONVOLUTION && MEMBERS == 1
        if (next_x == 0 && out_y % BAND < FILTER_1) {
          UNROLL(kx, FILTER_2) PREFETCH_NEAR(weights + weights_at(out_y % BAND, 0, kx, feature + 2 * LANES));
        }
#endif
        UNROLL(t, TILE) prepare_store(batch, out_y, out_x + t, feature + LANES);
        results totals[TILE];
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
          const stored_values stored = store(batch, out_y, out_x + t, feature, totals[t]);
          if (GIVES_MEANS && (OUTPUT_2 % TILE == 0 || out_x + t >= next_x)) band_total += stored;
        }
      }
#if GIVES_MEANS
      STORE_MEANS(band_total * ((float)(bands * tiles) / (OUTPUT_1 * OUTPUT_2)), part);
#endif
    }
  }
}
