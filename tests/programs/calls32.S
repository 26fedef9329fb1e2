/* SPDX-License-Identifier: GPL-2.0 */
/* A 32-bit program that calls getpid, whose number is writev's in the 64-bit table. */
	.globl	_start
_start:
	mov	$5000, %esi
1:	mov	$20, %eax
	int	$0x80
	dec	%esi
	jnz	1b
	mov	$1, %eax	/* exit */
	xor	%ebx, %ebx
	int	$0x80

	.section .note.GNU-stack, "", @progbits
