#include "sixfold/compute/scheduler.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "sixfold/core/stopwatch.hpp"
#include "sixfold/compute/job_cards.hpp"
#include "sixfold/compute/hardware_state.hpp"

namespace sixfold {
namespace {

Plan make_plan(JobKind kind, std::span<const CardDescription> cards, JobSizes sizes) {
  if (kind == JobKind::MolecularReplacement) return plan_molecular_replacement(cards, sizes);
  // Each engine is planned with all that it reads. The own card always has one, whose copy the score engine
  // shares.
  sizes.engine += std::exchange(sizes.transform, 0);
  return plan_model_validation(cards, sizes);
}

/// Beside its plan, each other card keeps room for a call's buffers, as far as its budget and the job's
/// `gpu_bytes` allow. Slices and fits never run together, so that room may overlap its engines'.
JobPlan share_out(const CardSet& set, Plan plan, const JobSizes& sizes) {
  JobPlan job{std::move(plan), sizes, set.choice, {}};
  for (const std::shared_ptr<Card>& card : set.cards) {
    const CardDescription memory = card->description();
    const CardPlan& planned = job.plan.cards[card->index()];
    CardShare share{{card->index(), card->device().name(), card->device().is_gpu(), card->is_virtual(),
                     memory.total_bytes, memory.resident_bytes, planned.budget_bytes},
                    planned};
    share.limit_bytes = planned.planned_bytes;
    if (card->index() == 0) {
      share.call_bytes = job.plan.fits ? sizes.working_set : 0;
    } else if (planned.transform || planned.engines > 0 || planned.left_out.empty()) {
      // In a validation, a card with no engine has no copy in its plan, but needs one for its calls.
      const Bytes most = std::min(planned.budget_bytes, job.plan.gpu_bytes);
      if (most > sizes.transform) {
        share.call_bytes = std::min(sizes.working_set, most - sizes.transform);
        share.limit_bytes =
            std::min(most, std::max(planned.planned_bytes, sizes.transform) + share.call_bytes);
      }
    }
    job.cards.push_back(std::move(share));
  }
  return job;
}

/// A CPU card with more threads than the own card's would want more room, and is left out of that call.
JobSizes sizes_for(const CardSet& set, const SizesOn& sizes) { return sizes(set.cards.front()->device()); }

template <typename T, typename Projection>
std::vector<T> of_each(const std::vector<CardShare>& cards, Projection projection) {
  std::vector<T> values(cards.size());
  std::ranges::transform(cards, values.begin(), projection);
  return values;
}

}  // namespace

JobPlan plan_on_hardware(Hardware& hardware, JobKind kind, const SizesOn& sizes_on) {
  const CardSet& set = hardware.state().chosen_cards();
  const JobSizes sizes = sizes_for(set, sizes_on);
  return share_out(set, make_plan(kind, set.descriptions(), sizes), sizes);
}

struct Scheduler::Crew {
  Crew(Admissions::Ticket admitted, const CardSet& set, JobPlan shares, const std::string& faults,
       Rooms::OnFault on_fault)
      : ticket(std::move(admitted)),
        plan(std::move(shares)),
        rooms(set.cards, of_each<Bytes>(plan.cards, &CardShare::limit_bytes), faults, std::move(on_fault)),
        score_engines(rooms, of_each<Bytes>(plan.cards, &CardShare::call_bytes)),
        pool(rooms) {
    pool.reserve(of_each<int>(plan.cards, [](const CardShare& card) { return card.plan.engines; }),
                 plan.sizes.engine);
    for (int card = 1; card < rooms.size(); ++card) pool.borrow(score_engines.on(card));
  }

  /// Whether the card's limit is too low for its score engine and its rigid-body engines at once.
  bool engines_overlap(int card) const {
    const CardShare& share = plan.cards[card];
    return plan.sizes.transform + share.plan.engines * plan.sizes.engine + share.call_bytes >
           share.limit_bytes;
  }

  JobPlan report() const {
    JobPlan done = plan;
    for (int card = 0; card < rooms.size(); ++card) {
      done.cards[card].peak_bytes = rooms[card].peak_bytes();
      done.cards[card].uploads = rooms[card].uploads();
      done.cards[card].items = rooms.items_done(card);
    }
    return done;
  }

  Admissions::Ticket ticket;
  JobPlan plan;
  Rooms rooms;
  ScoreEngines score_engines;
  RigidBodyGPUPool pool;
  bool is_spare = false;
};

Scheduler::Scheduler(Hardware& hardware, JobKind kind, SizesOn sizes, const Monitor& monitor)
    : hardware_(hardware), kind_(kind), sizes_(std::move(sizes)), monitor_(monitor) {
  const CardSet& set = hardware.state().chosen_cards();
  if (take_cards(set, false, {})) return;
  const Plan& refused = abandoned_.back().plan;
  move_to_cpu(fmt::format("the job needs {} ({} bytes) and card 0 has {} ({} bytes) available",
                          readable_bytes(refused.needed_bytes), refused.needed_bytes,
                          readable_bytes(refused.available_bytes), refused.available_bytes));
}

Scheduler::~Scheduler() = default;

bool Scheduler::take_cards(const CardSet& set, bool is_spare, const std::string& why) {
  Hardware::State& state = hardware_.state();
  const JobSizes sizes = sizes_for(set, sizes_);
  Plan plan;
  Admissions::Ticket ticket =
      (is_spare ? state.spare_admissions : state.chosen_admissions)
          .admit(set, [&](auto cards) { return make_plan(kind_, cards, sizes); }, monitor_, plan);
  JobPlan shares = share_out(set, std::move(plan), sizes);
  if (!why.empty()) shares.device += ": " + why;
  if (!ticket) {
    abandoned_.push_back(std::move(shares));
    return false;
  }
  const auto on_fault = [this](int card, const std::string& what) {
    const std::lock_guard lock(monitor_mutex_);
    crew_->plan.cards[card].fault = what;
    monitor_.warning(fmt::format("card {} failed ({}); its work moves elsewhere", card, what));
  };
  crew_ = std::make_unique<Crew>(std::move(ticket), set, std::move(shares),
                                 is_spare ? "" : state.options.faults, on_fault);
  crew_->is_spare = is_spare;
  return true;
}

void Scheduler::move_to_cpu(const std::string& why) {
  Hardware::State& state = hardware_.state();
  const Card& own = *state.chosen_cards().cards.front();
  const bool on_whole_cpu = (crew_ && crew_->is_spare) || (!own.device().is_gpu() && !own.is_virtual());
  if (on_whole_cpu) throw ResourceError(why);
  if (state.options.device != DeviceChoice::Auto)
    throw ResourceError(why + "; --device auto would go on with the whole CPU");
  if (crew_) abandoned_.push_back(crew_->report());
  crew_.reset();
  monitor_.warning(why + "; going on with the CPU");
  if (!take_cards(state.spare_card(), true, why)) {
    throw ResourceError(
        fmt::format("{}; the CPU has {}", why, readable_bytes(abandoned_.back().plan.available_bytes)));
  }
}

std::vector<JobPlan> Scheduler::plans() const {
  std::vector<JobPlan> all = abandoned_;
  if (crew_) all.push_back(crew_->report());
  return all;
}

double Scheduler::seconds_for(double look_ups) const {
  double rate = 0;
  for (int index = 0; index < crew_->rooms.size(); ++index) {
    const Card& card = crew_->rooms[index].card();
    const bool shares_a_gpu = card.is_virtual() && card.device().is_gpu();
    const bool takes_work = crew_->rooms.is_sound(index) && crew_->plan.cards[index].call_bytes > 0;
    if (index == 0 || (takes_work && !shares_a_gpu)) rate += card.device().look_ups_per_second();
  }
  return look_ups / rate;
}

RoundDone Scheduler::progress_of(std::size_t total) {
  return [this, total, done = std::make_shared<std::size_t>(0)](std::size_t items) {
    monitor_.check_cancelled();
    const std::lock_guard lock(monitor_mutex_);
    *done = std::min(*done + items, total);
    monitor_.progress(step_, static_cast<double>(*done) / static_cast<double>(total));
    return !past_deadline();
  };
}

void Scheduler::run_sliced(std::size_t count, const std::function<std::size_t(const Device&)>& batch_on,
                           const BytesOn& bytes_on, const SliceWork& work) {
  monitor_.check_cancelled();
  const RoundDone done = progress_of(count);
  for (std::vector<Slice> waiting{{0, 0, count}}; count > 0 && !waiting.empty();) {
    const std::vector<int> cards = crew_->score_engines.cards_with_room(bytes_on);
    if (cards.empty()) {
      if (crew_->rooms.is_sound(0)) throw std::logic_error("a call is larger than the job's plan");
      move_to_cpu("no card is left that can take the work");
      continue;
    }
    const Slice whole = waiting.back();
    waiting.pop_back();
    const std::size_t batch = batch_on(crew_->rooms[cards.front()].card().device());
    const std::vector<Slice> slices = cut_slices(whole.end - whole.begin, batch, cards);
    std::vector<char> failed(slices.size());
    run_side_by_side(slices.size(), [&](std::size_t i) {
      if (crew_->engines_overlap(slices[i].card)) crew_->pool.free_memory(slices[i].card);
      Engine& engine = crew_->score_engines.on(slices[i].card);
      failed[i] = static_cast<char>(!crew_->rooms.attempt(engine, done, [&](const RoundDone& round) {
        work(engine, whole.begin + slices[i].begin, whole.begin + slices[i].end, round);
      }));
    });
    for (std::size_t i = 0; i < slices.size(); ++i) {
      if (failed[i] != 0) waiting.push_back({0, whole.begin + slices[i].begin, whole.begin + slices[i].end});
    }
  }
}

std::vector<double> Scheduler::score_orientations(const LikelihoodTarget& target, const Pose& model,
                                                  std::span<const Quaternion> orientations) {
  std::vector<double> scores(orientations.size(), -std::numeric_limits<double>::infinity());
  const SceneShape shape = shape_of(target);
  const BodyTable& body = target.bodies.at(model.body);
  const Bytes bytes = bytes_of_call(
      shape, rotation_shape(shape, packed_shape(body.transform->grid, body.spread, target.limit.d_min),
                            orientations.size()));
  // A slice should be worth packing the table for.
  const auto batch_on = [&](const Device& device) {
    return static_cast<std::size_t>(1e-3 * device.look_ups_per_second() / (shape.rows * shape.operators)) + 1;
  };
  const Stopwatch watch;
  run_sliced(
      orientations.size(), batch_on, [&](const Device& /*any*/) { return bytes; },
      [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
        engine.score_orientations(target, model, orientations.subspan(begin, end - begin),
                                  std::span(scores).subspan(begin, end - begin), done);
      });
  crew_->plan.seconds.rotation += watch.seconds();
  return scores;
}

std::vector<TranslationPeakFound> Scheduler::translate(const LikelihoodTarget& target,
                                                       const TranslationSearch& search,
                                                       std::span<const Pose> items) {
  const std::size_t poses = search.poses_per_item;
  const std::size_t count = items.size() / poses;
  const std::size_t per_item = static_cast<std::size_t>(target.groups) * search.peaks;
  std::vector<TranslationPeakFound> peaks(count * per_item, {{{kernels::kNoPeak, 0, 0}}});
  const SceneShape shape = shape_of(target);
  const auto call_on = [&](const Device& device) {
    return translation_shape(device, shape, search, target.groups, count);
  };
  // Whole batches, and enough of them to be worth another card's FFT plan.
  const auto batch_on = [&](const Device& device) {
    const auto slots = static_cast<std::size_t>(call_on(device).slots);
    const double worthwhile = (device.is_gpu() ? 5e-3 : 0) * device.look_ups_per_second();
    return slots *
           (static_cast<std::size_t>(worthwhile / translation_cost(shape, search, target.groups)) / slots +
            1);
  };
  const Stopwatch watch;
  run_sliced(
      count, batch_on, [&](const Device& device) { return bytes_of_call(shape, call_on(device)); },
      [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
        engine.translate(target, search, items.subspan(begin * poses, (end - begin) * poses),
                         std::span(peaks).subspan(begin * per_item, (end - begin) * per_item), done);
      });
  crew_->plan.seconds.translation += watch.seconds();
  return peaks;
}

std::vector<double> Scheduler::score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                            std::span<const Shift> shifts) {
  const Bytes bytes =
      bytes_of_call(shape_of(target), shift_shape(static_cast<int>(item.size()), shifts.size()));
  std::vector<double> llgs(shifts.size());
  const Stopwatch watch;
  // A GPU scores them all in the time that it takes to set another card up.
  run_sliced(
      shifts.size(), [&](const Device& device) { return device.is_gpu() ? shifts.size() : 32; },
      [&](const Device& /*any*/) { return bytes; },
      [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
        std::ranges::copy(engine.score_shifts(target, item, shifts.subspan(begin, end - begin)),
                          llgs.begin() + begin);
        done(end - begin);
      });
  crew_->plan.seconds.shifts += watch.seconds();
  return llgs;
}

void Scheduler::with_workspace(Bytes bytes, const std::function<void(const Device&, void*)>& work) {
  run_sliced(
      1, [](const Device& /*any*/) { return 1; }, [&](const Device& /*any*/) { return bytes; },
      [&](Engine& engine, std::size_t /*begin*/, std::size_t /*end*/, const RoundDone& /*done*/) {
        work(engine.room().card().device(), engine.memory(bytes));
      });
}

void Scheduler::fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits) {
  monitor_.check_cancelled();
  for (int card = 0; card < crew_->rooms.size(); ++card) {
    if (crew_->engines_overlap(card)) crew_->score_engines.on(card).free_memory();
  }
  const Stopwatch watch;
  const std::vector<std::size_t> left = crew_->pool.run(target, options, fits, progress_of(fits.size()));
  crew_->plan.seconds.fits += watch.seconds();
  if (left.empty()) return;
  if (crew_->rooms.is_sound(0)) throw std::logic_error("a fit is larger than the job's plan");
  move_to_cpu("no card is left that can take the work");
  std::vector<Fit> rest;
  rest.reserve(left.size());
  for (const std::size_t i : left) rest.push_back(fits[i]);
  fit(target, options, rest);
  for (std::size_t i = 0; i < left.size(); ++i) fits[left[i]] = std::move(rest[i]);
}

}  // namespace sixfold
