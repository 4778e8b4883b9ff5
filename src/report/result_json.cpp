// PREFIX.json. Every key is always there, with null for what is not known.
#include <cmath>
#include <span>

#include <nlohmann/json.hpp>

#include "proof_text.hpp"
#include "sixfold/report/finding_text.hpp"
#include "sixfold/report/text.hpp"
#include "symmetry_text.hpp"
#include "tables.hpp"
#include "twin_text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;

/// The whole lists are in PREFIX.h5.
constexpr std::size_t kPeaksListed = 10;

Json number(std::optional<double> value, int decimals) {
  if (!value || !std::isfinite(*value)) return nullptr;
  const double scale = std::pow(10, decimals);
  return std::round(*value * scale) / scale + 0.0;  // The sum turns −0 into 0.
}

Json numbers(std::span<const double> values, int decimals) {
  Json list = Json::array();
  for (const double value : values) list.push_back(number(value, decimals));
  return list;
}

Json coordinates(const gemmi::Vec3& v, int decimals) { return numbers(std::array{v.x, v.y, v.z}, decimals); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Kind>
Json name_or_null(std::optional<Kind> kind) {
  return kind ? Json(name_of(*kind)) : Json();
}

template <typename Item>
Json list_of(const std::vector<Item>& items, Json (*describe)(const Item&), std::size_t most = SIZE_MAX) {
  Json list = Json::array();
  for (std::size_t i = 0; i < items.size() && i < most; ++i) list.push_back(describe(items[i]));
  return list;
}

void add_transform(Json& json, const gemmi::Transform& transform) {
  for (int row = 0; row < 3; ++row) json["rotation"].push_back(coordinates(transform.mat.row_copy(row), 9));
  json["translation"] = coordinates(transform.vec, 6);
}

Json describe_part(const PlacedPart& part) {
  Json json;
  json["residues"] = part.residues;
  add_transform(json, part.transform);
  json["b_shift"] = number(part.b_shift, 2);
  json["llg"] = number(part.llg, 3);
  json["cross_validated_llg"] = number(part.cross_validated_llg, 1);
  json["believed"] = part.believed;
  return json;
}

Json describe_copy(const PlacedCopy& copy) {
  Json json;
  json["model"] = copy.model;
  add_transform(json, copy.transform);
  json["llg"] = number(copy.llg, 3);
  json["tfz"] = number(copy.tfz, 3);
  json["rms"] = number(copy.rms, 3);
  json["b_shift"] = number(copy.b_shift, 2);
  json["clash_share"] = number(copy.clash_share, 4);
  json["fixed"] = copy.fixed;
  json["cross_validated_llg"] = number(copy.cross_validated_llg, 1);
  json["believed"] = copy.believed;
  json["chains"] = copy.chains;
  json["parts"] = list_of(copy.parts, describe_part);
  return json;
}

Json describe_search_model(const SearchedModel& model) {
  Json json;
  json["component"] = model.component;
  json["model"] = model.name;
  json["ensemble_with"] = model.members;
  json["chains"] = model.chains;
  json["residues"] = model.residues;
  json["identity"] = number(model.identity, 3);
  json["rms"] = number(model.rms, 3);
  json["llg"] = number(model.llg, 3);
  json["tfz"] = number(model.tfz, 3);
  json["verdict"] = name_or_null(model.verdict);
  json["skipped"] = text_or_null(model.obstacle);
  json["chosen"] = model.chosen;
  return json;
}

Json describe_alternative(const Alternative& alternative) {
  Json json;
  json["description"] = description_of(alternative);
  json["space_group"] = alternative.space_group;
  json["reindex"] = alternative.reindex;
  json["llg"] = number(alternative.llg, 3);
  json["chosen"] = alternative.chosen;
  return json;
}

Json describe_feature(const MapFeature& feature) {
  Json json;
  json["position"] = coordinates(feature.position, 2);
  json["height"] = number(feature.height, 2);
  json["volume"] = number(feature.volume, 1);
  json["score"] = number(feature.score, 1);
  json["nearest_residue"] = text_or_null(feature.nearest_residue);
  json["distance"] = number(feature.distance, 2);
  return json;
}

Json describe_chain_fit(const ChainFit& fit) {
  Json json;
  json["chain"] = fit.chain;
  json["atoms"] = fit.atoms;
  json["correlation"] = number(fit.correlation, 3);
  return json;
}

Json describe_shell(const RShell& shell) {
  Json json;
  json["d_max"] = number(shell.d_max, 3);
  json["d_min"] = number(shell.d_min, 3);
  json["reflections"] = shell.reflections;
  json["r_work"] = number(shell.r_work, 4);
  json["r_free"] = number(shell.r_free, 4);
  json["sigma_a"] = number(shell.sigma_a, 3);
  json["figure_of_merit"] = number(shell.figure_of_merit, 3);
  return json;
}

Json describe_scaling(const ModelFit& fit) {
  Json json;
  json["k_solvent"] = number(fit.k_solvent, 3);
  json["b_solvent"] = number(fit.b_solvent, 1);
  json["b_scale"] = numbers(fit.b_scale, 2);
  json["work_reflections"] = fit.work_reflections;
  json["free_reflections"] = fit.free_reflections;
  json["figure_of_merit"] = number(fit.figure_of_merit, 3);
  return json;
}

Json describe_rotation_peak(const RotationPeak& peak) {
  Json json;
  json["quaternion"] = numbers(peak.quaternion, 5);
  json["score"] = number(peak.score, 3);
  json["z"] = number(peak.z, 2);
  return json;
}

Json describe_translation_peak(const TranslationPeak& peak) {
  Json json;
  json["quaternion"] = numbers(peak.quaternion, 5);
  json["centre_frac"] = numbers(peak.centre_frac, 4);
  json["space_group"] = peak.space_group;
  json["llg"] = number(peak.llg, 3);
  return json;
}

Json describe_step(const SearchStep& step) {
  Json json;
  json["model"] = step.model;
  json["depth"] = step.depth;
  json["d_min"] = number(step.d_min, 3);
  json["reflections"] = step.reflections;
  json["orientations_scored"] = step.orientation_scores.size();
  json["orientations_translated"] = step.orientations_translated;
  json["rotation_peaks"] = list_of(step.rotation_peaks, describe_rotation_peak, kPeaksListed);
  json["translation_peaks"] = list_of(step.translation_peaks, describe_translation_peak, kPeaksListed);
  return json;
}

Json describe_sample(const std::vector<double>& values) {
  if (values.empty()) return nullptr;
  const SampleSummary summary = summarize(values);
  Json json;
  json["count"] = values.size();
  json["mean"] = number(summary.mean, 3);
  json["deviation"] = number(summary.deviation, 3);
  json["best"] = number(summary.highest, 3);
  return json;
}

Json describe_null(const NullDistribution& null) {
  if (null.random_translations.empty() && null.refined_fits.empty()) return nullptr;
  Json json;
  json["llg"] = number(null.llg, 3);
  json["random_translations"] = describe_sample(null.random_translations);
  json["refined_fits"] = describe_sample(null.refined_fits);
  return json;
}

Json describe_decoy(const Decoy& decoy) {
  Json json;
  json["kind"] = name_of(decoy.kind);
  json["space_group"] = decoy.space_group;
  json["copies"] = decoy.copies;
  json["rigid_llg"] = number(decoy.rigid_llg, 1);
  json["llg"] = number(decoy.llg, 1);
  return json;
}

Json describe_proof(const Proof& proof) {
  Json json;
  json["rigid_llg"] = number(proof.rigid_llg, 1);
  json["displaced_llg"] = number(proof.displaced_llg, 1);
  json["d_min"] = number(proof.d_min, 2);
  json["placements"] = proof.placements;
  json["decoys"] = list_of(proof.decoys, describe_decoy);
  return json;
}

Json describe_tncs(const TranslationalNcs& tncs) {
  Json json;
  json["shift_frac"] = coordinates(tncs.shift(), 4);
  json["peak_height"] = number(tncs.peak_height, 3);
  json["rho"] = number(tncs.sets.front().rho, 3);
  for (const TncsSet& set : tncs.sets) {
    Json one;
    one["order"] = set.order();
    for (const gemmi::Fractional& shift : set.shifts) one["shifts_frac"].push_back(coordinates(shift, 4));
    one["rho"] = number(set.rho, 3);
    json["sets"].push_back(std::move(one));
  }
  return json;
}

Json describe_twinning(const Twinning& twinning) {
  Json json;
  json["mean_abs_l"] = number(twinning.mean_abs_l, 3);
  json["suspected"] = twinning.suspected;
  json["laws"] = twin_law_names(twinning);
  json["lower_symmetry"] = twinning.lower_symmetry;
  return json;
}

Json describe_data(const Result& result) {
  const DataStatistics& statistics = result.dataset.observations.statistics;
  if (statistics.reflections == 0) return nullptr;
  Json json;
  json["quantity"] = result.dataset.data.quantity == Quantity::Intensity ? "intensity" : "amplitude";
  json["bijvoet_pairs"] = result.dataset.data.has_bijvoet_pairs;
  json["d_max"] = number(statistics.d_max, 3);
  json["d_min"] = number(statistics.d_min, 3);
  json["reflections"] = statistics.reflections;
  json["outliers"] = statistics.outliers;
  json["completeness"] = number(statistics.completeness, 4);
  json["wilson_b"] = number(statistics.wilson_b, 1);
  json["anisotropic_delta_b"] = number(statistics.anisotropic_delta_b, 1);
  json["tncs"] = statistics.tncs ? describe_tncs(*statistics.tncs) : Json();
  json["twinning"] = describe_twinning(statistics.twinning);
  return json;
}

Json describe_input(const InputSummary& input) {
  Json json;
  json["role"] = input.role;
  json["name"] = input.name;
  json["format"] = text_or_null(input.format);
  json["notes"] = input.notes;
  return json;
}

Json describe_cycle(const RefinementCycle& cycle) {
  Json json;
  json["kind"] = name_of(cycle.kind);
  json["r_work"] = number(cycle.r_work, 4);
  json["r_free"] = number(cycle.r_free, 4);
  json["bond_rmsd"] = number(cycle.geometry.bond_rmsd, 4);
  json["angle_rmsd"] = number(cycle.geometry.angle_rmsd_deg, 3);
  return json;
}

Json describe_residue_fit(const refine::ResidueFit& fit) {
  Json json;
  json["residue"] = fit.residue;
  json["correlation"] = number(fit.correlation, 3);
  json["mean_b"] = number(fit.mean_b, 1);
  return json;
}

Json describe_domain(const TwinDomain& domain) {
  Json json;
  json["law"] = law_name(domain);
  json["fraction"] = number(domain.fraction, 3);
  return json;
}

Json describe_twin(const ModelFit& fit) {
  if (!fit.twin) return {};
  Json json = describe_domain(fit.twin->domains.front());
  json["r_work"] = number(fit.twin->r_work, 4);
  json["r_free"] = number(fit.twin->r_free, 4);
  json["llg"] = number(fit.twin->llg, 1);
  json["domains"] = list_of(fit.twin->domains, describe_domain);
  return json;
}

Json describe_trial(const PointGroupTrial& trial) {
  Json json;
  json["space_group"] = trial.group->xhm();
  json["reindex"] = trial.indexing.name();
  json["twin_domains"] = trial.domains;
  json["has_room"] = trial.has_room;
  json["verdict"] = name_or_null(trial.verdict);
  json["copies"] = trial.copies;
  json["cross_validated_llg"] = number(trial.llg, 3);
  json["twin_llg"] = number(trial.twin_llg, 3);
  return json;
}

Json describe_subgroups(const SubgroupFinding& finding) {
  Json json;
  json["sign"] = name_of(finding.sign);
  json["trials"] = list_of(finding.trials, describe_trial);
  for (std::size_t i = 0; i < finding.trials.size(); ++i) {
    json["trials"][i]["chosen"] = i == finding.chosen;
    json["trials"][i]["rival"] = i == finding.rival;
  }
  return json;
}

Json describe_pseudo_symmetry(const FurtherSymmetry& pseudo) {
  Json json;
  json["space_group"] = pseudo.group->xhm();
  json["reindex"] = pseudo.indexing.name();
  json["rmsd"] = number(pseudo.rmsd, 3);
  json["correlation"] = number(pseudo.correlation, 3);
  json["is_twin_law"] = pseudo.is_twin_law;
  return json;
}

void add_symmetry(Json& json, const SymmetryFinding& symmetry) {
  json["subgroups"] = symmetry.subgroups ? describe_subgroups(*symmetry.subgroups) : Json();
  json["pseudo_symmetry"] = symmetry.pseudo ? describe_pseudo_symmetry(*symmetry.pseudo) : Json();
  json["higher_symmetry"] = symmetry.higher ? Json(symmetry.higher->group->xhm()) : Json();
}

void add_headline(Json& json, const Result& result) {
  const gemmi::SpaceGroup* group = result.dataset.data.space_group;
  const gemmi::UnitCell& cell = result.dataset.data.cell;
  const std::array parameters = cell_parameters(cell);
  json["verdict"] = name_of(result.verdict);
  json["reason"] = reason_of(result);
  json["next_step"] = text_or_null(next_step_of(result));
  json["route"] = name_or_null(result.route);
  json["route_reason"] = text_or_null(route_reason_of(result));
  json["space_group"] = group != nullptr ? Json(group->xhm()) : Json();
  json["cell"] = group != nullptr ? numbers(parameters, 4) : Json();
  json["reindex"] = group != nullptr ? Json(result.dataset.indexing.name()) : Json();
  json["llg"] = number(result.llg, 3);
  json["tfz"] = number(result.tfz, 3);
  json["r_work"] = result.fit ? number(result.fit->r_work, 4) : Json();
  json["r_free"] = result.fit ? number(result.fit->r_free, 4) : Json();
  json["twin"] = result.fit ? describe_twin(*result.fit) : Json();
  json["expected_llg"] = number(result.expected_llg, 1);
  json["llg_d_min"] = number(result.llg_d_min, 3);
  json["solvent_share"] = number(result.solvent_share, 3);
  json["time_limit_reached"] = result.time_limit_reached;
}

void add_maps(Json& json, const ModelFit* fit) {
  const ModelFit none;
  const ModelFit& lists = fit != nullptr ? *fit : none;
  json["anomalous_peaks"] = list_of(lists.anomalous_peaks, describe_feature);
  json["chain_fits"] = list_of(lists.chain_fits, describe_chain_fit);
  json["shells"] = list_of(lists.shells, describe_shell);
  json["scaling"] = fit != nullptr ? describe_scaling(*fit) : Json();
}

Json describe_refined(const RefinedModel& refined) {
  const refine::GeometryFigures& geometry = refined.geometry();
  Json json;
  json["r_work"] = number(refined.fit.r_work, 4);
  json["r_free"] = number(refined.fit.r_free, 4);
  json["twin"] = describe_twin(refined.fit);
  json["bond_rmsd"] = number(geometry.bond_rmsd, 4);
  json["angle_rmsd"] = number(geometry.angle_rmsd_deg, 3);
  json["cycles"] = refined.cycle_count();
  json["bond_rms_z"] = number(geometry.bond_rms_z, 3);
  json["angle_rms_z"] = number(geometry.angle_rms_z, 3);
  json["clashes"] = geometry.clashes;
  json["notes"] = refined.notes;
  json["worst_residues"] = list_of(refined.worst_residues, describe_residue_fit);
  json["history"] = list_of(refined.cycles, describe_cycle);
  add_maps(json, &refined.fit);
  return json;
}

}  // namespace

std::string result_json(const Result& result) {
  Json json;
  json["format"] = 1;
  json["version"] = kProgramVersion;
  add_headline(json, result);
  json["copies"] = list_of(result.copies, describe_copy);
  json["alternatives"] = list_of(result.alternatives, describe_alternative);
  json["search_models"] = list_of(result.search_models, describe_search_model);
  add_symmetry(json, symmetry_of(result));
  json["warnings"] = warnings_of(result);
  json["blobs"] = result.fit ? list_of(best_fit(result)->blobs, describe_feature) : Json::array();
  add_maps(json, result.fit ? &*result.fit : nullptr);
  json["refined"] = result.refined ? describe_refined(*result.refined) : Json();
  const Proof* proof = proof_of(result);
  json["cross_validated_llg"] = proof != nullptr ? number(proof->llg, 1) : Json();
  json["proof"] = proof != nullptr ? describe_proof(*proof) : Json();
  json["null_distribution"] = describe_null(result.null_distribution);
  json["steps"] = list_of(result.steps, describe_step);
  json["data"] = describe_data(result);
  json["inputs"] = list_of(result.remarks.inputs, describe_input);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string failure_json(const std::string& reason) {
  Result failed;
  failed.error_reason = reason;
  return result_json(failed);
}

}  // namespace sixfold
