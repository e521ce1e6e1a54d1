#include <fmt/core.h>
#include <malloc.h>
#include <pthread.h>

#include <ctime>

#include "gpu/described_gpus.hpp"

namespace topofuse::testing {
namespace {

using ::testing::HasSubstr;

int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

// Anything that recurses on a graph's depth overflows this.
void on_a_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  const auto run = [](void* held) -> void* {
    (*static_cast<std::function<void()>*>(held))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
}

// `link` adds primitives after the last one, given all so far. The figures are printed, for docs/reliability.md.
void expect_linear_plans(const std::function<primitive_id(test_case&, const primitive_ids&, int nodes)>& link) {
  const auto bytes_for = [&](int nodes) {
    test_case test;
    primitive_ids chain{test.input(shape{1, 8, 4, 4})};
    test.add(data("weights", test.random_values(shape{8, 8, 1, 1})));
    test.add(data("half", f32_values(shape{1}, {0.5})));
    while (std::ssize(test.primitives.get_primitives()) < nodes) chain.push_back(link(test, chain, nodes));
    const int64_t before = heap_bytes();
    const std::clock_t start = std::clock();
    plan whole;
    on_a_small_stack([&] { whole = plan_for(test.primitives, {}); });
    const int64_t bytes = heap_bytes() - before;
    fmt::print("{} nodes: {:.2f} s, {} kB\n", nodes, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
               bytes >> 10);
    return bytes;
  };
  const int factor = is_full_run() ? 10 : 3;
  const int64_t small = bytes_for(1000);
  EXPECT_LT(bytes_for(1000 * factor), 2 * factor * small);
}

TEST(large_graphs, residual_blocks) {
  expect_linear_plans([](test_case& test, const primitive_ids& chain, int) {
    const primitive_id sum = test.add(convolution("", chain.back(), {"weights"}));
    return test.add(activation("", test.add(eltwise("", sum, chain.back(), eltwise_mode::sum)), activation_func::relu));
  });
}

TEST(large_graphs, one_long_expression) {
  expect_linear_plans([](test_case& test, const primitive_ids& chain, int) {
    if (chain.size() == 1) return test.add(convolution("", chain.back(), {"weights"}));
    return test.add(eltwise("", chain.back(), "half", eltwise_mode::sum));
  });
}

TEST(large_graphs, views_in_a_row) {
  expect_linear_plans([](test_case& test, const primitive_ids& chain, int) {
    return test.add(activation("", test.add(permute("", chain.back(), {0, 1, 3, 2})), activation_func::relu));
  });
}

TEST(large_graphs, half_of_the_values_live_at_once) {
  expect_linear_plans([](test_case& test, const primitive_ids& chain, int nodes) {
    if (std::ssize(chain) <= nodes / 2) return test.add(softmax("", chain.back()));
    return test.add(eltwise("", chain.back(), chain[nodes - chain.size()], eltwise_mode::sum));
  });
}

TEST(limits, a_window_of_mostly_padding_is_refused) {
  test_case pooled;
  const window padded{.pad = {1 << 20}};
  pooled.add(pooling::with("", pooled.input(shape{1, 1, 2, 2}), pooling_mode::max, {{1 << 21}, padded}));
  EXPECT_THAT(pooled.refusal(), HasSubstr("more than 65536 values"));
  test_case normalised;
  normalised.add(lrn("", normalised.input(shape{1, 4, 2, 2}), INT32_MAX));
  EXPECT_THAT(normalised.refusal(), HasSubstr("more than 65536 values"));
}

// A broadcast has 2^32 values and takes no memory. Its last row is past where 32 bits wrap.
TEST(limits, a_view_of_more_than_2_to_the_31_values_is_right) {
  constexpr int64_t side = 1 << 16;
  test_case test;
  const primitive_id x = test.input(shape{side, 1});
  const primitive_id square = test.add(broadcast("", x, shape{side, side}));
  const primitive_id corner = test.add(crop("", square, shape{2, 3}, {side - 2, side - 3}));
  test.add(activation("", corner, activation_func::negative));
  test.check_with({});
}

TEST(limits, a_tensor_past_the_largest_allocation_is_refused) {
  test_case test;
  test.add(eltwise("", test.input(shape{1 << 20, 1}), test.input(shape{1 << 20}), eltwise_mode::sum));
  EXPECT_THAT(refusal_of([&] { network(test_engine(), test.primitives); }), HasSubstr("needs a buffer of"));
}

TEST(limits, bytes_past_2_to_the_31_are_right) {
  constexpr int64_t rows = (1 << 15) + 1;
  constexpr int64_t columns = 1 << 16;
  if (!is_full_run() || test_engine().get_info().max_allocation_bytes < (rows + 1) * columns)
    GTEST_SKIP() << "it needs a full run, and a device that allocates over 2 GiB";
  test_case test;
  const primitive_id down = test.input(shape{rows, 1}, data_types::u8);
  const primitive_id across = test.input(shape{columns}, data_types::u8);
  const primitive_id y = test.add(eltwise("", down, across, eltwise_mode::sum));
  network compiled(test_engine(), test.primitives);
  for (const auto& [id, values] : test.inputs) compiled.set_input_data(id, values);
  const auto got = compiled.execute().at(y).get_memory().pointer<const uint8_t>();
  const integers a = test.inputs.at(down).to_integers();
  const integers b = test.inputs.at(across).to_integers();
  for (int64_t i = std::ssize(got) - 1; i >= 0; i -= 4099) ASSERT_EQ(got[i], (a[i / columns] + b[i % columns]) % 256);
}

struct long_runs : ::testing::Test, test_case {
  const primitive_id x = input(shape{2, 8});
  const primitive_id y = add(softmax("", x));

  void run(network& compiled) const {
    compiled.set_input_data(x, inputs.at(x));
    compiled.execute().at(y).get_memory();
  }
  // The bytes that each call leaves behind, past what the allocator's own caches may hold.
  static double growth(int calls, const std::function<void()>& call) {
    for (int i = 0; i < 10; ++i) call();
    const int64_t before = heap_bytes();
    for (int i = 0; i < calls; ++i) call();
    fmt::print("{} calls: {} bytes\n", calls, heap_bytes() - before);
    constexpr int64_t cached = 128 << 10;
    return static_cast<double>(heap_bytes() - before - cached) / calls;
  }
};

TEST_F(long_runs, executions_do_not_grow_memory) {
  network compiled(test_engine(), primitives);
  EXPECT_LT(growth(is_full_run() ? 100'000 : 3000, [&] { run(compiled); }), 8);
}

TEST_F(long_runs, builds_do_not_grow_memory) {
  const auto build_and_run = [&] {
    network compiled(test_engine(), primitives);
    run(compiled);
  };
  // PoCL 3.1 alone keeps 300 bytes of even the smallest program.
  EXPECT_LT(growth(is_full_run() ? 500 : 20, build_and_run), 1000);
}

TEST_F(long_runs, weights_past_the_largest_allocation_take_several_blocks) {
  device_info cramped = test_engine().get_info();
  cramped.max_allocation_bytes = 40'000;
  primitive_id value = input(shape{3, 64});
  for (int layer = 0; layer < 5; ++layer) value = add(gemm("", value, constant(shape{64, 64})));
  const engine device = engine_as(cramped);
  check_with({}, device);

  const std::filesystem::path file = std::filesystem::path(::testing::TempDir()) / "blocks.tfz";
  network(device, primitives).save(file);
  network saved = model_file(file).build(device);
  for (const auto& [id, values] : inputs) saved.set_input_data(id, values);
  EXPECT_TRUE(agrees(saved.execute().at(value).get_memory(), interpret(primitives, inputs).at(value)));
  std::filesystem::remove(file);
}

// The device claims more memory than it has, so that the driver itself refuses.
TEST_F(long_runs, a_failed_allocation_leaves_the_engine_usable) {
  device_info boasting = test_engine().get_info();
  boasting.shares_host_memory = false;
  boasting.max_allocation_bytes = boasting.global_memory_bytes = int64_t{1} << 50;
  const engine device = engine_as(boasting);
  const topology wide(input_layout("x", data_types::f32, {"n", 1}), permute("row", "x", {1, 0}),
                      eltwise("square", "x", "row", eltwise_mode::sum),
                      reduce("y", "square", reduce_mode::max, {0, 1}));
  network compiled(device, wide);
  compiled.set_input_data("x", random_values(shape{1 << 19, 1}));
  EXPECT_THROW(compiled.execute(), device_error);
  compiled.set_input_data("x", f32_values(shape{2, 1}, {1, 3}));
  EXPECT_THAT(compiled.execute().at("y").get_memory().to_reals(), ::testing::ElementsAre(6));
}

}  // namespace
}  // namespace topofuse::testing
