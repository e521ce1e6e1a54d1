#pragma once

#include "cli/arguments.hpp"
#include "topofuse/model_file.hpp"

namespace topofuse::cli {

using named_values = std::map<primitive_id, memory>;

enum class missing_inputs { refuse, random };

/// The command line's model, built, with its inputs set.
struct loaded_model {
  engine device;
  named_values inputs;
  network built;
  std::vector<std::filesystem::path> read_files;

  /// Hands the inputs over anew, executes, and brings every output to the host.
  named_values infer();
};

void refuse_to_replace(const std::vector<std::filesystem::path>& read_files, const std::filesystem::path& output);

/// Reads the model, and rejects an output that would replace one of its files.
model_file open_model(const arguments& given);
engine open_device(const arguments& given);
loaded_model load_model(const arguments& given, missing_inputs missing);

}  // namespace topofuse::cli
