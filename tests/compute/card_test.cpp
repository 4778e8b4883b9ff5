// Cards, their counted memory, and engines, on a CPU that keeps records.
#include <array>
#include <future>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/engine.hpp"
#include "support/watched_device.hpp"

namespace sixfold::test {
namespace {

constexpr Bytes kPlenty = 50'000'000;

TEST_CASE("a counter keeps to its limit, from any number of threads") {
  ByteCounter counter;
  CHECK(counter.take(60, 100));
  CHECK_FALSE(counter.take(41, 100));
  CHECK_FALSE(counter.take(UINT64_MAX - 10, 100));
  counter.give_back(60);
  CHECK(counter.held() == 0);
  CHECK(counter.peak() == 60);

  std::atomic<int> taken = 0;
  ThreadPool(4).for_each(5000, [&](std::size_t /*i*/) { taken += counter.take(3, 3000) ? 1 : 0; });
  CHECK(taken == 1000);
  CHECK(counter.peak() == 3000);
}

TEST_CASE("a buffer counts against its job's limit and its card's budget") {
  const auto device = std::make_shared<WatchedDevice>();
  Card card(0, device, 1000);
  const CurrentCard current(card);
  CardAllowance first(card, 600);
  CardAllowance second(card, 600);
  std::unique_ptr<Buffer> held = first.allocate(500);

  CHECK_THROWS_WITH(first.allocate(101), "101 bytes more would pass the job's plan of 600 bytes");
  CHECK_THROWS_WITH(second.allocate(301), "301 bytes more would pass its budget of 800 bytes");
  device->broken = true;
  CHECK_THROWS_AS(second.allocate(300), CardFault);
  device->broken = false;
  // No refusal has left anything counted.
  CHECK(second.allocate(300)->size() == 300);
  held.reset();
  CHECK(second.allocate(600)->size() == 600);
  CHECK(first.peak_bytes() == 500);
  CHECK(device->allocations == 0);
}

TEST_CASE("a real card's budget follows what is resident") {
  const auto device = std::make_shared<WatchedDevice>();
  device->description = {1000, 300};
  Card card(0, device);
  CHECK(budget_of(card.description()) == 500);
  device->description = {1000, 900};
  card.measure();
  const CurrentCard current(card);
  CHECK_THROWS_AS(CardAllowance(card, 100).allocate(1), CardFault);
}

TEST_CASE("buffers, streams and engines refuse to work unless their own card is current") {
  const auto device = std::make_shared<WatchedDevice>();
  Card own(0, device, 2 * kPlenty);
  Card other(1, device, 2 * kPlenty);
  CardAllowance allowance(own, kPlenty + 1'000'000);
  Engine engine(allowance, kPlenty / 2);
  const CurrentCard current(own);
  const std::unique_ptr<Buffer> buffer = allowance.allocate(64);
  const std::unique_ptr<Stream> stream = own.take_stream();
  const std::vector<std::function<void()>> uses{
      [&] { buffer->data(); },    [&] { allowance.allocate(1); },
      [&] { own.take_stream(); }, [&] { stream->wait(); },
      [&] { engine.stream(); },   [&] { engine.lay_out([](MemoryLayout& layout) { layout.take<int>(1); }); },
      [&] { stream->on_cpu(); }};

  for (const std::function<void()>& use : uses) {
    CHECK_NOTHROW(use());
    CHECK_THROWS_WITH(std::async(std::launch::async, use).get(), "card 0 was used while none was current");
    {
      const CurrentCard elsewhere(other);
      CHECK_THROWS_WITH(use(), "card 0 was used while card 1 was current");
    }
    CHECK_NOTHROW(use());
  }
}

TEST_CASE("a buffer is freed on its own device, and the current one is then restored") {
  const auto own_device = std::make_shared<WatchedDevice>();
  const auto other_device = std::make_shared<WatchedDevice>();
  Card own(0, own_device, 1000);
  Card other(1, other_device, 1000);
  CardAllowance allowance(own, 100);
  const CurrentCard outer(other);
  std::unique_ptr<Buffer> buffer;
  {
    const CurrentCard inner(own);
    buffer = allowance.allocate(10);
  }
  buffer.reset();
  CHECK(own_device->allocations == 0);
  CHECK(own_device->calls_while_not_current == 0);
  CHECK(other_device->is_current());
}

TEST_CASE("an engine's buffers lie apart, within the bytes that counting gave") {
  Card card(0, std::make_shared<WatchedDevice>(), kPlenty);
  const CurrentCard current(card);
  const auto three = [](MemoryLayout& layout) {
    return std::array{layout.take<char>(1), layout.take<char>(257), layout.take<char>(9)};
  };
  const Bytes bytes = bytes_of_layout(three);
  CHECK(bytes == 1024);
  CardAllowance allowance(card, bytes);
  CHECK_THROWS_AS(Engine(allowance, bytes - 1).lay_out(three), std::logic_error);
  Engine engine(allowance, bytes);
  const auto [first, second, third] = engine.lay_out(three);
  if (card.separates_buffers()) return;
  CHECK(second - first == 256);
  CHECK(third - second == 512);
}

}  // namespace
}  // namespace sixfold::test
