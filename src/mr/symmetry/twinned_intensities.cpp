#include "twinned_intensities.hpp"

#include <algorithm>
#include <array>

#include "sixfold/compute/launch.hpp"

namespace sixfold {
namespace {

/// A twin law that fits the lattice only nearly leads beyond the sample's limit.
constexpr double kTableMargin = 0.94;
constexpr std::size_t kLargestTableBytes = std::size_t{1} << 27U;

InstructionSet fastest_instruction_set() {
  using enum InstructionSet;
  static const std::string name = instruction_sets().front();
  return name == "avx512" ? Avx512 : name == "avx2" ? Avx2 : Scalar;
}

/// The radians about an axis that move the atoms by 1 Å rms.
double turn_per_angstrom(const RigidPiece& piece, int axis) {
  return 1 / std::max(std::hypot(piece.spread.at((axis + 1) % 3), piece.spread.at((axis + 2) % 3)), 2.0);
}

/// `mates` must outlive it.
kernels::PieceView view_of_piece(const RigidPiece& piece, const TwinnedCrystal& crystal,
                                 std::vector<kernels::SymmetryMate>& mates) {
  const TransformGrid& grid = piece.transform->grid;
  kernels::PieceView view{.s2_limit = static_cast<float>(1 / gemmi::sq(grid.d_min)),
                          .weight = static_cast<float>(piece.weight)};
  view.table.centre = reinterpret_cast<const float*>(&piece.transform->values[grid.index(0, 0, 0)]);
  view.table.stride_y = grid.size(0);
  view.table.stride_z = grid.size(0) * grid.size(1);
  for (int axis = 0; axis < 3; ++axis) {
    view.table.box[axis] = static_cast<float>(grid.box[axis]);
    view.table.step[axis] = static_cast<float>(1 / grid.box[axis]);
    view.table.per_lever[axis] = static_cast<float>(turn_per_angstrom(piece, axis));
  }
  for (const gemmi::Transform& op : crystal.operators) {
    const gemmi::Transform image = op.combine(crystal.cell.frac).combine(piece.to_crystal);
    kernels::SymmetryMate& mate = mates.emplace_back();
    for (int i = 0; i < 9; ++i)
      mate.to_table[i] = static_cast<float>(grid.box[i / 3] * image.mat[i % 3][i / 3]);
    for (int i = 0; i < 3; ++i) mate.position[i] = static_cast<float>(image.vec.at(i));
  }
  view.mates = mates.data();
  return view;
}

/// The columns h, k, l, 1/d² and 1/tau, padded with zeros.
std::array<std::vector<float>, 5> rows_in_domain(const ReflectionSample& sample, const gemmi::Mat33& domain,
                                                 const gemmi::UnitCell& cell, std::size_t rows) {
  std::array<std::vector<float>, 5> columns;
  columns.fill(std::vector<float>(rows));
  for (std::size_t i = 0; i < sample.rows.size(); ++i) {
    const gemmi::Vec3 hkl = domain.left_multiply(sample.rows[i].hkl);
    for (int axis = 0; axis < 3; ++axis) columns[axis][i] = static_cast<float>(hkl.at(axis));
    columns[3][i] = static_cast<float>(cell.frac.mat.left_multiply(hkl).length_sq());
    columns[4][i] = 1 / sample.rows[i].tau;
  }
  return columns;
}

}  // namespace

RigidPiece rigid_piece(const Body& body, const ReflectionSample& sample, ThreadPool& threads) {
  TransformGrid grid = transform_grid(body, kTableMargin * sample.d_min);
  while (bytes_of(grid) > kLargestTableBytes) grid = transform_grid(body, 1.1 * grid.d_min);
  return {std::make_shared<MolecularTransform>(transform_by_fft(body, grid, threads)), body.spread,
          std::sqrt(static_cast<double>(body.members.front().size())), body.to_body_frame.inverse(),
          body.to_body_frame};
}

TwinnedCrystal in_subgroup(const TwinnedCrystal& crystal, const Rotations& own, const Rotations& subgroup) {
  TwinnedCrystal low{crystal.cell};
  for (const gemmi::Op::Rot& rotation : subgroup)
    low.operators.push_back(*with_rotation(crystal.operators, rotation));
  for (const gemmi::Op& law : domain_rotations(subgroup, own)) {
    for (const gemmi::Mat33& domain : crystal.domains)
      low.domains.push_back(domain.multiply(gemmi::rot_as_mat33(law)));
    const gemmi::Transform to_mate =
        crystal.cell.orth.combine(*with_rotation(crystal.operators, law.inverse().rot))
            .combine(crystal.cell.frac);
    for (RigidPiece piece : crystal.pieces) {
      piece.to_crystal = to_mate.combine(piece.to_crystal);
      low.pieces.push_back(std::move(piece));
    }
  }
  return low;
}

TwinnedIntensities intensities_of(const TwinnedCrystal& crystal, const ReflectionSample& sample,
                                  ThreadPool& threads) {
  using kernels::kMostLanes;
  constexpr std::size_t kRowsPerTask = 512;
  std::vector<std::vector<kernels::SymmetryMate>> mates(crystal.pieces.size());
  std::vector<kernels::PieceView> views;
  views.reserve(mates.size());
  for (std::size_t p = 0; p < mates.size(); ++p)
    views.push_back(view_of_piece(crystal.pieces[p], crystal, mates[p]));
  const std::size_t moves = views.size() * kMovesOfAPiece;
  const std::size_t rows = (sample.rows.size() + kMostLanes - 1) / kMostLanes * kMostLanes;
  TwinnedIntensities result{std::vector<float>(rows), std::vector<float>(rows * moves)};
  for (const gemmi::Mat33& domain : crystal.domains) {
    const auto columns = rows_in_domain(sample, domain, crystal.cell, rows);
    threads.for_ranges(rows, kRowsPerTask, [&](std::size_t begin, std::size_t end) {
      std::vector<float> scratch(moves * 2 * kMostLanes);
      const kernels::DomainIntensities kernel{
          .pieces = views.data(),
          .piece_count = static_cast<int>(views.size()),
          .operators = static_cast<int>(crystal.operators.size()),
          .rows = static_cast<int>(rows),
          .hkl = {columns[0].data(), columns[1].data(), columns[2].data()},
          .s2 = columns[3].data(),
          .per_tau = columns[4].data(),
          .scratch = scratch.data(),
          .values = result.values.data(),
          .slopes = result.slopes.data()};
      run_range(fastest_instruction_set(), kernel, static_cast<int>(begin), static_cast<int>(end));
    });
  }
  return result;
}

TwinnedCrystal with_moves(TwinnedCrystal crystal, std::span<const double> moves) {
  for (RigidPiece& piece : crystal.pieces) {
    gemmi::Vec3 turn;
    for (int axis = 0; axis < 3; ++axis) turn.at(axis) = moves[axis] * turn_per_angstrom(piece, axis);
    const auto turned = [&](const gemmi::Vec3& v) {
      return turn.length() > 0 ? gemmi::rotate_about_axis(v, turn.normalized(), turn.length()) : v;
    };
    piece.to_crystal = piece.to_crystal.combine(
        {gemmi::Mat33::from_columns(turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1})),
         {moves[3], moves[4], moves[5]}});
    moves = moves.subspan(kMovesOfAPiece);
  }
  return crystal;
}

}  // namespace sixfold
