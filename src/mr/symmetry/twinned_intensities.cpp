#include "twinned_intensities.hpp"

#include <algorithm>
#include <complex>

#include "sixfold/mr/rigid_body/kernels/structure_factor.hpp"

namespace sixfold {
namespace {

/// A twin law that fits the lattice only nearly leads beyond the sample's limit.
constexpr double kTableMargin = 0.94;
constexpr std::size_t kLargestTableBytes = std::size_t{1} << 27U;

/// The radians about an axis that move the atoms by 1 Å rms.
double turn_per_angstrom(const RigidPiece& piece, int axis) {
  return 1 / std::max(std::hypot(piece.spread.at((axis + 1) % 3), piece.spread.at((axis + 2) % 3)), 2.0);
}

/// A piece as the likelihood's kernels take it.
struct PieceView {
  kernels::TransformView table{};
  std::vector<kernels::SymmetryMate> mates;
  double s2_limit = 0;
  double weight = 0;
};

PieceView view_of_piece(const RigidPiece& piece, const TwinnedCrystal& crystal) {
  const TransformGrid& grid = piece.transform->grid;
  PieceView view{.s2_limit = 1 / gemmi::sq(grid.d_min), .weight = piece.weight};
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
    kernels::SymmetryMate& mate = view.mates.emplace_back();
    for (int i = 0; i < 9; ++i)
      mate.to_table[i] = static_cast<float>(grid.box[i / 3] * image.mat[i % 3][i / 3]);
    for (int i = 0; i < 3; ++i) mate.position[i] = static_cast<float>(image.vec.at(i));
  }
  return view;
}

/// Of one domain. `slopes` gets the derivatives.
std::complex<double> factor_with_slopes(std::span<const PieceView> pieces, const gemmi::Vec3& index,
                                        double s2, std::span<std::complex<double>> slopes) {
  const float hkl[3] = {static_cast<float>(index.x), static_cast<float>(index.y),
                        static_cast<float>(index.z)};
  std::ranges::fill(slopes, 0);
  std::complex<double> f;
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    const PieceView& piece = pieces[p];
    if (s2 >= piece.s2_limit) continue;
    const auto sum = kernels::sum_mates_with_slopes(piece.table, piece.mates.data(),
                                                    static_cast<int>(piece.mates.size()), hkl);
    f += piece.weight * std::complex<double>(sum.value.re, sum.value.im);
    for (std::size_t i = 0; i < 3; ++i) {
      slopes[p * kMovesOfAPiece + i] = piece.weight * piece.table.per_lever[i] *
                                       std::complex<double>(sum.by_turn[i].re, sum.by_turn[i].im);
      slopes[p * kMovesOfAPiece + 3 + i] =
          piece.weight * 2 * gemmi::pi() * std::complex<double>(-sum.by_shift[i].im, sum.by_shift[i].re);
    }
  }
  return f;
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
  constexpr std::size_t kRowsPerTask = 128;
  std::vector<PieceView> views;
  for (const RigidPiece& piece : crystal.pieces) views.push_back(view_of_piece(piece, crystal));
  const std::size_t moves = views.size() * kMovesOfAPiece;
  TwinnedIntensities result{std::vector<double>(sample.rows.size()),
                            std::vector<float>(sample.rows.size() * moves)};
  threads.for_ranges(sample.rows.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    std::vector<std::complex<double>> slopes(moves);
    for (std::size_t i = begin; i < end; ++i) {
      const ReflectionSample::Row& row = sample.rows[i];
      for (const gemmi::Mat33& domain : crystal.domains) {
        const gemmi::Vec3 hkl = domain.left_multiply(row.hkl);
        const std::complex<double> f =
            factor_with_slopes(views, hkl, crystal.cell.frac.mat.left_multiply(hkl).length_sq(), slopes);
        result.values[i] += (gemmi::sq(f.real()) + gemmi::sq(f.imag())) / row.tau;
        for (std::size_t move = 0; move < moves; ++move) {
          result.slopes[i * moves + move] += static_cast<float>(
              2 * (f.real() * slopes[move].real() + f.imag() * slopes[move].imag()) / row.tau);
        }
      }
    }
  });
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
