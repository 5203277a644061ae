# The checkout that this example lies in, or else the installed trampc.
ifneq ($(wildcard ../../runtime/include/trampc),)
TRAMPC ?= ../../trampc
CPPFLAGS += -I../../runtime/include
else
TRAMPC ?= trampc
CPPFLAGS += $(shell pkg-config --cflags trampc)
endif
CFLAGS ?= -O2 -g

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
