//! The few ops of the LLVM dialect that host programs and emulated threads are made of.

use crate::ir::{Attr, Block, Context, Cursor, Op, Type, Value};
use crate::types::ALIGNMENT;

/// Builds ops of the LLVM dialect at a cursor.
#[derive(Clone, Copy)]
pub struct Llvm(pub Cursor);

/// Where a branch goes, and what it passes.
pub type Edge<'a> = (Block, &'a [Value]);

impl Llvm {
    fn context(self) -> Context {
        self.0.context()
    }

    pub fn pointer(self) -> Type {
        Type::pointer(self.context())
    }

    pub fn integer(self, bits: u32) -> Type {
        Type::integer(self.context(), bits)
    }

    pub fn constant(self, bits: u32, value: i64) -> Value {
        let ty = self.integer(bits);
        self.0.value("llvm.mlir.constant", &[], ty, &[("value", Attr::integer(ty, value))])
    }

    pub fn null(self) -> Value {
        self.0.value("llvm.mlir.zero", &[], self.pointer(), &[])
    }

    pub fn address_of(self, symbol: &str) -> Value {
        let name = [("global_name", Attr::symbol(self.context(), symbol))];
        self.0.value("llvm.mlir.addressof", &[], self.pointer(), &name)
    }

    pub fn alloca(self, bytes: usize) -> Value {
        let attributes = [("elem_type", self.byte_array(bytes)), self.alignment(bytes)];
        // One array, and not so many bytes, which LLVM would never take into registers.
        self.0.value("llvm.alloca", &[self.constant(32, 1)], self.pointer(), &attributes)
    }

    fn byte_array(self, bytes: usize) -> Attr {
        self.parse_type(&format!("!llvm.array<{bytes} x i8>"))
    }

    fn alignment(self, bytes: usize) -> (&'static str, Attr) {
        ("alignment", Attr::i64(self.context(), bytes.next_power_of_two().min(ALIGNMENT) as i64))
    }

    pub fn offset(self, base: Value, bytes: usize) -> Value {
        // The op holds a small offset itself; this number says that an operand has it.
        const IN_OPERAND: i32 = i32::MIN;
        let (operands, index) = match bytes {
            0 => return base,
            1..0x1000_0000 => (vec![base], bytes as i32),
            _ => (vec![base, self.constant(64, bytes as i64)], IN_OPERAND),
        };
        let attributes = [
            ("elem_type", Attr::of_type(self.integer(8))),
            ("rawConstantIndices", Attr::i32s(self.context(), &[index])),
        ];
        self.0.value("llvm.getelementptr", &operands, self.pointer(), &attributes)
    }

    pub fn load(self, ty: Type, address: Value) -> Value {
        self.0.value("llvm.load", &[address], ty, &[])
    }

    /// Loads the pointer that lies `bytes` after `base`.
    pub fn field(self, base: Value, bytes: usize) -> Value {
        self.load(self.pointer(), self.offset(base, bytes))
    }

    /// Loads up to eight bytes as the low end of a 64-bit word.
    pub fn load_word(self, address: Value, bytes: usize) -> Value {
        let value = self.load(self.integer(8 * bytes as u32), address);
        if bytes == 8 { value } else { self.0.value("llvm.zext", &[value], self.integer(64), &[]) }
    }

    /// Loads a byte that another thread may write.
    pub fn load_relaxed(self, address: Value) -> Value {
        const MONOTONIC: i64 = 2;
        let attributes = [("ordering", Attr::i64(self.context(), MONOTONIC)), self.alignment(1)];
        self.0.value("llvm.load", &[address], self.integer(8), &attributes)
    }

    pub fn store(self, value: Value, address: Value) {
        self.0.create("llvm.store", &[value, address], &[], &[], &[]);
    }

    pub fn copy(self, target: Value, source: Value, bytes: usize) {
        let operands = [target, source, self.constant(64, bytes as i64)];
        let plain = [("isVolatile", Attr::bool(self.context(), false))];
        self.0.create("llvm.intr.memcpy", &operands, &[], &plain, &[]);
    }

    pub fn differs(self, a: Value, b: Value) -> Value {
        const NOT_EQUAL: i64 = 1;
        let predicate = [("predicate", Attr::i64(self.context(), NOT_EQUAL))];
        self.0.value("llvm.icmp", &[a, b], self.integer(1), &predicate)
    }

    /// Calls `symbol`, or without one the function that the first operand points to.
    pub fn call(self, symbol: Option<&str>, operands: &[Value], results: &[Type]) -> Vec<Value> {
        let context = self.context();
        let mut attributes = vec![
            ("operandSegmentSizes", Attr::i32s(context, &[operands.len() as i32, 0])),
            ("op_bundle_sizes", Attr::i32s(context, &[])),
        ];
        attributes.extend(symbol.map(|symbol| ("callee", Attr::symbol(context, symbol))));
        self.0.create("llvm.call", operands, results, &attributes, &[]).results()
    }

    pub fn jump(self, (block, arguments): Edge) {
        self.0.branch("llvm.br", arguments, &[], &[block]);
    }

    pub fn branch(self, condition: Value, then: Edge, otherwise: Edge) {
        let sizes = Attr::i32s(self.context(), &[1, then.1.len() as i32, otherwise.1.len() as i32]);
        let operands = [&[condition], then.1, otherwise.1].concat();
        let attributes = [("operandSegmentSizes", sizes)];
        self.0.branch("llvm.cond_br", &operands, &attributes, &[then.0, otherwise.0]);
    }

    /// Goes to the block at `index`, or to the last if there is none.
    pub fn switch(self, index: Value, blocks: &[Block]) {
        let (context, (&last, cases)) = (self.context(), blocks.split_last().expect("one branch"));
        if cases.is_empty() {
            return self.jump((last, &[]));
        }
        let values = Vec::from_iter(0..cases.len() as i64);
        let attributes = [
            ("case_values", Attr::dense_i64s(self.integer(32).vector_of(cases.len()), &values)),
            ("case_operand_segments", Attr::i32s(context, &vec![0; cases.len()])),
            ("operandSegmentSizes", Attr::i32s(context, &[1, 0, 0])),
        ];
        self.0.branch("llvm.switch", &[index], &attributes, &[&[last], cases].concat());
    }

    pub fn give(self, values: &[Value]) {
        self.0.create("llvm.return", values, &[], &[], &[]);
    }

    /// Defines a function with the arguments of `body`, which gives a status or nothing.
    pub fn function(
        self,
        name: &str,
        body: Block,
        result: Option<Type>,
        extra: &[(&str, Attr)],
    ) -> Op {
        let arguments: Vec<_> = body.arguments().iter().map(|it| it.ty().to_string()).collect();
        let result = result.map_or("void".into(), |ty| ty.to_string());
        let ty = self.parse_type(&format!("!llvm.func<{result} ({})>", arguments.join(", ")));
        let attributes = [("sym_name", Attr::string(self.context(), name)), ("function_type", ty)];
        self.0.create("llvm.func", &[], &[], &[&attributes, extra].concat(), &[body])
    }

    /// Defines constant bytes.
    pub fn global(self, name: &str, bytes: &[u8], linkage: (&str, Attr)) {
        let context = self.context();
        let attributes = [
            ("sym_name", Attr::string(context, name)),
            ("global_type", self.byte_array(bytes.len())),
            ("constant", Attr::unit(context)),
            ("value", Attr::string(context, bytes)),
            self.alignment(bytes.len()),
            linkage,
        ];
        self.0.declare("llvm.mlir.global", &attributes);
    }

    /// The attribute of a symbol that only its own LLVM module sees.
    pub fn internal(self) -> (&'static str, Attr) {
        self.linkage("internal")
    }

    /// The attribute of a symbol that the runtime can look up.
    pub fn external(self) -> (&'static str, Attr) {
        self.linkage("external")
    }

    fn linkage(self, kind: &str) -> (&'static str, Attr) {
        let text = format!("#llvm.linkage<{kind}>");
        ("linkage", Attr::parse(self.context(), &text).expect("it parses"))
    }

    /// The attribute of a symbol that only its own shared object sees.
    pub fn hidden(self) -> (&'static str, Attr) {
        ("visibility_", Attr::i64(self.context(), 1))
    }

    fn parse_type(self, text: &str) -> Attr {
        Attr::of_type(Type::parse(self.context(), text).expect("the type is well formed"))
    }
}
