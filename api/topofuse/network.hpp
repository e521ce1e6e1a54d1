#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "topofuse/build_options.hpp"
#include "topofuse/engine.hpp"
#include "topofuse/launch_info.hpp"
#include "topofuse/memory.hpp"
#include "topofuse/primitives/sources.hpp"
#include "topofuse/topology.hpp"

namespace topofuse {

class TOPOFUSE_API network_output {
 public:
  explicit network_output(memory result) : result_(std::move(result)) {}

  /// Waits for the result. It stays valid after later executions, and after the network is gone.
  memory get_memory() const;

 private:
  memory result_;
};

/// A topology compiled for one device. One thread at a time may use it.
class TOPOFUSE_API network {
 public:
  /// Compiles at once if the inputs' shapes are known, and otherwise when `execute` meets new ones.
  network(const engine& device, const topology& primitives, const build_options& options = {});
  network(network&&) noexcept;
  network& operator=(network&&) noexcept;
  ~network();

  /// A network for another thread. It shares the weights and kernels of the plans made so far, and compiles nothing.
  /// It has its own working memory, and starts with no input or output memory set.
  network clone() const;

  /// The memory is read by each later `execute`, so its values may change between them.
  void set_input_data(const primitive_id& id, const memory& values);
  /// Each later `execute` writes that output into `destination`, which must have its layout, and not into new memory.
  void set_output_memory(const primitive_id& id, const memory& destination);
  /// Starts one execution and returns without waiting for it.
  std::map<primitive_id, network_output> execute();
  /// Executes `runs` times, and gives each launch's median time from the device's events.
  execution_profile profile(int runs = 1);

  /// Executes once with every fusion in place, and compares each launch's result with the reference interpreter's for
  /// the same operands. It is slow.
  std::vector<launch_check> verify();

  /// Writes a .tfz file for `model_file`: the topology and options, and the kernels and packed weights for this device
  /// and the shapes last built or executed. The file is replaced whole or not at all.
  void save(const std::filesystem::path& file) const;
  /// The topology and options alone, for `model_file::of_bytes`.
  std::string serialize() const;

  const topology& get_topology() const;
  const build_options& get_options() const;
  const std::vector<input_layout>& get_inputs() const;
  /// The launches of one execution, for the shapes last built or executed. A sliced batch repeats them.
  std::vector<launch_info> get_launches() const;
  /// Weights and working memory on the device, for the shapes last built or executed.
  std::size_t device_bytes() const;
  /// How many times it has had to compile kernels.
  int programs_built() const;

 private:
  friend class model_file;
  network(const engine& device, const topology& primitives, const build_options& options, struct compiled_plan* saved);

  class state;
  explicit network(std::unique_ptr<state> made);

  std::unique_ptr<state> state_;
};

}  // namespace topofuse
