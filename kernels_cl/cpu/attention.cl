// A work-item computes the attention of some queries of one head, TILE_ROWS at a time. Their scores for all keys
// stay in a private array between the two products.
#include "cpu/tile.cl"
#include "lines.cl"

#define QUERY(m, k) queries[m][k]
#define WEIGHT(m, k) weights[m].values[k]

KERNEL {
  const index_t batch = get_global_id(0) / ROW_BLOCKS;
  const index_t key_panels = (KEYS + PANEL_WIDTH - 1) / PANEL_WIDTH, key_vectors = (KEYS + LANES - 1) / LANES;
  const index_t value_panels = (COLUMNS + PANEL_WIDTH - 1) / PANEL_WIDTH;
  const float lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

  FOR_BLOCK(row, get_global_id(0) % ROW_BLOCKS, ROWS_PER_ITEM, ROWS, TILE_ROWS) {
    float queries[TILE_ROWS][DEPTH + LANES];
    ROLLED for (int m = 0; m < TILE_ROWS; ++m) {
      for (index_t k = 0; k < DEPTH; k += LANES) STORE_LANES(load_query(batch, LESSER(row + m, ROWS - 1), k), queries[m] + k);
    }
    union {
      results vectors[MOST_KEYS / LANES];
      float values[MOST_KEYS];
    } weights[TILE_ROWS];
    results sums[TILE_ROWS][TILE_VECTORS];
    global const float* panel = packed_keys + batch * key_panels * DEPTH * PANEL_WIDTH;
    ROLLED for (index_t number = 0; number < key_panels; ++number) {
      FOR_TILE(m, v) sums[m][v] = 0;
      MULTIPLY_TILE(sums, QUERY, DEPTH, panel, (void)0, (void)0);
      FOR_TILE(m, v) weights[m].vectors[number * TILE_VECTORS + v] = sums[m][v];
    }

    // The division by the sum waits until after the second product, where there are fewer values.
    results largest[TILE_ROWS];
    float factors[TILE_ROWS];
    UNROLL(m, TILE_ROWS) largest[m] = -INFINITY;
    ROLLED for (index_t i = 0; i < key_vectors; ++i) {
      const results beyond = LOAD_LANES(lane_numbers) - (float)(KEYS - i * LANES);
      UNROLL(m, TILE_ROWS) {
        const results score = weights[m].vectors[i] * SCALE + load_mask(batch, LESSER(row + m, ROWS - 1), i * LANES);
        weights[m].vectors[i] = beyond < 0 ? score : (results)-INFINITY;
        largest[m] = GREATER(weights[m].vectors[i], largest[m]);
      }
    }
    ROLLED for (int m = 0; m < TILE_ROWS; ++m) {
      results total = 0;
      float top, sum;
      FOLD_LANES(top, GREATER, largest[m]);
      _Pragma("unroll 2") for (index_t i = 0; i < key_vectors; ++i) {
        total += weights[m].vectors[i] = JOIN(exp_, results)(weights[m].vectors[i] - top);
      }
      FOLD_LANES(sum, PLUS, total);
      const bool is_dropped = DROPS_NAN && sum != sum;
      for (index_t i = 0; is_dropped && i < key_vectors; ++i) weights[m].vectors[i] = 0;
      factors[m] = is_dropped ? 1 : 1 / sum;
    }

    panel = packed_values + batch * value_panels * KEYS * PANEL_WIDTH;
    ROLLED for (index_t column = 0; column < COLUMNS; column += PANEL_WIDTH) {
      results parked[TILE_ROWS][TILE_VECTORS];
      FOR_TILE(m, v) sums[m][v] = 0;
      MULTIPLY_TILE(sums, WEIGHT, KEYS, panel, (void)0, (void)0);
      FOR_TILE(m, v) parked[m][v] = sums[m][v];
      ROLLED for (int m = 0; m < LESSER(TILE_ROWS, ROWS - row); ++m) {
        UNROLL(v, TILE_VECTORS) {
          if (column + v * LANES < COLUMNS) store(batch, row + m, column + v * LANES, parked[m][v] * factors[m]);
        }
      }
    }
  }
}
