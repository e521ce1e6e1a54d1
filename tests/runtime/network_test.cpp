#include <cmath>
#include <numeric>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const layout pair_layout{data_types::f32, format::bfyx, {1, 1, 2, 1}};

memory pair_of(double a, double b) { return f32_values(shape{1, 1, 1, 2}, {a, b}); }

topology doubling() { return {eltwise("twice", "x", "x", eltwise_mode::sum), input_layout("x", pair_layout)}; }

TEST(layout, reads_back_by_role) {
  const layout stored{data_types::f32, format::byxf, {2, 3, 4, 5}};
  EXPECT_EQ(stored.size.batch[0], 2);
  EXPECT_EQ(stored.size.feature[0], 3);
  EXPECT_EQ(stored.size.spatial[0], 4);
  EXPECT_EQ(stored.size.spatial[1], 5);
  EXPECT_EQ(stored.get_shape(), (shape{2, 3, 5, 4}));
  EXPECT_THROW(shape({1 << 30, 1 << 30}), model_error);
}

TEST(memory, starts_at_zero_is_shared_and_checks_its_type) {
  const memory values = memory::allocate(test_engine(), pair_layout);
  EXPECT_THAT(values.to_reals(), ElementsAre(0, 0));
  memory(values).pointer<float>()[1] = 3;
  EXPECT_THAT(values.to_reals(), ElementsAre(0, 3));
  EXPECT_THROW(values.pointer<std::int32_t>(), model_error);
}

TEST(memory, float16_round_trips_and_rounds_ties_to_even) {
  for (unsigned bits = 0; bits <= 0x7c00; ++bits) {
    float16 value;
    value.bits = bits;
    ASSERT_EQ(float16(static_cast<float>(value)).bits, bits);
  }
  EXPECT_EQ(float16(1.0F).bits, 0x3c00);
  EXPECT_EQ(static_cast<float>(float16(2051.0F)), 2052);
  EXPECT_EQ(float16(-0x1p-24F).bits, 0x8001);
}

TEST(topology, bad_names_are_refused) {
  topology primitives = doubling();
  EXPECT_THAT(refusal_of([&] { primitives.add(activation("twice", "x", activation_func::relu)); }),
              HasSubstr("already taken"));
  primitives.add(activation("relu", "twise", activation_func::relu));
  EXPECT_EQ(refusal_of([&] { network(test_engine(), primitives); }),
            R"(relu (activation): nothing is named "twise" (the nearest name is "twice"))");
  primitives.add(activation("twise", "relu", activation_func::relu));
  EXPECT_THAT(refusal_of([&] { network(test_engine(), primitives); }), HasSubstr("closes a cycle"));
  EXPECT_THAT(refusal_of([&] { network(test_engine(), doubling(), {.outputs = {"thrice"}}); }), HasSubstr("thrice"));
}

TEST(network, outputs_are_what_nothing_reads_unless_the_options_say) {
  topology primitives = doubling();
  primitives.add(activation("last", "twice", activation_func::relu), data("unread", pair_of(NAN, NAN)));
  const auto outputs = [&](const build_option& option) {
    build_options options;
    options.set_option(option);
    network compiled(test_engine(), primitives, options);
    compiled.set_input_data("x", pair_of(1, -1));
    primitive_ids names;
    for (const auto& output : compiled.execute()) names.push_back(output.first);
    return names;
  };
  EXPECT_THAT(outputs(build_option::optimize_data(true)), ElementsAre("last"));
  EXPECT_THAT(outputs(build_option::outputs({"twice"})), ElementsAre("twice"));
  EXPECT_THAT(outputs(build_option::debug(true)), ElementsAre("last", "twice"));
}

TEST(network, inputs_must_be_set_and_fit) {
  network compiled(test_engine(), doubling());
  EXPECT_THAT(refusal_of([&] { compiled.execute(); }), HasSubstr("no data was set"));
  EXPECT_THAT(refusal_of([&] { compiled.set_input_data("y", pair_of(1, 2)); }), HasSubstr("no input is named"));
  EXPECT_EQ(refusal_of([&] { compiled.set_input_data("x", f32_values(shape{1, 2, 1, 1}, {1, 2})); }),
            "x (input_layout): it is declared as f32 [1,1,1,2] bfyx, but was given f32 [1,2,1,1] bfyx");
}

TEST(network, results_outlive_later_executions_and_the_network) {
  std::vector<network_output> results;
  {
    network compiled(test_engine(), doubling());
    const memory x = pair_of(0, 0);
    compiled.set_input_data("x", x);
    for (int i = 0; i < 10; ++i) {
      x.pointer<float>()[0] = static_cast<float>(i);
      results.push_back(compiled.execute().at("twice"));
    }
  }
  for (int i = 0; i < 10; ++i) EXPECT_THAT(results[i].get_memory().to_reals(), ElementsAre(2 * i, 0));
}

TEST(network, a_steady_loop_reuses_its_result_and_may_feed_it_back) {
  network compiled(test_engine(), doubling());
  compiled.set_input_data("x", pair_of(1, 2));
  const auto address = [&] { return compiled.execute().at("twice").get_memory().pointer<float>().data(); };
  EXPECT_EQ(address(), address());
  for (int i = 0; i < 9; ++i) compiled.set_input_data("x", compiled.execute().at("twice").get_memory());
  EXPECT_THAT(compiled.execute().at("twice").get_memory().to_reals(), ElementsAre(1024, 2048));
}

TEST(network, takes_any_length_with_few_compiles_and_keeps_its_constants) {
  test_case test;
  const memory weights = test.random_values(shape{24, 40});
  const topology primitives(input_layout("x", data_types::f32, {"length", 24}), data("w", weights),
                            gemm("product", "x", "w"), softmax("result", "product"));
  network compiled(test_engine(), primitives);
  std::vector<std::pair<memory, memory>> cases;
  for (const std::int64_t length : {7, 12, 5, 64, 33, 7}) {
    const memory x = test.random_values(shape{length, 24});
    cases.emplace_back(x, interpret(primitives, {{"x", x}}).at("result"));
  }
  weights.pointer<float>()[0] = 1000;
  for (const auto& [x, expected] : cases) {
    compiled.set_input_data("x", x);
    EXPECT_TRUE(agrees(compiled.execute().at("result").get_memory(), expected));
  }
  EXPECT_LE(compiled.programs_built(), 3);
}

TEST(network, a_length_shorter_than_a_vector_compiles_nothing_more) {
  test_case test;
  const topology mask(input_layout("x", data_types::f32, {1, "length"}), activation("y", "x", activation_func::exp));
  network compiled(test_engine(), mask);
  for (const std::int64_t length : {40, 33, 12, 5, 3}) {
    const memory x = test.random_values(shape{1, length});
    compiled.set_input_data("x", x);
    EXPECT_TRUE(agrees(compiled.execute().at("y").get_memory(), interpret(mask, {{"x", x}}).at("y")));
  }
  EXPECT_EQ(compiled.programs_built(), 2);
}

TEST(network, a_forced_algorithm_accepts_an_empty_batch) {
  test_case test;
  test.add(gemm("y", test.add(input_layout("x", data_types::f32, {"rows", 4})), test.constant(shape{4, 3})));
  network compiled(test_engine(), test.primitives, {.algorithm = "generic"});
  compiled.set_input_data("x", test.random_values(shape{0, 4}));
  EXPECT_EQ(compiled.execute().at("y").get_memory().get_layout().size, (shape{0, 3}));
}

TEST(network, equal_dimension_names_must_agree) {
  network compiled(test_engine(), {input_layout("a", data_types::f32, {"n"}), input_layout("b", data_types::f32, {"n"}),
                                   eltwise("sum", "a", "b", eltwise_mode::sum)});
  compiled.set_input_data("a", f32_values(shape{2}, {1, 2}));
  compiled.set_input_data("b", f32_values(shape{1}, {1}));
  EXPECT_THAT(refusal_of([&] { compiled.execute(); }), HasSubstr("the dimension \"n\" is 1 here, but 2 elsewhere"));
}

TEST(network, is_built_anew_when_an_input_that_decides_a_shape_changes) {
  const auto reshaping = [](expansion& out, const primitive_ids& inputs) {
    return primitive_ids{out.add(reshape("", inputs[0], out.value_of(inputs[1]).to_integers()))};
  };
  network compiled(test_engine(), {input_layout("x", pair_layout), input_layout("sizes", data_types::i64, {2}),
                                   composite("result", {"x", "sizes"}, reshaping)});
  compiled.set_input_data("x", pair_of(1, 2));
  for (const integers& sizes : {integers{1, 2}, integers{2, 1}}) {
    compiled.set_input_data("sizes", memory::of_integers(data_types::i64, shape{2}, sizes));
    EXPECT_EQ(compiled.execute().at("result").get_memory().get_layout().get_shape().sizes(), sizes);
  }
}

TEST(network, a_profile_names_each_launch_and_sums_them) {
  topology primitives = doubling();
  primitives.add(activation("relu", "twice", activation_func::relu), softmax("soft", "relu", -1));
  network compiled(test_engine(), primitives);
  compiled.set_input_data("x", pair_of(1, 2));
  const execution_profile profile = compiled.profile(3);
  ASSERT_EQ(profile.launches.size(), 2U);
  EXPECT_THAT(profile.launches[0].primitives, ElementsAre("twice", "relu"));
  EXPECT_GT(profile.launches[0].seconds, 0);
  EXPECT_DOUBLE_EQ(profile.seconds, profile.launches[0].seconds + profile.launches[1].seconds);
}

TEST(engine, an_unknown_device_is_refused_with_the_list) {
  EXPECT_THAT([] { engine("no such device"); },
              ::testing::ThrowsMessage<device_error>(HasSubstr(engine::devices()[0].name)));
}

}  // namespace
}  // namespace topofuse::testing
