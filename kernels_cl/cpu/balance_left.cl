// A work-item balances some tiles of a paired product's rows, into [batch, chunk, tile], for all its panels to share.
#include "cpu/stage.cl"

#define RUN_STEPS RUN

KERNEL {
  const index_t tiles = (ROWS + TILE_ROWS - 1) / TILE_ROWS, items = (tiles + TILES_PER_ITEM - 1) / TILES_PER_ITEM;
  const index_t batch = get_global_id(0) / items, vectors = BALANCED_VECTORS(TILE_ROWS, CHUNK_TAPS * RUN);
  FOR_BLOCK(tile, get_global_id(0) % items, TILES_PER_ITEM, tiles, 1) {
    ROLLED for (index_t chunk = 0; chunk < CHUNKS; ++chunk) {
      global float16* const place = (global float16*)balanced + ((batch * CHUNKS + chunk) * tiles + tile) * vectors;
      ROLLED for (index_t i = 0; i < vectors; ++i) PREFETCH_TO_WRITE(place + i);
      BALANCE_ROWS(global, place, batch, tile * TILE_ROWS, chunk);
    }
  }
}
