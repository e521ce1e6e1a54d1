// A work-item balances some chunks of a right operand [batch, depth, WIDTH], and packs them for cpu/paired_tile.cl as
// [batch, panel, chunk, step, lanes]. The steps take turns between the thirds of a chunk. Two more hold each column's
// own products, and its scale. With ENDS_IN_TWINS, the last panel has one vector, whose steps go in twos.
#include "cpu/balance.cl"

#define THIRD ((CHUNK_DEPTH + 2) / 3)
#define STEP(number, v) steps[(number) * VECTORS + (v)]

KERNEL {
  FOR_EACH_CELL(batch_panel, chunk, 1) {
    const index_t batch = batch_panel / PANELS, first_k = chunk * CHUNK_DEPTH;
    global float16* const steps = (global float16*)panels + (batch_panel * COLUMNS + chunk) * (3 * THIRD + 2) * VECTORS;
    ROLLED for (index_t v = 0; v < VECTORS; ++v) {
      const index_t column = LESSER(batch_panel % PANELS * VECTORS + v, (WIDTH - 1) / LANES) * LANES;
      double16 squares = 0;
      ROLLED for (index_t part = 0, k = 0; part < 3; ++part) {
        ROLLED for (index_t step = part; step < 3 * THIRD; step += 3, ++k) {
          STEP(step, v) = k < CHUNK_DEPTH ? load_right(batch, first_k + k, column) * (1 / scales[batch * DEPTH + first_k + k]) : 0;
          squares += convert_double16(STEP(step, v)) * convert_double16(STEP(step, v));
        }
      }
      const float16 scale = scale_of_weights(squares / CHUNK_DEPTH), inverse = 1 / scale;
      float16 own_products = 0;
      ROLLED for (index_t step = 0; step < 3 * THIRD; step += 3) {
        UNROLL(part, 3) STEP(step + part, v) *= inverse;
        own_products += STEP(step, v) * STEP(step + 1, v);
      }
      // A column of zeros gets a sum that is far from cancelling, and a scale that wipes it out.
      STEP(3 * THIRD, v) = scale == FLT_MIN ? (float16)(-CHUNK_DEPTH) : own_products;
      STEP(3 * THIRD + 1, v) = scale == FLT_MIN ? 0 : scale;
    }

    if (!ENDS_IN_TWINS || batch_panel % PANELS + 1 < PANELS) continue;
    ROLLED for (index_t step = 0; step < 3 * THIRD; step += 6) {
      ROLLED for (index_t part = 0; part < 3; ++part) {
        const uint16 first = as_uint16(STEP(step + part, 0));
        const uint16 second = step + 3 < 3 * THIRD ? as_uint16(STEP(step + 3 + part, 0)) : 0;
        STEP(step / 2 + part, 0) = as_float16(upsample(second.lo, first.lo));
        STEP(step / 2 + part, 1) = as_float16(upsample(second.hi, first.hi));
      }
    }
  }
}
