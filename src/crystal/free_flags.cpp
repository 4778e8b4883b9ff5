#include "sixfold/crystal/free_flags.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "sixfold/core/errors.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/crystal/lattice_orbits.hpp"

namespace sixfold {
namespace {

// A new set takes 5%, or up to 10% where that is needed for 500 reflections.
constexpr double kUsualShare = 0.05;
constexpr double kLargestShare = 0.1;
constexpr double kWantedCount = 500;

std::size_t count_flags(const ReflectionData& data, FreeFlag flag) {
  return std::ranges::count(data.reflections, flag, &Reflection::flag);
}

double free_share_of(const ReflectionData& data) {
  const std::size_t free = count_flags(data, FreeFlag::Free);
  return static_cast<double>(free) / static_cast<double>(free + count_flags(data, FreeFlag::Work));
}

/// Flags that are all alike mark no test set.
bool has_test_set(const ReflectionData& data) {
  return count_flags(data, FreeFlag::Free) > 0 && count_flags(data, FreeFlag::Work) > 0;
}

bool has_usable_test_set(const ReflectionData& data) {
  const std::size_t total = data.reflections.size();
  return has_test_set(data) &&
         !is_too_small_a_test_set(count_flags(data, FreeFlag::Free),
                                  total - count_flags(data, FreeFlag::Unassigned), total);
}

void copy_flags(ReflectionData& data, const ReflectionData& donor) {
  const gemmi::ReciprocalAsu asu(donor.space_group);
  const gemmi::GroupOps ops = donor.space_group->operations();
  for (Reflection& reflection : data.reflections) {
    const gemmi::Miller hkl = asu.to_asu(reflection.hkl, ops).first;
    const auto match = std::ranges::lower_bound(donor.reflections, hkl, {}, &Reflection::hkl);
    reflection.flag =
        match != donor.reflections.end() && match->hkl == hkl ? match->flag : FreeFlag::Unassigned;
  }
}

/// A flag follows a twin mate's if there is one, and else a hash of the indices: so it does not depend on
/// which other reflections were measured, and every data set of one crystal form gets the same.
void assign_the_rest(ReflectionData& data, double share) {
  const LatticeOrbits orbits(data);
  std::unordered_map<std::uint64_t, FreeFlag> known;
  if (orbits.has_twin_mates()) {
    for (const Reflection& reflection : data.reflections) {
      if (reflection.flag != FreeFlag::Unassigned) known.emplace(orbits.of(reflection.hkl), reflection.flag);
    }
  }
  for (Reflection& reflection : data.reflections) {
    if (reflection.flag != FreeFlag::Unassigned) continue;
    const std::uint64_t orbit = orbits.of(reflection.hkl);
    const FreeFlag drawn = Random(0, orbit).uniform() < share ? FreeFlag::Free : FreeFlag::Work;
    const auto mate = known.find(orbit);
    reflection.flag = mate == known.end() ? drawn : mate->second;
  }
}

}  // namespace

std::string complete_free_flags(ReflectionData& data, const ReflectionData* donor) {
  if (donor != nullptr) {
    copy_flags(data, *donor);
    if (!has_usable_test_set(data)) {
      throw InputError(
          "the file of --free-from marks no usable test set among the data's reflections: name one that "
          "does");
    }
  }
  const std::size_t total = data.reflections.size();
  std::string action;
  if (has_usable_test_set(data)) {
    action =
        donor == nullptr ? "Free flags were kept from the data" : "Free flags were taken from --free-from";
    if (const std::size_t missing = count_flags(data, FreeFlag::Unassigned); missing > 0) {
      // By the donor's own share, so that all who take its flags extend them alike.
      assign_the_rest(data, free_share_of(donor != nullptr ? *donor : data));
      action += fmt::format(", and extended to {} more reflections", missing);
    }
  } else {
    action = has_test_set(data)
                 ? fmt::format("The data's test set of {} is too small, so the free flags are new",
                               count_flags(data, FreeFlag::Free))
                 : "The data mark no test set, so the free flags are new";
    for (Reflection& reflection : data.reflections) reflection.flag = FreeFlag::Unassigned;
    assign_the_rest(data,
                    std::clamp(kWantedCount / std::max<std::size_t>(total, 1), kUsualShare, kLargestShare));
  }
  return fmt::format("{}: {} of {} reflections are free.", action, count_flags(data, FreeFlag::Free), total);
}

std::string keep_twin_mates_together(ReflectionData& data, const std::vector<gemmi::Op>& laws) {
  constexpr double kMostFreeShare = 0.25;
  struct Mates {
    FreeFlag first;
    bool any_free = false;
  };
  const std::vector<gemmi::Miller> keys = least_twin_mates(data, laws);
  std::map<gemmi::Miller, Mates> sets;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const FreeFlag flag = data.reflections[i].flag;
    sets.try_emplace(keys[i], flag).first->second.any_free |= flag == FreeFlag::Free;
  }
  // No free reflection is given up, unless too few would be left to work with.
  const auto joined =
      std::ranges::count_if(keys, [&](const gemmi::Miller& key) { return sets.at(key).any_free; });
  const bool grows = joined <= kMostFreeShare * keys.size();
  std::size_t changed = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Mates& mates = sets.at(keys[i]);
    const FreeFlag flag = grows && mates.any_free ? FreeFlag::Free : mates.first;
    changed += std::exchange(data.reflections[i].flag, flag) != flag ? 1 : 0;
  }
  if (changed == 0) return {};
  return fmt::format("The free set parted twin mates, so {} reflections {}: {} of {} are free.", changed,
                     grows ? "were added to it" : "changed sides", count_flags(data, FreeFlag::Free),
                     keys.size());
}

}  // namespace sixfold
