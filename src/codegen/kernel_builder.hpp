#pragma once

#include <string>

#include "codegen/loaded_value.hpp"
#include "codegen/step_list.hpp"
#include "codegen/store_target.hpp"
#include "codegen/value_code.hpp"

namespace topofuse {

/// How a kernel addresses a tensor: each index counts through some of its axes, slowest first.
struct indexing {
  std::vector<integers> indices;
  /// The index along which a vector's lanes run, from a multiple of LANES unless they all fit in one axis.
  /// Negative counts from the end.
  int lane_index = -1;
  /// Moves a vector as one aligned value where the strides prove that it is. On a GPU, vload and vstore go by lanes.
  bool uses_alignment = false;

  /// One index for each axis.
  static indexing by_axis(int rank);
};

/// The most neighbours along `axes`, a power of two up to `most`, that always lie side by side at a multiple of their
/// number. A buffer that an execution uses starts at a multiple of 16 bytes.
int64_t aligned_values(const strided& view, const integers& axes, int64_t most);

/// Writes the prelude of a kernel from kernels_cl/, and with it the launch's bindings.
class kernel_builder {
 public:
  /// Defines LANES, and LOAD_LANES and STORE_LANES for arrays of any computed type.
  kernel_builder(step_list& steps, std::string_view file, int lanes = 1);

  /// A macro that is part of the kernel's text.
  void constant(std::string_view name, int64_t value);
  void constant(std::string_view name, std::string_view code);
  /// A macro of type `index_t` that may be a run-time argument, so that another length needs no compiling.
  void size(std::string name, int64_t value);
  /// One that is always an argument, as it only divides the work.
  void argument(std::string name, int64_t value);
  /// Defines NAME_0, NAME_1 and so on, and NAME(i).
  void sizes(std::string_view name, const integers& values);
  /// Defines `result` and `results`, its vector, and makes the pointwise table's functions available for them.
  void computes(data_types type);
  /// Adds a file's functions to the program, as if the kernel included it.
  void includes(const std::string& file);
  /// The same for one instance of a file that has macros as parameters. It follows the included files.
  void instantiates(std::string_view file, const macro_values& macros);

  /// Defines the pointer `name` and its value type `name_t`.
  void binds(const std::string& name, const placed_tensor& tensor, bool is_written = false);
  /// Defines `name_at(i...)`, a position in `view` less its offset.
  void locates(const std::string& name, const strided& view, const indexing& axes) { addresses(name, view, axes); }
  /// Binds, and defines the offset `name_at(i...)`, the scalar `name_value(i...)` and the vector `load_name(i...)`.
  /// Lanes past the end repeat the last value.
  void reads(const std::string& name, const placed_tensor& tensor, const indexing& axes);
  /// Defines the vector `name(i...)`, and `name_address(i...)` in its largest operand.
  void evaluates(const std::string& name, const loaded_value& source, const indexing& axes);
  /// Defines `store(i..., results)`, which applies the epilogue, drops lanes past the end, and returns its
  /// `stored_values`. Calls `computes`.
  void stores(const store_target& target, const indexing& axes);
  /// After `stores`, defines `prepare_store(i...)`: it prefetches what the store will read and write.
  void prepares_stores(const store_target& target, const indexing& axes);

  /// Divides a grid among work-items for FOR_EACH_CELL, and adds the launch. Columns go in multiples of `step`,
  /// and each cell is about `work` operations.
  void spread(int64_t rows, int64_t columns, int64_t step, int64_t work = 1);
  /// Adds the launch. `variant` is shown beside the file's name.
  void launch(int64_t work_items, int64_t work_group_size = 1, std::string_view variant = {});
  /// Adds a launch of the user's own text, in place of the file's.
  void launch_users(std::string body, int64_t work_items, int64_t work_group_size);

 private:
  enum class lane_pattern { contiguous, repeated, scattered };

  /// Defines `name_at` and `name_extent`.
  lane_pattern addresses(const std::string& name, const strided& view, const indexing& axes);
  bool is_aligned(const placed_tensor& tensor, const indexing& axes) const;
  void function(const std::string& name, const std::string& type, const indexing& axes, const std::string& body,
                bool takes_value = false);
  std::string formula_code(const std::string& name, const expression& formula,
                           const std::vector<placed_tensor>& operands, const indexing& axes);
  void uses_math(data_types type);
  /// The file's text. What it includes becomes a library.
  std::string body_of(std::string_view file);

  step_list& steps_;
  std::string file_;
  int lanes_;
  std::string prelude_;
  kernel_launch launch_;
  std::vector<binding> bindings_;
};

}  // namespace topofuse
