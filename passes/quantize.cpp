#include "passes/quantize.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/errors.hpp"
#include "core/hash.hpp"
#include "core/pointwise_table.hpp"
#include "passes/conversions.hpp"
#include "passes/narrowed_inputs.hpp"
#include "topofuse/calibration.hpp"
#include "topofuse/primitives/movement.hpp"

namespace topofuse {
namespace {

bool comes_from_bytes(node* value) {
  while (value->is_view()) value = value->inputs[0];
  const std::optional<conversion> widening = widening_at(*value);
  return widening && is_byte(widening->source->type.type);
}

// real = (byte - zero_point) * scale, so that 0, which padding and ReLU give, is exact.
struct byte_scaling {
  float scale;
  float zero_point;

  static byte_scaling of(const calibrated_layer& layer) {
    if (!(layer.least <= layer.greatest) || !std::isfinite(layer.greatest - layer.least) ||
        (layer.least == 0 && layer.greatest == 0)) {
      reject("the calibration table gives \"{}\" the range [{}, {}], which 8 bits cannot cover", layer.name,
             layer.least, layer.greatest);
    }
    const float least = std::min(layer.least, 0.F);
    const float scale = std::max((std::max(layer.greatest, 0.F) - least) / 255, FLT_MIN);
    return {scale, std::round(-least / scale)};
  }

  // The cast saturates and truncates, which after adding a half is rounding, and cheaper.
  node* narrowed(node_maker make, node* real) const {
    node* steps = make.combine(eltwise_mode::prod, real, make.scalar(1 / scale, data_types::f32));
    return make.cast(make.combine(eltwise_mode::sum, steps, make.scalar(zero_point + 0.5, data_types::f32)),
                     data_types::u8);
  }

  node* centred(node_maker& make, node* bytes) const {
    node* steps = make.cast(bytes, data_types::f32);
    return zero_point == 0 ? steps : make.combine(eltwise_mode::sub, steps, make.scalar(zero_point, data_types::f32));
  }

  node* scaled(node_maker& make, node* value) const {
    return make.combine(eltwise_mode::prod, value, make.scalar(scale, data_types::f32));
  }

  node* widened(node_maker& make, node* bytes) const { return scaled(make, centred(make, bytes)); }
};

// i8 values from -127 to 127, times a scale for each feature.
node* quantized_weights(node_maker& make, const float_layer& layer) {
  const int64_t axis = feature_axis_of_weights(*layer.product);
  std::vector<float> largest(layer.weights.view.sizes[axis]);
  bool is_finite = true;
  for_each_weight<float>(layer.weights, axis, [&](int64_t feature, float value) {
    largest[feature] = std::max(largest[feature], std::abs(value));
    is_finite &= std::isfinite(value);
  });
  if (!is_finite) reject("\"{}\" has a weight that is NaN or infinite, which int8 cannot hold", layer.name);
  std::vector<double> scales;
  std::vector<float> inverses;
  for (const float bound : largest) inverses.push_back(1 / scales.emplace_back(std::max(bound / 127, FLT_MIN)));
  const host_tensor bytes = changed_weights<float, int8_t>(layer.weights, axis, [&](int64_t feature, float value) {
    return static_cast<int8_t>(value * inverses[feature] + std::copysign(0.5F, value));
  });
  return make.combine(eltwise_mode::prod, make.cast(make.constant(bytes), data_types::f32),
                      make.constant(along_features(data_types::f32, scales, axis, bytes.view.rank())));
}

int64_t position_in(const calibration_table& table, const float_layer& layer) {
  const auto entry = std::ranges::find(table.layers, layer.name, &calibrated_layer::name);
  if (entry == table.layers.end())
    reject("the calibration table is for another model: it has no layer \"{}\"", layer.name);
  if (const std::string found = layer.fingerprint(); entry->weights != found) {
    reject("the calibration table is for another model: its \"{}\" has the weights {}, but this one's are {}",
           layer.name, entry->weights, found);
  }
  return entry - table.layers.begin();
}

}  // namespace

std::string float_layer::fingerprint() const {
  const int64_t first = weights.view.begin();
  const std::string_view bytes(reinterpret_cast<const char*>(weights.data<float>() + first),
                               (weights.view.end() - first) * sizeof(float));
  return to_string(weights.get_shape()) + " " + hash_of(bytes).substr(0, 16);
}

std::vector<float_layer> float_layers(const graph& whole) {
  known_values known;
  std::map<primitive_id, int> uses;
  std::vector<float_layer> layers;
  for (node* product : whole.nodes()) {
    if (!is_product(*product) || product->type.type != data_types::f32 || !has_plain_weights(*product)) continue;
    node* input = product->inputs[0];
    node* weights = product->inputs[1];
    if (known.has(*input) || !known.has(*weights) || depth_of(*product) > longest_byte_sum) continue;
    if (comes_from_bytes(input) && comes_from_bytes(weights)) continue;
    primitive_id name = product->origins.front();
    while (const int before = uses[name]++) name = fmt::format("{}#{}", name, before + 1);
    layers.push_back({name, product, known.of(*weights)});
  }
  return layers;
}

// Before: a float layer. After: its input is narrowed to u8 and widened again, and its weights are widened i8, as in a
// quantized ONNX model. The passes that follow make integer products of both. A depthwise convolution's weights stay
// in f32, as it is computed in floats, and take the input's scale.
void quantize(graph& whole, const calibration_table* table, node* switches) {
  const std::vector<float_layer> layers = float_layers(whole);
  if (table == nullptr && !layers.empty())
    reject("int8 needs a calibration table for \"{}\": make one with `topofuse calibrate`", layers[0].name);
  if (table != nullptr && layers.empty() && !table->layers.empty())
    reject("the calibration table is for another model: this one has no f32 layer \"{}\"", table->layers[0].name);
  std::vector<node*> products(layers.size());
  std::ranges::transform(layers, products.begin(), std::mem_fn(&float_layer::product));
  narrowed_inputs inputs(whole, products);
  std::map<std::tuple<node*, float, float>, node*> narrowed;

  for (const float_layer& layer : layers) {
    const int64_t position = position_in(*table, layer);
    if (!table->layers[position].is_int8) continue;
    const byte_scaling scaling = byte_scaling::of(table->layers[position]);
    node& product = *layer.product;
    node* input = product.inputs[0];
    node*& bytes = narrowed[{input, scaling.scale, scaling.zero_point}];
    if (bytes == nullptr) bytes = scaling.narrowed({whole, *input}, input);

    const auto switched = [&](node_maker& make, node* quantized, node* exact) {
      if (switches == nullptr) return quantized;
      node* is_on = make.operation(crop("", "", shape{1}, {position}), {switches});
      return make.call(select_function(), {is_on, quantized, exact});
    };
    inputs.share(product, [&](node_maker& make) { return switched(make, scaling.widened(make, bytes), input); });
    node_maker make(whole, product);
    node* quantized =
        is_depthwise(product)
            ? make.repeat(product, {scaling.centred(make, bytes), scaling.scaled(make, product.inputs[1])})
            : make.repeat(product, {scaling.widened(make, bytes), quantized_weights(make, layer)});
    replace_in_place(product, *switched(make, quantized, make.repeat(product, product.inputs)));
  }
}

}  // namespace topofuse
