// A simulated crystal in a scratch folder, and a judge that knows its answer. The judge reads the written
// files with gemmi, and shares no code with the search.
#pragma once

#include <map>

#include <gemmi/model.hpp>

#include "sixfold/report/text.hpp"
#include "sixfold/service/run_request.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold::testing {

/// About the least that still gives a clear answer.
SimulationRecipe small_recipe(const std::string& group = "P 21 21 21",
                              std::vector<SimulatedComponent> components = {{.residues = 50}});

HardwareOptions one_cpu_thread();

struct CrystalCase {
  explicit CrystalCase(const SimulationRecipe& recipe);

  /// Runs `request`. Its verdict and reason are shown if a later check fails.
  Result run(const HardwareOptions& options = one_cpu_thread(), const Monitor& monitor = {}) const;
  /// Makes `request` a job of `task` with this model alone.
  void use_model(const gemmi::Structure& model, Task task);
  std::filesystem::path write_model(const gemmi::Structure& model, const std::string& name) const;
  std::filesystem::path write_data(const ReflectionData& data, const std::string& name) const;

  std::filesystem::path output(const std::string& suffix) const { return request.prefix.string() + suffix; }
  gemmi::Structure written_model() const;
  /// The written chains that lie on a true one, on one allowed origin; none if the group is not the true one.
  int right_chains(double tolerance = 1.5) const;
  /// Checks the verdict, the exit code, and that every chain of the crystal is placed, and no other.
  void check_solved(const Result& result, double tolerance = 1.5) const;
  /// The content of each output but PREFIX_run.json.
  std::map<std::string, std::string> result_files() const;

  ScratchFolder folder;
  SimulatedCrystal crystal;
  SimulatedFiles files;
  /// At first a quick search with no refinement, with each search model and its number of copies.
  Request request;
};

int count_right_chains(const gemmi::Structure& placed, const gemmi::Structure& truth, double tolerance);

/// With no symmetry: the largest rms distance, in Å, from a chain to the nearest of `target`'s. Coordinates
/// are compared as fractions of each one's cell.
double distance_as_written(const gemmi::Structure& placed, const gemmi::Structure& target);

gemmi::Structure read_pdb(const std::filesystem::path& path);
gemmi::Structure shifted(gemmi::Structure structure, const gemmi::Fractional& shift);
gemmi::Structure relabelled(gemmi::Structure structure, const std::string& group);
/// The same crystal on other axes, named like "k,h,-l". The rotations of its group must stay as they are.
gemmi::Structure on_other_axes(gemmi::Structure structure, const std::string& indexing);
ReflectionData on_other_axes(ReflectionData data, const std::string& indexing);

bool contains(const std::string& text, const std::string& part);
bool any_contains(const std::vector<std::string>& lines, const std::string& part);

}  // namespace sixfold::testing
