#include "topofuse/build_options.hpp"

#include "topofuse/calibration.hpp"

namespace topofuse {
namespace {

template <class Value>
build_option setting(Value build_options::* member, Value value) {
  return {[member, value = std::move(value)](build_options& options) { options.*member = value; }};
}

}  // namespace

build_option build_option::optimize_data(bool enabled) { return setting(&build_options::optimize_data, enabled); }
build_option build_option::outputs(primitive_ids names) { return setting(&build_options::outputs, std::move(names)); }
build_option build_option::debug(bool enabled) { return setting(&build_options::debug, enabled); }
build_option build_option::graph_dumps_dir(std::string folder) {
  return setting(&build_options::graph_dumps_dir, std::move(folder));
}
build_option build_option::tuning_config(tuning_config_options config) {
  return setting(&build_options::tuning_config, std::move(config));
}
build_option build_option::kernels(kernel_family family) { return setting(&build_options::kernels, family); }
build_option build_option::precision(precision_mode mode) { return setting(&build_options::precision, mode); }
build_option build_option::calibration(const calibration_table& table) {
  return setting(&build_options::calibration, std::make_shared<const calibration_table>(table));
}
build_option build_option::algorithm(std::string name) { return setting(&build_options::algorithm, std::move(name)); }

build_option build_option::algorithm(primitive_id id, std::string name) {
  return {[id = std::move(id), name = std::move(name)](build_options& options) { options.algorithms[id] = name; }};
}

build_option build_option::input_shape(primitive_id id, shape sizes) {
  return {[id = std::move(id), sizes = std::move(sizes)](build_options& options) { options.input_shapes[id] = sizes; }};
}

}  // namespace topofuse
