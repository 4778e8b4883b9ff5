// The libFuzzer targets, one for each parser. SIXFOLD_FUZZ_TARGET chooses among them.
// A parser may refuse its input with a one-line InputError; whatever it accepts must be sound.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>

#include "io/format.hpp"
#include "io/model_parsers.hpp"
#include "io/raw_data.hpp"
#include "io/text.hpp"
#include "support/scratch_folder.hpp"

namespace {

using namespace sixfold;
using io::Format;
using io::InputFile;
using Target = std::function<void(const std::string&)>;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", what);
  std::abort();
}

void allowing_refusal(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    require(!io::contains(error.what(), '\n'), "a message is one line");
  }
}

void check(const ReflectionData& data) {
  require(data.space_group != nullptr && data.cell.volume > 0 && !data.reflections.empty(),
          "data have a crystal and reflections");
  const gemmi::ReciprocalAsu asu(data.space_group);
  for (const Reflection& r : data.reflections)
    require(r.mean.measured() && asu.is_in(r.hkl) && r.hkl != gemmi::Miller{},
            "reflections are measured and in the ASU");
  require(std::ranges::adjacent_find(data.reflections, std::greater_equal{}, &Reflection::hkl) ==
              data.reflections.end(),
          "reflections are sorted and unique");
}

void check(const ModelFile& file) {
  require(!file.structure->models.empty(), "a model has atoms");
  require(file.space_group == nullptr || file.cell.volume > 1, "a crystal has a cell");
  for (const gemmi::Model& model : file.structure->models)
    for (const gemmi::const_CRA site : model.all())
      require(std::isfinite(site.atom->pos.length() + site.atom->occ + site.atom->b_iso), "atoms are finite");
}

const std::array<double, 6> some_cell{300, 300, 400, 90, 90, 90};

/// Inputs that have mutated into another format are left to that format's target.
Target reflections(Format format) {
  return [format](const std::string& bytes) {
    const InputFile file("input", bytes);
    if (io::detect_format(file.content()) != format) return;
    for (const ReflectionOptions& options :
         {ReflectionOptions{}, {some_cell, "P4"}, {some_cell, "P1", {"I", "SIGI"}}})
      allowing_refusal([&] { check(io::parse_reflections(file, options).data); });
  };
}

Target model(Format format) {
  return [format](const std::string& bytes) {
    const InputFile file("input", bytes);
    if (io::detect_format(file.content()) == format) check(io::parse_model(file));
  };
}

/// The input is a file beside the data, or the data file itself.
Target on_disk(const char* name) {
  return [name](const std::string& bytes) {
    static const testing::ScratchFolder folder;
    const auto data = folder.write("x.hkl", "   1   2   3  100.00   10.00\n   2   2   4   50.00   10.00\n");
    folder.write(name, bytes);
    allowing_refusal([&] { check(read_reflections(data).data); });
    check(read_reflections(data, {.space_group = "P1"}).data);
  };
}

/// The first line is --space-group, the second is --labels, and the rest is the file.
void with_options(const std::string& bytes) {
  io::LineReader lines(bytes);
  ReflectionOptions options{some_cell};
  if (lines.next()) options.space_group = lines.line();
  if (lines.next())
    for (const std::string_view label : io::split_words(lines.line())) options.labels.emplace_back(label);
  check(io::parse_reflections(InputFile("input", std::string(lines.rest())), options).data);
}

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"mtz", reflections(Format::Mtz)},
      {"reflection_cif", reflections(Format::ReflectionCif)},
      {"xds", reflections(Format::Xds)},
      {"scalepack", reflections(Format::Scalepack)},
      {"unmerged_scalepack", reflections(Format::UnmergedScalepack)},
      {"cns", reflections(Format::Cns)},
      {"crystfel", reflections(Format::Crystfel)},
      {"shelx", reflections(Format::Other)},
      {"table", reflections(Format::Other)},
      {"pdb", model(Format::Pdb)},
      {"model_cif", model(Format::ModelCif)},
      {"sequence",
       [](const std::string& bytes) {
         require(total_mass(io::parse_sequences({"input", bytes}))->total() > 0, "a sequence has mass");
       }},
      {"instructions", on_disk("x.ins")},
      {"crystfel_cell", on_disk("x.cell")},
      {"file", on_disk("x.hkl")},
      {"options", with_options}};
  const char* name = std::getenv("SIXFOLD_FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "SIXFOLD_FUZZ_TARGET names a folder of seeds");
  return targets.at(name);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target target = chosen_target();
  allowing_refusal([&] { target(std::string(data, data + size)); });
  return 0;
}
