#include <algorithm>
#include <cmath>

#include "codegen/value_code.hpp"
#include "primitives/kernels/cpu_sliding.hpp"
#include "primitives/rules.hpp"
#include "topofuse/primitives/reductions.hpp"

namespace topofuse {
namespace {

window_geometry geometry_of(const pooling& pool, const integers& input) {
  const integers image = spatial_part(input);
  const integers size =
      pool.options.size.empty() ? image : for_each_axis(pool.options.size, static_cast<int>(image.size()), 1, "size");
  return {pool.options.window, image, size, pool.options.ceil_mode};
}

void define_mode(kernel_builder& kernel, pooling_mode mode, data_types type) {
  kernel.constant("IS_MAXIMUM", mode == pooling_mode::max);
  kernel.constant("COUNTS_PADDING", mode == pooling_mode::average);
  kernel.constant("IDENTITY", literal_code(mode == pooling_mode::max ? value_range(type).first : 0, type));
}

}  // namespace

pooling::pooling(primitive_id name, primitive_id source, pooling_mode how, const tensor& size, const tensor& stride,
                 const tensor& input_offset)
    : id(std::move(name)),
      input(std::move(source)),
      mode(how),
      options{size.spatial_values(), window::of(stride, input_offset)} {}

pooling pooling::with(primitive_id name, primitive_id source, pooling_mode how, pooling_options named) {
  pooling made(std::move(name), std::move(source), how);
  made.options = std::move(named);
  return made;
}

primitive_id lower(const pooling& pool, lowering& out) {
  const shape input = out.shape_of(pool.input);
  const data_types type = out.type_of(pool.input);
  if (pool.mode != pooling_mode::max && !is_float(type)) {
    const primitive_id real = out.cast(pool.input, size_of(type) < 4 ? data_types::f32 : data_types::f64);
    return out.rounded_to(out.add(pooling::with("", real, pool.mode, pool.options)), type);
  }
  const window_geometry geometry = geometry_of(pool, input.sizes());
  // Past the input a window holds only padding, which still takes time to walk.
  constexpr int64_t most_taps = 1 << 16;
  if (shape(geometry.filter).count() > std::max(most_taps, product(geometry.input))) {
    reject("the window {} has more than {} values, and more than {} has", to_string(geometry.filter), most_taps,
           out.describe(pool.input));
  }
  if (geometry.filter == geometry.input && geometry.is_unpadded() &&
      geometry.dilation == integers(geometry.rank(), 1)) {
    return out.add(reduce("", pool.input, pool.mode == pooling_mode::max ? reduce_mode::max : reduce_mode::mean,
                          counting(2, input.rank())));
  }
  return out.emit(pool, {pool.input});
}

tensor_type result_of(const pooling& pool, const tensor_types& inputs) {
  const shape& input = inputs[0].shape;
  return {inputs[0].type, shape(joined({input[0], input[1]}, geometry_of(pool, input.sizes()).output))};
}

host_tensor evaluate(const pooling& pool, const host_tensors& inputs, const tensor_type& result) {
  const window_geometry geometry = geometry_of(pool, inputs[0].view.sizes);
  const int64_t pixels = product(geometry.output);
  const bool is_maximum = pool.mode == pooling_mode::max;
  return with_number(result.type, [&]<class Number>(Number) {
    const std::vector<Number> image = inputs[0].values<Number>();
    std::vector<Number> values(result.shape.count(),
                               is_maximum ? static_cast<Number>(value_range(result.type).first) : 0);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const std::vector<window_geometry::tap> taps = geometry.taps(pixel);
      for (int64_t plane = 0; plane < result.shape[0] * result.shape[1]; ++plane) {
        Number& total = values[plane * pixels + pixel];
        Number counted = 0;
        for (const window_geometry::tap& tap : taps) {
          if (tap.input_position >= (pool.mode == pooling_mode::average ? -1 : 0)) ++counted;
          if (tap.input_position < 0) continue;
          const Number value = image[plane * product(geometry.input) + tap.input_position];
          total = !is_maximum ? total + value : value > total || std::isnan(static_cast<double>(value)) ? value : total;
        }
        if (!is_maximum) total /= counted;
      }
    }
    return host_tensor::from(result, values);
  });
}

candidates kernels_for(const pooling& pool, const kernel_job& job) {
  const placed_tensor& input = job.inputs[0];
  const window_geometry geometry = geometry_of(pool, input.view.sizes);
  candidates found = at_both_widths(job, input.view.sizes[1], [&, geometry](step_list& steps, int lanes) {
    kernel_builder kernel(steps, "generic/pooling", lanes);
    geometry.define(kernel);
    define_mode(kernel, pool.mode, input.type);
    kernel.reads("input", input.viewed(with_spatial_rank(input.view, 3)), {{{0}, {2}, {3}, {4}, {1}}});
    kernel.stores(job.target, {{other_axes({1}, input.view.rank()), {1}}});
    kernel.spread(input.view.sizes[0] * product(geometry.output), input.view.sizes[1], lanes, product(geometry.filter));
  });
  found.push_back(cpu_sliding(job, geometry, 1, [&](step_list& /*steps*/, kernel_builder& kernel) {
    kernel.constant("IS_CONVOLUTION", 0);
    define_mode(kernel, pool.mode, input.type);
  }));
  return found;
}

}  // namespace topofuse
