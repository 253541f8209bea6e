// When a pool wakes its threads. The clock is made up, so nothing here is timed.
#include "oriel/cpu/bursts.hpp"

#include <cstdint>
#include <string>

#include "support/catch.hpp"

namespace {

class Frames {
 public:
  /// After a pause, runs `count` jobs of two tasks that take `microseconds` on one thread. Gives a 'w' for each that
  /// would wake the other thread, which then does its half, and a '.' for each that would not.
  std::string run(int count, std::int64_t microseconds, std::int64_t gap = 1) {
    std::string decisions;
    now_ += 30'000'000;
    for (int job = 0; job < count; ++job, now_ += 1000 * gap) {
      const bool wakes = bursts_.begin_job(now_);
      now_ += (wakes ? 500 : 1000) * microseconds;
      bursts_.end_job(now_, wakes ? 1 : 2, 2);
      decisions += wakes ? 'w' : '.';
    }
    return decisions;
  }

 private:
  oriel::detail::cpu::Bursts bursts_;
  std::int64_t now_ = 0;
};

}  // namespace

TEST_CASE("short bursts leave a pool asleep, once it has seen one", "[threads]") {
  Frames frames;
  CHECK(frames.run(3, 20) == "www");
  CHECK(frames.run(3, 20) == "...");
  CHECK(frames.run(1, 90) == ".");
  CHECK(frames.run(8, 20, /*gap=*/200) == "........");
}

TEST_CASE("a burst that turns out long wakes a pool, and the next one does at once", "[threads]") {
  Frames frames;
  frames.run(1, 20);
  CHECK(frames.run(8, 20) == ".....www");
  CHECK(frames.run(8, 20) == "wwwwwwww");
}

TEST_CASE("a job that the threads made short still wakes them", "[threads]") {
  Frames frames;
  frames.run(1, 20);
  CHECK(frames.run(1, 120) == ".");
  CHECK(frames.run(1, 120) == "w");
  CHECK(frames.run(1, 120) == "w");
}
