// The disk cache and bundles as files: rivals, faults, limits and damage.
#include "runtime/store/store.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "first_bundle.hpp"
#include "runtime/store/disk_cache.hpp"
#include "runtime/store/maintenance.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

using runtime::CacheInfo;
using runtime::Store;

constexpr std::uint64_t kHeaderBytes = 64;

Store::Key code(const std::string& identity, const std::string& compiler = "") {
  return {Store::Kind::Code, identity, compiler};
}
Store::Key tuning(const std::string& identity) { return {Store::Kind::Tuning, identity}; }

/// Runs `body` in a child process, and says whether it gave true.
bool in_a_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Flips a bit, overwrites a word, cuts the end off, or adds or removes some bytes.
std::string mutate(std::string bytes, std::mt19937& random) {
  const std::size_t at = random() % bytes.size();
  switch (random() % 5) {
    case 0: bytes[at] = static_cast<char>(bytes[at] ^ (1U << random() % 8)); return bytes;
    case 1: return bytes.replace(at, 8, std::string(8, '\xff'));
    case 2: return bytes.substr(0, at);
    case 3: return bytes.insert(at + 1, 1 + random() % 9, static_cast<char>(random()));
    default: return bytes.erase(at, 1 + random() % 9);
  }
}

class Disk : public testing::Test {
 protected:
  [[nodiscard]] Store open(std::uint64_t limit = 1U << 30U) const {
    return Store({.cache_dir = cache_, .cache_limit = limit});
  }

  Scratch scratch_;
  std::string cache_ = scratch_ / "a/cache";
  fs::path own_ = runtime::DiskCache(cache_).path();
  std::string bundle_ = scratch_ / "all.bundle";
};

TEST_F(Disk, KeepsAnyBytesUnderEachKindAndIdentity) {
  const std::string odd("\0../\n\xff", 6);
  EXPECT_EQ(open().find(code(odd)), std::nullopt);
  EXPECT_FALSE(fs::exists(cache_));
  open().put(code(odd), odd);
  open().put(tuning(odd), "old");
  open().put(tuning(odd), "");
  EXPECT_EQ(open().find(code(odd)), odd);
  EXPECT_EQ(open().find(tuning(odd)), "");
  EXPECT_EQ(open().find(code("other")), std::nullopt);
}

TEST_F(Disk, EachCompilerHasItsOwnCodeAndAMissingOneTakesAny) {
  open().put(code("k", "v1"), "one");
  EXPECT_EQ(open().find(code("k", "v2")), std::nullopt);
  open().put(code("k", "v2"), "two");
  EXPECT_EQ(open().find(code("k", "v1")), "one");
  EXPECT_EQ(open().find(code("k", "v2")), "two");
  EXPECT_EQ(open().find(code("k")), "one");
}

TEST_F(Disk, IsPrivateAndTrustsNothingThatOthersMayWrite) {
  const mode_t before = umask(0);
  open().put(code("k"), "value");
  umask(before);
  const fs::path entry = scratch_.files(".code").at(0);
  EXPECT_EQ(fs::status(cache_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(own_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  for (const fs::path& path : {own_, entry}) {
    for (const fs::perms lax : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, lax, fs::perm_options::add);
      EXPECT_EQ(open().find(code("k")), std::nullopt) << path;
      fs::permissions(path, lax, fs::perm_options::remove);
    }
    if (chown(path.c_str(), geteuid() + 1, -1) == 0) {  // Only root can give a file away.
      EXPECT_EQ(open().find(code("k")), std::nullopt) << path;
      EXPECT_EQ(chown(path.c_str(), geteuid(), -1), 0);
    }
  }
  EXPECT_EQ(open().find(code("k")), "value");
  fs::permissions(own_, fs::perms::all);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {own_, "may write"}, [&] { runtime::cache_info(cache_); }));
}

TEST_F(Disk, ALinkAPipeOrAnotherKeysFileIsAMiss) {
  open().put(code("k"), "value");
  const fs::path entry = scratch_.files(".code").at(0);
  fs::rename(entry, scratch_ / "moved");
  fs::create_symlink(scratch_ / "moved", entry);
  EXPECT_EQ(open().find(code("k")), std::nullopt);
  fs::remove(entry);
  open().put(code("other"), "wrong");
  fs::rename(scratch_.files(".code").at(0), entry);
  EXPECT_EQ(open().find(code("k")), std::nullopt);
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), S_IRUSR | S_IWUSR), 0);
  EXPECT_EQ(open().find(code("k")), std::nullopt);
}

TEST_F(Disk, AReadOnlyFolderIsStillRead) {
  constexpr uid_t kNobody = 65534;
  fs::permissions(scratch_ / "", fs::perms::all);
  EXPECT_TRUE(in_a_child([&] {
    if (geteuid() == 0 && setuid(kNobody) != 0) return false;  // Permissions do not hold root back.
    const fs::path own = runtime::DiskCache(cache_).path();
    open().put(code("old"), "value");
    fs::permissions(own, fs::perms::owner_write, fs::perm_options::remove);
    open().put(code("new"), "value");
    const bool right = open().find(code("old")) == "value" && !open().find(code("new"));
    fs::permissions(own, fs::perms::owner_all);
    return right;
  }));
}

TEST_F(Disk, AFullDiskLosesOnlyTheNewEntryOrBundle) {
  Store store = open();
  store.put(code("k"), "small");
  store.export_bundle(bundle_);
  EXPECT_TRUE(in_a_child([&] {
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    store.put(code("k"), std::string(2000, 'x'));
    return throws(ErrorKind::InvalidArgument, {bundle_, "too large"}, [&] { store.export_bundle(bundle_); });
  }));
  EXPECT_EQ(open().find(code("k")), "small");
  EXPECT_EQ(Store({.bundles = {bundle_}}).find(code("k")), "small");
  EXPECT_TRUE(scratch_.files(".partial").empty());
}

TEST_F(Disk, AWriterThatIsKilledLeavesTheOldValueAndTheNextCleansUp) {
  const std::string value(1U << 20U, 'v');
  open().put(code("k"), value);
  const pid_t child = fork();
  if (child == 0) {
    while (true) open().put(code("k"), value);
  }
  do {
    kill(child, SIGCONT);
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    kill(child, SIGSTOP);
    ASSERT_EQ(waitpid(child, nullptr, WUNTRACED), child);
  } while (scratch_.files(".partial").empty());

  open().put(code("beside"), "a stopped writer");  // It has the lock, and must not hold others up.
  EXPECT_EQ(open().find(code("beside")), "a stopped writer");
  kill(child, SIGKILL);
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(scratch_.files(".partial").size(), 1U);
  EXPECT_TRUE(open().find(code("k")) == value);
  open().put(code("next"), "value");
  EXPECT_TRUE(scratch_.files(".partial").empty());
}

TEST_F(Disk, EvictsTheLeastRecentlyUsed) {
  Store store = open(10 * 1000);
  const std::string value(1000 - kHeaderBytes, 'v');
  for (int number = 0; number < 10; ++number) store.put(code(std::to_string(number)), value);
  store.put(code("huge"), std::string(10 * 1000, 'v'));
  EXPECT_EQ(runtime::cache_info(cache_).bytes, 10 * 1000U);
  EXPECT_TRUE(store.find(code("1")));
  store.put(code("new"), value);

  std::string kept;
  for (int number = 0; number < 10; ++number) kept += store.find(code(std::to_string(number))) ? 'k' : '-';
  EXPECT_EQ(kept, "-k--kkkkkk");
  EXPECT_TRUE(store.find(code("new")));
}

TEST_F(Disk, IsListedOnlyWhenItsCountIsLostOrItIsFull) {
  open().put(code("first"), "value");
  write_file(own_ / ".cubelet-1.partial", "a listing would remove this");
  for (int number = 0; number < 20; ++number) open().put(code(std::to_string(number)), "value");
  EXPECT_EQ(scratch_.files(".partial").size(), 1U);
  write_file(own_ / "size", "damaged");
  open(1000).put(code("last"), "value");
  EXPECT_TRUE(scratch_.files(".partial").empty());
  EXPECT_LE(runtime::cache_info(cache_).bytes, 1000U);
}

TEST_F(Disk, RivalsThatEvictAndClearNeverReadAWrongValue) {
  constexpr std::uint64_t kLimit = 8000;
  const auto rival = [&](unsigned seed) {
    std::mt19937 random(seed);
    Store store = open(kLimit);
    for (int turn = 0; turn < 100; ++turn) {
      const auto letter = static_cast<char>('a' + random() % 26);
      const std::string value(letter * std::size_t{5}, letter);
      EXPECT_EQ(store.find(code({letter})).value_or(value), value);
      store.put(code({letter}), value);
      if (turn == 50) runtime::clear_cache(cache_);
    }
  };
  std::array<std::thread, 4> threads;
  for (unsigned seed = 0; seed < threads.size(); ++seed) threads[seed] = std::thread(rival, seed);
  for (std::thread& thread : threads) thread.join();
  open(kLimit).put(code("last"), "value");
  EXPECT_LE(runtime::cache_info(cache_).bytes, kLimit);
}

TEST_F(Disk, NeverRemovesAFileThatIsNotItsOwn) {
  open().put(code("k"), "value");
  const std::array others{fs::path(cache_) / (std::string(32, '0') + ".code"), own_ / "notes.code", own_ / "a.partial"};
  for (const fs::path& path : others) write_file(path, std::string(5000, 'x'));
  for (int number = 0; number < 5; ++number) open(100).put(tuning(std::to_string(number)), "value");
  const CacheInfo removed = runtime::clear_cache(cache_);
  EXPECT_EQ(removed.entries, 1U);
  EXPECT_EQ(removed.tuning_entries, 1U);
  EXPECT_EQ(removed.bytes, kHeaderBytes + 5);
  EXPECT_EQ(runtime::cache_info(cache_).entries, 0U);
  for (const fs::path& path : others) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(Disk, MovesToAnotherFolderThroughABundle) {
  open().put(code("damaged"), "value");
  write_file(scratch_.files(".code").at(0), "CUBELETE");
  open().put(code("k", "v1"), "one");
  open().put(code("k", "v2"), "two");
  open().put(tuning("t"), "fast");
  EXPECT_EQ(runtime::export_cache(cache_, bundle_).entries, 2U);

  const std::string other = scratch_ / "other";
  EXPECT_EQ(runtime::cache_info(other).entries, 0U);
  EXPECT_TRUE(
      throws(ErrorKind::LimitExceeded, {bundle_, "135", "100"}, [&] { runtime::import_cache(bundle_, other, 100); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {bundle_ + "/x", "cannot be written", "Not a directory"},
                     [&] { runtime::import_cache(bundle_, bundle_ + "/x", 1000); }));
  EXPECT_EQ(runtime::import_cache(bundle_, other, 1000).code_entries, 1U);
  Store imported({.cache_dir = other});
  EXPECT_EQ(imported.find(code("k", "v3")), "two");
  EXPECT_EQ(imported.find(tuning("t")), "fast");
}

TEST_F(Disk, WhatADeviceCannotHoldIsExportedFromTheCacheOrRefused) {
  Store store = open();
  store.put(code("k"), std::string((std::size_t{64} << 20U) + 1, 'v'));
  store.export_bundle(bundle_);
  EXPECT_GT(fs::file_size(bundle_), std::size_t{64} << 20U);
  runtime::clear_cache(cache_);
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"64 MiB", "cache_limit"}, [&] { store.export_bundle(bundle_); }));
}

TEST_F(Disk, MutatedEntriesAreMisses) {
  Store store = open();
  store.put(code("k", "v1"), std::string(100, 'v'));
  const fs::path entry = scratch_.files(".code").at(0);
  const std::string whole = read_file(entry);
  std::mt19937 random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    fs::remove(entry);
    write_file(entry, mutate(whole, random));
    fs::permissions(entry, fs::perms::owner_read);
    ASSERT_EQ(store.find(code("k", "v1")), std::nullopt) << turn;
  }
}

class Bundle : public testing::Test {
 protected:
  Bundle() {
    for (std::size_t digit = 0; digit < kFirstBundle.size(); digit += 2) {
      first_ += static_cast<char>(std::stoi(std::string(kFirstBundle.substr(digit, 2)), nullptr, 16));
    }
  }

  void load(const std::string& bytes) {
    fs::remove(path_);
    write_file(path_, bytes);
    store_.load_bundle(path_);
  }

  Scratch scratch_;
  std::string path_ = scratch_ / "app.bundle";
  std::string first_;
  Store store_{runtime::Config{}};
};

TEST_F(Bundle, OfTheFirstFormatOpensAndGivesWhatIsStillValid) {
  load(first_);
  EXPECT_EQ(store_.find(tuning("matmul")), "tiled");
  EXPECT_EQ(store_.find(code("add", "LLVM 16.0.6")), std::nullopt);
  EXPECT_EQ(runtime::import_cache(path_, scratch_ / "cache", 1000).entries, 2U);
}

TEST_F(Bundle, ALaterOneWinsWhateverItsCompiler) {
  for (const char* value : {"earlier", "later"}) {
    Store maker(runtime::Config{});
    maker.put(code("k", value), value);
    maker.export_bundle(path_);
    store_.load_bundle(path_);
  }
  EXPECT_EQ(store_.find(code("k", "earlier")), "later");
}

TEST_F(Bundle, DamageIsNamedAndNothingOfItIsUsed) {
  const auto changed = [&](std::size_t at) { return std::string(first_).replace(at, 1, "\x07"); };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a Cubelet bundle"},
      {first_.substr(0, 20), "header is cut short"},
      {first_.substr(0, 100), "has 100 bytes, and was written with " + std::to_string(first_.size())},
      {changed(8), "format 7"},
      {changed(15), "header fails its checksum"},
      {changed(first_.size() - 1), "entry 3 of 3 fails its checksum"}};
  for (const auto& one : cases) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {path_, one.second}, [&] { load(one.first); }));
  }
  EXPECT_EQ(store_.find(tuning("matmul")), std::nullopt);
}

TEST_F(Bundle, OnlyARegularFileIsReadOrReplaced) {
  ASSERT_EQ(mkfifo(path_.c_str(), S_IRUSR | S_IWUSR), 0);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {path_, "not a regular file"}, [&] { store_.load_bundle(path_); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {path_, "not a regular file"}, [&] { store_.export_bundle(path_); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"directory"}, [&] { store_.load_bundle(scratch_ / ""); }));
}

TEST_F(Bundle, MutationsAreRefused) {
  std::mt19937 random(2);
  for (int turn = 0; turn < 2000; ++turn) {
    ASSERT_TRUE(throws(ErrorKind::InvalidArgument, {path_}, [&] { load(mutate(first_, random)); })) << turn;
  }
}

}  // namespace
}  // namespace cubelet::test
