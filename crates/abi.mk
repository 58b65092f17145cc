# Links the shared libraries and generates the header, from what cargo has built.
# The including Makefile gives BUILD (the installation tree) and CARGO_OUT. Its target `abi` fills the tree.

ABI_WORK := $(CARGO_OUT)/abi
XTASK := $(CARGO_OUT)/xtask

# A process must have one engine, so MPICH's other libraries are empty, and only bring libmpi.so.12 with them.
ABI_FORWARDERS := $(patsubst %,$(BUILD)/lib/%.so.12,libmpich libmpichfort libmpicxx libmpifort)
ABI_FORWARDER_LINKS := $(patsubst %,$(BUILD)/lib/%.so,libmpichfort libmpicxx libmpifort)
ABI_UNSUPPORTED := $(BUILD)/lib/rankwire/unsupported.txt

# The library calls none of its exported names, so binding its own calls early takes nothing from profilers.
ABI_LDFLAGS := -shared -Wl,--gc-sections,--as-needed,-O1,-z,defs,-z,relro,-z,now,-z,noexecstack,-z,nodelete \
    -Wl,-Bsymbolic-functions,--hash-style=gnu,--strip-debug
ABI_LDLIBS := -lgcc_s -lpthread -ldl -lm

.PHONY: abi
abi: $(BUILD)/include/mpi.h $(BUILD)/lib/libmpi_abi.so $(BUILD)/lib/libmpi.so $(BUILD)/lib/libmpich.so \
    $(ABI_FORWARDERS) $(ABI_FORWARDER_LINKS) $(ABI_UNSUPPORTED)

$(BUILD)/include/mpi.h $(addprefix $(ABI_WORK)/,standard.ld standard.map mpich.ld mpich.map): $(XTASK)
	@mkdir -p $(@D)
	@$(XTASK) $(@F) > $@

$(ABI_UNSUPPORTED): $(XTASK) $(CARGO_OUT)/librankwire_abi_standard.a
	@mkdir -p $(@D)
	@$(XTASK) unsupported crates/capi/src/calls > $@

$(ABI_WORK)/data.o: crates/abi-mpich/src/data.c
	@mkdir -p $(@D)
	@$(CC) -std=c11 -O2 -Wall -Wextra -fPIC -c $< -o $@

# Libraries are replaced by renaming, so that programs which are running keep the old ones.
define link-abi
@mkdir -p $(@D)
@echo "linking $@"
@$(CC) $(ABI_LDFLAGS) $(LDFLAGS) -Wl,-soname,$(@F),--version-script=$(filter %.map,$^) \
    $(filter-out %.map,$^) $(ABI_LDLIBS) -o $@.new && mv -f $@.new $@
endef

$(BUILD)/lib/libmpi_abi.so.1: $(ABI_WORK)/standard.map $(ABI_WORK)/standard.ld $(CARGO_OUT)/librankwire_abi_standard.a
	$(link-abi)

$(BUILD)/lib/libmpi.so.12: $(ABI_WORK)/mpich.map $(ABI_WORK)/mpich.ld $(ABI_WORK)/data.o \
    $(CARGO_OUT)/librankwire_abi_mpich.a
	$(link-abi)

$(ABI_FORWARDERS): | $(BUILD)/lib/libmpi.so.12
	@$(CC) -shared -nostdlib $(LDFLAGS) -Wl,-soname,$(@F),--no-as-needed,--enable-new-dtags,-rpath,'$$ORIGIN' \
	    -Wl,-z,noexecstack $| -o $@

$(BUILD)/lib/libmpi_abi.so: | $(BUILD)/lib/libmpi_abi.so.1
	@ln -sf libmpi_abi.so.1 $@

$(BUILD)/lib/libmpi.so $(BUILD)/lib/libmpich.so: | $(BUILD)/lib/libmpi.so.12
	@ln -sf libmpi.so.12 $@

$(ABI_FORWARDER_LINKS):
	@mkdir -p $(@D)
	@ln -sf $(@F).12 $@
