#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/host_tensor.hpp"
#include "topofuse/launch_info.hpp"

namespace topofuse {

struct buffer {
  enum class role {
    input,
    output,
    constant,  ///< holds `values`
    prepared,  ///< written once, by a set-up step
    working,   ///< part of an arena
  };

  role is;
  int64_t bytes;
  std::shared_ptr<std::byte> values{};
  std::size_t arena = 0;
  int64_t arena_offset = 0;  ///< in bytes
};

/// A tensor in one of a plan's buffers.
struct placed_tensor {
  std::size_t buffer = 0;
  data_types type = data_types::f32;
  strided view;
  /// The same in every execution, so what is made from it can be made once.
  bool is_constant = false;

  placed_tensor viewed(strided other) const { return {buffer, type, std::move(other), is_constant}; }
};

/// A step's pointer into a buffer.
struct binding {
  std::string name;
  placed_tensor tensor;
  bool is_written = false;
};

struct kernel_launch {
  /// The prelude and the body, in which each of `sizes` is still a name.
  std::string source;
  /// Shared sources by name, which a program holds once, before its kernels.
  std::map<std::string, std::string> libraries;
  /// Each becomes a literal or, if it varies between launches that share the kernel, an argument.
  std::vector<std::pair<std::string, int64_t>> sizes;
  /// These are always arguments.
  std::vector<std::pair<std::string, int64_t>> arguments;
  int64_t work_items = 0;
  int64_t work_group_size = 1;
  /// The source is the user's, so it gets a program of its own and may fail to compile.
  bool is_users = false;
  /// The source is a function of one work-item, which the program's "chain" kernel calls.
  bool is_chained = false;
};

/// bindings[2] = bindings[0] @ bindings[1], in f32. Each is [batch, rows, columns], with one unit stride in a matrix.
struct blas_product {};

struct step {
  std::variant<kernel_launch, blas_product> work;
  std::vector<binding> bindings;
  launch_info info{};
};

struct plan_port {
  std::string name;
  layout value_layout;
  std::size_t buffer;
};

/// All that an executor needs, as plain data.
struct plan {
  std::vector<buffer> buffers;
  std::vector<int64_t> arena_bytes;
  std::vector<step> setup;  ///< run once, to fill the prepared buffers
  std::vector<step> steps;
  std::vector<plan_port> inputs;
  std::vector<plan_port> outputs;

  /// For a saved plan: the driver's binaries by a hash of their source, and leave to use its constants in place.
  std::map<std::string, std::string> programs{};
  bool lends_constants = false;

  /// The steps run this many times, each time on the next equal part of every input's and output's buffer.
  int64_t slices = 1;
};

}  // namespace topofuse
