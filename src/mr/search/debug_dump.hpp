#pragma once
#include <cstdio>
#include <cstdlib>
#include <fmt/format.h>
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"
namespace sixfold {
inline void debug_dump(const Scorer& scorer, const char* tag, const Solution& s, bool) {
  if (!std::getenv("DUMP")) return;
  double mass = 0; for (auto& c : s.copies) mass += scorer.bodies()[c.pose.body].mass.total();
  std::string t = fmt::format("DUMP {{\"tag\":\"{}\",\"g\":\"{}\",\"llg\":{:.1f},\"pen\":{:.1f},\"last\":{:.1f},\"chance\":{:.1f},\"solv\":{:.2f},\"c\":[", tag, scorer.crystal().groups()[s.group]->xhm(), s.llg, s.penalised_llg, s.last_llg, chance_llg(scorer, s.copies[0].pose.body, 1), 1 - 1.23 * mass / scorer.crystal().asu_volume());
  for (const auto& e : weigh_copies(scorer, s)) for (std::size_t i = e.first; i < e.first + e.count; ++i) {
    const Pose& p = s.copies[i].pose;
    const auto x = placement_of(p, scorer.bodies(), scorer.crystal().cell()).to_crystal.combine(scorer.bodies()[p.body].to_body_frame);
    t += fmt::format("{{\"b\":{},\"net\":{:.1f},\"tfz\":{:.1f},\"clash\":{:.2f},\"rms\":{:.2f},\"R\":[", p.body, e.net_llg, e.tfz.value_or(0), e.clash_share, p.rms);
    for (int k = 0; k < 9; ++k) t += fmt::format("{:.4f},", x.mat[k / 3][k % 3]);
    t += fmt::format("{:.2f},{:.2f},{:.2f}]}},", x.vec.x, x.vec.y, x.vec.z);
  }
  std::fprintf(stderr, "%s]}\n", t.c_str());
}
}
