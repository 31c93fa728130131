// A plugin for QEMU 7.2 that counts the guest's instructions, for arm_instructions.py.
//
// Each `getppid` of the guest ends a period. The log gets a line "ADDRESS LENGTH TIMES" for each block of code that ran
// in the period, and then an empty line. Debian ships no header for plugins, so this declares what it calls.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { GETPPID = 173, ADD = 0 };

typedef void Translated(uint64_t plugin, void *code);
typedef void Called(uint64_t plugin, unsigned core, int64_t number);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, Translated *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, Called *);
void qemu_plugin_register_vcpu_tb_exec_inline(void *, int, void *, uint64_t);
size_t qemu_plugin_tb_n_insns(const void *);
uint64_t qemu_plugin_tb_vaddr(const void *);
void qemu_plugin_outs(const char *);

int qemu_plugin_version = 1;

static struct Block {
    uint64_t address, length, times;
    struct Block *next;
} *blocks;

static void watch(uint64_t plugin, void *code) {
    struct Block *block = malloc(sizeof *block);
    *block = (struct Block){qemu_plugin_tb_vaddr(code), qemu_plugin_tb_n_insns(code), 0, blocks};
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_inline(code, ADD, &block->times, 1);
}

static void report(uint64_t plugin, unsigned core, int64_t number) {
    if (number != GETPPID) return;
    for (struct Block *block = blocks; block; block = block->next) {
        if (!block->times) continue;
        char line[80];
        snprintf(line, sizeof line, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->address, block->length, block->times);
        qemu_plugin_outs(line);
        block->times = 0;
    }
    qemu_plugin_outs("\n");
}

int qemu_plugin_install(uint64_t plugin) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
    qemu_plugin_register_vcpu_syscall_cb(plugin, report);
    return 0;
}
