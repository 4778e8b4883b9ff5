// Each kernel, on every back end, against direct summation and against the bits of the scalar CPU.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include "direct_sums.hpp"
#include "sixfold/mr/rigid_body/likelihood_engine.hpp"
#include "sixfold/mr/rigid_body/map_grid.hpp"
#include "support/engines.hpp"
#include "yardsticks/staged_rotation.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::WithinAbs;

/// Gives `check` what `compute` returns on each device.
template <typename Compute, typename Check>
void on_each(const Devices& devices, Compute compute, Check check, bool same_bits_everywhere = true) {
  std::invoke_result_t<Compute, Engine&> first;
  for (std::size_t place = 0; place < devices.size(); ++place) {
    INFO("back end " << place << ": " << devices[place]->name());
    EngineOn on(devices[place]);
    const auto result = compute(on.engine);
    check(result);
    if (place == 0) first = result;
    if (same_bits_everywhere) CHECK(same_bits(result, first));
  }
}

/// Polar, centred, with several groups, with a threefold axis, and with the most operators.
const std::vector<ToyCrystal>& crystals() {
  static const std::vector<ToyCrystal> all{{{"P 1"}, 19},     {{"P 1 21 1", "P 1 2 1"}, 25},
                                           {{"C 1 2 1"}, 31}, {{"P 21 21 21", "P 2 2 2", "P 21 21 2"}, 33},
                                           {{"R 3:H"}, 42},   {{"P 61 2 2", "P 65 2 2"}, 47},
                                           {{"I 41 3 2"}, 58}};
  return all;
}

LikelihoodTarget with_fixed(const ToyCrystal& crystal, const std::vector<Pose>& fixed) {
  LikelihoodTarget target = fixed.empty() ? crystal.target : crystal.target.in_group(0);
  target.fixed = fixed;
  return target;
}

auto near_llg(double expected) { return WithinAbs(expected, 0.01 + 1e-4 * std::abs(expected)); }

void check_rotation_function(const Devices& devices, TableAccess access = TableAccess::Direct) {
  for (const ToyCrystal& crystal : crystals()) {
    for (const LikelihoodTarget& target : {crystal.target, with_fixed(crystal, {crystal.truth[1]})}) {
      INFO(crystal.group.xhm() << ", fixed poses: " << target.fixed.size());
      // Scattered orientations, and then neighbours, which the staged kernels treat differently.
      std::vector<Quaternion> orientations = random_quaternions(67, 5);
      orientations[0] = {};
      const Quaternion right = crystal.truth[0].rotation;
      for (const Quaternion& q : random_quaternions(530, 6)) {
        orientations.push_back(
            unit_quaternion(right.w + q.w / 25, right.x + q.x / 25, right.y + q.y / 25, right.z + q.z / 25));
      }
      const DirectSums direct(crystal, target);
      std::map<std::size_t, double> expected;
      for (const std::size_t i : {0, 1, 31, 32, 66, 255, 256, 596}) {
        ExactPose pose(crystal.truth[0]);
        pose.rotation = turn_of(orientations[i]);
        expected[i] = direct.rotation_score(pose);
      }
      on_each(
          devices,
          [&](Engine& engine) {
            std::vector<double> scores(orientations.size());
            LikelihoodEngine(engine, RotateBy{access})
                .score_orientations(target, crystal.truth[0], orientations, scores);
            return scores;
          },
          [&](const std::vector<double>& scores) {
            // The packed table keeps eight bits of each coefficient.
            for (const auto& [i, score] : expected) CHECK_THAT(scores[i], WithinAbs(score, 0.05));
          });
    }
  }
}

/// The LLGs, and then every number of every pose.
std::vector<double> numbers_of(const std::vector<Fit>& fits) {
  std::vector<double> numbers(fits.size());
  std::ranges::transform(fits, numbers.begin(), &Fit::llg);
  for (const Fit& fit : fits) {
    for (const Pose& p : fit.poses) {
      numbers.insert(numbers.end(), {p.rotation.w, p.rotation.x, p.rotation.y, p.rotation.z, p.centre[0],
                                     p.centre[1], p.centre[2], p.rms, p.b});
    }
  }
  return numbers;
}

/// The true poses, each moved by about `angstroms`.
std::vector<Pose> displaced(const ToyCrystal& crystal, std::size_t count, double angstroms, int seed) {
  std::vector<Pose> poses(crystal.truth.begin(), crystal.truth.begin() + static_cast<std::ptrdiff_t>(count));
  Random random(seed);
  for (Pose& pose : poses) {
    const auto jolt = [&](float value, double length) {
      return value + random.uniform(-1, 1) * angstroms / length;
    };
    const double q[4] = {jolt(pose.rotation.w, 10), jolt(pose.rotation.x, 10), jolt(pose.rotation.y, 10),
                         jolt(pose.rotation.z, 10)};
    pose.rotation = unit_quaternion(q[0], q[1], q[2], q[3]);
    for (float& x : pose.centre) x = static_cast<float>(jolt(x, crystal.cell.b));
  }
  return poses;
}

void vary_b_and_pairing(std::vector<Pose>& poses) {
  poses.front().b = 9;
  poses.back().b -= 14;
  poses.back().tncs_order = 2;
}

void check_llgs(const Devices& devices) {
  for (const ToyCrystal& crystal : crystals()) {
    for (std::size_t per_fit = 1; per_fit <= 3; ++per_fit) {
      INFO(crystal.group.xhm() << ", poses: " << per_fit);
      std::vector<Pose> fixed = {crystal.truth[2]};
      vary_b_and_pairing(fixed);
      const LikelihoodTarget target = with_fixed(crystal, per_fit == 2 ? fixed : std::vector<Pose>());
      std::vector<Fit> fits;
      std::vector<double> expected;
      for (int i = 0; i < 5; ++i) {
        Fit& fit = fits.emplace_back(displaced(crystal, per_fit, 0.5 * i, i), i % target.groups);
        if (per_fit > 1) vary_b_and_pairing(fit.poses);
        expected.push_back(DirectSums(crystal, target, fit.group).llg(exact(fit.poses)));
      }
      // The data came from the atoms themselves, so this ties the table's conventions to theirs.
      CHECK(expected.front() > 0.05 * target.limit.reflections);
      on_each(
          devices,
          [&](Engine& engine) {
            std::vector<Fit> scored = fits;
            LikelihoodEngine(engine).fit(target, {.with_b = per_fit > 1}, scored);
            return numbers_of(scored);
          },
          [&](const std::vector<double>& numbers) {
            for (std::size_t i = 0; i < fits.size(); ++i) CHECK_THAT(numbers[i], near_llg(expected[i]));
          });
    }
  }
}

ExactPoses shifted(const std::vector<Pose>& item, const Shift& shift) {
  ExactPoses poses = exact(item);
  for (ExactPose& pose : poses) pose.centre += gemmi::Vec3(shift.by[0], shift.by[1], shift.by[2]);
  return poses;
}

void check_shifted_llgs(const Devices& devices) {
  for (const ToyCrystal& crystal : crystals()) {
    for (const LikelihoodTarget& target : {crystal.target, with_fixed(crystal, {crystal.truth[2]})}) {
      INFO(crystal.group.xhm() << ", fixed poses: " << target.fixed.size());
      std::vector<Pose> item = displaced(crystal, 3, 0, 0);
      item[1].tncs_order = item[2].tncs_order = 2;
      std::vector<Shift> shifts{{}};
      for (const Quaternion& q : random_quaternions(42, 7)) shifts.push_back({{q.x, q.y, q.z}});
      const DirectSums direct(crystal, target);
      std::map<std::size_t, double> expected;
      for (const std::size_t i : {0, 7, 8, 42}) expected[i] = direct.llg(shifted(item, shifts[i]));
      on_each(
          devices,
          [&](Engine& engine) { return LikelihoodEngine(engine).score_shifts(target, item, shifts); },
          [&](const std::vector<double>& llgs) {
            for (const auto& [i, llg] : expected) CHECK_THAT(llgs[i], near_llg(llg));
          });
    }
  }
}

/// A translation function summed at each point of its grid.
class DirectMap {
 public:
  DirectMap(const DirectSums& direct, const std::vector<Pose>& item, const MapGrid& grid) : grid_(grid) {
    for (int point = 0; point < grid.points(); ++point) {
      gemmi::Vec3& shift = shifts_.emplace_back();
      for (int i = 0; i < 9; ++i)
        shift.at(i / 3) += 1.0 * grid.basis[i] * step_of(point, i % 3) / grid.size[i % 3];
    }
    heights_ = direct.translation_function(exact(item), grid);
  }

  /// Each is the highest of the segments' tops that lie apart from the peaks before it.
  void check(std::span<const TranslationPeakFound> peaks) const {
    const double tolerance = 1e-3 * (std::ranges::max(heights_) - std::ranges::min(heights_));
    std::vector<int> tops;
    for (int begin = 0; begin < grid_.points(); begin += grid_.segment_length()) {
      const auto end = heights_.begin() + std::min(begin + grid_.segment_length(), grid_.points());
      tops.push_back(static_cast<int>(std::max_element(heights_.begin() + begin, end) - heights_.begin()));
    }
    for (const TranslationPeakFound& peak : peaks) {
      REQUIRE(peak.found() == !tops.empty());
      if (tops.empty()) continue;
      const int point = point_at(peak.shift);
      const int best = std::ranges::max(tops, {}, [&](int top) { return heights_[top]; });
      CHECK_THAT(heights_[point], WithinAbs(heights_[best], tolerance));
      std::erase_if(tops, [&](int top) { return steps_between(top, point) <= 2; });
    }
  }

 private:
  int step_of(int point, int axis) const {
    for (int faster = 2; faster > axis; --faster) point /= grid_.size[faster];
    return point % grid_.size[axis];
  }

  int steps_between(int a, int b) const {
    int most = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int apart = std::abs(step_of(a, axis) - step_of(b, axis));
      most = std::max(most, std::min(apart, grid_.size[axis] - apart));
    }
    return most;
  }

  int point_at(const Shift& shift) const {
    const gemmi::Vec3 wanted(shift.by[0], shift.by[1], shift.by[2]);
    const auto found =
        std::ranges::find_if(shifts_, [&](const gemmi::Vec3& at) { return at.approx(wanted, 1e-5); });
    REQUIRE(found != shifts_.end());
    return static_cast<int>(found - shifts_.begin());
  }

  MapGrid grid_;
  std::vector<gemmi::Vec3> shifts_;
  std::vector<double> heights_;
};

void check_translation(const Devices& devices, const ToyCrystal& crystal, const LikelihoodTarget& target,
                       const MapGrid& grid) {
  constexpr int kItems = 37;
  const int per_item = target.fixed.empty() ? 2 : 1;
  const TranslationSearch search{grid, per_item, 3};
  std::vector<Pose> items;
  for (int i = kItems - 1; i >= 0; --i) {
    for (Pose pose : displaced(crystal, per_item, 0.1 * i, i)) {
      for (float& x : pose.centre) x -= 0.29F;
      items.push_back(pose);
    }
  }
  // The last item has the true orientation, and lies in a part-filled batch.
  const std::vector<Pose> item(items.end() - per_item, items.end());
  const int group = target.groups - 1;
  const DirectSums direct(crystal, target, group);
  const DirectMap map(direct, item, search.grid);
  on_each(
      devices,
      [&](Engine& engine) {
        std::vector<TranslationPeakFound> peaks(static_cast<std::size_t>(kItems) * target.groups *
                                                search.peaks);
        LikelihoodEngine(engine).translate(target, search, items, peaks);
        return peaks;
      },
      [&](const std::vector<TranslationPeakFound>& peaks) {
        const std::span<const TranslationPeakFound> last = std::span(peaks).last(search.peaks);
        map.check(last);
        for (const TranslationPeakFound& peak : last) {
          if (peak.found()) CHECK_THAT(peak.llg, near_llg(direct.llg(shifted(item, peak.shift))));
        }
        if (!target.fixed.empty()) return;
        const double found = peaks[peaks.size() - static_cast<std::size_t>(target.groups) * search.peaks].llg;
        CHECK(found > 0.4 * DirectSums(crystal, target).llg(exact(displaced(crystal, per_item, 0, 0))));
      },
      false);
}

void check_translation_function(const Devices& devices) {
  for (const ToyCrystal& crystal : crystals()) {
    for (const LikelihoodTarget& target : {crystal.target, with_fixed(crystal, {crystal.truth[1]})}) {
      INFO(crystal.group.xhm() << ", fixed poses: " << target.fixed.size());
      // The coarser grid folds the highest terms back, onto its Nyquist planes too.
      const double spacing = target.fixed.empty() ? 1.3 : crystal.cell.b / 11;
      check_translation(devices, crystal, target,
                        MapGrids(crystal.cell, crystal.group).grid(!target.fixed.empty(), spacing));
    }
  }
}

/// A GPU takes fewer lines at a time as they grow.
void check_long_lines(const Devices& devices) {
  const ToyCrystal& crystal = crystals().front();
  for (const auto& size : {std::array{180, 4, 6}, {4, 400, 4}, {4, 4, 1250}, {4, 2160, 4}}) {
    CAPTURE(size);
    MapGrid grid = MapGrids(crystal.cell, crystal.group).grid(true, 1);
    std::ranges::copy(size, grid.size);
    check_translation(devices, crystal, with_fixed(crystal, {crystal.truth[1]}), grid);
  }
}

/// By `amount` of the optimiser's units, which are about 1 Å of movement.
ExactPoses nudged(const ToyCrystal& crystal, ExactPoses poses, int parameter, double amount) {
  ExactPose& pose = poses[parameter / kernels::kPoseParameters];
  const int which = parameter % kernels::kPoseParameters;
  const std::array<double, 3>& spread = toy_bodies()[pose.body].table.spread;
  gemmi::Vec3 axis;
  axis.at(which % 3) = 1;
  if (which < 3) {
    const double lever = std::hypot(spread[(which + 1) % 3], spread[(which + 2) % 3]);
    pose.rotation = pose.rotation.multiply(turn_about(axis, amount / lever));
  } else if (which < kernels::kRmsParameter) {
    pose.centre += crystal.cell.frac.mat.multiply(pose.rotation.multiply(axis * amount));
  } else if (which == kernels::kRmsParameter) {
    pose.rms += amount;
  } else {
    pose.b += amount * kernels::kBPerUnit;
  }
  return poses;
}

/// A fit that is content with its start leaves the slopes there in the engine's memory.
std::vector<float> slopes_at(Engine& engine, const LikelihoodTarget& target, Fit fit) {
  LikelihoodEngine(engine).fit(target, {.evaluations = 2, .refine_b = true, .tolerance = 1e30F}, {&fit, 1});
  kernels::Fits work = fit_shape(static_cast<int>(fit.poses.size()), 1);
  engine.lay_out([&](MemoryLayout& layout) { return lay_out_call(layout, shape_of(target), work); });
  return download(engine.stream(), work.vectors, work.parameters());
}

void check_gradients(const Devices& devices) {
  for (const ToyCrystal& crystal : crystals()) {
    const bool all_move = crystal.group.number % 2 == 0;
    INFO(crystal.group.xhm());
    const LikelihoodTarget target =
        with_fixed(crystal, all_move ? std::vector<Pose>() : std::vector{crystal.truth[2]});
    Fit fit{displaced(crystal, all_move ? 3 : 2, 0.4, 1)};
    vary_b_and_pairing(fit.poses);
    const DirectSums direct(crystal, target);
    const auto objective = [&](int parameter, double amount) {
      const ExactPoses poses = nudged(crystal, exact(fit.poses), parameter, amount);
      return direct.llg(poses) -
             gemmi::sq(poses[parameter / kernels::kPoseParameters].b / kernels::kBRestraint) / 2;
    };
    std::vector<double> expected(fit.poses.size() * kernels::kPoseParameters);
    for (int i = 0; i < std::ssize(expected); ++i)
      expected[i] = (objective(i, 1e-7) - objective(i, -1e-7)) / 2e-7;
    on_each(
        devices, [&](Engine& engine) { return slopes_at(engine, target, fit); },
        [&](const std::vector<float>& slopes) {
          for (std::size_t i = 0; i < slopes.size(); ++i) {
            INFO("parameter " << i);
            CHECK_THAT(slopes[i], WithinAbs(expected[i], 0.01 + 1e-3 * std::abs(expected[i])));
          }
        });
  }
}

void check_fits(const Devices& devices) {
  for (const ToyCrystal& crystal : crystals()) {
    INFO(crystal.group.xhm());
    const LikelihoodTarget target = with_fixed(crystal, {crystal.truth[2]});
    const DirectSums direct(crystal, target);
    const double true_llg = direct.llg(exact(displaced(crystal, 2, 0, 0)));
    on_each(
        devices,
        [&](Engine& engine) {
          std::vector<Fit> fits(3);
          for (int i = 0; i < 3; ++i) fits[i] = {displaced(crystal, 2, 0.6, i)};
          LikelihoodEngine(engine).fit(target, {.evaluations = 60, .refine_b = true, .tolerance = 0.002F},
                                       fits);
          for (const Fit& fit : fits) {
            CHECK_THAT(fit.llg, near_llg(direct.llg(exact(fit.poses))));
            const ExactPose found(fit.poses[0]);
            const ExactPose right(crystal.truth[0]);
            CHECK(crystal.cell.orth.mat.multiply(found.centre - right.centre).length() < 0.15);
            CHECK(found.rotation.approx(right.rotation, 0.04));
          }
          return numbers_of(fits);
        },
        [&](const std::vector<double>& numbers) {
          for (int i = 0; i < 3; ++i) CHECK(numbers[i] > true_llg);
        });
  }
}

TEST_CASE("rotation scores are direct sums on the CPU") { check_rotation_function(cpus()); }
TEST_CASE("LLGs are direct sums on the CPU") { check_llgs(cpus()); }
TEST_CASE("shifted LLGs are direct sums on the CPU") { check_shifted_llgs(cpus()); }
TEST_CASE("translation peaks are a direct map's on the CPU") { check_translation_function(cpus()); }
TEST_CASE("the peaks of long maps are a direct map's on the CPU") { check_long_lines(cpus()); }
TEST_CASE("gradients are finite differences on the CPU") { check_gradients(cpus()); }
TEST_CASE("fits converge on the CPU") { check_fits(cpus()); }

TEST_CASE("rotation scores are direct sums on the GPU", "[gpu]") { check_rotation_function(gpus()); }
TEST_CASE("LLGs are direct sums on the GPU", "[gpu]") { check_llgs(gpus()); }
TEST_CASE("shifted LLGs are direct sums on the GPU", "[gpu]") { check_shifted_llgs(gpus()); }
TEST_CASE("translation peaks are a direct map's on the GPU", "[gpu]") { check_translation_function(gpus()); }
TEST_CASE("the peaks of long maps are a direct map's on the GPU", "[gpu]") { check_long_lines(gpus()); }
TEST_CASE("gradients are finite differences on the GPU", "[gpu]") { check_gradients(gpus()); }
TEST_CASE("fits converge on the GPU", "[gpu]") { check_fits(gpus()); }
TEST_CASE("every way to the table gives the same bits on the GPU", "[gpu]") {
  for (const TableAccess access : {TableAccess::Staged, TableAccess::StagedAsync, TableAccess::StagedBulk})
    check_rotation_function(gpus(), access);
}

}  // namespace
}  // namespace sixfold::test
