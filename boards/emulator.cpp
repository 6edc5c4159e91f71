// Clocks a board's shell, and plays the part of the serial adapter on its rx and tx pins.
// pins.h lists its pins for `pin`.
#include "clocking.h"

struct Emulator {
  Design top;
  uint32_t divisor;
  uint32_t sending = 0, sent_for = 0;  // the bits still to go, lowest first, and the cycles that the lowest has had
  uint32_t heard = 0, heard_for = 0;   // the bits so far, and the cycles since the start bit fell
  uint64_t quiet = 0;                  // cycles since either pin was low
};

struct Bytes {
  uint8_t *data;
  uint64_t size, position;
};

EXPORT Emulator *create(uint32_t divisor) {
  Emulator *board = new Emulator;
  board->divisor = divisor;
  return board;
}

EXPORT void destroy(Emulator *board) { delete board; }

EXPORT uint32_t *pin(Emulator *board, uint32_t number) {
  auto &top = board->top;
  uint32_t *pins[] = {
#include "pins.h"
  };
  return pins[number];
}

static bool send(Emulator &board, Bytes &bytes) {
  if (!board.sending && bytes.position < bytes.size) board.sending = (0x100 | bytes.data[bytes.position++]) << 1;
  if (!board.sending) return true;
  const bool level = board.sending & 1;
  if (++board.sent_for == board.divisor) board.sent_for = 0, board.sending >>= 1;
  return level;
}

// Each bit is read in its middle. A byte with no stop bit is lost.
static void hear(Emulator &board, Bytes &bytes, bool level) {
  if (!board.heard_for && level) return;
  const uint32_t bit = board.heard_for / board.divisor, phase = board.heard_for++ % board.divisor;
  if (phase != board.divisor / 2) return;
  if (bit < 9) board.heard = board.heard >> 1 | level << 7;
  if (bit == 9 && level && bytes.position < bytes.size) bytes.data[bytes.position++] = board.heard;
  if (bit == 9 || (bit == 0 && level)) board.heard_for = 0;
}

// Returns the cycles for which the line has been quiet, or -1 if the logic does not settle in one evaluation.
EXPORT int64_t advance(Emulator *board, Bytes *to_board, Bytes *from_board, uint64_t cycles) {
  auto &top = board->top;
  while (cycles--) {
    const bool rx = send(*board, *to_board);
    *words(top.p_rx) = rx;
    if (!evaluate(top)) return -1;
    top.commit();
    const bool tx = *words(top.p_tx);
    hear(*board, *from_board, tx);
    board->quiet = rx && tx ? board->quiet + 1 : 0;
  }
  top.p_clk.set(false);
  top.eval();  // so that the pins show the last edge's effect
  return board->quiet;
}
