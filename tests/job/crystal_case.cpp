#include "crystal_case.hpp"

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/to_pdb.hpp>

namespace sixfold::testing {
namespace {

using gemmi::Fractional;
using gemmi::Vec3;

/// From the trace atoms of `chain`, moved by `op`, to those of `target`; empty if the sequences differ.
std::vector<Vec3> fractional_offsets(const gemmi::Chain& chain, const gemmi::UnitCell& cell,
                                     const gemmi::Op& op, const gemmi::Chain& target,
                                     const gemmi::UnitCell& target_cell) {
  std::vector<Vec3> offsets;
  for (const gemmi::Residue& residue : chain.residues) {
    const gemmi::Atom* atom = residue.get_ca() != nullptr ? residue.get_ca() : residue.get_p();
    if (atom == nullptr) continue;
    const auto same = std::ranges::find_if(
        target.residues, [&](const gemmi::Residue& other) { return other.seqid == residue.seqid; });
    if (same == target.residues.end()) continue;
    if (same->name != residue.name) return {};
    const Vec3 moved =
        gemmi::rot_as_mat33(op).multiply(cell.fractionalize(atom->pos)) + gemmi::tran_as_vec3(op);
    offsets.push_back(Vec3(target_cell.fractionalize(same->find_atom(atom->name, '*')->pos)) - moved);
  }
  return offsets;
}

Vec3 mean_of(const std::vector<Vec3>& offsets) {
  Vec3 sum;
  for (const Vec3& offset : offsets) sum += offset / static_cast<double>(offsets.size());
  return sum;
}

double rms_about(const std::vector<Vec3>& offsets, const Vec3& shift, const gemmi::UnitCell& cell) {
  double sum = 0;
  for (const Vec3& offset : offsets) sum += cell.orth.mat.multiply(offset - shift).length_sq();
  return offsets.empty() ? INFINITY : std::sqrt(sum / static_cast<double>(offsets.size()));
}

double off_lattice(const Vec3& shift, const gemmi::UnitCell& cell, const gemmi::GroupOps& group) {
  double least = INFINITY;
  for (const gemmi::Op::Tran& centring : group.cen_ops) {
    const Fractional rest = Fractional(shift - Vec3(centring) / gemmi::Op::DEN).wrap_to_zero();
    least = std::min(least, cell.orth.mat.multiply(rest).length());
  }
  return least;
}

/// A shift of all the atoms keeps the symmetry if every rotation changes it by a lattice vector.
bool is_allowed_origin(const Vec3& shift, const gemmi::UnitCell& cell, const gemmi::GroupOps& group,
                       double tolerance) {
  return std::ranges::all_of(group.sym_ops, [&](const gemmi::Op& op) {
    return off_lattice(shift - gemmi::rot_as_mat33(op).multiply(shift), cell, group) < tolerance;
  });
}

gemmi::UnitCell cell_on_axes(const gemmi::UnitCell& cell, const gemmi::Mat33& change) {
  const gemmi::Mat33 axes = cell.orth.mat.multiply(change);
  const auto axis = [&](int i) { return axes.column_copy(i); };
  const auto angle = [&](int i, int j) { return gemmi::deg(axis(i).angle(axis(j))); };
  return {axis(0).length(), axis(1).length(), axis(2).length(), angle(1, 2), angle(0, 2), angle(0, 1)};
}

}  // namespace

SimulationRecipe small_recipe(const std::string& group, std::vector<SimulatedComponent> components) {
  return {.space_group = group, .components = std::move(components), .d_min = 3};
}

HardwareOptions one_cpu_thread() { return {.device = DeviceChoice::Cpu, .threads = 1}; }

CrystalCase::CrystalCase(const SimulationRecipe& recipe)
    : crystal(simulate_crystal(recipe)),
      files(write_simulation(crystal, folder / "crystal")),
      request{.settings = {.task = Task::MolecularReplacement,
                           .depth = Depth::Quick,
                           .refine = RefineChoice::None},
              .data = files.data,
              .prefix = folder / "out" / "job"} {
  for (std::size_t i = 0; i < recipe.components.size(); ++i)
    request.models.push_back({files.search_models[i], {recipe.components[i].copies}});
}

Result CrystalCase::run(const HardwareOptions& options, const Monitor& monitor) const {
  Hardware hardware(options);
  Result result = run_request(request, hardware, monitor);
  UNSCOPED_INFO(name_of(result.verdict) << ": " << reason_of(result));
  return result;
}

void CrystalCase::use_model(const gemmi::Structure& model, Task task) {
  request.settings.task = task;
  request.models = {{write_model(model, "model.pdb")}};
}

std::filesystem::path CrystalCase::write_model(const gemmi::Structure& model, const std::string& name) const {
  gemmi::PdbWriteOptions options;
  options.cryst1_record = model.cell.is_crystal();
  return folder.write(name, gemmi::make_pdb_string(model, options));
}

std::filesystem::path CrystalCase::write_data(const ReflectionData& data, const std::string& name) const {
  SimulatedCrystal changed = crystal;
  changed.data = data;
  return write_simulation(changed, folder / name).data;
}

gemmi::Structure CrystalCase::written_model() const { return read_pdb(output("_model.pdb")); }

int CrystalCase::right_chains(double tolerance) const {
  return count_right_chains(written_model(), *crystal.structure, tolerance);
}

void CrystalCase::check_solved(const Result& result, double tolerance) const {
  INFO(name_of(result.verdict) << ": " << reason_of(result));
  REQUIRE(result.model);
  CHECK(result.verdict == Verdict::Solved);
  CHECK(exit_code_of(result) == ExitCode::Solved);
  const auto chains = static_cast<int>(crystal.structure->models[0].chains.size());
  CHECK(static_cast<int>(written_model().models[0].chains.size()) == chains);
  CHECK(right_chains(tolerance) == chains);
}

std::map<std::string, std::string> CrystalCase::result_files() const {
  std::map<std::string, std::string> contents;
  for (const auto& entry : std::filesystem::directory_iterator(request.prefix.parent_path())) {
    if (entry.path() != output("_run.json")) contents[entry.path().filename()] = read_file(entry.path());
  }
  return contents;
}

int count_right_chains(const gemmi::Structure& placed, const gemmi::Structure& truth, double tolerance) {
  if (placed.find_spacegroup() != truth.find_spacegroup()) return 0;
  const gemmi::GroupOps group = truth.find_spacegroup()->operations();
  struct Match {
    const gemmi::Chain* target;
    Vec3 shift;
  };
  std::vector<Match> matches;
  for (const gemmi::Chain& target : truth.models[0].chains) {
    for (const gemmi::Chain& chain : placed.models[0].chains) {
      for (const gemmi::Op& op : group.sym_ops) {
        const std::vector<Vec3> offsets = fractional_offsets(chain, placed.cell, op, target, truth.cell);
        if (rms_about(offsets, mean_of(offsets), truth.cell) < tolerance)
          matches.push_back({&target, mean_of(offsets)});
      }
    }
  }
  std::size_t most = 0;
  for (const Match& origin : matches) {
    if (!is_allowed_origin(origin.shift, truth.cell, group, tolerance)) continue;
    std::vector<const gemmi::Chain*> covered;
    for (const Match& match : matches) {
      if (off_lattice(match.shift - origin.shift, truth.cell, group) < tolerance &&
          std::ranges::count(covered, match.target) == 0)
        covered.push_back(match.target);
    }
    most = std::max(most, covered.size());
  }
  return static_cast<int>(most);
}

double distance_as_written(const gemmi::Structure& placed, const gemmi::Structure& target) {
  double largest = 0;
  for (const gemmi::Chain& chain : placed.models[0].chains) {
    double nearest = INFINITY;
    for (const gemmi::Chain& other : target.models[0].chains) {
      const std::vector<Vec3> offsets =
          fractional_offsets(chain, placed.cell, gemmi::Op::identity(), other, target.cell);
      nearest = std::min(nearest, rms_about(offsets, {}, target.cell));
    }
    largest = std::max(largest, nearest);
  }
  return largest;
}

gemmi::Structure read_pdb(const std::filesystem::path& path) {
  return gemmi::read_pdb_string(read_file(path), path.string());
}

gemmi::Structure shifted(gemmi::Structure structure, const Fractional& shift) {
  for (const gemmi::CRA site : structure.models[0].all())
    site.atom->pos += structure.cell.orthogonalize_difference(shift);
  return structure;
}

gemmi::Structure relabelled(gemmi::Structure structure, const std::string& group) {
  structure.spacegroup_hm = group;
  return structure;
}

gemmi::Structure on_other_axes(gemmi::Structure structure, const std::string& indexing) {
  const gemmi::Mat33 change = gemmi::rot_as_mat33(gemmi::parse_triplet(indexing));
  const gemmi::UnitCell cell = cell_on_axes(structure.cell, change);
  for (const gemmi::CRA site : structure.models[0].all()) {
    const Vec3 place = change.inverse().multiply(structure.cell.fractionalize(site.atom->pos));
    site.atom->pos = cell.orthogonalize(Fractional(place));
  }
  structure.cell = cell;
  return structure;
}

ReflectionData on_other_axes(ReflectionData data, const std::string& indexing) {
  const gemmi::Op op = gemmi::parse_triplet(indexing);
  for (Reflection& reflection : data.reflections) reflection.hkl = op.apply_to_hkl(reflection.hkl);
  std::ranges::sort(data.reflections, {}, &Reflection::hkl);
  data.cell = cell_on_axes(data.cell, gemmi::rot_as_mat33(op));
  return data;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

bool any_contains(const std::vector<std::string>& lines, const std::string& part) {
  return std::ranges::any_of(lines, [&](const std::string& line) { return contains(line, part); });
}

}  // namespace sixfold::testing
