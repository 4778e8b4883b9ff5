// Space groups, origins, contents, indexings and free flags.
#include "sixfold/crystal/symmetry.hpp"

#include <algorithm>
#include <complex>
#include <map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal/wilson_data.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/contents.hpp"
#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/crystal/indexing.hpp"

using namespace sixfold;
using namespace sixfold::test;
using gemmi::Miller;
using gemmi::Op;
using gemmi::UnitCell;
using gemmi::Vec3;

namespace {

const gemmi::SpaceGroup& named(const std::string& name) { return gemmi::get_spacegroup_by_name(name); }

std::vector<const gemmi::SpaceGroup*> chiral_groups() {
  std::vector<const gemmi::SpaceGroup*> groups;
  for (int number = 1; number <= 230; ++number) {
    const gemmi::SpaceGroup& group = gemmi::get_spacegroup_reference_setting(number);
    if (group.is_sohncke()) groups.push_back(&group);
  }
  return groups;
}

/// The intensity of a few anomalous point atoms, moved by `shift`.
double intensity(const gemmi::GroupOps& ops, const Miller& hkl, const Vec3& shift = {},
                 const gemmi::Mat33& to_basis = {}) {
  Random random(7);
  std::complex<double> sum;
  for (int atom = 0; atom < 3; ++atom) {
    const Vec3 x = to_basis.multiply(Vec3{random.uniform(), random.uniform(), random.uniform()}) + shift;
    for (const Op op : ops) {
      const auto [u, v, w] = op.apply_to_xyz({x.x, x.y, x.z});
      sum += std::polar(1.0, atom * 0.3 + 2 * gemmi::pi() * (hkl[0] * u + hkl[1] * v + hkl[2] * w));
    }
  }
  return std::norm(sum / static_cast<double>(ops.order()));
}

bool keeps_intensities(const gemmi::GroupOps& ops, const Vec3& shift) {
  for (const Miller hkl : {Miller{1, 3, 5},
                           {2, 1, 1},
                           {1, 2, 3},
                           {3, 1, 2},
                           {2, 4, 6},
                           {3, 1, 1},
                           {4, 2, 1},
                           {1, 4, 3},
                           {5, 2, 3},
                           {2, 3, 4},
                           {5, 3, 2},
                           {4, 6, 2}}) {
    if (std::abs(intensity(ops, hkl, shift) - intensity(ops, hkl)) > 1e-9) return false;
  }
  return true;
}

bool is_listed(const AllowedOrigins& origins, const Vec3& shift) {
  if (origins.polar_directions.size() == 3) return true;
  const Vec3 polar = origins.polar_directions.empty() ? Vec3() : Vec3(origins.polar_directions[0]);
  for (const gemmi::Fractional& origin : origins.shifts) {
    for (int step = 0; step < 12; ++step) {
      if (gemmi::Fractional(shift - origin + polar * (step / 12.0)).wrap_to_zero().length() < 1e-9)
        return true;
    }
  }
  return false;
}

struct Form {
  std::string group;
  UnitCell cell;
};

std::vector<Indexing> indexings(const Form& data, const Form& target) {
  return find_indexings(data.cell, named(data.group), target.cell, named(target.group));
}

std::vector<std::string> names(const std::vector<Indexing>& found) {
  std::vector<std::string> result(found.size());
  std::ranges::transform(found, result.begin(), &Indexing::name);
  return result;
}

std::size_t count_free(const ReflectionData& data) {
  return std::ranges::count(data.reflections, FreeFlag::Free, &Reflection::flag);
}

const Reflection* find(const ReflectionData& data, const Miller& any) {
  const Miller hkl = gemmi::ReciprocalAsu(data.space_group).to_asu(any, data.space_group->operations()).first;
  const auto match = std::ranges::lower_bound(data.reflections, hkl, {}, &Reflection::hkl);
  return match != data.reflections.end() && match->hkl == hkl ? &*match : nullptr;
}

/// Whether each reflection has the flag of its image under `op` in `other`, where there is one.
bool flags_agree(const ReflectionData& data, const ReflectionData& other, const Op& op = Op::identity()) {
  return std::ranges::all_of(data.reflections, [&](const Reflection& one) {
    const Reflection* mate = find(other, op.apply_to_hkl(one.hkl));
    return one.flag != FreeFlag::Unassigned && (mate == nullptr || mate->flag == one.flag);
  });
}

}  // namespace

TEST_CASE("Candidate groups are those with the same rotations and centring") {
  const std::map<std::string, std::size_t> counts{
      {"P 1 2 1", 2}, {"P 2 2 2", 8}, {"C 2 2 2", 2}, {"I 2 2 2", 2}, {"P 4", 4},     {"I 4", 2},
      {"P 4 2 2", 8}, {"I 4 2 2", 2}, {"P 3", 3},     {"P 3 1 2", 3}, {"P 3 2 1", 3}, {"P 6", 6},
      {"P 6 2 2", 6}, {"P 2 3", 2},   {"I 2 3", 2},   {"P 4 3 2", 4}, {"F 4 3 2", 2}, {"I 4 3 2", 2}};
  REQUIRE(chiral_groups().size() == 65);
  int enantiomorphs = 0;
  for (const gemmi::SpaceGroup* group : chiral_groups()) {
    CAPTURE(group->xhm());
    const std::string plain = gemmi::find_spacegroup_by_ops(group->operations().derive_symmorphic())->xhm();
    const auto all = candidate_space_groups(*group, SpaceGroupChoice::All);
    CHECK(all.size() == (counts.contains(plain) ? counts.at(plain) : 1));
    CHECK(all[0] == group);
    for (const gemmi::SpaceGroup* other : all) {
      CHECK(std::ranges::equal(primitive_operators(*other), primitive_operators(*group), {}, &Op::rot,
                               &Op::rot));
    }
    CHECK(candidate_space_groups(*group, SpaceGroupChoice::None).size() == 1);
    const auto hands = candidate_space_groups(*group, SpaceGroupChoice::Hand);
    if (hands.size() == 2 && hands[1] != group && std::ranges::count(all, hands[1]) == 1) ++enantiomorphs;
  }
  CHECK(enantiomorphs == 22);
  CHECK(candidate_space_groups(named("I 1 2 1"), SpaceGroupChoice::All).size() == 1);
}

TEST_CASE("Allowed origins are exactly the shifts that keep the intensities") {
  std::vector<const gemmi::SpaceGroup*> groups = chiral_groups();
  for (const char* name : {"I 1 2 1", "R 3:R", "R 3 2:R", "P 1 1 21", "P 21 2 21"})
    groups.push_back(&named(name));
  for (const gemmi::SpaceGroup* group : groups) {
    CAPTURE(group->xhm());
    const gemmi::GroupOps ops = group->operations();
    const AllowedOrigins origins = allowed_origins(*group);
    for (const Vec3& direction : origins.polar_directions) CHECK(keeps_intensities(ops, direction * 0.137));
    int wrong = 0;
    for (int n = 0; n < 12 * 12 * 12; ++n) {
      const std::array<int, 3> twelfths{n / 144, n / 12 % 12, n % 12};
      const Vec3 shift = Vec3(twelfths[0], twelfths[1], twelfths[2]) / 12;
      if (keeps_intensities(ops, shift) != is_listed(origins, shift)) ++wrong;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("Tetragonal lysozyme most likely holds one molecule, with 40% solvent") {
  const double volume = asymmetric_unit_volume({79.1, 79.1, 37.9, 90, 90, 90}, named("P 43 21 2"));
  const Mass lysozyme{14300, 0};
  CHECK(std::abs(solvent_share(lysozyme, volume) - 0.405) < 0.005);
  CHECK(solvent_share(lysozyme * 2, volume) < 0);
  CHECK(solvent_share({0, 14300}, volume) > solvent_share(lysozyme, volume));
  CHECK(matthews_log_probability(0.405) > matthews_log_probability(0.7));
}

TEST_CASE("Indexings are the lattice's rotations modulo the point group") {
  using Names = std::vector<std::string>;
  const auto own = [](const Form& form) { return names(indexings(form, form)); };
  const UnitCell hexagonal(60, 60, 95, 90, 90, 120);
  CHECK(own({"P 63", hexagonal}) == Names{"h,k,l", "k,h,-l"});
  CHECK(own({"P 31", hexagonal}).size() == 4);
  CHECK(own({"P 32 2 1", hexagonal}).size() == 2);
  CHECK(own({"R 3:H", hexagonal}).size() == 2);
  CHECK(own({"P 61 2 2", hexagonal}).size() == 1);
  CHECK(own({"I 21 3", {80, 80, 80, 90, 90, 90}}).size() == 2);
  CHECK(own({"P 1", {80, 80, 80, 90, 90, 90}}).size() == 24);
  CHECK(own({"P 21 21 21", {50, 60, 70, 90, 90, 90}}).size() == 1);
  CHECK(own({"P 21 21 21", {50, 51, 70, 90, 90, 90}}) == Names{"h,k,l", "k,h,-l"});
  CHECK(own({"P 1 21 1", {50, 60, 70, 90, 90.4, 90}}) == Names{"h,k,l", "h,-k,-l"});

  const Form form{"P 21 21 2", {50, 60, 70, 90, 90, 90}};
  CHECK(names(indexings({"P 2 21 21", {70, 50, 60, 90, 90, 90}}, form)) == Names{"k,l,h"});
  CHECK(std::abs(indexings({"P 2 2 2", {51.5, 60, 70, 90, 90, 90}}, form).at(0).cell_mismatch - 0.03) < 1e-6);
  CHECK(indexings({"P 2 2 2", {55, 60, 70, 90, 90, 90}}, form).empty());
  CHECK(indexings({"C 2 2 2", form.cell}, form).empty());
  CHECK(indexings({"P 3 1 2", hexagonal}, {"P 3 2 1", hexagonal}).empty());
}

TEST_CASE("In every setting, a cell's indexings are its twin laws and the identity") {
  Random random(8);
  for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
    if (!group.is_sohncke()) continue;
    CAPTURE(group.xhm());
    // Averaging a random metric over the group gives a cell that obeys it.
    const UnitCell any(random.uniform(30, 200), random.uniform(30, 200), random.uniform(30, 200),
                       random.uniform(70, 110), random.uniform(70, 110), random.uniform(70, 110));
    const std::vector<Op> ops = primitive_operators(group);
    gemmi::SMat33<double> g{};
    for (const Op& op : ops) {
      g = g +
          any.metric_tensor().transformed_by(gemmi::rot_as_mat33(op).transpose()).scaled(1.0 / ops.size());
    }
    const auto angle = [](double dot, double a, double b) {
      return gemmi::deg(std::acos(dot / std::sqrt(a * b)));
    };
    const UnitCell cell(std::sqrt(g.u11), std::sqrt(g.u22), std::sqrt(g.u33), angle(g.u23, g.u22, g.u33),
                        angle(g.u13, g.u11, g.u33), angle(g.u12, g.u11, g.u22));
    const std::vector<Indexing> exact = find_indexings(cell, group, cell, group, 1e-6);
    REQUIRE_FALSE(exact.empty());
    CHECK(exact[0].name() == "h,k,l");
    const std::vector<Op> laws = twin_laws(cell, group);
    const auto is_exact = [&](const Op& law) {
      const Vec3 hkl(3, 5, 7);
      const auto length = [&](const Vec3& h) { return cell.frac.mat.left_multiply(h).length(); };
      return std::abs(length(gemmi::rot_as_mat33(law).left_multiply(hkl)) / length(hkl) - 1) < 1e-7;
    };
    CHECK(std::ranges::count_if(laws, is_exact) + 1 == std::ssize(exact));
    CHECK(std::ranges::is_partitioned(laws, is_exact));
  }
}

TEST_CASE("Reindexed data are those of the same atoms in the new basis, and go back unchanged") {
  // The data's form, the target's group, and a change of basis that gives the target's cell.
  const auto [form, target_name, change] = GENERATE(table<Form, std::string, std::string>({
      {{"P 6", {30, 30, 41, 90, 90, 120}}, "P 6", "k,h,-l"},
      {{"P 2 2 2", {25, 32, 41, 90, 90, 90}}, "P 2 2 2", "l,h,k"},
      {{"C 1 2 1", {52, 25, 31, 90, 124, 90}}, "I 1 2 1", "l,k,-h-l"},
      {{"P 1 2 1", {22, 25, 31, 90, 104, 90}}, "P 1 1 2", "l,h,k"},
      {{"R 3:R", {30, 30, 30, 77, 77, 77}}, "R 3:H", "h-k,k-l,h+k+l"},
      {{"P 1", {20, 24, 29, 80, 100, 105}}, "P 1", "k,h+l,h+k"},
  }));
  CAPTURE(form.group, change);
  const gemmi::SpaceGroup& target = named(target_name);
  ReflectionData data = wilson_data(form.group, form.cell, 3.5, 1).data;
  const gemmi::GroupOps ops = data.space_group->operations();
  const auto mate = [](const Miller& hkl) { return Miller{-hkl[0], -hkl[1], -hkl[2]}; };
  for (Reflection& one : data.reflections) {
    one.plus = {static_cast<float>(intensity(ops, one.hkl)), 1};
    one.minus = {static_cast<float>(intensity(ops, mate(one.hkl))), 1};
  }
  complete_free_flags(data);
  ThreadPool threads(1);
  Observations observations = prepare_observations(data, threads);
  observations.statistics.tncs = TranslationalNcs{{TncsSet{{{0.3, 0.1, 0.2}, {0.1, 0.27, 0.4}}}}};

  UnitCell old_cell = form.cell;
  const UnitCell target_cell = old_cell.changed_basis_backward(gemmi::parse_triplet(change).as_xyz(), false);
  const std::vector<Indexing> found = find_indexings(form.cell, *data.space_group, target_cell, target);
  REQUIRE_FALSE(found.empty());
  for (const Indexing& indexing : found) {
    CHECK(gemmi::parse_triplet(indexing.name()).rot == indexing.op.rot);
    ReflectionData moved = data;
    Observations moved_observations = observations;
    reindex(moved, moved_observations, indexing, target);
    REQUIRE(std::ranges::is_sorted(moved.reflections, {}, &Reflection::hkl));
    CHECK(flags_agree(data, moved, indexing.op));

    const gemmi::Mat33 to_basis = gemmi::rot_as_mat33(indexing.op).inverse();
    const gemmi::GroupOps target_ops = target.operations();
    double worst = 0;
    for (std::size_t i = 0; i < moved.reflections.size(); ++i) {
      const Reflection& one = moved.reflections[i];
      worst = std::max({worst, std::abs(one.plus.value - intensity(target_ops, one.hkl, {}, to_basis)),
                        std::abs(one.minus.value - intensity(target_ops, mate(one.hkl), {}, to_basis)),
                        std::abs(moved_observations.values[i].s2 - moved.cell.calculate_1_d2(one.hkl))});
    }
    CHECK(worst < 1e-5);
    const Miller hkl = indexing.op.apply_to_hkl(data.reflections[40].hkl);
    const auto phase = [](const Miller& h, const Observations& of) {
      return of.statistics.tncs->sets[0].shifts[1].dot(Vec3(h[0], h[1], h[2]));
    };
    CHECK(std::abs(std::remainder(
              phase(hkl, moved_observations) - phase(data.reflections[40].hkl, observations), 1)) < 1e-9);

    reindex(moved, {indexing.op.inverse(), form.cell}, *data.space_group);
    CHECK(
        std::ranges::equal(moved.reflections, data.reflections, [](const Reflection& a, const Reflection& b) {
          return a.hkl == b.hkl && a.mean.value == b.mean.value && a.plus.value == b.plus.value &&
                 a.flag == b.flag;
        }));
  }
}

TEST_CASE("Free flags are created, kept, extended and borrowed") {
  const UnitCell cell(70, 70, 80, 90, 90, 120);
  const ReflectionData unflagged = wilson_data("P 3", cell, 2.6, 1).data;
  const double total = unflagged.reflections.size();
  const Op law = gemmi::parse_triplet("k,h,-l");
  const auto says = [](const std::string& sentence, const char* word) {
    return sentence.find(word) != std::string::npos;
  };

  ReflectionData fresh = unflagged;
  CHECK(says(complete_free_flags(fresh), "new"));
  CHECK(std::abs(count_free(fresh) / total - 0.05) < 0.012);
  CHECK(flags_agree(fresh, fresh, law));
  CHECK(flags_agree(fresh, fresh, gemmi::parse_triplet("-h,-k,l")));

  ReflectionData data = unflagged;
  SECTION("constant flags count as none") {
    for (Reflection& one : data.reflections) one.flag = FreeFlag::Free;
    CHECK(says(complete_free_flags(data), "new"));
    CHECK(flags_agree(data, fresh));
  }
  SECTION("other data of the same form get the same flags") {
    data = wilson_data("P 3", {70.5, 70.5, 79, 90, 90, 120}, 2.4, 1).data;
    complete_free_flags(data);
    CHECK(flags_agree(data, fresh));
  }
  SECTION("flags that stop short are extended at their own share") {
    ReflectionData donor = wilson_data("P 3", cell, 4, 1).data;
    Random random(4);
    for (Reflection& one : donor.reflections)
      one.flag = random.below(7) == 0 ? FreeFlag::Free : FreeFlag::Work;
    data = fresh;
    CHECK(says(complete_free_flags(data, &donor), "extended"));
    CHECK(flags_agree(data, donor));
    CHECK(std::abs(count_free(data) / total - 1.0 / 7) < 0.025);
    const ReflectionData extended = data;
    CHECK(says(complete_free_flags(data), "kept"));
    CHECK(flags_agree(data, extended));
  }
  SECTION("a missing flag follows its twin mate") {
    for (Reflection& one : data.reflections) {
      if (one.hkl[2] >= 0) one.flag = one.hkl[2] % 9 == 0 ? FreeFlag::Free : FreeFlag::Work;
    }
    complete_free_flags(data);
    CHECK(flags_agree(data, data, law));
  }
  SECTION("a donor without flags is refused") {
    CHECK_THROWS_AS(complete_free_flags(data, &unflagged), InputError);
  }
}
