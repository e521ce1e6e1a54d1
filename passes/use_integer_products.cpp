#include <algorithm>

#include "passes/conversions.hpp"
#include "passes/passes.hpp"
#include "passes/weights.hpp"
#include "primitives/window_geometry.hpp"
#include "topofuse/primitives/movement.hpp"

namespace topofuse {
namespace {

using numbers = std::vector<double>;

bool are_zero(const numbers& values) { return std::ranges::count(values, 0) == std::ssize(values); }

// Whether it widens bytes, with a zero point that their own type can hold.
bool widens_bytes(const conversion& widening, known_values& known) {
  const data_types type = widening.source->type.type;
  if (!is_byte(type) || widening.zero_point == nullptr) return is_byte(type);
  if (!known.has(*widening.zero_point)) {
    const std::optional<conversion> cast = widening_at(*widening.zero_point);
    return cast && cast->steps.size() == 1 && cast->source->type.type == type;
  }
  const numbers values = known.of(*widening.zero_point).values<double>();
  return host_tensor::from({type, widening.zero_point->type.shape}, values).values<double>() == values;
}

bool is_single(const node* parameter) { return parameter == nullptr || parameter->type.shape.count() == 1; }

class integer_product {
 public:
  integer_product(graph& whole, known_values& known, node& product, conversion input, conversion weights)
      : make_(whole, product),
        known_(known),
        product_(product),
        input_(std::move(input)),
        weights_(std::move(weights)),
        axis_(feature_axis_of_weights(product)) {}

  // Null unless the input has one scale and zero point, and the weights at most one for each feature.
  node* build() {
    const numbers zero_points = by_feature(weights_.zero_point, 0);
    const numbers scales = by_feature(weights_.scale, 1);
    if (zero_points.empty() || scales.empty() || !is_single(input_.scale) || !is_single(input_.zero_point))
      return nullptr;
    zero_point_ = own_zero_point();

    const data_types type = product_.type.type;
    node* value = make_.cast(exact_sums(zero_points), type);
    node* scale = weights_.scale == nullptr ? nullptr : feature_constant(type, scales);
    if (input_.scale != nullptr)
      scale = scale == nullptr ? input_.scale : make_.combine(eltwise_mode::prod, scale, input_.scale);
    return scale == nullptr ? value : make_.combine(eltwise_mode::prod, value, scale);
  }

 private:
  // Empty if it varies in any other way.
  numbers by_feature(node* parameter, double absent) {
    const integers& sizes = weights_.source->type.shape.sizes();
    if (parameter == nullptr) return numbers(sizes[axis_], absent);
    const host_tensor& values = known_.of(*parameter);
    const strided everywhere = values.view.broadcast_to(sizes);
    for (const int64_t axis : other_axes({axis_}, everywhere.rank())) {
      if (sizes[axis] > 1 && everywhere.strides[axis] != 0) return {};
    }
    return values.viewed(everywhere.permuted({axis_})).values<double>();
  }

  node* feature_constant(data_types type, const numbers& values) {
    const int rank = product_.type.shape.rank();
    return make_.constant(along_features(type, values, is_convolution(product_) ? 1 : rank - 1, rank));
  }

  // The input's, in the input's type. Null for 0.
  node* own_zero_point() {
    node* given = input_.zero_point;
    if (given == nullptr) return nullptr;
    if (!known_.has(*given)) return given->operands[0];
    const double value = known_.of(*given).values<double>()[0];
    return value == 0 ? nullptr : make_.scalar(value, input_.source->type.type);
  }

  // The kernels pad with 0, but a real 0 is the zero point. Returns the operation that is left, and its input.
  std::pair<primitive, node*> padded_with_zero_point() {
    node* image = input_.source;
    if (zero_point_ == nullptr || !is_convolution(product_)) return {product_.operation, image};
    convolution conv = *product_.operation.as<convolution>();
    const integers pixels = spatial_part(image->type.shape.sizes());
    const window_geometry geometry(conv.options.window, pixels, spatial_part(weights_.source->type.shape.sizes()));
    conv.options.window = {geometry.stride, geometry.dilation, geometry.pad, geometry.pad_after};
    border frame("", "", {0, 0}, {0, 0});
    const auto move_to_frame = [](integers& amounts, integers& widths) {
      for (int64_t& amount : amounts) amount -= widths.emplace_back(std::max<int64_t>(amount, 0));
    };
    move_to_frame(conv.options.window.pad, frame.before);
    move_to_frame(conv.options.window.pad_after, frame.after);
    if (frame.before == integers(frame.before.size()) && frame.after == frame.before) return {conv, image};

    if (zero_point_->is_constant()) frame.value = zero_point_->values.values<double>()[0];
    image = make_.operation(frame, {image});
    if (zero_point_->is_constant()) return {conv, image};
    frame.value = 1;
    node* inside = make_.constant(host_tensor::zeros({image->type.type, shape(joined({1, 1}, pixels))}));
    node* filling = make_.combine(eltwise_mode::prod, make_.operation(frame, {inside}), zero_point_);
    return {conv, make_.combine(eltwise_mode::sum, image, filling)};
  }

  // sum((x - a) * (w - b)) = sum(x * w) - b * sum(x) - a * sum(w - b), with u8 weights and b both moved down by 128.
  node* exact_sums(numbers zero_points) {
    host_tensor weights = known_.of(*weights_.source);
    if (weights.type == data_types::u8) {
      weights = changed_weights<uint8_t, int8_t>(
          weights, axis_, [](int64_t /*feature*/, uint8_t value) { return static_cast<int8_t>(value - 128); });
      for (double& zero_point : zero_points) zero_point -= 128;
    }
    const auto [operation, input] = padded_with_zero_point();
    node* sums = make_.operation(operation, {input, make_.constant(weights)});
    const auto subtract = [&](node* factor, const numbers& by_feature) {
      node* excess = make_.combine(eltwise_mode::prod, feature_constant(data_types::i32, by_feature), factor);
      sums = make_.combine(eltwise_mode::sub, sums, excess);
    };
    if (!are_zero(zero_points)) subtract(make_.operation(operation, {input, ones()}), zero_points);
    if (zero_point_ != nullptr) {
      integers totals(zero_points.size());
      for_each_weight<int8_t>(weights, axis_, [&](int64_t feature, int8_t value) { totals[feature] += value; });
      numbers centred(totals.begin(), totals.end());
      for (std::size_t i = 0; i < centred.size(); ++i)
        centred[i] -= zero_points[i] * static_cast<double>(depth_of(product_));
      subtract(make_.cast(zero_point_, data_types::i32), centred);
    }
    return sums;
  }

  // Weights that sum the input. Without groups, one feature serves all.
  node* ones() {
    integers sizes = weights_.source->type.shape.sizes();
    if (!is_convolution(product_) || product_.operation.as<convolution>()->options.groups == 1) sizes[axis_] = 1;
    return make_.constant(host_tensor::from({data_types::i8, shape(sizes)}, numbers(product(sizes), 1)));
  }

  node_maker make_;
  known_values& known_;
  const node& product_;
  conversion input_;
  conversion weights_;
  int64_t axis_;
  node* zero_point_ = nullptr;
};

// A depthwise convolution has no long sums to gain on. Its float kernel is exact while the sums stay below 2^24.
node* in_exact_floats(node_maker make, const node& product, const conversion& input, const conversion& weights) {
  if (is_float(product.type.type) || depth_of(product) > (1 << 24) / (255 * 255)) return nullptr;
  if (input.scale != nullptr || weights.scale != nullptr) return nullptr;
  const std::vector<node*> inputs{make.cast(product.inputs[0], data_types::f32),
                                  make.cast(product.inputs[1], data_types::f32)};
  return make.cast(make.operation(product.operation, inputs), product.type.type);
}

}  // namespace

// Before: a convolution or gemm of two widened 8-bit tensors, the second of them constant. Quantized ONNX models
// have this form, as does what `quantize` leaves. After: the exact i32 sum of the bytes themselves, with the zero
// points and scales applied to it. A bias stays a float, so it cannot overflow however small the scales are.
void use_integer_products(graph& whole) {
  known_values known;
  for (node* product : whole.nodes()) {
    if (!is_product(*product) || !has_plain_weights(*product) || depth_of(*product) > longest_byte_sum) continue;
    const std::optional<conversion> input = widening_at(*product->inputs[0]);
    const std::optional<conversion> weights = widening_at(*product->inputs[1]);
    if (!input || !weights || !known.has(*product->inputs[1]) || !widens_bytes(*input, known) ||
        !widens_bytes(*weights, known)) {
      continue;
    }
    const node* made = is_depthwise(*product) ? in_exact_floats({whole, *product}, *product, *input, *weights)
                                              : integer_product(whole, known, *product, *input, *weights).build();
    if (made != nullptr) replace_in_place(*product, *made);
  }
}

}  // namespace topofuse
