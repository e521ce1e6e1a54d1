// How cpu/product.cl stores a tile. Its sums wait in `parked[tile]` for `waiting_row` and `waiting_column` of `batch`,
// and `rows_stored` of them are done. The tile that is being summed is at `row` and `panel_number`.
// Where it can, it stores a row at each turn of the next tile's loop, which leaves idle most units that an epilogue needs.
#define STORES_LATE (MAY_STORE_LATE && !IN_PAIRS && CHUNKS == 1 && TILE_ROWS > 1 && TAPS * TURNS(RUN_STEPS) >= TILE_ROWS)
#define IS_WAITING (rows_stored < TILE_ROWS && (MOVES_BACK || waiting_row + rows_stored < ROWS))

#define PREPARE_ROW(m) UNROLL(v, TILE_VECTORS) prepare_store(batch, row + (m), panel_number * PANEL_WIDTH + v * LANES)

#define STORE_WAITING_ROW()                                                                              \
  {                                                                                                      \
    UNROLL(v, TILE_VECTORS) if (COLUMNS % PANEL_WIDTH == 0 || waiting_column + v * LANES < COLUMNS) {    \
      store(batch, waiting_row + rows_stored, waiting_column + v * LANES, parked[tile][rows_stored][v]); \
    }                                                                                                    \
    ++rows_stored;                                                                                       \
  }

// It prepares the next tile of rows, as a short sum ends before this one's lines would arrive.
#define STORE_MEANWHILE()                 \
  if (STORES_LATE && IS_WAITING) {        \
    PREPARE_ROW(TILE_ROWS + rows_stored); \
    STORE_WAITING_ROW();                  \
  }
