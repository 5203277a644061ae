TRAMPC_ROOT ?= ../..
TRAMPC ?= $(TRAMPC_ROOT)/trampc
CFLAGS ?= -O2 -g
CPPFLAGS += -I$(TRAMPC_ROOT)/runtime/include

# The signature comes from the DWARF of geometry.o.
EMIT = $(TRAMPC) emit userspace --function scale --types geometry.o --hooks fsession=on_scale --wrap

demo: main.o geometry.o hooks.o traced.o
	$(CC) $(LDFLAGS) $^ -Wl,--wrap=scale -o $@

traced.o: geometry.o
	$(EMIT) --format object -o $@ --depfile traced.d

traced.h: geometry.o
	$(EMIT) --format header -o $@

geometry.o: override CFLAGS += -g
main.o geometry.o hooks.o: geometry.h
hooks.o: traced.h

-include traced.d
