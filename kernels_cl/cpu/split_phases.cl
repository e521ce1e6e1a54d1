// A work-item copies some cells of a stride's grid, each as [y, x, channel], with zeros for the padding.
KERNEL {
  FOR_EACH_CELL(row, column, 1) {
    const index_t batch = row / CELLS_Y, top = row % CELLS_Y * STRIDE_0 - PAD_0, left = column * STRIDE_1 - PAD_1;
    UNROLL(y, STRIDE_0) UNROLL(x, STRIDE_1) {
      const index_t first = (y * STRIDE_1 + x) * CHANNELS;
      if (top + y >= 0 && top + y < INPUT_0 && left + x >= 0 && left + x < INPUT_1) {
        UNROLL(c, CHANNELS) store(row, column, first + c, input_value(batch, c, top + y, left + x));
      } else {
        UNROLL(c, CHANNELS) store(row, column, first + c, 0);
      }
    }
  }
}
