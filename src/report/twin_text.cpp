#include "twin_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/cifdoc.hpp>
#include <gemmi/util.hpp>

#include "sixfold/maps/twins.hpp"
#include "tables.hpp"

namespace sixfold {
namespace {

std::vector<TwinDomain> with_own_domain(const TwinFit& twin) {
  std::vector<TwinDomain> all{{gemmi::Op::identity(), own_fraction(twin.domains)}};
  all.insert(all.end(), twin.domains.begin(), twin.domains.end());
  return all;
}

}  // namespace

std::string law_name(const TwinDomain& domain) { return domain.law.as_hkl().triplet(); }

std::string domains_in_words(const TwinFit& twin) {
  std::vector<std::string> parts;
  parts.reserve(twin.domains.size());
  for (const TwinDomain& domain : twin.domains)
    parts.push_back(fmt::format("{} with fraction {:.2f}", law_name(domain), domain.fraction));
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string twinned_r_in_words(const TwinFit& twin) {
  return fmt::format("R-work {}, R-free {}", format_number(twin.r_work, 3), format_number(twin.r_free, 3));
}

std::vector<std::string> twin_remarks(const TwinFit& twin) {
  std::vector<std::string> lines{"", " TWIN DETAILS",
                                 fmt::format("  NUMBER OF TWIN DOMAINS  : {}", twin.domains.size() + 1)};
  int number = 0;
  for (const TwinDomain& domain : with_own_domain(twin)) {
    lines.push_back(fmt::format("     TWIN DOMAIN   : {}", ++number));
    lines.push_back("     TWIN OPERATOR : " + gemmi::to_upper(law_name(domain)));
    lines.push_back(fmt::format("     TWIN FRACTION : {:.3f}", domain.fraction));
  }
  return lines;
}

void add_twin_category(const TwinFit& twin, gemmi::cif::Block& block) {
  gemmi::cif::Loop& loop = block.init_mmcif_loop(
      "_pdbx_reflns_twin.", {"domain_id", "crystal_id", "diffrn_id", "operator", "fraction"});
  int number = 0;
  for (const TwinDomain& domain : with_own_domain(twin)) {
    loop.add_row<std::vector<std::string>>({std::to_string(++number), "1", "1",
                                            gemmi::cif::quote(law_name(domain)),
                                            fmt::format("{:.3f}", domain.fraction)});
  }
}

}  // namespace sixfold
