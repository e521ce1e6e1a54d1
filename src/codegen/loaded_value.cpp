#include "codegen/loaded_value.hpp"

#include <algorithm>

namespace topofuse {

loaded_value loaded_value::of(const store_target& pointwise) {
  loaded_value value{pointwise.epilogue, pointwise.operands};
  const auto extent = [](const placed_tensor& operand) {
    return std::min(operand.view.count(), operand.view.end() - operand.view.begin());
  };
  const auto largest = std::ranges::max_element(value.operands, {}, extent);
  const auto moved = static_cast<int>(largest - value.operands.begin());
  std::iter_swap(value.operands.begin(), largest);
  for (term& next : value.formula.terms)
    next.operand = next.operand == 0 ? moved : next.operand == moved ? 0 : next.operand;
  return value;
}

store_target loaded_value::stored_at(const placed_tensor& output) const {
  store_target target{output, output.type, formula, operands};
  if (type() != output.type) target.epilogue.add_cast(static_cast<int>(formula.terms.size()) - 1, output.type);
  return target;
}

}  // namespace topofuse
