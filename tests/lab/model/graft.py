# SPDX-License-Identifier: GPL-2.0
"""Graft the PMU model on to a QEMU 10.0 source tree: graft.py TREE.

It can be run again on the same tree. The files that it edits are kept as they
were under TREE/ungrafted, and only a file that comes out different is written,
so that ninja rebuilds no more than it must.
"""

import sys
from pathlib import Path
from typing import NamedTuple

MODEL = Path(__file__).resolve().parent
CPU = "target/i386/"
TCG = CPU + "tcg/"
HOOKS = '#include "target/i386/pmu/hooks.h"'


class Edit(NamedTuple):
    """In `path`, the first `old` that follows `scope` becomes `new`."""

    path: str
    scope: str
    old: str
    new: str


def after(path: str, scope: str, anchor: str, code: str) -> Edit:
    return Edit(path, scope, anchor, f"{anchor}\n{code}\n")


def before(path: str, scope: str, anchor: str, code: str) -> Edit:
    return Edit(path, scope, anchor, f"{code}\n{anchor}")


def on_entry(path: str, function: str, code: str) -> Edit:
    return after(path, function, "\n{", code)


def with_hooks(path: str) -> Edit:
    return after(path, "", '#include "qemu/osdep.h"', f'#include "cpu.h"\n{HOOKS}')


SOURCES = ", ".join(f"'pmu/{c.name}'" for c in sorted(MODEL.glob("*.c")))
TRANSLATE = TCG + "translate.c"
DECODE = TCG + "decode-new.c.inc"
MISC = TCG + "misc_helper.c"
SYSTEM = TCG + "system/misc_helper.c"
SEGMENTS = TCG + "seg_helper.c"
SVM = TCG + "system/svm_helper.c"
APIC = "hw/intc/apic.c"
TLB = "accel/tcg/cputlb.c"

COUNTING = [
    before(CPU + "meson.build", "", "subdir('tcg')", f"i386_system_ss.add(files({SOURCES}))"),
    after(CPU + "cpu.h", "", "end_reset_fields;", "uint64_t pmu_run, pmu_limit;\nuint32_t pmu_flags;"),
    Edit(CPU + "cpu.h", "define TARGET_INSN_START_EXTRA_WORDS", " 1", " 2"),
    before(CPU + "helper.h", "", "DEF_HELPER_1(cpuid,",
           "DEF_HELPER_1(pmu_limit, void, env)\n"
           "DEF_HELPER_1(pmu_rdpmc, void, env)\n"
           "DEF_HELPER_FLAGS_1(pmu_divide, TCG_CALL_NO_RWG, void, env)"),

    with_hooks(TRANSLATE),
    before(TRANSLATE, "", "typedef struct DisasContext {", "static TCGv_i64 cpu_pmu_run;"),
    after(TRANSLATE, "", "DisasContextBase base;", "uint64_t pmu_weight;"),
    on_entry(TRANSLATE, "void tcg_x86_init(",
             "cpu_pmu_run = tcg_global_mem_new_i64(tcg_env,"
             ' offsetof(CPUX86State, pmu_run), "pmu_run");'),
    after(TRANSLATE, "", '#include "emit.c.inc"', '#include "target/i386/pmu/translate.h"'),
    on_entry(TRANSLATE, "void i386_tr_init_disas_context(", "pmu_gen_block_start();"),
    Edit(TRANSLATE, "void i386_tr_insn_start(", "dc->cc_op);", "dc->cc_op, 0);\ndc->pmu_weight = 0;"),
    # Before a hypervisor's intercept, which takes the instruction back as a fault does.
    before(DECODE, "void disas_insn(", "if (decode.e.has_intercept &&",
           "pmu_gen_instruction(s, &decode);"),
    before(DECODE, "void disas_insn(", "if (decode.cc_op != -1) {",
           "pmu_gen_instruction_end(s, &decode);"),
    after(TRANSLATE, "void do_gen_rep(", "gen_set_label(done);",
          "tcg_gen_addi_i64(cpu_pmu_run, cpu_pmu_run, s->pmu_weight);"),

    # What does not retire is taken back.
    on_entry(TRANSLATE, "void gen_exception(DisasContext *s, int trapno)",
             "tcg_gen_subi_i64(cpu_pmu_run, cpu_pmu_run, s->pmu_weight);"),
    with_hooks(TCG + "tcg-cpu.c"),
    on_entry(TCG + "tcg-cpu.c", "void x86_restore_state_to_opc(",
             "pmu_take_back(cpu_env(cs), data[2]);"),

    before(CPU + "cpu.h", "", "static inline void cpu_x86_load_seg_cache(",
           "void pmu_change_ring(CPUX86State *env, int cpl);"),
    before(CPU + "cpu.h", "void cpu_x86_load_seg_cache(",
           "env->hflags = (env->hflags & ~HF_CPL_MASK)",
           "if (cpl != (env->hflags & HF_CPL_MASK)) pmu_change_ring(env, cpl);"),
    with_hooks(SEGMENTS),
    on_entry(SEGMENTS, "void do_interrupt_all(", "pmu_interrupt(&cpu->env, intno, is_hw);"),
    on_entry(SEGMENTS, "void helper_iret_protected(", "pmu_iret(env);"),
    on_entry(MISC, "void helper_pause(", "pmu_pause(env);"),
    on_entry(SYSTEM, "void helper_hlt(", "pmu_halt(env);"),
    with_hooks(SVM),
    before(SVM, "void helper_vmrun(", "env->hflags |= HF_GUEST_MASK;", "pmu_switch_world(env, true);"),
    on_entry(SVM, "void do_vmexit(", "pmu_switch_world(env, false);"),
]

TRACING = [
    Edit(CPU + "cpu.h", "void cpu_get_tb_cpu_state(", "env->hflags |", "env->hflags | env->pmu_flags |"),
    before(CPU + "helper.h", "", "DEF_HELPER_1(cpuid,",
           "DEF_HELPER_FLAGS_5(pmu_access, TCG_CALL_NO_RWG, void, env, tl, tl, i32, i32)\n"
           "DEF_HELPER_FLAGS_3(pmu_condition, TCG_CALL_NO_RWG, void, env, tl, i32)\n"
           "DEF_HELPER_FLAGS_3(pmu_indirect, TCG_CALL_NO_RWG, void, env, tl, tl)"),
    after(TRANSLATE, "", "DisasContextBase base;", "TCGv pmu_ip;"),
    after(TRANSLATE, "", "} DisasContext;", '#include "target/i386/pmu/trace.h"'),
    before(TRANSLATE, "void gen_conditional_jump_labels(", "gen_jmp_rel_csize(", "pmu_gen_condition(s, false);"),
    before(TRANSLATE, "void gen_conditional_jump_labels(", "gen_jmp_rel(", "pmu_gen_condition(s, true);"),
    on_entry(TCG + "emit.c.inc", "void gen_JMP_m(DisasContext *s, X86DecodedInsn *decode)\n",
             "pmu_gen_indirect(s, s->T0);"),
]

REGISTERS = [
    with_hooks(CPU + "cpu.c"),
    before(CPU + "cpu.c", "void x86_cpu_realizefn(", "qemu_init_vcpu(cs);", "pmu_realize(cpu);"),
    with_hooks(CPU + "helper.c"),
    on_entry(CPU + "helper.c", "void do_cpu_init(", "pmu_init_signal(&cpu->env);"),
    with_hooks(MISC),
    on_entry(MISC, "void helper_cpuid(", "if (pmu_control(env, GETPC())) return;"),
    before(MISC, "void helper_cpuid(", "env->regs[R_EAX] = eax;",
           "pmu_cpuid(env, &eax, &ebx, &ecx, &edx);"),
    with_hooks(SYSTEM),
    after(SYSTEM, "void helper_rdmsr(", "SVM_EXIT_MSR, 0, GETPC());",
          "if (pmu_rdmsr(env, GETPC())) return;"),
    after(SYSTEM, "void helper_wrmsr(", "SVM_EXIT_MSR, 1, GETPC());",
          "if (pmu_wrmsr(env, GETPC())) return;"),
    before(TCG + "emit.c.inc", "void gen_RDPMC(", "gen_helper_rdpmc(",
           "gen_helper_pmu_rdpmc(tcg_env);\nreturn;"),
    with_hooks(APIC),
    before(APIC, "", "void apic_deliver_pic_intr(",
           "void apic_deliver_performance(DeviceState *apic)\n"
           "{ apic_local_deliver(APIC(apic), APIC_LVT_PERFORM); }"),
    before(APIC, "int apic_register_write(", "switch(index)",
           "pmu_apic_write(&s->cpu->env, index, val);"),
]

MACHINE = [
    # The TSC runs at 1 GHz on all CPUs, whatever the host's does.
    after("hw/i386/x86-cpu.c", "", '#include "qemu/osdep.h"', '#include "qemu/timer.h"'),
    on_entry("hw/i386/x86-cpu.c", "uint64_t cpu_get_tsc(",
             "return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);"),

    # A repeated string instruction is one instruction to icount too, and far faster.
    Edit(TRANSLATE, "void do_gen_rep(", "CF_USE_ICOUNT | ", ""),

    # The CPU that asks for a file does the host's work itself, so no time passes for the guest.
    # Otherwise its clock and its scheduling would depend on how busy the host is.
    before("hw/9pfs/coth.h", "", "void co_run_in_worker_bh(void *);",
           "#undef v9fs_co_run_in_worker\n"
           "#define v9fs_co_run_in_worker(work) do { work; } while (0)"),

    # VMRUN delivers an injected interrupt, but leaves it noted as an exception to come. If the
    # CPU's turn ends before the next exit, the guest takes it again, even with interrupts off.
    after(SVM, "case SVM_EVTINJ_TYPE_INTR:", "do_interrupt_x86_hardirq(env, vector, 1);",
          "cs->exception_index = -1;"),

    # Linux resets the 9p device after a suspend and never sets it up again.
    Edit("hw/virtio/virtio-pci.c", "void virtio_pci_common_write(", "vdev->status == 0",
         "vdev->status == 0 && vdev->device_id != VIRTIO_ID_9P"),
]

RACES = [
    # A TLB entry names a device by its index in the memory map, which another CPU may be replacing.
    # A boot with parallel CPUs then aborts, or loses a write to an APIC and hangs. The section
    # itself lasts until the TLB has been flushed, so the entry keeps that.
    after("include/hw/core/cpu.h", "", "hwaddr xlat_section;", "MemoryRegionSection *section;"),
    Edit(TLB, "void tlb_set_page_full(", "memory_region_section_get_iotlb(cpu, section) + ", ""),
    after(TLB, "void tlb_set_page_full(", "full->phys_addr = paddr_page;", "full->section = section;"),
    Edit(TLB, "\nio_prepare(", "hwaddr xlat,", "CPUTLBEntryFull *full,"),
    Edit(TLB, "\nio_prepare(", "iotlb_to_section(cpu, xlat, attrs);",
         "full->section;\nhwaddr xlat = full->xlat_section;"),
    *(Edit(TLB, f" do_{access}N(", "full->xlat_section,", "full,")
      for access in ("ld_mmio_be", "ld16_mmio_be", "st_mmio_le", "st16_mmio_le")),

    # A store to code drops its translations first, and another CPU may translate the old bytes in
    # between. Linux patches by way of an INT3, and all CPUs would then trap on a stale one for ever.
    after(SEGMENTS, "", '#include "exec/cpu_ldst.h"', '#include "exec/tb-flush.h"'),
    on_entry(SEGMENTS, "void do_interrupt_all(",
             "if (is_int && intno == EXCP03_INT3 && qemu_tcg_mttcg_enabled() &&"
             " cpu_ldub_code(&cpu->env, cpu->env.segs[R_CS].base + cpu->env.eip) != 0xcc)"
             " tb_flush(CPU(cpu));"),
]


def apply(text: str, edit: Edit) -> str:
    try:
        start = text.index(edit.old, text.index(edit.scope))
    except ValueError:
        sys.exit(f"graft: {edit.path} has no {edit.old!r} after {edit.scope!r}; is this QEMU 10.0?")
    return text[:start] + edit.new + text[start + len(edit.old):]


def update(path: Path, text: str) -> None:
    if not path.exists() or path.read_text("utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def graft(tree: Path) -> None:
    edits = COUNTING + TRACING + REGISTERS + MACHINE + RACES
    ungrafted = tree / "ungrafted"

    for edit in edits:
        if not (ungrafted / edit.path).exists():
            update(ungrafted / edit.path, (tree / edit.path).read_text("utf-8"))

    for original in filter(Path.is_file, ungrafted.rglob("*")):
        name = str(original.relative_to(ungrafted))
        text = original.read_text("utf-8")
        for edit in edits:
            if edit.path == name:
                text = apply(text, edit)
        update(tree / name, text)

    for source in [*MODEL.glob("*.[ch]"), MODEL.parent / "lab.h"]:
        update(tree / CPU / "pmu" / source.name, source.read_text("utf-8"))


if __name__ == "__main__":
    graft(Path(sys.argv[1]))
