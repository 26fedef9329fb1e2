/* SPDX-License-Identifier: GPL-2.0 */
/* The code that the model adds to each translated block. Part of translate.c. */

/* The word of an instruction's unwind data that says what to take back. */
#define PMU_UNWIND_WORD 2

static void pmu_gen_add(uint64_t weight)
{
	tcg_gen_addi_i64(cpu_pmu_run, cpu_pmu_run, weight);
}

/* This precedes QEMU's test for interrupts, so a PMI is taken before the block runs. */
static void pmu_gen_block_start(void)
{
	TCGLabel *not_yet = gen_new_label();
	TCGv_i64 limit = tcg_temp_new_i64();

	tcg_gen_ld_i64(limit, tcg_env, offsetof(CPUX86State, pmu_limit));
	tcg_gen_brcond_i64(TCG_COND_LTU, cpu_pmu_run, limit, not_yet);
	gen_helper_pmu_limit(tcg_env);
	gen_set_label(not_yet);
}

static bool pmu_is_branch(X86GenFunc gen)
{
	return gen == gen_Jcc || gen == gen_JMP || gen == gen_JMP_m ||
	       gen == gen_CALL || gen == gen_CALL_m || gen == gen_RET ||
	       gen == gen_JCXZ || gen == gen_LOOP || gen == gen_LOOPE ||
	       gen == gen_LOOPNE || gen == gen_SYSCALL || gen == gen_SYSRET ||
	       gen == gen_IRET;
}

static bool pmu_is_load(X86DecodedInsn *decode)
{
	X86GenFunc gen = decode->e.gen;

	if (gen == gen_LEA || gen == gen_NOP)
		return false;
	return decode->op[1].has_ea || decode->op[2].has_ea ||
	       gen == gen_POP || gen == gen_POPF || gen == gen_RET || gen == gen_LEAVE ||
	       gen == gen_MOVS || gen == gen_LODS || gen == gen_CMPS || gen == gen_SCAS;
}

static bool pmu_is_repeated(DisasContext *s, X86GenFunc gen)
{
	return (s->prefix & (PREFIX_REPZ | PREFIX_REPNZ)) &&
	       (gen == gen_MOVS || gen == gen_STOS || gen == gen_LODS || gen == gen_CMPS ||
		gen == gen_SCAS || gen == gen_INS || gen == gen_OUTS);
}

/*
 * An instruction is counted before it runs, since one that jumps has no
 * "after", and is taken back if it faults or is restarted. A repeated string
 * instruction can be resumed any number of times, so it is counted at its end.
 */
static void pmu_gen_instruction(DisasContext *s, X86DecodedInsn *decode)
{
	X86GenFunc gen = decode->e.gen;

	s->pmu_weight = PMU_RUN_INSTRUCTION;
	if (pmu_is_branch(gen))
		s->pmu_weight += PMU_RUN_BRANCH;
	if (pmu_is_load(decode))
		s->pmu_weight += PMU_RUN_LOAD;

	if (pmu_is_traced(s))
		s->pmu_ip = eip_cur_tl(s);

	/* These may read the clock or raise an interrupt. */
	if (gen == gen_RDMSR || gen == gen_CPUID)
		translator_io_start(&s->base);

	if (!pmu_is_repeated(s, gen)) {
		pmu_gen_add(s->pmu_weight);
		tcg_set_insn_start_param(s->base.insn_start, PMU_UNWIND_WORD, s->pmu_weight);
	}
}

static void pmu_gen_instruction_end(DisasContext *s, X86DecodedInsn *decode)
{
	X86GenFunc gen = decode->e.gen;

	if (gen == gen_DIV || gen == gen_IDIV)
		gen_helper_pmu_divide(tcg_env);

	/* QEMU's atomic operations go round the loads and stores that trace.h sees. */
	if ((s->prefix & PREFIX_LOCK) || (gen == gen_CMPXCHG && decode->op[0].has_ea)) {
		pmu_gen_access(s, s->A0, false);
		pmu_gen_access(s, s->A0, true);
	}
}
