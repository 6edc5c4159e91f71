// Clocks a CXXRTL design for many cycles a call, feeding and draining its streams without stalls.
// pins.h lists its ports as initialisers of Stream.
#include <algorithm>

#include "clocking.h"

// One port's beats. Each is the 32-bit words of tdata, then one word holding tlast and tuser.
struct Buffer {
  uint32_t *words;
  uint64_t size, position;
};

struct Clock {
  uint64_t cycles, idle;
};

struct Stream {
  bool is_input;
  size_t length;
  uint32_t *valid, *ready, *data, *last, *user;

  uint32_t *beat(const Buffer &buffer) const { return buffer.words + buffer.position * (length + 1); }

  void drive(const Buffer &buffer) const {
    const bool willing = buffer.position < buffer.size;
    *(is_input ? valid : ready) = willing;
    if (!is_input || !willing) return;
    std::copy_n(beat(buffer), length, data);
    *last = beat(buffer)[length] & 1;
    if (user) *user = beat(buffer)[length] >> 1;
  }

  bool transfer(Buffer &buffer) const {
    if (!*valid || !*ready) return false;
    if (!is_input) {
      std::copy_n(data, length, beat(buffer));
      beat(buffer)[length] = *last | (user ? *user << 1 : 0);
    }
    buffer.position++;
    return true;
  }
};

EXPORT Design *create() {
  Design *top = new Design;
  top->p_rst.set(true);
  evaluate(*top);
  top->commit();
  top->p_rst.set(false);
  return top;
}

EXPORT void destroy(Design *top) { delete top; }

// Returns early when an output buffer is full, as the last input is taken, and from then on at each tlast out.
EXPORT bool advance(Design *design, Buffer *buffers, Clock *clock, uint64_t cycles) {
  Design &top = *design;
  const Stream streams[] = {
#include "pins.h"
  };
  constexpr size_t count = sizeof streams / sizeof *streams;
  for (bool pause = false; cycles && !pause; cycles--) {
    for (size_t port = 0; port < count; port++) streams[port].drive(buffers[port]);
    if (!evaluate(top)) return false;
    bool all_taken = true, ended = false;
    clock->cycles++;
    clock->idle++;
    for (size_t port = 0; port < count; port++) {
      const Stream &stream = streams[port];
      const bool moved = stream.transfer(buffers[port]), full = buffers[port].position == buffers[port].size;
      if (moved) clock->idle = 0;
      if (stream.is_input) all_taken &= full, ended |= moved;
      else pause |= full, ended |= moved && *stream.last;
    }
    pause |= all_taken && ended;
    top.commit();
  }
  return true;
}
