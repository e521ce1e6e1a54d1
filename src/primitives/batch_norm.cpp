// Batch norm and scale are each a product and a sum, which the passes fold into weights or fuse.
#include <algorithm>

#include "primitives/rules.hpp"
#include "topofuse/primitives/normalisations.hpp"

namespace topofuse {

primitive_id lower(const batch_norm& norm, lowering& out) {
  out.require_float(norm.input);
  const data_types type = out.type_of(norm.input);
  // A 16-bit float would lose too much of a small variance or a large mean.
  const primitive_id x = size_of(type) == 2 ? out.cast(norm.input, data_types::f32) : norm.input;
  const auto statistic = [&](const primitive_id& values, std::string_view role) {
    return out.per_feature(values, x, role);
  };

  const primitive_id padded =
      out.combine(eltwise_mode::sum, statistic(norm.variance, "variance"), out.scalar(norm.epsilon, out.type_of(x)));
  const primitive_id gain = norm.gain.empty() ? out.scalar(1, out.type_of(x)) : statistic(norm.gain, "gain");
  const primitive_id factor = out.combine(eltwise_mode::div, gain, out.apply(activation_func::sqrt, padded));
  const primitive_id shift = norm.shift.empty() ? out.scalar(0, out.type_of(x)) : statistic(norm.shift, "shift");
  const primitive_id offset =
      out.combine(eltwise_mode::sub, shift, out.combine(eltwise_mode::prod, statistic(norm.mean, "mean"), factor));
  return out.cast(out.combine(eltwise_mode::sum, out.combine(eltwise_mode::prod, x, factor), offset), type);
}

primitive_id lower(const scale& scaling, lowering& out) {
  const shape input = out.shape_of(scaling.input);
  const auto aligned = [&](const primitive_id& operand) {
    const shape sizes = out.shape_of(operand);
    if (input.rank() < 2 || sizes.count() != input[1] || sizes.count() == 1) return operand;
    // [1,1,H,W] may have as many values as there are features by chance. Only a vector is one for each.
    const bool is_vector = std::ranges::count(sizes.sizes(), input[1]) == 1;
    if (!is_vector || out.type_of(operand) != out.type_of(scaling.input)) return operand;
    return out.per_feature(operand, scaling.input, "operand");
  };
  const primitive_id scaled = out.combine(eltwise_mode::prod, scaling.input, aligned(scaling.factor));
  return scaling.bias.empty() ? scaled : out.combine(eltwise_mode::sum, scaled, aligned(scaling.bias));
}

}  // namespace topofuse
