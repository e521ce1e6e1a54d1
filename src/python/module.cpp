// The extension behind topofuse/__init__.py, which gives it the shape that users see.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "conversions.hpp"
#include "topofuse/calibration.hpp"
#include "topofuse/error.hpp"
#include "topofuse/model_file.hpp"

namespace topofuse::python {
namespace {

using without_gil = nb::call_guard<nb::gil_scoped_release>;
using arrays = std::map<primitive_id, array>;

/// A forked process has lost the driver's threads, and would wait for them for ever.
void require_own_driver() {
  static const pid_t owner = getpid();
  if (getpid() != owner) throw device_error("OpenCL does not survive fork: start worker processes with \"spawn\"");
}

/// An unknown name is left for the library to refuse.
memory for_input(const array& values, const primitive_id& id, const std::vector<input_layout>& declared) {
  const auto input = std::ranges::find(declared, id, &input_layout::id);
  return input == declared.end() ? borrow(values) : as_input(borrow(values), *input);
}

image_options image_options_of(bool imagenet, const nb::dict& changes) {
  return make_image_options(from_python(changes), imagenet ? image_options::imagenet() : image_options());
}

/// A network that any thread may call. No call holds the GIL while it waits for another.
class shared_network {
 public:
  explicit shared_network(network built) : built_(std::move(built)) {}

  auto locked(const auto& work) {
    require_own_driver();
    const nb::gil_scoped_release release;
    const std::lock_guard lock(mutex_);
    return work(built_);
  }

  /// `work` must have finished with the inputs when it returns.
  auto with_inputs(const arrays& given, const auto& work) {
    arrays previous;  // Released once the GIL is held again.
    return locked([&](network& net) {
      const std::vector<input_layout>& declared = net.get_inputs();
      for (const auto& [id, values] : given) {
        net.set_input_data(id, for_input(values, id, declared));
        previous[id] = std::exchange(borrowed_[id], values);
      }
      for (const input_layout& input : declared) {
        if (!given.contains(input.id)) throw model_error("the input \"" + input.id + "\" is missing");
      }
      return work(net);
    });
  }

 private:
  std::mutex mutex_;
  arrays borrowed_;  ///< the network refers to them until it gets others
  network built_;
};

nb::dict execute(shared_network& shared, const arrays& inputs) {
  const auto outputs = shared.with_inputs(inputs, [](network& net) {
    auto started = net.execute();
    for (const auto& [id, output] : started) output.get_memory();
    return started;
  });
  nb::dict results;
  for (const auto& [id, output] : outputs) results[nb::cast(id)] = to_numpy(output.get_memory());
  return results;
}

void bind_reports(nb::module_& module) {
  nb::class_<device_info>(module, "Device")
      .def_ro("name", &device_info::name)
      .def_ro("platform", &device_info::platform)
      .def_ro("driver", &device_info::driver)
      .def_ro("is_gpu", &device_info::is_gpu)
      .def_ro("compute_units", &device_info::compute_units)
      .def_ro("global_memory_bytes", &device_info::global_memory_bytes)
      .def_ro("fast_paths", &device_info::fast_paths)
      .def("__repr__", [](const device_info& device) { return "<Device " + device.name + ">"; });
  nb::class_<launch_info>(module, "Launch")
      .def_ro("primitives", &launch_info::primitives)
      .def_ro("algorithm", &launch_info::algorithm)
      .def_ro("kernel", &launch_info::kernel)
      .def_ro("result", &launch_info::result)
      .def_ro("note", &launch_info::note)
      .def_ro("operations", &launch_info::operations)
      .def_ro("bytes", &launch_info::bytes)
      .def_ro("seconds", &launch_info::seconds)
      .def("__repr__", [](const launch_info& launch) {
        return nb::str("<Launch {} of {}, {:.3f} ms>").format(launch.kernel, launch.primitives, launch.seconds * 1e3);
      });
}

void bind_topologies(nb::module_& module) {
  nb::class_<primitive>(module, "Primitive").def_prop_ro("id", &primitive::id).def_prop_ro("kind", &primitive::kind);
  module.def("describe_fields", [] { return to_python(describe_fields()); });
  module.def("make_primitive", [](std::string_view kind, const primitive_id& id, const nb::dict& fields) {
    return make_primitive(kind, id, from_python(fields));
  });
  const auto add = [](topology& target, const nb::args& primitives) {
    for (const nb::handle each : primitives) {
      if (!nb::isinstance<primitive>(each)) throw nb::type_error("a topology takes primitives, each as one argument");
      target.add(nb::cast<const primitive&>(each));
    }
  };
  nb::class_<topology>(module, "Topology")
      .def("__init__",
           [add](topology* place, const nb::args& primitives) {
             topology declared;
             add(declared, primitives);
             new (place) topology(std::move(declared));
           })
      .def("add", add)
      .def_prop_ro("primitives", &topology::get_primitives, nb::rv_policy::copy)
      .def_rw("default_outputs", &topology::default_outputs);
}

void bind_files(nb::module_& module) {
  nb::class_<model_file>(module, "ModelFile")
      .def(nb::init<std::filesystem::path>(), without_gil())
      .def_static("of_bytes",
                  [](const nb::bytes& bytes) { return model_file::of_bytes({bytes.c_str(), bytes.size()}); })
      .def("refuse_to_replace", &model_file::refuse_to_replace)
      .def_prop_ro("topology", &model_file::get_topology, nb::rv_policy::copy);
  module.def("load_labels", load_labels);
  module.def("load_calibration",
             [](const std::filesystem::path& file) { return to_python(fields_of(calibration_table::load(file))); });
  module.def("load_input",
             [](const std::filesystem::path& file, const primitive& input, bool imagenet, const nb::dict& changes) {
               const image_options options = image_options_of(imagenet, changes);
               const auto read = [&] {
                 const nb::gil_scoped_release release;
                 return load_input(file, *input.as<input_layout>(), options);
               };
               return to_numpy(read());
             });
}

calibration_samples samples_of_arrays(const std::vector<arrays>& given, const topology& model) {
  const auto load = [given, declared = inputs_of(model)](std::size_t index) {
    std::map<primitive_id, memory> sample;
    for (const auto& [id, values] : given.at(index)) sample.emplace(id, for_input(values, id, declared));
    return sample;
  };
  return {given.size(), load};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): another thread may add to a topology.
nb::object calibrate_into(const engine& device, topology model, const calibration_samples& samples,
                          const std::filesystem::path& file, const std::string& method, double percentile,
                          std::optional<double> error_budget, std::size_t guard_samples) {
  require_own_driver();
  if (!calibration_methods().contains(method)) throw model_error("there is no calibration method \"" + method + "\"");
  calibration_table table;
  {
    const nb::gil_scoped_release release;
    table =
        calibrate(device, model, samples, {calibration_methods().at(method), percentile, error_budget, guard_samples});
    table.save(file);
  }
  return to_python(fields_of(table));
}

void bind_calibration(nb::module_& module) {
  nb::class_<calibration_samples>(module, "Samples")
      .def_static(
          "in_folder",
          [](const std::filesystem::path& folder, const topology& model, bool imagenet, const nb::dict& changes) {
            return calibration_samples::in_folder(folder, model, image_options_of(imagenet, changes));
          })
      .def_static("of_arrays", samples_of_arrays)
      .def_ro("skipped", &calibration_samples::skipped);
  module.def("calibrate", calibrate_into, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg());
}

template <class Model>
void construct(shared_network* place, const engine& device, const Model& model, const nb::dict& given) {
  require_own_driver();
  const record changes = from_python(given);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): another thread may add to a topology.
  const Model own = model;
  const nb::gil_scoped_release release;
  if constexpr (std::is_same_v<Model, topology>) {
    new (place) shared_network(network(device, own, make_build_options(changes)));
  } else {
    new (place) shared_network(own.build(device, make_build_options(changes, own.get_options())));
  }
}

void bind_networks(nb::module_& module) {
  module.def("devices", [] { return require_own_driver(), engine::devices(); }, without_gil());
  nb::class_<engine>(module, "Engine")
      .def(
          "__init__",
          [](engine* place, const std::optional<std::string>& selector) {
            require_own_driver();
            new (place) engine(selector ? engine(*selector) : engine());
          },
          nb::arg("selector").none(), without_gil())
      .def_prop_ro("device", &engine::get_info);
  nb::class_<shared_network>(module, "Network")
      .def("__init__", construct<topology>)
      .def("__init__", construct<model_file>)
      .def("execute", execute)
      .def("profile",
           [](shared_network& shared, const arrays& inputs, int runs) {
             return shared.with_inputs(inputs, [runs](network& net) { return net.profile(runs).launches; });
           })
      .def("launches", [](shared_network& shared) { return shared.locked(std::mem_fn(&network::get_launches)); })
      .def("inputs",
           [](shared_network& shared) {
             nb::list inputs;
             for (const input_layout& input : shared.locked(std::mem_fn(&network::get_inputs))) {
               inputs.append(nb::make_tuple(input.id, to_python(fields_of(input))));
             }
             return inputs;
           })
      .def("save", [](shared_network& shared,
                      const std::filesystem::path& file) { shared.locked([&](network& net) { net.save(file); }); })
      .def("serialize", [](shared_network& shared) {
        const std::string bytes = shared.locked(std::mem_fn(&network::serialize));
        return nb::bytes(bytes.data(), bytes.size());
      });
}

}  // namespace

NB_MODULE(_core, module) {
  // Networks in module-level variables are alive at exit, which is no leak.
  nb::set_leak_warnings(false);
  const nb::exception<error> base(module, "Error");
  [[maybe_unused]] const nb::object kinds[] = {nb::exception<model_error>(module, "ModelError", base),
                                               nb::exception<device_error>(module, "DeviceError", base),
                                               nb::exception<internal_error>(module, "InternalError", base)};
  bind_reports(module);
  bind_topologies(module);
  bind_files(module);
  bind_networks(module);
  bind_calibration(module);
}

}  // namespace topofuse::python
