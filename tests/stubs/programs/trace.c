/* A tracer of entries and exits. subjects.c is compiled with -pg -mfentry. */
#include "subjects.h"

void stub_return(void);

static void* way_back;
static int entries, exits;
static uint64_t first_result;

void on_entry(char* function, void** return_address) {
  if (entries++ == 0) EXPECT(function > (char*)weigh && function < (char*)weigh + 16);
  way_back = *return_address;
  *return_address = stub_return;
  spoil();
}

void* on_return(const uint64_t results[2]) {
  if (exits++ == 0) first_result = results[0];
  spoil();
  return way_back;
}

int main(void) {
  call_each_subject();
  EXPECT(entries == kSubjects && exits == kSubjects && first_result == 140);
  puts("ok");
}
