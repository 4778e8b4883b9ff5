// Each format, and the ways in which files of it differ from the textbook.
#include "checks.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

const ReflectionOptions p1{.cell = {{300, 300, 300, 90, 90, 90}}, .space_group = "P1"};

ReflectionOptions with_labels(ReflectionOptions options, std::vector<std::string> labels) {
  options.labels = std::move(labels);
  return options;
}

}  // namespace

TEST_CASE("every form reads back as it was written, in every crystal system") {
  const std::pair<const char*, gemmi::UnitCell> crystals[] = {
      {"P 1", {21, 26, 31, 80, 85, 100}},       {"C 1 2 1", {60, 31, 37, 90, 112, 90}},
      {"P 21 21 21", {31, 42, 53, 90, 90, 90}}, {"I 41", {60, 60, 41, 90, 90, 90}},
      {"P 31 2 1", {50, 50, 53, 90, 90, 120}},  {"R 3:H", {70, 70, 43, 90, 90, 120}},
      {"P 63", {60, 60, 43, 90, 90, 120}},      {"F 4 3 2", {130, 130, 130, 90, 90, 90}}};
  std::uint64_t seed = 0;
  for (const auto& [symbol, cell] : crystals) {
    const ReflectionData data = wilson_data(symbol, cell, ++seed);
    const ReflectionData amplitudes = as_amplitudes(data);
    for (const Form& form : every_form(data)) {
      CAPTURE(symbol, form.format, form.holds);
      const ScratchFolder folder;
      // The names mislead on purpose.
      const auto path = seed % 2 == 0 ? folder.write("crème, brûlée.pdb.gz", form.content)
                                      : write_gzipped(folder / "a b.mtz", form.content);
      const ReflectionFile file =
          read_reflections(path, form.has(Cell) ? ReflectionOptions{} : crystal_options(data));
      CHECK(file.format == form.format);
      CHECK(file.data.space_group == data.space_group);
      CHECK(file.data.cell.approx(cell, 1e-3));
      CHECK(file.data.has_bijvoet_pairs == form.has(Pairs));
      CHECK((file.data.quantity == Quantity::Amplitude) == form.has(Amplitudes));
      CHECK(difference(file.data, form.has(Amplitudes) ? amplitudes : data, form.holds) == "none");
    }
  }
}

TEST_CASE("line ends, byte-order marks and blank lines change nothing") {
  const ReflectionData data = wilson_data();
  for (const Form& form : every_form(data)) {
    if (form.format.ends_with("MTZ")) continue;
    const ReflectionData clean = read_bytes(form.content, crystal_options(data)).data;
    std::string utf16 = "\xff\xfe";
    for (const char c : form.content) utf16 += {c, '\0'};
    int variant = 0;
    for (const std::string& content :
         {replaced(form.content, "\n", "\r\n"), replaced(form.content, "\n", "\r"),
          "\xef\xbb\xbf" + form.content, "\n" + replaced(form.content, "\n", "  \n\n"),
          form.content.substr(0, form.content.size() - 1), utf16}) {
      CAPTURE(form.format, form.holds, variant++);
      CHECK(difference(read_bytes(content, crystal_options(data)).data, clean, Flags) == "none");
    }
  }
}

TEST_CASE("tables are read with any separator, title or header") {
  const ReflectionData data = wilson_data();
  const std::string plain = rows_text(data, "{0} {1} {2} {3} {4}\n");
  const std::string shelx = rows_text(data, "{0:4}{1:4}{2:4}{3:8.2f}{4:8.2f}\n");
  for (const std::string& content :
       {replaced(plain, " ", "\t"), replaced(plain, " ", ","), replaced(plain, " ", ", "),
        replaced(plain, " ", ";"), replaced(replaced(plain, " ", ";"), ".", ","),
        replaced(replaced(plain, " ", "\t"), ".", ","), replaced(replaced(plain, " ", ","), "\n", ",\n"),
        "Lysozyme, crystal 2\n" + plain, "# h k l I sigma\n" + plain, "h k l I sigma\n" + shelx,
        "Lysozyme 2019\n" + shelx, plain + "0 0 0 0 0\nsome text\n", "0 0 0 5000 1\n" + plain,
        "\"h\",\"k\",\"l\",\"I\",\"sigma\"\n" + rows_text(data, "\"{0}\",\"{1}\",\"{2}\",\"{3}\",\"{4}\"\n"),
        ",H,K,L,SIGIMEAN,IMEAN,CENTRIC\n" + rows_text(data, "7,{0}.0,{1}.0,{2}.0,{4},{3},False\n"),
        "sigma;h;k;l;I\n" + rows_text(data, "{4};{0};{1};{2};{3}\n") + ";;;;\n",
        "l k h d Iobs sd(I)\n" + rows_text(data, "{2} {1} {0} 3.5 {3} {4}\n"),
        "h k l I I/sigma sigma\n" + rows_text(data, "{0} {1} {2} {3} 2.5 {4}\n"), "h k l F² σ(F²)\n" + plain,
        "h k l I σ(I)\n" + plain,
        // Columns that are nearly those of SHELX.
        rows_text(data, "{0:4}{1:4}{2:4}{3:10.2f}{4:10.2f}\n"),
        rows_text(data, "{0:4}{1:4}{2:4} {3:8.2f} {4:8.2f}\n"),
        replaced(rows_text(data, "{0:5}{1:5}{2:5}{3:14.6e}{4:14.6e}\n"), "e", "D"),
        rows_text(data, "{0:4}{1:4}{2:4}{3:8.1f}{4:12.5f}\n")}) {
    CAPTURE(content.substr(0, 100));
    const ReflectionFile file = read_bytes(content, crystal_options(data));
    CHECK(file.data.quantity == Quantity::Intensity);
    CHECK(std::ranges::count_if(file.data.reflections,
                                [](const Reflection& r) { return r.flag != FreeFlag::Unassigned; }) == 0);
    CHECK(difference(file.data, data) == "none");
  }
}

TEST_CASE("an unknown table is not taken for SHELX") {
  const ReflectionData data = as_amplitudes(wilson_data());
  const std::string table = rows_text(data, "{0:5}{1:5}{2:5}{3:13.3f}{4:11.3f}    0.000 1.000\n");
  CHECK_THAT(data_refusal(table), ContainsSubstring("--labels") && ContainsSubstring("--cell"));
  CHECK_THAT(data_refusal(table, crystal_options(data)), ContainsSubstring("--labels"));
  const ReflectionFile file = read_bytes(table, with_labels(crystal_options(data), {"F", "SIGF"}));
  CHECK(file.data.quantity == Quantity::Amplitude);
  CHECK(difference(file.data, data) == "none");
  const std::string shifted = rows_text(data, "{0} {1} {2} 0.5 {4} {3} {9}\n", "1", "0");
  CHECK(difference(read_bytes(shifted, with_labels(crystal_options(data), {"-", "SIGF", "F", "FREE"})).data,
                   data, Flags) == "none");
}

TEST_CASE("SHELX rows are read by column, up to 0 0 0") {
  const ReflectionFile file = read_bytes(
      "   1   2   312345.67 1234.56\n"
      " -10-100  12-1234.5699999.991234 0.12345-0.54321\n"
      "   2   2   3     12.      3.   7\n"
      "   0   0   0\n"
      "   5   5   5   10.00    1.00\n"
      "_exptl_absorpt_correction_type multi-scan\n",
      p1);
  CHECK(file.format == "SHELX HKLF 4");
  CHECK(file.data.reflections.size() == 3);
  CHECK(agree(find_reflection(file, {1, 2, 3}).mean, {12345.67F, 1234.56F}));
  CHECK(agree(find_reflection(file, {-10, -100, 12}).mean, {-1234.56F, 99999.99F}));
  CHECK(agree(find_reflection(file, {2, 2, 3}).mean, {12, 3}));
  CHECK(find_reflection(file, {2, 2, 3}).flag == FreeFlag::Unassigned);

  const std::string row = "   1   2   3  100.00   10.00\n";
  CHECK_THAT(data_refusal(row + row + "   1   2   4********   10.00\n", p1),
             ContainsSubstring("line 3") && ContainsSubstring("asterisks"));
  CHECK_THAT(data_refusal("   1   2   4******** 1234.56\n" + row, p1),
             ContainsSubstring("line 1") && ContainsSubstring("asterisks"));
  // Numbers too wide for their fields push the later columns aside.
  CHECK_THAT(data_refusal(row + row + row + "   1   2   4123456.78123456.78\n", p1),
             ContainsSubstring("line 4"));
}

TEST_CASE("HKLF 3 is told from HKLF 4 by labels, instructions or statistics") {
  const ReflectionData data = as_amplitudes(wilson_data());
  const ScratchFolder folder;
  const auto path = folder.write("x.hkl", shelx_text(data));
  CHECK_THAT(remarks(read_reflections(path, crystal_options(data))),
             ContainsSubstring("like amplitudes") && ContainsSubstring("--labels I,SIGI"));
  CHECK(read_reflections(path, with_labels(crystal_options(data), {"I", "SIGI"})).data.quantity ==
        Quantity::Intensity);
  folder.write("x.ins", ins_text(data, "4"));
  CHECK(read_reflections(path).data.quantity == Quantity::Intensity);
  folder.write("x.ins", ins_text(data, "3"));
  CHECK(read_reflections(path).data.quantity == Quantity::Amplitude);
  CHECK(read_reflections(path).warnings.empty());
  folder.write("x.ins", ins_text(data, "5"));
  CHECK_THAT(refusal([&] { read_reflections(path); }, "x.hkl"), ContainsSubstring("HKLF 5"));

  ReflectionData positive = wilson_data();
  for (Reflection& r : positive.reflections) r.mean.value = std::abs(r.mean.value);
  CHECK(read_bytes(shelx_text(positive), crystal_options(data)).data.quantity == Quantity::Intensity);
}

TEST_CASE("the matrix of HKLF takes the indices to the cell of the instructions") {
  const ReflectionData data = wilson_data();
  const ScratchFolder folder;
  folder.write("x.res", ins_text(data, "4 1 0 1 0 0 0 1 =\n  1 0 0"));
  CHECK(
      difference(
          read_reflections(folder.write("x.hkl", rows_text(data, "{2:4}{0:4}{1:4}{3:8.2f}{4:8.2f}\n"))).data,
          data) == "none");
}

TEST_CASE("a missing cell comes from the options, a file of the same name, or the model") {
  const ReflectionData data = wilson_data("C 1 2 1", {60, 31, 37, 90, 112, 90});
  const ScratchFolder folder;
  const auto path = write_gzipped(folder / "a.b.hkl.gz", shelx_text(data));
  CHECK_THAT(refusal([&] { read_reflections(path); }, "a.b.hkl.gz"), ContainsSubstring("--cell"));
  CHECK_THAT(refusal([&] { read_reflections(path, {.cell = {{60, 31, 37, 90, 112, 90}}}); }, "a.b.hkl.gz"),
             ContainsSubstring("--space-group"));

  const ReflectionOptions model{.model_cell = gemmi::UnitCell(61, 31, 37, 90, 112, 90),
                                .model_space_group = data.space_group};
  CHECK(read_reflections(path, model).data.cell.a == 61);
  CHECK_THAT(read_reflections(path, model).warnings.at(0), ContainsSubstring("the model's"));

  const std::pair<const char*, std::string> companions[] = {
      {"a.b.mtz", mtz_bytes(data, value_columns("I", "JQ"))},
      {"a.b.ins", ins_text(data, "4")},
      {"a.b.RES", replaced(ins_text(data, "4"), "1/2", "0.50000")}};
  for (const auto& [name, content] : companions) {
    const auto companion = folder.write(name, content);
    const ReflectionFile file = read_reflections(path, model);
    CHECK(file.data.cell.approx(data.cell, 1e-3));
    CHECK(file.data.space_group == data.space_group);
    CHECK(file.warnings.empty());
    CHECK_THAT(remarks(file), ContainsSubstring(name));
    CHECK(read_reflections(path, {.cell = {{62, 31, 37, 90, 112, 90}}}).data.cell.a == 62);
    std::filesystem::remove(companion);
  }
  folder.write("a.b.cell",
               "CrystFEL unit cell file version 1.0\na = 6.0 nm\nb = 31 A\nc = 37 A\nal = 90 deg\nbe = 112 "
               "deg\nga = 90 deg\n");
  CHECK(read_reflections(path, {.space_group = "C2"}).data.cell.approx(data.cell, 1e-6));
}

TEST_CASE("SHELX operators are read in decimals too") {
  const ReflectionData data = wilson_data("P 31 2 1", {50, 50, 53, 90, 90, 120});
  const std::string instructions =
      replaced(replaced(replaced(ins_text(data, "4"), "1/3", "0.33333"), "2/3", ".66667"), ",", ", ");
  CHECK(read_bytes(shelx_text(data) + instructions).data.space_group == data.space_group);
}

TEST_CASE("MTZ columns are chosen by type, label and content") {
  const ReflectionData data = wilson_data();
  const auto noise = [](const Reflection& r) {
    return static_cast<float>(1 + Random(r.hkl[0] * 10000 + r.hkl[1] * 100 + r.hkl[2]).below(99));
  };
  const auto one = [](const Reflection&) { return 1; };
  const auto sparse = [&](const Reflection& r) { return r.hkl[0] < 2 ? noise(r) : NAN; };
  const MtzColumns decoys = {{"FC", 'F', noise},     {"PHIC", 'P', noise},    {"FWT", 'F', noise},
                             {"PHWT", 'P', noise},   {"ICALC", 'J', noise},   {"SIGICALC", 'Q', one},
                             {"ICONST", 'J', one},   {"SIGICONST", 'Q', one}, {"IFEW", 'J', sparse},
                             {"SIGIFEW", 'Q', one},  {"FP", 'F', noise},      {"SIGFP", 'Q', one},
                             {"FreeR_old", 'I', one}};
  const MtzColumns indices = index_columns();
  const std::string bytes = bytes_of(make_mtz(data, decoys + MtzColumns{indices[2], indices[0], indices[1]} +
                                                        value_columns("Iobs", "JQ") + flag_column()));
  const ReflectionFile file = read_bytes(bytes);
  CHECK(file.columns == std::vector<std::string>{"Iobs", "SIGIobs", "FreeR_flag"});
  CHECK(difference(file.data, data, Flags) == "none");
  CHECK_THAT(remarks(file), ContainsSubstring("Iobs is chosen over"));

  for (const auto& labels :
       {std::vector<std::string>{"FP", "SIGFP"}, {"fp"}, {"first/FP", "SIGFP", "FreeR_flag"}}) {
    const ReflectionFile named = read_bytes(bytes, {.labels = labels});
    CHECK(named.data.quantity == Quantity::Amplitude);
    CHECK(named.data.reflections[5].mean.value == noise(data.reflections[5]));
    CHECK(named.data.reflections[5].mean.sigma == 1);
  }
  CHECK_THAT(remarks(read_bytes(bytes, {.labels = {"FC"}})), ContainsSubstring("no sigmas"));
  CHECK_THAT(data_refusal(bytes, {.labels = {"FOBS", "SIGFOBS"}}),
             ContainsSubstring("'FOBS'") && ContainsSubstring("SIGFP"));
  CHECK_THAT(data_refusal(bytes, {.labels = {"PHIC"}}), ContainsSubstring("PHIC"));
  CHECK_THAT(data_refusal(mtz_bytes(data, {decoys.begin(), decoys.begin() + 8})),
             ContainsSubstring("--labels"));

  const MtzColumns derivative = {{"IHG", 'J', noise, 2},    {"SIGIHG", 'Q', one, 2},
                                 {"IHG(+)", 'K', noise, 2}, {"SIGIHG(+)", 'M', one, 2},
                                 {"IHG(-)", 'K', noise, 2}, {"SIGIHG(-)", 'M', one, 2}};
  CHECK(read_bytes(mtz_bytes(data, derivative + value_columns("Inative", "JQ"))).columns ==
        std::vector<std::string>{"Inative", "SIGInative"});
}

TEST_CASE("Bijvoet pairs are kept from amplitudes beside intensities, and from differences") {
  ReflectionData data = wilson_data();
  const ReflectionData amplitudes = as_amplitudes(data);
  const std::size_t i = std::ranges::find(data.reflections, gemmi::Miller{2, 3, 4}, &Reflection::hkl) -
                        data.reflections.begin();
  const Reflection intensity = data.reflections[i];
  const Reflection f = amplitudes.reflections[i];
  for (std::size_t n = 0; n < data.reflections.size(); ++n) {
    data.reflections[n].plus = amplitudes.reflections[n].plus;
    data.reflections[n].minus = amplitudes.reflections[n].minus;
  }
  const Reflection squared =
      read_bytes(mtz_bytes(data, value_columns("I", "JQ") + mate_columns("F", "GL"))).data.reflections[i];
  CHECK(squared.mean.value == intensity.mean.value);
  CHECK(squared.plus.value - squared.minus.value ==
        Approx(intensity.plus.value - intensity.minus.value).margin(0.3 * intensity.mean.sigma));

  const MtzColumns dano = {{"DANO", 'D', [](const Reflection& r) { return r.plus.value - r.minus.value; }},
                           {"SIGDANO", 'Q', [](const Reflection&) { return 2; }}};
  const Reflection split =
      read_bytes(mtz_bytes(amplitudes, value_columns("F", "FQ") + dano)).data.reflections[i];
  CHECK(split.plus.value - split.minus.value == Approx(f.plus.value - f.minus.value).margin(1e-3));
}

TEST_CASE("MTZ files of the other byte order, with a number for missing values, or with partials") {
  ReflectionData data = wilson_data();
  std::string bytes = mtz_bytes(data, value_columns("I", "JQ"));
  gemmi::swap_four_bytes(&bytes[4]);
  bytes.replace(8, 2, "\x11\x11");
  for (std::size_t i = 0; i < 5 * data.reflections.size(); ++i) gemmi::swap_four_bytes(&bytes[80 + 4 * i]);
  CHECK(difference(read_bytes(bytes).data, data) == "none");

  data.reflections[3].mean.value = -999;
  gemmi::Mtz marked = make_mtz(data, index_columns() + value_columns("I", "JQ"));
  marked.valm = -999;
  CHECK(read_bytes(bytes_of(marked)).unmeasured_rows == 1);

  data.reflections.clear();
  gemmi::Mtz mosflm = make_mtz(
      data,
      index_columns() +
          MtzColumns{{"M/ISYM", 'Y'}, {"BATCH", 'B'}, {"I", 'J'}, {"SIGI", 'Q'}, {"FRACTIONCALC", 'R'}});
  mosflm.data = {1, 2, 3, 257, 5, 30, 3, 0.3F, 1, 2, 4, 1,   5, 80, 8, 1,
                 1, 2, 3, 257, 6, 70, 4, 0.7F, 1, 2, 5, 257, 6, 10, 4, 0.4F};
  mosflm.nreflections = 4;
  const ReflectionFile summed = read_bytes(bytes_of(mosflm));
  CHECK(summed.data.reflections.size() == 2);
  CHECK(agree(find_reflection(summed, {1, 2, 3}).mean, {100, 5}));
}

TEST_CASE("mmCIF data are found in a later block, and XDS items in any order") {
  const ReflectionData data = wilson_data();
  const std::string blocks = cif_header(data) + cif_loop("_refln", {"F_calc", "phase_calc"}) +
                             rows_text(data, "{0} {1} {2} {5} 10\n") + "data_second\n" +
                             cif_loop("_refln", {"intensity_meas", "intensity_sigma"}) +
                             rows_text(data, "{0} {1} {2} {3} {4}\n") + "40 1 1 ? ?\n";
  CHECK(difference(read_bytes(blocks).data, data) == "none");
  CHECK(read_bytes(blocks).unmeasured_rows == 1);

  std::string xds = xds_text(data, true);
  xds = replaced(replaced(xds.substr(0, xds.find("!END_OF_HEADER")), "!ITEM_H=1", "!ITEM_H=5"), "(IOBS)=5",
                 "(IOBS)=1");
  CHECK(difference(
            read_bytes(xds + "!END_OF_HEADER\n" + rows_text(data, "{4} {1} {2} {3} {0}\n") + "!END_OF_DATA\n")
                .data,
            data) == "none");
}

TEST_CASE("a CNS file's remark gives its cell, and X-PLOR's looser syntax is read") {
  const ReflectionData data = as_amplitudes(wilson_data());
  const ReflectionFile file = read_bytes(
      "{ sg=P2(1)2(1)2(1) a= 31 b= 42 c= 53 alpha= 90 beta= 90 gamma= 90 }\nremark made by hand\n" +
      rows_text(data, "index {0} {1} {2} fobs {3} sigma {4} test {9} ! comment\n", "1", "0"));
  CHECK(file.data.space_group == data.space_group);
  CHECK(file.data.cell.approx(data.cell, 1e-6));
  CHECK(difference(file.data, data, Flags) == "none");
}
