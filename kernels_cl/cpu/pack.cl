// A work-item copies part of a right operand [batch, depth, WIDTH] into panels [batch, panel, step, lanes].
// Each lane of a step holds GROUP neighbours of one RUN along the depth, with zeros past the run's end.
// Lanes past the last column repeat it: what they give is never stored.
#define RUN_STEPS ((RUN + GROUP - 1) / GROUP)
#define VALUE_BITS (8 * (int)sizeof(result) / GROUP)

KERNEL {
  FOR_BLOCK(batch_panel, ROW_BLOCK, ROWS_PER_ITEM, ROWS, 1) {
    const index_t batch = batch_panel / PANELS, first = batch_panel % PANELS * PACKED_WIDTH;
    const index_t last_vector = (WIDTH - 1) / LANES * LANES;
    FOR_BLOCK(step, COLUMN_BLOCK, COLUMNS_PER_ITEM, COLUMNS, 1) {
      ROLLED for (index_t lane = 0; lane < PACKED_WIDTH; lane += LANES) {
        const index_t column = LESSER(first + lane, last_vector);
#if GROUP == 1
        const results packed = load_right(batch, step, column);
#else
        results packed = 0;
        for (index_t i = 0, k = step % RUN_STEPS * GROUP; i < GROUP && k < RUN; ++i, ++k) {
          const results bits = JOIN(convert_, results)(BITS_OF(load_right(batch, step / RUN_STEPS * RUN + k, column)));
          packed |= (bits & (((result)1 << VALUE_BITS) - 1)) << (result)(VALUE_BITS * i);
        }
#endif
        store((batch_panel * COLUMNS + step) * PACKED_WIDTH + lane, packed);
      }
    }
  }
}
