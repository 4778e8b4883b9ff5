// Recursive bisection of the contact graph along its slowest modes. It ignores the order of residues, so
// a domain may span segments and chains.
#include "domains.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// Reaches across packed helices and sheets.
constexpr double kDomainContact = 10;
/// A cut is made if its interface is at most this share of that which halves a uniform ball.
constexpr double kLargestInterface = 0.45;
/// Contacts across a plane, per (mean contacts of an atom)·(atoms on the smaller side)^⅔, for such a ball.
constexpr double kInterfaceOfBall = 0.75;

using Indices = std::vector<std::size_t>;

/// The contacts among some trace atoms, which it numbers from zero.
class ContactGraph {
 public:
  ContactGraph(std::span<const gemmi::Vec3> trace, const Indices& members) {
    for (const std::size_t member : members) positions_.push_back(trace[member]);
    const PointGrid grid(positions_, kDomainContact);
    for (const gemmi::Vec3& position : positions_) {
      grid.for_neighbours(position,
                          [&](std::size_t n, double) { neighbours_.push_back(static_cast<int>(n)); });
      starts_.push_back(neighbours_.size());
    }
  }

  std::size_t size() const { return positions_.size(); }
  const std::vector<gemmi::Vec3>& positions() const { return positions_; }
  /// An atom is its own neighbour.
  std::span<const int> neighbours(std::size_t n) const {
    return std::span(neighbours_).subspan(starts_[n], starts_[n + 1] - starts_[n]);
  }
  double mean_contacts() const {
    return static_cast<double>(neighbours_.size() - size()) / static_cast<double>(size());
  }

 private:
  std::vector<gemmi::Vec3> positions_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<int> neighbours_;
};

std::vector<Indices> connected_pieces(const ContactGraph& graph) {
  std::vector<Indices> pieces;
  std::vector<bool> seen(graph.size());
  for (std::size_t seed = 0; seed < graph.size(); ++seed) {
    if (seen[seed]) continue;
    seen[seed] = true;
    Indices& piece = pieces.emplace_back(1, seed);
    for (std::size_t next = 0; next < piece.size(); ++next) {
      for (const int neighbour : graph.neighbours(piece[next])) {
        if (!seen[neighbour]) piece.push_back(neighbour);
        seen[neighbour] = true;
      }
    }
  }
  return pieces;
}

struct Cut {
  double interface = std::numeric_limits<double>::infinity();  ///< As a share of a uniform ball's.
  Indices order;
  std::size_t first_side = 0;  ///< How many of `order` lie on it.
};

/// Tries every threshold on one coordinate of `modes`.
void improve_cut(const ContactGraph& graph, const std::vector<gemmi::Vec3>& modes, int axis, Cut& best) {
  Indices order(graph.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t n) { return std::pair(modes[n].at(axis), n); });
  std::vector<char> crossed(graph.size());
  const double unit = kInterfaceOfBall * graph.mean_contacts();
  int contacts = 0;
  bool improved = false;
  for (std::size_t count = 1; count + kLeastDomain <= graph.size(); ++count) {
    for (const int neighbour : graph.neighbours(order[count - 1]))
      contacts += crossed[neighbour] != 0 ? -1 : 1;
    --contacts;
    crossed[order[count - 1]] = 1;
    const double interface = contacts / (unit * gemmi::sq(std::cbrt(std::min(count, graph.size() - count))));
    if (count < kLeastDomain || interface >= best.interface) continue;
    best.interface = interface;
    best.first_side = count;
    improved = true;
  }
  if (improved) best.order = std::move(order);
}

/// Averaging coordinates over neighbours, again and again, leaves the slowest modes; Chebyshev's recurrence
/// hastens that. Early stages are tried too, since a loose tail can take over the slowest mode.
Cut weakest_cut(const ContactGraph& graph) {
  constexpr double kDampedUpTo = 0.85;
  constexpr int kSteps = 32;
  std::vector<gemmi::Vec3> modes = graph.positions();
  std::vector<gemmi::Vec3> earlier = modes;
  Cut best;
  for (int step = 1; step <= kSteps; ++step) {
    for (std::size_t n = 0; n < graph.size(); ++n) {
      gemmi::Vec3 mean;
      for (const int neighbour : graph.neighbours(n)) mean += modes[neighbour];
      mean /= static_cast<double>(graph.neighbours(n).size());
      earlier[n] = (mean * 2 + modes[n] * (1 - kDampedUpTo)) * (2 / (1 + kDampedUpTo)) - earlier[n];
    }
    std::swap(modes, earlier);
    if (step != kSteps / 4 && step != kSteps) continue;
    for (int axis = 0; axis < 3; ++axis) improve_cut(graph, modes, axis, best);
  }
  return best;
}

/// A connected set of trace atoms, and where it would be cut.
struct Piece {
  Indices members;
  Cut cut;
};

void add_pieces(std::span<const gemmi::Vec3> trace, const Indices& members, std::vector<Piece>& pieces) {
  const ContactGraph graph(trace, members);
  std::vector<Indices> connected = connected_pieces(graph);
  if (connected.size() == 1) {
    pieces.push_back({members, members.size() < 2 * kLeastDomain ? Cut() : weakest_cut(graph)});
    for (std::size_t& index : pieces.back().cut.order) index = members[index];
    return;
  }
  for (Indices& piece : connected) {
    for (std::size_t& index : piece) index = members[index];
    if (piece.size() >= kLeastDomain) add_pieces(trace, piece, pieces);
  }
}

}  // namespace

std::vector<std::vector<std::size_t>> find_domains(std::span<const gemmi::Vec3> trace, std::size_t most) {
  Indices all(trace.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Piece> pieces;
  add_pieces(trace, all, pieces);
  while (!pieces.empty() && pieces.size() < most) {
    const auto weakest = std::ranges::min_element(pieces, {}, [](const Piece& p) { return p.cut.interface; });
    if (weakest->cut.interface > kLargestInterface) break;
    const Cut cut = std::move(weakest->cut);
    pieces.erase(weakest);
    const auto middle = cut.order.begin() + static_cast<std::ptrdiff_t>(cut.first_side);
    add_pieces(trace, Indices(cut.order.begin(), middle), pieces);
    add_pieces(trace, Indices(middle, cut.order.end()), pieces);
  }
  std::ranges::stable_sort(pieces, std::greater(), [](const Piece& piece) { return piece.members.size(); });
  std::vector<Indices> domains(std::min(pieces.size(), most));
  for (std::size_t n = 0; n < domains.size(); ++n) domains[n] = std::move(pieces[n].members);
  return domains;
}

}  // namespace sixfold
