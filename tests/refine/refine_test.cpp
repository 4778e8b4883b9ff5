#include "sixfold/refine/refine.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/model.hpp>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/engines.hpp"

namespace sixfold {
namespace {

using Catch::Approx;

struct Case {
  explicit Case(const char* group = "P 21 21 21", double d_min = 1.8, double twin_fraction = 0)
      : crystal(simulate_crystal({.space_group = group,
                                  .components = {{.residues = 30}},
                                  .d_min = d_min,
                                  .twin_fraction = twin_fraction})),
        model(*crystal.structure) {
    ThreadPool threads(1);
    observations = prepare_observations(crystal.data, threads);
  }

  void shake(double rms) {
    Random random(11);
    for (const gemmi::CRA site : model.models[0].all()) {
      site.atom->pos +=
          gemmi::Position(random.normal(), random.normal(), random.normal()) * (rms / std::sqrt(3));
      site.atom->b_iso = 30;
    }
  }

  Refinement refine(const RefinementOptions& options = {},
                    const HardwareOptions& cards = {.device = DeviceChoice::Cpu, .threads = 1}) const {
    const RefinementProblem problem(model, crystal.data, observations, options);
    Hardware hardware(cards);
    const Monitor monitor;
    Scheduler scheduler(
        hardware, JobKind::Tasks, [&](const Device&) { return JobSizes{.engine = problem.bytes()}; },
        monitor);
    Refinement result = problem.refine(scheduler, monitor);
    for (const CardUse& card : scheduler.plans().back().cards)
      CHECK(card.peak_bytes <= card.plan.planned_bytes);
    return result;
  }

  SimulatedCrystal crystal;
  gemmi::Structure model;
  Observations observations;
};

double rms_distance(const gemmi::Structure& a, const gemmi::Structure& b) {
  const std::vector<refine::Site> from = refine::sites_of(a), to = refine::sites_of(b);
  double sum = 0;
  for (std::size_t i = 0; i < from.size(); ++i)
    sum += gemmi::Vec3(from[i].x - to[i].x, from[i].y - to[i].y, from[i].z - to[i].z).length_sq();
  return std::sqrt(sum / from.size());
}

bool same_bytes(const Refinement& a, const Refinement& b) {
  const std::vector<refine::Site> first = refine::sites_of(*a.structure),
                                  second = refine::sites_of(*b.structure);
  return std::ranges::equal(std::as_bytes(std::span(first)), std::as_bytes(std::span(second))) &&
         std::ranges::equal(a.cycles, b.cycles, {}, &RefinementCycle::r_work, &RefinementCycle::r_work);
}

TEST_CASE("a crystal shaken by 0.5 Å returns to within 0.1 Å") {
  Case shaken(GENERATE("P 21 21 21", "C 1 2 1"));
  shaken.shake(0.5);
  REQUIRE(rms_distance(shaken.model, *shaken.crystal.structure) == Approx(0.5).margin(0.03));
  const Refinement result = shaken.refine();
  CHECK(rms_distance(*result.structure, *shaken.crystal.structure) < 0.1);
  CHECK(*result.cycles.back().r_free < 0.1);
  CHECK(result.cycles.back().geometry.bond_rms_z < 1.3);
}

TEST_CASE("a thorough refinement mends rotamers that a standard one cannot") {
  Case twisted;
  for (gemmi::Residue& residue : twisted.model.models[0].chains[0].residues) {
    if (residue.atoms.size() < 8 || *residue.seqid.num % 3 != 0) continue;
    const gemmi::Position beta = residue.atoms[4].pos;
    const gemmi::Vec3 axis = (beta - residue.get_ca()->pos).normalized();
    for (gemmi::Atom& atom : std::span(residue.atoms).subspan(5))
      atom.pos = beta + gemmi::Position(gemmi::rotate_about_axis(atom.pos - beta, axis, gemmi::rad(120)));
  }
  const Refinement standard = twisted.refine();
  const Refinement thorough = twisted.refine({.thorough = true});
  CHECK(std::ranges::count(standard.cycles, CycleKind::Rebuild, &RefinementCycle::kind) == 0);
  CHECK(std::ranges::count(thorough.cycles, CycleKind::Rebuild, &RefinementCycle::kind) > 0);
  CHECK(*thorough.cycles.back().r_free < *standard.cycles.back().r_free - 0.02);
  CHECK(*thorough.cycles.back().r_free < 0.1);
  CHECK(
      same_bytes(thorough, twisted.refine({.thorough = true}, {.device = DeviceChoice::Cpu, .threads = 3})));
}

TEST_CASE("refinement never ends with a worse R-free") {
  Case misled("P 21 21 21", 2.5);
  // The free set is the model's own, and the working set is another model's.
  const SimulatedCrystal other = simulate_crystal(
      {.seed = 2,
       .components = {{.residues = 30}},
       .cell = std::array{misled.model.cell.a, misled.model.cell.b, misled.model.cell.c, 90., 90., 90.},
       .d_min = 2.5});
  std::vector<Reflection>& reflections = misled.crystal.data.reflections;
  REQUIRE(other.data.reflections.size() == reflections.size());
  for (std::size_t i = 0; i < reflections.size(); ++i)
    if (reflections[i].flag != FreeFlag::Free) reflections[i].mean = other.data.reflections[i].mean;
  ThreadPool threads(1);
  misled.observations = prepare_observations(misled.crystal.data, threads);

  const Refinement result = misled.refine();
  CHECK(*result.cycles.back().r_free <= *result.cycles.front().r_free);
  if (result.cycles.size() == 1) CHECK(rms_distance(*result.structure, misled.model) == 0);
}

TEST_CASE("refinement keeps to the cycles asked for") {
  Case shaken("P 21 21 21", 2.5);
  // Far enough that every cycle gains, and none is dropped from the end.
  shaken.shake(0.8);
  const Refinement result = shaken.refine({.jelly_cycles = 2, .restrained_cycles = 3});
  CHECK(result.cycles.front().kind == CycleKind::Start);
  CHECK(std::ranges::count(result.cycles, CycleKind::Jelly, &RefinementCycle::kind) == 2);
  CHECK(std::ranges::count(result.cycles, CycleKind::Restrained, &RefinementCycle::kind) == 3);
  CHECK(shaken.refine({.jelly_cycles = 0, .restrained_cycles = 0}).cycles.size() == 1);
}

TEST_CASE("ANISOU keeps its shape, and hydrogens and empty sites stay on their residues") {
  Case odd("P 21 21 21", 2.5);
  odd.shake(0.2);
  std::vector<gemmi::Atom>& atoms = odd.model.models[0].chains[0].residues[5].atoms;
  atoms[1].aniso = {0.2F, 0.5F, 0.3F, 0.1F, -0.05F, 0.12F};
  atoms[3].occ = 0;
  atoms.push_back({.name = "H", .element = gemmi::El::H, .pos = atoms[0].pos + gemmi::Position(0, 0, 1)});
  const Refinement result = odd.refine({.jelly_cycles = 0, .restrained_cycles = 6});
  const std::vector<gemmi::Atom>& refined = result.structure->models[0].chains[0].residues[5].atoms;
  CHECK(refined[1].aniso.u22 / refined[1].aniso.u11 == Approx(2.5));
  CHECK(refined[1].b_eq() == Approx(refined[1].b_iso));
  CHECK(refined[3].pos.dist(refined[2].pos) == Approx(1.23).margin(0.03));
  CHECK(refined.back().pos.dist(refined[0].pos) == Approx(1).margin(0.01));
}

TEST_CASE("two waters in one place do not stop a refinement") {
  Case doubled("P 21 21 21", 2.5);
  doubled.shake(0.3);
  gemmi::Chain waters("W");
  for (const int number : {1, 2}) {
    gemmi::Residue& water = waters.residues.emplace_back(gemmi::ResidueId{{number, ' '}, "", "HOH"});
    water.atoms.push_back({.name = "O", .element = gemmi::El::O, .pos = {3, 4, 5}, .b_iso = 80});
  }
  doubled.model.models[0].chains.push_back(waters);
  const Refinement result = doubled.refine();
  CHECK(result.cycles.back().r_work < result.cycles.front().r_work / 2);
}

TEST_CASE("a disulfide that was found gets a record, once") {
  Case bridged("P 21 21 21", 2.5);
  bridged.shake(0.2);
  gemmi::Chain& chain = bridged.model.models[0].chains.emplace_back("Z");
  for (const int n : {1, 3}) {
    gemmi::Residue& residue = chain.residues.emplace_back(gemmi::ResidueId{{n, ' '}, "", "CYS"});
    const gemmi::Position cb = n == 1 ? gemmi::Position(4.6, 6.75, 5) : gemmi::Position(7.4, 5, 6.75);
    residue.atoms = {{.name = "SG", .element = gemmi::El::S, .pos = {4.0 + n, 5, 5}, .occ = 0},
                     {.name = "CB", .element = gemmi::El::C, .pos = cb, .occ = 0}};
  }
  const RefinementOptions options{.jelly_cycles = 0, .restrained_cycles = 4};
  const std::vector<gemmi::Connection> records = bridged.refine(options).structure->connections;
  REQUIRE(records.size() == 1);
  CHECK(records[0].type == gemmi::Connection::Disulf);
  CHECK(records[0].partner1.str() == "Z/CYS 1/SG");
  CHECK(records[0].partner2.str() == "Z/CYS 3/SG");
  bridged.model.connections = records;
  CHECK(bridged.refine(options).structure->connections.size() == 1);
}

TEST_CASE("a free set of a few reflections gets a note") {
  Case few("P 21 21 21", 2.5);
  few.shake(0.3);
  const auto is_noted = [&] {
    const Refinement result = few.refine({.jelly_cycles = 0, .restrained_cycles = 4});
    return std::ranges::any_of(result.notes,
                               [](const std::string& note) { return note.starts_with("R-free may"); });
  };
  CHECK_FALSE(is_noted());
  int free = 0;
  for (Reflection& reflection : few.crystal.data.reflections) {
    if (reflection.flag == FreeFlag::Free && ++free % 3 != 0) reflection.flag = FreeFlag::Work;
  }
  CHECK(is_noted());
}

void check_same_bytes(const std::vector<HardwareOptions>& others) {
  const double twin_fraction = GENERATE(0.0, 0.3);
  Case shaken("P 31 2 1", 2.8, twin_fraction);
  shaken.shake(0.3);
  RefinementOptions options{.jelly_cycles = 3, .restrained_cycles = 4};
  if (twin_fraction > 0) options.twin = {{shaken.observations.statistics.twinning.laws.at(0), twin_fraction}};
  const Refinement expected = shaken.refine(options);
  REQUIRE(expected.cycles.size() > 4);
  for (const HardwareOptions& cards : others) CHECK(same_bytes(shaken.refine(options, cards), expected));
}

TEST_CASE("refinement has the same bytes on any threads and cards, and after a fault") {
  check_same_bytes(
      {{.device = DeviceChoice::Cpu, .threads = 3, .instruction_set = "scalar"},
       {.device = DeviceChoice::Cpu, .threads = 4, .virtual_cards = {0, 0, 0, 0}},
       {.device = DeviceChoice::Cpu, .threads = 2, .virtual_cards = {0, 0}, .faults = "fail:0@3"}});
}

TEST_CASE("refinement has the CPU's bytes on a GPU", "[gpu]") {
  test::gpus();
  check_same_bytes(
      {{.device = DeviceChoice::Gpu}, {.device = DeviceChoice::Gpu, .virtual_cards = {0, 0, 0}}});
}

}  // namespace
}  // namespace sixfold
