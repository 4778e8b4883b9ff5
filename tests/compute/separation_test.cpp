// The test modes that keep cards and buffers apart, and faults that end a CUDA context.
#include <array>
#include <cstdlib>
#include <filesystem>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/engines.hpp"
#include "support/watched_device.hpp"
#include "test_kernels.hpp"

namespace sixfold::test {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs between tests.
struct Separating {
  explicit Separating(const char* what) { setenv(kName, what, 1); }
  ~Separating() { setenv(kName, before.c_str(), 1); }

  static constexpr const char* kName = "SIXFOLD_SEPARATE";
  std::string before = std::getenv(kName) == nullptr ? "" : std::getenv(kName);
};

/// A lost context would fail every later test of this process.
bool passes_in_own_process(const std::string& test) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").string();
  const std::string command = "'" + program + "' '" + test + "'";
  return std::system(command.c_str()) == 0;  // NOLINT(bugprone-command-processor)
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("with separate buffers, each is an allocation of exactly its size") {
  const Separating separating("buffers");
  const auto device = std::make_shared<WatchedDevice>();
  EngineOn on(device, 10'000);
  const auto take = [&](int second) {
    return on.engine.lay_out([&](MemoryLayout& layout) {
      return std::array{layout.take<char>(1), layout.take<char>(second), layout.take<char>(9)};
    });
  };
  const std::array first = take(300);
  CHECK(take(300) == first);
  take(200);
  CHECK(device->allocations == 3);
  CHECK(on.allowance.peak_bytes() == 310);
  on.engine.free_memory();
  CHECK(device->allocations == 0);
}

TEST_CASE("a mistyped separation is refused") {
  const Separating separating("contexts,bufers");
  CHECK_THROWS_AS(separation_asked_for(), InputError);
}

TEST_CASE("with separate contexts, another card's buffer cannot be used", "[gpu]") {
  gpus();
  for (const bool separate : {false, true}) {
    EngineOn owner(make_gpu_device(0, separate), 1000);
    float* values = owner.engine.lay_out([](MemoryLayout& layout) { return layout.take<float>(64); });
    const std::vector<std::function<void(Stream&)>> uses{
        [&](Stream& stream) { upload(stream, values, std::vector<float>(64)); },
        [&](Stream& stream) { stream.clear(values, 4); },
        [&](Stream& stream) { launch(stream, Wave{values + 1, values + 1}, 63); },
        [&](Stream& stream) { download(stream, values, 64); }};
    for (const auto& use : uses) CHECK_NOTHROW(use(owner.engine.stream()));
    EngineOn other(make_gpu_device(0, separate), 1000);
    for (const auto& use : uses) {
      if (separate) {
        CHECK_THROWS_WITH(use(other.engine.stream()), "another card's buffer was used");
      } else {
        CHECK_NOTHROW(use(other.engine.stream()));
      }
    }
  }
}

/// To see that compute-sanitizer finds it, which it does only with separate buffers.
TEST_CASE("overrunning a buffer", "[.]") {
  EngineOn on(gpus().back());
  const auto [first, second] = on.engine.lay_out(
      [](MemoryLayout& layout) { return std::pair{layout.take<float>(64), layout.take<float>(64)}; });
  launch(on.engine.stream(), Wave{second, first + 1}, 64);
  CHECK_NOTHROW(on.engine.stream().wait());
}

TEST_CASE("losing a context", "[.]") {
  const std::shared_ptr<Device> device = make_gpu_device(0);
  device->make_current();
  CHECK_THROWS_AS(device->allocate(std::size_t{1} << 50U), CardFault);
  CHECK_FALSE(device->has_lost_context());
  CHECK_THROWS_AS(device->lose_context(), CardFault);
  CHECK(device->has_lost_context());
  CHECK_THROWS_AS(device->allocate(1), CardFault);
}

TEST_CASE("an injected loss really ends the context, and running out of memory does not", "[gpu]") {
  gpus();
  CHECK(passes_in_own_process("losing a context"));
}

TEST_CASE("an upload's source may change as soon as the call returns", "[gpu]") {
  constexpr int kBusy = 1 << 24;
  EngineOn on(gpus().back());
  Stream& stream = on.engine.stream();
  for (const int length : {100, 50'000, 300'000}) {
    constexpr int kUploads = 12;
    const auto [busy, to] = on.engine.lay_out([&](MemoryLayout& layout) {
      return std::pair{layout.take<float>(kBusy), layout.take<int>(std::size_t{kUploads} * length)};
    });
    stream.clear(busy, kBusy * sizeof(float));
    std::vector<int> source(length);
    std::vector<int> expected;
    for (int i = 0; i < kUploads; ++i) {
      for (int repeat = 0; repeat < 10; ++repeat) launch(stream, Wave{busy, busy}, kBusy);
      std::ranges::fill(source, i);
      upload(stream, to + expected.size(), source);
      expected.insert(expected.end(), source.begin(), source.end());
    }
    CHECK((download(stream, to, expected.size()) == expected));
  }
}

}  // namespace
}  // namespace sixfold::test
