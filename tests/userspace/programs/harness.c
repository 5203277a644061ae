/* Calls each function plainly and through its trampoline, and compares what everyone saw. */
#include "harness.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trampc/hooks.h>

typedef unsigned char values[kMaxValues][kMaxSize];
static values sent, received, meaningful;
static size_t sizes[kMaxValues];
static const struct function* current;
static int failures, misaligned, body_errno, event_count;
static char events[16];

static void expect(int holds, const char* what, int value) {
  if (holds) return;
  printf("FAILED %s: %s %d\n", current->name, what, value);
  ++failures;
}

static int is_sent(const void* seen, int value) {
  int differs = 0;
  for (size_t i = 0; i < sizes[value]; ++i)
    differs |= (((const unsigned char*)seen)[i] ^ sent[value][i]) & meaningful[value][i];
  return !differs;
}

void give(int value, void* to, size_t size) { memcpy(to, sent[value], size); }

void take(int value, const void* from, size_t size, size_t align) {
  memcpy(received[value], from, size);
  misaligned += value != kResult && (uintptr_t)from % align != 0;
}

void mask(int value, const void* from, size_t size) {
  if (size > kMaxSize) abort();
  memcpy(meaningful[value], from, sizes[value] = size);
}

void body(void) {
  events[event_count++] = '.';
  body_errno = errno;
  errno = ERANGE;
}

/* The hooks of spoil.S call these. */
static void observe(uint64_t* ctx, char event, int has_result) {
  events[event_count++] = event;
  expect((uintptr_t)__builtin_frame_address(0) % 16 == 0, "stack alignment", 0);
  expect(tramp_func_ip(ctx) == (uintptr_t)current->plain, "address", 0);
  expect(tramp_attach_cookie(ctx) == 0, "attach cookie", 0);
  expect(tramp_func_name(ctx) && strcmp(tramp_func_name(ctx), current->name) == 0, "name", 0);
  size_t word = 0;
  for (int value = 1; value <= current->named; word += (sizes[value++] + 7) / 8)
    expect(is_sent(ctx + word, value), "a hook's argument", value);
  expect(tramp_arg_count(ctx) == word, "count", (int)word);
  if (has_result && sizes[kResult] > 0) {
    const int is_address = tramp_ret(ctx) - (uintptr_t)ctx < 65536;
    expect(is_sent(ctx + word, kResult) || (is_address && is_sent((void*)tramp_ret(ctx), kResult)),
           "a hook's result", 0);
  }
  errno = EBADF;
}

void see_entry(uint64_t* ctx) { observe(ctx, 'e', 0); }
void see_exit(uint64_t* ctx) { observe(ctx, 'x', 1); }
void see_modify(uint64_t* ctx) { observe(ctx, 'm', 0); }

static void see_session(uint64_t* ctx, char name) {
  const int returns = tramp_session_is_return(ctx);
  observe(ctx, returns ? name - 'a' + 'A' : name, returns);
  expect(*tramp_session_cookie(ctx) == (returns ? ~(uint64_t)name : 0), "cookie", name);
  *tramp_session_cookie(ctx) = ~(uint64_t)name;
}
void see_s(uint64_t* ctx) { see_session(ctx, 's'); }
void see_t(uint64_t* ctx) { see_session(ctx, 't'); }

static void call(void* target) {
  for (int value = 0; value <= current->values; ++value) {
    for (size_t i = 0; i < sizes[value]; ++i) sent[value][i] = ~sent[value][i];
    memset(received[value], 0x5a, sizes[value]);
  }
  memset(events, 0, sizeof events);
  misaligned = event_count = 0;
  errno = EDOM;
  current->call(target);
  expect(errno == ERANGE && body_errno == EDOM, "errno", errno);
}

static size_t count_meaningful(void) {
  size_t count = 0;
  for (int value = 0; value <= current->values; ++value)
    for (size_t i = 0; i < sizes[value]; ++i) count += meaningful[value][i] != 0;
  return count;
}

int main(void) {
  size_t declared = 0, compared = 0;
  setvbuf(stdout, NULL, _IONBF, 0);
  for (current = functions; current < functions + function_count; ++current) {
    fprintf(stderr, "%s ", current->name);
    sizes[kResult] = 0;
    current->describe();
    declared += count_meaningful();
    for (int value = 0; value <= current->values; ++value)
      for (size_t i = 0; i < sizes[value]; ++i) sent[value][i] = rand();

    /* Only bits that a plain call delivers, both set and clear, are compared. */
    int plain_misaligned = 0;
    for (int round = 0; round < 2; ++round) {
      call(current->plain);
      plain_misaligned |= misaligned;
      for (int value = 0; value <= current->values; ++value)
        for (size_t i = 0; i < sizes[value]; ++i)
          meaningful[value][i] &= ~(received[value][i] ^ sent[value][i]);
    }
    compared += count_meaningful();

    for (int round = 0; round < 2; ++round) {
      call(current->hooked);
      expect(strcmp(events, current->hooks) == 0, events, 0);
      expect(plain_misaligned || !misaligned, "argument alignment", 0);
      for (int value = 0; value <= current->values; ++value)
        expect(is_sent(received[value], value), "value", value);
    }
  }
  current = functions;
  expect(compared >= declared / 100 * 95, "too few bytes compared:", (int)compared);
  printf("%d functions\n", function_count);
  return failures != 0;
}
