#include "passes/pipeline.hpp"

#include "core/errors.hpp"
#include "core/files.hpp"
#include "graph/printer.hpp"
#include "graph/verifier.hpp"
#include "passes/passes.hpp"
#include "passes/quantize.hpp"
#include "passes/slice_batch.hpp"

namespace topofuse {
namespace {

// The steps were planned for one slice, but the ports hold them all.
void restore_ports(plan& result, std::vector<plan_port>& ports, const std::vector<graph_port>& whole) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports[i].value_layout = whole[i].value_layout;
    result.buffers[ports[i].buffer].bytes *= result.slices;
  }
}

}  // namespace

std::vector<graph_pass> graph_passes(const build_options& options) {
  const reach limit = options.optimize_data ? reach::across_primitives : reach::within_primitives;
  const bool optimizes = options.optimize_data;
  const bool is_int8 = options.precision == precision_mode::int8;
  const bool is_16_bit = options.precision == precision_mode::f16 || options.precision == precision_mode::bf16;
  const data_types half = options.precision == precision_mode::f16 ? data_types::f16 : data_types::bf16;
  if (options.calibration != nullptr && !is_int8) reject("a calibration table applies only at the precision int8");

  std::vector<graph_pass> passes{{"drop_dead_nodes", &graph::tidy}};
  const auto add = [&](bool is_wanted, std::string_view name, std::function<void(graph&)> run) {
    if (is_wanted) passes.push_back({name, std::move(run)});
  };
  add(options.instrument != nullptr, "instrument", options.instrument);
  add(is_int8, "quantize", [table = options.calibration](graph& whole) { quantize(whole, table.get()); });
  add(optimizes || is_int8, "keep_tensors_narrow", keep_tensors_narrow);
  add(optimizes || is_int8, "use_integer_products", use_integer_products);
  add(true, "fold_constants", [=](graph& whole) { fold_constants(whole, limit); });
  add(optimizes, "remove_needless_reorders", remove_needless_reorders);
  add(optimizes, "form_attention", form_attention);
  add(optimizes, "form_normalisation", form_normalisation);
  add(optimizes, "form_silu", form_silu);
  add(optimizes, "move_views_after_pointwise", move_views_after_pointwise);
  add(optimizes, "fold_scales_into_weights", fold_scales_into_weights);
  add(optimizes, "pool_before_convolution", pool_before_convolution);
  add(optimizes && is_int8, "merge_rescaling", merge_rescaling);
  add(is_16_bit, "use_16_bit_floats", [=](graph& whole) { use_16_bit_floats(whole, half); });
  add(is_16_bit, "keep_tensors_narrow", keep_tensors_narrow);
  add(true, "fuse_pointwise", [=](graph& whole) { fuse_pointwise(whole, limit); });
  return passes;
}

plan make_plan(graph& whole, const plan_context& context) {
  const std::vector<graph_port> inputs = whole.inputs;
  const std::vector<graph_port> outputs = whole.outputs;
  plan result;
  // The GPU family's loads are aligned, which a slice of a port need not be.
  const bool may_slice =
      context.options.optimize_data && !context.device.is_gpu && context.options.kernels != kernel_family::gpu;
  result.slices = may_slice ? best_slices(whole, context.device) : 1;
  keep_one_slice(whole, result.slices);
  const placement places = choose_layouts(whole, result, context);
  whole.tidy();
  verify(whole, "choose_layouts");
  choose_kernels(whole, places, result, context);
  restore_ports(result, result.inputs, inputs);
  restore_ports(result, result.outputs, outputs);
  plan_memory(result, context.device);
  return result;
}

void run_passes(graph& whole, const std::vector<graph_pass>& passes, const build_options& options) {
  for (std::size_t i = 0; i < passes.size(); ++i) {
    passes[i].run(whole);
    whole.tidy();
    verify(whole, passes[i].name);
    if (options.graph_dumps_dir.empty()) continue;
    const graph_view view = view_of_nodes(whole);
    const std::string stem = fmt::format("{}/{:02}_{}", options.graph_dumps_dir, i, passes[i].name);
    write_whole_file(stem + ".txt", view.to_text());
    write_whole_file(stem + ".dot", view.to_dot());
  }
}

}  // namespace topofuse
