// Where a job's memory and work go: plain numbers in, plain numbers out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace sixfold {

using Bytes = std::uint64_t;

struct CardDescription {
  Bytes total_bytes = 0;
  Bytes resident_bytes = 0;  ///< All that is in use when the plan is made, by any process.
};

/// Four fifths of the total, less what is resident; never below zero.
Bytes budget_of(const CardDescription& card);

struct JobSizes {
  Bytes working_set = 0;  ///< On the own card only: the score engine and the largest call's buffers.
  Bytes transform = 0;    ///< One copy of the transforms and reflections.
  Bytes engine = 0;       ///< One rigid-body engine.
  int fits = 1;           ///< The fits that could run at once: no more engines than this are planned.
};

enum class JobKind {
  MolecularReplacement,
  Validation,
  Tasks,  ///< `fits` long tasks, each in one engine.
};

/// What a card had no room for.
struct LeftOut {
  enum class What { Nothing, Job, JobOnOwnCard, Copy, Engine };

  What what = What::Nothing;
  Bytes bytes = 0;

  explicit operator bool() const { return what != What::Nothing; }
};

struct CardPlan {
  Bytes budget_bytes = 0;
  int engines = 0;
  bool transform = false;
  Bytes standing_bytes = 0;  ///< Its copy and its engines, and on the own card the working set.
  Bytes slice_bytes = 0;     ///< Its room for the buffers of one slice.
  Bytes planned_bytes = 0;   ///< The most that the job may hold there.
  /// Whether that is too little for a slice and the engines at once. They never run together.
  bool takes_turns = false;
  LeftOut left_out;
};

struct Plan {
  bool fits = false;          ///< If not, nothing is planned on any card.
  Bytes needed_bytes = 0;     ///< The least that the own card must hold.
  Bytes available_bytes = 0;  ///< The own card's budget.
  int own_card = 0;
  std::vector<CardPlan> cards;
  Bytes gpu_bytes = 0;  ///< The most planned on any card.
  bool beside = false;  ///< Whether a second such job may run at the same time.
};

/// `cards[0]` is the search's own card, and is planned as if it were alone: the job fits if the working set,
/// the transform and one engine fit its whole budget, and it takes more engines within half of that budget.
/// Each other card gets a copy of the transform, and then the remaining engines in turn, within half of its
/// own budget. A card with no copy gets no engine. Last, each other card gets room for a slice, as far as its
/// budget and `gpu_bytes` allow.
Plan plan_molecular_replacement(std::span<const CardDescription> cards, const JobSizes& sizes);

/// The same on the own card. The other cards get engines alone, so `sizes.engine` must include all that an
/// engine reads, its transform and reflections too; `sizes.transform` is the score engine's copy.
Plan plan_model_validation(std::span<const CardDescription> cards, const JobSizes& sizes);

/// One of the two above, from sizes in which an engine includes nothing that it reads. Tasks are planned like
/// a search, but each card gets engines for its part of them, even where the own card could hold them all.
/// The cards after the own one, and then those before it, are the others.
Plan plan_job(JobKind kind, std::span<const CardDescription> cards, const JobSizes& sizes, int own_card = 0);

struct CardLoad {
  bool admits = false;          ///< Whether the job fits with this as its own card.
  int jobs = 0;                 ///< That hold memory, and have it as their own.
  double rate = 1;              ///< In any unit.
  std::uint64_t last_turn = 0;  ///< Higher for a card that was given a job later.
};

/// Of the cards that admit a job, the one with the least work waiting for its rate; among equals, the one
/// that has gone longest without a job. None if no card admits it.
std::optional<int> choose_own_card(std::span<const CardLoad> cards);

/// Whether twice `gpu_bytes` fits every card's budget.
bool fits_beside(Bytes gpu_bytes, std::span<const CardDescription> cards);

}  // namespace sixfold
