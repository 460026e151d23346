; The library's primitives that need nothing of the launch, and printf.

define void @__clutch_barrier(i32 %flags) convergent alwaysinline {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; `flags`, `order` and `scope` are those of OpenCL C. A fence for the whole device waits for memory
; far away, so one that only the work-group can observe must not be made so.
define void @__clutch_nvptx_fence(i32 %flags, i32 %order, i32 %scope) alwaysinline {
  %is_beyond_local = icmp ugt i32 %flags, 1
  %pair = and i32 %scope, 6
  %is_beyond_group = icmp eq i32 %pair, 2
  %is_wide = and i1 %is_beyond_local, %is_beyond_group
  br i1 %is_wide, label %wide, label %narrow
wide:
  switch i32 %order, label %wide_ordered [i32 0, label %done  i32 5, label %wide_total]
wide_ordered:
  fence syncscope("device") acq_rel
  ret void
wide_total:
  fence syncscope("device") seq_cst
  ret void
narrow:
  switch i32 %order, label %narrow_ordered [i32 0, label %done  i32 5, label %narrow_total]
narrow_ordered:
  fence syncscope("block") acq_rel
  ret void
narrow_total:
  fence syncscope("block") seq_cst
  ret void
done:
  ret void
}

; Programs order global memory between work-groups with these fences of OpenCL 1.
define void @__clutch_nvptx_mem_fence(i32 %flags) alwaysinline {
  call void @__clutch_nvptx_fence(i32 %flags, i32 4, i32 2)
  ret void
}

; Waits until the stream's previous kernel has ended and its writes can be seen. LLVM and the assembler
; may move a load of read-only memory above the wait, but not above a branch on the result. That is
; always true: the count of cycles does not get so far.
define i1 @__clutch_await_predecessor() alwaysinline {
  %cycles = call i64 asm sideeffect "griddepcontrol.wait;\0A\09mov.u64 $0, %clock64;", "=l,~{memory}"()
  %goes_on = icmp ne i64 %cycles, -1
  ret i1 %goes_on
}

define i32 @__clutch_address_space(ptr %pointer) alwaysinline {
  %is_private = call i1 @llvm.nvvm.isspacep.local(ptr %pointer)
  %is_local = call i1 @llvm.nvvm.isspacep.shared(ptr %pointer)
  %shared = select i1 %is_local, i32 3, i32 1
  %space = select i1 %is_private, i32 0, i32 %shared
  ret i32 %space
}

define i64 @__clutch_clock() alwaysinline {
  %nanoseconds = call i64 @llvm.nvvm.read.ptx.sreg.globaltimer()
  ret i64 %nanoseconds
}

; See `clutch_protocol::launch::nvptx::PRINT_WORDS`.
declare i64 @__clutch_print_words()

define i32 @__clutch_import_print(ptr %buffer, ptr %record, i64 %words) noinline {
  %room = call i64 @__clutch_print_words()
  %wanted = add i64 %words, 1
  %first = atomicrmw add ptr %buffer, i64 %wanted syncscope("device") monotonic
  %length = getelementptr [1 x i64], ptr %buffer, i64 1, i64 %first
  %starts_inside = icmp ult i64 %first, %room
  br i1 %starts_inside, label %inside, label %full
inside:
  store i64 0, ptr %length
  %end = add i64 %first, %wanted
  %fits = icmp ule i64 %end, %room
  br i1 %fits, label %write, label %full
write:
  store i64 %words, ptr %length
  %body = getelementptr i64, ptr %length, i64 1
  %bytes = mul i64 %words, 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %body, ptr align 8 %record, i64 %bytes, i1 false)
  ret i32 0
full:
  ret i32 -1
}

; The hardware's addition flushes denormals in global memory, which no operand of 2^-100 or more can show.
define float @__clutch_add_relaxed(ptr %at, float %value) alwaysinline {
  %size = call float @llvm.fabs.f32(float %value)
  %is_tiny = fcmp olt float %size, 0x39B0000000000000
  br i1 %is_tiny, label %retry, label %direct
direct:
  %found = atomicrmw fadd ptr %at, float %value syncscope("device") monotonic
  ret float %found
retry:
  %old_bits = load atomic i32, ptr %at syncscope("device") monotonic, align 4
  %old = bitcast i32 %old_bits to float
  %sum = fadd float %old, %value
  %sum_bits = bitcast float %sum to i32
  %is_same = icmp eq i32 %sum_bits, %old_bits
  br i1 %is_same, label %done, label %exchange
exchange:
  %outcome = cmpxchg ptr %at, i32 %old_bits, i32 %sum_bits syncscope("device") monotonic monotonic
  %succeeded = extractvalue { i32, i1 } %outcome, 1
  br i1 %succeeded, label %done, label %retry
done:
  ret float %old
}
