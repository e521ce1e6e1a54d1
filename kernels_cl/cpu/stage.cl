#define EXISTING_ROW(row) (MOVES_BACK ? (row) : LESSER(row, ROWS - 1))

#define DECLARE_STAGED(count)              \
  union {                                  \
    lane_t lanes[STAGED_LANES];            \
    staged_t values[STAGED_LANES * GROUP]; \
  } staged[count] __attribute__((aligned(64)))

// Fills `staged[place]` with one chunk of a row: evaluated, converted, and with its runs end to end.
// For a paired product it is also multiplied by the weights' scales, and followed by zeros.
#define STAGED_TAP(tap) (((tap) - chunk * CHUNK_TAPS) * RUN_STEPS)
#define STAGE_ROW(place, batch, row, chunk)                                                            \
  {                                                                                                    \
    FOR_BLOCK(tap, chunk, CHUNK_TAPS, TAPS, 1) {                                                       \
      for (index_t k = 0; k < RUN; k += LANES) {                                                       \
        STAGE(SCALED(load_left(batch, EXISTING_ROW(row), tap, k), (batch * TAPS + tap) * RUN + k),     \
              staged[place].values + STAGED_TAP(tap) * GROUP + k);                                     \
      }                                                                                                \
    }                                                                                                  \
    if (IN_PAIRS) UNROLL(i, 2) STAGE((lanes_t)0, staged[place].values + CHUNK_TAPS * RUN + i * LANES); \
  }

// Two rows stay in the first cache, where a whole tile's would not. One is balanced while the next arrives.
#define BALANCE_ROWS(space, to, batch, row, chunk)                                                     \
  DECLARE_STAGED(2);                                                                                   \
  ROLLED for (int m = 0; m <= TILE_ROWS; ++m) {                                                        \
    if (m < TILE_ROWS) STAGE_ROW(m % 2, batch, (row) + m, chunk);                                      \
    if (m > 0) balance_row_##space(to, staged[(m - 1) % 2].lanes, m - 1, TILE_ROWS, CHUNK_TAPS * RUN); \
  }
