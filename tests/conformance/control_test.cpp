// Branches and loops, with units that agree and units that part ways.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

// More than a plane on most devices, and a whole number of planes on none but the narrowest.
constexpr Grid kGrid{.cubes = 2, .units = 37};

TEST(Branch, EachUnitTakesTheFirstArmThatHolds) {
  probe(kGrid, [](Probe& p) {
    const I32 x = p.load<int>(kUnit);
    I32 arm = -1, tests;
    if_(x % 2 == 0, [&] { arm = 2; })
        .else_if([&] { return ++tests, x % 3 == 0; }, [&] { arm = 3; })
        .else_if([&] { return ++tests, x % 5 == 0; }, [&] { arm = 5; })
        .else_([&] { arm = x; });
    p.expect(arm, [](int x) { return x % 2 == 0 ? 2 : x % 3 == 0 ? 3 : x % 5 == 0 ? 5 : x; });
    p.expect(tests, [](int x) { return x % 2 == 0 ? 0 : x % 3 == 0 ? 1 : 2; });
  });
}

TEST(Branch, ElseIsChosenBeforeTheFirstArmChangesTheCondition) {
  probe_forms([](Probe& p) {
    Bool flag = p.operand<bool>(1);
    I32 arm;
    if_(flag, [&] { flag = false, arm += 1; }).else_([&] { arm += 10; });
    if_(flag, [&] { arm += 100; }).else_if([&] { return !flag; }, [&] { flag = true; }).else_([&] { arm += 1000; });
    p.expect(arm, 1);
    p.expect(flag, true);
  });
}

TEST(Branch, UniformAndDivergentBranchesNest) {
  probe(kGrid, [](Probe& p) {
    const I32 x = p.load<int>(kUnit);
    I32 path;
    if_(x % 4 != 0, [&] {
      if_(cube_pos() == 0, [&] { path = 1; }).else_([&] { if_(x > 50, [&] { path = 2; }); });
      path += 10;
    }).else_([&] { if_(x < 0, [&] { path = 99; }); });
    p.expect(path, [](int x) { return x % 4 == 0 ? 0 : x < 37 ? 11 : x > 50 ? 12 : 10; });
  });
}

TEST(Branch, SwitchRunsOneCase) {
  probe(kGrid, [](Probe& p) {
    I8 x = p.load<std::int8_t>([](int unit) { return unit - 4; });
    I32 chosen, plain;
    switch_(x).case_(-3, [&] { chosen += 1, x = 5; }).case_({0, 5, 60}, [&] { chosen += 10; }).default_([&] {
      chosen += 100;
    });
    switch_(unit_pos()).case_(2, [&] { plain = 7; });
    p.expect(chosen, [](int unit) { return unit == 1 ? 1 : unit == 4 || unit == 9 || unit == 64 ? 10 : 100; });
    p.expect(plain, [](int unit) { return unit % 37 == 2 ? 7 : 0; });
  });
}

TEST(Branch, ShortCircuitsSkipTheirRightSide) {
  const Kernel kernel{"short_circuit", [](Out<int> stores, Out<bool> results) {
                        const Index i = absolute_pos();
                        results[i] = or_else(i == 0, [&] { return stores[i] = 1, i == 2; });
                        results[4 + i] = and_then(i != 1, [&] { return stores[4 + i] = 1, i < 3; });
                      }};
  const auto stores = device().zeros<int>(8);
  const auto results = device().zeros<bool>(8);
  device().launch(kernel, {.cubes = 1, .units = 4}, stores, results);
  EXPECT_TRUE(holds(stores, {0, 1, 1, 1, 1, 0, 1, 1}));
  EXPECT_TRUE(holds(results, {1, 0, 1, 0, 1, 0, 1, 0}));
}

struct Span {
  Real begin, end;
  int step;

  [[nodiscard]] Reals visits() const {
    Reals all;
    for (Real at = begin; step > 0 ? at < end : step < 0 && at > end; at += step) all.push_back(at);
    return all;
  }
  [[nodiscard]] Real last() const { return visits().empty() ? 0 : visits().back(); }
};

class Range : public OnType {
 protected:
  template <class Step>
  void expect_visits(Probe& p, const Value<Any>& begin, const Value<Any>& end, const Step& step,
                     const std::function<Span(int)>& span) {
    I32 turns;
    Value<Any> last = cast(0, dtype);
    for (const Value<Any> at : range(begin, end, step)) {
      ++turns;
      last = at;
    }
    p.expect(turns, [=](int unit) { return span(unit).visits().size(); });
    p.expect(last, [=](int unit) { return span(unit).last(); });
  }
};

TEST_P(Range, NeverWrapsAtTheLimitsOfItsType) {
  const Real low = lowest(dtype), high = highest(dtype);
  const std::vector<Span> spans{{high - 5, high, 4}, {low + 5, low, -4}, {high, high - 7, -3},
                                {low, low + 7, 3},   {high, low, 1},     {low, high, -1},
                                {3, 3, 1},           {1, 9, 0},          {0, 100, 1000},
                                {100, 0, -1000},     {2, 11, 3},         {high - 2, high, 1}};
  probe({.cubes = 1, .units = spans.size()}, [&](Probe& p) {
    expect_visits(p, p.load(dtype, [&](int unit) { return spans[unit].begin; }),
                  p.load(dtype, [&](int unit) { return spans[unit].end; }),
                  p.load<int>([&](int unit) { return spans[unit].step; }), [&](int unit) { return spans[unit]; });
    for (const Form form : {Form::Uniform, Form::Constant}) {
      p.form = form;
      for (const Span& span : {spans[0], spans[1]}) {
        expect_visits(p, p.operand(dtype, span.begin), p.operand(dtype, span.end), span.step,
                      [=](int) { return span; });
      }
    }
  });
}

CUBELET_TEST_TYPES(Range, {DType::I8, DType::U16, DType::I32, DType::U32, DType::I64, DType::U64});

TEST(Loop, ARangeMaySpanItsWholeType) {
  probe_forms([](Probe& p) {
    I32 turns;
    for (const I32 at : range(p.operand<int>(INT32_MIN), p.operand<int>(INT32_MAX), 1 << 30)) turns += at >> 30;
    p.expect(turns, -2 - 1 + 0 + 1);
    I32 sum;
    for (const I8 at : range(p.operand<std::int8_t>(127), p.operand<std::int8_t>(-128), -1)) sum += cast<int>(at) + 1;
    p.expect(sum, 255);
  });
}

TEST(Loop, BoundsAreReadOnceAndThePositionIsACopy) {
  probe_forms([](Probe& p) {
    I32 end = p.operand<int>(4), sum;
    for (I32 at : range(end)) {
      end += 1;
      sum += at;
      at += 100;
    }
    p.expect(sum, 6);
    p.expect(end, 8);
  });
}

TEST(Loop, AnUnrollHintChangesNothing) {
  probe(kGrid, [](Probe& p) {
    const I32 count = p.load<int>(kUnit);
    for (const unsigned turns : {1U, 4U}) {
      I32 varying, fixed;
      for (const I32 at : range(count).unroll(turns)) varying += at;
      for (const I32 at : range(7).unroll(turns)) fixed += at * count;
      p.expect(varying, [](int count) { return count * (count - 1) / 2; });
      p.expect(fixed, [](int count) { return 21 * count; });
    }
  });
}

TEST(Loop, CarriedValuesChangeTogether) {
  probe_forms([](Probe& p) {
    I32 a = p.operand<int>(0), b = p.operand<int>(1);
    I32 x = a, y = b, z = b + 1;
    for ([[maybe_unused]] const I32 turn : range(p.operand<int>(10))) {
      std::tie(a, b) = std::pair(b, a + b);
      std::swap(x, y);
      std::swap(y, z);
    }
    p.expect(a, 55);
    p.expect(b, 89);
    p.expect(100 * x + 10 * y + z, 120);
  });
}

TEST(Loop, ContinueGoesOnWithTheNextTurn) {
  probe_forms([](Probe& p) {
    I32 visited, in_while, at;
    for (const I32 i : range(p.operand<int>(10))) {
      continue_if(i % 2 == 0);
      break_if(i > p.operand<int>(100));
      visited = visited * 10 + i;
    }
    while_([&] { return at < p.operand<int>(6); },
           [&] {
             ++at;
             if_(at > 1, [&] { continue_if(at % 2 == 0); });
             in_while = in_while * 10 + at;
           });
    p.expect(visited, 13579);
    p.expect(in_while, 135);
  });
}

TEST(Loop, UnitsLeaveAtDifferentTurnsWithWhatTheyHad) {
  probe(kGrid, [](Probe& p) {
    I32 x = p.load<int>(kUnit) + 1, steps, tests, turn_of_exit;
    while_([&] { return ++tests, x != 1; },
           [&] {
             if_(x % 2 == 0, [&] { x /= 2; }).else_([&] { x = 3 * x + 1; });
             ++steps;
           });
    // The position is the same in all units that are still in the loop, and not after it.
    for (const I32 turn : range(50)) {
      turn_of_exit = turn;
      break_if(turn == cast<int>(absolute_pos()));
    }
    const auto collatz = [](int unit) {
      int count = 0;
      for (int n = unit + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++count;
      return count;
    };
    p.expect(steps, collatz);
    p.expect(tests - 1, collatz);
    p.expect(turn_of_exit, [](int unit) { return std::min(unit, 49); });
  });
}

TEST(Loop, BreakAndContinueBelongToTheInnermostLoop) {
  probe(kGrid, [](Probe& p) {
    const I32 x = p.load<int>(kUnit);
    I32 sum;
    for (const I32 i : range(6)) {
      continue_if((x + i) % 4 == 0);
      for (const I32 j : range(i, 8)) {
        switch_((x + j) % 7).case_(0, [&] { continue_if(true); }).case_(3, [&] { break_if(j > 2); });
        sum += i * j + 1;
      }
      if_(sum > x, [&] { break_if(i > 2); }).else_([&] { sum += 2; });
    }
    p.expect(sum, [](int x) {
      int sum = 0;
      for (int i = 0; i < 6; ++i) {
        if ((x + i) % 4 == 0) continue;
        for (int j = i; j < 8 && ((x + j) % 7 != 3 || j <= 2); ++j) sum += (x + j) % 7 == 0 ? 0 : i * j + 1;
        if (sum > x && i > 2) break;
        if (sum <= x) sum += 2;
      }
      return sum;
    });
  });
}

TEST(Loop, ReturnEndsTheUnitFromAnyDepth) {
  const Kernel kernel{"return_from_loops", [](Out<int> y) {
                        const I32 x = cast<int>(absolute_pos());
                        return_if(x == 3);
                        for (const I32 i : range(7)) {
                          for (const I32 j : range(7)) {
                            if_(x % 2 == 0, [&] { return_if(7 * i + j == x); });
                            y[x] += 1;
                          }
                        }
                        y[x] += 1000;
                        return_if(true);
                        y[x] = -1;
                      }};
  const auto y = device().zeros<int>(74);
  device().launch(kernel, kGrid, y);
  EXPECT_TRUE(holds(y, generate(74, [](int x) { return x == 3 ? 0 : x % 2 == 0 && x < 49 ? x : 1049; })));
}

TEST(Loop, ALoopThatNoUnitEntersHasNoEffect) {
  probe_forms([](Probe& p) {
    I32 kept = 5;
    for (const I32 at : range(p.operand<int>(-3))) kept = at;
    while_([&] { return p.operand<bool>(0); }, [&] { kept = 1; });
    // A back end that runs both arms under masks must not start this one.
    if_(p.operand<bool>(0), [&] { while_([&] { return kept > 0; }, [&] { kept |= 1; }); });
    p.expect(kept, 5);
  });
}

}  // namespace
}  // namespace cubelet::test
