//! The function that computes some of a program's constants from others, once, when compiling.
//!
//! The program holds a constant without data for each of its results. The back end compiles it for
//! the host, and runs it straight into the artifact.

use super::ops::OpKind;
use super::{Attr, Block, Cursor, Op, Opcode, Type, Value};

const NAME: &str = "loom.prelude";
/// The constant that each argument is, and the one that each result defines.
const TAKES: &str = "loom.takes";
const DEFINES: &str = "loom.defines";

#[derive(Clone, Copy)]
pub struct Prelude(Op);

impl Prelude {
    pub fn find(module: Op) -> Option<Self> {
        let name = Attr::string(module.context(), NAME);
        let is_prelude = |op: &Op| {
            op.is(Opcode::Function)
                && op.attribute("sym_name") == Some(name)
                && op.attribute(DEFINES).is_some()
        };
        module.region(0).ops().into_iter().find(is_prelude).map(Self)
    }

    /// That of `module`, which gets an empty one if it has none.
    pub fn of(module: Op) -> Self {
        Self::find(module).unwrap_or_else(|| {
            let (context, location) = (module.context(), module.location());
            let body = Block::new(&[], location);
            Cursor::at_end(body, location).create("func.return", &[], &[], &[], &[]);
            let attributes = [
                ("sym_name", Attr::string(context, NAME)),
                ("sym_visibility", Attr::string(context, "private")),
                ("function_type", Attr::of_type(Type::function(context, &[], &[]))),
                (DEFINES, Attr::array(context, &[])),
            ];
            let end = Cursor::at_end(module.region(0), location);
            Self(end.create("func.func", &[], &[], &attributes, &[body]))
        })
    }

    /// Where its next op goes.
    pub fn cursor(self) -> Cursor {
        Cursor::before(self.end())
    }

    /// The prelude's own value for a constant of the program.
    pub fn import(self, constant: Attr) -> Value {
        let position = |name| self.list(name).iter().position(|&known| known == constant);
        if let Some(result) = position(DEFINES) {
            return self.end().operand(result);
        }
        let body = self.0.region(0);
        position(TAKES).map(|argument| body.argument(argument)).unwrap_or_else(|| {
            let argument = body.add_argument(constant.ty(), self.0.location());
            self.append(TAKES, constant);
            argument
        })
    }

    /// A constant at `cursor`, in the program, that will hold the prelude's `value`.
    pub fn export(self, cursor: Cursor, value: Value) -> Value {
        let constant = Attr::placeholder(value.ty(), "precomputed");
        self.end().set_operands(&[self.end().operands(), vec![value]].concat());
        self.append(DEFINES, constant);
        cursor.op_typed(OpKind::Constant(constant), &[], &[value.ty()], &[]).result(0)
    }

    pub fn takes(self) -> Vec<Attr> {
        self.list(TAKES)
    }

    pub fn defines(self) -> Vec<Attr> {
        self.list(DEFINES)
    }

    /// Takes it out of its module, as the text of a program that gives only the `wanted` results.
    pub fn into_program(self, wanted: &[usize]) -> String {
        let results: Vec<_> = wanted.iter().map(|&result| self.end().operand(result)).collect();
        self.end().set_operands(&results);
        self.retype();
        [TAKES, DEFINES].into_iter().for_each(|name| self.0.remove_attribute(name));
        let text = self.0.to_string();
        self.erase();
        text
    }

    pub fn erase(self) {
        self.0.erase();
    }

    fn end(self) -> Op {
        self.0.region(0).terminator().expect("a function ends in a return")
    }

    fn list(self, name: &str) -> Vec<Attr> {
        self.0.attribute(name).and_then(Attr::as_array).unwrap_or_default()
    }

    fn append(self, name: &str, constant: Attr) {
        let longer = [self.list(name), vec![constant]].concat();
        self.0.set_attribute(name, Attr::array(self.0.context(), &longer));
        self.retype();
    }

    fn retype(self) {
        let body = self.0.region(0);
        let [inputs, results] = [body.arguments(), body.yielded()]
            .map(|values| values.into_iter().map(Value::ty).collect::<Vec<_>>());
        let ty = Type::function(self.0.context(), &inputs, &results);
        self.0.set_attribute("function_type", Attr::of_type(ty));
    }
}
