#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

TEST(movement, known_answers) {
  test_case test;
  const primitive_id x = test.input(f32_values(shape{2, 3}, {1, 2, 3, 4, 5, 6}));
  const primitive_id column = test.constant(f32_values(shape{2, 1}, {7, 8}));
  test.expect(test.add(reshape("", test.add(permute("", x, {1, 0})), integers{-1})), {1, 4, 2, 5, 3, 6});
  test.expect(test.add(crop("", x, shape{2, 2}, {1, 0}, {-1, 2})), {4, 6, 1, 3});
  test.expect(test.add(concatenation("", {column, x, column})), {7, 1, 2, 3, 7, 8, 4, 5, 6, 8});
  test.expect(test.add(broadcast("", column, shape{2, 2})), {7, 7, 8, 8});
  test.add(split("parts", x, 1, {1, 2}));
  test.expect("parts:0", {1, 4});
  test.expect("parts:1", {2, 3, 5, 6});
  test.check();
}

TEST(border, every_mode) {
  test_case test;
  const primitive_id row = test.input(f32_values(shape{3}, {1, 2, 3}));
  test.expect(test.add(border("", row, {2}, {1}, border_mode::constant, 9)), {9, 9, 1, 2, 3, 9});
  test.expect(test.add(border("", row, {2}, {1}, border_mode::edge)), {1, 1, 1, 2, 3, 3});
  test.expect(test.add(border("", row, {4}, {1}, border_mode::reflect)), {1, 2, 3, 2, 1, 2, 3, 2});
  test.expect(test.add(border("", row, {4}, {1}, border_mode::wrap)), {3, 1, 2, 3, 1, 2, 3, 1});
  test.add(border("", test.input(shape{2, 19, 3, 4}, data_types::i8, format::byxf), {0, 1, 2, 0}, {1, 3, 1, 2},
                  border_mode::reflect));
  test.check();
}

TEST(movement, reshape_is_logical_in_every_format) {
  test_case test;
  for (const format order : {format::byxf, format::yxfb, format::fyxb}) {
    test.add(reshape("", test.input(shape{2, 3, 4, 5}, data_types::f32, order), {4, 5, 2, 3}));
  }
  test.check();
}

TEST(movement, impossible_shapes_are_refused) {
  const auto refusal = [](const auto& make) {
    test_case test;
    test.add(make(test.input(shape{2, 3})));
    return test.refusal();
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(refusal([](const primitive_id& x) { return reshape("", x, integers{4, -1}); }),
              HasSubstr("cannot be reshaped to [4,-1]"));
  EXPECT_THAT(refusal([](const primitive_id& x) { return permute("", x, {0, 0}); }), HasSubstr("repeats an axis"));
  EXPECT_THAT(refusal([](const primitive_id& x) { return crop("", x, shape{2, 2}, {0, 2}); }),
              HasSubstr("leave axis 1"));
  EXPECT_THAT(refusal([](const primitive_id& x) { return split("", x, 1, {1, 1}); }), HasSubstr("do not add up"));
  EXPECT_THAT(refusal([](const primitive_id& x) { return concatenation("", {x, x}, 2); }),
              HasSubstr("axis 2 does not exist at rank 2"));
}

}  // namespace
}  // namespace topofuse::testing
