// Files that offer several readings, or whose data are not what they seem.
#include "checks.hpp"
#include "sixfold/crystal/free_flags.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

/// Another crystal of the same form, with a tenth fewer reflections.
ReflectionData other_crystal() {
  ReflectionData data = wilson_data("P 21 21 21", {31, 42, 53, 90, 90, 90}, 2);
  data.reflections.resize(data.reflections.size() * 9 / 10);
  return data;
}

std::string warnings_of(const ReflectionFile& file) { return fmt::to_string(fmt::join(file.warnings, " ")); }

std::string intensity_loop(const std::string& first_tag) {
  return cif_loop("_refln", {first_tag, "intensity_meas", "intensity_sigma"});
}

std::string rows_of_set(const ReflectionData& data, const std::string& id) {
  return rows_text(data, "{0} {1} {2} " + id + " {3} {4}\n");
}

}  // namespace

TEST_CASE("differences typed as amplitudes are not taken for the observations") {
  const ReflectionData data = as_amplitudes(wilson_data());
  const auto signed_difference = [](const Reflection& r) { return r.plus.value - r.minus.value; };
  const auto size = [&](const Reflection& r) { return std::abs(signed_difference(r)); };
  const auto sigma = [](const Reflection& r) { return std::hypot(r.plus.sigma, r.minus.sigma); };
  const auto tiny = [](const Reflection&) { return 0.001F; };
  const auto isomorphous = [&](const Reflection& r) { return sigma(r) * (1 + r.hkl[2] % 5) / 3; };
  for (const MtzColumns& decoy : {MtzColumns{{"FX", 'F', size}, {"SIGFX", 'Q', sigma}},
                                  {{"FX", 'F', size}, {"SIGFX", 'Q', tiny}},
                                  {{"FX", 'F', signed_difference}, {"SIGFX", 'Q', tiny}},
                                  {{"FX", 'J', signed_difference}, {"SIGFX", 'Q', tiny}},
                                  {{"FX", 'F', isomorphous}, {"SIGFX", 'Q', sigma}}}) {
    const std::string bytes = mtz_bytes(data, decoy + mate_columns("F", "GL"));
    const ReflectionFile file = read_bytes(bytes);
    CHECK(difference(file.data, data, OnlyPairs) == "none");
    CHECK_THAT(remarks(file), ContainsSubstring("FX (spread like differences)"));
    CHECK(read_bytes(bytes, {.labels = {"FX"}}).columns.at(0) == "FX");
  }
}

TEST_CASE("one of several wavelengths or crystals in a loop is chosen, and an option chooses another") {
  const ReflectionData full = wilson_data();
  const ReflectionData other = other_crystal();
  const std::string wavelengths =
      "loop_\n_diffrn_radiation_wavelength.id\n_diffrn_radiation_wavelength.wavelength\n1 0.9793\n2 1.0332\n";
  const std::string rows = rows_of_set(other, "1") + rows_of_set(full, "2");
  const std::string cif = cif_header(full) + wavelengths;
  const std::array contents{cif + intensity_loop("wavelength_id") + rows,
                            cif + intensity_loop("crystal_id") + rows, "h k l dataset I sigma\n" + rows};
  for (const std::string& content : contents) {
    CAPTURE(content.substr(0, 400));
    ReflectionOptions options = crystal_options(full);
    const ReflectionFile file = read_bytes(content, options);
    CHECK(difference(file.data, full) == "none");
    CHECK_THAT(remarks(file), ContainsSubstring("only 2 is used; --dataset"));
    options.dataset = "1";
    CHECK(difference(read_bytes(content, options).data, other) == "none");
    options.dataset = "3";
    CHECK_THAT(data_refusal(content, options), ContainsSubstring("--dataset from: 1, 2"));
  }
  CHECK(read_bytes(cif + intensity_loop("wavelength_id") + rows).data.source.wavelength == 1.0332);
  CHECK_THAT(data_refusal(scalepack_text(full, false), {.dataset = "1"}), ContainsSubstring("--dataset"));

  const std::string blocks = cif + intensity_loop("crystal_id") + rows_of_set(other, "1") + "data_peak\n" +
                             intensity_loop("crystal_id") + rows_of_set(full, "1");
  CHECK(difference(read_bytes(blocks).data, other) == "none");
  CHECK(difference(read_bytes(blocks, {.dataset = "peak"}).data, full) == "none");
}

TEST_CASE("crystals that each give a part of the reflections stay together") {
  const ReflectionData data = wilson_data();
  const ReflectionFile file = read_bytes(cif_header(data) + intensity_loop("crystal_id") +
                                         rows_text(data, "{0} {1} {2} {9} {3} {4}\n", "1", "2"));
  CHECK(difference(file.data, data) == "none");
  CHECK_THAT(remarks(file), ContainsSubstring("parts of one"));
}

TEST_CASE("the data set that is asked for is chosen among the columns of a merged MTZ") {
  const ReflectionData data = wilson_data();
  const std::string bytes = mtz_bytes(
      data, flag_column() + value_columns("I", "JQ") + value_columns("I", "JQ", &Reflection::plus, 2));
  CHECK_THAT(remarks(read_bytes(bytes)), ContainsSubstring("Data set first is used; --dataset"));
  const ReflectionData second = read_bytes(bytes, {.dataset = "second"}).data;
  CHECK(second.source.dataset == "second");
  CHECK(
      std::ranges::equal(second.reflections, data.reflections, [](const Reflection& a, const Reflection& b) {
        return a.mean.value == b.plus.value && a.flag == b.flag;
      }));
  CHECK_THAT(data_refusal(bytes, {.dataset = "third"}), ContainsSubstring("first, second"));
}

TEST_CASE("unmerged sweeps are merged only at one wavelength") {
  const ReflectionData full = wilson_data();
  const ReflectionData other = other_crystal();
  const std::array sweeps{unmerged(other, 1), unmerged(full, 2)};
  const auto as_mtz = [&](double wavelength) {
    ReflectionData rows = sweeps[0];
    rows.reflections.insert(rows.reflections.end(), sweeps[1].reflections.begin(),
                            sweeps[1].reflections.end());
    gemmi::Mtz mtz = gemmi::read_mtz_file(ScratchFolder().write("a.mtz", unmerged_mtz_bytes(rows)));
    for (std::size_t row = sweeps[0].reflections.size(); row < rows.reflections.size(); ++row)
      mtz.data[row * mtz.columns.size() + 4] = 2;
    mtz.batches.emplace_back().number = 2;
    for (gemmi::Mtz::Batch& batch : mtz.batches) batch.set_dataset_id(batch.number);
    mtz.datasets[1].wavelength = 0.98;
    mtz.datasets[2].wavelength = wavelength;
    return bytes_of(mtz);
  };
  const auto as_xscale = [&](double wavelength) {
    const std::string text = replaced(xds_text(full, true), "MERGE=TRUE", "MERGE=FALSE");
    return text.substr(0, text.find("!END_OF_HEADER")) +
           fmt::format(
               "!ITEM_ISET=6\n! ISET= 1 X-RAY_WAVELENGTH= 0.98 (<0 if unknown)\n"
               "! ISET= 2 X-RAY_WAVELENGTH= {}\n! ISET= 2 UNIT_CELL_CONSTANTS= 9 9 9 90 90 90\n",
               wavelength) +
           "!END_OF_HEADER\n" + rows_text(sweeps[0], "{0} {1} {2} {3} {4} 1\n") +
           rows_text(sweeps[1], "{0} {1} {2} {3} {4} 2\n") + "!END_OF_DATA\n";
  };
  for (const std::string& content : {as_mtz(1.5), as_xscale(1.5)}) {
    const ReflectionFile file = read_bytes(content);
    CHECK(difference(file.data, full, OnlyPairs) == "none");
    CHECK(file.data.source.wavelength == Approx(1.5));
    CHECK(difference(read_bytes(content, {.dataset = "1"}).data, other, OnlyPairs) == "none");
  }
  for (const std::string& content : {as_mtz(0.98), as_xscale(0.98)})
    CHECK_THAT(remarks(read_bytes(content)),
               ContainsSubstring("parts of one") && ContainsSubstring("disagree"));
}

TEST_CASE("rows with status x are left out, and counted") {
  const ReflectionData data = wilson_data();
  const ReflectionFile file =
      read_bytes(cif_header(data) + intensity_loop("status") + "1 1 1 x 9e6 1\n20 1 1 X 5 1\n" +
                 rows_text(data, "{0} {1} {2} {9} {3} {4}\n", "f", "o"));
  CHECK(difference(file.data, data, Flags) == "none");
  CHECK(file.unmeasured_rows == 2);
  CHECK_THAT(remarks(file), ContainsSubstring("2 rows with status x"));
}

TEST_CASE("R-merge is reported, with a warning if the sigmas do not explain it") {
  const ReflectionData data = wilson_data("P 1", {21, 26, 31, 80, 85, 100});
  const auto read_sweeps = [&](float scale, float sigma) {
    ReflectionData rows = data;
    for (Reflection& r : rows.reflections) r.mean = {std::abs(r.mean.value), sigma};
    for (std::size_t i = 0; i < data.reflections.size(); ++i) {
      rows.reflections.push_back(rows.reflections[i]);
      rows.reflections.back().mean.value *= scale;
    }
    return read_bytes(unmerged_mtz_bytes(rows));
  };
  // Sweeps on the scales 1 and k have R-merge = (k − 1)/(k + 1).
  CHECK(read_sweeps(3, 100).r_merge.value() == Approx(0.5));
  CHECK_THAT(warnings_of(read_sweeps(3, 100)), ContainsSubstring("R-merge is 0.500"));
  CHECK_THAT(remarks(read_sweeps(1.05F, 100)), ContainsSubstring("R-merge is 0.024"));
  CHECK(read_sweeps(1.05F, 100).warnings.empty());
  CHECK(read_sweeps(3, 40000).warnings.empty());
  CHECK_FALSE(read_bytes(mtz_bytes(data, value_columns("I", "JQ") + mate_columns("I", "KM"))).r_merge);
}

TEST_CASE("a test set too small to use is replaced, and the new flags are declared") {
  ReflectionData data = wilson_data();
  for (std::size_t i = 0; i < data.reflections.size(); ++i)
    data.reflections[i].flag = i % 300 == 7 ? FreeFlag::Free : FreeFlag::Work;
  ReflectionFile file = read_bytes(mtz_bytes(data, value_columns("I", "JQ") + flag_column()));
  CHECK_THAT(warnings_of(file), ContainsSubstring("too small"));
  CHECK_THAT(complete_free_flags(file.data), ContainsSubstring("too small") && ContainsSubstring("new"));
  CHECK(std::ranges::count(file.data.reflections, FreeFlag::Free, &Reflection::flag) > 100);
  CHECK_THROWS_AS(complete_free_flags(file.data, &data), InputError);
}

TEST_CASE("of flag columns that disagree a usable one is chosen and declared, and options settle it") {
  const ReflectionData data = wilson_data();
  const auto bin = [](const Reflection& r) { return (r.hkl[0] + 3 * r.hkl[1] + 7 * r.hkl[2]) % 10; };
  const auto few = [](const Reflection& r) { return r.hkl[0] == 1 && r.hkl[1] == 1 && r.hkl[2] < 4; };
  const auto same = [](const Reflection& r) { return r.flag == FreeFlag::Free; };
  const MtzColumns values = value_columns("I", "JQ");
  const std::string bytes = mtz_bytes(
      data, values + MtzColumns{{"FREE_few", 'I', few}} + flag_column() + MtzColumns{{"FREE", 'I', bin}});
  CHECK(difference(read_bytes(bytes).data, data, Flags) == "none");
  CHECK_THAT(warnings_of(read_bytes(bytes)), ContainsSubstring("of FreeR_flag are used") &&
                                                 ContainsSubstring("FREE_few, FREE") &&
                                                 ContainsSubstring("--labels"));
  const ReflectionFile named = read_bytes(bytes, {.labels = {"FREE"}, .free_value = 3});
  CHECK(named.warnings.empty());
  CHECK(std::ranges::all_of(named.data.reflections,
                            [&](const Reflection& r) { return same(r) == (bin(r) == 3); }));
  CHECK_THAT(data_refusal(bytes, {.free_value = 3}), ContainsSubstring("--free-value"));
  CHECK(
      read_bytes(mtz_bytes(data, values + flag_column() + MtzColumns{{"TEST", 'I', same}})).warnings.empty());
}

TEST_CASE("of CNS's many test sets, the one numbered 1 is free") {
  const ReflectionData data = as_amplitudes(wilson_data());
  std::string text;
  Random random(4);
  for (const Reflection& r : data.reflections)
    text += fmt::format("INDE {} FOBS={} SIGMA={} TEST={}\n", fmt::join(r.hkl, " "), r.mean.value,
                        r.mean.sigma, r.flag == FreeFlag::Free ? 1 : (2 + random.below(9)) % 10);
  CHECK(difference(read_bytes(text, crystal_options(data)).data, data, Flags) == "none");
}

TEST_CASE("a SHELX field with no decimal point has two decimals") {
  const ReflectionFile file = read_bytes("   1   2   3   12345     250\n   1   2   4  123.45     250\n",
                                         crystal_options(wilson_data()));
  CHECK(agree(find_reflection(file, {1, 2, 3}).mean, {123.45F, 2.5F}));
  CHECK(agree(find_reflection(file, {1, 2, 4}).mean, {123.45F, 2.5F}));
  CHECK_THAT(warnings_of(file), ContainsSubstring("3 values have no decimal point"));
}

TEST_CASE("sigmas that are all zero are no sigmas, in every form") {
  ReflectionData data = wilson_data();
  for (Reflection& r : data.reflections) r.mean = {std::abs(r.mean.value) + 1, 0};
  const ReflectionData expected = read_bytes(mtz_bytes(data, {value_columns("I", "JQ")[0]})).data;
  const std::string mtz = mtz_bytes(data, value_columns("I", "JQ"));
  for (const std::string& content :
       {mtz, unmerged_mtz_bytes(data),
        cif_header(data) + intensity_loop("crystal_id") + rows_of_set(data, "1"), shelx_text(data),
        xds_text(data, true), scalepack_text(data, false), unmerged_scalepack_text(data), cns_text(data),
        crystfel_text(data), rows_text(data, "{0} {1} {2} {3} {4}\n")}) {
    CAPTURE(content.substr(0, 40));
    const ReflectionFile file = read_bytes(content, crystal_options(data));
    CHECK(difference(file.data, expected) == "none");
    CHECK(file.unmeasured_rows == 0);
    CHECK_THAT(warnings_of(file), ContainsSubstring("no sigmas"));
  }
  CHECK(difference(read_bytes(mtz, {.labels = {"I", "SIGI"}}).data, expected) == "none");
}

TEST_CASE("comments on any line of a text file, and between its lines, change nothing") {
  const ReflectionData data = wilson_data("P 21 21 21", {31, 42, 53, 90, 90, 90}, 1, 4);
  for (const Form& form : every_form(data)) {
    if (form.format.ends_with("MTZ")) continue;
    const std::string comment =
        form.format.ends_with("CIF") ? "# made, by hand, in May, 2019" : "! made, by hand, in May, 2019";
    const ReflectionOptions options = form.has(Cell) ? ReflectionOptions{} : crystal_options(data);
    const ReflectionData clean = read_bytes(form.content, options).data;
    for (const std::string& content :
         {replaced(form.content, "\n", "  " + comment + "\n"),
          comment + "\n" + replaced(form.content, "\n", "\n" + comment + "\n")}) {
      CAPTURE(form.format, form.holds, content.substr(0, 200));
      const ReflectionData read = read_bytes(content, options).data;
      CHECK(read.space_group == data.space_group);
      CHECK(difference(read, clean, Flags) == "none");
    }
  }
}

TEST_CASE("further words on header lines change nothing") {
  const ReflectionData data = wilson_data();
  const std::string scalepack = scalepack_text(data, false);
  const std::string xds = xds_text(data, true);
  for (const std::string& content :
       {replaced(scalepack, "p212121", "p212121 native 2"),
        replaced(scalepack, "p212121", "P 21 21 21 native"),
        replaced(replaced(scalepack, "    1\n", "    1 file\n"), "-987\n", "-987 merged\n"),
        "Lysozyme\n" + scalepack, replaced(replaced(xds, "_H=1", "_H=1 (index)"), "=   19", "=   19 P212121"),
        replaced(xds, "\n!ITEM_K", "  ITEM_K")}) {
    CAPTURE(content.substr(0, 300));
    const ReflectionData read = read_bytes(content).data;
    CHECK(read.space_group == data.space_group);
    CHECK(difference(read, data) == "none");
  }
  const std::string plain = rows_text(data, "{0} {1} {2} {3} {4}\n");
  for (const std::string& content :
       {replaced(unmerged_scalepack_text(data), "P212121", "P212121 no merge"),
        replaced(crystfel_text(data), "nmeas", "nmeas (after scaling)"),
        "{ an { inner } index }\nindexed and grouped by hand\n" + cns_text(data),
        "h k l I sigma from run 2\n" + plain, "h k l I (counts) sigma (counts)\n" + plain,
        "# columns: h k l I sigma\n" + plain, "# sorted by h k l\n" + plain}) {
    CAPTURE(content.substr(0, 200));
    ReflectionData expected = data;
    if (content[0] == '{')
      std::erase_if(expected.reflections, [](const Reflection& r) { return r.mean.value < 0; });
    CHECK(difference(read_bytes(content, crystal_options(data)).data, expected) == "none");
  }
}

TEST_CASE("tables are read as spreadsheets save them") {
  for (const char* content :
       {"h\tk\tl\tI\tSig I\tFree R Flag\n1\t2\t4\t\t5\t1\n1\t2\t3\t14,393.25\t23.75\t0\n1\t2\t5\t9\t1\t1\n",
        "\th\tk\tl\t#obs\tI\tSig I\n0\t1\t2\t3\t#DIV/0!\t14393.25\t23.75\n1\t1\t2\t5\t2\t9\t1\n",
        "h,k,l,I,sigma\n1,2,3,\"14,393.25\",23.75\n1,2,4,#DIV/0!,1\n1,2,5,9,1\n",
        "h;k;l;I;sigma\n1;2;3;14.393,25;23,75\n1;2;5;9;1\n",
        "h;k;l;I;sigma\n1;2;3;14\u00a0393,25;23,75\n1;2;5;9;1\n"}) {
    CAPTURE(content);
    const ReflectionFile file = read_bytes(content, crystal_options(wilson_data()));
    CHECK(file.data.reflections.size() == 2);
    CHECK(agree(find_reflection(file, {1, 2, 3}).mean, {14393.25F, 23.75F}));
  }
}

TEST_CASE("a lone mark groups thousands only if the other values say so") {
  const auto first_value = [](const std::string& content) {
    CAPTURE(content);
    return find_reflection(read_bytes(content, crystal_options(wilson_data())), {1, 2, 3}).mean.value;
  };
  const std::string header = "h\tk\tl\tI\tsigma\n";
  CHECK(first_value(header + "1\t2\t3\t14,393\t238\n1\t2\t4\t-12\t9\n1\t2\t5\t1,200,000\t9,000\n") == 14393);
  CHECK(first_value("h,k,l,I,sigma\n1,2,3,\"-1,393\",238\n1,2,4,12,9\n") == -1393);
  CHECK(first_value("h;k;l;I;sigma\n1;2;3;14.393;238\n1;2;4;12;9\n") == 14393);
  for (const char* rest : {"1,238\n1\t2\t4\t12,000\t9,000\n", "238\n1\t2\t4\t12\t9\n1\t2\t5\t7,5\t1\n",
                           "238\n1\t2\t4\t12\t9\n1\t2\t5\t0,125\t1\n",
                           "238\n1\t2\t4\t1200\t9\n1\t2\t5\t7\t1\n", "1,238\n1\t2\t4\t999\t999\n"})
    CHECK(first_value(header + "1\t2\t3\t14,393\t" + rest) == 14.393F);
  CHECK(first_value(header + "1\t2\t3\t\u221214.5\t3\n1\t2\t4\t12\t9\n") == -14.5F);
}

TEST_CASE("the wavelength and the names are read from every format that has them") {
  const ReflectionData data = wilson_data();
  const DataSource cif =
      read_bytes(cif_header(data) + "_entry.id 1ABC\n_diffrn_radiation_wavelength.wavelength 0.9795\n" +
                 intensity_loop("crystal_id") + rows_of_set(data, "xtal7"))
          .data.source;
  CHECK(std::tuple(cif.project, cif.crystal, cif.dataset, cif.wavelength) ==
        std::tuple("1ABC", "xtal7", "sf", 0.9795));
  CHECK(read_bytes(replaced(xds_text(data, true), "!SPACE", "!X-RAY_WAVELENGTH=  1.892000\n!SPACE"))
            .data.source.wavelength == 1.892);
  CHECK(read_bytes(shelx_text(data) + ins_text(data, "4")).data.source.wavelength == 1.5418);
}

TEST_CASE("words after a CIF block's name are passed over") {
  const ReflectionData data = wilson_data();
  const std::string plain = cif_header(data) + intensity_loop("crystal_id") + rows_of_set(data, "1");
  const ReflectionFile file = read_bytes(replaced(plain, "data_sf", "data_sf of my crystal"));
  CHECK(file.data.source.dataset == "sf");
  CHECK(file.data.reflections.size() == read_bytes(plain).data.reflections.size());
}
