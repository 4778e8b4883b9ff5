// Line and bar charts. Their colours come from the page's style sheet.
#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "pictures.hpp"

namespace sixfold {
namespace {

// The plotting area, within a picture of 520 by 280.
constexpr double kLeft = 54;
constexpr double kRight = 506;
constexpr double kTop = 30;
constexpr double kBottom = 236;
constexpr std::size_t kPeaksDrawn = 30;

struct Point {
  double x, y;
};

struct Axis {
  double low = 0;
  double high = 1;
  double step = 1;

  /// Covers the range, with ticks at 1, 2 or 5 times a power of ten.
  static Axis covering(double least, double most, double least_step = 1e-3) {
    const double rough = std::max((most - least) / 6, least_step);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    const double low = std::floor(least / step) * step;
    return {low, std::max(std::ceil(most / step) * step, low + step), step};
  }
  double share(double value) const { return (value - low) / (high - low); }
  std::vector<double> ticks() const {
    std::vector<double> values;
    const double first = std::ceil(low / step - 1e-6);
    for (int n = 0; n < 20 && (first + n) * step <= high + 1e-6 * step; ++n)
      values.push_back((first + n) * step);
    return values;
  }
};

class Chart {
 public:
  Chart(const char* description, Axis x, const char* x_label, Axis y, const char* y_label) : x_(x), y_(y) {
    add(R"(<svg class="chart" viewBox="0 0 520 280" role="img" aria-label="{}">)", description);
    for (const double tick : y.ticks()) {
      add(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, row(tick), kRight);
      add(R"(<text x="{}" y="{:.1f}" text-anchor="end">{:.7g}</text>)", kLeft - 6, row(tick) + 4, tick);
    }
    add(R"(<path class="axis" d="M{} {}H{}"/>)", kLeft, kBottom, kRight);
    add(R"(<text x="{}" y="274" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2, x_label);
    add(R"svg(<text transform="translate(11 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
        (kTop + kBottom) / 2, y_label);
  }

  void mark(double x, const std::string& label) {
    add(R"(<path class="axis" d="M{0:.1f} {1}v4"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        column(x), kBottom, kBottom + 18, label);
  }
  void mark_numbers() {
    for (const double tick : x_.ticks()) mark(tick, fmt::format("{:.7g}", tick));
  }
  /// For an axis of 1/d².
  void mark_resolutions() {
    for (int i = 1; i <= 6; ++i) mark(x_.high * i / 6, fmt::format("{:.2f}", 1 / std::sqrt(x_.high * i / 6)));
  }

  void legend(const char* style, std::string_view label) {
    add(R"(<circle class="{}" cx="{}" cy="11" r="4.5"/><text x="{}" y="15">{}</text>)", style, legend_x_ + 5,
        legend_x_ + 15, label);
    legend_x_ += 30 + 6.5 * label.size();
  }
  void line(const char* style, std::span<const Point> points) {
    add(R"(<polyline class="line {}" points=")", style);
    for (const Point& point : points) add("{:.1f},{:.1f} ", column(point.x), row(point.y));
    add(R"("/>)");
  }
  void dots(const char* style, std::span<const Point> points, double radius) {
    for (const Point& point : points)
      add(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"/>)", style, column(point.x), row(point.y),
          radius);
  }
  /// From the foot of the chart, so that higher is better for negative values too.
  void bar(const char* style, double from, double to, double height) {
    add(R"(<path class="{}" d="M{:.1f} {:.1f}V{:.1f}H{:.1f}V{:.1f}z"/>)", style, column(from), kBottom,
        row(height), column(to), kBottom);
  }
  std::string svg() const { return text_ + "</svg>"; }

 private:
  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format(format, std::forward<Arguments>(arguments)...);
  }
  double column(double x) const { return kLeft + (kRight - kLeft) * x_.share(x); }
  double row(double y) const { return kBottom - (kBottom - kTop) * y_.share(y); }

  Axis x_, y_;
  std::string text_;
  double legend_x_ = kLeft;
};

std::vector<double> finite_values(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values;
}

void draw_r_factors(Chart& chart, std::span<const Point> work, std::span<const Point> free) {
  chart.line("second", free);
  chart.dots("second", free, 2.5);
  chart.line("first", work);
  chart.dots("first", work, 2.5);
  chart.legend("first", "R-work");
  chart.legend("second", "R-free");
}

template <typename Peak>
std::string ranked_bars(const char* description, const char* label, const std::vector<Peak>& peaks,
                        double Peak::* height) {
  std::vector<double> values;
  for (std::size_t i = 0; i < std::min(peaks.size(), kPeaksDrawn); ++i) values.push_back(peaks[i].*height);
  values = finite_values(values);
  if (values.empty()) return "";
  const auto [least, most] = std::ranges::minmax(values);
  const Axis ranks{0.4, std::max<double>(values.size(), 10) + 0.6, values.size() > 10 ? 5.0 : 1.0};
  Chart chart(description, ranks, "Rank", Axis::covering(std::min(1.1 * least, 0.0), most), label);
  chart.mark_numbers();
  for (std::size_t i = 0; i < values.size(); ++i)
    chart.bar(i == 0 ? "first" : "muted", i + 0.62, i + 1.38, values[i]);
  return chart.svg();
}

}  // namespace

std::string proof_chart(const Proof& proof) {
  double most = std::max(proof.llg, proof.rigid_llg);
  for (const Decoy& decoy : proof.decoys) most = std::max({most, decoy.llg, decoy.rigid_llg});
  Chart chart("What bending adds to the placement and to its decoys", {-0.15, 1.15}, "",
              Axis::covering(0, most, 1), "Cross-validated LLG");
  chart.mark(0, "Rigid");
  chart.mark(1, "Bent");
  const auto draw = [&](const char* style, double rigid, double bent) {
    const std::array ends{Point{0, rigid}, Point{1, bent}};
    chart.line(style, ends);
    chart.dots(style, ends, 4);
  };
  for (const Decoy& decoy : proof.decoys) draw("second", decoy.rigid_llg, decoy.llg);
  draw("first", proof.rigid_llg, proof.llg);
  chart.legend("first", "This placement");
  if (!proof.decoys.empty()) chart.legend("second", "Decoys");
  return chart.svg();
}

std::string null_chart(const NullDistribution& null) {
  constexpr int kBins = 80;
  const std::vector<double> random = finite_values(null.random_translations);
  const std::vector<double> refined = finite_values(null.refined_fits);
  std::vector<double> all = random;
  all.insert(all.end(), refined.begin(), refined.end());
  if (all.empty() || !std::isfinite(null.llg)) return "";
  all.push_back(null.llg);
  const auto [least, most] = std::ranges::minmax(all);
  const Axis gains = Axis::covering(least - (most - least) / 50, most + (most - least) / 50);
  std::array<int, kBins> counts{};
  for (const double gain : random)
    ++counts[std::clamp(static_cast<int>(kBins * gains.share(gain)), 0, kBins - 1)];
  const Axis heights = Axis::covering(0, std::ranges::max(counts), 1);

  Chart chart("The placement's LLG against those of wrong positions", gains, "Log-likelihood gain", heights,
              "Random positions");
  chart.mark_numbers();
  const double width = (gains.high - gains.low) / kBins;
  for (int i = 0; i < kBins; ++i)
    if (counts[i] > 0) chart.bar("muted", gains.low + i * width, gains.low + (i + 1) * width, counts[i]);
  std::vector<Point> fits;
  fits.reserve(refined.size());
  for (const double gain : refined)
    fits.push_back({gain, heights.high * (fits.size() + 1) / (2 * refined.size() + 2)});
  chart.dots("second", fits, 3.5);
  chart.line("first", std::array{Point{null.llg, 0}, Point{null.llg, heights.high}});
  chart.dots("first", std::array{Point{null.llg, heights.high}}, 4.5);
  chart.legend("first", "This placement");
  if (!random.empty()) chart.legend("muted", "Random");
  if (!refined.empty()) chart.legend("second", "Refined from a wrong start");
  return chart.svg();
}

std::string r_chart(const std::vector<RShell>& shells) {
  if (shells.empty()) return "";
  std::vector<Point> work;
  std::vector<Point> free;
  double most = 0.4;
  for (const RShell& shell : shells) {
    const double s2 = (1 / gemmi::sq(shell.d_max) + 1 / gemmi::sq(shell.d_min)) / 2;
    if (shell.r_work) work.push_back({s2, *shell.r_work});
    if (shell.r_free) free.push_back({s2, *shell.r_free});
    most = std::max({most, shell.r_work.value_or(0), shell.r_free.value_or(0)});
  }
  Chart chart("R by resolution", {0, 1 / gemmi::sq(shells.back().d_min)}, "Resolution (Å)",
              Axis::covering(0, most), "R");
  chart.mark_resolutions();
  draw_r_factors(chart, work, free);
  return chart.svg();
}

std::string cycle_chart(const std::vector<RefinementCycle>& cycles) {
  if (cycles.size() < 2) return "";
  std::vector<Point> work;
  std::vector<Point> free;
  for (const RefinementCycle& cycle : cycles) {
    const auto number = static_cast<double>(work.size());
    work.push_back({number, cycle.r_work});
    if (cycle.r_free) free.push_back({number, *cycle.r_free});
  }
  std::vector<Point> all = work;
  all.insert(all.end(), free.begin(), free.end());
  const auto [lowest, highest] = std::ranges::minmax(all, {}, &Point::y);
  Chart chart("R by cycle", Axis::covering(0, work.back().x, 1), "Cycle", Axis::covering(lowest.y, highest.y),
              "R");
  chart.mark_numbers();
  draw_r_factors(chart, work, free);
  return chart.svg();
}

std::string wilson_chart(const std::vector<WilsonShell>& shells) {
  std::vector<Point> observed;
  std::vector<Point> fitted;
  const auto add = [](std::vector<Point>& points, double d, double intensity) {
    if (d > 0 && intensity > 0 && std::isfinite(intensity))
      points.push_back({1 / (d * d), std::log(intensity)});
  };
  for (const WilsonShell& shell : shells) {
    add(observed, shell.d, shell.mean_intensity);
    add(fitted, shell.d, shell.fitted_intensity);
  }
  std::vector<Point> all = observed;
  all.insert(all.end(), fitted.begin(), fitted.end());
  if (all.empty()) return "";
  const auto [lowest, highest] = std::ranges::minmax(all, {}, &Point::y);
  Chart chart("Mean intensity by resolution", {0, 1.02 * std::ranges::max(all, {}, &Point::x).x},
              "Resolution (Å)", Axis::covering(lowest.y, highest.y), "ln ⟨I⟩");
  chart.mark_resolutions();
  chart.line("second", fitted);
  chart.dots("first", observed, 2.5);
  chart.legend("first", "Observed");
  chart.legend("second", "Fitted");
  return chart.svg();
}

std::string rotation_chart(const SearchStep& step) {
  return ranked_bars("Rotation peaks by rank", "Z-score", step.rotation_peaks, &RotationPeak::z);
}

std::string translation_chart(const SearchStep& step) {
  return ranked_bars("Translation peaks by rank", "Log-likelihood gain", step.translation_peaks,
                     &TranslationPeak::llg);
}

}  // namespace sixfold
