//! Hands the shardings of instructions on, as the attributes that MLIR has for them.

use itertools::{Itertools, izip};

use super::attributes::Attributes;
use super::syntax::{Computation, Header, Instruction};
use crate::frontend::scanner::Scanner;
use crate::frontend::sharding::{FRONTEND_ATTRIBUTES, GSPMD, gspmd};
use crate::ir::ops::{CustomCall, OpKind};
use crate::ir::{Attr, Cursor, Entry, Op, Value};
use crate::types::Result;

/// Whose annotations a module has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shardings {
    /// XLA has partitioned it already, so they only tell of what it was.
    Spent,
    Gspmd,
    /// They are among the frontend attributes, with GSPMD's beside them as far as those can say it.
    Shardy,
}

impl Shardings {
    pub fn of(module: Op, header: &Header, entry: &Computation) -> Result<Self> {
        if header.attributes.flag("is_scheduled")? || entry.name.ends_with("_spmd") {
            return Ok(Self::Spent);
        }
        let meshes = shardy_attributes(&header.attributes, module)?;
        meshes.inspect(|&meshes| module.set_attribute(FRONTEND_ATTRIBUTES, meshes));
        Ok(if meshes.is_some() { Self::Shardy } else { Self::Gspmd })
    }

    /// Gives the custom call `op` the annotations of its instruction.
    pub fn copy(self, instruction: &Instruction, op: Op) -> Result<()> {
        if let [entries] = &self.of_leaves(instruction, op, false)?[..] {
            entries.iter().for_each(|&(name, value)| op.set_attribute(name, value));
        }
        Ok(())
    }

    /// The `leaves` of an instruction's value, each through a call that has its annotations.
    pub fn annotate(
        self,
        cursor: Cursor,
        instruction: &Instruction,
        mut leaves: Vec<Value>,
    ) -> Result<Vec<Value>> {
        // The tuple of Shardy's results calls replicated what is left open.
        if instruction.opcode == "custom-call"
            || (self, instruction.opcode) == (Self::Shardy, "tuple")
        {
            return Ok(leaves);
        }
        let function = cursor.block().parent().expect("the block is a function's");
        let annotations = self.of_leaves(instruction, function, true)?;
        for (leaf, entries) in izip!(&mut leaves, annotations).filter(|(_, it)| !it.is_empty()) {
            let call = CustomCall { target: "Sharding".into(), ..CustomCall::default() };
            let call =
                cursor.op_typed(OpKind::CustomCall(call.into()), &[*leaf], &[leaf.ty()], &[]);
            entries.into_iter().for_each(|(name, value)| call.set_attribute(name, value));
            *leaf = call.result(0);
        }
        Ok(leaves)
    }

    pub fn describe_parameters(self, function: Op, computation: &Computation) -> Result<()> {
        let entry = Entry { function, body: function.region(0) };
        let (mut all, mut next) = (entry.argument_attributes(), 0);
        for &position in &computation.parameters {
            let parameter = &computation.instructions[position];
            let own = &mut all[next..][..parameter.shape.leaf_count()];
            next += own.len();
            for (leaf, added) in izip!(own, self.of_leaves(parameter, function, true)?) {
                let mut entries = leaf.as_dictionary().unwrap_or_default();
                entries.extend(added.into_iter().map(|(name, value)| (name.into(), value)));
                *leaf = Attr::dictionary(function.context(), &entries);
            }
        }
        if all != entry.argument_attributes() {
            function.set_attribute("arg_attrs", Attr::array(function.context(), &all));
        }
        Ok(())
    }

    /// The attributes for each leaf, or with `splits` unset for the whole.
    fn of_leaves(
        self,
        instruction: &Instruction,
        near: Op,
        splits: bool,
    ) -> Result<Vec<Vec<(&'static str, Attr)>>> {
        if self == Self::Spent {
            return Ok(Vec::new());
        }
        let text = instruction.attributes.optional("sharding", Scanner::opaque)?;
        let texts = match text {
            Some(text) if splits => gspmd::leaves(text)?,
            _ => Vec::from_iter(text),
        };
        let entry = |text| vec![(GSPMD, Attr::string(near.context(), text))];
        let mut leaves = texts.into_iter().map(entry).pad_using(1, |_| Vec::new()).collect_vec();
        if !splits || instruction.shape.leaf_count() == 1 {
            let shardy = shardy_attributes(&instruction.attributes, near)?;
            leaves[0].extend(shardy.map(|it| (FRONTEND_ATTRIBUTES, it)));
        }
        Ok(leaves)
    }
}

/// The dictionary of Shardy's frontend attributes, if there are any.
fn shardy_attributes(attributes: &Attributes, near: Op) -> Result<Option<Attr>> {
    let entry = |scanner: &mut Scanner| {
        let name = scanner.word()?.to_owned();
        scanner.expect("=")?;
        let value = if scanner.sees("\"") { scanner.string()? } else { scanner.opaque()?.into() };
        Ok((name, Attr::string(near.context(), value)))
    };
    // Other frontends write there what they like.
    let all = attributes.optional("frontend_attributes", |it| Ok(it.list("{}", entry).ok()))?;
    let own = all.flatten().into_iter().flatten().filter(|(name, _)| name.starts_with("xla.sdy."));
    let own = own.unique_by(|(name, _)| name.clone()).collect_vec();
    Ok((!own.is_empty()).then(|| Attr::dictionary(near.context(), &own)))
}
