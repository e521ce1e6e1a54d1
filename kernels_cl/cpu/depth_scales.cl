// A work-item finds the scales of some rows of a right operand [batch, depth, WIDTH]. Moving them to the left operand
// makes a paired product indifferent to the units of each channel. Their signs are scattered, so that the products of
// two positive activations do not pile up in the sums.
#include "cpu/balance.cl"

KERNEL {
  FOR_EACH_CELL(batch, k, LANES) {
    double16 squares = 0;
    ROLLED for (index_t column = 0; column < WIDTH; ++column) {
      const double16 weights = convert_double16(load_right(batch, k, column));
      squares += weights * weights;
    }
    const uint16 lanes = as_uint16((int)k + LANE_NUMBERS);
    const uint16 signs = lanes * lanes * 0x9e3779b1 & 0x80000000;
    store(batch, k, as_float16(as_uint16(scale_of_weights(squares / WIDTH)) | signs));
  }
}
