#define EXISTING_ROW(row) (MOVES_BACK ? (row) : LESSER(row, ROWS - 1))

// Declares `staged`, and fills it with one chunk of a tile's rows: evaluated, converted, and with their runs end to end.
// For a paired product they are also multiplied by the weights' scales, and followed by zeros.
#define STAGED_TAP(tap) (((tap) - chunk * CHUNK_TAPS) * RUN_STEPS)
#define STAGE_ROWS(batch, row, chunk)                                                                          \
  union {                                                                                                      \
    lane_t lanes[STAGED_LANES];                                                                                \
    staged_t values[STAGED_LANES * GROUP];                                                                     \
  } staged[TILE_ROWS] __attribute__((aligned(64)));                                                            \
  ROLLED for (int m = 0; m < TILE_ROWS; ++m) {                                                                 \
    FOR_BLOCK(tap, chunk, CHUNK_TAPS, TAPS, 1) {                                                               \
      for (index_t k = 0; k < RUN; k += LANES) {                                                               \
        STAGE(SCALED(load_left(batch, EXISTING_ROW(row + m), tap, k), (batch * TAPS + tap) * RUN + k),         \
              staged[m].values + STAGED_TAP(tap) * GROUP + k);                                                 \
      }                                                                                                        \
    }                                                                                                          \
    if (IN_PAIRS) UNROLL(i, 2) STAGE((lanes_t)0, staged[m].values + CHUNK_TAPS * RUN + i * LANES);             \
  }
#define BALANCE_ROWS(space, to) balance_rows_##space(to, staged[0].lanes, TILE_ROWS, STAGED_LANES, CHUNK_TAPS * RUN)
