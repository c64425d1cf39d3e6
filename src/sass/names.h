// Opcodes, modifiers and special registers, spelled as nvdisasm spells them.
//
// Operand lists as `decode` gives them. Results come first, `b` and `c` may be a register, a uniform register, an
// immediate or a constant, and (parentheses) mark what nvdisasm leaves out when it is PT, !PT or RZ.
//
//   FADD, FMUL, DADD, DMUL    Rd, Ra, b                 FFMA, DFMA         Rd, Ra, b, c
//   HADD2, HMUL2              Rd, Ra, b                 HFMA2              Rd, Ra, b, c, (!PT)
//   FMNMX, HMNMX2, FSEL, SEL  Rd, Ra, b, Pp             MUFU, F2F, F2I, I2F, FRND, MOV, UMOV    Rd, b
//   FSETP, DSETP, HSETP2      Pu, Pv, Ra, b, Pp         FSET, HSET2        Rd, Ra, b, Pp
//   ISETP                     Pu, Pv, Ra, b, Pp, (Pq)   FCHK               Pu, Ra, b
//   F2FP                      Rd, Ra, b, (Rc)           PRMT, SHF          Rd, Ra, b, c
//   IADD3                     Rd, (Pu), (Pv), Ra, b, c, (!PT), (!PT)
//   IMAD                      Rd, Ra, b, c, (!PT)       IMAD.WIDE, IMAD.HI Rd, (Pu), Ra, b, c, (!PT)
//   LOP3                      (Pu), Rd, Ra, b, c, table, Pp
//   PLOP3                     Pu, Pv, Pp, Pq, Pr, table for Pu, table for Pv
//   P2R                       Rd, PR, Ra, mask          R2P                PR, Ra, (mask)
//   VOTE                      (Rd), Pu, Pp              MATCH              (Pu), Rd, Ra
//   SHFL                      Pu, Rd, Ra, b, c          S2R, CS2R, S2UR    Rd, special
//   HMMA, DMMA                Rd, Ra, Rb, Rc, ...       HGMMA, QGMMA       Rd, (Ra), gdesc, Rc, (UPp), (gsb)
//   LDG                       (Pu), Rd, memory, (Pp)    LD, LDS, LDL       Rd, memory
//   STG, ST, STS, STL, RED    memory, Rb                ATOMG, ATOM        Pu, Rd, memory, Rb, and Rc for CAS
//   LDTM                      Rd, tmem                  LDTM.STAT          Rs, Rd, tmem
//   LDC, ULDC, LDCU           Rd, constant              EXIT               (Pp)
//   BRA                       (Pp), (URb or UPq), target                   BSSY    (Pp), Bn, target
//   CALL.REL                  (Pp), (Ra), target        RET.REL, BRX       (Pp), Ra, target
//
// A packed 16-bit immediate is one operand that holds both halves. IMAD.WIDE is Op::IMAD with Mod::WIDE, and the same
// goes for IMAD.MOV, IMAD.SHL and IMAD.IADD, which only describe the operands. A shape such as 64x128x16 is one
// modifier.
#pragma once

#include <cstdint>
#include <string_view>

namespace nanscope::sass {

// clang-format off
#define NANSCOPE_SASS_OPS(X) \
  X(NOP) X(ACQBULK) X(ACQSHMINIT) X(ARRIVES) X(ATOM) X(ATOMG) X(ATOMS) X(B2R) X(BAR) X(BMMA) X(BGMMA) X(BMOV) X(BMSK) \
  X(BPT) X(BRA) X(BREAK) X(BREV) X(BRX) X(BRXU) X(BSSY) X(BSYNC) X(CALL) X(CCTL) X(CCTLL) X(CCTLT) X(CGAERRBAR) \
  X(CREDUX) X(CS2R) X(CS2UR) X(DADD) X(DEPBAR) X(DFMA) X(DMMA) X(DMUL) X(DSETP) X(ELECT) X(ENDCOLLECTIVE) X(ERRBAR) \
  X(EXIT) X(F2F) X(F2FP) X(F2I) X(F2IP) X(FADD) X(FADD2) X(FCHK) X(FENCE) X(FFMA) X(FFMA2) X(FHADD) X(FHFMA) X(FLO) \
  X(FMNMX) X(FMNMX3) X(FMUL) X(FMUL2) X(FRND) X(FSEL) X(FSET) X(FSETP) X(FSWZADD) X(GETLMEMBASE) X(HADD2) X(HFMA2) \
  X(HGMMA) X(HMMA) X(HMNMX2) X(HMUL2) X(HSET2) X(HSETP2) X(I2F) X(I2FP) X(I2I) X(I2IP) X(IABS) X(IADD) X(IADD3) \
  X(IDP) X(IGMMA) X(IMAD) X(IMMA) X(IMNMX) X(ISETP) X(JMP) X(JMX) X(JMXU) X(KILL) X(LD) X(LDC) X(LDCU) X(LDG) \
  X(LDGDEPBAR) X(LDGMC) X(LDGSTS) X(LDL) X(LDS) X(LDSM) X(LDTM) X(LEA) X(LEPC) X(LOP3) X(MATCH) X(MEMBAR) X(MOV) \
  X(MOVM) X(MUFU) X(NANOSLEEP) X(OMMA) X(P2R) X(PLOP3) X(PMTRIG) X(POPC) X(PREEXIT) X(PRMT) X(QGMMA) X(QMMA) X(QSPC) \
  X(R2B) X(R2P) X(R2UR) X(RED) X(REDAS) X(REDG) X(REDUX) X(RET) X(RPCMOV) X(RTT) X(S2R) X(S2UR) X(SEL) X(SETCTAID) \
  X(SETLMEMBASE) X(SGXT) X(SHF) X(SHFL) X(ST) X(STAS) X(STG) X(STL) X(STS) X(STSM) X(STTM) X(SUATOM) X(SULD) \
  X(SUQUERY) X(SURED) X(SUST) X(SYNCS) X(TEX) X(TLD) X(TLD4) X(TMML) X(TXD) X(TXQ) X(UBLKCP) X(UBLKPF) X(UBLKRED) \
  X(UBMSK) X(UBREV) X(UCGABAR_ARV) X(UCGABAR_WAIT) X(UCLEA) X(UF2F) X(UF2FP) X(UF2I) X(UF2IP) X(UFADD) X(UFFMA) \
  X(UFLO) X(UFMNMX) X(UFMUL) X(UFRND) X(UFSEL) X(UFSET) X(UFSETP) X(UGETNEXTWORKID) X(UI2F) X(UI2FP) X(UI2I) \
  X(UI2IP) X(UIABS) X(UIADD3) X(UIMAD) X(UIMNMX) X(UISETP) X(ULDC) X(ULEA) X(ULEPC) X(ULOP3) X(UMEMSETS) X(UMOV) \
  X(UP2UR) X(UPLOP3) X(UPOPC) X(UPRMT) X(UR2UP) X(USEL) X(USETMAXREG) X(USETSHMSZ) X(USGXT) X(USHF) X(UTCATOMSWS) \
  X(UTCBAR) X(UTCCP) X(UTCHMMA) X(UTCIMMA) X(UTCOMMA) X(UTCQMMA) X(UTCSHIFT) X(UTMACCTL) X(UTMACMDFLUSH) X(UTMALDG) \
  X(UTMAPF) X(UTMAREDG) X(UTMASTG) X(UVIADD) X(UVIMNMX) X(UVIRTCOUNT) X(VABSDIFF) X(VABSDIFF4) X(VHMNMX) X(VIADD) \
  X(VIADDMNMX) X(VIMNMX) X(VIMNMX3) X(VOTE) X(VOTEU) X(WARPGROUP) X(WARPGROUPSET) X(WARPSYNC) X(YIELD)

#define NANSCOPE_SASS_WARPGROUP_SHAPES(K, depth) \
  K(64x8x##depth) K(64x16x##depth) K(64x24x##depth) K(64x32x##depth) K(64x40x##depth) K(64x48x##depth) \
  K(64x56x##depth) K(64x64x##depth) K(64x72x##depth) K(64x80x##depth) K(64x88x##depth) K(64x96x##depth) \
  K(64x104x##depth) K(64x112x##depth) K(64x120x##depth) K(64x128x##depth) K(64x136x##depth) K(64x144x##depth) \
  K(64x152x##depth) K(64x160x##depth) K(64x168x##depth) K(64x176x##depth) K(64x184x##depth) K(64x192x##depth) \
  K(64x200x##depth) K(64x208x##depth) K(64x216x##depth) K(64x224x##depth) K(64x232x##depth) K(64x240x##depth) \
  K(64x248x##depth) K(64x256x##depth)

// K marks those that get the prefix k: they start with a digit, or are the name of a standard macro.
#define NANSCOPE_SASS_MODS(M, K) \
  M(FTZ) M(FMZ) M(SAT) M(RN) M(RM) M(RP) M(RZ) M(RELU) M(SATFINITE) M(NTZ) M(FLOOR) M(CEIL) M(TRUNC) K(NAN) M(XORSIGN) \
  M(D2) M(D4) M(D8) M(M2) M(M4) M(M8) M(BF) M(MMA) M(OOB) M(H_AND) \
  M(F) M(LT) M(EQ) M(LE) M(GT) M(NE) M(GE) M(NUM) M(LTU) M(EQU) M(LEU) M(GTU) M(NEU) M(GEU) M(T) M(MIN) M(MAX) \
  M(AND) M(OR) M(XOR) M(COS) M(SIN) M(EX2) M(LG2) M(RCP) M(RSQ) M(RCP64H) M(RSQ64H) M(SQRT) M(TANH) \
  M(F16) M(BF16) M(TF32) M(F32) M(F64) M(E4M3) M(E5M2) M(E2M1) M(E2M3) M(E3M2) M(E8) M(BF16_V2) M(F16_V2) M(F16x2) \
  M(BF16x2) M(F32x2) M(F32x4) M(F16x4) M(F16x8) M(BF16x4) M(BF16x8) \
  M(U8) M(S8) M(U16) M(S16) M(U32) M(S32) M(U64) M(S64) K(32) K(64) K(128) K(256) \
  M(PACK_AB) M(PACK_B) M(UNPACK_B) M(MERGE_C) M(PACK_AB_MERGE_C) M(UNPACK_B_MERGE_C) \
  M(X) M(EX) M(HI) M(WIDE) M(MOV) M(SHL) M(IADD) M(LUT) M(L) M(R) M(W) M(SX32) M(SP) \
  K(884) K(1684) K(1688) K(16816) K(16832) K(16864) K(8x8x4) K(16x8x4) K(16x8x8) K(16x8x16) \
  M(E) M(STRONG) M(CONSTANT) M(CTA) M(SM) M(GPU) M(SYS) M(SC) M(ALL) M(ANY) M(U) M(DIV) M(CONV) \
  M(ADD) M(INC) M(DEC) M(EXCH) M(CAS) M(CAST) M(SPIN) M(IDX) M(UP) M(DOWN) M(BFLY) \
  M(REL) M(ABS) M(NOINC) M(NODEC) M(COLLECTIVE) M(TRAP) M(SYNC) M(ARV) M(RED) M(ARRIVE) M(DEPBAR) M(RECONVERGENT) \
  M(RELIABLE) M(BLOCK16) M(BLOCK32) \
  NANSCOPE_SASS_WARPGROUP_SHAPES(K, 8) NANSCOPE_SASS_WARPGROUP_SHAPES(K, 16) NANSCOPE_SASS_WARPGROUP_SHAPES(K, 32) \
  NANSCOPE_SASS_WARPGROUP_SHAPES(K, 64) NANSCOPE_SASS_WARPGROUP_SHAPES(K, 256) \
  M(MMIO) M(PRIVATE) M(MULTICAST) M(BYPASS) M(LTC64B) M(LTC128B) M(LTC256B) M(ZFILL) M(LDGSTSBAR) M(ARVCNT) \
  M(TRANSCNT) M(TRANS64) M(TMASK) M(OPTOUT) M(A1T0) M(A0T1) M(A0TR) M(A0TX) M(ART0) M(PHASECHK) M(TRYWAIT) M(CCTL) \
  M(IVALL) M(WBALL) M(IV) M(WB) M(LD) M(WATCH) M(VIEW) M(ASYNC) M(S) M(G) M(SELFCAST) M(BROADCAST) K(1D) K(2D) K(3D) \
  K(4D) K(5D) M(IM2COL) M(W128) M(GATHER4) M(SCATTER4) K(2CTA) M(L2) M(PF) M(KEEPREFCOUNT) M(PREEMPTED) M(NO_ATEXIT) \
  M(INT) M(EXCLUSIVE) M(CLEAR) M(PQUAD) M(DEFER_BLOCKING) M(POPC) M(WARP) M(SYNCS) M(RESULT) M(RAND) M(DEALLOC) \
  M(CTAPOOL) M(TRY_ALLOC) M(FLUSH) M(SMPOOL) M(SATRELU) M(U4) M(S4) M(U2) M(S2) M(EF) M(EL) M(LU) M(EU) M(NA) \
  M(U16x2) M(S16x2) M(U8x4) M(S8x4) M(PAND) M(SH) K(16x2) M(ISAT) M(ACC) K(4A) K(2A) M(LO) M(EFL2) M(ENL2) M(ELL2) \
  M(HPADD) M(F32ADD) K(2) K(4) K(16) M(U4x16P64TO8) M(U6x16P32TO8) K(8) M(M88) M(MT88) M(M816) M(M832) M(MT1616) \
  M(MT168) M(IL) M(IS) M(ISL) M(C) M(I) M(PF1) M(PF2) M(RS) M(PML2) M(DML2) M(RML2) M(D) M(VC) M(IVALLP) M(WBALLP) \
  M(LDCU) M(DEEP) M(F4E) M(B4E) M(RC8) M(ECL) M(ECR) M(RC16) M(B1) M(B2) M(B3) M(FILL) M(IGNOREKILL) M(SUM) \
  M(MAXABS) M(MINABS) M(STEP0) M(STEP1) M(STEP2) M(STEP3) K(8816) K(8832) K(168128) K(88128) K(168256) M(SF) \
  M(UE4M3) K(4X) M(WAIT) K(16dp128bit) K(16dp256bit) K(16dp64bit) K(16dp32bit_t0_t15) K(16dp32bit_t16_t31) M(x2) \
  M(x4) M(x8) M(x16) M(x32) M(x64) M(x128) M(PACK16BIT) M(EXPAND16BIT) K(128dp128bit) K(4dp256bit) \
  K(2x64dp128bit_lw02_lw13) K(2x64dp128bit_lw01_lw23) K(4x32dp128bit) M(U4x16P64) M(U6x16P32) M(FIND_AND_SET) \
  M(ALIGN) M(WS) M(ASHIFT) \
  M(SCR) M(AOFFI) M(DC) M(NODEP) M(LB) M(LC) M(LZ) M(LL) M(NDV) M(CL) M(MS) M(B) M(A) M(PTP) K(1D_BUFFER) \
  K(1D_ARRAY) K(2D_ARRAY) M(IGN) M(BA) M(RG) M(P) \
  M(E5M2x4) M(E5M2x8) M(E5M2x16) M(E4M3x4) M(E4M3x8) M(E4M3x16) M(SPILL) M(U4TO8) M(REGOFFSET) M(STAT)
// clang-format on

#define NANSCOPE_PLAIN(name) name,
#define NANSCOPE_PREFIXED(name) k##name,
enum class Op : uint16_t { NANSCOPE_SASS_OPS(NANSCOPE_PLAIN) };
enum class Mod : uint16_t { NANSCOPE_SASS_MODS(NANSCOPE_PLAIN, NANSCOPE_PREFIXED) };
#undef NANSCOPE_PLAIN
#undef NANSCOPE_PREFIXED

#define NANSCOPE_ONE_MORE(name) +1  // NOLINT(bugprone-macro-parentheses)
inline constexpr size_t kOpCount = 0 NANSCOPE_SASS_OPS(NANSCOPE_ONE_MORE);
inline constexpr size_t kModCount = 0 NANSCOPE_SASS_MODS(NANSCOPE_ONE_MORE, NANSCOPE_ONE_MORE);
#undef NANSCOPE_ONE_MORE

// Numbered as the hardware numbers them. Only those that code refers to are listed here.
enum class SpecialRegister : uint8_t {
  LANEID = 0,
  VIRTID = 3,
  TID = 32,
  TID_X = 33,
  TID_Y = 34,
  TID_Z = 35,
  CTAID_X = 37,
  CTAID_Y = 38,
  CTAID_Z = 39,
  SMEMSZ = 50,
  SWINHI = 47,     // The high word of the shared window's address.
  LMEMHIOFF = 55,  // The bottom of the stack.
  EQMASK = 56,
  LTMASK = 57,
  LEMASK = 58,
  GTMASK = 59,
  GEMASK = 60,
  VIRTUALSMID = 67,
  CLOCKLO = 80,
  CgaCtaId = 136,  // The block's place in its cluster.
  CgaSize = 138,
  Zero = 255,  // SRZ
};

std::string_view name(Op op);
std::string_view name(Mod modifier);

// It may go on somewhere other than at the next instruction, so it ends a basic block.
constexpr bool is_control_flow(Op op) {
  using enum Op;
  return op == BRA || op == BRX || op == BRXU || op == JMP || op == JMX || op == JMXU || op == CALL || op == RET ||
         op == EXIT || op == KILL || op == RTT || op == BPT;
}

// Threads, warps or units meet or are ordered at this very instruction, so it must not be duplicated.
bool is_synchronising(Op op);

}  // namespace nanscope::sass
