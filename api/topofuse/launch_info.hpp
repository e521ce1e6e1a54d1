#pragma once

#include <string>
#include <vector>

#include "topofuse/primitive.hpp"

namespace topofuse {

/// One kernel launch or library call of an execution.
struct launch_info {
  primitive_ids primitives;  ///< the declared primitives that it stands for
  std::string node;          ///< its entry in `graph_view::optimized`
  std::string algorithm;     ///< a name that `build_options::algorithm` accepts
  std::string kernel;        ///< the source file, and the tile where there is one
  std::string result;        ///< the type, shape and axis order of what it writes, and how often for a sliced batch
  std::string note;          ///< why a fusion or a forced algorithm was refused, if one was
  double operations = 0;     ///< multiplications and additions by the plain definition
  double bytes = 0;          ///< the size of all that it reads and writes
  double seconds = 0;        ///< set by `network::profile`
};

struct execution_profile {
  std::vector<launch_info> launches;
  double seconds = 0;  ///< the sum over the launches
};

/// How far the result of a launch, and of those that prepare for it, is from the reference interpreter's.
struct launch_check {
  std::size_t index = 0;  ///< among the network's launches
  launch_info launch;
  double error = 0;      ///< relative L2 for floats; for integers, the share that is off by one
  double tolerance = 0;  ///< what rounding in the launch's types accounts for
};

}  // namespace topofuse
