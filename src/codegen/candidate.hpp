#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/loaded_value.hpp"
#include "codegen/step_list.hpp"
#include "codegen/store_target.hpp"
#include "topofuse/build_options.hpp"

namespace topofuse {

/// One node's work, with every tensor placed. A kernel must accept any strides.
struct kernel_job {
  const device_info& device;
  std::vector<placed_tensor> inputs;
  store_target target;
  /// Other input shapes will follow, so a choice should not hang on this one's remainders.
  bool sizes_vary = false;
  /// The pointwise node that gives inputs[0], if nothing else reads it. It runs first unless the candidate applies it.
  std::optional<loaded_value> load{};
  /// The values of inputs[1], if they are constant.
  std::optional<host_tensor> weights{};
  /// Where to leave [batch, feature, part] values whose mean is that of each image of the result. Set only once a
  /// candidate that has `mean_parts` is chosen.
  std::optional<placed_tensor> partial_means{};

  /// For a candidate that applies the load.
  loaded_value first_input() const { return load ? *load : loaded_value::of(inputs[0]); }
};

/// One way to do a job.
struct candidate {
  std::string algorithm;  ///< the name by which a user forces it
  kernel_family family = kernel_family::generic;
  /// Adds the steps. Empty if the algorithm cannot serve the job.
  std::function<void(step_list&)> emit{};
  std::string variant{};      ///< tells an algorithm's candidates apart
  double cost = 0;            ///< an estimate, which orders the candidates of one family
  bool applies_load = false;  ///< it reads `kernel_job::first_input`, and never inputs[0]
  int64_t mean_parts = 0;     ///< of `kernel_job::partial_means`, if it can give them
  std::string refusal{};

  std::string name() const { return variant.empty() ? algorithm : algorithm + " " + variant; }

  static candidate refused(std::string algorithm, std::string why) {
    return {.algorithm = std::move(algorithm), .refusal = std::move(why)};
  }
};

using candidates = std::vector<candidate>;

/// The lanes for a run of `length` neighbouring values: the device's, or fewer if it is short.
int lanes_for(const device_info& device, int64_t length);

/// For a kernel that works at any width: "vector" at the width that suits `length`, and "generic" with one lane.
candidates at_both_widths(const kernel_job& job, int64_t length,
                          const std::function<void(step_list&, int lanes)>& emit);

}  // namespace topofuse
