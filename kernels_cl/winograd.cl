// The two transforms of a Winograd patch, for LANES channels. Patches count through the batch, then rows, then columns.
#define POSITIONS (SPAN_Y * SPAN_X)
#define PATCH_BATCH(patch) ((patch) / PATCHES_X / PATCHES_Y)
#define PATCH_TOP(patch) ((patch) / PATCHES_X % PATCHES_Y * OUTPUTS_Y)
#define PATCH_LEFT(patch) ((patch) % PATCHES_X * OUTPUTS_X)

// Reads load_input(batch, y, x, channel), and calls write(position, value).
#define TRANSFORM_INPUT(patch, channel, write)                                                     \
  {                                                                                                \
    const index_t top = PATCH_TOP(patch) - PAD_Y, left = PATCH_LEFT(patch) - PAD_X;                \
    results rows[SPAN_Y][SPAN_X];                                                                  \
    ROLLED_ON_CPU for (int y = 0; y < SPAN_Y; ++y) {                                               \
      results row[SPAN_X];                                                                         \
      if (top + y < 0 || top + y >= INPUT_Y) {                                                     \
        UNROLL(x, SPAN_X) row[x] = 0;                                                              \
      } else if (left >= 0 && left + SPAN_X <= INPUT_X) {                                          \
        UNROLL(x, SPAN_X) row[x] = load_input(PATCH_BATCH(patch), top + y, left + x, channel);     \
      } else {                                                                                     \
        UNROLL(x, SPAN_X) {                                                                        \
          row[x] = 0;                                                                              \
          if (left + x >= 0 && left + x < INPUT_X) row[x] = load_input(PATCH_BATCH(patch), top + y, left + x, channel); \
        }                                                                                          \
      }                                                                                            \
      INPUT_TO_SPECTRUM_X(rows[y], row);                                                           \
    }                                                                                              \
    ROLLED_ON_CPU for (int x = 0; x < SPAN_X; ++x) {                                               \
      results column[SPAN_Y], spectrum[SPAN_Y];                                                    \
      UNROLL(y, SPAN_Y) column[y] = rows[y][x];                                                    \
      INPUT_TO_SPECTRUM_Y(spectrum, column);                                                       \
      UNROLL(y, SPAN_Y) write(y * SPAN_X + x, spectrum[y]);                                        \
    }                                                                                              \
  }

// A NaN or infinity anywhere in a patch spoils all its spectrum. Such a patch is computed again as plain sums, so that
// the value reaches only the windows that hold it. The taps come back from filter(position, channel), by TAP_TABLES.
#define SUM_DIRECTLY(patch, feature, filter)                                                                             \
  {                                                                                                                      \
    results sums[OUTPUTS_Y * OUTPUTS_X], taps[LANES];                                                                    \
    ROLLED_ON_CPU for (int i = 0; i < OUTPUTS_Y * OUTPUTS_X; ++i) sums[i] = 0;                                           \
    ROLLED for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {                                                             \
      ROLLED for (index_t channel = 0; channel < DEPTH; channel += LANES) {                                              \
        const int ky = tap / TAPS_X, kx = tap % TAPS_X, count = LANES == 1 ? 1 : LESSER(LANES, DEPTH - channel);         \
        ROLLED for (int lane = 0; lane < count; ++lane) {                                                                \
          taps[lane] = 0;                                                                                                \
          ROLLED for (int i = 0; i < POSITIONS; ++i)                                                                     \
            taps[lane] += NAMED(to_tap_y)[ky][i / SPAN_X] * NAMED(to_tap_x)[kx][i % SPAN_X] * filter(i, channel + lane); \
        }                                                                                                                \
        ROLLED_ON_CPU for (int i = 0; i < OUTPUTS_Y * OUTPUTS_X; ++i) {                                                  \
          const index_t y = top + i / OUTPUTS_X + ky - PAD_Y, x = left + i % OUTPUTS_X + kx - PAD_X;                     \
          if (y < 0 || y >= INPUT_Y || x < 0 || x >= INPUT_X) continue;                                                  \
          result values[LANES];                                                                                          \
          STORE_LANES(load_input(PATCH_BATCH(patch), y, x, FIRST_CHANNEL(feature) + channel), values);                   \
          ROLLED for (int lane = 0; lane < count; ++lane) {                                                              \
            if (HAS_TAP(channel + lane)) sums[i] += values[lane] * taps[lane];                                           \
          }                                                                                                              \
        }                                                                                                                \
      }                                                                                                                  \
    }                                                                                                                    \
    ROLLED_ON_CPU for (int i = 0; i < OUTPUTS_Y * OUTPUTS_X; ++i) {                                                      \
      const index_t y = top + i / OUTPUTS_X, x = left + i % OUTPUTS_X;                                                   \
      if (y < OUTPUT_Y && x < OUTPUT_X) store(PATCH_BATCH(patch), y, x, feature, sums[i]);                               \
    }                                                                                                                    \
  }
#define TAP_TABLES \
  constant float NAMED(to_tap_y)[TAPS_Y][SPAN_Y] = SPECTRUM_TO_TAPS_Y, NAMED(to_tap_x)[TAPS_X][SPAN_X] = SPECTRUM_TO_TAPS_X

// Reads read(position), and calls store(batch, y, x, feature, value) for the outputs that exist.
#define TRANSFORM_OUTPUT(patch, feature, read, filter)                                                                          \
  {                                                                                                                             \
    const index_t top = PATCH_TOP(patch), left = PATCH_LEFT(patch);                                                             \
    results columns[SPAN_X][OUTPUTS_Y], ends = 0;                                                                               \
    ROLLED_ON_CPU for (int x = 0; x < SPAN_X; ++x) {                                                                            \
      results column[SPAN_Y];                                                                                                   \
      UNROLL(y, SPAN_Y) column[y] = read(y * SPAN_X + x);                                                                       \
      SPECTRUM_TO_OUTPUT_Y(columns[x], column);                                                                                 \
    }                                                                                                                           \
    ROLLED_ON_CPU for (int y = 0; y < OUTPUTS_Y; ++y) {                                                                         \
      if (top + y >= OUTPUT_Y) continue;                                                                                        \
      results row[SPAN_X], values[OUTPUTS_X];                                                                                   \
      UNROLL(x, SPAN_X) row[x] = columns[x][y];                                                                                 \
      SPECTRUM_TO_OUTPUT_X(values, row);                                                                                        \
      ends += values[0] + values[OUTPUTS_X - 1]; /* between them, they hold all of the row */                                   \
      UNROLL(x, OUTPUTS_X) {                                                                                                    \
        if (OUTPUT_X % OUTPUTS_X == 0 || left + x < OUTPUT_X) store(PATCH_BATCH(patch), top + y, left + x, feature, values[x]); \
      }                                                                                                                         \
    }                                                                                                                           \
    if (ANY_LANE(ends - ends != 0)) SUM_DIRECTLY(patch, feature, filter)                                                        \
  }
