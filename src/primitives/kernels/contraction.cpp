#include "primitives/kernels/contraction.hpp"

#include "core/pointwise_table.hpp"
#include "primitives/kernels/blas_product.hpp"
#include "primitives/kernels/cpu_product.hpp"

namespace topofuse {

integers batch_part(const integers& sizes) { return picked(sizes, counting(0, std::ssize(sizes) - 2)); }

strided in_batch(const strided& matrices, const integers& batch) {
  return matrices.broadcast_to(joined(batch, {matrices.sizes.end() - 2, matrices.sizes.end()}));
}

strided transposed(const strided& matrices) {
  const int rank = matrices.rank();
  return matrices.permuted(joined(counting(0, rank - 2), {rank - 1, rank - 2}));
}

contraction contraction::of_matrices(const placed_tensor& left, const placed_tensor& right,
                                     const store_target& target) {
  const integers batch = batch_part(target.output.view.sizes);
  const strided right_view = in_batch(right.view, batch);
  integers distinct;
  integers repeated;
  for (int64_t axis = 0; axis < std::ssize(batch); ++axis) {
    (batch[axis] == 1 || right_view.strides[axis] == 0 ? repeated : distinct).push_back(axis);
  }
  const integers matrix = counting(std::ssize(batch), std::ssize(batch) + 2);
  const auto reordered = [&](const strided& view) { return view.permuted(joined(joined(distinct, repeated), matrix)); };
  return {left.viewed(reordered(in_batch(left.view, batch))),
          right.viewed(right_view.permuted(joined(distinct, matrix))), target.with_axes(reordered),
          static_cast<int>(distinct.size()), static_cast<int>(repeated.size()) + 1};
}

indexing contraction::left_indexing() const {
  return {{counting(0, batch_axes), counting(batch_axes, batch_axes + row_axes),
           counting(batch_axes + row_axes, left.view.rank())}};
}

indexing contraction::right_indexing() const {
  return {{counting(0, batch_axes), counting(batch_axes, right.view.rank() - 1), {right.view.rank() - 1}}};
}

indexing contraction::target_indexing() const {
  return {{counting(0, batch_axes), counting(batch_axes, batch_axes + row_axes), {batch_axes + row_axes}}};
}

contraction contraction::in_reading_order() const {
  const integers left_depth = left_indexing().indices[2];
  const integers order = left.view.permuted(left_depth).order();
  contraction ordered = *this;
  const auto reordered = [&](const strided& view) {
    return view.permuted(joined(counting(0, batch_axes + row_axes), picked(left_depth, order)));
  };
  ordered.left.view = reordered(left.view);
  if (left_load) ordered.left_load = left_load->with_axes(reordered);
  ordered.right.view = right.view.permuted(
      joined(joined(counting(0, batch_axes), picked(right_indexing().indices[1], order)), {right.view.rank() - 1}));
  return ordered;
}

contraction contraction::with_scale_on_right() const {
  if (!left_load || left_load->operands.size() != 2) return *this;
  const std::vector<term>& terms = left_load->formula.terms;
  const placed_tensor& scale = left_load->operands[1];
  const integers row_strides = scale.view.permuted(left_indexing().indices[1]).coalesced().strides;
  if (terms.size() != 3 || terms[2].function != &function_of(eltwise_mode::prod) || terms[2].type != data_types::f32 ||
      right.type != data_types::f32 || row_strides != integers{0})
    return *this;

  const strided by_depth = scale.view.permuted(other_axes(left_indexing().indices[1], left.view.rank()));
  const strided beside_right = by_depth.with_unit_axes(by_depth.rank(), 1).broadcast_to(right.view.sizes);
  contraction moved{left_load->operands[0], right, target, batch_axes, row_axes};
  moved.right_load = {left_load->formula, {right, scale.viewed(beside_right)}};
  moved.right.is_constant &= scale.is_constant;
  return moved;
}

candidates tuned_products(const kernel_job& job, const contraction& outline, contraction_source source) {
  if (outline.depth() == 0) return {};
  if (!source) source = [outline](step_list& /*steps*/) { return outline; };
  candidates found = cpu_products(job, outline, source);
  found.push_back(blas_candidate(job, outline, source));
  return found;
}

void add_generic_product(step_list& steps, const contraction& whole) {
  kernel_builder kernel(steps, "generic/product");
  kernel.size("MATRIX_ROWS", whole.rows());
  kernel.size("DEPTH", whole.depth());
  kernel.reads("left", whole.left, whole.left_indexing());
  kernel.reads("right", whole.right, whole.right_indexing());
  kernel.stores(whole.target, whole.target_indexing());
  kernel.spread(whole.batches() * whole.rows(), whole.columns(), 1, whole.depth());
}

}  // namespace topofuse
