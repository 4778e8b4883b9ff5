// The data's part of the target, on a card: minus the working set's LLG.
#pragma once

#include <optional>

#include "sixfold/maps/card_factors.hpp"
#include "sixfold/refine/kernels/twin_term.hpp"
#include "sixfold/refine/xray/data_table.hpp"

namespace sixfold::refine {

/// What the host prepares once.
struct DataPlan {
  /// The structure has the data's cell and space group.
  DataPlan(const gemmi::Structure& structure, const ReflectionData& data, const Observations& observations,
           std::span<const TwinDomain> twin = {});

  DataTable table;
  FactorPlan factors;
};

struct RFactors {
  double work = 0;
  std::optional<double> free;
};

struct LlgSums {
  double work = 0;
  double free = 0;
};

enum class MapKind { Weighted, Difference };  ///< 2mFo − DFc and mFo − DFc.

/// Sites, gradients and curvatures are in the card's memory.
class DataTerm {
 public:
  /// The plan must outlive it.
  DataTerm(const DataPlan& plan, MemoryLayout& layout);
  /// Before any other call. The stream must outlive them.
  void start(Stream& stream);

  /// What follows is of these sites, which must stay as they are.
  void move_to(const Site* sites);
  void renew_mask();
  /// Steps of least squares on the working set's amplitudes.
  RFactors fit_scales(int steps);
  /// On the free set, if there is one.
  void fit_sigma_a();
  LlgSums llg();
  /// Of `weight` times the term, as it was at the last `llg`.
  void derivatives(float weight, Site* gradient, Site* curvature);
  /// From the working set alone, in e/Å³. Call `llg` again before `derivatives`.
  gemmi::Grid<float> map(MapKind kind);

  /// The B that the scales add to every atom, in Å².
  double overall_b() const;
  /// Call it when that much has been added to the atoms.
  void reduce_overall_b(double b);

  Scales& scales() { return view_.scales; }

 private:
  /// Runs a kernel over the columns of `groups` groups, and returns [group][sum].
  template <typename Kernel>
  std::vector<double> sums_of(const Kernel& kernel, int first_group, int groups);
  bool is_twinned() const { return twin_.domains > 0; }
  TwinKernel as_twin() const { return {view_, twin_}; }

  const DataPlan& plan_;
  Stream* stream_ = nullptr;
  CardFactors factors_;
  DataView view_;
  ComplexColumn slopes_;
  int* first_column_;
  double* totals_;
  TwinView twin_;
  float* pulls_;
  int* first_pull_;
  int* pulls_on_;
  const Site* sites_ = nullptr;
  std::vector<double> shell_curvatures_;
  bool is_scaled_ = false;
};

}  // namespace sixfold::refine
