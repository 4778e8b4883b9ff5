// Time, memory and error of each way to compute the molecular transform.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "bench.hpp"
#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/hardware_state.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/mr/transform/exact/exact_transform.hpp"
#include "sixfold/mr/transform/exact/products.hpp"
#include "yardsticks/direct_sum.hpp"

namespace sixfold::bench {
namespace {

using Kind = TransformMethod::Kind;

/// Atoms of a protein's elements, B factors and density, at random in an ellipsoid.
Body random_body(int atoms) {
  using gemmi::El;
  constexpr std::array kElements = {El::C, El::C, El::C, El::N, El::O};
  Body body;
  body.half_extent = gemmi::Vec3(1.2, 1, 1 / 1.2) * (1.7 * std::cbrt(atoms));
  std::vector<Scatterer>& member = body.members.emplace_back();
  Random random(1);
  while (std::ssize(member) < atoms) {
    const gemmi::Vec3 point{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
    if (point.length() > 1) continue;
    member.push_back(
        {{point.x * body.half_extent.x, point.y * body.half_extent.y, point.z * body.half_extent.z},
         member.size() % 200 == 0 ? El::S : kElements[member.size() % kElements.size()],
         1,
         static_cast<float>(random.uniform(15, 60))});
  }
  return body;
}

/// The relative rms difference of interpolated values, which is what a search sees.
double table_error(const MolecularTransform& table, const MolecularTransform& reference) {
  Random random(2);
  double difference = 0;
  double power = 0;
  for (int n = 0; n < 20000; ++n) {
    const double limit = 1 / table.grid.d_min;
    const std::array q = {random.uniform(-limit, limit), random.uniform(-limit, limit),
                          random.uniform(0, limit)};
    if (std::hypot(q[0], q[1], q[2]) > limit) continue;
    const std::complex<double> expected = interpolate(reference, q);
    difference += std::norm(interpolate(table, q) - expected);
    power += std::norm(expected);
  }
  return std::sqrt(difference / power);
}

/// A card's back end with its workspace. It remembers the shortest time that the products took.
class TimedProducts final : public ExactProducts {
 public:
  TimedProducts(Card& card, std::size_t bytes, ThreadPool& threads)
      : current_(card),
        allowance_(card, bytes),
        engine_(allowance_, bytes),
        products_(products_on(engine_, threads)) {}
  double multiply(const exact::Operands& operands, const Receiver& receive) override {
    const double seconds = products_->multiply(operands, receive);
    least_seconds_ = std::min(least_seconds_, seconds);
    return seconds;
  }
  double least_seconds() const { return least_seconds_; }

 private:
  CurrentCard current_;
  CardAllowance allowance_;
  Engine engine_;
  std::unique_ptr<ExactProducts> products_;
  double least_seconds_ = HUGE_VAL;
};

void compare_methods(Context& context, Card& card, ThreadPool& threads, int atoms, double d_min) {
  const Body body = random_body(atoms);
  const TransformGrid grid = transform_grid(body, d_min);
  const auto report = [&](const std::string& method, const char* what, double value, const char* unit) {
    context.report(fmt::format("{} atoms to {} A, {}: {}", atoms, d_min, method, what), value, unit);
  };
  const DirectSums direct(body, grid, 256, threads);
  MolecularTransform table;
  MolecularTransform fp64_table;
  for (int moduli = 0; moduli <= 18; moduli = std::max(moduli + 1, 4)) {
    const TransformMethod method{moduli == 0 ? Kind::Fp64 : Kind::Int8, moduli};
    const std::string name = moduli == 0 ? "fp64" : fmt::format("int8:{}", moduli);
    const std::size_t bytes = exact_workspace_bytes(grid, atoms, method);
    TimedProducts products(card, bytes, threads);
    // This run also loads the library's kernels, so that the timed one does not.
    const double error = direct.largest_error(exact_sums(body, grid, method, threads, &products).values);
    const double seconds =
        best_time(1, [&] { table = compute_transform(body, grid, method, threads, &products); });
    report(name, "time", 1e3 * seconds, "ms");
    report(name, "products alone", 1e3 * products.least_seconds(), "ms");
    if (card.device().is_gpu()) report(name, "workspace on the card", static_cast<double>(bytes) / 1e6, "MB");
    report(name, "largest error of the sums", error, "of the largest amplitude");
    if (moduli == 0) {
      std::swap(fp64_table, table);
    } else {
      report(name, "table against fp64's", table_error(table, fp64_table), "rms");
    }
  }
  report("fft", "time", 1e3 * best_time(3, [&] { table = transform_by_fft(body, grid, threads); }), "ms");
  report("fft", "workspace on the host", static_cast<double>(fft_workspace_bytes(body, grid)) / 1e6, "MB");
  report("fft", "table against fp64's", table_error(table, fp64_table), "rms");
  report("any", "the table itself", static_cast<double>(grid.samples() * sizeof table.values[0]) / 1e6, "MB");
}

void run(Context& context) {
  Hardware hardware(context.hardware);
  Card& card = *hardware.state().chosen_cards().cards.front();
  if (context.small) return compare_methods(context, card, hardware.threads(), 60, 5);
  compare_methods(context, card, hardware.threads(), 1000, 2);
  if (!card.device().is_gpu()) throw Skip{"30,000 atoms need a GPU"};
  compare_methods(context, card, hardware.threads(), 30000, 3);
}

const Registration registration("transform", "The molecular transform by FFT, in FP64 and by INT8 residues",
                                run);

}  // namespace
}  // namespace sixfold::bench
