// The cell and space group of a data file: from the options, the file, a file beside it, or the model.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "raw_data.hpp"
#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

namespace fs = std::filesystem;

/// The file of the same name with one of the extensions, gzipped or not.
std::optional<InputFile> open_companion(const InputFile& file,
                                        std::initializer_list<const char*> extensions) {
  if (file.path().empty()) return std::nullopt;
  fs::path stem = file.path();
  if (upper(stem.extension().string()) == ".GZ") stem.replace_extension();
  stem.replace_extension();
  for (const std::string extension : extensions)
    for (const std::string& suffix : {extension, upper(extension), extension + ".gz"}) {
      const fs::path path = stem.string() + suffix;
      std::error_code error;
      if (path != file.path() && fs::is_regular_file(path, error) && fs::file_size(path, error) > 0)
        return InputFile(path, FileKind::Reflections);
    }
  return std::nullopt;
}

void transform_indices(const InputFile& file, const gemmi::Mat33& matrix, const char* source, RawData& raw) {
  for (RawValue& value : raw.values) {
    const gemmi::Vec3 exact = matrix.multiply(gemmi::Vec3(value.index()));
    gemmi::Miller hkl{};
    for (int i = 0; i < 3; ++i) {
      if (!(std::abs(exact.at(i)) <= limits::max_index &&
            std::abs(exact.at(i) - std::round(exact.at(i))) < 0.1))
        value.measurement = {};
      else
        hkl[i] = static_cast<int>(std::lround(exact.at(i)));
    }
    if (hkl == gemmi::Miller{}) value.measurement = {};
    value.set_index(hkl);
  }
  const std::size_t lost =
      std::erase_if(raw.values, [](const RawValue& v) { return !v.measurement.measured(); });
  if (raw.values.empty())
    file.fail(fmt::format("{} leaves no reflection with whole indices; mend it", source));
  raw.result.notes.push_back(
      fmt::format("The indices are transformed by {}, which drops {} rows.", source, lost));
}

class CrystalSearch {
 public:
  CrystalSearch(const InputFile& file, const ReflectionOptions& options, RawData& raw)
      : file_(file), options_(options), raw_(raw), cell_(options.cell) {
    if (cell_) note("The cell is that of --cell.");
    if (options.space_group.empty()) return;
    group_ = find_space_group({.symbol = options.space_group});
    if (group_ == nullptr)
      throw InputError(
          fmt::format("--space-group: '{}' is not a space group; give a symbol such as P212121, or a number",
                      printable(options.space_group)));
    note("The space group is that of --space-group.");
  }

  /// Fills what is still unknown, in order of trust.
  void gather() {
    take(raw_.crystal, "");
    if (raw_.instructions) take(*raw_.instructions, "the end of the file");
    if (raw_.instructions || !complete())
      if (const auto companion = open_companion(file_, {".ins", ".res"}))
        take(parse_shelx_instructions(companion->content()), companion->name());
    if (!complete())
      if (const auto companion = open_companion(file_, {".mtz"})) {
        take(parse_mtz_crystal(*companion), companion->name());
        raw_.result.companion_mtz = companion->path();
      }
    if (!complete())
      if (const auto companion = open_companion(file_, {".cell"}))
        take(parse_crystfel_cell(*companion), companion->name());
    take_from_model();
  }

  gemmi::UnitCell cell() const {
    if (!cell_)
      file_.fail(fmt::format(
          "this {} file has no cell; give --cell \"a b c alpha beta gamma\"{}, or put an .ins, .res or "
          ".mtz file of the same name beside it",
          raw_.result.format, group_ == nullptr ? " and --space-group" : ""));
    if (const std::string fault = cell_fault(*cell_); !fault.empty())
      file_.fail(fmt::format("the cell {} is impossible: {}; give the right one with --cell",
                             cell_text(*cell_), fault));
    return {*cell_};
  }

  const gemmi::SpaceGroup& group() const {
    if (group_ != nullptr) return *group_;
    if (raw_.crystal.symbol.empty()) file_.fail("names no space group; give it with --space-group");
    file_.fail(fmt::format("the space group '{}' is unknown; give it with --space-group",
                           printable(raw_.crystal.symbol)));
  }

 private:
  bool complete() const { return cell_ && group_ != nullptr; }
  void note(std::string text) { raw_.result.notes.push_back(std::move(text)); }

  void take(const StatedCrystal& stated, const std::string& source) {
    if (!cell_ && stated.cell) {
      cell_ = stated.cell;
      if (!source.empty()) note(fmt::format("The cell is taken from {}.", source));
    }
    if (group_ != nullptr) return;
    group_ = find_space_group(stated);
    if (group_ == nullptr) return;
    if (!source.empty())
      note(fmt::format("The space group is taken from {}.", source));
    else if (group_ != find_space_group({.symbol = stated.symbol}))
      note(fmt::format("The space group is that of the file's operators, not of its symbol '{}'.",
                       printable(stated.symbol)));
  }

  void take(const ShelxInstructions& instructions, const std::string& source) {
    const bool gives_cell = !cell_ && instructions.crystal.cell;
    take(instructions.crystal, source);
    if (double& wavelength = raw_.result.data.source.wavelength; wavelength == 0)
      wavelength = instructions.wavelength;
    if (!raw_.instructions || instructions.hklf == 0) return;
    if (instructions.hklf != 3 && instructions.hklf != 4)
      file_.fail(fmt::format("{} says HKLF {}, but only HKLF 3 and 4 are read; export the data as HKLF 4",
                             source, instructions.hklf));
    if (!raw_.quantity) {
      raw_.quantity = instructions.hklf == 3 ? Quantity::Amplitude : Quantity::Intensity;
      note(fmt::format("HKLF {} is taken from {}.", instructions.hklf, source));
    }
    if (instructions.index_matrix && gives_cell)
      transform_indices(file_, *instructions.index_matrix, "the matrix of HKLF", raw_);
    else if (instructions.index_matrix)
      raw_.result.warnings.push_back(fmt::format(
          "The matrix of HKLF in {} is not applied, since the cell comes from elsewhere.", source));
  }

  void take_from_model() {
    if (!cell_ && options_.model_cell) {
      cell_ = stated_cell(*options_.model_cell);
      if (cell_)
        raw_.result.warnings.push_back(
            fmt::format("{} has no cell, so the model's is used ({}); if the crystal's differs, give --cell.",
                        file_.name(), cell_text(*cell_)));
    }
    if (group_ != nullptr || options_.model_space_group == nullptr || !cell_ ||
        metric_misfit(cell(), *options_.model_space_group) > kMostMetricMisfit)
      return;
    group_ = options_.model_space_group;
    raw_.result.warnings.push_back(fmt::format(
        "{} has no space group, so the model's is used ({}); if the crystal's differs, give --space-group.",
        file_.name(), group_->xhm()));
  }

  const InputFile& file_;
  const ReflectionOptions& options_;
  RawData& raw_;
  std::optional<CellParameters> cell_;
  const gemmi::SpaceGroup* group_ = nullptr;
};

/// Whether a lattice's centring forbids a reflection.
class Forbidden {
 public:
  explicit Forbidden(const gemmi::SpaceGroup& group) : shifts_(group.operations().cen_ops) {
    shifts_.erase(shifts_.begin());
  }

  bool operator()(const RawValue& v) const {
    return std::ranges::any_of(shifts_, [&](const gemmi::Op::Tran& t) {
      return (v.hkl[0] * t[0] + v.hkl[1] * t[1] + v.hkl[2] * t[2]) % gemmi::Op::DEN != 0;
    });
  }

 private:
  std::vector<gemmi::Op::Tran> shifts_;
};

/// The cell decides the axes (R 3:H or R 3:R), and the indices decide the centring (C 2 or I 2).
const gemmi::SpaceGroup& choose_setting(const InputFile& file, const gemmi::UnitCell& cell,
                                        const gemmi::SpaceGroup& named, RawData& raw) {
  auto settings = fitting_settings(cell, named);
  const auto suits_indices = [&](const gemmi::SpaceGroup* group) {
    return static_cast<std::size_t>(std::ranges::count_if(raw.values, Forbidden(*group))) * 10 <=
           raw.values.size();
  };
  auto chosen = std::ranges::find_if(settings, suits_indices);
  if (chosen == settings.end() && !settings.empty() && settings[0]->hm[0] == named.hm[0])
    chosen = settings.begin();
  if (chosen == settings.end())
    file.fail(
        fmt::format("the cell {} contradicts the space group {}; correct one with --cell or --space-group",
                    cell_text(*stated_cell(cell)), named.xhm()));
  if (*chosen != &named)
    raw.result.notes.push_back(
        fmt::format("The cell and indices call for the setting {} of {}.", (*chosen)->xhm(), named.xhm()));
  return **chosen;
}

void drop_forbidden(const InputFile& file, const gemmi::SpaceGroup& group, RawData& raw) {
  const std::size_t dropped = std::erase_if(raw.values, Forbidden(group));
  if (raw.values.empty())
    file.fail(fmt::format(
        "the centring of {} forbids every reflection; give the right group with --space-group", group.xhm()));
  if (dropped > 0)
    (dropped * 10 > raw.values.size() ? raw.result.warnings : raw.result.notes)
        .push_back(
            fmt::format("{} values that the centring of {} forbids are dropped.", dropped, group.xhm()));
}

/// New indices are h·P for its matrix P.
gemmi::Op parse_reindexing(const std::string& text) {
  constexpr int kLargestElement = 12 * gemmi::Op::DEN;
  const std::string quoted = "--reindex: '" + printable(text) + "'";
  std::optional<gemmi::Op> op;
  try {
    op = gemmi::parse_triplet(text, 'h');
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  const auto is_small = [](const auto& row) {
    return std::ranges::all_of(row, [](int x) { return std::abs(x) <= kLargestElement; });
  };
  if (!op || op->tran != gemmi::Op::Tran{} || !std::ranges::all_of(op->rot, is_small))
    throw InputError(quoted + " is not a change of indices; give one such as k,l,h or h+k,-h+k,l");
  if (op->det_rot() <= 0)
    throw InputError(quoted + " does not keep the axes right-handed; change the sign of one index");
  return op->as_xyz();
}

/// Data merged in a point group cover only a part of the asymmetric unit of its subgroup.
void expand_to_subgroup(const gemmi::UnitCell& given_cell, const gemmi::Op& change,
                        const gemmi::SpaceGroup& group, RawData& raw) {
  const gemmi::SpaceGroup* stated = find_space_group(raw.crystal);
  if (!raw.merged || stated == nullptr || !stated->is_sohncke() ||
      metric_misfit(given_cell, *stated) > kMostMetricMisfit)
    return;
  gemmi::GroupOps high = stated->operations();
  for (gemmi::Op& op : high.sym_ops) op = change.inverse().combine(op).combine(change);
  const gemmi::GroupOps low = group.operations();
  const auto in_high = [&](const gemmi::Op& op) { return high.find_by_rotation(op.rot) != nullptr; };
  if (high.sym_ops.size() <= low.sym_ops.size() || !std::ranges::all_of(low.sym_ops, in_high)) return;

  const gemmi::ReciprocalAsu asu(&group);
  std::vector<RawValue> expanded;
  std::vector<std::pair<gemmi::Miller, bool>> seen;
  for (RawValue value : raw.values) {
    const gemmi::Miller hkl = value.index();
    seen.clear();
    for (const gemmi::Op& op : high.sym_ops) {
      const gemmi::Miller image = op.apply_to_hkl(hkl);
      const auto unique = asu.to_asu_sign(image, low);
      if (std::ranges::find(seen, unique) != seen.end()) continue;
      seen.push_back(unique);
      // A mean stands for both mates, so it is listed once.
      if (value.mate == Mate::Mean || low.is_reflection_centric(image))
        seen.emplace_back(unique.first, !unique.second);
      value.set_index(image);
      expanded.push_back(value);
    }
  }
  raw.values = std::move(expanded);
  raw.result.data.multiplicity = static_cast<int>(high.sym_ops.size() / low.sym_ops.size());
  raw.result.warnings.push_back(fmt::format(
      "Data merged in {} are expanded to {}; unmerged data would be better.", stated->xhm(), group.xhm()));
}

}  // namespace

void settle_crystal(const InputFile& file, const ReflectionOptions& options, RawData& raw) {
  CrystalSearch search(file, options, raw);
  search.gather();
  const gemmi::Op change =
      options.reindex.empty() ? gemmi::Op::identity() : parse_reindexing(options.reindex);
  const gemmi::UnitCell cell = indexing_by(change, search.cell()).cell;
  if (!options.reindex.empty())
    transform_indices(file, gemmi::rot_as_mat33(change).transpose(), "--reindex", raw);
  const gemmi::SpaceGroup& group = choose_setting(file, cell, search.group(), raw);
  ReflectionData& data = raw.result.data;
  data.space_group = &group;
  data.cell = symmetrised_cell(cell, group);
  data.cell.set_cell_images_from_spacegroup(&group);
  if (const double misfit = metric_misfit(cell, group); misfit > 1e-5)
    (misfit > 0.004 ? raw.result.warnings : raw.result.notes)
        .push_back(fmt::format("The cell {} is adjusted to the symmetry of {}.",
                               cell_text(*stated_cell(cell)), group.xhm()));
  drop_forbidden(file, group, raw);
  if (!options.space_group.empty()) expand_to_subgroup(search.cell(), change, group, raw);
}

}  // namespace sixfold::io
