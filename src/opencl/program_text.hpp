#pragma once

#include <optional>

#include "core/plan.hpp"

namespace topofuse {

/// For each of a launch's sizes, its literal value, or nothing where it is an argument.
using baked_sizes = std::vector<std::optional<int64_t>>;

/// How many buffers a chain takes: more than any one step binds. A driver handles each at every launch.
inline constexpr std::size_t chain_buffers = 32;

/// Gathers kernels into the source of one program.
class program_text {
 public:
  /// Returns the kernel's number. It takes a buffer and an offset for each binding, then `run_time_values`.
  int add(const step& launch, const baked_sizes& sizes);

  bool empty() const { return count_ == 0; }
  std::string source() const;

 private:
  std::map<std::string, std::string> libraries_;
  std::string kernels_;
  std::string chain_cases_;
  int count_ = 0;
};

std::string kernel_name(int number);
/// The sizes that are not baked, then the launch's own arguments.
integers run_time_values(const kernel_launch& launch, const baked_sizes& sizes);

}  // namespace topofuse
