#include <algorithm>
#include <cmath>

#include "passes/matching.hpp"
#include "passes/passes.hpp"
#include "topofuse/primitives/convolution.hpp"
#include "topofuse/primitives/products.hpp"

namespace topofuse {
namespace {

// x * scale + shift, for each feature.
struct affine {
  std::vector<double> scale;
  std::vector<double> shift;
};

// Applies `reader` to `map` if it adds, subtracts, multiplies or divides `value` by a finite constant for each feature.
bool absorb(affine& map, const node& reader, const node& value, int64_t feature_axis) {
  const pointwise_function* function = sole_call(reader);
  const auto* mode = function == nullptr ? nullptr : std::get_if<eltwise_mode>(&function->public_name);
  if (mode == nullptr || reader.type != value.type) return false;
  const bool is_first = reader.operands[0] == &value;
  const node& other = *reader.operands[is_first ? 1 : 0];
  if (!other.is_constant()) return false;
  const bool scales = *mode == eltwise_mode::prod || (*mode == eltwise_mode::div && is_first);
  if (!scales && *mode != eltwise_mode::sum && !(*mode == eltwise_mode::sub && is_first)) return false;

  const strided everywhere = other.values.view.broadcast_to(value.type.shape.sizes());
  for (const int64_t axis : other_axes({feature_axis}, everywhere.rank())) {
    if (everywhere.sizes[axis] > 1 && everywhere.strides[axis] != 0) return false;
  }
  const std::vector<double> numbers = other.values.viewed(everywhere.permuted({feature_axis})).values<double>();
  affine next = map;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (scales) next.scale[i] = function->real.reference(map.scale[i], numbers[i], 0);
    next.shift[i] = function->real.reference(map.shift[i], numbers[i], 0);
    // Past these bounds the scaled weights could overflow where the scaled result would not.
    if (!(std::abs(next.scale[i]) < 1e12 && std::abs(next.shift[i]) < 1e30)) return false;
  }
  map = std::move(next);
  return true;
}

host_tensor scaled_weights(const host_tensor& weights, int64_t axis, const std::vector<double>& scale) {
  const integers order = joined({axis}, other_axes({axis}, weights.view.rank()));
  host_tensor scaled{weights.type, strided::dense(weights.view.sizes, order),
                     allocate_bytes(weights.view.count() * sizeof(float))};
  float* next = scaled.data<float>();
  for (int64_t feature = 0; feature < std::ssize(scale); ++feature) {
    weights.view.cropped(axis, feature, 1).for_each([&](int64_t position) {
      *next++ = static_cast<float>(weights.data<float>()[position] * scale[feature]);
    });
  }
  return scaled;
}

}  // namespace

// Before: an f32 convolution or gemm with constant weights, then a chain of sums and products with one constant for
// each feature, which is what a bias, a batch norm and a scale lower to. After: scaled weights and one sum. Nothing
// else may read the chain's inner values. The weights are copied, as others may share them.
void fold_scales_into_weights(graph& whole) {
  const readers_of readers(whole);
  for (node* product : whole.nodes()) {
    const bool is_convolution = product->operation.as<convolution>() != nullptr;
    if (!is_convolution && product->operation.as<gemm>() == nullptr) continue;
    node*& weights = product->inputs[1];
    if (!weights->is_constant() || weights->type.type != data_types::f32 || product->type.shape.count() == 0) continue;

    const int64_t feature_axis = is_convolution ? 1 : product->type.shape.rank() - 1;
    const int64_t features = product->type.shape[feature_axis];
    affine map{std::vector<double>(features, 1), std::vector<double>(features, 0)};
    std::vector<node*> chain{product};
    while (readers.sole(*chain.back()) != nullptr &&
           absorb(map, *readers.sole(*chain.back()), *chain.back(), feature_axis)) {
      chain.push_back(readers.sole(*chain.back()));
    }
    const bool is_scaled = std::ranges::count(map.scale, 1) < features;
    if (!is_scaled && chain.size() < 3) continue;

    if (is_scaled) {
      const int64_t weights_axis = is_convolution ? 0 : weights->type.shape.rank() - 1;
      weights = whole.add(
          node::constant(weights->name + "#scaled", scaled_weights(weights->values, weights_axis, map.scale)));
    }
    integers sizes(product->type.shape.rank(), 1);
    sizes[feature_axis] = features;
    node& last = *chain.back();
    last.operands = {product, whole.add(node::constant(last.name + "#shift",
                                                       host_tensor::from({data_types::f32, shape(sizes)}, map.shift)))};
    last.epilogue = {};
    last.epilogue.add_call(function_of(eltwise_mode::sum), {last.epilogue.add_operand(0, data_types::f32),
                                                            last.epilogue.add_operand(1, data_types::f32)});
    for (auto link = chain.rbegin() + 1; link != chain.rend(); ++link) last.absorb_origins(**link);
  }
}

}  // namespace topofuse
