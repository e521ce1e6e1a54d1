#include <set>

#include "gpu/described_gpus.hpp"

namespace topofuse::testing {
namespace {

// Products of 64 rows, each of which reads the one before, with these many columns.
plan plan_of_chain(const integers& widths, int cores) {
  test_case test;
  primitive_id last = test.input(shape{64, 16});
  int64_t depth = 16;
  for (const int64_t width : joined(widths, {16}))
    last = test.add(gemm("", last, test.constant(shape{std::exchange(depth, width), width})));
  device_info device = engine_with_vectors(8, 16).get_info();
  device.is_gpu = false;
  device.compute_units = cores;
  device.fast_paths.clear();
  return plan_for(test.primitives, device);
}

std::set<int64_t> middles_of(const plan& whole) {
  std::set<int64_t> middles;
  for (const buffer& held : whole.buffers) {
    if (held.is == buffer::role::working) middles.insert(held.arena_offset + held.bytes / 2);
  }
  return middles;
}

constexpr int64_t column_bytes = int64_t{64} * 4;

TEST(arena, keeps_each_half_of_a_tensor_with_one_of_two_cores) {
  const plan centred = plan_of_chain({320, 96, 160, 112, 128, 32}, 2);
  EXPECT_EQ(middles_of(centred).size(), 2);
  EXPECT_EQ(centred.arena_bytes, integers{(320 + 112) * column_bytes});
}

TEST(arena, is_packed_tightly_where_that_would_cost_too_much_or_gain_nothing) {
  EXPECT_EQ(plan_of_chain({320, 32, 176, 176}, 2).arena_bytes, integers{(320 + 32) * column_bytes});
  EXPECT_EQ(plan_of_chain({320, 96, 160, 112, 128, 32}, 8).arena_bytes, integers{(320 + 96) * column_bytes});
}

}  // namespace
}  // namespace topofuse::testing
