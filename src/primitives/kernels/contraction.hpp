#pragma once

#include "codegen/candidate.hpp"
#include "codegen/kernel_builder.hpp"

namespace topofuse {

/// A batch of matrix products over strided views. A convolution is one whose left view overlaps itself.
struct contraction {
  placed_tensor left;   ///< [batch..., rows..., depth...]
  placed_tensor right;  ///< [batch..., depth..., columns]
  store_target target;  ///< [batch..., rows..., columns]
  int batch_axes;
  int row_axes;
  /// The expression that gives `left`, with the same axes, for a kernel that applies the job's load.
  std::optional<loaded_value> left_load{};
  /// The same for `right`. Only `with_scale_on_right` sets it.
  std::optional<loaded_value> right_load{};

  /// From operands whose batch axes broadcast to the target's. One that the right operand repeats becomes more rows.
  static contraction of_matrices(const placed_tensor& left, const placed_tensor& right, const store_target& target);

  int depth_axes() const { return left.view.rank() - batch_axes - row_axes; }
  int64_t batches() const { return size_of_index(0); }
  int64_t rows() const { return size_of_index(1); }
  int64_t depth() const { return size_of_index(2); }
  int64_t columns() const { return right.view.sizes.back(); }

  indexing left_indexing() const;    ///< (batch, row, k)
  indexing right_indexing() const;   ///< (batch, k, column)
  indexing target_indexing() const;  ///< (batch, row, column)

  /// The same sum, with the depth axes in the order of the left operand's memory.
  contraction in_reading_order() const;
  /// If the load only scales each position along the depth, as squeeze-and-excite does, the same sum with that scale
  /// on the right operand. Otherwise a copy.
  contraction with_scale_on_right() const;

 private:
  int64_t size_of_index(int index) const { return product(picked(left.view.sizes, left_indexing().indices[index])); }
};

/// Gives the contraction that a candidate computes, after adding any step that must come before it.
using contraction_source = std::function<contraction(step_list&)>;

/// Every family's tuned kernels, and CLBlast, for what `source` gives. `outline` has its sizes and types.
candidates tuned_products(const kernel_job& job, const contraction& outline, contraction_source source = {});

void add_generic_product(step_list& steps, const contraction& whole);

/// The sizes before the last two.
integers batch_part(const integers& sizes);
/// Matrices repeated over the batch axes `batch`.
strided in_batch(const strided& matrices, const integers& batch);
strided transposed(const strided& matrices);

}  // namespace topofuse
