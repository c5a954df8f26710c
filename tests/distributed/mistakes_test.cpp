// Wrong arguments, and ranks that disagree.
#include "distributed/ranks.hpp"

namespace cubelet::test {
namespace {

void expect_refusal(std::initializer_list<std::string> parts, const std::function<void()>& action) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, parts, action));
}

TEST(Arguments, WrongOnesAreRefusedAndDoNoHarm) {
  const Communicator ranks = through_mpi(kUsual);
  const Device& device = ranks.device();
  const int rank = ranks.rank();
  const int size = ranks.size();
  const Buffer<int> seven = device.zeros<int>(7);
  const Buffer<int> five = device.zeros<int>(5);

  expect_refusal({"all_reduce on rank", "has 7 i32", "needs 7", "has 5 i32"}, [&] { ranks.all_reduce(seven, five); });
  expect_refusal({"has 7 i32", "has 7 f32"}, [&] { ranks.all_reduce(seven, device.empty<float>(7)); });
  expect_refusal({"needs " + std::to_string(7 * size)}, [&] { ranks.all_gather(seven, five); });
  if (size > 1) expect_refusal({"7 i32", "equal parts"}, [&] { ranks.reduce_scatter(seven, five); });
  expect_refusal({"the root is -1"}, [&] { ranks.broadcast(seven, -1); });
  expect_refusal({"the peer is " + std::to_string(size)}, [&] { ranks.send(seven, size); });
  expect_refusal({"a mean takes floats", "7 i32"}, [&] { ranks.all_reduce(seven, seven, Reduction::Mean); });
  expect_refusal({"no reduction number 9"}, [&] { ranks.all_reduce(seven, seven, static_cast<Reduction>(9)); });
  for (const DType dtype : {DType::Bool, DType::E4M3, DType::C64}) {
    const Buffer<Any> odd = device.empty(dtype, 1);
    expect_refusal({"a product takes"}, [&] { ranks.all_reduce(odd, odd, Reduction::Product); });
  }
  expect_refusal({"sends itself 7 i32", "nothing"}, [&] { ranks.send(seven, rank); });
  expect_refusal({"shares memory"}, [&] { ranks.exchange({{seven, rank}}, {{seven, rank}}); });
  const Buffer<int> foreign = Device::open("check").zeros<int>(7);
  expect_refusal({"the target is on check", "communicator.device()"}, [&] { ranks.all_reduce(seven, foreign); });
  expect_refusal({"the source is on check"}, [&] { ranks.all_reduce(Tensor(foreign), seven); });
  expect_refusal({"communication", "Device::capture"}, [&] { std::ignore = device.capture([&] { ranks.barrier(); }); });

  seven.fill(1);
  ranks.all_reduce(seven, seven);
  EXPECT_EQ(seven.download(), std::vector(7, size));
}

TEST(Arguments, WrongOptionsAreRefused) {
  expect_refusal({"timeout must be above 0"}, [] { through_mpi({.timeout = std::chrono::seconds(0)}); });
  expect_refusal({"piece_bytes must be from 1", "is 0"}, [] { through_mpi({.piece_bytes = 0}); });
  expect_refusal({"is 2147483648"}, [] { through_mpi({.piece_bytes = std::uint64_t{1} << 31U}); });
  expect_refusal({"MPI_COMM_NULL"}, [] { mpi::adopt(MPI_COMM_NULL); });
}

TEST_P(AnyTransport, RanksMustAgreeOnTheirOptions) {
  if (size == 1) GTEST_SKIP() << "it needs two ranks";
  expect_refusal({"Rank 0 has check = true", "rank 1 has check = false"},
                 [&] { std::ignore = connect(rank == 0 ? kChecking : kUsual); });
  expect_refusal({"piece_bytes = 8,", "piece_bytes = 9."},
                 [&] { std::ignore = connect({.piece_bytes = std::uint64_t{8} + rank}); });
}

TEST_P(AnyTransport, CheckingTellsAllRanksOfACollectiveThatDiffers) {
  if (size == 1) GTEST_SKIP() << "it needs two ranks";
  const Communicator checked = connect(kChecking);
  const bool is_odd = rank == size - 1;
  const std::string odd = "rank " + std::to_string(size - 1) + " has ";
  const Buffer<int> numbers = device.upload(std::vector(8, 1));
  const auto sum = [&](const Buffer<Any>& buffer) { checked.all_reduce(buffer, buffer); };

  expect_refusal({"Rank 0 has all_reduce of 8 i32 by sum", odd + "all_reduce of 0 i32"},
                 [&] { sum(numbers.slice(0, is_odd ? 0 : 8)); });
  expect_refusal({odd + "all_reduce of 8 f32"}, [&] { sum(device.zeros(is_odd ? DType::F32 : DType::I32, 8)); });
  expect_refusal({odd + "all_reduce of 8 i32 by max"},
                 [&] { checked.all_reduce(numbers, numbers, is_odd ? Reduction::Max : Reduction::Sum); });
  expect_refusal({"with root 0", odd + "broadcast of 8 i32 with root 1"},
                 [&] { checked.broadcast(numbers, is_odd ? 1 : 0); });
  expect_refusal({odd + "barrier"}, [&] { is_odd ? checked.barrier() : sum(numbers); });
  expect_refusal({is_odd ? "the target needs 8" : odd + "all_reduce with arguments that it refuses"},
                 [&] { checked.all_reduce(numbers, numbers.slice(0, is_odd ? 7 : 8)); });
  expect_refusal({is_odd ? "root" : odd + "broadcast with arguments that it refuses"},
                 [&] { checked.broadcast(numbers, is_odd ? size : 0); });

  sum(numbers);
  EXPECT_EQ(numbers.download(), std::vector(8, size));
}

TEST_P(AnyTransport, CheckingTellsBothEndsOfAMessageThatDiffers) {
  if (size == 1) GTEST_SKIP() << "it needs two ranks";
  const Communicator checked = connect(kChecking);
  const Buffer<int> numbers = device.upload(labels(rank, 8));
  std::vector<Message> to_all;
  for (int peer = 1; peer < size; ++peer) to_all.push_back({numbers, peer});

  if (rank > 1) {
    checked.receive(numbers, 0);
    EXPECT_EQ(numbers.download(), labels(0, 8));
  } else {
    expect_refusal({"has 8 i32 from 0 to 1", "has 8 f32 from 0 to 1"},
                   [&] { rank == 0 ? checked.exchange(to_all, {}) : checked.receive(device.empty<float>(8), 0); });
  }

  // These differ only past the words that are sent.
  std::vector<Message> many(40, {numbers, 1 - rank});
  for (Message& message : many) message.payload = device.empty<int>(&message == &many.back() ? 1 + rank : 1);
  if (rank == 0) expect_refusal({"disagree", "hash"}, [&] { checked.exchange(many, {}); });
  if (rank == 1) expect_refusal({"disagree", "hash"}, [&] { checked.exchange({}, many); });
  checked.barrier();
}

}  // namespace
}  // namespace cubelet::test
