// A cube reduces one part of the elements of some outputs.
#include "kernels/reduce/tile.hpp"

#include <cubelet/kernels/collectives.hpp>

#include <bit>

#include "kernels/collectives/exchange.hpp"
#include "kernels/reduce/fold.hpp"

namespace cubelet::kernels::detail::reducing {
namespace {

/// One output of a unit, or a run of them, with the state of each so far.
struct Place {
  Cursor at;
  Bool exists;
  Bool is_own;  // If not, another unit has it too, and writes it.
  std::vector<Values> states;
};

/// Where a team reads in one turn.
struct Items {
  Index first;
  int count;
  Index distance;
};

/// What is fetched for a place in one turn: for each item, the operands of each input.
using Fetched = std::vector<std::vector<std::vector<Values>>>;

Bool is_number(const Value<Any>& x) {
  if (!is_complex(x.dtype())) return !isnan(x);
  const Bool first = !isnan(real(x));
  return first & !isnan(imag(x));
}

/// A unit's share of the work.
class Tile {
 public:
  Tile(const Work& work, const Tiling& tiling, const Fold& fold, Form source, Nans nans)
      : work_(work), tiling_(tiling), fold_(fold), source_(source), nans_(nans) {
    for (int number = 0; const Port& port : work.structure.ports) {
      (port.targets.empty() ? inputs_ : outputs_).push_back(number++);
    }
    const bool along = tiling.direction == Direction::Along;
    member_ = along ? unit_pos() % tiling.team : unit_pos() / tiling.teams();
    const U32 own_team = along ? unit_pos() / tiling.team : unit_pos() % tiling.teams();
    const Cursor line = work.origin() + work.move(kOutputLines, cube_pos_z());
    for (int repeat = 0; repeat < tiling.repeats; ++repeat) {
      const Index first = cube_pos_x() * tiling.cube_outputs();
      const Index output = first + (own_team + repeat * tiling.teams()) * tiling.run_outputs();
      places_.push_back(place_of(line, output));
    }
  }

  /// Takes in the elements of a line from `begin` up to `end`: whole turns, then whole runs, then single elements.
  void sweep(const Cursor& line, const Index& begin, const Index& end) {
    if (inputs_.empty()) return;
    const int run = tiling_.run_elements();
    Index done = take_whole_turns(line, begin, end, tiling_.items);
    if (tiling_.tail == Tail::OneTurn && tiling_.turn_elements() > 1) {
      const Index end_of_runs = end - end % run;
      if_(done < end_of_runs, [&] { take(line, {done, tiling_.items, tiling_.team * run}, run, &end_of_runs); });
      if (run == 1 || work_.rank(kElements) > 1) return;
      done = end_of_runs;
    } else if (tiling_.items > 1) {
      done = take_whole_turns(line, done, end, 1);
    }
    if (tiling_.team * run == 1) return;
    for (const Index first : range(done, end, tiling_.team).unroll(1)) take(line, {first, 1, 0}, 1, &end);
  }

  /// Leaves the states of each team in its first member.
  void join_teams() {
    if (tiling_.team == 1) return;
    if (tiling_.direction == Direction::Across) return join_through_shared_memory();
    const auto join = [&](const Values& a, const Values& b) { return fold_.join(a, b); };
    for (Place& place : places_) place.states[0] = team_reduce(place.states[0], join, tiling_.team);
  }

  void write(Form sink, const Cursor& part) const {
    for (const Place& place : places_) {
      if_(place.is_own & (member_ == 0), [&] {
        for (std::size_t number = 0; number < outputs_.size(); ++number) {
          Values run;
          for (const Values& state : place.states) {
            run.push_back(sink == Form::States ? state[number] : fold_.result(state));
          }
          work_.write_run(outputs_[number], place.at + part, run);
        }
      });
    }
  }

 private:
  [[nodiscard]] Place place_of(const Cursor& line, const Index& output) const {
    const Index size = work_.size(kOutputs);
    const int packet = tiling_.packet;
    const Index start = output / packet * packet;
    const Index moved = packet == 1 ? output : cubelet::min(start, size - packet) + output % packet;
    const Bool exists = tiling_.cube_outputs() == tiling_.run_outputs() ? Bool(true) : start < size;
    return {line + work_.move(kOutputs, moved), exists, packet == 1 ? exists : moved >= start,
            std::vector<Values>(tiling_.run_outputs(), fold_.identity())};
  }

  /// Returns where they end.
  Index take_whole_turns(const Cursor& line, const Index& begin, const Index& end, int items) {
    const int run = tiling_.run_elements();
    const int side_by_side = tiling_.team * run;
    const int length = side_by_side * items;
    const Index turns = (end - begin) / length;
    for (const Index turn : range(turns).unroll(1)) {
      const Items own = tiling_.in_streams ? Items{begin + turn * side_by_side, items, turns * side_by_side}
                                           : Items{begin + turn * length, items, side_by_side};
      take(line, own, run, nullptr);
      if (tiling_.lockstep) sync_cube();
    }
    return begin + turns * length;
  }

  /// One turn, in which each member reads a run of `run` elements for each item, but none from `end` on. A unit that
  /// lacks its first place lacks the others too.
  void take(const Cursor& line, const Items& items, int run, const Index* end) {
    if_(places_[0].exists, [&] { load_and_absorb(line, items, run, end); });
  }

  /// All loads come before any arithmetic, so that they are on their way together.
  void load_and_absorb(const Cursor& line, const Items& items, int run, const Index* end) {
    std::vector<Bool> valid;
    std::vector<Fetched> fetched(places_.size(), Fetched(items.count));
    for (int item = 0; item < items.count; ++item) {
      const Index element = items.first + member_ * run + item * items.distance;
      const Cursor move = line + work_.move(kElements, element);
      valid.push_back(end != nullptr ? element < *end : Bool(true));
      for (std::size_t place = 0; place < places_.size(); ++place) {
        const Cursor at = places_[place].at + move;
        const Bool wanted = place == 0 ? valid.back() : places_[place].exists & valid.back();
        for (const int port : inputs_) {
          fetched[place][item].push_back(work_.fetch(port, at, run * tiling_.run_outputs(), wanted));
        }
      }
    }
    for (std::size_t place = 0; place < places_.size(); ++place) absorb(places_[place], fetched[place], valid);
  }

  /// Deals the lanes of each run out to the outputs that they belong to.
  void absorb(Place& place, const Fetched& fetched, const std::vector<Bool>& valid) const {
    std::vector<std::vector<Sample>> samples(place.states.size());
    for (std::size_t item = 0; item < fetched.size(); ++item) {
      std::vector<Values> runs;
      runs.reserve(inputs_.size());
      for (const int port : inputs_) runs.push_back(work_.evaluate(port, fetched[item][runs.size()])[0]);
      for (std::size_t lane = 0; lane < runs[0].size(); ++lane) {
        Sample sample{{}, valid[item]};
        for (const Values& run : runs) sample.values.push_back(run[lane]);
        if (source_ == Form::Numbers && nans_ == Nans::Omit) sample.valid &= is_number(sample.values[0]);
        samples[lane % samples.size()].push_back(std::move(sample));
      }
    }
    for (std::size_t output = 0; output < samples.size(); ++output) {
      place.states[output] = absorbed(place.states[output], samples[output]);
    }
  }

  [[nodiscard]] Values absorbed(const Values& state, std::span<const Sample> samples) const {
    if (source_ == Form::Numbers) return fold_.absorb(state, samples);
    const auto or_identity = [&](const Sample& sample) {
      return choose(sample.valid, sample.values, fold_.identity());
    };
    const auto join = [&](const Values& a, const Values& b) { return fold_.join(a, b); };
    return join(state, pairwise(samples, or_identity, join));
  }

  /// The members of a team lie apart. In each step, the upper half of those that are left hand over to the lower.
  void join_through_shared_memory() {
    const int teams = tiling_.teams();
    std::vector<std::pair<Values*, SharedStates>> handed;
    for (Place& place : places_) {
      for (Values& state : place.states) handed.emplace_back(&state, SharedStates(cube_dim() - teams, state));
    }
    for (const U32 step : range(U32(std::countr_zero(static_cast<unsigned>(tiling_.team))))) {
      const U32 half = tiling_.team / 2 >> step;
      if_((member_ >= half) & (member_ < 2 * half), [&] {
        for (const auto& [state, shared] : handed) shared.store(unit_pos() - teams, *state);
      });
      sync_cube();
      if_(member_ < half, [&] {
        for (const auto& [state, shared] : handed) *state = fold_.join(*state, shared[unit_pos() + (half - 1) * teams]);
      });
    }
  }

  const Work& work_;
  const Tiling& tiling_;
  const Fold& fold_;
  Form source_;
  Nans nans_;
  std::vector<int> inputs_;  // Ports.
  std::vector<int> outputs_;
  U32 member_;
  std::vector<Place> places_;
};

}  // namespace

void reduce_tile(Work work, Tiling tiling, Partition partition, Reduction reduction, Value<Any> parameter, Form source,
                 Form sink) {
  const std::unique_ptr<Fold> fold = make_fold(reduction, parameter);
  Tile tile(work, tiling, *fold, source, reduction.nans);
  const Index part = work.rank(kParts) == 0 ? Index(0) : cube_pos_y();
  const auto sweep = [&](const Index& line, const Index& chunk) {
    const Index begin = chunk * partition.chunk;
    tile.sweep(work.move(kElementLines, line), begin, cubelet::min(begin + partition.chunk, work.size(kElements)));
  };
  if (work.rank(kElementLines) == 0) {
    sweep(0, part);
  } else {
    const Index first = part / partition.chunks * partition.lines;
    const Index last = cubelet::min(first + partition.lines, work.size(kElementLines));
    for (const Index line : range(first, last)) sweep(line, part % partition.chunks);
  }
  tile.join_teams();
  tile.write(sink, work.move(kParts, part));
}

}  // namespace cubelet::kernels::detail::reducing
