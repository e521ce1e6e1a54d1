// Operators that interpolate between an image's values.
#include <algorithm>
#include <cmath>

#include "onnx/operators.hpp"
#include "topofuse/primitives/indexing.hpp"
#include "topofuse/primitives/resample.hpp"

namespace topofuse::onnx_import {
namespace {

using grid = resample_grid;

std::vector<double> reals_of(const symbol& input) { return input ? input.value().to_reals() : std::vector<double>(); }

resample_options resize_options(const call& op) {
  resample_options options{.mode = op.choice<resample_mode>("mode", {{"nearest", resample_mode::nearest},
                                                                     {"linear", resample_mode::linear},
                                                                     {"bilinear", resample_mode::linear},
                                                                     {"cubic", resample_mode::cubic}}),
                           .cubic_coefficient = op.real("cubic_coeff_a", -0.75F),
                           .exclude_outside = op.flag("exclude_outside"),
                           .antialias = op.flag("antialias")};
  // ONNX's test data aligns the corners of the unrounded size until opset 19, and those of the result from then on.
  options.grid =
      op.choice<grid>("coordinate_transformation_mode",
                      {{"half_pixel", grid::half_pixel},
                       {"half_pixel_symmetric", grid::half_pixel_symmetric},
                       {"pytorch_half_pixel", grid::pytorch_half_pixel},
                       {"tf_half_pixel_for_nn", grid::pixel_centres},
                       {"asymmetric", grid::asymmetric},
                       {"align_corners", op.opset() < 19 ? grid::align_scaled_corners : grid::align_corners}});
  options.rounding = op.choice<resample_rounding>("nearest_mode", {{"round_prefer_floor", resample_rounding::half_down},
                                                                   {"round_prefer_ceil", resample_rounding::half_up},
                                                                   {"floor", resample_rounding::floor},
                                                                   {"ceil", resample_rounding::ceil}});
  return options;
}

bool shrinks(const std::vector<double>& scales) {
  return std::ranges::any_of(scales, [](double scale) { return scale < 1; });
}

/// With `to_nearest` the sizes are rounded, and otherwise cut off.
symbol scaled(const symbol& x, const integers& axes, const std::vector<double>& scales, resample_options options,
              bool to_nearest = false) {
  need(scales.size() == axes.size(), "{} axes cannot have {} scales", axes.size(), scales.size());
  integers sizes = x.sizes();
  // ONNX's test data has a fractional size only when shrinking, so enlarging can follow PyTorch and ONNX Runtime.
  if (options.grid == grid::align_scaled_corners && !shrinks(scales)) options.grid = grid::align_corners;
  options.scales.assign(sizes.size(), 1);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = x.axis(axes[index]);
    options.scales[axis] = static_cast<float>(scales[index]);
    const float size = static_cast<float>(sizes[axis]) * options.scales[axis];
    need(scales[index] > 0 && size < 1e9F, "the scale {} is out of range", scales[index]);
    if (scales[index] != 1) sizes[axis] = static_cast<int64_t>(to_nearest ? std::round(size) : size);
  }
  return x.then(resample("", x.id(), shape(sizes), options));
}

/// Upsample, and Resize in opset 10.
results lower_upsample(const call& op) {
  const std::vector<double> scales = op.has("scales") ? op.get("scales").reals : reals_of(op[1]);
  resample_options options = resize_options(op);
  options.grid = grid::asymmetric;
  need(!shrinks(scales) || options.mode != resample_mode::nearest,
       "shrinking to the nearest value is undefined before opset 11");
  options.rounding = resample_rounding::floor;
  return scaled(op[0], counting(0, op[0].rank()), scales, options);
}

results lower_resize(const call& op) {
  if (op.opset() < 11) return lower_upsample(op);
  const symbol& x = op[0];
  const integers axes = op.has("axes") ? op.list("axes") : counting(0, x.rank());
  const integers wanted = op.list("sizes", 3);
  if (wanted.empty()) return scaled(x, axes, reals_of(op[2]), resize_options(op));

  need(wanted.size() == axes.size(), "{} axes cannot have the sizes {}", axes.size(), to_string(wanted));
  integers sizes = x.sizes();
  std::vector<double> ratios;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    sizes[x.axis(axes[index])] = wanted[index];
    ratios.push_back(static_cast<double>(wanted[index]) / static_cast<double>(x.size(axes[index])));
  }
  const std::string policy = op.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return x.then(resample("", x.id(), shape(sizes), resize_options(op)));
  const auto [least, greatest] = std::minmax_element(ratios.begin(), ratios.end());
  return scaled(x, axes, std::vector(axes.size(), policy == "not_larger" ? *least : *greatest), resize_options(op),
                true);
}

/// One neighbour along one axis: its i64 position, always inside the image, and its weight.
struct neighbour {
  symbol position;
  symbol weight;
};

std::vector<neighbour> neighbours_along(const call& op, const symbol& coordinate, int64_t size) {
  const auto last = static_cast<float>(size - 1);
  symbol place = op.flag("align_corners") ? (coordinate + 1) * (last / 2) : ((coordinate + 1) * (last + 1) - 1) / 2;
  if (op.text("padding_mode", "zeros") == "border") place = place.applied(activation_func::clamp, {0, last});
  const auto at = [&](const symbol& whole, const operand& weight) -> neighbour {
    const symbol inside = whole.applied(activation_func::clamp, {0, last});
    return {inside.as(data_types::i64), where(combine(eltwise_mode::eq, inside, whole), weight, whole.scalar(0))};
  };
  if (op.text("mode", "linear") == "nearest") return {at(place.applied(activation_func::round_even), 1)};
  const symbol below = place.applied(activation_func::floor);
  return {at(below, 1 - (place - below)), at(below + 1, place - below)};
}

results lower_grid_sample(const call& op) {
  need(is_float(op[0].type()), "the input must be of a float type");
  const symbol x = op[0].widened();
  const int64_t axes = x.rank() - 2;
  need(axes > 0 && op[1].rank() == x.rank() && op[1].size(-1) == axes && op[1].size(0) == x.size(0),
       "the grid {} does not fit the input {}", shape_text(op[1]), shape_text(x));
  const symbol points = op[1].as(x.type());

  // The grid lists x before y. Each corner's position is a row of [batch * pixels, feature].
  std::vector<neighbour> corners{{points.coordinates(0), x.scalar(1)}};
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    std::vector<neighbour> extended;
    for (const neighbour& next : neighbours_along(op, points.sliced(-1, x.rank() - 1 - axis, 1), x.size(axis))) {
      for (const neighbour& corner : corners) {
        extended.push_back(
            {corner.position * static_cast<double>(x.size(axis)) + next.position, corner.weight * next.weight});
      }
    }
    corners = std::move(extended);
  }
  const integers features_last = joined(joined({0}, counting(2, x.rank())), {1});
  const symbol rows = x.permuted(features_last).as_matrix(x.rank() - 1);
  symbol total;
  for (const neighbour& corner : corners) {
    const symbol part = rows.then(gather("", rows.id(), corner.position.squeezed(-1).id())) * corner.weight;
    total = total ? total + part : part;
  }
  return total.permuted(inverse_permutation(features_last)).as(op[0].type());
}

constexpr auto table = std::to_array<onnx_operator>({
    {"GridSample", lower_grid_sample, "align_corners mode=bilinear|linear|nearest padding_mode=border|zeros"},
    {"Resize", lower_resize,
     "antialias axes coordinate_transformation_mode=align_corners|asymmetric|half_pixel|half_pixel_symmetric|"
     "pytorch_half_pixel|tf_half_pixel_for_nn cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy=not_larger|not_smaller|stretch mode=cubic|linear|nearest "
     "nearest_mode=ceil|floor|round_prefer_ceil|round_prefer_floor"},
    {"Upsample", lower_upsample, "mode=bilinear|linear|nearest scales", 1, 7},
});

}  // namespace

operator_table resize_operators() { return table; }

}  // namespace topofuse::onnx_import
