// A job's files, read and prepared.
#pragma once

#include <optional>
#include <vector>

#include "sixfold/io/read_model.hpp"
#include "sixfold/job/request.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

/// The reflections themselves are the result's.
struct Inputs {
  std::vector<ModelFile> models;
  std::optional<ModelFile> fixed;
  std::optional<ModelFile> reference;
  std::optional<Mass> sequence_mass;
  std::optional<ReflectionData> flag_donor;
};

std::vector<std::filesystem::path> input_paths(const Request& request);

/// Fills the result's data, and lists each file in it. Throws InputError.
Inputs read_inputs(const Request& request, Result& result);
/// Reads one more model file, and lists it.
ModelFile read_listed_model(const std::filesystem::path& path, const char* role, Result& result);
/// Fills the result's observations.
void prepare_data(const Request& request, Result& result, ThreadPool& threads);
/// Returns a sentence on where the flags came from.
std::string assign_free_flags(ReflectionData& data, const Inputs& inputs);
/// Adds to the notes on the input of that role and name.
void add_notes(Result& result, const std::string& role, const std::string& name,
               const std::vector<std::string>& notes);

}  // namespace sixfold
