#include <algorithm>

#include "steps.hpp"

namespace sixfold::refine {
namespace {

/// For each atom, those that it is within two or three bonds of through a symmetry element: by a link, or by
/// an atom that lies on the element.
AtomLists<int> linked_to_mates(const RestraintTables& tables, const AtomLists<int>& bonded) {
  return list_by_atom<int>(tables.types.size(), [&](const auto& put) {
    const auto join_groups = [&](int first, int second) {
      for (int i = -1; i < std::ssize(bonded[first]); ++i) {
        for (int j = -1; j < std::ssize(bonded[second]); ++j) {
          const int a = i < 0 ? first : bonded[first][i];
          const int b = j < 0 ? second : bonded[second][j];
          put(a, b);
          put(b, a);
        }
      }
    };
    for (const Term& term : tables.terms) {
      if (term.kind == TermKind::Bond && term.in_image != 0) join_groups(term.atoms[0], term.atoms[1]);
    }
    for (int i = 0; i < std::ssize(tables.types); ++i) {
      if (tables.types[i].special >= 0) join_groups(i, i);
    }
  });
}

/// Gathers one atom's relatives at a time, keeping the closest relation to each.
class RelativeList {
 public:
  explicit RelativeList(AtomLists<Relative>& lists, std::size_t atoms) : lists_(lists), places_(atoms, -1) {}

  Relative& add(int atom, Relation relation) {
    if (places_[atom] < lists_.starts.back()) {
      places_[atom] = static_cast<int>(lists_.items.size());
      lists_.items.push_back({atom});
    }
    Relative& relative = lists_.items[places_[atom]];
    relative.relation = std::min(relative.relation, relation);
    return relative;
  }

  void end_list() {
    std::ranges::sort(lists_.items.begin() + lists_.starts.back(), lists_.items.end(), {}, &Relative::atom);
    lists_.starts.push_back(static_cast<int>(lists_.items.size()));
  }

 private:
  AtomLists<Relative>& lists_;
  std::vector<int> places_;
};

void list_relatives(RestraintTables& tables) {
  const AtomLists<int> bonded = bonded_atoms(tables);
  const AtomLists<int> across = linked_to_mates(tables, bonded);
  RelativeList list(tables.relatives, tables.types.size());
  for (int i = 0; i < std::ssize(tables.types); ++i) {
    list.add(i, Relation::Same);
    for (const int second : bonded[i]) {
      list.add(second, Relation::Bonded);
      for (const int third : bonded[second]) {
        if (third == i) continue;
        list.add(third, Relation::OneThree);
        for (const int fourth : bonded[third]) list.add(fourth, Relation::OneFour);
      }
    }
    for (const Membership& member : tables.term_memberships[i]) {
      const Term& term = tables.terms[member.index];
      for (int k = 0; k < atoms_in(term.kind); ++k) list.add(term.atoms[k], Relation::Unrelated);
    }
    for (const Membership& member : tables.plane_memberships[i]) {
      const Plane& plane = tables.planes[member.index];
      for (int k = 0; k < plane.count; ++k) list.add(tables.plane_atoms[plane.first + k], Relation::Coplanar);
    }
    for (const int other : across[i]) list.add(other, Relation::Unrelated).linked_to_mate = true;
    list.end_list();
  }
}

}  // namespace

Term make_term(TermKind kind, std::span<const int> atoms, double target, double sigma) {
  Term term{.target = static_cast<float>(target), .sigma = static_cast<float>(sigma), .kind = kind};
  std::ranges::copy(atoms, term.atoms);
  return term;
}

void add_plane(RestraintTables& tables, std::span<const int> atoms, double sigma) {
  tables.planes.push_back({static_cast<int>(tables.plane_atoms.size()), static_cast<int>(atoms.size()),
                           static_cast<float>(sigma)});
  tables.plane_atoms.insert(tables.plane_atoms.end(), atoms.begin(), atoms.end());
}

AtomLists<int> bonded_atoms(const RestraintTables& tables) {
  return list_by_atom<int>(tables.types.size(), [&](const auto& put) {
    for (const Term& term : tables.terms) {
      if (term.kind != TermKind::Bond || term.in_image != 0) continue;
      put(term.atoms[0], term.atoms[1]);
      put(term.atoms[1], term.atoms[0]);
    }
  });
}

void index_terms(RestraintTables& tables) {
  tables.term_memberships = list_by_atom<Membership>(tables.types.size(), [&](const auto& put) {
    for (int t = 0; t < std::ssize(tables.terms); ++t) {
      const Term& term = tables.terms[t];
      for (int k = 0; k < atoms_in(term.kind); ++k) put(term.atoms[k], Membership{t, k});
    }
  });
  tables.plane_memberships = list_by_atom<Membership>(tables.types.size(), [&](const auto& put) {
    for (int p = 0; p < std::ssize(tables.planes); ++p) {
      const Plane& plane = tables.planes[p];
      for (int k = 0; k < plane.count; ++k) put(tables.plane_atoms[plane.first + k], Membership{p, k});
    }
  });
  list_relatives(tables);
}

}  // namespace sixfold::refine
