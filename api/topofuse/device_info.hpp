#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "topofuse/export.hpp"

namespace topofuse {

/// All that the compiler knows of a device. The defaults describe a small CPU.
struct device_info {
  std::string name = "a CPU";
  std::string platform{};
  std::string driver{};
  bool is_gpu = false;
  bool shares_host_memory = true;
  bool has_f64 = true;
  /// Work-groups are threads of the host that see each other's writes, so one launch can run many steps.
  bool runs_on_host = true;

  int compute_units = 2;
  int vector_width = 8;  ///< f32 values in one vector register
  int vector_registers = 16;
  std::int64_t core_cache_bytes = 512 << 10;  ///< the largest cache that one core has to itself

  std::int64_t shared_cache_bytes = 16 << 20;

  std::int64_t max_work_group_size = 256;
  std::int64_t local_memory_bytes = 32 << 10;
  std::int64_t max_allocation_bytes = std::int64_t{1} << 31;
  std::int64_t global_memory_bytes = std::int64_t{1} << 33;

  /// What the kernels may use beyond OpenCL 1.2.
  std::vector<std::string> fast_paths{};

  bool has(std::string_view fast_path) const { return std::ranges::contains(fast_paths, fast_path); }
};

}  // namespace topofuse
