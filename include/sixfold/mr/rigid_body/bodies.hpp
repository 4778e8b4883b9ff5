// The models' side of a search: every body that it may place, numbered as Pose::body numbers them.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "sixfold/model/burial.hpp"
#include "sixfold/model/placement.hpp"
#include "sixfold/mr/rigid_body/likelihood_target.hpp"
#include "sixfold/planner/plan.hpp"

namespace sixfold {

class Hardware;
class Scheduler;

/// Models never explain all of the scattering.
constexpr double kMostScatteringFraction = 0.95;

enum class Splitting { None, Chains, ChainsAndDomains };

/// Those that Bodies::add would add with it; none if it has only one.
std::vector<Body> parts_to_search(const Body& body, Splitting splitting);

class Bodies {
 public:
  /// Adds its parts too, and returns its number. A search model's `expected` error weights down its surface.
  int add(Body body, Splitting splitting, ExpectedError expected = {});

  int size() const { return static_cast<int>(entries_.size()); }
  const Body& operator[](int body) const { return entries_[body].body; }
  /// Empty if it has only one.
  const std::vector<int>& parts_of(int body) const { return entries_[body].parts; }
  /// Whether its parts belong to more than one chain.
  bool has_several_chains(int body) const { return entries_[body].has_several_chains; }
  double core_share(int body) const { return entries_[body].core_share; }
  std::vector<const Body*> all() const;

  /// The resolution to which poses are refined: 2 Å, the search's if finer, and the data's if coarser. It is
  /// coarser still where a transform would pass the limit on size.
  double refinement_resolution(double data_d_min, std::optional<double> search_d_min) const;
  /// Call it before anything below.
  void set_transforms(double d_min, TransformMethod method);

  /// Of all the transforms that may be made.
  Bytes transform_bytes() const;
  /// What a card needs while it makes one.
  Bytes workspace_bytes() const;
  /// Makes its transform if need be. Without a scheduler, it does so only if no card would take part.
  void load(int body, Hardware& hardware, Scheduler* scheduler);
  std::vector<BodyTable> tables() const;

 private:
  struct Entry {
    Body body;
    std::vector<int> parts;
    std::shared_ptr<const MolecularTransform> transform;
    bool has_several_chains = false;
    double core_share = 1;
  };

  std::deque<Entry> entries_;
  double d_min_ = 0;
  TransformMethod method_;
};

}  // namespace sixfold
