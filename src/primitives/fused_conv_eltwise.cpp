#include <algorithm>

#include "primitives/convolution_lowering.hpp"
#include "primitives/rules.hpp"
#include "primitives/window_geometry.hpp"
#include "topofuse/primitives/movement.hpp"

namespace topofuse {
namespace {

// Every `stride`th value of the second input, as many as the convolution has.
primitive_id sampled(lowering& out, const primitive_id& second, const integers& stride, const shape& wanted) {
  const integers step = joined({1, 1}, for_each_axis(stride, wanted.rank() - 2, 1, "eltwise stride"));
  if (step == integers(wanted.rank(), 1)) return second;
  integers sizes = out.shape_of(second).sizes();
  if (sizes.size() != step.size() || *std::ranges::min_element(step) < 1) {
    reject("{} cannot be read with the stride {}", out.describe(second), to_string(stride));
  }
  for (int axis = 2; axis < wanted.rank(); ++axis)
    sizes[axis] = std::min(ceil_div(sizes[axis], step[axis]), wanted[axis]);
  return out.add(crop("", second, shape(sizes), integers(wanted.rank()), step));
}

}  // namespace

fused_conv_eltwise::fused_conv_eltwise(primitive_id name, primitive_id source, primitive_id second, eltwise_mode mode,
                                       primitive_ids filters, primitive_ids bias, primitive_ids quantization,
                                       primitive_ids calibration, float input_quantization, float second_scale,
                                       primitive_id eltwise_calibration, const std::vector<tensor>& eltwise_strides,
                                       const tensor& stride, const tensor& input_offset, const tensor& dilation,
                                       bool conv_with_activation, float conv_slope, bool eltwise_with_activation,
                                       float eltwise_slope, const padding& output_padding,
                                       optional_data_type output_type)
    : id(std::move(name)),
      input(std::move(source)),
      second_input(std::move(second)),
      weights(std::move(filters)),
      options{.convolution = {.bias = std::move(bias),
                              .window = window::of(stride, input_offset, dilation),
                              .quantization = std::move(quantization),
                              .calibration = std::move(calibration),
                              .input_quantization = input_quantization,
                              .output_type = output_type},
              .mode = mode,
              .second_scale = second_scale,
              .calibration = std::move(eltwise_calibration),
              .output_padding = output_padding} {
  if (!eltwise_strides.empty()) options.second_stride = eltwise_strides[0].spatial_values();
  if (conv_with_activation) options.convolution.relu_slope = conv_slope;
  if (eltwise_with_activation) options.relu_slope = eltwise_slope;
}

fused_conv_eltwise fused_conv_eltwise::with(primitive_id name, primitive_id source, primitive_id second,
                                            primitive_ids filters, fused_conv_eltwise_options named) {
  fused_conv_eltwise made(std::move(name), std::move(source), std::move(second), named.mode, std::move(filters), {}, {},
                          {}, 1, 1, {}, {});
  made.options = std::move(named);
  return made;
}

primitive_id lower(const fused_conv_eltwise& fused, lowering& out) {
  const fused_conv_eltwise_options& options = fused.options;
  const data_types input_type = out.type_of(fused.input);
  primitive_id value = lower_activated_sum(out, fused.input, fused.weights, options.convolution);
  if (size_of(input_type) == 1 && !options.convolution.quantization.empty())
    value = out.apply(activation_func::round, value);

  // Wide integers stay exact unless a factor makes them real.
  const bool is_exact = size_of(input_type) > 1 && options.second_scale == 1 && options.calibration.empty() &&
                        options.relu_slope.value_or(0) == 0 && !is_float(out.type_of(fused.second_input));
  const data_types type = is_exact || is_float(out.type_of(value)) ? out.type_of(value) : data_types::f32;
  const primitive_id second = sampled(out, fused.second_input, options.second_stride, out.shape_of(value));
  value = out.combine(options.mode, out.cast(value, type), out.times(out.cast(second, type), options.second_scale));
  value = out.relu(out.cast(value, type), options.relu_slope);
  if (!options.calibration.empty()) {
    value = out.combine(eltwise_mode::prod, value, out.per_feature(options.calibration, value, "eltwise calibration"));
  }
  value = lower_output(out, value, options.convolution.output_type.value_or(input_type));
  return out.stored_as(value, out.layout_of(fused.input).format, options.output_padding);
}

}  // namespace topofuse
