// A job's plan on the process's cards, and what each card then did.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sixfold/compute/device.hpp"
#include "sixfold/compute/hardware.hpp"

namespace sixfold {

/// What a job needs, which depends on the device: the CPU works on a map for each thread.
using SizesOn = std::function<JobSizes(const Device&)>;

struct CardUse {
  CardInfo info;
  CardPlan plan;
  double rate = 1;  ///< Before any is measured.
  Bytes peak_bytes = 0;
  int uploads = 0;
  std::size_t items = 0;  ///< The orientations, fits and tasks that it did.
  std::string fault;
};

struct JobPlan {
  Plan plan;
  JobSizes sizes;
  std::string device;  ///< Which was taken, and why.
  std::vector<CardUse> cards;
  std::map<std::string, double> seconds;  ///< In each kind of call.

  /// As users call it.
  int own_card() const { return cards[plan.own_card].info.index; }
};

/// The plan on the chosen cards, whether or not it fits.
JobPlan plan_on_hardware(Hardware& hardware, JobKind kind, const SizesOn& sizes);

/// Why a card has no copy, or fewer engines than were wanted; else empty.
std::string why_left_out(const CardPlan& card);

}  // namespace sixfold
