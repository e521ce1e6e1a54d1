// A work-item computes ROWS_PER_ITEM rows by PANELS_PER_ITEM panels of one product, a register tile at a time.
// The sum runs over TAPS runs of evenly spaced values, which is a convolution when the runs are its filter's rows.
// A long sum is taken in CHUNKS parts, so that the panels of one part stay in cache for all the rows.
// With STAGES_LEFT, a tile's rows are first evaluated and converted into a private array.
// IN_PAIRS, they are balanced too: here, or by a step before.
// With MOVES_BACK, the last tile overlaps the one before. Without, it repeats the last row.
// With KEEPS_TO_LINES, no tile crosses a line of an image, so its rows are evenly spaced.
#include "cpu/parked_tile.cl"
#include "cpu/stage.cl"
#include "cpu/tile.cl"

#define RUN_STEPS ((RUN + GROUP - 1) / GROUP)
#define CHUNK_STEPS (CHUNK_TAPS * RUN_STEPS)
#define THIRD ((CHUNK_STEPS + 2) / 3)
#define CHUNK_LENGTH ((IN_PAIRS ? 3 * THIRD + 2 : CHUNK_STEPS) * PANEL_WIDTH)
#define PANEL_LENGTH (IN_PAIRS ? CHUNKS * CHUNK_LENGTH : TAPS * RUN_STEPS * PANEL_WIDTH)
#if STAGES_LEFT
#define TAP_START(tap) STAGED_TAP(tap)
#define LEFT_LANE(m, k) staged[m].lanes[tap_start + (k)]
#else
#define ROW_START(m) \
  (KEEPS_TO_LINES ? left_at(batch, row, 0) + (m) * left_at(0, 1, 0) : left_at(batch, EXISTING_ROW(row + (m)), 0))
#define TAP_START(tap) left_at(0, 0, tap)
#if GROUP == 1
#define LEFT_LANE(m, k) rows[m][tap_start + (k) * LEFT_STEP]
#else
#define AS_LANE(type, count, pointer) JOIN(as_, lane_t)(LOAD_VECTOR(type, count, pointer))
#define LEFT_LANE(m, k) AS_LANE(left_t, GROUP, rows[m] + tap_start + (k) * GROUP)
#endif
#endif
#if GROUP == 2
// What a lane takes from past the run meets a zero in the panel, which does not cancel a NaN or an infinity.
#define LOWER_HALF (((lane_t)1 << 4 * sizeof(lane_t)) - 1)
#define LEFT(m, k) ((lanes_t)LEFT_LANE(m, k) & (RUN % 2 != 0 && (k) == RUN / 2 ? LOWER_HALF : -1))
#else
#define LEFT LEFT_LANE
#endif

KERNEL {
  // Items count through outer batches, groups of rows, inner batches, blocks of panels and blocks of rows.
  const index_t block = get_global_id(0) / ROW_BLOCKS, panel_block = block % PANEL_BLOCKS;
  const index_t turn = block / PANEL_BLOCKS, group = turn / INNER_BATCHES;
  const index_t batch = group / ROW_GROUPS + turn % INNER_BATCHES, group_start = group % ROW_GROUPS * ROWS_PER_GROUP;
  const index_t first_row = group_start + get_global_id(0) % ROW_BLOCKS * ROWS_PER_ITEM;
  const index_t end_row = LESSER(first_row + ROWS_PER_ITEM, LESSER(group_start + ROWS_PER_GROUP, ROWS));
  results parked[PARKED_TILES][TILE_ROWS][TILE_VECTORS];
  index_t waiting_row = 0, waiting_column = 0, rows_stored = TILE_ROWS;

  ROLLED for (index_t chunk = 0; chunk < CHUNKS; ++chunk) {
    const bool is_last = chunk + 1 == CHUNKS;
    const index_t next_chunk = is_last ? PANELS_PER_ITEM * PANEL_LENGTH : (chunk + 1) * CHUNK_LENGTH;
    int tile = 0;
    index_t prefetched = 0;
    ROLLED for (index_t next_row = first_row; next_row < end_row; next_row += TILE_ROWS) {
      const index_t row = MOVES_BACK ? LESSER(next_row, ROWS - TILE_ROWS) : next_row;
#if STAGES_LEFT && IN_PAIRS
      results balanced[BALANCED_VECTORS(TILE_ROWS, STAGED_LANES)];
      BALANCE_ROWS(private, balanced, batch, row, chunk);
      const float* const rows = (const float*)balanced;
#elif STAGES_LEFT
      DECLARE_STAGED(TILE_ROWS);
      ROLLED for (int m = 0; m < TILE_ROWS; ++m) STAGE_ROW(m, batch, row + m, chunk);
#elif IN_PAIRS
      const index_t number = (batch * CHUNKS + chunk) * ((ROWS + TILE_ROWS - 1) / TILE_ROWS) + row / TILE_ROWS;
      global const float* const rows = balanced + number * BALANCED_VECTORS(TILE_ROWS, CHUNK_STEPS) * LANES;
#else
      global const left_t* rows[TILE_ROWS];
      UNROLL(m, TILE_ROWS) rows[m] = left + ROW_START(m);
#endif
      FOR_BLOCK(panel_number, panel_block, PANELS_PER_ITEM, PANELS, 1) {
        global const panels_t* panel = panels + (batch * PANELS + panel_number) * PANEL_LENGTH;
        // Between them, the row tiles prefetch what takes this panel's place next.
        global const char* ahead = (global const char*)(panel + next_chunk) + prefetched;
        panel += chunk * CHUNK_LENGTH;

        if (is_last && !STORES_LATE) ROLLED for (int m = 0; m < TILE_ROWS; ++m) PREPARE_ROW(m);

#if IN_PAIRS
#if STAGES_LEFT
        // Where all the panels stay in the cache, the next rows are what will be missing.
        global const char* const next_rows = (global const char*)load_left_address(batch, row + TILE_ROWS, TAPS - 1, 0);
        if (PANEL_BLOCKS * CHUNKS == 1) ahead = next_rows + panel_number * THIRD * PREFETCH_STEP;
#endif
if (panel_number + 1 < PANELS) {
          PAIRED_TILE(parked[tile], chunk > 0, rows, (global const results*)panel, THIRD, ahead, PREFETCH_STEP);
        } else {
          LAST_PAIRED_TILE(parked[tile], chunk > 0, rows, (global const results*)panel, THIRD, ahead, PREFETCH_STEP);
        }
#else
        sums_t sums[TILE_ROWS][TILE_VECTORS];
        FOR_TILE(m, v) sums[m][v] = 0;
        FOR_BLOCK(tap, chunk, CHUNK_TAPS, TAPS, 1) {
          const index_t tap_start = TAP_START(tap);
          MULTIPLY_TILE(sums, LEFT, RUN_STEPS, panel, if (PREFETCHES) { PREFETCH_STREAM(ahead, PREFETCH_STEP); },
                        STORE_MEANWHILE());
        }
        FOR_TILE(m, v) parked[tile][m][v] = chunk == 0 ? TOTALS_OF(sums[m][v]) : parked[tile][m][v] + TOTALS_OF(sums[m][v]);
#endif

        waiting_row = row;
        waiting_column = panel_number * PANEL_WIDTH;
        rows_stored = 0;
        const bool is_followed = panel_number + 1 < panel_number_end || next_row + TILE_ROWS < end_row;
        if (is_last && !(STORES_LATE && is_followed)) ROLLED while (IS_WAITING) STORE_WAITING_ROW();
        tile += CHUNKS > 1;
      }
      prefetched += (IN_PAIRS ? THIRD : CHUNK_TAPS * (RUN_STEPS / 4)) * PREFETCH_STEP;
    }
  }
}
