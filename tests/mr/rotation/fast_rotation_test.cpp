#include "sixfold/mr/rotation/fast_rotation.hpp"

#include <algorithm>
#include <complex>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/stats.hpp>
#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/mr/transform/transform.hpp"

using namespace sixfold;
using gemmi::Mat33;
using gemmi::Vec3;
using kernels::Quaternion;

namespace {

Vec3 random_in_ball(Random& random) {
  const Vec3 direction = Vec3{random.normal(), random.normal(), random.normal()}.normalized();
  return direction * std::cbrt(random.uniform());
}

Quaternion unit(double w, double x, double y, double z) {
  const double norm = std::sqrt(w * w + x * x + y * y + z * z);
  return {static_cast<float>(w / norm), static_cast<float>(x / norm), static_cast<float>(y / norm),
          static_cast<float>(z / norm)};
}

Quaternion random_rotation(Random& random) {
  const std::array<double, 4> q{random.normal(), random.normal(), random.normal(), random.normal()};
  return unit(q[0], q[1], q[2], q[3]);
}

Mat33 matrix_of(const Quaternion& q) {
  const Vec3 v(q.x, q.y, q.z);
  const auto turn = [&](const Vec3& p) { return p + v.cross(v.cross(p) + p * q.w) * 2; };
  return Mat33::from_columns(turn({1, 0, 0}), turn({0, 1, 0}), turn({0, 0, 1}));
}

/// Point atoms in a ball, whose transform is known exactly.
struct Cloud {
  std::vector<Vec3> atoms;
  double radius;
  MolecularTransform transform;

  Cloud(int count, double ball_radius, double d_min, double box) : radius(ball_radius) {
    Random random(11);
    for (int i = 0; i < count; ++i) atoms.push_back(random_in_ball(random) * radius);
    TransformGrid& grid = transform.grid;
    const int reach = static_cast<int>(box / d_min) + 2;
    grid = {{box, box, box}, {reach, reach, reach}, d_min};
    transform.values.resize(grid.samples());
    for (const Vec3& atom : atoms) {
      const auto step = std::complex<float>(std::polar(1.0, 2 * gemmi::pi() * atom.x / box));
      for (int k = 0; k <= reach; ++k) {
        for (int j = -reach; j <= reach; ++j) {
          auto wave = std::complex<float>(
              std::polar(1 / std::sqrt(count), 2 * gemmi::pi() * atom.dot(Vec3(-reach, j, k)) / box));
          std::complex<float>* const row = &transform.values[grid.index(0, j, k)];
          for (int i = -reach; i <= reach; ++i, wave *= step) row[i] += wave;
        }
      }
    }
  }

  double intensity(const Vec3& q) const {
    std::complex<double> sum;
    for (const Vec3& atom : atoms) sum += std::polar(1.0, 2 * gemmi::pi() * q.dot(atom));
    return std::norm(sum) / atoms.size();
  }

  ModelExpansion expand(ThreadPool& threads) const {
    return {transform, 2 * radius, radius * std::sqrt(0.6), transform.grid.d_min, threads};
  }
};

const Cloud& small_cloud() {
  static const Cloud cloud(16, 14, 4, 220);
  return cloud;
}

std::vector<Mat33> point_group(const std::string& name) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(name);
  const double gamma = group.number >= 143 && group.number < 195 ? 120 : 90;
  const gemmi::UnitCell cell =
      group.ext == 'R' ? gemmi::UnitCell(1, 1, 1, 70, 70, 70) : gemmi::UnitCell(1, 1, 1, 90, 90, gamma);
  std::vector<Mat33> rotations;
  for (const gemmi::Op& op : group.operations().sym_ops) {
    rotations.push_back(cell.orth.mat.multiply(gemmi::rot_as_mat33(op)).multiply(cell.frac.mat));
  }
  return rotations;
}

std::vector<WeightedVector> random_vectors(int count, double d_min) {
  Random random(12);
  std::vector<WeightedVector> vectors;
  while (std::ssize(vectors) < count) {
    const Vec3 s = random_in_ball(random) / d_min;
    if (s.length() * d_min < 0.3) continue;
    vectors.push_back({{static_cast<float>(s.x), static_cast<float>(s.y), static_cast<float>(s.z)},
                       static_cast<float>(0.01 * (random.normal() + 0.2))});
  }
  return vectors;
}

/// Σ_k |T(Rᵀ S_k s)|².
double overlap(const Cloud& cloud, const WeightedVector& vector, const std::vector<Mat33>& group,
               const Mat33& rotation) {
  double sum = 0;
  for (const Mat33& element : group) {
    sum += cloud.intensity(
        rotation.left_multiply(element.multiply(Vec3(vector.s[0], vector.s[1], vector.s[2]))));
  }
  return sum;
}

struct Agreement {
  double correlation = 0;
  double slope = 0;
  double offset = 0;  ///< The difference of the means, over the function's rms.
};

Agreement with_direct_summation(const FastRotationFunction& function, const Cloud& cloud,
                                const std::vector<WeightedVector>& vectors, const std::vector<Mat33>& group) {
  // The poles and seams of the Euler angles come first.
  std::vector<Quaternion> rotations{{1, 0, 0, 0},  {0, 1, 0, 0},     {0, 0, 1, 0},
                                    {0, 0, 0, -1}, unit(1, 0, 1, 0), unit(1, 1, 1, 1)};
  Random random(13);
  while (rotations.size() < 100) rotations.push_back(random_rotation(random));
  ThreadPool threads(1);
  const std::vector<float> fast = function.evaluate(rotations, threads);
  gemmi::Correlation correlation;
  for (std::size_t i = 0; i < rotations.size(); ++i) {
    double direct = 0;
    for (const WeightedVector& vector : vectors)
      direct += vector.weight * overlap(cloud, vector, group, matrix_of(rotations[i]));
    correlation.add_point(direct, fast[i]);
  }
  return {correlation.coefficient(), correlation.slope(),
          (correlation.mean_y - correlation.mean_x) / function.rms()};
}

double degrees_apart(const Quaternion& first, const Quaternion& second, const std::vector<Mat33>& group) {
  const Mat33 difference = matrix_of(first).multiply(matrix_of(second).transpose());
  double trace = -1;
  for (const Mat33& element : group) trace = std::max(trace, element.multiply(difference).trace());
  return gemmi::deg(std::acos(std::min((trace - 1) / 2, 1.0)));
}

}  // namespace

TEST_CASE("The fast rotation function matches direct summation in every point group") {
  ThreadPool threads(1);
  const Cloud& cloud = small_cloud();
  const ModelExpansion model = cloud.expand(threads);
  for (const char* name : {"P 1", "P 1 2 1", "P 2 2 2", "P 4", "P 4 2 2", "P 3", "P 3 1 2", "P 3 2 1",
                           "R 3:R", "R 3 2:R", "P 6", "P 6 2 2", "P 2 3", "P 4 3 2"}) {
    CAPTURE(name);
    const std::vector<Mat33> group = point_group(name);
    const std::vector<WeightedVector> vectors = random_vectors(1200 / static_cast<int>(group.size()), 4);
    const Agreement agreement =
        with_direct_summation({model, vectors, group, threads}, cloud, vectors, group);
    CHECK(agreement.correlation > 0.995);
    // Both linear interpolations damp the longest vectors a little.
    CHECK(std::abs(agreement.slope - 0.92) < 0.06);
    CHECK(std::abs(agreement.offset) < 0.3);
  }
}

TEST_CASE("The highest orders are accurate") {
  ThreadPool threads(1);
  const Cloud cloud(6, 64, 4, 500);
  const ModelExpansion model = cloud.expand(threads);
  REQUIRE(model.order() > 150);
  const std::vector<Mat33> group = point_group("P 3");
  const std::vector<WeightedVector> vectors = random_vectors(1500, 4);
  CHECK(with_direct_summation({model, vectors, group, threads}, cloud, vectors, group).correlation > 0.99);
}

TEST_CASE("The mean and rms are those over all orientations") {
  ThreadPool threads(1);
  const FastRotationFunction function(small_cloud().expand(threads), random_vectors(500, 4),
                                      point_group("P 3"), threads);
  Random random(14);
  std::vector<Quaternion> rotations(40000);
  for (Quaternion& rotation : rotations) rotation = random_rotation(random);
  gemmi::Variance variance;
  for (const float score : function.evaluate(rotations, threads)) variance.add_point(score);
  CHECK(std::abs(variance.mean_x - function.mean()) < 0.02 * function.rms());
  CHECK(std::abs(std::sqrt(variance.for_population()) / function.rms() - 1) < 0.03);
}

TEST_CASE("The true orientation is the top peak, and peaks are distinct, for any thread count") {
  const std::vector<Mat33> group = point_group(GENERATE("P 1", "P 4", "P 2 2 2", "P 3 2 1", "P 2 3"));
  // A general orientation, both poles, and the edge of a dihedral group's grid.
  const Quaternion truth =
      GENERATE(unit(0.3, -0.5, 0.7, 0.2), unit(1, 0.01, 0, 0.3), unit(0, 1, 0.4, 0.02), unit(1, 0.3, 1, 0.3));
  CAPTURE(group.size(), truth.w, truth.x);
  const Cloud& cloud = small_cloud();
  std::vector<WeightedVector> vectors = random_vectors(3000, 4);
  for (WeightedVector& vector : vectors) {
    vector.weight = static_cast<float>(overlap(cloud, vector, group, matrix_of(truth)) / group.size() - 1);
  }
  ThreadPool one(1);
  const FastRotationFunction function(cloud.expand(one), vectors, group, one);
  const std::vector<FastRotationPeak> peaks = function.peaks(20, one);
  REQUIRE(peaks.size() == 20);
  CHECK(degrees_apart(peaks[0].rotation, truth, group) < 2.5);
  CHECK(std::ranges::is_sorted(peaks, std::greater(), &FastRotationPeak::score));
  double nearest = 180;
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    CHECK(std::abs(function.evaluate({&peaks[i].rotation, 1}, one)[0] - peaks[i].score) <
          0.01 * function.rms());
    for (std::size_t k = 0; k < i; ++k)
      nearest = std::min(nearest, degrees_apart(peaks[i].rotation, peaks[k].rotation, group));
  }
  CHECK(nearest > 7);

  ThreadPool three(3);
  const auto threaded = FastRotationFunction(cloud.expand(three), vectors, group, three).peaks(20, three);
  CHECK(std::ranges::equal(std::as_bytes(std::span(threaded)), std::as_bytes(std::span(peaks))));
}

TEST_CASE("Without weights the function is flat, and more peaks than exist may be asked for") {
  ThreadPool threads(1);
  const ModelExpansion model = small_cloud().expand(threads);
  const std::vector<Mat33> group = point_group("P 4 2 2");
  const std::vector<WeightedVector> useless{{{0.1F, 0, 0}, 0}, {{0, 0, 0}, 1}, {{0.3F, 0, 0}, 1}};
  const FastRotationFunction flat(model, useless, group, threads);
  CHECK(flat.rms() == 0);
  CHECK(flat.peaks(5, threads).empty());
  const std::size_t all =
      FastRotationFunction(model, random_vectors(300, 4), group, threads).peaks(SIZE_MAX, threads).size();
  CHECK(all > 20);
  CHECK(all < 2000);
}
