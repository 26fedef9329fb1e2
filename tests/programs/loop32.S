/* SPDX-License-Identifier: GPL-2.0 */
/* A 32-bit program that loops under a frame of its own kind. */
	.globl	_start
_start:
	push	$0x1000
	push	$0
	mov	%esp, %ebp
	mov	$1000000, %ecx
1:	dec	%ecx
	jnz	1b
	mov	$1, %eax	/* exit */
	xor	%ebx, %ebx
	int	$0x80

	.section .note.GNU-stack, "", @progbits
