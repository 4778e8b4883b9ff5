#include "sixfold/mr/rigid_body/bodies.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/mr/transform/exact/exact_transform.hpp"
#include "sixfold/mr/transform/exact/products.hpp"
#include "sixfold/mr/transform/transform_cache.hpp"

namespace sixfold {
namespace {

constexpr double kRefinementResolution = 2;
constexpr double kMostSamples = 60e6;
constexpr std::size_t kMostParts = 24;
constexpr std::size_t kMostPartsWithDomains = 8;
constexpr std::size_t kMostDomainsOfAChain = 4;

std::vector<Body> split_further(std::vector<Body> parts, Splitting splitting) {
  if (splitting == Splitting::ChainsAndDomains && parts.size() < kMostPartsWithDomains) {
    std::vector<Body> domains;
    for (const Body& chain : parts)
      std::ranges::move(split_into_domains(chain, kMostDomainsOfAChain), std::back_inserter(domains));
    if (domains.size() <= kMostPartsWithDomains) parts = std::move(domains);
  }
  if (parts.size() < 2 || parts.size() > kMostParts) parts.clear();
  return parts;
}

}  // namespace

std::vector<Body> parts_to_search(const Body& body, Splitting splitting) {
  return split_further(split_into_chains(body), splitting);
}

int Bodies::add(Body body, Splitting splitting, ExpectedError expected) {
  std::vector<Body> chains = splitting == Splitting::None ? std::vector<Body>() : split_into_chains(body);
  const bool several_chains = chains.size() > 1;
  std::vector<Body> parts = split_further(std::move(chains), splitting);
  if (expected.rms > 0) {
    weight_by_burial(body, expected);
    for (Body& part : parts) weight_by_burial(part, expected);
  }
  const int number = size();
  entries_.push_back({std::move(body), {}, {}, several_chains && !parts.empty(), expected.core_share});
  for (Body& part : parts) {
    entries_[number].parts.push_back(size());
    entries_.push_back({std::move(part), {}, {}, false, expected.core_share});
  }
  return number;
}

std::vector<const Body*> Bodies::all() const {
  std::vector<const Body*> bodies;
  bodies.reserve(entries_.size());
  for (const Entry& entry : entries_) bodies.push_back(&entry.body);
  return bodies;
}

double Bodies::refinement_resolution(double data_d_min, std::optional<double> search_d_min) const {
  double d_min =
      std::max(data_d_min, std::min(kRefinementResolution, search_d_min.value_or(kRefinementResolution)));
  for (const Entry& entry : entries_) {
    const std::array<double, 3> box = transform_grid(entry.body, d_min).box;
    d_min = std::max(d_min, std::cbrt(4 * box[0] * box[1] * box[2] / kMostSamples));
  }
  return d_min;
}

void Bodies::set_transforms(double d_min, TransformMethod method) {
  // Rounded down, so that data sets of nearly one resolution share a transform.
  d_min_ = std::floor(d_min * 10 + 1e-6) / 10 - 0.001;
  method_ = method;
}

Bytes Bodies::transform_bytes() const {
  Bytes bytes = 0;
  for (const Entry& entry : entries_) bytes += bytes_of(transform_grid(entry.body, d_min_));
  return bytes;
}

Bytes Bodies::workspace_bytes() const {
  Bytes bytes = 0;
  for (const Entry& entry : entries_) {
    bytes = std::max<Bytes>(bytes, exact_workspace_bytes(transform_grid(entry.body, d_min_),
                                                         count_scatterers(entry.body), method_));
  }
  return bytes;
}

void Bodies::load(int body, Hardware& hardware, Scheduler* scheduler) {
  Entry& entry = entries_[body];
  const bool on_host = method_.kind == TransformMethod::Kind::Fft;
  if (entry.transform || (!on_host && scheduler == nullptr)) return;
  const TransformGrid grid = transform_grid(entry.body, d_min_);
  entry.transform = hardware.shared<TransformCache>().get(entry.body, grid, method_, [&] {
    if (on_host) return transform_by_fft(entry.body, grid, hardware.threads());
    MolecularTransform transform;
    const std::size_t bytes = exact_workspace_bytes(grid, count_scatterers(entry.body), method_);
    scheduler->run_on_own_card("transform", bytes, [&](Engine& engine) {
      const std::unique_ptr<ExactProducts> products = products_on(engine, hardware.threads());
      transform = compute_transform(entry.body, grid, method_, hardware.threads(), products.get());
    });
    return transform;
  });
}

std::vector<BodyTable> Bodies::tables() const {
  std::vector<BodyTable> tables;
  tables.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    tables.push_back({entry.transform, {entry.body.spread.x, entry.body.spread.y, entry.body.spread.z}});
  }
  return tables;
}

}  // namespace sixfold
