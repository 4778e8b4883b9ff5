// Merged diffraction data, as every reader delivers them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold {

inline std::array<double, 6> cell_parameters(const gemmi::UnitCell& cell) {
  return {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
}

struct Measurement {
  float value = NAN;
  float sigma = NAN;

  bool measured() const { return std::isfinite(value) && std::isfinite(sigma) && sigma > 0; }
};

enum class Quantity : std::uint8_t { Intensity, Amplitude };
enum class FreeFlag : std::uint8_t { Unassigned, Work, Free };

struct Reflection {
  gemmi::Miller hkl{};
  Measurement mean;  ///< Always measured.
  Measurement plus;  ///< Bijvoet mates; either or both may be unmeasured.
  Measurement minus;
  FreeFlag flag = FreeFlag::Unassigned;
};

/// What a file says of where its data came from. It carries over to PREFIX.mtz. Empty or 0 where unknown.
struct DataSource {
  std::string project;
  std::string crystal;
  std::string dataset;
  double wavelength = 0;  ///< In Å.
  std::string title;
  std::vector<std::string> history;  ///< Newest first, as in an MTZ.
};

/// Reflections are unique, lie in gemmi's reciprocal ASU, and are sorted by index. Those that centring
/// forbids are gone. Those that a screw axis forbids stay, since the screw axes may be wrong.
struct ReflectionData {
  gemmi::UnitCell cell;
  const gemmi::SpaceGroup* space_group = nullptr;
  Quantity quantity = Quantity::Intensity;
  bool has_bijvoet_pairs = false;
  std::vector<Reflection> reflections;
  DataSource source;
  /// How many reflections each measurement stands for: more than one in data expanded to a subgroup.
  int multiplicity = 1;
};

}  // namespace sixfold
