// Subgroups and supergroups, their axes, and data moved between them.
#include "sixfold/crystal/point_groups.hpp"

#include <algorithm>
#include <map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/reciproc.hpp>

#include "sixfold/core/random.hpp"

using namespace sixfold;

namespace {

gemmi::UnitCell cell_that_suits(const gemmi::SpaceGroup& group) {
  switch (group.crystal_system()) {
    case gemmi::CrystalSystem::Triclinic:
      return {31, 38, 47, 97, 104, 111};
    case gemmi::CrystalSystem::Monoclinic:
      return {61, 38, 47, 90, 104, 90};
    case gemmi::CrystalSystem::Orthorhombic:
      return {21, 68, 247, 90, 90, 90};
    case gemmi::CrystalSystem::Tetragonal:
      return {31, 31, 57, 90, 90, 90};
    case gemmi::CrystalSystem::Cubic:
      return {47, 47, 47, 90, 90, 90};
    default:
      return {41, 41, 67, 90, 90, 120};
  }
}

std::vector<std::string> true_subgroups_of(const std::string& name) {
  const gemmi::SpaceGroup& group = *gemmi::find_spacegroup_by_name(name);
  std::vector<std::string> names;
  for (const PointGroupSetting& setting : subgroups_of(cell_that_suits(group), group))
    names.push_back(identify_space_group(setting, operator_transforms(group)).group->short_name());
  std::ranges::sort(names);
  return names;
}

}  // namespace

TEST_CASE("subgroups are those of International Tables, once for each class") {
  using Names = std::vector<std::string>;
  CHECK(true_subgroups_of("P 1").empty());
  CHECK(true_subgroups_of("P 21 21 2") == Names{"P1", "P2", "P21", "P21"});
  CHECK(true_subgroups_of("P 43 21 2") == Names{"C2", "C2221", "P1", "P21", "P21", "P212121", "P43"});
  CHECK(true_subgroups_of("R 3 2:H") == Names{"C2", "H3", "P1"});
  CHECK(true_subgroups_of("P 61 2 2") ==
        Names{"C2", "C2", "C2221", "P1", "P21", "P31", "P3112", "P3121", "P61"});
  CHECK(true_subgroups_of("I 2 3") == Names{"C2", "H3", "I222", "P1"});
  CHECK(true_subgroups_of("I 21 3") == Names{"C2", "H3", "I212121", "P1"});
  CHECK(true_subgroups_of("F 41 3 2") ==
        Names{"C2", "C2", "F222", "F23", "H3", "H32", "I212121", "I41", "I4122", "P1"});
}

TEST_CASE(
    "every subgroup of every chiral group has its own axes, and leads back to the group on any origin") {
  for (int number = 2; number <= 230; ++number) {
    const gemmi::SpaceGroup& group = gemmi::get_spacegroup_reference_setting(number);
    if (!group.is_sohncke()) continue;
    CAPTURE(group.xhm());
    const gemmi::UnitCell cell = cell_that_suits(group);
    const std::vector<PointGroupSetting> subgroups = subgroups_of(cell, group);
    for (const PointGroupSetting& low : subgroups) {
      CAPTURE(low.group->xhm(), low.indexing.name());
      gemmi::UnitCell low_cell = low.indexing.cell;
      CHECK(low_cell.is_compatible_with_spacegroup(low.group));
      CHECK(low.indexing.op.det_rot() > 0);
      CHECK(std::abs(low_cell.volume / low.group->operations().cen_ops.size() *
                         group.operations().cen_ops.size() / cell.volume -
                     1) < 1e-5);
      CHECK(rotations_before(*low.group, low.indexing.op) == low.rotations);
      CHECK(gemmi::parse_triplet(low.indexing.name()).rot == low.indexing.op.rot);
    }

    const PointGroupSetting& low = subgroups.front();
    Random random(number);
    const gemmi::Transform move{gemmi::rot_as_mat33(low.indexing.op).inverse(),
                                {random.uniform(), random.uniform(), random.uniform()}};
    std::vector<gemmi::Transform> operators = operator_transforms(group);
    for (gemmi::Transform& op : operators) op = move.combine(op).combine(move.inverse());
    const std::vector<PointGroupSetting> above = supergroups_of(low.indexing.cell, *low.group);
    const auto high = std::ranges::find(above, rotations_before(group, low.indexing.op.inverse()),
                                        &PointGroupSetting::rotations);
    REQUIRE(high != above.end());
    const IdentifiedGroup found = identify_space_group(*high, operators);
    CHECK(found.group->number == number);
    CHECK(found.misfit < 1e-6);
  }
}

TEST_CASE("expanded data are complete, and each reflection keeps its value, its flag and its hand") {
  const gemmi::SpaceGroup& group =
      *gemmi::find_spacegroup_by_name(GENERATE("P 4 2 2", "R 3 2:H", "F 2 3", "C 2 2 2", "P 6 2 2"));
  ReflectionData data{cell_that_suits(group), &group};
  const auto indices = [](const ReflectionData& d) {
    return gemmi::make_miller_vector(d.cell, d.space_group, 5.01);
  };
  for (const gemmi::Miller& hkl : indices(data)) {
    const auto n = static_cast<float>(data.reflections.size());
    data.reflections.push_back(
        {hkl, {n, 1}, {1, 1}, {-1, 1}, data.reflections.size() % 7 == 0 ? FreeFlag::Free : FreeFlag::Work});
  }
  const gemmi::GroupOps ops = group.operations();
  for (const PointGroupSetting& subgroup : subgroups_of(data.cell, group)) {
    CAPTURE(group.xhm(), subgroup.group->xhm());
    const ReflectionData low = expanded(data, subgroup);
    CHECK(low.multiplicity * subgroup.order() == std::ssize(ops.sym_ops));
    REQUIRE(low.reflections.size() == indices(low).size());
    CHECK(std::ranges::all_of(low.reflections, [&](const Reflection& reflection) {
      const gemmi::Miller given = subgroup.indexing.op.inverse().apply_to_hkl(reflection.hkl);
      const auto [hkl, keeps_sign] = gemmi::ReciprocalAsu(&group).to_asu_sign(given, ops);
      const Reflection& source = data.reflections[static_cast<std::size_t>(reflection.mean.value)];
      return source.hkl == hkl && source.flag == reflection.flag &&
             (ops.is_reflection_centric(hkl) || keeps_sign == (reflection.plus.value > 0));
    }));
  }
}
