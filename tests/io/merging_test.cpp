// Merging, free flags, symmetry and refusals.
#include <bit>

#include <gemmi/intensit.hpp>

#include "checks.hpp"
#include "sixfold/io/limits.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

std::string mean_mtz(const ReflectionData& data) { return mtz_bytes(data, value_columns("I", "JQ")); }

/// Overwrites the header record that starts with `keyword`.
std::string with_record(std::string mtz, const std::string& keyword, const std::string& text) {
  return mtz.replace(mtz.find(keyword, mtz.rfind("VERS MTZ")), 80,
                     fmt::format("{:<80}", keyword + " " + text));
}

ReflectionFile read_with_flags(const ReflectionData& data,
                               const std::function<float(const Reflection&)>& flag) {
  return read_bytes(mtz_bytes(data, value_columns("I", "JQ") + MtzColumns{{"R-free-flags", 'I', flag}}));
}

bool is_free(const Reflection& r) { return r.flag == FreeFlag::Free; }

}  // namespace

TEST_CASE("merging agrees with gemmi, and gives the same bits in any order") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    ReflectionData rows = unmerged(wilson_data("P 32", {40, 40, 45, 90, 90, 120}, seed), seed);
    Random random(seed);
    for (Reflection& r : rows.reflections) r.mean.sigma *= static_cast<float>(random.uniform(0.5, 2));
    const std::string bytes = unmerged_mtz_bytes(rows);
    const ReflectionFile file = read_bytes(bytes);

    gemmi::Intensities reference;
    reference.import_unmerged_intensities_from_mtz(
        gemmi::read_mtz_file(ScratchFolder().write("a.mtz", bytes)));
    reference.merge_in_place(gemmi::DataType::Anomalous);
    std::size_t differing = 0;
    for (const auto& r : reference.data) {
      const Reflection mine = find_reflection(file, r.hkl);
      differing += agree(r.isign < 0 ? mine.minus : mine.plus,
                         {static_cast<float>(r.value), static_cast<float>(r.sigma)})
                       ? 0
                       : 1;
    }
    CHECK(reference.data.size() == 2 * file.data.reflections.size());
    CHECK(differing == 0);

    for (std::size_t i = rows.reflections.size(); i > 1; --i)
      std::swap(rows.reflections[i - 1], rows.reflections[random.below(i)]);
    const auto bits = [](const Reflection& r) {
      return std::tuple(r.hkl, std::bit_cast<std::uint64_t>(r.mean), std::bit_cast<std::uint64_t>(r.plus),
                        std::bit_cast<std::uint64_t>(r.minus));
    };
    CHECK(std::ranges::equal(read_bytes(unmerged_mtz_bytes(rows)).data.reflections, file.data.reflections, {},
                             bits, bits));
  }
}

TEST_CASE("rows outside the asymmetric unit keep their Bijvoet signs") {
  const ReflectionData data = wilson_data("P 41", {40, 40, 45, 90, 90, 90});
  const std::vector<gemmi::Op> ops = data.space_group->operations().sym_ops;
  ReflectionData moved = data;
  Random random(3);
  for (Reflection& r : moved.reflections) {
    r.hkl = ops[random.below(ops.size())].apply_to_hkl(r.hkl);
    if (random.below(2) == 0) r = {friedel_mate(r.hkl), r.mean, r.minus, r.plus, r.flag};
  }
  CHECK(difference(
            read_bytes(mtz_bytes(moved, value_columns("I", "JQ") + mate_columns("I", "KM") + flag_column()))
                .data,
            data, Flags | Pairs) == "none");
}

TEST_CASE("values without a positive sigma are unmeasured, and the other mate stands alone") {
  ReflectionData data = wilson_data("P 1", {21, 26, 31, 80, 85, 100});
  auto& all = data.reflections;
  const Measurement missing[] = {{5, 0}, {5, -1}, {5, NAN}, {NAN, 1}, {INFINITY, 1}};
  for (std::size_t i = 0; i < 5; ++i)
    all[i].plus = all[10 + i].minus = all[20 + i].plus = all[20 + i].minus = missing[i];
  all[30].plus = all[30].minus = {-1800, 6600};
  for (const std::string& content : {mtz_bytes(data, mate_columns("I", "KM")), scalepack_text(data, true)}) {
    const ReflectionFile file = read_bytes(content);
    CHECK(file.unmeasured_rows == 5);
    CHECK(file.data.reflections.size() == all.size() - 5);
    CHECK_THAT(remarks(file), ContainsSubstring("5 of"));
    for (std::size_t i = 0; i < 5; ++i) {
      CHECK(agree(find_reflection(file, all[i].hkl).mean, all[i].minus));
      CHECK(agree(find_reflection(file, all[10 + i].hkl).mean, all[10 + i].plus));
      CHECK_FALSE(find_reflection(file, all[i].hkl).plus.measured());
    }
    CHECK(agree(find_reflection(file, all[30].hkl).mean, {-1800, 6600}));
  }
}

TEST_CASE("every convention for free flags gives the same test set") {
  const ReflectionData data = wilson_data("P 21 21 21", {31, 42, 53, 90, 90, 90}, 1, 2);
  const auto any_work = [](const Reflection& r) { return 1 + (r.hkl[0] + 3 * r.hkl[1] + 7 * r.hkl[2]) % 19; };
  CHECK(difference(
            read_with_flags(data, [&](const Reflection& r) { return is_free(r) ? 0 : any_work(r); }).data,
            data, Flags) == "none");
  for (const auto& [free, work] : {std::pair{0, 1}, {1, 0}, {-1, 1}, {2, 1}}) {
    CAPTURE(free, work);
    CHECK(
        difference(read_with_flags(data, [=](const Reflection& r) { return is_free(r) ? free : work; }).data,
                   data, Flags) == "none");
  }
  for (const float constant : {0.F, 1.F, NAN}) {
    const auto all = read_with_flags(data, [&](const Reflection&) { return constant; }).data.reflections;
    CHECK(std::ranges::count(all, FreeFlag::Unassigned, &Reflection::flag) == std::ssize(all));
  }

  // Flags that stop short are missing further out, or padded with a constant.
  const auto inside = [&](const Reflection& r) { return data.cell.calculate_d(r.hkl) > 2.5; };
  for (const float padding : {NAN, 0.F, 1.F})
    for (const bool twenty : {false, true}) {
      CAPTURE(padding, twenty);
      const auto all =
          read_with_flags(data, [&](const Reflection& r) {
            return !inside(r) ? padding : static_cast<float>(is_free(r) ? 0 : twenty ? any_work(r) : 1);
          }).data.reflections;
      std::size_t assigned_outside = 0;
      std::size_t changed_inside = 0;
      for (std::size_t i = 0; i < all.size(); ++i) {
        assigned_outside += !inside(all[i]) && all[i].flag != FreeFlag::Unassigned ? 1 : 0;
        changed_inside +=
            data.cell.calculate_d(all[i].hkl) > 2.55 && all[i].flag != data.reflections[i].flag ? 1 : 0;
      }
      CHECK(assigned_outside == 0);
      CHECK(changed_inside == 0);
    }
}

TEST_CASE("equivalents with different flags get one flag") {
  ReflectionData data = wilson_data();
  const auto work = std::ranges::find(data.reflections, FreeFlag::Work, &Reflection::flag);
  const gemmi::Miller hkl = work->hkl;
  data.reflections.push_back({friedel_mate(hkl), work->mean, {}, {}, FreeFlag::Free});
  const ReflectionFile file = read_bytes(shelx_text(data), crystal_options(data));
  CHECK(find_reflection(file, hkl).flag == FreeFlag::Free);
  CHECK_THAT(remarks(file), ContainsSubstring("different free flags"));
}

TEST_CASE("the cell and the indices decide the setting of a symbol") {
  const std::tuple<const char*, gemmi::UnitCell, std::vector<const char*>> cases[] = {
      {"P 21 21 21", {31, 42, 53, 90, 90, 90}, {"p212121", "19", "P2(1)2(1)2(1)", "P 2_1 2_1 2_1"}},
      {"P 2 21 21", {31, 42, 53, 90, 90, 90}, {"P22121", "3018"}},
      {"R 3:H", {70, 70, 43, 90, 90, 120}, {"H 3", "R 3", "R 3:H", "R3:R", "h3", "146"}},
      {"R 3:R", {40, 40, 40, 80, 80, 80}, {"H 3", "R 3", "146"}},
      {"I 1 2 1", {60, 31, 37, 90, 100, 90}, {"I2", "5", "C2"}},
      {"C 1 2 1", {60, 31, 37, 90, 100, 90}, {"C2", "5", "I 1 2 1"}},
      {"P 1 1 21", {30, 31, 37, 90, 90, 100}, {"P21", "4", "P 1 1 21"}}};
  for (const auto& [setting, cell, symbols] : cases) {
    const ReflectionData data = wilson_data(setting, cell);
    ReflectionOptions options = crystal_options(data);
    for (const char* symbol : symbols) {
      CAPTURE(setting, symbol);
      options.space_group = symbol;
      const ReflectionFile file = read_bytes(shelx_text(data), options);
      CHECK(file.data.space_group == data.space_group);
      CHECK(difference(file.data, data) == "none");
    }
  }
}

TEST_CASE("operators outrank an unusable symbol") {
  const ReflectionData data = wilson_data("P 2 21 21");
  for (const char* record : {"4 4 P 0 'unknown' PG222", "4 4 P 18 'P 21 21 2' PG222"})
    CHECK(read_bytes(with_record(mean_mtz(data), "SYMINF", record)).data.space_group == data.space_group);
  std::string cif = replaced(cif_header(data), "'P 2 21 21'", "?") + "loop_\n_symmetry_equiv.pos_as_xyz\n";
  for (const gemmi::Op op : data.space_group->operations()) cif += op.triplet() + "\n";
  cif += cif_loop("_refln", {"intensity_meas", "intensity_sigma"}) + rows_text(data, "{0} {1} {2} {3} {4}\n");
  CHECK(read_bytes(cif).data.space_group == data.space_group);
}

TEST_CASE("another space group merges, expands or thins the data") {
  const ReflectionData data = wilson_data("P 4 2 2", {40, 40, 45, 90, 90, 90});
  const std::string bytes =
      mtz_bytes(data, value_columns("I", "JQ") + mate_columns("I", "KM") + flag_column());
  const ReflectionFile lower = read_bytes(bytes, {.space_group = "P4"});
  CHECK(lower.data.reflections.size() == wilson_data("P 4", data.cell).reflections.size());
  const Reflection original = find_reflection(read_bytes(bytes), {3, 2, 1});
  // The two-fold axis takes 3 2 1 to 2 3 -1, whose Friedel mate is equivalent to 2 3 1.
  CHECK(agree(find_reflection(lower, {2, 3, 1}).mean, original.mean));
  CHECK(agree(find_reflection(lower, {2, 3, 1}).plus, original.minus));
  CHECK(agree(find_reflection(lower, {3, 2, 1}).plus, original.plus));
  CHECK(read_bytes(mean_mtz(lower.data), {.space_group = "P422"}).data.reflections.size() ==
        data.reflections.size());

  const ReflectionFile centred = read_bytes(bytes, {.space_group = "I422"});
  CHECK(centred.data.reflections.size() == wilson_data("I 4 2 2", data.cell).reflections.size());
  CHECK_THAT(centred.warnings.at(0), ContainsSubstring("forbids"));

  const ReflectionFile adjusted = read_bytes(bytes, {.cell = {{40.05, 39.95, 45, 90.1, 90, 90}}});
  CHECK(adjusted.data.cell.a == adjusted.data.cell.b);
  CHECK(adjusted.data.cell.alpha == 90);
}

TEST_CASE("empty, truncated and binary files are refused") {
  const ReflectionData data = wilson_data();
  CHECK_THAT(data_refusal(""), ContainsSubstring("empty"));
  CHECK_THAT(data_refusal(" \n\n"), ContainsSubstring("empty"));
  CHECK_THAT(data_refusal("Dear colleague,\nthe data follow.\n"), ContainsSubstring("no reflections"));
  CHECK_THAT(data_refusal("BZh91AY&SY"), ContainsSubstring("bzip2"));
  std::string rubbish;
  for (Random random(5); rubbish.size() < 5000;) rubbish += static_cast<char>(random.below(256));
  CHECK_THAT(data_refusal(rubbish), ContainsSubstring("binary"));
  CHECK_THAT(data_refusal("MTZ " + rubbish), ContainsSubstring("damaged"));

  for (const Form& form : every_form(data)) {
    CAPTURE(form.format, form.holds);
    // In the middle of a row: a file cut between rows is whole, unless its format has an end mark.
    const std::size_t cut = form.format.ends_with("MTZ")
                                ? form.content.size() / 2
                                : form.content.find('\n', form.content.size() / 2) + 8;
    CHECK_THAT(data_refusal(form.content.substr(0, cut), crystal_options(data)),
               ContainsSubstring("truncated"));
  }
  const ScratchFolder folder;
  const std::string packed = read_file(write_gzipped(folder / "whole.gz", shelx_text(data)));
  CHECK_THAT(data_refusal(packed.substr(0, packed.size() / 2), crystal_options(data)),
             ContainsSubstring("truncated"));
  CHECK_THAT(refusal([&] { read_reflections(folder / "absent.mtz"); }, "absent.mtz"),
             ContainsSubstring("cannot be read"));
  CHECK_THAT(refusal([&] { read_reflections(folder.path()); }, folder.path()), ContainsSubstring("folder"));
}

TEST_CASE("impossible cells, and cells that contradict the space group, are refused") {
  const ReflectionData data = wilson_data();
  for (const char* cell :
       {"31 42 -53 90 90 90", "31 42 53 30 30 90", "31 42 nan 90 90 90", "31 42 9000 90 90 90"})
    CHECK_THAT(data_refusal(fmt::format("1\n-987\n{} p1\n   1   2   3   100.0    10.0\n", cell)),
               ContainsSubstring("impossible") && ContainsSubstring("--cell"));
  CHECK_THAT(data_refusal(mean_mtz(data), {.space_group = "P43212"}), ContainsSubstring("contradicts"));
  CHECK_THAT(data_refusal(mean_mtz(data), {.cell = {{31, 42, 53, 90, 95, 90}}}),
             ContainsSubstring("contradicts"));
  for (const char* symbol : {"P5", "0", "231", "banana"})
    CHECK_THAT(refusal([&] { read_bytes(mean_mtz(data), {.space_group = symbol}); }, "--space-group"),
               ContainsSubstring(symbol));
}

TEST_CASE("headers that promise too much, and input past the limits, are refused") {
  static_assert(limits::max_cell_edge >= 2000 && limits::max_reflections >= 50'000'000 &&
                limits::max_atoms >= 5'000'000);
  const ReflectionData data = wilson_data();
  for (const char* counts : {"5 90000000 0", "5 2000000000 0", "5 100 9999999", "99999999 100 0", "5 -3 0"})
    CHECK_THAT(data_refusal(with_record(mean_mtz(data), "NCOL", counts)), ContainsSubstring("promises"));
  CHECK_THAT(data_refusal(replaced(cns_text(data), "NREFlection=      ", "NREFlection=999")),
             ContainsSubstring("promises"));

  const ReflectionOptions large{.cell = {{2000, 2000, 2000, 90, 90, 90}}, .space_group = "P1"};
  CHECK(read_bytes("1500 -1200 900 10 1\n", large).data.reflections.at(0).hkl ==
        gemmi::Miller{1500, -1200, 900});
  CHECK_THAT(data_refusal("1 2 3 10 1\n70000 2 3 10 1\n", large), ContainsSubstring("limit"));
  CHECK_THAT(data_refusal("1 2 3 10 1\n900 2 3 10 1\n", crystal_options(data)), ContainsSubstring("900 2 3"));
  CHECK_THAT(data_refusal(std::string(2 * limits::max_line_bytes, 'x')), ContainsSubstring("limit"));

  const ScratchFolder folder;
  std::filesystem::resize_file(folder.write("sparse.mtz", "MTZ "), limits::max_data_bytes + 1);
  CHECK_THAT(refusal([&] { read_reflections(folder / "sparse.mtz"); }, "sparse.mtz"),
             ContainsSubstring("limit"));

  // Gzip members may follow each other, so one is packed and then repeated.
  std::string rows;
  while (rows.size() < 4'000'000) rows += "   1   2   3  100.00   10.00\n";
  const std::string member = read_file(write_gzipped(folder / "member.gz", rows));
  std::string bomb;
  for (int i = 0; i < 100; ++i) bomb += member;
  CHECK_THAT(data_refusal(bomb, large), ContainsSubstring("limit"));
}
