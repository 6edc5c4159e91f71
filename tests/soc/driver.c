// The generated driver as a shared library, whose bus is a pair of callbacks.
#include <stdint.h>

static uint32_t (*bus_read)(uint32_t);
static void (*bus_write)(uint32_t, uint32_t);
#define HYPERLOOM_READ32(base, offset) bus_read((uint32_t)(base) + (offset))
#define HYPERLOOM_WRITE32(base, offset, value) bus_write((uint32_t)(base) + (offset), value)
#define HYPERLOOM_MAX_POLLS 60
#include "top_axi.h"

void attach(uint32_t (*read)(uint32_t), void (*write)(uint32_t, uint32_t)) { bus_read = read, bus_write = write; }
int probe(void) { return top_probe(0); }
void reset(void) { top_reset(0); }
#ifdef TOP_REG_VECTOR
int write_row(uint32_t row, const uint32_t *vector) { return top_write_row(0, row, vector); }
int read_row(uint32_t row, uint32_t *vector) { return top_read_row(0, row, vector); }
int delete_row(uint32_t row) { return top_delete_row(0, row); }
#endif
#ifdef TOP_REG_FAULT_RATE
int set_faults(double rate, uint32_t seed, uint32_t sites) { return top_set_faults(0, rate, seed, sites); }
#endif
#ifdef BLANK
int load_model(void) { return top_load_model(0); }
#endif
