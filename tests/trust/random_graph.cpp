#include "trust/random_graph.hpp"

#include "trust/graph_maker.hpp"

// Rounding may differ between kernels, so no step jumps at a computed float: comparisons, truncation and positions of
// extremes take integers and fresh values.
namespace topofuse::testing {
namespace {

using enum data_types;

/// Adds some primitives that read `x`, and returns the last. It may throw a `model_error` if they do not suit `x`.
using step_maker = primitive_id (*)(graph_maker& g, const primitive_id& x, const tensor_type& of);

int64_t any_axis(graph_maker& g, const shape& sizes) { return g.below(std::max(sizes.rank(), 1)); }

window any_window(graph_maker& g, int64_t filter) {
  window sliding{.stride = {g.any_of({1, 1, 2})}, .dilation = {g.any_of({1, 1, 1, 2})}};
  if (g.one_in(3)) {
    sliding.mode = g.any_of({padding_mode::same_upper, padding_mode::same_lower, padding_mode::valid});
  } else {
    sliding.pad = {g.one_in(2) ? filter / 2 : g.below(filter)};
    sliding.pad_after = {g.one_in(2) ? sliding.pad[0] : g.below(filter)};
  }
  return sliding;
}

primitive_id add_activation(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  using enum activation_func;
  const activation_func function = is_float(of.type)
                                       ? g.any_of({relu, relu, relu_negative_slope, clamp, linear, elu, hard_swish,
                                                   sigmoid, silu, gelu, gelu_tanh, softplus, abs, tanh, erf, sin})
                                       : g.any_of({relu, abs, negative, sign, bit_not, logic_not});
  return g.add(activation("", x, function, {-0.5F, 0.75F}));
}

primitive_id add_eltwise(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  using enum eltwise_mode;
  const eltwise_mode mode = is_float(of.type) ? g.any_of({sum, sum, sub, prod, max, min, prelu})
                                              : g.any_of({sum, sub, prod, div, max, floor_mod, bit_xor, lt, ge});
  const primitive_id other = g.partner(x);
  return g.one_in(2) ? g.add(eltwise("", x, other, mode)) : g.add(eltwise("", other, x, mode));
}

primitive_id add_select(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const primitive_id test = g.add(activation("", g.fresh(of.shape.sizes(), f32), activation_func::relu));
  return g.add(topofuse::select("", test, x, g.partner(x)));
}

primitive_id add_scaling(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const auto each = [&](double centre) { return g.fresh({of.shape[1]}, of.type, 0.5, centre); };
  if (g.one_in(2)) return g.add(batch_norm{"", x, each(0), each(1), each(1), each(0)});
  return g.add(scale{"", x, each(-1), each(0)});
}

primitive_id add_convolution(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const int64_t channels = std::max<int64_t>(of.shape[1], 1);
  const int64_t groups = g.any_of<int64_t>({1, 1, 1, channels, channels % 2 == 0 ? 2 : 1});
  const int64_t features = g.one_in(2) ? channels : groups > 2 ? groups * 2 : groups * g.any_features();
  const int64_t filter = g.any_of({1, 1, 2, 3, 3, 3, 5});
  integers sizes = joined({features, channels / groups}, integers(of.shape.rank() - 2, filter));
  if (of.shape.rank() > 2 && g.one_in(6)) sizes.back() += 1;
  convolution_options options{.window = any_window(g, filter), .groups = groups};
  if (g.one_in(2)) options.bias = {g.fresh({features}, size_of(of.type) == 1 ? i32 : of.type)};
  if (g.one_in(3)) options.relu_slope = 0;
  if (size_of(of.type) == 1) options.input_quantization = 1.0F / 1024;
  const primitive_id filters = g.weights(sizes, of.type == u8 ? i8 : of.type, product(sizes) / features);
  const primitive_id sum = g.add(convolution::with("", x, {filters}, options));
  return is_float(of.type) && g.one_in(3) ? add_scaling(g, sum, g.type_of(sum)) : sum;
}

primitive_id add_pooling(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  using enum pooling_mode;
  const pooling_mode mode = is_float(of.type) ? g.any_of({max, average, average_no_padding}) : max;
  if (g.one_in(6)) return g.add(pooling("", x, mode));
  const int64_t size = 2 + g.below(2);
  window sliding = any_window(g, size);
  sliding.dilation = {};  // a dilated window may hold only padding
  return g.add(pooling::with("", x, mode, {{size}, sliding, g.one_in(3)}));
}

// Squeeze-and-excite: the mean of each image scales it.
primitive_id add_excitation(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const primitive_id image = g.one_in(2) ? add_pooling(g, x, of) : x;
  const primitive_id source = g.one_in(3) ? image : g.add(pooling("", image, pooling_mode::average));
  return g.add(eltwise("", image, g.add(activation("", source, activation_func::sigmoid)), eltwise_mode::prod));
}

primitive_id add_product(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const int64_t columns = g.any_features();
  if (g.one_in(4)) {
    const int64_t depth = of.shape.count() / std::max<int64_t>(of.shape[0], 1);
    return g.add(fully_connected("", x, g.weights({columns, depth}, of.type, depth)));
  }
  const gemm_options options{.transpose_a = g.one_in(4), .transpose_b = g.one_in(2)};
  const int64_t depth = of.shape[options.transpose_a ? -2 : -1];
  const integers sizes = options.transpose_b ? integers{columns, depth} : integers{depth, columns};
  return g.add(gemm("", x, g.weights(sizes, of.type, depth), options));
}

// As exporters spell it, with its inner values open to other readers.
primitive_id add_attention(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const auto like_x = [&] { return g.earlier([&](const tensor_type& any) { return any == of; }, x); };
  const primitive_id key = g.add(activation("", like_x(), activation_func::tanh));
  primitive_id scores = g.add(gemm("", x, key, {.transpose_b = true}));
  scores = g.add(eltwise("", scores, g.fresh({}, of.type, 1, 6), eltwise_mode::div));
  if (g.one_in(2)) scores = g.add(eltwise("", scores, g.partner(scores), eltwise_mode::sum));
  const primitive_id weights = g.add(softmax("", scores, g.one_in(6) ? -2 : -1));
  if (g.one_in(5)) g.options.outputs.push_back(g.one_in(2) ? scores : weights);
  return g.add(gemm("", weights, like_x()));
}

primitive_id add_normalisation(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const integers axes{any_axis(g, of.shape)};
  if (g.one_in(3)) return g.add(softmax("", x, axes[0], g.one_in(3)));
  if (g.one_in(2)) return g.add(normalisation("", x, axes, {.epsilon = 0.25F, .centre = g.one_in(2)}));
  const primitive_id mean = g.add(reduce("", x, reduce_mode::mean, g.one_in(4) ? integers{0} : axes));
  const primitive_id centred = g.add(eltwise("", x, mean, eltwise_mode::sub));
  const primitive_id squares = g.add(eltwise("", centred, centred, eltwise_mode::prod));
  const primitive_id variance = g.add(reduce("", squares, reduce_mode::mean, axes));
  const primitive_id padded = g.add(eltwise("", variance, g.fresh({}, of.type, 0.1, 0.3), eltwise_mode::sum));
  return g.add(eltwise("", centred, g.add(activation("", padded, activation_func::sqrt)), eltwise_mode::div));
}

primitive_id add_reduction(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  using enum reduce_mode;
  const int64_t axis = any_axis(g, of.shape);
  if (!is_float(of.type) && g.one_in(3)) return g.add(arg_max_min("", x, arg_mode::max, 1 + g.below(2), axis));
  if (g.one_in(5)) return g.add(cumulative("", x, axis));
  if (is_float(of.type) && of.shape.rank() > 2 && g.one_in(2)) return add_excitation(g, x, of);
  return g.add(reduce{"", x, g.any_of({sum, mean, max, min}), {axis}, !g.one_in(4)});
}

primitive_id add_permute(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  integers order = counting(0, of.shape.rank());
  for (int axis = 1; axis < of.shape.rank(); ++axis) std::swap(order[axis], order[g.below(axis + 1)]);
  return g.add(permute("", x, order));
}

// Joins two axes, or splits one.
primitive_id add_reshape(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  integers sizes = of.shape.sizes();
  const int64_t axis = any_axis(g, of.shape);
  if (axis > 0 && g.one_in(2)) {
    sizes[axis - 1] *= sizes[axis];
    sizes.erase(sizes.begin() + axis);
  } else {
    const int64_t factor = of.shape[axis] % 2 == 0 ? 2 : of.shape[axis] % 3 == 0 ? 3 : 1;
    sizes[axis] /= factor;
    sizes.insert(sizes.begin() + axis + g.below(2), factor);
  }
  return g.add(reshape("", x, sizes));
}

primitive_id add_crop(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const int64_t axis = any_axis(g, of.shape);
  const int64_t length = of.shape[axis];
  const int64_t skipped = g.below(length / 2 + 1);
  if (g.one_in(3)) return g.add(split("", x, axis, {skipped, length - skipped})) + (g.one_in(4) ? ":0" : ":1");
  integers sizes = of.shape.sizes();
  integers start(sizes.size());
  integers step(sizes.size(), 1);
  step[axis] = g.any_of({1, 2, -1});
  start[axis] = step[axis] > 0 ? skipped : length - 1 - skipped;
  sizes[axis] = ceil_div(length - skipped, std::abs(step[axis]));
  return g.add(crop("", x, shape(sizes), start, step));
}

primitive_id add_concatenation(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const int64_t axis = g.one_in(2) ? 1 : any_axis(g, of.shape);
  const integers others = other_axes({axis}, of.shape.rank());
  const auto fits = [&](const tensor_type& any) {
    return any.type == of.type && any.shape.rank() == of.shape.rank() &&
           picked(any.shape.sizes(), others) == picked(of.shape.sizes(), others);
  };
  primitive_ids parts{x};
  for (int64_t more = 1 + g.below(2); more > 0; --more) {
    const primitive_id part = g.one_in(3) ? add_activation(g, x, of) : g.earlier(fits, x);
    parts.insert(g.one_in(2) ? parts.begin() : parts.end(), part);
  }
  return g.add(concatenation("", parts, axis));
}

primitive_id add_growth(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  using enum border_mode;
  const int64_t axis = any_axis(g, of.shape);
  const int64_t length = of.shape[axis];
  integers sizes = of.shape.sizes();
  if (g.one_in(3)) {
    for (int64_t& size : sizes) size = size == 1 ? 3 : size;
    return g.add(broadcast("", x, shape(sizes)));
  }
  if (g.one_in(3) && length > 0) {
    const integers indices{g.below(length), -1, g.below(length)};
    return g.add(gather("", x, g.constant(memory::of_integers(i64, shape{3}, indices)), axis));
  }
  if (g.one_in(3)) {
    sizes[axis] = length * 2;
    return g.add(resample("", x, shape(sizes), {is_float(of.type) ? resample_mode::linear : resample_mode::nearest}));
  }
  integers before(sizes.size());
  integers after(sizes.size());
  before[axis] = g.below(3);
  after[any_axis(g, of.shape)] = g.below(3);
  return g.add(border("", x, before, after, g.any_of({constant, edge, reflect, wrap}), 1));
}

primitive_id add_reorder(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const format order = g.any_format();
  if (g.one_in(2)) return g.add(reorder("", x, order, of.type));
  if (is_float(of.type)) return g.add(reorder("", x, order, g.any_of({f32, f32, f16, bf16, f64})));
  primitive_id whole = g.add(reorder("", x, order, g.any_of({i8, u8, i16, u16, i32, u32, i64, u64, boolean})));
  if (g.one_in(2)) return whole;
  const primitive_id real = g.add(reorder("", g.add(reorder("", whole, i8)), f32));
  return g.add(activation("", real, activation_func::linear, {1.0F / 64, 0}));
}

// As quantized ONNX models spell it. Scales are powers of two, so that the values stay exact until a product.
primitive_id add_quantized(graph_maker& g, const primitive_id& x, const tensor_type& of) {
  const auto combine = [&](const primitive_id& value, eltwise_mode mode, double number) {
    return g.add(eltwise("", value, g.constant(f32_values({}, {number})), mode));
  };
  const auto widened = [&](const primitive_id& bytes) {
    const auto zero_point = static_cast<double>(g.any_of({0, 3, 100}));
    const primitive_id centred = combine(g.add(reorder("", bytes, f32)), eltwise_mode::sub, zero_point);
    return combine(centred, eltwise_mode::prod, g.any_of({1.0, 1.0, -1.0}) / 128);
  };
  primitive_id real = widened(of.type == i8 || of.type == u8 ? x : g.input(of.shape, g.any_of({i8, u8})));
  if (g.one_in(2)) real = g.any_of<step_maker>({add_permute, add_reshape, add_crop})(g, real, {f32, of.shape});
  if (g.one_in(4)) real = g.add(pooling::with("", real, pooling_mode::max, {{2}, {.pad = {1}}}));
  if (g.one_in(4)) real = g.add(concatenation("", {real, real}, -1));
  if (g.one_in(3)) {
    const primitive_id scaled = combine(real, eltwise_mode::div, g.any_of({1.0, -1.0}) / 32);
    const primitive_id whole = g.add(activation("", scaled, activation_func::round_even));
    return g.add(reorder("", combine(whole, eltwise_mode::sum, 5), g.any_of({i8, u8})));
  }
  const shape sizes = g.type_of(real).shape;
  const int64_t groups = g.one_in(4) ? std::max<int64_t>(sizes[1], 1) : 1;
  const bool is_matrix = sizes.rank() < 3 || g.one_in(3);
  const integers filter = is_matrix
                              ? integers{sizes[-1], 9}
                              : joined({groups > 1 ? groups : 9, sizes[1] / groups}, integers(sizes.rank() - 2, 3));
  const primitive_id weights = widened(g.fresh(filter, g.any_of({i8, u8})));
  const primitive_id sum =
      is_matrix ? g.add(gemm("", real, weights))
                : g.add(convolution::with("", real, {weights}, {.window = any_window(g, 3), .groups = groups}));
  return combine(sum, eltwise_mode::prod, 9.0 / static_cast<double>(product(filter) + 9));
}

void add_step(graph_maker& g, bool is_kept) {
  constexpr int64_t most_values = 12'000;
  const auto pick = static_cast<std::size_t>(g.below(1024));
  const primitive_id x = g.one_in(4) ? g.values[pick % g.values.size()] : g.values.back();
  const auto make =
      g.any_of<step_maker>({add_activation,    add_activation,    add_eltwise,     add_eltwise,     add_eltwise,
                            add_select,        add_scaling,       add_convolution, add_convolution, add_convolution,
                            add_convolution,   add_pooling,       add_pooling,     add_product,     add_attention,
                            add_normalisation, add_reduction,     add_permute,     add_reshape,     add_crop,
                            add_concatenation, add_concatenation, add_growth,      add_reorder,     add_quantized});
  const bool is_output = g.one_in(6);
  const tensor_type of = g.type_of(x);
  g.values.push_back(x);
  if (!is_kept || (make == add_convolution && of.shape.rank() < 3)) return;
  if (make == add_attention && of.shape.rank() > 1 && of.shape[-2] > 64) return;
  graph_maker grown = g;
  refusal_of([&] {
    grown.values.back() = make(grown, x, of);
    if (grown.type_of(grown.values.back()).shape.count() > most_values) return;
    if (is_output) grown.options.outputs.push_back(grown.values.back());
    g = grown;
  });
}

double tolerance_of(graph_maker& g) {
  double tolerance = 1e-4;
  for (const primitive_id& id : g.values) {
    const data_types type = g.type_of(id).type;
    tolerance = std::max(tolerance, type == bf16 ? 8e-2 : type == f16 ? 1e-2 : 0);
  }
  return tolerance;
}

}  // namespace

recipe recipe::of_text(const std::string& text) {
  return {static_cast<unsigned>(std::stoul(text)), std::bitset<most_steps>(text.substr(text.find(':') + 1))};
}

test_case random_graph(const recipe& how) {
  graph_maker g(how.seed);
  g.dice.seed(how.seed);
  integers sizes{g.any_of({1, 1, 2, 3}), g.any_features()};
  for (int axes = g.any_of({0, 1, 2, 2, 2, 2, 2, 3}); axes > 0; --axes) sizes.push_back(1 + g.below(10));
  const data_types type =
      g.one_in(3) ? g.any_of({f16, f16, bf16, f64, i8, i8, u8, u8, i16, u16, i32, u32, i64, u64, boolean}) : f32;
  const memory first = g.random_values(shape(sizes), type, g.any_format());
  if (type == f32 && g.one_in(10)) first.pointer<float>()[g.below(product(sizes))] = NAN;
  g.values = {g.input(first)};
  for (unsigned step = 0; step < recipe::most_steps; ++step) {
    std::seed_seq seeds{how.seed, step};
    g.dice.seed(seeds);
    add_step(g, how.steps[step]);
  }
  g.options.outputs.push_back(g.values.back());
  g.tolerance = tolerance_of(g);
  return static_cast<test_case&&>(g);
}

recipe shrunk(recipe failing, const std::function<bool(const recipe&)>& fails) {
  for (std::size_t before = 0; failing.steps.count() != before;) {
    before = failing.steps.count();
    for (std::size_t step = recipe::most_steps; step-- > 0;) {
      recipe smaller = failing;
      if (smaller.steps.reset(step) != failing.steps && fails(smaller)) failing = smaller;
    }
  }
  return failing;
}

}  // namespace topofuse::testing
