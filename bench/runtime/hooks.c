/* For launched.cc, under `trampc run`. */
#include <stdlib.h>
#include <trampc/hooks.h>

#include "hook_bodies.h"

SEC("fentry/launched:*_hooked")
int on_entry(uint64_t* ctx) { return FULL_BODY(0); }

SEC("fexit/launched:*_hooked")
int on_exit_(uint64_t* ctx) { return FULL_BODY(3); }

SEC("fentry/launched:*_lean")
int lean_on_entry(uint64_t* ctx) { return LEAN_BODY(0); }

SEC("fexit/launched:*_lean")
int lean_on_exit(uint64_t* ctx) { return LEAN_BODY(3); }

SEC("fentry/launched:*_counted")
int count_entry(uint64_t* ctx) { return COUNTING_BODY(entries); }

SEC("fexit/launched:*_counted")
int count_exit(uint64_t* ctx) { return COUNTING_BODY(exits); }

SEC("perfhook:record_end") void confirm(struct tramp_record* record) {
  if (record->attachment_count != 12 || entries == 0 || entries != exits) abort();
}
