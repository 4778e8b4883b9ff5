// One data set, written as each program writes it.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gemmi/mtz.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/io/read_reflections.hpp"

namespace sixfold::testing {

/// Scales intensities to fit every format's columns, and rounds them so that all hold the same numbers.
inline ReflectionData rounded_for_text(ReflectionData data) {
  float largest = 0;
  for (const Reflection& r : data.reflections)
    largest = std::max({largest, r.mean.value, r.plus.value, r.minus.value});
  const auto round = [&](float x) { return std::round(x / largest * 900000) / 10; };
  for (Reflection& r : data.reflections)
    for (Measurement* m : {&r.mean, &r.plus, &r.minus})
      *m = {round(m->value), std::max(round(m->sigma), 0.1F)};
  return data;
}

inline Measurement as_amplitude(Measurement intensity) {
  const float f = std::sqrt(std::max(intensity.value, 0.F) + intensity.sigma / 4);
  return {std::round(f * 100) / 100, std::max(std::round(50 * intensity.sigma / f) / 100, 0.01F)};
}

inline ReflectionData as_amplitudes(ReflectionData data) {
  for (Reflection& r : data.reflections)
    for (Measurement* m : {&r.mean, &r.plus, &r.minus}) *m = as_amplitude(*m);
  data.quantity = Quantity::Amplitude;
  return data;
}

inline gemmi::Miller friedel_mate(const gemmi::Miller& hkl) { return {-hkl[0], -hkl[1], -hkl[2]}; }

/// The rows of an unmerged file, in random order and at random symmetry mates. Each Bijvoet mate (or the
/// mean) is observed twice, in such a way that the weighted mean gives it back.
inline ReflectionData unmerged(ReflectionData data, std::uint64_t seed) {
  Random random(seed);
  const std::vector<gemmi::Op> ops = data.space_group->operations().sym_ops;
  std::vector<Reflection> rows;
  const auto observe = [&](const gemmi::Miller& hkl, Measurement m, FreeFlag flag) {
    const float error = 0.1F * static_cast<float>(random.below(20));
    for (const float sign : {-1.F, 1.F})
      rows.push_back({ops[random.below(ops.size())].apply_to_hkl(hkl),
                      {m.value + sign * error, m.sigma * std::sqrt(2.F)},
                      {},
                      {},
                      flag});
  };
  for (const Reflection& r : data.reflections) {
    observe(r.hkl, r.plus.measured() ? r.plus : r.mean, r.flag);
    if (r.minus.measured()) observe(friedel_mate(r.hkl), r.minus, r.flag);
  }
  for (std::size_t i = rows.size(); i > 1; --i) std::swap(rows[i - 1], rows[random.below(i)]);
  data.reflections = std::move(rows);
  return data;
}

struct MtzColumn {
  std::string label;
  char type;
  std::function<float(const Reflection&)> value;
  int dataset = 1;
};
using MtzColumns = std::vector<MtzColumn>;

inline MtzColumns operator+(MtzColumns first, const MtzColumns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline MtzColumns index_columns() {
  MtzColumns columns;
  for (int i = 0; i < 3; ++i)
    columns.push_back({{"HKL"[i]}, 'H', [i](const Reflection& r) { return r.hkl[i]; }, 0});
  return columns;
}

inline MtzColumns value_columns(const std::string& label, const char* types,
                                Measurement Reflection::* member = &Reflection::mean, int dataset = 1) {
  return {{label, types[0], [member](const Reflection& r) { return (r.*member).value; }, dataset},
          {"SIG" + label, types[1], [member](const Reflection& r) { return (r.*member).sigma; }, dataset}};
}

inline MtzColumns mate_columns(const std::string& label, const char* types) {
  return value_columns(label + "(+)", types, &Reflection::plus) +
         value_columns(label + "(-)", types, &Reflection::minus);
}

inline MtzColumns flag_column() {
  return {{"FreeR_flag", 'I', [](const Reflection& r) { return r.flag == FreeFlag::Free ? 0 : 1; }}};
}

inline gemmi::Mtz make_mtz(const ReflectionData& data, const MtzColumns& columns) {
  gemmi::Mtz mtz;
  mtz.set_spacegroup(data.space_group);
  mtz.cell = data.cell;
  for (const char* name : {"HKL_base", "first", "second"}) mtz.add_dataset(name);
  for (const MtzColumn& column : columns)
    mtz.add_column(column.label, column.type, column.dataset, -1, false);
  for (const Reflection& r : data.reflections)
    for (const MtzColumn& column : columns) mtz.data.push_back(column.value(r));
  mtz.nreflections = static_cast<int>(data.reflections.size());
  return mtz;
}

inline std::string bytes_of(const gemmi::Mtz& mtz) {
  std::string bytes;
  mtz.write_to_string(bytes);
  return bytes;
}

inline std::string mtz_bytes(const ReflectionData& data, const MtzColumns& columns) {
  return bytes_of(make_mtz(data, index_columns() + columns));
}

inline std::string unmerged_mtz_bytes(const ReflectionData& rows) {
  const auto one = [](const Reflection&) { return 1; };
  gemmi::Mtz mtz = make_mtz(rows, index_columns() + MtzColumns{{"M/ISYM", 'Y', one}, {"BATCH", 'B', one}} +
                                      value_columns("I", "JQ"));
  gemmi::UnmergedHklMover mover(rows.space_group);
  for (std::size_t offset = 0; offset < mtz.data.size(); offset += mtz.columns.size()) {
    gemmi::Miller hkl = mtz.get_hkl(offset);
    mtz.data[offset + 3] = static_cast<float>(mover.move_to_asu(hkl));
    mtz.set_hkl(offset, hkl);
  }
  mtz.batches.emplace_back().number = 1;
  return bytes_of(mtz);
}

/// Formats each row. The arguments are 0–2: the index; 3, 4: the mean and its sigma; 5–8: the mates and
/// theirs; and 9: `free` or `work`.
inline std::string rows_text(const ReflectionData& data, const std::string& layout, const char* free = "",
                             const char* work = "") {
  std::string text;
  for (const Reflection& r : data.reflections)
    text += fmt::format(fmt::runtime(layout), r.hkl[0], r.hkl[1], r.hkl[2], r.mean.value, r.mean.sigma,
                        r.plus.value, r.plus.sigma, r.minus.value, r.minus.sigma,
                        r.flag == FreeFlag::Free ? free : work);
  return text;
}

inline std::string cell_text(const gemmi::UnitCell& c) {
  return fmt::format("{:10.3f}{:10.3f}{:10.3f}{:10.3f}{:10.3f}{:10.3f}", c.a, c.b, c.c, c.alpha, c.beta,
                     c.gamma);
}

inline std::string cif_header(const ReflectionData& data) {
  const gemmi::UnitCell& c = data.cell;
  return fmt::format(
      "data_sf\n_cell.length_a {}\n_cell.length_b {}\n_cell.length_c {}\n_cell.angle_alpha "
      "{}\n_cell.angle_beta {}\n"
      "_cell.angle_gamma {}\n_symmetry.space_group_name_H-M '{}'\n",
      c.a, c.b, c.c, c.alpha, c.beta, c.gamma, data.space_group->hm);
}

inline std::string cif_loop(const std::string& category, const std::vector<std::string>& tags) {
  std::string text = fmt::format("loop_\n{0}.index_h\n{0}.index_k\n{0}.index_l\n", category);
  for (const std::string& tag : tags) text += fmt::format("{}.{}\n", category, tag);
  return text;
}

inline std::string shelx_text(const ReflectionData& data) {
  return rows_text(data, "{0:4}{1:4}{2:4}{3:8.2f}{4:8.2f}{9:>4}\n", "-1", "1") +
         "   0   0   0    0.00    0.00   0\n";
}

inline std::string ins_text(const ReflectionData& data, const std::string& hklf) {
  const gemmi::GroupOps ops = data.space_group->operations();
  std::string text = fmt::format("TITL test\nCELL 1.5418 {}\nLATT -{}\n", cell_text(data.cell),
                                 std::string_view(" PIRFABC").find(data.space_group->centring_type()));
  for (std::size_t i = 1; i < ops.sym_ops.size(); ++i) text += "SYMM " + ops.sym_ops[i].triplet('X') + "\n";
  return text + "SFAC C N O\nHKLF " + hklf + "\nEND\n";
}

inline std::string xds_text(const ReflectionData& data, bool merged) {
  std::string text = fmt::format(
      "!FORMAT=XDS_ASCII    MERGE={}    FRIEDEL'S_LAW={}\n!SPACE_GROUP_NUMBER={:5}\n!UNIT_CELL_CONSTANTS={}\n"
      "!NUMBER_OF_ITEMS_IN_EACH_DATA_RECORD={}\n!ITEM_H=1\n!ITEM_K=2\n!ITEM_L=3\n!ITEM_IOBS=4\n!ITEM_SIGMA("
      "IOBS)=5\n",
      merged ? "TRUE " : "FALSE", merged ? "TRUE" : "FALSE", data.space_group->number, cell_text(data.cell),
      merged ? 5 : 8);
  if (!merged) text += "!ITEM_XD=6\n!ITEM_YD=7\n!ITEM_ZD=8\n";
  const std::string layout =
      std::string("{0:6}{1:6}{2:6}{3:13.5E}{4:13.5E}") + (merged ? "\n" : "  1316.4  1732.8    504.6\n");
  return text + "!END_OF_HEADER\n" + rows_text(data, layout) + "!END_OF_DATA\n";
}

inline std::string scalepack_text(const ReflectionData& data, bool pairs) {
  return fmt::format("    1\n -987\n{} {}\n", cell_text(data.cell),
                     gemmi::to_lower(data.space_group->short_name())) +
         rows_text(data, pairs ? "{0:4}{1:4}{2:4}{5:8.1f}{6:8.1f}{7:8.1f}{8:8.1f}\n"
                               : "{0:4}{1:4}{2:4}{3:8.1f}{4:8.1f}\n");
}

inline std::string unmerged_scalepack_text(const ReflectionData& rows) {
  const gemmi::GroupOps ops = rows.space_group->operations();
  std::string text = fmt::format("{:5} {}\n", ops.order(), rows.space_group->short_name());
  for (const gemmi::Op op : ops) {
    for (const auto& row : op.rot) text += fmt::format("{:3}{:3}{:3}", row[0] / 24, row[1] / 24, row[2] / 24);
    text += fmt::format("\n{:3}{:3}{:3}\n", op.tran[0] / 2, op.tran[1] / 2, op.tran[2] / 2);
  }
  return text + rows_text(rows, "{0:4}{1:4}{2:4}{0:4}{1:4}{2:4}    11 1 0  1{3:8.1f}{4:8.1f}\n");
}

inline std::string cns_text(const ReflectionData& amplitudes) {
  return fmt::format(" NREFlection={:10}\n ANOMalous=FALSe {{ equiv. to HERMitian=TRUE}}\n",
                     amplitudes.reflections.size()) +
         " DECLare NAME=FOBS DOMAin=RECIprocal TYPE=COMP END\n DECLare NAME=SIGMA DOMAin=RECIprocal "
         "TYPE=REAL END\n"
         " DECLare NAME=TEST DOMAin=RECIprocal TYPE=INTE END\n" +
         rows_text(amplitudes,
                   " INDE{0:5}{1:5}{2:5} FOBS={3:10.3f}     0.000 SIGMA={4:10.3f}\n        TEST={9:>10}\n",
                   "1", "0");
}

inline std::string crystfel_text(const ReflectionData& data) {
  return "CrystFEL reflection list version 2.0\nSymmetry: mmm\n   h    k    l          I    phase   sigma(I) "
         "  nmeas\n" +
         rows_text(data, "{0:4} {1:4} {2:4} {3:10.2f}        - {4:10.2f}      12\n") +
         "End of reflections\nGenerated by CrystFEL\n";
}

/// What a form holds, beside the mean value.
enum Holds : unsigned { Cell = 1, Flags = 2, Pairs = 4, Amplitudes = 8, OnlyPairs = 16 | Pairs };

struct Form {
  std::string format;  ///< As the reader names it.
  std::string content;
  unsigned holds;

  bool has(Holds what) const { return (holds & what) == what; }
};

/// `data` are rounded intensities with Bijvoet pairs and free flags.
inline std::vector<Form> every_form(const ReflectionData& data) {
  const ReflectionData f = as_amplitudes(data);
  const ReflectionData rows = unmerged(data, 7);
  return {
      {"MTZ", mtz_bytes(data, flag_column() + value_columns("IMEAN", "JQ") + mate_columns("I", "KM")),
       Cell | Flags | Pairs},
      {"MTZ", mtz_bytes(f, value_columns("FP", "FQ") + flag_column()), Cell | Flags | Amplitudes},
      {"MTZ", mtz_bytes(data, mate_columns("I", "KM")), Cell | OnlyPairs},
      {"MTZ", mtz_bytes(f, mate_columns("F", "GL")), Cell | OnlyPairs | Amplitudes},
      {"unmerged MTZ", unmerged_mtz_bytes(rows), Cell | OnlyPairs},
      {"SF-mmCIF",
       cif_header(data) + cif_loop("_refln", {"status", "intensity_meas", "intensity_sigma"}) +
           rows_text(data, "{0} {1} {2} {9} {3} {4}\n", "f", "o"),
       Cell | Flags},
      {"SF-mmCIF",
       cif_header(data) + cif_loop("_refln", {"F_meas_au", "F_calc", "F_meas_sigma_au", "pdbx_r_free_flag"}) +
           rows_text(f, "{0} {1} {2} {3} {5} {4} {9}\n", "0", "1"),
       Cell | Flags | Amplitudes},
      {"SF-mmCIF",
       cif_header(data) +
           cif_loop("_refln", {"pdbx_I_minus", "pdbx_I_minus_sigma", "pdbx_I_plus", "pdbx_I_plus_sigma"}) +
           rows_text(data, "{0} {1} {2} {7} {8} {5} {6}\n"),
       Cell | OnlyPairs},
      {"unmerged SF-mmCIF",
       cif_header(data) + cif_loop("_diffrn_refln", {"id", "intensity_net", "intensity_sigma"}) +
           rows_text(rows, "{0} {1} {2} 1 {3} {4}\n"),
       Cell | OnlyPairs},
      {"SHELX HKLF 4", shelx_text(data), Flags},
      {"SHELX HKLF 3", shelx_text(f), Flags | Amplitudes},
      {"SHELX HKLF 4", shelx_text(rows) + ins_text(data, "4"), Cell | Flags | OnlyPairs},
      {"XDS_ASCII", xds_text(data, true), Cell},
      {"unmerged XDS_ASCII", xds_text(rows, false), Cell | OnlyPairs},
      {"scalepack", scalepack_text(data, false), Cell},
      {"scalepack", scalepack_text(data, true), Cell | OnlyPairs},
      {"unmerged scalepack", unmerged_scalepack_text(rows), OnlyPairs},
      {"CNS", cns_text(f), Flags | Amplitudes},
      {"CrystFEL", crystfel_text(data), 0},
      {"plain table", rows_text(data, "{0} {1} {2} {3} {4}\n"), 0},
      {"plain table", "H,K,L,FreeR_flag,F,SIGF\n" + rows_text(f, "{0},{1},{2},{9},{3},{4}\n", "1", "0"),
       Flags | Amplitudes},
  };
}

inline ReflectionOptions crystal_options(const ReflectionData& data) {
  const gemmi::UnitCell& c = data.cell;
  return {.cell = {{c.a, c.b, c.c, c.alpha, c.beta, c.gamma}}, .space_group = data.space_group->xhm()};
}

}  // namespace sixfold::testing
