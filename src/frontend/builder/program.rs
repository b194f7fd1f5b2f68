//! The builder: a program's parameters, constants and results.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use itertools::Itertools;

use super::{Value, Values};
use crate::artifact::{Alias, AliasKind};
use crate::frontend::Module;
use crate::ir::ops::OpKind;
use crate::ir::{self, Attr, Block, Cursor, Entry, Location, OwnedModule, Type};
use crate::types::{Element, Error, HostArray, Result, Scalar, Shape, ValueType, invalid};

/// A program that is being built. See the [module](super) for an example.
pub struct Builder {
    name: String,
    /// Owns `module`, and beside it the placeholder, which is no part of the user's program.
    pub(super) program: Rc<OwnedModule>,
    pub(super) module: ir::Op,
    /// The entry function. It takes the leaves of the parameters, so that each can be donated.
    entry: ir::Op,
    /// Stands for the results of an op that has failed.
    pub(super) placeholder: ir::Value,
    pub(super) state: RefCell<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub error: Option<Error>,
    /// The blocks whose values can be used, outermost first. New ops go into the last.
    pub open: Vec<Block>,
    pub function_count: usize,
    parameters: Vec<Type>,
    /// The attributes of each leaf of the parameters.
    leaf_attributes: Vec<BTreeMap<&'static str, Attr>>,
}

impl Builder {
    /// An empty program.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self::within(Rc::new(OwnedModule::empty()), name)
    }

    /// As [`Self::new`], for one of many small programs. They share a context for a while, since
    /// making one takes far longer than building them.
    pub(crate) fn brief(name: &str) -> Self {
        const USES: usize = 256;
        thread_local! {
            static SHARED: Cell<Option<(Rc<OwnedModule>, usize)>> = const { Cell::new(None) };
        }
        let kept = SHARED.try_with(Cell::take).ok().flatten().filter(|&(_, uses)| uses < USES);
        let (program, uses) = kept.unwrap_or_else(|| (Rc::new(OwnedModule::empty()), 0));
        _ = SHARED.try_with(|shared| shared.set(Some((program.clone(), uses + 1))));
        Self::within(program, name)
    }

    #[track_caller]
    fn within(program: Rc<OwnedModule>, name: &str) -> Self {
        let location = Location::caller(program.context());
        let body = Block::new(&[], location);
        let outside = Cursor::at_end(program.module().region(0), location);
        let placeholder = outside.apply(OpKind::CreateToken, &[]);
        let module = outside.create("builtin.module", &[], &[], &[], &[Block::new(&[], location)]);
        let entry = Cursor::at_end(module.region(0), location).function("main", body);
        let state = RefCell::new(State { open: vec![body], ..State::default() });
        Self { name: name.into(), program, module, entry, placeholder, state }
    }

    /// Adds a parameter after those that the program has: an array, a tuple or a token.
    #[track_caller]
    pub fn parameter(&self, ty: impl Into<ValueType>) -> Value<'_> {
        self.typed_parameter(self.ty(&ty.into()))
    }

    /// A parameter whose element type is as [`Value::quantized_element`] gave it.
    pub(crate) fn quantized_parameter(&self, dims: &[i64], element: &str) -> Value<'_> {
        let ty = Type::parse(self.program.context(), element).map(|ty| ty.tensor_of(dims, None));
        self.typed_parameter(self.checked(ty.ok_or_else(|| invalid!("{element} is not a type"))))
    }

    #[track_caller]
    fn typed_parameter(&self, tree: Type) -> Value<'_> {
        let cursor = self.cursor();
        let argument = |leaf| self.entry.region(0).add_argument(leaf, cursor.location());
        let leaves = tree.leaves().into_iter().map(argument).collect_vec();
        let mut state = self.state.borrow_mut();
        state.parameters.push(tree);
        state.leaf_attributes.extend(leaves.iter().map(|_| BTreeMap::new()));
        self.wrap(cursor.assemble(tree, &mut leaves.into_iter()))
    }

    /// A constant array.
    #[track_caller]
    pub fn constant(&self, array: &HostArray) -> Value<'_> {
        self.one(OpKind::Constant(self.dense(array)), &[], &[])
    }

    /// A constant of rank 0, with the element type that the Rust type stands for.
    #[track_caller]
    pub fn scalar<T: Element>(&self, value: T) -> Value<'_> {
        self.constant(&HostArray::scalar(value))
    }

    /// A constant that holds `value` everywhere. A float type rounds it; any other must hold it.
    #[track_caller]
    pub fn splat(&self, shape: Shape, value: impl Into<Scalar>) -> Value<'_> {
        let (element, value) = (shape.element(), value.into());
        if !value.fits(element) {
            return self.fail(invalid!("{element} cannot hold {value:?}"));
        }
        let ty = self.ty(&shape.into());
        if self.status().is_err() {
            return self.wrap(self.placeholder);
        }
        self.one(OpKind::Constant(Attr::dense(ty, &value.encode(element))), &[], &[])
    }

    /// An array whose elements are their positions along `axis`.
    #[track_caller]
    pub fn iota(&self, shape: Shape, axis: usize) -> Value<'_> {
        self.one(OpKind::Iota { axis }, &[], &[self.ty(&shape.into())])
    }

    /// [`Self::iota`], with the dimensions of `shape` also in the vector `dims`.
    #[track_caller]
    pub fn dynamic_iota<'b>(&'b self, dims: Value<'b>, shape: Shape, axis: usize) -> Value<'b> {
        self.one(OpKind::DynamicIota { axis }, &[dims], &[self.ty(&shape.into())])
    }

    /// A tuple.
    #[track_caller]
    pub fn tuple<'b>(&'b self, members: impl Values<'b>) -> Value<'b> {
        self.one(OpKind::Tuple, &members.into_list(), &[])
    }

    /// States that a leaf of the results lives in the memory of a leaf of the parameters.
    ///
    /// An alias that cannot hold is refused when the program is compiled.
    #[track_caller]
    pub fn alias(&self, alias: Alias) {
        let context = self.program.context();
        if alias.kind == AliasKind::PassThrough {
            self.mark(alias.argument, Entry::PASS_THROUGH, Attr::unit(context));
            return;
        }
        self.mark(alias.argument, Entry::ALIASED_RESULT, Attr::i64(context, alias.result as i64));
        if alias.kind == AliasKind::Must {
            self.mark(alias.argument, Entry::MUST_ALIAS, Attr::unit(context));
        }
    }

    /// Lets any result live in the memory of this leaf of the parameters, when it is donated.
    #[track_caller]
    pub fn donor(&self, argument: usize) {
        self.mark(argument, Entry::DONOR, Attr::bool(self.program.context(), true));
    }

    #[track_caller]
    fn mark(&self, argument: usize, name: &'static str, value: Attr) {
        let earlier = self
            .state
            .borrow_mut()
            .leaf_attributes
            .get_mut(argument)
            .map(|all| all.insert(name, value));
        match earlier {
            None => _ = self.fail(invalid!("the parameters have no leaf {argument}")),
            Some(Some(other)) if other != value => {
                _ = self.fail(invalid!("argument {argument} cannot alias two results"))
            }
            Some(_) => {}
        }
    }

    /// The first error that an op has met, if there is one.
    pub fn status(&self) -> Result<()> {
        self.state.borrow().error.clone().map_or(Ok(()), Err)
    }

    /// Ends the program with these results, or gives the first error. It can be called only once.
    #[track_caller]
    pub fn build<'b>(&'b self, results: impl Values<'b>) -> Result<Module> {
        if self.state.borrow().open != [self.entry.region(0)] {
            self.fail(invalid!("a program cannot be built from within one of its regions"));
        }
        let (trees, leaves) = self.flatten(&results.into_list());
        self.status()?;
        self.cursor().end_function(&leaves);
        self.describe_entry(&trees);

        self.fail(invalid!("the program has already been built"));
        Ok(Module::new(self.module.bytecode()).with_name(&self.name))
    }

    fn describe_entry(&self, results: &[Type]) {
        let (context, state) = (self.program.context(), self.state.borrow());
        if state.parameters.iter().chain(results).any(|ty| ty.tuple_members().is_some()) {
            let signature = Type::function(context, &state.parameters, results);
            self.entry.set_attribute(Entry::SIGNATURE, Attr::of_type(signature));
        }
        let dictionary =
            |all: &BTreeMap<_, _>| Attr::dictionary(context, &Vec::from_iter(all.clone()));
        let dictionaries = state.leaf_attributes.iter().map(dictionary).collect_vec();
        self.entry.set_attribute("arg_attrs", Attr::array(context, &dictionaries));
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Builder({})", self.name)
    }
}
