//! A program's arguments, from the files and the literals that the user gives.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use hloom::arrays::{self, StoredArray};
use hloom::{Buffer, Device, HostArray, Result, Shape, Signature};
use itertools::Itertools;

use super::invalid;
use super::literal::Literal;
use super::names::{Names, nearest, some_of};

/// Where the arguments come from.
#[derive(clap::Args, Default)]
pub struct Sources {
    /// Files of arrays with the parameters' names, or with arg0, arg1 and so on; NAME=INPUT; and, in
    /// order, .npy files, single arrays as FILE:NAME, or literals such as 2.5 and "[[1, 2], [3, 4]]"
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
    place: Place,
    contents: Contents,
}

/// Which argument an array is.
enum Place {
    /// The next that has no other.
    Next,
    Number(usize),
    /// The one that the user has named so.
    Named(String),
    /// The one whose name matches that in the file, if any does.
    Stored(String),
}

#[derive(Clone, Copy)]
struct Parameter<'a> {
    /// Frozen arguments count too.
    number: usize,
    /// Nothing for a token.
    shape: Option<&'a Shape>,
    name: Option<&'a str>,
}

impl Parameter<'_> {
    fn all<'a>(signature: &'a Signature, frozen: &[usize]) -> Vec<Parameter<'a>> {
        let numbers = (0..).filter(|number| frozen.binary_search(number).is_err());
        let parameter =
            |(at, (number, shape))| Parameter { number, shape, name: signature.name_of(at) };
        numbers.zip(signature.argument_leaves()).enumerate().map(parameter).collect()
    }
}

impl fmt::Display for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "arg{}", self.number)?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))
    }
}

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
            arrays.extend(read_named(source)?);
        }
        Ok(Inputs { arrays, convert: self.convert, frozen: Vec::new() })
    }
}

/// In `NAME=INPUT`, the name is that of one array, or the root of all that have names.
fn read_named(word: &Path) -> Result<Vec<Input<'_>>> {
    let named = word.to_str().filter(|_| !word.exists()).and_then(|it| it.split_once('='));
    let is_a_name = |name: &str| {
        !name.is_empty()
            && !name.contains(':')
            && !Path::new(name).parent().is_some_and(Path::is_dir)
    };
    let Some((name, source)) = named.filter(|(name, _)| is_a_name(name)) else { return read(word) };
    let mut inputs = read(Path::new(source))?;
    let is_one = inputs.len() == 1;
    for Input { place, .. } in &mut inputs {
        *place = match &place {
            Place::Stored(own) => Place::Stored(format!("{name}.{own}")),
            _ if is_one => number_in(name, "arg").map_or(Place::Named(name.into()), Place::Number),
            _ => {
                return Err(invalid(format!(
                    "{source} has several arrays without names, and {name} is one"
                )));
            }
        };
    }
    Ok(inputs)
}

/// A word is a file if there is one of that name.
fn read(source: &Path) -> Result<Vec<Input<'_>>> {
    let unnamed = |contents| Ok(vec![Input { source, place: Place::Next, contents }]);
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
        let place = match array.name().filter(|name| number_in(name, "arr_").is_none()) {
            Some(name) => number_in(name, "arg").map_or(Place::Stored(name.into()), Place::Number),
            None => Place::Next,
        };
        Input { source, place, contents: Contents::Stored(array) }
    };
    let mut arrays = arrays::read(source)?;
    arrays.sort_by_key(|array| number_in(array.name()?, "arr_"));
    Ok(arrays.into_iter().map(input).collect())
}

fn number_in(name: &str, prefix: &str) -> Option<usize> {
    name.strip_prefix(prefix)?.parse().ok()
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
        let parameters = Parameter::all(signature, &[]);
        let (mut places, strangers) = self.assign(signature, &parameters, positions)?;
        let upload =
            |&at: &usize| self.upload_one(parameters[at], places[at].take(), &strangers, device);
        let buffers = positions.iter().map(upload).collect();
        let numbered = |(index, input): (usize, Option<Input<'a>>)| {
            Some(Input { place: Place::Number(index), ..input? })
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
        let parameters = Parameter::all(signature, &self.frozen);
        let (places, strangers) = self.assign(signature, &parameters, &[])?;
        let upload = |(parameter, input)| self.upload_one(parameter, input, &strangers, device);
        parameters.into_iter().zip(places).map(upload).collect()
    }

    /// The array for each of the `parameters`, and the names that belong to none.
    ///
    /// Numbers and the user's names come first, and then the names in files. Arrays with neither take
    /// the other positions in order, or if they are too few for that, those that are `urgent`. Tokens
    /// need no array.
    fn assign(
        &mut self,
        signature: &Signature,
        parameters: &[Parameter],
        urgent: &[usize],
    ) -> Result<(Vec<Option<Input<'a>>>, Vec<String>)> {
        let mut places: Vec<Option<Input>> = parameters.iter().map(|_| None).collect();
        let (names, mut unnamed, mut stored) = (Names::of(signature), Vec::new(), Vec::new());
        for input in self.arrays.drain(..) {
            let (file, count) = (input.source.display(), parameters.len());
            let at = match &input.place {
                Place::Number(number) => {
                    parameters.binary_search_by_key(number, |it| it.number).map_err(|_| {
                        invalid(format!(
                            "{file} has arg{number}, but the program takes {count} arguments"
                        ))
                    })?
                }
                Place::Named(name) => names.find(name)?,
                Place::Next => {
                    unnamed.push(input);
                    continue;
                }
                Place::Stored(name) => {
                    stored.push((name.clone(), Some(input)));
                    continue;
                }
            };
            if let Some(first) = places[at].replace(input) {
                let (parameter, first) = (parameters[at], first.source.display());
                return Err(invalid(format!("{parameter} is in both {first} and {file}")));
            }
        }
        for (at, array) in
            names.bind(&stored.iter().map(|it| &*it.0).collect_vec(), |at| places[at].is_none())?
        {
            places[at] = stored[array].1.take();
        }
        let strangers = stored
            .into_iter()
            .filter_map(|(name, input)| Some((name, input?.source)))
            .collect_vec();
        let used =
            places.iter().flatten().chain(&unnamed).map(|it| it.source).collect::<HashSet<_>>();
        if let Some((_, file)) = strangers.iter().find(|(_, file)| !used.contains(file)) {
            return Err(unused(
                file,
                strangers.iter().filter(|it| it.1 == *file).map(|it| &*it.0).collect(),
                &names,
            ));
        }

        let is_free = |&at: &usize| places[at].is_none() && parameters[at].shape.is_some();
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
        Ok((places, strangers.into_iter().map(|it| it.0).collect()))
    }

    fn upload_one(
        &self,
        parameter: Parameter,
        input: Option<Input>,
        strangers: &[String],
        device: &Device,
    ) -> Result<Buffer> {
        let Some(shape) = parameter.shape else { return device.token() };
        let input = input.ok_or_else(|| missing(parameter, shape, strangers))?;
        let buffer = input.upload(shape, device, self.convert);
        buffer.map_err(|error| error.context(parameter))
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

const WITHOUT_NAMES: &str =
    "the arrays must be named arg0, arg1 and so on, or each be given as FILE:NAME";

fn unused(file: &Path, stored: Vec<&str>, names: &Names) -> hloom::Error {
    let advice = match names.is_empty() {
        true => format!("the program's parameters have no names, so {WITHOUT_NAMES}"),
        false => format!("the nearest parameters are {}", names.nearest(stored[0])),
    };
    invalid(format!(
        "nothing in {} is used: it has {}; {advice}",
        file.display(),
        some_of(stored.into_iter())
    ))
}

fn missing(parameter: Parameter, shape: &Shape, strangers: &[String]) -> hloom::Error {
    let others = strangers.iter().map(String::as_str);
    let advice = match parameter.name {
        _ if strangers.is_empty() => "give it with --inputs".into(),
        Some(name) => format!("the nearest arrays that are not used are {}", nearest(name, others)),
        None => format!("{WITHOUT_NAMES}, and not {}", some_of(others)),
    };
    invalid(format!("{parameter} is missing: expected {shape}; {advice}"))
}
