// One CPU thread as a device whose memory, speed and health a test sets, and whose use it can see.
#pragma once

#include <atomic>

#include "sixfold/compute/cpu_device.hpp"

namespace sixfold::test {

class WatchedDevice final : public Device {
 public:
  CardDescription description{1'000'000'000, 0};
  double rate = 3e8;
  std::atomic<bool> broken = false;
  std::atomic<int> allocations = 0;  ///< That are not yet released.
  std::atomic<int> calls_while_not_current = 0;

  bool is_current() const { return current() == this; }

  std::string name() const override { return "watched"; }
  ThreadPool* threads() const override { return cpu_->threads(); }
  void make_current() override { current() = this; }
  CardDescription memory() override {
    use();
    return description;
  }
  void* allocate(std::size_t bytes) override {
    use();
    ++allocations;
    return cpu_->allocate(bytes);
  }
  void release(void* memory) noexcept override {
    if (!is_current()) ++calls_while_not_current;
    --allocations;
    cpu_->release(memory);
  }
  std::unique_ptr<Stream> new_stream() override {
    use();
    return cpu_->new_stream();
  }
  double look_ups_per_second() const override { return rate; }

 private:
  static const Device*& current() {
    thread_local const Device* device = nullptr;
    return device;
  }
  void use() {
    if (!is_current()) ++calls_while_not_current;
    if (broken) throw CardFault("the device is lost");
  }

  std::shared_ptr<Device> cpu_ = make_cpu_device(std::make_shared<ThreadPool>(1));
};

}  // namespace sixfold::test
