//! Which op an op is, without reading its attributes.

use strum::{EnumString, IntoStaticStr};

use super::Op;

/// The ops that passes look for. [`OpKind`](super::ops::OpKind) has a tensor op's attributes too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum Opcode {
    #[strum(serialize = "builtin.module")]
    Module,
    #[strum(serialize = "func.func")]
    Function,
    #[strum(serialize = "func.call")]
    Call,
    #[strum(serialize = "func.return")]
    Return,
    #[strum(serialize = "stablehlo.add")]
    Add,
    #[strum(serialize = "stablehlo.after_all")]
    AfterAll,
    #[strum(serialize = "stablehlo.async_done")]
    AsyncDone,
    #[strum(serialize = "stablehlo.async_start")]
    AsyncStart,
    #[strum(serialize = "stablehlo.broadcast_in_dim")]
    BroadcastInDim,
    #[strum(serialize = "stablehlo.case")]
    Case,
    #[strum(serialize = "stablehlo.composite")]
    Composite,
    #[strum(serialize = "stablehlo.constant")]
    Constant,
    #[strum(serialize = "stablehlo.create_token")]
    CreateToken,
    #[strum(serialize = "stablehlo.custom_call")]
    CustomCall,
    #[strum(serialize = "stablehlo.dynamic_slice")]
    DynamicSlice,
    #[strum(serialize = "stablehlo.dynamic_update_slice")]
    DynamicUpdateSlice,
    #[strum(serialize = "stablehlo.get_tuple_element")]
    GetTupleElement,
    #[strum(serialize = "stablehlo.if")]
    If,
    #[strum(serialize = "stablehlo.iota")]
    Iota,
    #[strum(serialize = "stablehlo.optimization_barrier")]
    OptimizationBarrier,
    #[strum(serialize = "stablehlo.recv")]
    Recv,
    #[strum(serialize = "stablehlo.reshape")]
    Reshape,
    #[strum(serialize = "stablehlo.scatter")]
    Scatter,
    #[strum(serialize = "stablehlo.send")]
    Send,
    #[strum(serialize = "stablehlo.tuple")]
    Tuple,
    #[strum(serialize = "stablehlo.while")]
    While,
    #[strum(serialize = "interpreter.print")]
    Print,
    #[strum(serialize = "interpreter.probe")]
    Probe,
    #[strum(serialize = "interpreter.run_parallel")]
    RunParallel,
    #[strum(serialize = "loom.alloc")]
    Alloc,
    #[strum(serialize = "loom.call")]
    RuntimeCall,
    #[strum(serialize = "loom.copy")]
    Copy,
    #[strum(serialize = "loom.data")]
    Data,
    #[strum(serialize = "loom.empty")]
    Empty,
    #[strum(serialize = "loom.fusion")]
    Fusion,
    #[strum(serialize = "loom.kernel")]
    Kernel,
    #[strum(serialize = "loom.launch")]
    Launch,
    #[strum(serialize = "loom.loop")]
    Loop,
    #[strum(serialize = "loom.pack")]
    Pack,
    #[strum(serialize = "loom.persistent")]
    Persistent,
    #[strum(serialize = "loom.shard")]
    Shard,
    #[strum(serialize = "loom.stack")]
    Stack,
    #[strum(serialize = "loom.switch")]
    Switch,
    #[strum(serialize = "loom.top_k")]
    TopK,
    #[strum(serialize = "loom.view")]
    View,
    #[strum(serialize = "loom.yield")]
    Yield,
    #[strum(serialize = "gpu.barrier")]
    Barrier,
    #[strum(serialize = "gpu.block_id")]
    BlockId,
    #[strum(serialize = "gpu.func")]
    GpuFunction,
    #[strum(serialize = "gpu.module")]
    GpuModule,
    #[strum(serialize = "gpu.return")]
    GpuReturn,
    #[strum(serialize = "gpu.shuffle")]
    Shuffle,
    #[strum(serialize = "gpu.thread_id")]
    ThreadId,
    #[strum(serialize = "arith.select")]
    ArithSelect,
    #[strum(serialize = "arith.truncf")]
    TruncF,
    #[strum(serialize = "llvm.addrspacecast")]
    AddressSpaceCast,
    #[strum(serialize = "llvm.alloca")]
    Alloca,
    #[strum(serialize = "llvm.atomicrmw")]
    AtomicRmw,
    #[strum(serialize = "llvm.call_intrinsic")]
    CallIntrinsic,
    #[strum(serialize = "llvm.cmpxchg")]
    CmpXchg,
    #[strum(serialize = "llvm.getelementptr")]
    GetElementPtr,
    #[strum(serialize = "llvm.load")]
    Load,
    #[strum(serialize = "llvm.mlir.addressof")]
    AddressOf,
    #[strum(serialize = "llvm.store")]
    Store,
    Other,
}

impl Op {
    pub fn opcode(self) -> Opcode {
        self.name().parse().unwrap_or(Opcode::Other)
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.name() == <&str>::from(opcode)
    }
}
