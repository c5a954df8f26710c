// Plane operations, in full planes and in a cube's last, partial one. No test assumes a plane's width.
#include <algorithm>

#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

/// The planes of a probe's one cube, as the kernel turned out to have them.
struct Planes {
  explicit Planes(Probe& p) : width(p.observe(plane_dim())), units(cube_dim()) {}

  [[nodiscard]] int dim() const { return static_cast<int>(width(0)); }
  [[nodiscard]] int begin(int unit) const { return unit - unit % dim(); }
  [[nodiscard]] int end(int unit) const { return std::min(begin(unit) + dim(), units); }

  std::function<Real(int)> width;
  int units;
};

Grid full_planes() { return {.cubes = 1, .units = std::max(2 * device().properties().max_plane_dim, 4)}; }
Grid with_a_partial_plane() { return {.cubes = 1, .units = device().properties().max_plane_dim + 3}; }

// Sums and products of these are exact in every type and order, and no identity is among the extremes.
int term(int unit) { return std::array{3, -2, 1, -1, 2, -2}[unit % 6]; }
int factor(int unit) { return unit % 16 == 1 ? 2 : unit % 3 == 0 ? -1 : 1; }
int positive(int unit) { return (unit * 37 + 20) % 101 + 1; }

class Plane : public OnType {
 protected:
  [[nodiscard]] Real typed(int number) const { return convert(number, DType::I32, dtype); }
  Value<Any> load(Probe& p, const std::function<int(int)>& numbers) const {
    return p.load(dtype, [=, this](int unit) { return typed(numbers(unit)); });
  }

  void expect_reductions_and_scans(Probe& p) const {
    const Planes planes(p);
    const auto fold = [=, this](int (*number)(int), bool product, std::optional<int> past_own) {
      return [=, this](int unit) {
        int result = product ? 1 : 0;
        for (int at = planes.begin(unit); at < (past_own ? unit + *past_own : planes.end(unit)); ++at) {
          result = product ? result * number(at) : result + number(at);
        }
        return typed(result);
      };
    };
    const Value<Any> terms = load(p, term), factors = load(p, factor);
    p.expect(plane_sum(terms), fold(term, false, {}));
    p.expect(plane_inclusive_sum(terms), fold(term, false, 1));
    p.expect(plane_exclusive_sum(terms), fold(term, false, 0));
    p.expect(plane_product(factors), fold(factor, true, {}));
    p.expect(plane_inclusive_product(factors), fold(factor, true, 1));
    p.expect(plane_exclusive_product(factors), fold(factor, true, 0));
  }

  void expect_extremes(Probe& p) const {
    const Planes planes(p);
    const std::array<int (*)(int), 3> sets{term, positive, [](int unit) { return -positive(unit); }};
    for (const auto number : sets) {
      const auto sorted = [=, this](int unit) {
        Reals all;
        for (int at = planes.begin(unit); at < planes.end(unit); ++at) all.push_back(typed(number(at)));
        std::sort(all.begin(), all.end());
        return all;
      };
      const Value<Any> x = load(p, number);
      p.expect(plane_min(x), [=](int unit) { return sorted(unit).front(); });
      p.expect(plane_max(x), [=](int unit) { return sorted(unit).back(); });
    }
  }
};

TEST_P(Plane, ReducesAndScansTheUnitsThatItHas) {
  probe(with_a_partial_plane(), [&](Probe& p) {
    expect_reductions_and_scans(p);
    expect_extremes(p);
  });
}

CUBELET_TEST_TYPES(Plane, arithmetic_types());

using FullPlane = Plane;

TEST_P(FullPlane, ReducesAndScans) {
  probe(full_planes(), [&](Probe& p) {
    expect_reductions_and_scans(p);
    expect_extremes(p);
  });
}

CUBELET_TEST_TYPES(FullPlane, {DType::I32, DType::U32, DType::F32, DType::F16, DType::I64});

void expect_shuffles(Probe& p, DType dtype) {
  const Planes planes(p);
  const Reals edges = edge_values(dtype);
  const auto number = [=](int unit) { return edges[(unit + unit / 7) % edges.size()]; };
  const auto shifted = [=](int distance) {
    return [=](int unit) {
      return number(unit + distance >= planes.begin(unit) && unit + distance < planes.end(unit) ? unit + distance
                                                                                                : unit);
    };
  };
  const Value<Any> x = p.load(dtype, number);
  // A unit that the plane lacks gives any number, so the caller's own stands in for it.
  const auto expect_from = [&](const Value<Any>& moved, const U32& place, Location where = Location::here()) {
    const U32 other = unit_pos() - unit_pos_in_plane() + place % plane_dim();
    const Bool present = other < cube_dim();
    const auto source = p.observe(select(present, other, unit_pos()));
    p.expect(select(present, moved, x), [=](int unit) { return number(static_cast<int>(source(unit))); }, {}, where);
  };
  expect_from(plane_broadcast(x, 2), 2);
  expect_from(plane_shuffle(x, 5 * unit_pos_in_plane() + 1), 5 * unit_pos_in_plane() + 1);
  expect_from(plane_shuffle_xor(x, 1), unit_pos_in_plane() ^ 1);
  p.expect(plane_shuffle_up(x, 2), shifted(-2));
  p.expect(plane_shuffle_down(x, 1), shifted(1));
}

TEST(Shuffles, MoveEveryType) {
  probe(with_a_partial_plane(), [](Probe& p) {
    for (const DType dtype : real_types()) {
      if (has(dtype)) expect_shuffles(p, dtype);
    }
  });
}

TEST(Shuffles, TakeUnitsAndDistancesOfAnySize) {
  probe(full_planes(), [](Probe& p) {
    expect_shuffles(p, DType::F32);
    const Planes planes(p);
    const I32 own = p.load<int>(kUnit);
    p.expect(plane_broadcast(own, plane_pos() + plane_dim()),
             [=](int unit) { return planes.begin(unit) + unit / planes.dim() % planes.dim(); });
    p.expect(plane_shuffle_xor(own, p.load<std::uint32_t>(0xFFFFFFFF)),
             [=](int unit) { return unit ^ (planes.dim() - 1); });
    p.expect(plane_shuffle_up(own, unit_pos_in_plane()), [=](int unit) { return planes.begin(unit); });
    p.expect(plane_shuffle_up(own, plane_dim()), kUnit);
    p.expect(plane_shuffle_down(own, 0xFFFFFFFF), kUnit);
    p.expect(plane_shuffle_xor(make_vector(own, -own), 1).lane(1),
             [=](int unit) { return -(unit ^ (1 % planes.dim())); });
  });
}

void expect_votes(Probe& p, bool (*vote)(int unit)) {
  const Planes planes(p);
  const auto count = [=](int begin, int end) {
    int votes = 0;
    for (int unit = begin; unit < end; ++unit) votes += vote(unit) ? 1 : 0;
    return votes;
  };
  const auto in_plane = [=](int unit) { return count(planes.begin(unit), planes.end(unit)); };
  const Bool own = p.load<bool>(vote);
  p.expect(plane_any(own), [=](int unit) { return in_plane(unit) > 0; });
  p.expect(plane_all(own), [=](int unit) { return in_plane(unit) == planes.end(unit) - planes.begin(unit); });

  const Ballot ballot = plane_ballot(own);
  p.expect(ballot.count(), in_plane);
  p.expect(ballot.count_before(unit_pos_in_plane()), [=](int unit) { return count(planes.begin(unit), unit); });
  p.expect(ballot.test(unit_pos_in_plane()), vote);
  for (const int word : {0, 1}) {
    p.expect(ballot.word(word), [=](int unit) {
      std::uint32_t bits = 0;
      for (int bit = 0, at = planes.begin(unit) + 32 * word; bit < 32 && at < planes.end(unit); ++bit, ++at) {
        bits |= vote(at) ? 1U << bit : 0;
      }
      return bits;
    });
  }
}

TEST(Votes, CountOnlyTheUnitsThatThereAre) {
  for (const Grid& grid : {full_planes(), with_a_partial_plane()}) {
    probe(grid, [](Probe& p) {
      expect_votes(p, [](int) { return true; });
      expect_votes(p, [](int unit) { return unit == 1; });
      expect_votes(p, [](int unit) { return unit % 3 != 1; });
    });
  }
}

TEST(Planes, TileTheCubeInOrder) {
  probe(with_a_partial_plane(), [](Probe& p) {
    const Planes planes(p);
    p.expect(plane_dim() >= target().min_plane_dim, true);
    p.expect(plane_dim() <= target().max_plane_dim, true);
    p.expect(plane_pos(), [=](int unit) { return unit / planes.dim(); });
    p.expect(unit_pos_in_plane(), [=](int unit) { return unit % planes.dim(); });
    p.expect(plane_elect(), [=](int unit) { return unit % planes.dim() == 0; });
    // Operands that every unit shares still count once for each.
    const auto size = [=](int unit) { return planes.end(unit) - planes.begin(unit); };
    p.expect(plane_sum(I32(1)), size);
    p.expect(plane_ballot(true).count(), size);
    p.expect(plane_exclusive_sum(U32(2)), [=](int unit) { return 2 * (unit % planes.dim()); });
  });
}

TEST(Planes, MinInACubeOfFourUnits) {
  probe({.cubes = 1, .units = 4}, [](Probe& p) {
    const Planes planes(p);
    p.expect(plane_min(p.load<float>(kUnit) + 1), [=](int unit) { return planes.begin(unit) + 1; });
  });
}

TEST(Planes, KeepNaNAndTheSignOfZero) {
  probe(with_a_partial_plane(), [](Probe& p) {
    const Planes planes(p);
    const F32 x = p.load<float>([](int unit) { return unit == 1 ? kNaN : 2; });
    const auto nan_in_its_plane = [=](int unit) { return planes.begin(unit) == planes.begin(1) ? kNaN : 2; };
    p.expect(plane_min(x), nan_in_its_plane);
    p.expect(plane_max(x), nan_in_its_plane);
    p.expect(plane_min(p.load<float>(kInfinity)), kInfinity);
    p.expect(plane_max(p.load<float>(-0.0)), -0.0);
    p.expect(plane_exclusive_sum(p.load<float>(kInfinity)),
             [=](int unit) { return unit == planes.begin(unit) ? 0 : kInfinity; });
  });
}

TEST(Planes, GoTheirOwnWaysAndWorkTogetherThere) {
  probe(with_a_partial_plane(), [](Probe& p) {
    const Planes planes(p);
    const I32 own = p.load<int>(kUnit);
    I32 first = -1, turns;
    if_(plane_pos() % 2 == 1, [&] { first = plane_min(own); });
    I32 left = own % 5;
    while_([&] { return plane_any(left > 0); }, [&] { if_(left > 0, [&] { --left; }), ++turns; });
    const Shared<int> handed(cube_dim());
    handed[unit_pos()] = own;
    sync_plane();
    p.expect(handed[unit_pos() - unit_pos_in_plane()], [=](int unit) { return planes.begin(unit); });
    p.expect(first, [=](int unit) { return unit / planes.dim() % 2 == 1 ? planes.begin(unit) : -1; });
    p.expect(turns, [=](int unit) {
      int most = 0;
      for (int at = planes.begin(unit); at < planes.end(unit); ++at) most = std::max(most, at % 5);
      return most;
    });
  });
}

}  // namespace
}  // namespace cubelet::test
