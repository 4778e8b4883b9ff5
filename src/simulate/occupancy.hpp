// The atoms of a growing crystal, binned for clash tests.
#pragma once

#include <array>
#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold::simulation {

struct AtomTag {
  int molecule = 0;
  int residue = 0;
  bool backbone = false;
};

/// Atoms leave in the reverse of the order in which they came.
class Occupancy {
 public:
  Occupancy(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

  /// Against every atom added, with its symmetry mates. Bonded neighbours do not clash.
  bool clashes(const gemmi::Position& position, const AtomTag& tag) const;
  void add(const gemmi::Position& position, const AtomTag& tag);

  std::size_t mark() const { return entries_.size(); }
  void roll_back(std::size_t mark);

 private:
  struct Entry {
    gemmi::Position wrapped;  ///< Inside the unit cell.
    gemmi::Position original;
    AtomTag tag;
    bool is_mate = false;
    int bin = 0;
    int next = -1;
  };

  std::array<int, 3> bin_of(const gemmi::Fractional& wrapped) const;
  bool clashes_in_bin(int bin, const gemmi::Position& wrapped, const gemmi::Position& position,
                      const AtomTag& tag) const;

  gemmi::UnitCell cell_;
  std::vector<gemmi::Transform> operators_;
  std::array<int, 3> bins_{};
  std::vector<int> first_in_bin_;
  std::vector<Entry> entries_;
};

/// All the group's operators, centring included, on fractional coordinates. The identity is first.
std::vector<gemmi::Transform> fractional_operators(const gemmi::SpaceGroup& group);

}  // namespace sixfold::simulation
