// Simulates 64 copies of an and-inverter graph, one in each bit of a word. Literals are numbered as in AIGER.
#include <cstdint>

struct Graph {
  uint64_t inputs, latches, gates, outputs;
  const uint32_t *fanins, *next, *shown;
  uint64_t *values;  // by literal
  uint64_t *staged;  // by latch
  uint64_t *strayed; // by output and then by latch: the copies that have ever differed from the first
};

static void set(Graph &graph, uint64_t variable, uint64_t lanes) {
  graph.values[2 * variable] = lanes;
  graph.values[2 * variable + 1] = ~lanes;
}

static uint64_t unlike_first(uint64_t lanes) { return lanes ^ -(lanes & 1); }

// Each copy gets the same `count` first inputs. The outputs of one are returned.
extern "C" void settle(Graph &shared, const uint8_t *inputs, int count, int lane, uint8_t *outputs) {
  Graph graph = shared;
  for (int n = 0; n < count; n++) set(graph, 1 + n, -uint64_t(inputs[n / 8] >> n % 8 & 1));
  for (uint64_t n = 0, first = 1 + graph.inputs + graph.latches; n < graph.gates; n++)
    set(graph, first + n, graph.values[graph.fanins[2 * n]] & graph.values[graph.fanins[2 * n + 1]]);
  for (uint64_t n = 0; n < graph.outputs; n++) {
    const uint64_t lanes = graph.values[graph.shown[n]];
    graph.strayed[n] |= unlike_first(lanes);
    outputs[n / 8] = (n % 8 ? outputs[n / 8] : 0) | (lanes >> lane & 1) << n % 8;
  }
}

extern "C" void tick(Graph &shared) {
  Graph graph = shared;
  for (uint64_t n = 0; n < graph.latches; n++) graph.staged[n] = graph.values[graph.next[n]];
  for (uint64_t n = 0; n < graph.latches; n++) {
    set(graph, 1 + graph.inputs + n, graph.staged[n]);
    graph.strayed[graph.outputs + n] |= unlike_first(graph.staged[n]);
  }
}
