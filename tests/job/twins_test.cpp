// A twinned crystal through a whole job.
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/mmread_gz.hpp>
#include <gemmi/mtz.hpp>
#include <gemmi/read_cif.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/job/refined_model.hpp"

using namespace sixfold;
using namespace sixfold::testing;
using Catch::Approx;
using Json = nlohmann::json;

namespace {

struct TwinCase : CrystalCase {
  explicit TwinCase(double fraction)
      : CrystalCase({.space_group = "P 41",
                     .components = {{.residues = 40}},
                     .d_min = 2,
                     .twin_fraction = fraction}) {
    use_model(*crystal.placed_model, Task::Run);
    request.settings.refine = RefineChoice::Auto;
  }

  Json json() const { return Json::parse(read_file(output(".json"))); }
};

}  // namespace

TEST_CASE("a twin is refined as one, and every file says so") {
  const double fraction = GENERATE(0.25, 0.5);
  const TwinCase job(fraction);
  const Result result = job.run();
  const Json json = job.json();
  const Json &rigid = json.at("twin"), &refined = json.at("refined").at("twin");
  CHECK(rigid.at("law") == json["data"]["twinning"]["laws"][0]);
  CHECK(rigid.at("fraction") == Approx(fraction).margin(0.03));
  CHECK(refined.at("fraction") == Approx(fraction).margin(0.03));
  CHECK(rigid.at("r_free") < json["r_free"]);
  CHECK(refined.at("r_free") < 0.6 * rigid["r_free"].get<double>());
  CHECK(refined.at("r_free") < json["refined"]["r_free"].get<double>() - 0.05);
  CHECK(json["refined"]["history"].back()["r_free"] == Approx(refined["r_free"].get<double>()).margin(0.01));
  CHECK(distance_as_written(read_pdb(job.output("_refined.pdb")), *job.crystal.structure) <
        0.6 * distance_as_written(job.written_model(), *job.crystal.structure));

  const auto files = job.result_files();
  for (const char* suffix : {"_refined.pdb", "_refined.cif"})
    CHECK(gemmi::read_structure_gz(job.output(suffix)).meta.refinement.at(0).r_free ==
          Approx(refined["r_free"].get<double>()));
  CHECK(contains(files.at("job_model.pdb"), "NUMBER OF TWIN DOMAINS  : 2"));
  CHECK(std::stod(gemmi::read_cif_gz(job.output("_refined.cif"))
                      .sole_block()
                      .find_values("_pdbx_reflns_twin.fraction")
                      .at(1)) == Approx(refined["fraction"].get<double>()).margin(0.001));
  CHECK(contains(files.at("job_report.html"), "Twinned R-free"));
  CHECK(contains(files.at("job_report.txt"), "As a twin"));
  CHECK(contains(text_summary(result), "Twinned by " + rigid["law"].get<std::string>()));
  CHECK_FALSE(any_contains(warnings_of(result), "parted"));

  if (fraction == 0.5) return;
  job.run({DeviceChoice::Cpu, {}, 3, {0, 0}});
  CHECK((job.result_files() == files));
}

TEST_CASE("a free set that parts twin mates is completed, but only in a twin") {
  const double fraction = GENERATE(0.0, 0.4);
  TwinCase job(fraction);
  job.request.settings.refine = RefineChoice::None;
  ReflectionData data = job.crystal.data;
  Random random(2);
  for (Reflection& one : data.reflections) one.flag = random.below(20) == 0 ? FreeFlag::Free : FreeFlag::Work;
  job.request.data = job.write_data(data, "parted");
  const Result result = job.run();
  CHECK(job.json().at("twin").is_null() == (fraction == 0));
  CHECK(any_contains(warnings_of(result), "parted twin mates") == (fraction > 0));
  const gemmi::Mtz mtz = gemmi::read_mtz_file(job.output(".mtz"));
  const gemmi::Mtz::Column& flags = mtz.get_column_with_label("FreeR_flag");
  const double given = std::ranges::count(data.reflections, FreeFlag::Free, &Reflection::flag);
  CHECK(std::count(flags.begin(), flags.end(), 0) / given == Approx(fraction > 0 ? 1.8 : 1).margin(0.15));
}
