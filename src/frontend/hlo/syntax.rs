//! The structure of HLO text: a header, then computations, which are lists of instructions.

use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::shape::HloShape;
use crate::frontend::scanner::Scanner;
use crate::types::{Result, invalid};

pub struct Header<'a> {
    pub name: Option<&'a str>,
    pub attributes: Attributes<'a>,
}

pub struct Computation<'a> {
    pub start: Scanner<'a>,
    pub name: &'a str,
    pub is_entry: bool,
    /// Each comes after its operands.
    pub instructions: Vec<Instruction<'a>>,
    /// The instruction of each parameter, by the parameter's number.
    pub parameters: Vec<usize>,
    pub root: usize,
}

pub struct Instruction<'a> {
    pub start: Scanner<'a>,
    pub shape: HloShape,
    pub opcode: &'a str,
    /// Positions among the computation's instructions.
    pub operands: Vec<usize>,
    /// What `parameter` and `constant` have in their parentheses instead of operands.
    pub immediate: Scanner<'a>,
    pub attributes: Attributes<'a>,
}

/// Tables that the `metadata` of instructions refers to.
const DEBUG_TABLES: [&str; 4] = ["FileNames", "FunctionNames", "FileLocations", "StackFrames"];

impl<'a> Header<'a> {
    pub fn read(scanner: &mut Scanner<'a>) -> Result<Self> {
        let name = scanner.eat_keyword("HloModule").then(|| scanner.word()).transpose()?;
        let attributes = Attributes::read(scanner)?;
        while DEBUG_TABLES.iter().any(|table| scanner.eat_keyword(table)) {
            while scanner.sees_digit() {
                scanner.index()?;
                scanner.opaque()?;
            }
        }
        Ok(Self { name, attributes })
    }
}

impl<'a> Computation<'a> {
    pub fn read(scanner: &mut Scanner<'a>) -> Result<Self> {
        let start = *scanner;
        let is_entry = scanner.eat_keyword("ENTRY");
        let name = scanner.word()?;
        // The signature only repeats what the instructions say.
        if scanner.sees("(") {
            scanner.list("()", |parameter| {
                parameter.word()?;
                parameter.expect(":")?;
                HloShape::read(parameter)
            })?;
            scanner.expect("->")?;
            HloShape::read(scanner)?;
        }

        scanner.expect("{")?;
        let (mut instructions, mut positions, mut root) = (Vec::new(), FxHashMap::default(), None);
        while !scanner.eat("}") {
            let start = *scanner;
            if scanner.eat_keyword("ROOT") && root.replace(instructions.len()).is_some() {
                return Err(start.blame(invalid!("`{name}` has a second ROOT")));
            }
            let own_name = scanner.word()?;
            scanner.expect("=")?;
            let instruction = Instruction::read(start, scanner, &positions)?;
            if positions.insert(own_name, instructions.len()).is_some() {
                return Err(start.blame(invalid!("`{own_name}` is defined twice")));
            }
            instructions.push(instruction);
        }
        // Such as the execution thread, which means nothing on one device.
        Attributes::read(scanner)?;

        let root = root.or(instructions.len().checked_sub(1));
        let root = root.ok_or_else(|| start.blame(invalid!("`{name}` has no instruction")))?;
        let parameters = parameters(&instructions)?;
        Ok(Self { start, name, is_entry, instructions, parameters, root })
    }

    pub fn parameter_shapes(&self) -> impl Iterator<Item = &HloShape> {
        self.parameters.iter().map(|&position| &self.instructions[position].shape)
    }

    pub fn result_shape(&self) -> &HloShape {
        &self.instructions[self.root].shape
    }
}

fn parameters(instructions: &[Instruction]) -> Result<Vec<usize>> {
    let mut numbered = Vec::new();
    for (position, instruction) in instructions.iter().enumerate() {
        if instruction.opcode == "parameter" {
            numbered.push(({ instruction.immediate }.index()?, position));
        }
    }
    numbered.sort();
    let check = |(expected, (number, position)): (usize, (usize, usize))| {
        let wrong = || instructions[position].immediate.expected(format!("parameter {expected}"));
        (number == expected).then_some(position).ok_or_else(wrong)
    };
    numbered.into_iter().enumerate().map(check).collect()
}

impl<'a> Instruction<'a> {
    /// What follows the `=`.
    fn read(
        start: Scanner<'a>,
        scanner: &mut Scanner<'a>,
        positions: &FxHashMap<&str, usize>,
    ) -> Result<Self> {
        let shape = HloShape::read(scanner)?;
        let opcode = scanner.word()?;
        let mut immediate = *scanner;
        immediate.expect("(")?;
        let operands = match opcode {
            "parameter" | "constant" => scanner.opaque().map(|_| Vec::new())?,
            _ => scanner.list("()", |operand| {
                if HloShape::is_next(*operand) {
                    HloShape::read(operand)?;
                }
                let (start, name) = (*operand, operand.word()?);
                let undefined = || start.blame(invalid!("`{name}` is not defined before this use"));
                positions.get(name).copied().ok_or_else(undefined)
            })?,
        };
        Ok(Self {
            start,
            shape,
            opcode,
            operands,
            immediate,
            attributes: Attributes::read(scanner)?,
        })
    }
}
