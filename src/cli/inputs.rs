//! A program's arguments, from the files and the literals that the user gives.

use std::fmt;
use std::path::{Path, PathBuf};

use hloom::arrays::{self, StoredArray};
use hloom::{Buffer, Device, HostArray, Result, Shape, Signature};
use itertools::Itertools;

use super::invalid;
use super::literal::Literal;

/// Where the arguments come from.
#[derive(clap::Args, Default)]
pub struct Sources {
    /// .npz or .safetensors files with the arrays arg0, arg1 and so on; and, in order, .npy files,
    /// single arrays as FILE:NAME, or literals such as 2.5 and "[[1, 2], [3, 4]]"
    #[arg(long, short, value_name = "INPUT", num_args = 1..)]
    inputs: Vec<PathBuf>,
    /// Convert the elements of each array to its parameter's type
    #[arg(long)]
    convert: bool,
}

/// The arrays of `--inputs`, before they meet the program.
pub struct Inputs<'a> {
    arrays: Vec<Input<'a>>,
    convert: bool,
    /// The positions of the arguments that have been taken out as constants, in order.
    frozen: Vec<usize>,
}

struct Input<'a> {
    /// The word of the command line.
    source: &'a Path,
    /// `None` for an array that takes the next free position.
    name: Option<String>,
    contents: Contents,
}

/// Its number, and its shape unless it is a token.
type Parameter<'a> = (usize, Option<&'a Shape>);

enum Contents {
    Stored(StoredArray),
    Literal(Literal),
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    pub fn read(&self) -> Result<Inputs<'_>> {
        let mut arrays = Vec::new();
        for source in &self.inputs {
            arrays.extend(read(source)?);
        }
        Ok(Inputs { arrays, convert: self.convert, frozen: Vec::new() })
    }
}

/// A word is a file if there is one of that name.
fn read(source: &Path) -> Result<Vec<Input<'_>>> {
    let unnamed = |contents| Ok(vec![Input { source, name: None, contents }]);
    if let Some(word) = source.to_str().filter(|_| !source.exists()) {
        if let Some(literal) = Literal::parse(word) {
            return unnamed(Contents::Literal(literal));
        } else if word.starts_with(['[', '(']) || Literal::parse(&format!("[{word}]")).is_some() {
            let rule = "numbers, true or false, in lists of equal length such as [1, 2.5]";
            return Err(invalid(format!(
                "{word} is neither a file nor a literal, which has {rule}"
            )));
        }
        let mut splits = word.match_indices(':').map(|(at, _)| (&word[..at], &word[at + 1..]));
        if let Some((file, name)) = splits.find(|(file, _)| Path::new(file).exists()) {
            let mut arrays = arrays::read(file)?;
            let Some(position) = arrays.iter().position(|array| array.name() == Some(name)) else {
                let names = some_of(arrays.iter().filter_map(StoredArray::name));
                return Err(invalid(format!("{file} has no array named {name}, but has {names}")));
            };
            return unnamed(Contents::Stored(arrays.swap_remove(position)));
        }
    }
    let input = |array: StoredArray| {
        let name = array.name().filter(|name| number_in(name, "arr_").is_none());
        Input { source, name: name.map(String::from), contents: Contents::Stored(array) }
    };
    let mut arrays = arrays::read(source)?;
    arrays.sort_by_key(|array| number_in(array.name()?, "arr_"));
    Ok(arrays.into_iter().map(input).collect())
}

fn number_in(name: &str, prefix: &str) -> Option<usize> {
    name.strip_prefix(prefix)?.parse().ok()
}

/// A list that stays short for a file of weights.
fn some_of<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = Vec::from_iter(names.by_ref().take(8)).join(", ");
    match names.count() {
        _ if first.is_empty() => "no names".into(),
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

impl<'a> Inputs<'a> {
    /// Takes out the arguments at `positions`, which are in order. The others keep their numbers.
    #[cfg(feature = "compiler")]
    pub fn freeze(
        &mut self,
        signature: &Signature,
        positions: &[usize],
        device: &Device,
    ) -> Result<Vec<Buffer>> {
        let shapes = signature.argument_leaves().into_iter().enumerate().collect_vec();
        let (mut places, strangers) = self.assign(&shapes, positions)?;
        let upload =
            |&at: &usize| self.upload_one(shapes[at], places[at].take(), &strangers, device);
        let buffers = positions.iter().map(upload).collect();
        let numbered = |(index, input): (usize, Option<Input<'a>>)| {
            Some(Input { name: Some(format!("arg{index}")), ..input? })
        };
        self.arrays = places.into_iter().enumerate().filter_map(numbered).collect();
        self.frozen = positions.to_vec();
        buffers
    }

    #[cfg(feature = "compiler")]
    pub fn is_empty(&self) -> bool {
        self.arrays.is_empty()
    }

    /// The arguments of a program that has this signature, once the frozen ones have left it.
    pub fn upload(mut self, signature: &Signature, device: &Device) -> Result<Vec<Buffer>> {
        let numbers = (0..).filter(|number| self.frozen.binary_search(number).is_err());
        let shapes = numbers.zip(signature.argument_leaves()).collect_vec();
        let (places, strangers) = self.assign(&shapes, &[])?;
        let upload = |(shape, input)| self.upload_one(shape, input, &strangers, device);
        shapes.into_iter().zip(places).map(upload).collect()
    }

    /// The array for each of the `parameters`, and the names that belong to none.
    ///
    /// An array named `argN` is argument N. Those with no name of their own take the other positions
    /// in order, or if they are too few for that, those that are `urgent`. Tokens need no array.
    fn assign(
        &mut self,
        parameters: &[Parameter],
        urgent: &[usize],
    ) -> Result<(Vec<Option<Input<'a>>>, Vec<String>)> {
        let mut places: Vec<Option<Input>> = parameters.iter().map(|_| None).collect();
        let (mut unnamed, mut strangers) = (Vec::new(), Vec::new());
        for input in self.arrays.drain(..) {
            let (file, count) = (input.source.display(), parameters.len());
            match input.name.as_deref().map(|name| number_in(name, "arg")) {
                None => unnamed.push(input),
                Some(None) => strangers.extend(input.name),
                Some(Some(index)) => {
                    let Ok(at) = parameters.binary_search_by_key(&index, |it| it.0) else {
                        let takes = format!("the program takes {count} arguments");
                        return Err(invalid(format!("{file} has arg{index}, but {takes}")));
                    };
                    if let Some(first) = places[at].replace(input) {
                        let first = first.source.display();
                        return Err(invalid(format!("arg{index} is in both {first} and {file}")));
                    }
                }
            }
        }
        let is_free = |&at: &usize| places[at].is_none() && parameters[at].1.is_some();
        let mut free = (0..places.len()).filter(is_free).collect_vec();
        if unnamed.len() < free.len() && !urgent.is_empty() {
            free.sort_by_key(|at| urgent.binary_search(at).is_err());
        }
        if let Some(Input { source, contents, .. }) = unnamed.get(free.len()) {
            let file = source.display();
            return Err(invalid(format!(
                "the program has no argument left for {contents} in {file}"
            )));
        }
        free.into_iter().zip(unnamed).for_each(|(at, input)| places[at] = Some(input));
        Ok((places, strangers))
    }

    fn upload_one(
        &self,
        (index, shape): Parameter,
        input: Option<Input>,
        strangers: &[String],
        device: &Device,
    ) -> Result<Buffer> {
        let Some(shape) = shape else { return device.token() };
        let input = input.ok_or_else(|| missing(index, shape, strangers))?;
        let buffer = input.upload(shape, device, self.convert);
        buffer.map_err(|error| error.context(format_args!("arg{index}")))
    }
}

impl Input<'_> {
    fn upload(self, shape: &Shape, device: &Device, convert: bool) -> Result<Buffer> {
        let element = shape.element();
        let wrong =
            format!("expected {shape}, but {} has {}", self.source.display(), self.contents);
        let given = match &self.contents {
            Contents::Stored(array) => Shape::new(element, array.dims()),
            Contents::Literal(literal) => Shape::new(element, &literal.dims),
        };
        match self.contents {
            _ if !shape.admits(&given) => Err(invalid(wrong)),
            Contents::Literal(literal) => device.upload(&literal.into_array(element)?),
            Contents::Stored(array) if array.holds(element) => array.upload(device, element),
            Contents::Stored(array) => match array.element() {
                Some(own) if convert => {
                    device.upload(&HostArray::from_values(given, array.into_array(own)?.values())?)
                }
                Some(_) => Err(invalid(format!("{wrong}; --convert converts it"))),
                None => Err(invalid(format!("{wrong}, whose type NumPy has not saved"))),
            },
        }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(array) => array.fmt(f),
            Self::Literal(literal) => literal.fmt(f),
        }
    }
}

fn missing(index: usize, shape: &Shape, strangers: &[String]) -> hloom::Error {
    let advice = match strangers {
        [] => "give it with --inputs".into(),
        names => format!(
            "the arrays must be named arg0, arg1 and so on, not {}; or give each as FILE:NAME",
            some_of(names.iter().map(String::as_str))
        ),
    };
    invalid(format!("arg{index} is missing: expected {shape}; {advice}"))
}
