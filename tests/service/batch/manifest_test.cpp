#include "sixfold/service/batch/manifest.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/core/shell.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/system.hpp"
#include "sixfold/service/batch/table_page.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string as_utf16(std::string_view ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST_CASE("a manifest reads the same however it was saved") {
  const std::string tabs =
      "id\tdata\tmodel\toptions\nx1\tmy data.mtz\ta.pdb,copies=2\t--space-group \"P 21 21 "
      "21\"\nx2\tb.mtz\tb.pdb\n";
  const std::string commas =
      "\uFEFFID,Data,MODEL,Options\r\n,,,\r\n"
      "x1,my data.mtz,\"a.pdb,copies=2\",\"--space-group \"\"P 21 21 21\"\"\"\r\n\r\nx2,b.mtz,b.pdb,\r\n";
  const std::string semicolons =
      "sep=;\rid;data;model;options;;\r"
      "x1; my data.mtz ;a.pdb,copies=2;--space-group 'P 21 21 21'\r;;;\rx2;b.mtz;b.pdb";
  const std::string spaces =
      "# typed by hand\nid  data  model  options\n"
      "x1 \"my data.mtz\" a.pdb,copies=2 --space-group \"P 21 21 21\"\n  x2\tb.mtz b.pdb \n";
  const std::string reordered =
      "note,model,id,options,data\n"
      "\"two\nlines\",\"a.pdb,copies=2\",x1,--space-group P\\ 21\\ 21\\ 21,my data.mtz\n,b.pdb,x2,,b.mtz\n";
  for (const std::string& form :
       {tabs, as_utf16(tabs), "Soaks of May\t\t\n" + tabs, commas, semicolons, spaces, reordered}) {
    CAPTURE(form);
    const std::vector<ManifestRow> rows = parse_manifest(form, "m");
    REQUIRE(rows.size() == 2);
    CHECK(Fields{rows[0].id, rows[0].data, rows[0].model, rows[0].fault} ==
          Fields{"x1", "my data.mtz", "a.pdb,copies=2", ""});
    CHECK(rows[0].options == Fields{"--space-group", "P 21 21 21"});
    CHECK(Fields{rows[1].id, rows[1].data, rows[1].model, rows[1].fault} ==
          Fields{"x2", "b.mtz", "b.pdb", ""});
    CHECK(rows[1].options.empty());
  }
}

TEST_CASE("a line that starts with # is a comment, and a quoted id may start with one") {
  const auto rows = parse_manifest(
      "id,data,model\n#x1,a.mtz,m.pdb\n  #x2,\"a.mtz\n\"#x3\",a.mtz,m.pdb\n\"# one, "
      "two\",,\nx4,#a.mtz,m.pdb\n",
      "m");
  REQUIRE(rows.size() == 2);
  CHECK(Fields{rows[0].id, rows[1].id, rows[1].data} == Fields{"#x3", "x4", "#a.mtz"});
  CHECK(rows[1].line == 6);
  CHECK(parse_manifest("#,id,data,model\n1,x1,a.mtz,m.pdb\n#,x2,a.mtz,m.pdb\n", "m").size() == 1);
}

TEST_CASE("a no-break space separates options, unless it is quoted") {
  CHECK(split_words("--fixed\u00a0'a\u00a0b.pdb'") == Fields{"--fixed", "a\u00a0b.pdb"});
}

TEST_CASE("UTF-16 of either byte order keeps every character") {
  const std::u16string text = u"\uFEFFid,data,model\né\u4E2D\U0001F48E,d,m" + std::u16string{0xd800, u'\n'};
  for (const bool big_endian : {false, true}) {
    std::string bytes;
    for (const char16_t unit : text)
      for (const bool high : {big_endian, !big_endian})
        bytes += static_cast<char>(high ? unit / 256 : unit % 256);
    const ManifestRow row = parse_manifest(bytes, "m").at(0);
    CHECK(Fields{row.id, row.model} == Fields{"é\u4E2D\U0001F48E", "m?"});
  }
}

TEST_CASE("an id that could leave the folder, or share one, is refused with its line") {
  for (const std::string& id : Fields{"../x", "/x", "a/b", "a\\b", "..", ".", ".sixfold", "", "Summary.tsv",
                                      "good", std::string("a\0b", 3), std::string(201, 'x')}) {
    CAPTURE(id);
    CHECK_THROWS_WITH(parse_manifest("id,data,model\ngood,d,m\n" + id + ",d,m\n", "m.csv"),
                      ContainsSubstring("m.csv, line 3"));
  }
}

TEST_CASE("a faulty row costs only itself, and a faulty header the manifest") {
  const auto rows =
      parse_manifest("id,data,model,options\na,,m\nb,d\nc,d,m,'open\nd,d,m,copies=2,--depth\ne,d,m\n", "m");
  REQUIRE(rows.size() == 5);
  CHECK_THAT(rows[0].fault, ContainsSubstring("data cell"));
  CHECK_THAT(rows[1].fault, ContainsSubstring("model cell"));
  CHECK_THAT(rows[2].fault, ContainsSubstring("unclosed"));
  CHECK_THAT(rows[3].fault, ContainsSubstring("5 cells"));
  CHECK(rows[4].fault.empty());
  for (const char* text : {"", "x1,d,m\n", "id,data,model\n", "id,data,model,ID\na,b,c,d\n"}) {
    CHECK_THROWS_AS(parse_manifest(text, "m"), InputError);
  }
}

TEST_CASE("any bytes are a manifest or an input error, and survive as fields and shell words") {
  constexpr std::string_view kAlphabet = "ab,;\t \"'\\#\r\n\xff$";
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Random random(8, trial);
    std::string text(random.below(24), ' ');
    for (char& c : text) c = kAlphabet[random.below(kAlphabet.size())];
    REQUIRE(decode_lines(encode_fields({text, "", text})) == std::vector<Fields>{{text, "", text}});
    REQUIRE(split_words(shell_quoted(text)) == Fields{text});
    if (trial < 20) REQUIRE(run_command({"sh", "-c", "printf %s " + shell_quoted(text)}).output == text);
    const char separator = ",;\t "[trial % 4];
    try {
      const std::string header =
          std::string("id") + separator + "data" + separator + "model" + separator + "options\n";
      accepted += parse_manifest(header + text, "m").empty() ? 0 : 1;
    } catch (const InputError& error) {
      REQUIRE(std::string_view(error.what()).find('\n') == std::string_view::npos);
    }
  }
  CHECK(accepted > 100);
}

TEST_CASE("no cell becomes a formula or markup") {
  const TextTable table{
      {"a", "b"},
      {{{"=1+1"}, number_cell(-2.5, 1)}, {{" @x"}, {"\"=1\""}}, {{"-x\ty\n"}, {"<script>", "\"><"}}}};
  CHECK(tab_separated(table) == "a\tb\n'=1+1\t-2.5\n' @x\t'\"=1\"\n'-x y \t<script>\n");
  CHECK_THAT(html_table(table), ContainsSubstring(R"(<a href="&quot;&gt;&lt;">&lt;script&gt;</a>)"));
  CHECK(url_segment("javascript:a b#é") == "javascript%3Aa%20b%23%C3%A9");
}

TEST_CASE("links are resolved even where the path does not exist") {
  namespace fs = std::filesystem;
  const testing::ScratchFolder folder;
  const fs::path top = fs::canonical(folder.path());
  fs::create_directories(top / "a/b");
  fs::create_symlink("a/b", top / "deep");
  fs::create_symlink("nowhere/x", top / "dangling");
  fs::create_symlink("loop", top / "loop");
  CHECK(resolve_links(top / "deep/../new") == top / "a/new");
  CHECK(resolve_links(top / "missing/../deep/c") == top / "a/b/c");
  CHECK(resolve_links(top / "dangling") == top / "nowhere/x");
  CHECK(resolve_links(top / "loop").empty());
  CHECK(is_within(top / "a/b", top / "a"));
  CHECK_FALSE(is_within(top / "ab", top / "a"));
}

}  // namespace
}  // namespace sixfold
