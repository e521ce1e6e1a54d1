// Winograd convolution. A work-item computes BLOCK patches for PANELS_PER_ITEM panels of features. With OWN_SPECTRA it
// first transforms their input itself, so that the spectra never leave its cache.
#include "cpu/tile.cl"
#include "winograd.cl"

#define WRITE(position, value) *(results*)(spectra + (position) * POSITION_STEP + slot * PATCH_STEP + channel) = (value)
#define LEFT(m, k) first_row[(m) * PATCH_STEP + (k)]
#define READ(position) products[position][slot * TILE_VECTORS + v]
// A feature sums over DEPTH channels. With several groups, a work-item has the panels of one, and its own spectra.
#define FIRST_CHANNEL(feature) (GROUPS == 1 ? 0 : (feature) / (FEATURES / GROUPS) * DEPTH)
#define SLICE_LENGTH (DEPTH * PANEL_WIDTH)
#define SLICE(position) (filters + (panel_number * POSITIONS + (position)) * SLICE_LENGTH)
#define FILTER(position, channel) LOAD_PANEL(SLICE(position) + (channel) * PANEL_WIDTH + v * LANES)

TAP_TABLES;

KERNEL {
  const index_t first_patch = get_global_id(0) / BLOCK_ITEMS % BLOCKS * BLOCK;
  const index_t panel_block = get_global_id(0) / PANEL_ITEMS % ((PANELS + PANELS_PER_ITEM - 1) / PANELS_PER_ITEM);
  const index_t patches = LESSER(BLOCK, PATCHES - first_patch);
  const index_t slots = (patches + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
#if OWN_SPECTRA
#define SPACE private
  const index_t first_channel = FIRST_CHANNEL(panel_block * PANELS_PER_ITEM * PANEL_WIDTH);
  float spectra[POSITIONS * POSITION_STEP] __attribute__((aligned(64)));
  ROLLED for (index_t slot = 0; slot < slots; ++slot) {
    const index_t patch = first_patch + LESSER(slot, patches - 1);
    ROLLED for (index_t channel = 0; channel < DEPTH; channel += LANES) TRANSFORM_INPUT(patch, first_channel + channel, WRITE)
  }
#else
#define SPACE global
  global const float* const spectra = all_spectra + first_patch * PATCH_STEP;
#endif

  // An odd number of cache lines for each position keeps a patch's products in different cache sets.
  results products[POSITIONS][((BLOCK * PANEL_WIDTH + 15) / 16 | 1) * 16 / LANES];
  FOR_BLOCK(panel_number, panel_block, PANELS_PER_ITEM, PANELS, 1) {
    ROLLED for (int position = 0; position < POSITIONS; ++position) {
      global const float* const slice = SLICE(position);
      global const char* ahead = (global const char*)(slice + SLICE_LENGTH);
      ROLLED for (index_t slot = 0; slot < slots; slot += TILE_ROWS) {
        SPACE const float* const first_row = spectra + position * POSITION_STEP + slot * PATCH_STEP;
        global const float* panel = slice;
        // The first positions each prefetch for one pixel of every patch.
        ROLLED for (int m = 0; position < OUTPUTS_Y * OUTPUTS_X && m < TILE_ROWS; ++m) {
          const index_t patch = first_patch + slot + m;
          const index_t y = PATCH_TOP(patch) + position / OUTPUTS_X, x = PATCH_LEFT(patch) + position % OUTPUTS_X;
          UNROLL(v, TILE_VECTORS) prepare_store(PATCH_BATCH(patch), y, x, panel_number * PANEL_WIDTH + v * LANES);
        }
        results sums[TILE_ROWS][TILE_VECTORS];
        FOR_TILE(m, v) sums[m][v] = 0;
#if OWN_SPECTRA
        MULTIPLY_TILE(sums, LEFT, DEPTH, panel, PREFETCH_STREAM(ahead, PREFETCH_STEP), (void)0);
#else
        const index_t next_tile = slot + TILE_ROWS < slots ? TILE_ROWS * PATCH_STEP : POSITION_STEP - slot * PATCH_STEP;
        global const char* next_rows = (global const char*)(first_row + next_tile);
        MULTIPLY_TILE(sums, LEFT, DEPTH, panel,
                      PREFETCH_STREAM(ahead, PREFETCH_STEP); PREFETCH_STREAM(next_rows, ROWS_PREFETCH_STEP), (void)0);
#endif
        FOR_TILE(m, v) products[position][(slot + m) * TILE_VECTORS + v] = sums[m][v];
      }
    }
    ROLLED for (index_t slot = 0; slot < patches; ++slot) {
      ROLLED for (int v = 0; v < TILE_VECTORS; ++v) {
        const index_t feature = panel_number * PANEL_WIDTH + v * LANES;
        if (feature < FEATURES) TRANSFORM_OUTPUT(first_patch + slot, feature, READ, FILTER)
      }
    }
  }
}
