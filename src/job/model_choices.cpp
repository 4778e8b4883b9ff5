#include "model_choices.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/model.hpp>

namespace sixfold {
namespace {

/// Of a relative too remote for its sequence to show it.
constexpr double kRemoteIdentity = 0.2;
/// A member that leads the next by this much identity loses more than it gains by their company.
constexpr double kClearLeadInIdentity = 0.2;
constexpr std::size_t kMostMembers = 10;
/// The members' disagreement already weights an ensemble's surface down.
constexpr double kEnsembleWeighting = 0.7;

/// A homologue's errors have a long tail: its core is closer than its rms says, and its loops and side chains
/// are of no help even at low resolution. Pruning has removed half of those.
double core_share(double identity, bool is_pruned) {
  constexpr double kLostIfUnrelated = 0.8;
  return 1 - kLostIfUnrelated * (is_pruned ? 0.5 : 1) * (1 - identity);
}

class ComponentPreparer {
 public:
  ComponentPreparer(std::span<const Sequence> sequences, Remarks remarks)
      : sequences_(sequences), result_{.remarks = std::move(remarks)} {}

  /// The likeliest first.
  std::vector<PreparedModel> prepare(const InputModel& model);
  /// `sequence_is_free` if some sequence has no model.
  void add_component(std::vector<PreparedModel> models, const ModelSettings& settings, bool sequence_is_free,
                     double asu_volume);
  PreparedComponents result() && { return std::move(result_); }

 private:
  std::vector<PreparedModel> prepare_file(const ModelFile& file, const ModelSettings& settings);
  std::optional<double> copies_per_sequence_set(const PreparedModel& model) const;
  /// Two models may have one name, so their files are counted.
  void note(std::size_t file, const std::vector<std::string>& notes);

  std::span<const Sequence> sequences_;
  PreparedComponents result_;
  std::size_t files_ = 0;
};

void ComponentPreparer::note(std::size_t file, const std::vector<std::string>& notes) {
  for (InputSummary& input : result_.remarks.inputs) {
    if (input.role == "model" && file-- == 0) std::ranges::copy(notes, std::back_inserter(input.notes));
  }
}

std::string describe_predicted_domains(const Body& body) {
  std::vector<std::string> domains;
  for (const Body& part : parts_to_search(body, Splitting::ChainsAndDomains)) {
    if (part.aligned_errors) domains.push_back(part.part);
  }
  return domains.empty() ? body.model + ": its PAE divides no chain into domains"
                         : fmt::format("{}: its PAE gives {} domains: {}", body.model, domains.size(),
                                       fmt::join(domains, " | "));
}

std::vector<PreparedModel> ComponentPreparer::prepare_file(const ModelFile& file,
                                                           const ModelSettings& settings) {
  std::vector<std::string> notes;
  Body body = make_body(*file.structure, file.name, AtomChoice::Polymer, notes, settings.b_column);
  body.aligned_errors = file.aligned_errors;
  const std::ptrdiff_t routine = std::ssize(notes);
  const ChainChoice choice = settings.copies || file.chains_chosen ? ChainChoice::All : ChainChoice::Matching;
  std::vector<PreparedModel> models = prune_to_sequences(body, sequences_, choice, notes);
  if (!sequences_.empty() && !models[0].identity) {
    notes.push_back(
        fmt::format("{}: {}, so it is not pruned", file.name,
                    has_own_sequence(body) ? "it matches no sequence" : "it has no sequence of its own"));
  }
  if (body.aligned_errors) notes.push_back(describe_predicted_domains(models[0].body));
  result_.said.insert(result_.said.end(), notes.begin() + routine, notes.end());
  note(files_++, notes);
  return models;
}

std::vector<PreparedModel> ComponentPreparer::prepare(const InputModel& model) {
  const std::size_t first_file = files_;
  std::vector<PreparedModel> models = prepare_file(model.file, model.settings);
  for (const ModelFile& file : model.alternatives)
    std::ranges::move(prepare_file(file, model.settings), std::back_inserter(models));
  std::ranges::stable_sort(models, {},
                           [](const PreparedModel& m) { return std::pair(m.is_whole_file, -m.evidence); });
  if (model.alternatives.empty()) return models;

  std::vector<std::string> notes;
  const std::size_t members = std::min(model.alternatives.size() + 1, kMostMembers);
  if (std::optional<PreparedModel> ensemble = join_as_ensemble(std::span(models).first(members), notes)) {
    const bool has_leader =
        models[0].identity.value_or(0) > models[1].identity.value_or(0) + kClearLeadInIdentity;
    models.insert(models.begin() + (has_leader ? 1 : 0), std::move(*ensemble));
  }
  std::ranges::copy(notes, std::back_inserter(result_.said));
  note(first_file, notes);
  return models;
}

std::optional<double> ComponentPreparer::copies_per_sequence_set(const PreparedModel& model) const {
  std::optional<double> fewest;
  for (const std::size_t s : model.sequences) {
    const double copies =
        static_cast<double>(std::ranges::count(sequences_, sequences_[s].residues, &Sequence::residues)) /
        static_cast<double>(std::ranges::count(model.sequences, s));
    fewest = std::min(copies, fewest.value_or(copies));
  }
  return fewest;
}

SearchedModel row_of(const PreparedModel& model, SearchedModel row = {}) {
  row.name = model.body.model;
  row.residues = model.body.residues;
  row.identity = model.identity;
  row.members = model.members;
  row.chains.clear();
  for (const gemmi::Chain& chain : model.body.atoms->models[0].chains) row.chains.push_back(chain.name);
  return row;
}

void ComponentPreparer::add_component(std::vector<PreparedModel> models, const ModelSettings& settings,
                                      bool sequence_is_free, double asu_volume) {
  ModelChoices choices;
  for (PreparedModel& model : models) {
    const bool is_remote = sequence_is_free && !model.identity && !model.is_whole_file &&
                           model.body.mass.protein > 0 && has_own_sequence(model.body);
    if (is_remote && !settings.identity && !settings.rms) {
      result_.remarks.warnings.emplace_back(
          model.body.model + " matches no sequence, and is taken for a remote relative; check --sequence.");
    }
    const double identity = model.identity.value_or(is_remote ? kRemoteIdentity : 1);
    const double rms = expected_rms(model.body, settings, identity);
    // The side chains that pruning leaves are conserved.
    const ExpectedError weighting{
        model.members.empty() ? rms : kEnsembleWeighting * rms,
        model.identity ? 1 : settings.identity.value_or(identity),
        settings.rms ? 1 : core_share(settings.identity.value_or(identity), model.identity.has_value())};
    SearchedModel row = row_of(model);
    row.component = static_cast<int>(result_.components.size());
    row.rms = rms;
    if (solvent_share(model.body.mass * settings.copies.value_or(1), asu_volume) < kLeastPossibleSolvent)
      row.obstacle = "too large for the cell";
    const Component component{.copies = settings.copies,
                              .rms = rms,
                              .rms_given = settings.rms.has_value(),
                              .copies_per_sequence_set = copies_per_sequence_set(model)};
    choices.push_back({std::move(model), weighting, component, std::move(row)});
  }
  std::ranges::stable_partition(choices,
                                [](const ModelChoice& choice) { return choice.row.obstacle.empty(); });
  result_.components.push_back(std::move(choices));
}

bool has_free_sequence(std::span<const Sequence> sequences,
                       std::span<const std::vector<PreparedModel>> components) {
  return std::ranges::any_of(sequences, [&](const Sequence& sequence) {
    return std::ranges::none_of(components, [&](const std::vector<PreparedModel>& models) {
      return std::ranges::any_of(models[0].sequences,
                                 [&](std::size_t s) { return sequences[s].residues == sequence.residues; });
    });
  });
}

}  // namespace

void lead_with_best_member(ModelChoices& ranked) {
  ModelChoice& ensemble = ranked.front();
  std::vector<PreparedModel> members;
  for (const ModelChoice& choice : std::span(ranked).subspan(1)) {
    const std::string& name = choice.body.model;
    if (!choice.is_whole_file &&
        (name == ensemble.body.model || std::ranges::count(ensemble.members, name) > 0))
      members.push_back(static_cast<const PreparedModel&>(choice));
  }
  if (ensemble.members.empty() || members.size() < 2 || members[0].body.model == ensemble.body.model) return;
  std::vector<std::string> unsaid;
  if (std::optional<PreparedModel> joined = join_as_ensemble(members, unsaid))
    ensemble.row = row_of(static_cast<PreparedModel&>(ensemble) = std::move(*joined), ensemble.row);
}

double expected_rms(const Body& body, const ModelSettings& settings, double identity) {
  return settings.rms.value_or(estimate_rms(body, settings.identity.value_or(identity)));
}

PreparedComponents prepare_components(std::span<const InputModel> models, std::span<const Sequence> sequences,
                                      Remarks remarks, double asu_volume) {
  // Such sequences are about to be refused, and might take long to align.
  if (solvent_share(total_mass(sequences).value_or(Mass()), asu_volume) < 0) sequences = {};
  ComponentPreparer preparer(sequences, std::move(remarks));
  std::vector<std::vector<PreparedModel>> components;
  for (const InputModel& model : models) components.push_back(preparer.prepare(model));
  const bool sequence_is_free = has_free_sequence(sequences, components);
  for (std::size_t c = 0; c < models.size(); ++c)
    preparer.add_component(std::move(components[c]), models[c].settings, sequence_is_free, asu_volume);
  return std::move(preparer).result();
}

}  // namespace sixfold
