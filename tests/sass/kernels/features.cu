// Instructions that NVIDIA's libraries use rarely or never. These kernels are only compiled and decoded, never run.
#include <cassert>
#include <cstdio>

// Calls of every kind, and a stack that grows.
__device__ __noinline__ int triangle(int n) { return n < 2 ? n : n + triangle(n - 1); }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ int (*operations[])(int) = {triangle, twice};

extern "C" __global__ void calls(int* data, int n) {
  int* const scratch = static_cast<int*>(alloca(n * sizeof(int)));
  scratch[data[1]] = operations[data[threadIdx.x]](n);
  assert(n > 0);
  printf("%d\n", scratch[data[2]]);
  int* const heap = static_cast<int*>(malloc(n));
  *heap = __shfl_sync(data[3], n, 1);
  __syncwarp(data[4]);
}

// Each statement of PTX gets a kernel with these registers, loaded before it and stored after it:
// r0-r7, f0-f3, d0-d7, h0-h1, b0 (8 bits), the predicate p, the addresses g (global) and s (shared), and a handle t.
// With -DUNIFORM all lanes hold the same values, so the compiler picks the forms with uniform registers.
#ifdef UNIFORM
__constant__ __align__(16) char inputs[128];
#define LOAD(what, offset) "ld.const." what ", [inputs+" #offset "];"
#define LANE 0
#else
#define LOAD(what, offset) "ld.global." what ", [g+" #offset "];"
#define LANE threadIdx.x
#endif

// clang-format off
#define BEFORE \
  "{.reg .b32 r<8>, s; .reg .f32 f<4>; .reg .b64 d<8>, g, t, o; .reg .b16 h<2>; .reg .b8 b0; .reg .pred p;" \
  "mov.b64 g, %0; mov.b32 s, %1; mov.b64 t, %2; mov.b64 o, %3;" \
  LOAD("v4.b32 " R4, 0) LOAD("v4.b32 " A4, 16) LOAD("v4.f32 " F4, 32) LOAD("v2.b16 {h0, h1}", 48) LOAD("b8 b0", 52) \
  LOAD("v2.b64 {d0, d1}", 64) LOAD("v2.b64 {d2, d3}", 80) LOAD("v2.b64 {d4, d5}", 96) LOAD("v2.b64 {d6, d7}", 112) \
  "setp.eq.b32 p, r7, 1;"
#define AFTER \
  "; xor.b32 r0, r0, r1; add.f32 f0, f0, f3; xor.b64 d0, d0, d1; @p st.global.b8 [o+52], b0;" \
  "st.global.v4.b32 [o], " R4 "; st.global.v4.f32 [o+32], " F4 "; st.global.v2.b16 [o+48], {h0, h1};" \
  "st.global.v2.b64 [o+64], {d0, d1}; st.global.v2.b64 [o+80], {d2, d3};}"
#define JOIN(a, b) a##b
#define NAMED(number) JOIN(feature_, number)
#define KERNEL(text) \
  extern "C" __global__ void NAMED(__COUNTER__)(char* data, unsigned shared, unsigned long long handle) { \
    asm volatile(BEFORE text AFTER \
                 :: "l"(data + 256 * LANE), "r"(shared), "l"(handle), "l"(data + 256 * threadIdx.y + 128) : "memory"); \
  }

#define R2 "{r0, r1}"
#define R4 "{r0, r1, r2, r3}"
#define F4 "{f0, f1, f2, f3}"
#define A2 "{r4, r5}"
#define A4 "{r4, r5, r6, r7}"

KERNEL("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 " F4 "," A2 ", {r6}," F4)
KERNEL("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 " R2 "," A2 ", {r6}," R2)
KERNEL("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 " R4 "," A2 ", {r6, r7}," R4)
KERNEL("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 " R2 ", {r4}, {r5}," R2)
KERNEL("mma.sync.aligned.m8n8k32.row.col.s32.s4.u4.s32 " R2 ", {r4}, {r5}," R2)
KERNEL("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc " R2 ", {r4}, {r5}," R2)
KERNEL("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 " R4 ", [s]; movmatrix.sync.aligned.m8n8.trans.b16 r0, r1")
KERNEL("fma.rn.f16x2 r0, r1, r2, r3; add.sat.f16 h0, h0, h1; ex2.approx.f16x2 r1, r1; tanh.approx.f16 h1, h1")
KERNEL("setp.lt.f16 p, h0, h1; set.gt.f16x2.f16x2 r0, r1, r2; cvt.rni.f16.f16 h0, h1; cvt.rzi.s32.f16 r1, h0")
KERNEL("cvt.f64.f16 d0, h0; cvt.rn.f16.f64 h1, d1; cvt.rn.f16.s64 h0, d2; cvt.rzi.u64.f16 d3, h1; cvt.rn.f64.s8 d2, b0")
KERNEL("cvt.sat.s8.s32 r0, r1; cvt.pack.sat.u8.s32.b32 r1, r2, r3, r4; cvt.pack.sat.s16.s32 r2, r5, r6;"
       "cvt.pack.sat.s4.s32.b32 r3, r4, r5, r6; cvt.rni.sat.u8.f32 h0, f0")
KERNEL("sad.s32 r0, r1, r2, r3; vabsdiff4.u32.u32.u32.add r1, r2, r3, r4; dp2a.hi.s32.u32 r2, r3, r4, r5;"
       "prmt.b32.f4e r3, r4, r5, r6; bfind.shiftamt.s32 r3, r3; fns.b32 r1, r1, r4, r5; bmsk.wrap.b32 r2, r2, r3")
KERNEL("match.all.sync.b64 r0|p, d0, r1; vote.sync.uni.pred p, p, r2; activemask.b32 r1; nanosleep.u32 r3")
KERNEL("bar.arrive r1, r2; bar.red.popc.u32 r0, 1, 64, p; barrier.sync r3; pmevent 3; brkpt")
KERNEL("mov.u64 d0, %%clock64; mov.u64 d1, %%globaltimer; mov.u32 r0, %%smid; mov.u32 r1, %%warpid; mov.u32 r2, %%pm1;"
       "mov.u32 r3, %%total_smem_size")
KERNEL("atom.global.inc.u32 r0, [g], r1; atom.sys.max.s64 d0, [d1], d2; atom.cta.cas.b64 d1, [d3], d4, d5;"
       "atom.global.add.noftz.f16x2 r1, [g+4], r2; atom.add.noftz.f16 h0, [d6], h1; atom.add.f32 f0, [d7], f1")
KERNEL("atom.shared.add.f64 d0, [s], d1; atom.shared.exch.b64 d1, [s+8], d2; atom.shared.cas.b16 h0, [s], h0, h1;"
       "red.global.add.f64 [g], d2; red.shared.min.s32 [s], r1; atom.add.f64 d2, [d5], d6")
KERNEL("ld.global.lu.u32 r0, [d0]; ld.global.cv.u32 r1, [d1]; ld.acquire.cta.u32 r2, [d2]; st.global.cs.u8 [d3], b0;"
       "ld.mmio.relaxed.sys.global.u32 r3, [d4]; st.release.sys.u64 [d5], d6; st.global.wt.u32 [d7], r4;"
       "ldu.global.f32 f0, [t]")
KERNEL("prefetch.global.L2 [d0]; prefetch.L1 [d1]; prefetch.local.L1 [d2]; isspacep.local p, d3; fence.acq_rel.cta")
KERNEL("tex.1d.v4.f32.s32 " F4 ", [t, {r0}]; tex.2d.v4.u32.f32 " R4 ", [d0, {f0, f1}]")
KERNEL("tex.3d.v4.f32.f32 " F4 "|p, [t," F4 "], " R4 "; tex.level.a2d.v4.u32.f32 " R4 ", [d0, {r4, f0, f1, f2}], f3")
KERNEL("tex.cube.v2.f16x2.f32 " R2 ", [t," F4 "]; tex.level.2d.v4.f32.f32 " F4 ", [t, {f0, f1}], f2, " A2 ", f3")
KERNEL("tex.grad.2d.v4.f32.f32 " F4 ", [t, {f0, f1}], {f2, f3}, {f1, f0}; tex.2dms.v4.u32.s32 " R4 ", [d0," A4 "]")
KERNEL("tex.grad.2d.v4.f32.f32 " F4 ", [d0, {f0, f1}], {f2, f3}, {f1, f0}; tld4.a.2d.v4.u32.f32 " R4 ", [d1, {f0, f1}]")
KERNEL("tld4.g.2d.v4.f32.f32 " F4 ", [t, {f0, f1}]; txq.width.b32 r0, [t]; txq.level.height.b32 r1, [d0], r2")
KERNEL("suld.b.2d.v4.b32.trap " R4 ", [t," A2 "]; sust.b.3d.b16.clamp [t," A4 "], {h0};"
       "suld.b.a1d.b64.zero {d1}, [d0," A2 "]")
KERNEL("sust.p.1d.v4.b32.trap [t, {r4}]," R4 "; sured.b.add.2d.u32.trap [t," A2 "], r0;"
       "sust.b.2d.b8.zero [d0," A2 "], {h0};"
       "sured.b.max.1d.s32.zero [d1, {r4}], r1; suq.width.b32 r0, [t]")

#if __CUDA_ARCH__ >= 800
KERNEL("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 " F4 "," A4 "," R2 "," F4)
KERNEL("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 " R2 "," A4 ", {r2, r3}," R2)
KERNEL("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 " F4 "," A2 ", {r6}," F4)
KERNEL("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 " F4 "," A4 "," R2 "," F4)
KERNEL("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0, d1}, {d2}, {d3}, {d0, d1}")
KERNEL("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.u8.s8.s32 " R4 "," A4 "," A2 "," R4)
KERNEL("mma.sync.aligned.m16n8k64.row.col.s32.s4.s4.s32 " R4 "," A4 "," A2 "," R4)
KERNEL("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc " R4 "," A4 "," A2 "," R4)
KERNEL("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 " F4 "," A4 "," R4 "," F4 ", r7, 1")
KERNEL("mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.tf32.tf32.f32 " F4 "," A4 "," R4 "," F4 ", r7, 1")
KERNEL("mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.s32.s8.s8.s32 " R4 "," A4 "," A4 "," R4 ", r7, 0")
KERNEL("fma.rn.relu.bf16x2 r0, r1, r2, r3; max.NaN.bf16x2 r1, r1, r2; cvt.rn.relu.f16x2.f32 r2, f0, f1;"
       "cvt.rna.tf32.f32 r3, f2; cvt.rz.bf16.f32 h0, f3; fma.rn.relu.f16 h1, h1, h0, h0")
KERNEL("redux.sync.min.s32 r0, r1, -1; redux.sync.xor.b32 r1, r2, r3; discard.global.L2 [g], 128;"
       "applypriority.global.L2::evict_normal [d0], 128; prefetch.global.L2::evict_last [d1]")
KERNEL("createpolicy.fractional.L2::evict_last.b64 d0, 0.5; ld.global.L2::cache_hint.u32 r0, [g+200], d0;"
       "createpolicy.range.L2::evict_first.b64 d1, [t], s, s; st.global.L2::cache_hint.u32 [g], r1, d1")
KERNEL("cp.async.cg.shared.global.L2::256B [s], [g], 16, r1; cp.async.ca.shared.global [r2], [d0], 4, p;"
       "cp.async.commit_group; cp.async.wait_group 1; cp.async.mbarrier.arrive.shared.b64 [s];"
       "cp.async.mbarrier.arrive.noinc.shared.b64 [r3]")
KERNEL("mbarrier.init.shared.b64 [s], r1; mbarrier.arrive.shared.b64 d0, [r2];"
       "mbarrier.test_wait.shared.b64 p, [s], d0;"
       "mbarrier.arrive_drop.noComplete.shared.b64 d1, [s], r3; mbarrier.inval.shared.b64 [s];"
       "mbarrier.init.shared.b64 [r4], 1")
#endif

#if __CUDA_ARCH__ >= 890
KERNEL("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32 " F4 "," A4 "," R2 "," F4)
KERNEL("mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.f32.e4m3.e4m3.f32 " F4 "," A4 "," R4 "," F4 ", r7, 0")
KERNEL("cvt.rn.satfinite.relu.e4m3x2.f32 h0, f0, f1; cvt.rn.satfinite.e5m2x2.f16x2 h1, r1;"
       "cvt.rn.relu.f16x2.e4m3x2 r0, h0;"
       "{.reg .b16 l, u; mov.b32 {l, u}, r2; cvt.rn.f16x2.e5m2x2 r2, u;} min.xorsign.abs.f32 f0, f1, f2")
#endif

#if __CUDA_ARCH__ >= 900
KERNEL("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {d0, d1, d2, d3}, {d4, d5}, {d6}, {d0, d1, d2, d3}")
KERNEL("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {d0, d1, d2, d3}, {d0, d1, d2, d3, d4, d5, d6, d7},"
       "{d4, d5, d6, d7}, {d0, d1, d2, d3}")
KERNEL("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [s], " R2 "; elect.sync r0|p, -1; griddepcontrol.wait;"
       "griddepcontrol.launch_dependents; elect.sync r1|p, r2")
KERNEL("max.s16x2.relu r0, r1, r2; add.u16x2 r1, r2, r3; min.u16x2 r1, r1, r4; ex2.approx.ftz.bf16x2 r2, r2;"
       "tanh.approx.bf16 h0, h0; cvt.rn.bf16.f16 h1, h1; cvt.rn.tf32.f32 r3, f0; cvt.rzi.s32.bf16 r3, h0;"
       "cvt.rn.bf16.s32 h0, r3")
KERNEL("cvt.f64.bf16 d0, h0; cvt.rn.f16.bf16 h0, h1; cvt.rmi.bf16.bf16 h1, h1; setp.gt.bf16 p, h0, h1;"
       "max.f16x2 r0, r1, r2; max.f16x2 r0, r0, r3; fma.rn.oob.relu.f16x2 r1, r2, r3, r4")
KERNEL("atom.global.add.v4.f32 " F4 ", [g]," F4 "; red.global.max.noftz.v4.bf16x2 [d0]," A4 ";"
       "atom.add.noftz.bf16x2 r0, [d1], r1;"
       "{.reg .b128 q, w; mov.b128 q, {d2, d3}; atom.global.exch.b128 w, [g], q; atom.shared.cas.b128 q, [s], w, q;"
       "mov.b128 {d2, d3}, q;} not.b64 d2, d2")
KERNEL("multimem.ld_reduce.global.add.acc::f32.v4.bf16x2 " R4 ", [g]; multimem.st.global.f32 [d0], f0;"
       "multimem.red.global.add.u32 [d1], r4")
KERNEL("barrier.cluster.arrive; barrier.cluster.wait; mapa.shared::cluster.u32 r0, s, r1;"
       "ld.shared::cluster.u32 r1, [r0];"
       "getctarank.u64 r2, d0; mov.u32 r3, %%cluster_ctaid.y; fence.acq_rel.cluster;"
       "atom.shared::cluster.add.u32 r3, [r0], r3;"
       "isspacep.shared::cluster p, d1")
KERNEL("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [r4]," R4 ", [r5];"
       "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u64 [r6], d0, [r7]")
KERNEL("mbarrier.arrive.expect_tx.shared.b64 d0, [s], r1; mbarrier.try_wait.parity.shared.b64 p, [s], r2, r3;"
       "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r4]; mbarrier.expect_tx.relaxed.cta.shared.b64 [s], r5;"
       "mbarrier.complete_tx.relaxed.cta.shared.b64 [s], r6; fence.mbarrier_init.release.cluster; fence.proxy.async;"
       "fence.proxy.alias")
KERNEL("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [s], [t], 256, [s+8], t;"
       "cp.async.bulk.global.shared::cta.bulk_group [t], [s], s; cp.async.bulk.prefetch.L2.global [t], 64;"
       "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [s], [s+64], 32, [s+8];"
       "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.noftz.bf16 [t], [s], 32; cp.async.bulk.commit_group;"
       "cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 2")
KERNEL("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [s], [t, {s, 7}], [s+8];"
       "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [t, {9}], [s]; prefetch.tensormap [t];"
       "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [t, {1, 2, 3}], [s];"
       "cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [t, {4, 5, 6}], {h0};"
       "cp.async.bulk.prefetch.tensor.2d.L2.global [t, {s, 8}];"
       "fence.proxy.tensormap::generic.acquire.gpu [t], 128; fence.proxy.tensormap::generic.release.gpu")
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WARPGROUP(text) \
  KERNEL("wgmma.fence.sync.aligned; wgmma.mma_async" text "; wgmma.commit_group.sync.aligned;" \
         "wgmma.wait_group.sync.aligned 0")
WARPGROUP(".sync.aligned.m64n8k16.f32.bf16.bf16 " F4 ", t, t, p, -1, 1, 1, 0")
WARPGROUP(".sync.aligned.m64n16k16.f16.f16.f16 " R4 "," A4 ", t, 1, 1, -1, 1")
WARPGROUP(".sync.aligned.m64n8k8.f32.tf32.tf32 " F4 ", t, t, 0, 1, 1")
WARPGROUP(".sync.aligned.m64n8k32.f16.e4m3.e5m2 " R2 "," A4 ", t, 1, 1, 1")
WARPGROUP(".sync.aligned.m64n8k32.satfinite.s32.s8.u8 " R4 "," A4 ", t, 1")
WARPGROUP(".sync.aligned.m64n8k256.s32.b1.b1.and.popc " R4 ", t, t, 1")
WARPGROUP(".sp.sync.aligned.m64n8k32.f32.f16.f16 " F4 "," A4 ", t, r0, 1, 1, 1, 1, 0")
WARPGROUP(".sp.sync.aligned.m64n8k64.f32.e4m3.e4m3 " F4 ", t, t, r0, 0, 1, 1, 1")
#endif

#if __CUDA_ARCH__ >= 1000
KERNEL("add.f32x2 d0, d1, d2; fma.rz.f32x2 d1, d3, d4, d5; add.f32.f16 f0, h0, f1; fma.rn.f32.bf16 f1, h0, h1, f2;"
       "max.f32 f2, f0, f1, f3")
KERNEL("cvt.rn.satfinite.e2m1x2.f32 b0, f0, f1; cvt.rn.f16x2.e2m1x2 r0, b0; cvt.rn.satfinite.e3m2x2.f32 h0, f2, f3;"
       "cvt.rn.f16x2.e2m3x2 r1, h1; cvt.rn.f16x2.e3m2x2 r2, h1; cvt.rz.ue8m0x2.bf16x2 h1, r3;"
       "cvt.rn.satfinite.tf32.f32 r3, f0")
KERNEL("ld.global.v4.b64 {d0, _, d2, _}, [g+192]")
KERNEL("ld.global.v4.b64 {d0, d1, d2, d3}, [g+192]; st.global.v4.b64 [g], {d4, d5, d6, d7};"
       "st.bulk.weak.shared::cta [s], 64, 0;"
       "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 " R2 ", [s];"
       "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [s], {r4};"
       "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [s], [s+16]")
#endif

#ifdef __CUDA_ARCH_FEAT_SM100_ALL
KERNEL("cvt.rs.f16x2.f32 r0, f0, f1, r1; redux.sync.max.abs.NaN.f32 f0, f1, -1")
KERNEL("cvt.rs.satfinite.e2m1x4.f32 h0, " F4 ", r1; cvt.rs.relu.satfinite.e4m3x4.f32 r0, " F4 ", r2;"
       "cvt.rs.satfinite.e3m2x4.f32 r3, " F4 ", r4")
KERNEL("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [s], 32;"
       "tcgen05.ld.sync.aligned.16x64b.x4.b32 " R4 ", [s];"
       "tcgen05.wait::ld.sync.aligned; tcgen05.st.sync.aligned.16x256b.x1.b32 [s]," A4 ";"
       "tcgen05.wait::st.sync.aligned;"
       "tcgen05.cp.cta_group::1.128x256b [s], t; tcgen05.cp.cta_group::1.4x256b [s], t;"
       "tcgen05.cp.cta_group::1.128x128b [s], t;"
       "tcgen05.cp.cta_group::1.64x128b.warpx2::02_13 [s], t; tcgen05.shift.cta_group::1.down [s];"
       "tcgen05.mma.cta_group::1.kind::f16 [s], t, t, s, {s, s, s, s}, p;"
       "tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale [s], t, t, s, [s], [s], p;"
       "tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [t]; tcgen05.dealloc.cta_group::1.sync.aligned.b32 s, 32;"
       "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned")
#endif

#ifdef __CUDA_ARCH_FEAT_SM120_ALL
KERNEL("mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32 " F4 "," A4 "," R2 "," F4)
KERNEL("mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 " F4 "," A4 "," R2 ","
       F4 ", r2, {0, 1}, r3, {2, 1}")
#endif
