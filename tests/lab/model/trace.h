/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a block with PMU_TRACED among its flags tells the model: each access to memory,
 * and where each branch went. Other blocks get none of this code. Part of translate.c.
 */

static bool pmu_is_traced(DisasContext *s)
{
	return s->flags & PMU_TRACED;
}

/* A load may overwrite the value that held its address. */
static TCGv pmu_gen_keep(DisasContext *s, TCGv address)
{
	TCGv copy;

	if (!pmu_is_traced(s))
		return NULL;
	copy = tcg_temp_new();
	tcg_gen_mov_tl(copy, address);
	return copy;
}

static void pmu_gen_access(DisasContext *s, TCGv address, bool store)
{
	if (pmu_is_traced(s))
		gen_helper_pmu_access(tcg_env, s->pmu_ip, address, tcg_constant_i32(s->mem_index),
				      tcg_constant_i32(store));
}

static void pmu_gen_condition(DisasContext *s, bool taken)
{
	if (pmu_is_traced(s))
		gen_helper_pmu_condition(tcg_env, s->pmu_ip, tcg_constant_i32(taken));
}

static void pmu_gen_indirect(DisasContext *s, TCGv target)
{
	if (pmu_is_traced(s))
		gen_helper_pmu_indirect(tcg_env, s->pmu_ip, target);
}

/* The model hears of an access after it, so never of one that faults. */
#define PMU_ACCESS(gen, store, value, address, ...) do {	\
	TCGv kept = pmu_gen_keep(s, address);			\
								\
	gen(value, address, __VA_ARGS__);			\
	pmu_gen_access(s, kept, store);				\
} while (0)

#define tcg_gen_qemu_ld_i32(...)	PMU_ACCESS(tcg_gen_qemu_ld_i32, false, __VA_ARGS__)
#define tcg_gen_qemu_ld_i64(...)	PMU_ACCESS(tcg_gen_qemu_ld_i64, false, __VA_ARGS__)
#define tcg_gen_qemu_ld_i128(...)	PMU_ACCESS(tcg_gen_qemu_ld_i128, false, __VA_ARGS__)
#define tcg_gen_qemu_st_i32(...)	PMU_ACCESS(tcg_gen_qemu_st_i32, true, __VA_ARGS__)
#define tcg_gen_qemu_st_i64(...)	PMU_ACCESS(tcg_gen_qemu_st_i64, true, __VA_ARGS__)
#define tcg_gen_qemu_st_i128(...)	PMU_ACCESS(tcg_gen_qemu_st_i128, true, __VA_ARGS__)
