//! Functions that kernels call, each of which is defined once in a module.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Emitter, Lanes};
use crate::ir::{Attr, Block, Cursor, Op, Type};

pub struct Library {
    cursor: Cursor,
    defined: RefCell<FxHashSet<String>>,
}

impl Library {
    /// One whose functions go at `cursor`.
    pub fn new(cursor: Cursor) -> Rc<Self> {
        Rc::new(Self { cursor, defined: RefCell::default() })
    }
}

/// Creates a function with an empty body.
pub fn function(cursor: Cursor, name: &str, parameters: &[Type], results: &[Type]) -> Op {
    let context = cursor.context();
    let attributes = [
        ("sym_name", Attr::string(context, name)),
        ("sym_visibility", Attr::string(context, "private")),
        ("function_type", Attr::of_type(Type::function(context, parameters, results))),
    ];
    cursor.create("func.func", &[], &[], &attributes, &[Block::new(parameters, cursor.location())])
}

impl Emitter {
    /// The same emitter, which calls the functions of `library` if it is given one.
    pub fn calling(self, library: Option<Rc<Library>>) -> Self {
        Self { library, ..self }
    }

    /// What `body` gives for `operands`, which are alike, as is its result. It is either written
    /// out here, or called as the function that `name` and that type stand for.
    pub fn outlined<'e>(
        &'e self,
        name: &str,
        operands: &[Lanes<'e>],
        body: impl for<'f> FnOnce(&[Lanes<'f>]) -> Lanes<'f>,
    ) -> Lanes<'e> {
        // Most of a function of a constant falls away.
        let is_variable = operands.iter().all(|operand| operand.as_float().is_none());
        let Some(library) = self.library.as_ref().filter(|_| is_variable) else {
            return body(operands);
        };
        let (ty, lanes) =
            (operands[0].ty(), operands.iter().map(|it| it.lanes()).fold(1, usize::max));
        let (name, whole) = (format!("{name}_{lanes}x{ty}"), self.ty(ty, lanes));
        if library.defined.borrow_mut().insert(name.clone()) {
            let entry =
                function(library.cursor, &name, &vec![whole; operands.len()], &[whole]).region(0);
            let inside = Self::new(Cursor::at_end(entry, library.cursor.location()), self.features);
            let arguments = entry.arguments().into_iter().map(|it| inside.wrap(it, ty, lanes));
            let result = body(&arguments.collect_vec()).splat(lanes).value();
            inside.cursor().create("func.return", &[result], &[], &[], &[]);
        }
        let operands = operands.iter().map(|operand| operand.splat(lanes).value()).collect_vec();
        let callee = [("callee", Attr::symbol(self.context(), &name))];
        self.wrap(self.cursor().value("func.call", &operands, whole, &callee), ty, lanes)
    }
}
