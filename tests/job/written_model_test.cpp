// The written model is the user's model, moved. Both files are read with gemmi alone.
#include <algorithm>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/align.hpp>
#include <gemmi/mmcif.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/qcp.hpp>
#include <gemmi/read_cif.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>

#include "crystal_case.hpp"
#include "sixfold/core/random.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

using gemmi::cat;

gemmi::Atom& add_atom(gemmi::Residue& residue, const char* name, const char* element, gemmi::Position at) {
  gemmi::Atom& atom = residue.atoms.emplace_back();
  atom.name = name;
  atom.element = gemmi::Element(element);
  atom.pos = at;
  atom.b_iso = 30;
  return atom;
}

gemmi::Residue& add_hetero(gemmi::Chain& chain, const char* name, int number) {
  gemmi::Residue& residue = chain.residues.emplace_back(gemmi::ResidueId{{number, ' '}, "", name});
  residue.het_flag = 'H';
  residue.entity_type = residue.is_water() ? gemmi::EntityType::Water : gemmi::EntityType::NonPolymer;
  return residue;
}

void vary_atoms(gemmi::Residue& residue, Random& random) {
  for (gemmi::Atom& atom : residue.atoms) {
    atom.b_iso = static_cast<float>(random.uniform(20, 45));
    if (random.below(20) == 0) atom.charge = static_cast<signed char>(random.below(2) == 0 ? -1 : 2);
    if (random.below(30) == 0 && atom.name != "CA") atom.occ = random.below(2) == 0 ? 0 : 0.75F;
    if (random.below(4) != 0) continue;
    const auto u = static_cast<float>(atom.b_iso / gemmi::u_to_b());
    atom.aniso = {u + 0.06F, u - 0.02F, u - 0.04F, 0.03F, -0.02F, 0.01F};
  }
  if (random.below(8) != 0) return;
  gemmi::Atom& first = residue.atoms.back();
  first.altloc = 'A';
  first.occ = 0.6F;
  gemmi::Atom second = first;
  second.altloc = 'B';
  second.occ = 0.4F;
  second.pos.x += 0.5;
  residue.atoms.push_back(second);
}

void add_link(gemmi::Structure& structure, gemmi::Connection::Type type, const gemmi::AtomAddress& first,
              const gemmi::AtomAddress& second, gemmi::Asu asu = gemmi::Asu::Same) {
  structure.connections.push_back({cat("bond", structure.connections.size()), "", type, asu, first, second});
}

/// Gives a polymer of 40 residues or more every kind of field and record.
void embellish(gemmi::Structure& structure, gemmi::Chain& chain, Random& random) {
  using Link = gemmi::Connection;
  std::vector<gemmi::Residue>& residues = chain.residues;
  const std::size_t length = residues.size();
  const auto at = [&](std::size_t n, const char* atom = "") {
    return gemmi::AtomAddress(chain.name, residues[n], atom);
  };
  const auto ca = [&](std::size_t n) { return residues[n].get_ca()->pos; };
  int number = static_cast<int>(random.below(40)) - 10;
  for (std::size_t n = 0; n < length; ++n) {
    residues[n].seqid = n == 12 ? gemmi::SeqId(number, 'A') : gemmi::SeqId(++number, ' ');
    vary_atoms(residues[n], random);
  }
  const std::size_t cys = 2 + random.below(5);
  const gemmi::Position middle((ca(cys) + ca(cys + 3)) / 2);
  for (const std::size_t n : {cys, cys + 3}) {
    residues[n].name = "CYS";
    std::erase_if(residues[n].atoms, [](const gemmi::Atom& atom) { return atom.name == "SG"; });
    add_atom(residues[n], "SG", "S", middle + gemmi::Position(n == cys ? 1 : -1, 0, 0));
  }
  residues[20].name = "MSE";
  residues[20].het_flag = 'H';
  add_atom(residues[20], "SE", "Se", ca(20) + gemmi::Position(0, 3, 0));
  add_link(structure, Link::Disulf, at(cys, "SG"), at(cys + 3, "SG"));
  add_link(structure, Link::Covale, at(19, "C"), at(20, "N"));
  structure.mod_residues.push_back({chain.name, residues[20], "MET", "", "SELENOMETHIONINE"});
  structure.cispeps.push_back({at(30), at(31), 1, '\0', 4.5});
  structure.helices.push_back({at(12), at(18), gemmi::Helix::R310, 7});
  structure.sheets.emplace_back("S" + chain.name).strands = {
      {at(22), at(26), {}, {}, 0, "1"}, {at(33), at(37), at(35, "N"), at(24, "O"), -1, "2"}};

  gemmi::Entity& entity = structure.entities.emplace_back(chain.name);
  entity.entity_type = gemmi::EntityType::Polymer;
  entity.full_sequence = {"TRP", "TRP", "TRP"};
  for (const gemmi::Residue& residue : residues) entity.full_sequence.push_back(residue.name);

  const gemmi::Position site = ca(8) + gemmi::Position(0, 0, 2.2);
  add_atom(add_hetero(chain, "ZN", 301), "ZN", "Zn", site).charge = 2;
  add_link(structure, Link::MetalC, at(8, "CA"), at(length, "ZN"));
  if (structure.cell.is_crystal()) {
    const gemmi::UnitCell& cell = structure.cell;
    const gemmi::Position mate = cell.orthogonalize(cell.images[0].apply(cell.fractionalize(ca(38))));
    const gemmi::Position beside =
        cell.find_nearest_pbc_position(ca(38), mate, 0) + gemmi::Position(2.2, 0, 0);
    add_atom(add_hetero(chain, "MG", 302), "MG", "Mg", beside);
    add_link(structure, Link::MetalC, at(38, "CA"), at(length + 1, "MG"), gemmi::Asu::Different);
  }
  gemmi::Residue& water = add_hetero(chain, "HOH", 401);
  add_atom(water, "O", "O", site + gemmi::Position(2, 0, 0));
  add_atom(water, "H1", "H", site + gemmi::Position(3, 0, 0));
  for (gemmi::Residue& residue : residues) residue.segment = "SEG" + chain.name;
}

std::filesystem::path write_embellished(const CrystalCase& job, gemmi::Structure structure,
                                        std::uint64_t seed, const std::string& name) {
  Random random(seed);
  structure.entities.clear();
  structure.setup_cell_images();
  for (gemmi::Chain& chain : structure.models[0].chains) embellish(structure, chain, random);
  gemmi::clear_label_seq_id(structure);
  gemmi::assign_subchains(structure, true);
  gemmi::ensure_entities(structure);
  gemmi::assign_label_seq_id(structure, false);
  gemmi::assign_serial_numbers(structure, true);
  if (name.ends_with(".cif")) {
    gemmi::process_addresses(structure,
                             [](gemmi::AtomAddress& a) { a.res_id.segment = "SEG" + a.chain_name; });
    std::ostringstream text;
    gemmi::cif::write_cif_to_stream(text, gemmi::make_mmcif_document(structure));
    return job.folder.write(name, text.str());
  }
  for (const gemmi::Connection& link : structure.connections) {
    if (link.asu != gemmi::Asu::Same) continue;
    structure.add_conect(structure.models[0].find_cra(link.partner1, true).atom->serial,
                         structure.models[0].find_cra(link.partner2, true).atom->serial, 1);
  }
  return job.folder.write(name,
                          gemmi::make_pdb_string(structure, {.cryst1_record = structure.cell.is_crystal(),
                                                             .conect_records = true,
                                                             .preserve_serial = true}));
}

gemmi::Structure read_either(const std::filesystem::path& path) {
  gemmi::Structure structure =
      path.extension() == ".cif" ? gemmi::make_structure(gemmi::read_cif_gz(path.string())) : read_pdb(path);
  structure.merge_chain_parts();
  gemmi::setup_entities(structure);
  return structure;
}

/// All that a file says of one chain, but for its name, coordinates and B. Some of it only a PDB file can
/// hold.
std::vector<std::string> facts_of(const gemmi::Structure& structure, const std::string& name, bool both_pdb) {
  const gemmi::Model& model = structure.models[0];
  const gemmi::Chain& chain = *model.find_chain(name);
  std::vector<std::string> facts = structure.get_entity_of(chain.get_polymer())->full_sequence;
  std::map<int, std::string> by_serial;
  for (const gemmi::Residue& residue : chain.residues) {
    for (const gemmi::Atom& atom : residue.atoms) {
      by_serial[atom.serial] = cat(residue.str(), atom.name, atom.altloc_or('.'));
      facts.push_back(cat(by_serial[atom.serial], ' ', residue.het_flag, ' ', atom.element.name(), ' ',
                          int{atom.charge}, ' ', static_cast<int>(std::lround(100 * atom.occ)),
                          atom.aniso.nonzero() ? " U " : " ", both_pdb ? residue.segment : ""));
    }
  }
  const auto add = [&](const std::string& kind, const gemmi::AtomAddress& a, const gemmi::AtomAddress& b) {
    if (a.chain_name != name || model.find_cra(a, true).residue == nullptr ||
        model.find_cra(b, true).residue == nullptr)
      return;
    facts.push_back(cat(kind, ' ', a.res_id.str(), a.atom_name, ' ', b.res_id.str(), b.atom_name,
                        b.chain_name == name ? "" : " of another chain"));
  };
  for (const gemmi::Connection& link : structure.connections)
    add(cat("link ", int{link.type}, link.asu == gemmi::Asu::Different ? " mate" : ""), link.partner1,
        link.partner2);
  for (const gemmi::CisPep& cis : structure.cispeps) add("cis", cis.partner_c, cis.partner_n);
  for (const gemmi::Helix& helix : structure.helices)
    add(cat("helix ", int{helix.pdb_helix_class}, ' ', helix.length), helix.start, helix.end);
  for (const gemmi::Sheet& sheet : structure.sheets) {
    for (const gemmi::Sheet::Strand& strand : sheet.strands) {
      add(cat("strand ", strand.sense), strand.start, strand.end);
      add("register", strand.hbond_atom1, strand.hbond_atom2);
    }
  }
  for (const gemmi::ModRes& modified : structure.mod_residues) {
    if (modified.chain_name == name)
      facts.push_back(cat("modres ", modified.res_id.str(), modified.parent_comp_id, modified.details));
  }
  for (const auto& [serial, partners] : structure.conect_map) {
    for (const int partner : partners) {
      if (both_pdb && by_serial.contains(serial) && by_serial.contains(partner))
        facts.push_back(cat("conect ", by_serial[serial], by_serial[partner]));
    }
  }
  std::ranges::sort(facts);
  return facts;
}

/// The polymer moved as one body, with its ellipsoids.
void check_moved_rigidly(const gemmi::Chain& given, const gemmi::Chain& written) {
  std::vector<const gemmi::Atom*> atoms[2];
  std::vector<gemmi::Position> positions[2];
  for (const int side : {0, 1}) {
    for (const gemmi::Residue& residue : (side == 0 ? given : written).get_polymer()) {
      for (const gemmi::Atom& atom : residue.atoms) {
        atoms[side].push_back(&atom);
        positions[side].push_back(atom.pos);
      }
    }
  }
  REQUIRE(atoms[0].size() == atoms[1].size());
  const gemmi::SupResult fit =
      gemmi::superpose_positions(positions[1].data(), positions[0].data(), atoms[0].size(), nullptr);
  CHECK(fit.rmsd < 0.002);
  const double shift = atoms[1][0]->b_iso - atoms[0][0]->b_iso;
  double worst_b = 0;
  double worst_u = 0;
  for (std::size_t n = 0; n < atoms[0].size(); ++n) {
    worst_b = std::max(worst_b, std::abs(atoms[1][n]->b_iso - atoms[0][n]->b_iso - shift));
    if (!atoms[0][n]->aniso.nonzero()) continue;
    const auto expected =
        atoms[0][n]->aniso.transformed_by<double>(fit.transform.mat).added_kI(shift / gemmi::u_to_b());
    for (int i = 0; i < 6; ++i)
      worst_u =
          std::max(worst_u, std::abs(expected.elements_pdb()[i] - atoms[1][n]->aniso.elements_pdb()[i]));
  }
  CHECK(worst_b < 0.025);
  CHECK(worst_u < 5e-4);
}

/// Each atom's entity and subchain are declared, and each polymer residue has its own place in a sequence.
void check_pdbx(const std::filesystem::path& path) {
  gemmi::cif::Block block = gemmi::read_cif_gz(path.string()).sole_block();
  std::set<std::string> declared;
  for (const auto row : block.find("_entity.", {"id", "type"}))
    CHECK(declared.insert(row[0] + row[1]).second);
  for (const auto row : block.find("_struct_asym.", {"id", "entity_id"}))
    declared.insert(row[0] + "/" + row[1]);
  for (const auto row : block.find("_entity_poly_seq.", {"entity_id", "num", "mon_id"}))
    declared.insert(row[0] + "/" + row[1] + row[2]);
  std::map<std::string, std::string> numbers;
  int faults = 0;
  for (const auto row : block.find("_atom_site.", {"label_asym_id", "label_entity_id", "label_seq_id",
                                                   "label_comp_id", "auth_seq_id"})) {
    faults += !declared.contains(row[0] + "/" + row[1]);
    if (declared.contains(row[1] + "polymer")) {
      faults += !declared.contains(row[1] + "/" + row[2] + row[3]);
      faults += numbers.emplace(row[0] + "/" + row[2], row[4]).first->second != row[4];
    } else {
      faults += row[2] != ".";
    }
  }
  CHECK_FALSE(numbers.empty());
  CHECK(faults == 0);
  for (const char* tag : {"_struct_conn.id", "_struct_sheet.id", "_struct_conf.id"}) {
    gemmi::cif::Column ids = block.find_values(tag);
    CHECK(std::ssize(std::set<std::string>(ids.begin(), ids.end())) == ids.length());
  }
}

enum class Kept { Everything, Polymer, PolymerInParts };

void check_copy(const CrystalCase& job, const std::filesystem::path& input, const PlacedCopy& copy,
                Kept kept) {
  gemmi::Structure given = read_either(input);
  if (kept != Kept::Everything) gemmi::remove_ligands_and_waters(given);
  REQUIRE(copy.chains.size() == given.models[0].chains.size());
  for (const std::string suffix : {".pdb", ".cif"}) {
    CAPTURE(suffix);
    const gemmi::Structure written = read_either(job.output("_model" + suffix));
    const bool both_pdb = suffix == ".pdb" && input.extension() == ".pdb";
    for (std::size_t n = 0; n < copy.chains.size(); ++n) {
      const gemmi::Chain& chain = given.models[0].chains[n];
      const std::vector<std::string> before = facts_of(given, chain.name, both_pdb);
      const std::vector<std::string> after = facts_of(written, copy.chains[n], both_pdb);
      for (const char* kind : {"link 0", "link 1", "cis", "helix", "strand -1", "register", "modres"}) {
        CAPTURE(kind);
        REQUIRE(any_contains(before, kind));
      }
      std::vector<std::string> changed;
      std::ranges::set_symmetric_difference(before, after, std::back_inserter(changed));
      CAPTURE(changed);
      CHECK(changed.empty());
      if (kept != Kept::PolymerInParts)
        check_moved_rigidly(chain, *written.models[0].find_chain(copy.chains[n]));
    }
  }
  check_pdbx(job.output("_model.cif"));
}

}  // namespace

TEST_CASE("a validated model is written with every field and record that it had") {
  const auto [seed, group, copies] = GENERATE(table<int, std::string, int>(
      {{1, "P 21 21 21", 1}, {2, "P 1 21 1", 2}, {3, "P 41", 1}, {4, "C 1 2 1", 2}}));
  SimulationRecipe recipe = small_recipe(group, {{.residues = 45, .copies = copies, .model_error = 0.2}});
  recipe.seed = seed;
  CrystalCase job(recipe);
  job.request.settings.task = Task::Validate;
  for (const char* name : {"given.pdb", "given.cif"}) {
    CAPTURE(seed, name);
    job.request.models = {{write_embellished(job, *job.crystal.placed_model, seed, name)}};
    const Result result = job.run();
    REQUIRE(result.verdict == Verdict::Solved);
    check_copy(job, job.folder / name, result.copies.at(0), Kept::Everything);
    CHECK(any_contains(facts_of(job.written_model(), "A", false), " mate"));
  }
}

TEST_CASE("each copy that a search places has the records, under its own name") {
  const std::string name = GENERATE("given.pdb", "given.cif");
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 45, .copies = 2, .model_error = 0.2}}));
  job.request.models[0].file = write_embellished(job, *job.crystal.search_models[0], 5, name);
  gemmi::Structure half = *job.crystal.placed_model;
  half.models[0].chains.pop_back();
  if (GENERATE(false, true)) {
    job.request.fixed = write_embellished(job, half, 6, "fixed_" + name);
    job.request.models[0].settings.copies = 1;
  }
  const Result result = job.run();
  REQUIRE(result.copies.size() == 2);
  for (const PlacedCopy& copy : result.copies)
    check_copy(job, job.folder / copy.model, copy, copy.fixed ? Kept::Everything : Kept::Polymer);
}

TEST_CASE("domains that were placed apart keep the records of their chain") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 120, .model_error = 0.2, .hinge_deg = 15}}));
  job.request.models[0].file = write_embellished(job, *job.crystal.search_models[0], 7, "given.pdb");
  const Result result = job.run();
  REQUIRE_FALSE(result.copies.empty());
  REQUIRE_FALSE(result.copies[0].parts.empty());
  check_copy(job, job.folder / "given.pdb", result.copies[0], Kept::PolymerInParts);
}

TEST_CASE("both model files give the R factors and resolution, and a model with no sequence is valid PDBx") {
  CrystalCase job(small_recipe());
  gemmi::Structure model = *job.crystal.placed_model;
  gemmi::clear_sequences(model);
  job.use_model(model, Task::Validate);
  const Result result = job.run();
  const ModelFit& fit = result.fit.value();
  double d_min = HUGE_VAL;
  for (const Reflection& reflection : job.crystal.data.reflections)
    d_min = std::min(d_min, job.crystal.data.cell.calculate_d(reflection.hkl));
  for (const char* suffix : {"_model.pdb", "_model.cif"}) {
    const gemmi::Structure written = read_either(job.output(suffix));
    REQUIRE(written.meta.refinement.size() == 1);
    CHECK(std::abs(written.meta.refinement[0].r_work - fit.r_work.value()) < 1e-4);
    CHECK(std::abs(written.meta.refinement[0].r_free - fit.r_free.value()) < 1e-4);
    CHECK(std::abs(written.resolution - d_min) < 0.006);
  }
  CHECK_FALSE(contains(read_file(job.output("_model.pdb")), "SEQRES"));
  check_pdbx(job.output("_model.cif"));
}

TEST_CASE("a warning says why no PDB file is written") {
  CrystalCase job(small_recipe());
  gemmi::Structure model = *job.crystal.placed_model;
  gemmi::Chain& chain = model.models[0].chains[0];
  const gemmi::Position site = chain.residues[0].atoms[0].pos + gemmi::Position(3, 0, 0);
  add_atom(add_hetero(chain, "A1LXK", 301), "C1", "C", site);
  gemmi::assign_subchains(model, true);
  std::ostringstream text;
  gemmi::cif::write_cif_to_stream(text, gemmi::make_mmcif_document(model));
  job.request.settings.task = Task::Validate;
  job.request.models = {{job.folder.write("long.cif", text.str())}};
  CHECK(any_contains(warnings_of(job.run()), "cannot hold the residue name A1LXK"));
  CHECK_FALSE(std::filesystem::exists(job.output("_model.pdb")));
  CHECK(contains(read_file(job.output("_model.cif")), "A1LXK"));
}
