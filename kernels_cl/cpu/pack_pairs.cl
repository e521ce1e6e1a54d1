// A work-item balances some chunks of a right operand [batch, depth, WIDTH], and packs them for cpu/paired_tile.cl as
// [batch, panel, chunk, step, lanes]. The steps take turns between the thirds of a chunk. Two more hold each column's
// own products, and its scale.
#include "cpu/balance.cl"

#define THIRD ((CHUNK_DEPTH + 2) / 3)
#define STEP(number) steps[(number) * VECTORS]

KERNEL {
  FOR_EACH_CELL(batch_panel, chunk, 1) {
    const index_t batch = batch_panel / PANELS, first_k = chunk * CHUNK_DEPTH;
    ROLLED for (index_t v = 0; v < VECTORS; ++v) {
      const index_t column = LESSER(batch_panel % PANELS * VECTORS + v, (WIDTH - 1) / LANES) * LANES;
      global float16* const steps = (global float16*)panels + (batch_panel * COLUMNS + chunk) * (3 * THIRD + 2) * VECTORS + v;
      double16 squares = 0;
      ROLLED for (index_t part = 0, k = 0; part < 3; ++part) {
        ROLLED for (index_t step = part; step < 3 * THIRD; step += 3, ++k) {
          STEP(step) = k < CHUNK_DEPTH ? load_right(batch, first_k + k, column) * (1 / scales[batch * DEPTH + first_k + k]) : 0;
          squares += convert_double16(STEP(step)) * convert_double16(STEP(step));
        }
      }
      const float16 scale = scale_of_weights(squares / CHUNK_DEPTH), inverse = 1 / scale;
      float16 own_products = 0;
      ROLLED for (index_t step = 0; step < 3 * THIRD; step += 3) {
        UNROLL(part, 3) STEP(step + part) *= inverse;
        own_products += STEP(step) * STEP(step + 1);
      }
      // A column of zeros gets a sum that is far from cancelling, and a scale that wipes it out.
      STEP(3 * THIRD) = scale == FLT_MIN ? (float16)(-CHUNK_DEPTH) : own_products;
      STEP(3 * THIRD + 1) = scale == FLT_MIN ? 0 : scale;
    }
  }
}
