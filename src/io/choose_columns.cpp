// Chooses the observations among a file's columns, by type, label and content.
#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/stats.hpp>

#include "table.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

using namespace column_type;

bool is_mate(char type) { return type == mate_intensity || type == mate_amplitude; }
bool is_value(char type) { return type == intensity || type == amplitude || is_mate(type); }
bool is_sigma(char type) {
  return type == sigma || type == mate_intensity_sigma || type == mate_amplitude_sigma;
}
Quantity quantity_of(char type) {
  return type == intensity || type == mate_intensity ? Quantity::Intensity : Quantity::Amplitude;
}

/// +1 or −1 for a label that names a Bijvoet mate, and otherwise 0.
int mate_sign(const std::string& label) {
  const std::string name = upper(label);
  if (contains(name, "+") || contains(name, "PLUS")) return 1;
  return contains(name, "(-)") || name.ends_with('-') || contains(name, "MINUS") ? -1 : 0;
}

bool is_calculated(const std::string& label) {
  const std::string name = upper(label);
  for (const char* part : {"CALC", "MODEL", "FWT", "FOFC", "FMASK", "FPART", "FBULK"})
    if (contains(name, part)) return true;
  return name == "FC" || name == "IC" || name == "FAN" || name.starts_with("FC_") || name.starts_with("FC(");
}

/// What the labels of a value and of its sigma have in common.
std::string label_stem(const std::string& label) {
  std::string name = upper(label);
  for (const std::string_view part : {"SIGMA", "SIG", "MEAS", "NET"})
    if (const std::size_t place = name.find(part); place != std::string::npos) name.erase(place, part.size());
  std::erase_if(name, [](char c) { return contains("_()", c); });
  return name;
}

/// Each value column takes the sigma of the same name, or else the next one that no other column claims.
std::vector<std::optional<std::size_t>> pair_sigmas(const ColumnTable& table) {
  const auto& columns = table.columns;
  std::vector<std::string> stems;
  stems.reserve(columns.size());
  for (const Column& column : columns) stems.push_back(label_stem(column.label));
  std::vector<std::optional<std::size_t>> sigmas(columns.size());
  std::vector<bool> claimed(columns.size());
  const auto claim = [&](std::size_t i, std::size_t j) {
    if (sigmas[i] || claimed[j] || !is_sigma(columns[j].type)) return;
    sigmas[i] = j;
    claimed[j] = true;
  };
  const auto needs_sigma = [&](std::size_t i) {
    return is_value(columns[i].type) || columns[i].type == difference;
  };
  for (std::size_t i = 0; i < columns.size(); ++i)
    for (std::size_t step = 1; needs_sigma(i) && step < columns.size(); ++step)
      if (const std::size_t j = (i + step) % columns.size();
          stems[i] == stems[j] && columns[i].dataset == columns[j].dataset)
        claim(i, j);
  for (std::size_t i = 0; i < columns.size(); ++i)
    for (std::size_t j = i + 1; needs_sigma(i) && j < columns.size(); ++j) {
      if (needs_sigma(j) && !is_calculated(columns[j].label)) break;
      if (j == i + 1 || !is_calculated(columns[i].label)) claim(i, j);
    }
  // Columns in any order: a sigma that is left belongs to the only value that has none.
  std::vector<std::size_t> lacking;
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (is_value(columns[i].type) && !sigmas[i] && !is_calculated(columns[i].label)) lacking.push_back(i);
  for (std::size_t j = 0; lacking.size() == 1 && j < columns.size(); ++j) claim(lacking[0], j);
  return sigmas;
}

bool is_all_zero(const ColumnTable& table, std::size_t column) {
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (std::abs(table.at(row, column)) > 0) return false;
  return true;
}

/// Sigmas that are all zero or missing are no sigmas.
Series make_series(const ColumnTable& table, std::size_t value, std::optional<std::size_t> sigma_column,
                   Quantity quantity) {
  if (sigma_column && is_all_zero(table, *sigma_column) && !is_all_zero(table, value)) sigma_column.reset();
  return {value, sigma_column, quantity};
}

/// A mean, or a pair of mates.
struct Candidate {
  std::vector<Series> series;
  std::size_t measured = 0;
  bool varies = false;
  bool holds_differences = false;

  bool is_pair() const { return series.size() == 2; }
  Quantity quantity() const { return series[0].quantity; }
};

void survey(const ColumnTable& table, Candidate& candidate) {
  float first = NAN;
  for (std::size_t row = 0, rows = table.rows(); row < rows; ++row)
    for (const Series& series : candidate.series) {
      const Measurement m{table.at(row, series.value), series.sigma ? table.at(row, *series.sigma) : 1};
      if (!m.measured()) continue;
      if (candidate.measured++ == 0) first = m.value;
      candidate.varies = candidate.varies || m.value != first;
      break;
    }
}

class Chooser {
 public:
  Chooser(const InputFile& file, const ColumnTable& table)
      : file_(file), table_(table), sigmas_(pair_sigmas(table)) {}

  ColumnChoice by_content(ReflectionFile& result) const {
    std::vector<Candidate> candidates = find_candidates();
    if (candidates.empty())
      file_.fail(fmt::format(
          "has no observed intensities or amplitudes with positive sigmas; name the columns to use with "
          "--labels, from: {}",
          all_labels()));
    mark_differences(candidates);
    const Candidate best = best_of(candidates);
    if (!best.varies && best.measured > 10)
      file_.fail(fmt::format(
          "its only observations, {}, are all the same; name the columns to use with --labels, from: {}",
          column(best).label, all_labels()));
    ColumnChoice choice;
    std::vector<std::string> passed_over;
    // The mates of a mean follow it, so later columns are tried first.
    std::ranges::stable_sort(candidates, {}, [&](const Candidate& c) {
      return std::tuple(c.series[0].value != best.series[0].value, c.quantity(),
                        c.series[0].value < best.series[0].value);
    });
    for (const Candidate& c : candidates) {
      const bool is_best = c.series[0].value == best.series[0].value;
      const bool joins = c.is_pair() && !choice.mates && column(c).dataset == column(best).dataset &&
                         c.quantity() >= best.quantity() && same_crystal(best, c);
      if (!is_best && !joins)
        passed_over.push_back(column(c).label + (c.holds_differences ? " (spread like differences)" : ""));
      else if (c.is_pair())
        choice.mates = {c.series[0], c.series[1]};
      else
        choice.mean = c.series[0];
    }
    if (!choice.mates) choice.difference = difference_after(*choice.mean);
    if (best.holds_differences)
      result.warnings.push_back(fmt::format(
          "Column {} is spread like differences, not observations; check the file.", column(best).label));
    if (!passed_over.empty())
      result.notes.push_back(fmt::format("{} is chosen over {}; --labels chooses otherwise.",
                                         column(best).label,
                                         printable(fmt::to_string(fmt::join(passed_over, ", ")), 300)));
    return choice;
  }

  ColumnChoice by_labels(const Labels& labels, ReflectionFile& result) const {
    std::vector<Series> means;
    std::vector<Series> mates;
    std::vector<Series> differences;
    std::vector<std::size_t> named_sigmas;
    std::vector<std::pair<std::vector<Series>*, std::size_t>> in_order;
    std::optional<std::size_t> flag;
    for (const std::string& label : labels) {
      const std::size_t i = find_named(label);
      char type = table_.columns[i].type;
      if (type == other) type = type_from_label(table_.columns[i].label);
      if (type == integer) {
        flag = i;
      } else if (is_sigma(type) || (type == other && named_sigmas.size() < in_order.size())) {
        named_sigmas.push_back(i);
      } else if (is_value(type) || type == difference) {
        auto& list = type == difference                       ? differences
                     : is_mate(type) || mate_sign(label) != 0 ? mates
                                                              : means;
        in_order.emplace_back(&list, list.size());
        list.push_back(make_series(table_, i, sigmas_[i], quantity_of(type)));
      } else if (type != index) {
        file_.fail(fmt::format(
            "--labels: column {} (type {}) holds neither intensities, amplitudes, sigmas nor flags",
            printable(label), printable({&type, 1})));
      }
    }
    if (named_sigmas.size() == in_order.size())
      for (std::size_t n = 0; n < in_order.size(); ++n) {
        Series& named = (*in_order[n].first)[in_order[n].second];
        named = make_series(table_, named.value, named_sigmas[n], named.quantity);
      }
    if (in_order.empty() && flag && named_sigmas.empty()) {
      ColumnChoice choice = by_content(result);
      choice.flag = flag;
      return choice;
    }
    if (mates.size() == 1 && means.empty()) std::swap(means, mates);
    const bool paired = mates.size() == 2 && mates[0].quantity == mates[1].quantity &&
                        (means.empty() || means[0].quantity <= mates[0].quantity);
    if (means.size() > 1 || (mates.empty() ? means.empty() : !paired) ||
        named_sigmas.size() > in_order.size())
      file_.fail(
          "--labels must name one value and its sigma (I,SIGI), or two Bijvoet mates and theirs, and may add "
          "a free flag");
    ColumnChoice choice{.flag = flag};
    if (!means.empty()) choice.mean = means[0];
    if (paired) choice.mates = in_sign_order(mates[0], mates[1]);
    if (!paired && !differences.empty() && means[0].quantity == Quantity::Amplitude)
      choice.difference = differences[0];
    return choice;
  }

  std::vector<Candidate> find_candidates() const {
    std::vector<Candidate> candidates;
    std::vector<bool> taken(table_.columns.size());
    for (std::size_t i = 0; i < table_.columns.size(); ++i) {
      const Column& first = table_.columns[i];
      if (taken[i] || !is_value(first.type) || is_calculated(first.label)) continue;
      // Amplitudes with phases and no sigmas are map coefficients.
      if (!sigmas_[i] && i + 1 < taken.size() && table_.columns[i + 1].type == phase) continue;
      Candidate candidate{{series(i)}};
      if (const auto j = find_mate(i)) {
        const auto mates = in_sign_order(series(i), series(*j));
        candidate.series = {mates[0], mates[1]};
        taken[*j] = true;
      }
      survey(table_, candidate);
      if (candidate.measured > 0) candidates.push_back(candidate);
    }
    return candidates;
  }

 private:
  const Column& column(const Candidate& c) const { return table_.columns[c.series[0].value]; }
  Series series(std::size_t i) const {
    return make_series(table_, i, sigmas_[i], quantity_of(table_.columns[i].type));
  }

  std::string all_labels() const {
    std::string text;
    for (const Column& c : table_.columns)
      if (c.type != index) text += c.label + " ";
    return printable(text, 500);
  }

  /// `DATASET/LABEL` tells equal labels apart.
  std::size_t find_named(const std::string& label) const {
    if (const auto found = table_.find_label(trim(label))) return *found;
    for (std::size_t i = 0; i < table_.columns.size(); ++i)
      if (table_.columns[i].dataset_name + "/" + table_.columns[i].label == label) return i;
    file_.fail(fmt::format("has no column '{}'; give --labels from: {}", printable(label), all_labels()));
  }

  std::optional<std::size_t> find_mate(std::size_t i) const {
    const Column& first = table_.columns[i];
    const int sign = mate_sign(first.label);
    if (!is_mate(first.type) && sign == 0) return std::nullopt;
    for (std::size_t j = i + 1; j < table_.columns.size(); ++j)
      if (table_.columns[j].type == first.type && mate_sign(table_.columns[j].label) == -sign) return j;
    return std::nullopt;
  }

  std::array<Series, 2> in_sign_order(const Series& a, const Series& b) const {
    if (mate_sign(table_.columns[a.value].label) < 0) return {b, a};
    return {a, b};
  }

  void mark_differences(std::vector<Candidate>& candidates) const {
    std::vector<std::vector<Series>> all;
    all.reserve(candidates.size());
    for (const Candidate& c : candidates) all.push_back(c.series);
    const std::vector<bool> found = find_differences(table_, all);
    for (std::size_t i = 0; i < found.size(); ++i) candidates[i].holds_differences = found[i];
  }

  /// Values that vary and are no differences, then sigmas, then fair completeness, then a native, then
  /// intensities, then a mean, then the first.
  Candidate best_of(const std::vector<Candidate>& candidates) const {
    std::size_t most = 0;
    for (const Candidate& c : candidates) most = std::max(most, c.holds_differences ? 0 : c.measured);
    const auto is_native = [&](const Candidate& c) {
      return contains(upper(column(c).label + column(c).dataset_name), "NAT");
    };
    const auto rank = [&](const Candidate& c) {
      const bool native = std::ranges::any_of(candidates, [&](const Candidate& named) {
        return is_native(named) && (&named == &c || (column(named).dataset == column(c).dataset &&
                                                     c.quantity() < named.quantity()));
      });
      return std::tuple(!c.varies, c.holds_differences, !c.series[0].sigma, c.measured * 10 < most * 7,
                        !native, c.quantity(), c.is_pair());
    };
    return *std::ranges::min_element(candidates, {}, rank);
  }

  /// Whether a mean is, up to a scale, the average of a pair of mates, and not from another crystal.
  bool same_crystal(const Candidate& mean, const Candidate& pair) const {
    const auto as_amplitude = [&](const Series& s, std::size_t row) {
      const double value = table_.at(row, s.value);
      return s.quantity == Quantity::Intensity ? std::sqrt(value) : value;
    };
    gemmi::Correlation correlation;
    for (std::size_t row = 0, rows = table_.rows(); row < rows; row += 1 + rows / 4000) {
      const double x = as_amplitude(mean.series[0], row);
      const double y = as_amplitude(pair.series[0], row) + as_amplitude(pair.series[1], row);
      if (x > 0 && y > 0) correlation.add_point(x, y);
    }
    return correlation.n > 2 && correlation.coefficient() > 0.97;
  }

  /// Only the plain order F, SIGF, DANO, SIGDANO shows that a difference belongs to this amplitude.
  std::optional<Series> difference_after(const Series& mean) const {
    const std::size_t i = mean.value + 2;
    if (mean.quantity != Quantity::Amplitude || i >= table_.columns.size() ||
        table_.columns[i].type != difference || !series(i).sigma ||
        table_.columns[i].dataset != table_.columns[mean.value].dataset)
      return std::nullopt;
    return series(i);
  }

  const InputFile& file_;
  const ColumnTable& table_;
  std::vector<std::optional<std::size_t>> sigmas_;
};

}  // namespace

ColumnChoice choose_columns(const InputFile& file, const ColumnTable& table, const Labels& labels,
                            ReflectionFile& result) {
  if (table.rows() == 0) file.fail("has no reflections");
  const Chooser chooser(file, table);
  ColumnChoice choice = labels.empty() ? chooser.by_content(result) : chooser.by_labels(labels, result);
  if (!choice.flag) choice.flag = choose_flag_column(table, choice.first_column(), result);
  const auto report = [&](const Series& series) {
    const std::string& label = table.columns[series.value].label;
    result.columns.push_back(label);
    if (series.sigma)
      result.columns.push_back(table.columns[*series.sigma].label);
    else
      result.warnings.push_back(
          fmt::format("Column {} has no sigmas; errors of about 2% are assumed.", label));
  };
  if (choice.mean) report(*choice.mean);
  if (choice.mates) std::ranges::for_each(*choice.mates, report);
  if (choice.difference) report(*choice.difference);
  if (choice.flag) result.columns.push_back(table.columns[*choice.flag].label);
  return choice;
}

std::vector<std::size_t> observation_columns(const ColumnTable& table) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    if (is_value(table.columns[i].type) && !is_calculated(table.columns[i].label)) found.push_back(i);
  return found;
}

bool has_observations(const InputFile& file, const ColumnTable& table) {
  return std::ranges::any_of(Chooser(file, table).find_candidates(), &Candidate::varies);
}

}  // namespace sixfold::io
