#pragma once

#include "core/plan.hpp"
#include "opencl/opencl.hpp"

namespace topofuse {

/// A part of an OpenCL buffer.
struct buffer_part {
  std::shared_ptr<cl::Buffer> block;
  int64_t offset = 0;  ///< in bytes
};

cl::Buffer new_arena(const device& target, int64_t bytes);

/// A place for each constant or prepared buffer, with its values if it has any.
/// Where the device shares the host's memory, they lie together in few blocks: those take huge pages, and few of a
/// launch's arguments. With `may_borrow`, values that are parts of one allocation stay where they are.
std::vector<buffer_part> place_weights(const device& target, const std::vector<const buffer*>& weights,
                                       bool may_borrow);

}  // namespace topofuse
