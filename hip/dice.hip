// One pass of the plan in src/kernels/dice/plan.rs: two rows of the workspace each become a scaled
// sum of shifted rows. The terms are added in the plan's order, as on the CPU.

struct Sum {
  u64 to;
  u32 first_term, terms;
};

// `terms` holds where each shifted row starts. No pass reads a row that it writes.
// The host moves `workspace` along to the pass's first total.
KERNEL(THREADS)
dice_pass(double *workspace, const u64 *__restrict__ terms, Sum unseen, Sum seen, u32 totals, double scale) {
  const u32 total = blockIdx.x * THREADS + threadIdx.x;
  if (total >= totals) return;
  const Sum sum = blockIdx.y == 0 ? unseen : seen;
  double *const column = workspace + total;
  double ways = 0;
#pragma unroll 8
  for (u32 term = 0; term < sum.terms; term++) ways += column[terms[sum.first_term + term]];
  column[sum.to] = ways * scale;
}
