/* Runs the accessors of perf-event-callchain on a sample in real memory. The kernel-side structs
   are in an order that no kernel has, so the offsets can only come from this file's DWARF. */
#include <assert.h>
#include <stdlib.h>

#include "view.h"

struct perf_sample_data {
  uint64_t addr;
  char unrelated[200];
  struct perf_callchain_entry* callchain;
  uint64_t period;
} data;

struct bpf_perf_event_data_kern {
  void* event;
  struct perf_sample_data* data;
  struct pt_regs* regs;
} context;

int main(void) {
  struct pt_regs regs = {.r15 = 15, .di = 0xd1, .ip = 0xffffffff81000010, .ss = 0x18};
  context.data = &data;
  context.regs = &regs;
  data.period = 0x8877665544332211;
  data.addr = 0xf0e0d0c0b0a09080;
  data.callchain = malloc(sizeof *data.callchain + 3 * sizeof(uint64_t));
  data.callchain->nr = 3;
  for (uint64_t i = 0; i < 3; ++i) data.callchain->ip[i] = 1 + i;

  assert(bpf_perf_event_data_read_regs_r15(&context) == 15);
  assert(bpf_perf_event_data_read_regs_di(&context) == 0xd1);
  assert(bpf_perf_event_data_read_regs_ip(&context) == 0xffffffff81000010);
  assert(bpf_perf_event_data_read_regs_ss(&context) == 0x18);
  assert(bpf_perf_event_data_read_sample_period(&context) == 0x8877665544332211);
  assert(bpf_perf_event_data_read_sample_period_u32_at0(&context) == 0x44332211);
  assert(bpf_perf_event_data_read_sample_period_u32_at4(&context) == 0x88776655);
  assert(bpf_perf_event_data_read_sample_period_u16_at2(&context) == 0x4433);
  assert(bpf_perf_event_data_read_addr(&context) == 0xf0e0d0c0b0a09080);
  assert(bpf_perf_event_data_read_addr_u8_at0(&context) == 0x80);
  assert(bpf_perf_event_data_read_addr_u8_at7(&context) == 0xf0);

  const struct perf_callchain_entry* chain = bpf_perf_event_data_read_callchain(&context);
  uint64_t digits = 0;
  for (uint64_t i = 0; i < chain->nr; ++i) digits = 10 * digits + chain->ip[i];
  assert(digits == 123);
  free(data.callchain);
  return 0;
}
